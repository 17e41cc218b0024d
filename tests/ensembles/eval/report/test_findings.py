"""What a report says of money, of few cases and of reversed risks, and what it keeps back."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from ensembles import RecalibratedClassifier
from ensembles.eval import compare, validate
from ensembles.eval.report import findings, plots
from ensembles.eval.report.tables import make_numbers, make_tables

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(400, 2)), columns=["a", "b"])
Y = pd.Series(RANDOM.random(400) < expit(1.2 * X["a"] - 2)).astype(int)
AMOUNT = RANDOM.lognormal(7, 1, 400).round(2)
MODEL = LogisticRegression().fit(X, Y)
NAME, QUICK = "LogisticRegression", {"models": {"lr": LogisticRegression()}, "cv": 2, "n_jobs": 0}


def test_weights_by_class_leave_the_intervals_within_a_class_alone():
    plain, weighted = (
        validate(MODEL, X, Y, sample_weight=np.where(Y, 1, weight), threshold=0.2).assessment
        for weight in (1, 50)
    )
    for key in [("auroc",), ("sensitivity", "risk", 0.2), ("specificity", "risk", 0.2)]:
        expected = plain.get(NAME, *key).tolist()
        assert weighted.get(NAME, *key).tolist() == pytest.approx(expected, abs=0.005)


def test_compare_fits_and_scores_with_weights():
    weights, train, test = 1 + 9 * (X["b"] > 0), np.arange(200), np.arange(200, 400)
    result = compare(X, Y, sample_weight=weights, **QUICK | {"cv": [(train, test)]})
    risks = LogisticRegression().fit(X[:200], Y[:200], weights[:200]).predict_proba(X[200:])[:, 1]
    assert result.predictions["risk"].to_numpy() == pytest.approx(risks)
    area = roc_auc_score(Y[200:], risks, sample_weight=weights[200:])
    assert result.scores["auroc"].item() == pytest.approx(area)
    with pytest.raises(ValueError, match="0 or more"):
        compare(X, Y, sample_weight=-weights, **QUICK)


def test_a_refund_counts_as_nothing():
    signed = AMOUNT * np.where(np.arange(400) % 3, 1, -1)
    result, top = validate(MODEL, X, Y, amount=signed), np.argsort(-MODEL.decision_function(X))[:50]
    lost = signed.clip(0) * Y.to_numpy()
    share = result.assessment.get(NAME, "money_share", "top", 50)["value"]
    assert share == pytest.approx(lost[top].sum() / lost.sum())
    assert "refunds, count as 0" in str(result)
    with pytest.raises(ValueError, match="change their sign"):
        validate(MODEL, X, Y, amount=-AMOUNT)


def test_written_money_is_in_steps_of_the_mean_amount_or_more():
    result = validate(MODEL, X, Y, amount=AMOUNT, by="b")
    written = dict(make_numbers(result))
    money = written["figures"].query("figure == 'money'")
    assert 2000 < AMOUNT[Y == 1].mean() < 5000
    assert (money[["value", "low", "high"]] % 5000 == 0).all(axis=None)
    assert (money["value"] - result.figures.loc[money.index, "value"]).abs().max() <= 2500
    assert not written["subgroups"]["figure"].str.startswith("money").any()
    few = validate(MODEL, X, Y, amount=AMOUNT * (Y.cumsum() < 4))
    assert "money" not in make_tables(few)
    assert "Too few positive rows" in str(few)


def test_sites_are_listed_as_numbers_and_small_ones_not_at_all():
    sites = np.repeat([10.0, 2.0, 1.0, 3.0], [132, 132, 132, 4])
    result = compare(X, Y, groups=sites, **QUICK | {"cv": "leave-one-group-out"})
    assert make_tables(result)["sites"]["site"].tolist() == ["1", "2", "10"]
    assert set(dict(make_numbers(result))["scores"]["fold"]) == {"1", "2", "10"}


@pytest.mark.parametrize("role", ["y", "by", "amount", "groups", "sample_weight"])
def test_a_column_with_the_same_rows_in_another_order_is_refused(role):
    given = {"y": Y, role: Y[::-1]}
    with pytest.raises(ValueError, match=f"{role} has the index labels of X in another order"):
        validate(MODEL, X, **given)
    with pytest.raises(ValueError, match=f"{role} has the index labels of X in another order"):
        compare(X, **given, **QUICK)


def test_a_column_with_a_fresh_index_goes_by_position():
    some = X.sample(300, random_state=0)
    labels = Y[some.index].reset_index(drop=True)
    assert validate(MODEL, some, labels).predictions["label"].tolist() == labels.tolist()


def test_a_reversed_ranking_is_named_and_not_recalibrated():
    assert "the ranking is reversed" in str(validate(MODEL, -X, Y))
    with pytest.raises(ValueError, match="does not rise with its risks"):
        RecalibratedClassifier(MODEL).fit(-X, Y)


def test_few_cases_get_no_verdict():
    assert "no clear fault" in str(validate(MODEL, X, Y))
    rows = np.concatenate([np.flatnonzero(Y)[:3], np.flatnonzero(Y == 0)[:17]])
    assert "too few to tell" in str(validate(MODEL, X.iloc[rows], Y.iloc[rows]))
    wards = np.where(np.arange(400) % 2, "odd", "even")
    wards[np.concatenate([rows[3:], [X["a"].where(Y == 1).idxmax()]])] = "tiny"
    [line] = [each for each in validate(MODEL, X, Y, by=wards).findings() if "runs from" in each]
    assert "tiny" not in line
    assert "At a risk of 50%" in str(validate(MODEL, X[Y == 0], Y[Y == 0]))


def test_the_default_model_has_a_line_if_another_wins():
    summary = pd.DataFrame({"auroc": [0.8, 0.7], "low": 0.6, "high": 0.9}, ["lr", "blend"])
    [line] = findings.on_default(summary, "auroc")
    assert "blend, is number 2 of 2, with a mean AUROC of 0.700 (0.600 to 0.900)" in line
    assert not findings.on_default(summary[::-1], "auroc")


def test_a_validation_speaks_of_no_folds_and_says_what_it_moved(tmp_path, monkeypatch):
    monkeypatch.setattr(plots, "draw_all", lambda result: ())
    assert validate(MODEL, X, Y, out=tmp_path).earlier is None
    again = validate(MODEL, X, Y, threshold=0.3, out=tmp_path)
    assert f"moved to {tmp_path / 'earlier' / '1'}" in str(again)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert not any(words in page for words in ("folds", "repeats", "did not train"))


def test_of_three_classes_the_risk_is_the_reported_ones():
    labels = np.select([Y == 1, X["b"] > 0], ["rare", "mid"], "usual")
    result = compare(X, labels, **QUICK)
    area = roc_auc_score(result.predictions["label"] == "rare", result.predictions["risk"])
    assert area == pytest.approx(result.assessment().get("lr", "auroc")["value"])


def test_the_decision_curve_holds_its_band_and_marks_the_threshold():
    figure = Figure()
    plots.risks.decision_curve(validate(MODEL, X, Y, threshold=0.2).assessment, figure)
    [axes] = figure.axes
    low, high = axes.get_ylim()
    band = axes.collections[0].get_paths()[0].vertices[:, 1]
    assert low <= band.min() < band.max() <= high
    assert list(axes.lines[-1].get_xdata()) == [0.2, 0.2]
