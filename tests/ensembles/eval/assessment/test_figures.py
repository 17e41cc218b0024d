"""The figures against other libraries, and their intervals against plain resampling."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics

from ensembles.datasets import Dataset
from ensembles.eval.assessment.figures import Key
from reports.coverage import DESIGNS, assess, simulate
from trees.logic import Examples


def cohort(n=600, seed=0, **columns):
    random = np.random.default_rng(seed)
    logits = random.normal(-1.8, 1.2, n)
    y = (random.random(n) < expit(logits)).astype(int)
    return Dataset("d", pd.DataFrame({"x": logits}), y, 1, **columns), expit(1.3 * logits + 0.2)


def of_risks(data, risks, repeats=1, **others):
    rows = np.arange(len(risks))
    models = {"m": risks, **others}
    return assess(data, {name: [(rows, each)] * repeats for name, each in models.items()})


def width(assessment, *key):
    return np.ptp(assessment.get("m", *key)[["low", "high"]].to_numpy())


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.booleans(), st.booleans())
def test_figures_are_those_of_scikit_learn_and_statsmodels(seed, weighted, tied):
    weights = np.random.default_rng(seed).uniform(0.2, 4, 600) if weighted else np.ones(600)
    data, risks = cohort(seed=seed, weights=weights)
    risks, y = risks.round(1).clip(0.01, 0.99) if tied else risks, data.y
    by, family = {"sample_weight": weights}, sm.families.Binomial()
    free = sm.GLM(y, sm.add_constant(logit(risks)), family, var_weights=weights).fit()
    held = sm.GLM(y, np.ones(600), family, offset=logit(risks), var_weights=weights).fit()
    (tn, fp), (fn, tp) = metrics.confusion_matrix(y, risks >= 0.1, **by)
    expected = {
        Key("auroc"): metrics.roc_auc_score(y, risks, **by),
        Key("average_precision"): metrics.average_precision_score(y, risks, **by),
        Key("brier"): metrics.brier_score_loss(y, risks, **by),
        Key("calibration_slope"): free.params[1],
        Key("calibration_intercept"): held.params[0],
        Key("observed_expected"): weights @ y / (weights @ risks),
        Key("sensitivity", "risk", 0.1): tp / (tp + fn),
        Key("specificity", "risk", 0.1): tn / (tn + fp),
        Key("ppv", "risk", 0.1): tp / (tp + fp),
        Key("npv", "risk", 0.1): tn / (tn + fn),
        Key("net_benefit", "risk", 0.1): (tp - fp / 9) / weights.sum(),
        Key("sensitivity", "own"): metrics.recall_score(y, risks > 0.5, **by),
    }
    found = of_risks(data, risks).point_estimates("m", (0.1,))
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.filterwarnings("ignore")
def test_decision_curves_are_those_of_dcurves():
    dcurves = pytest.importorskip("dcurves")  # whose own requirements would hold pandas back
    data, risks = cohort()
    risks = risks.round(2)  # some lie on a threshold
    ours = of_risks(data, risks).figures.query("figure == 'net_benefit'")
    frame = pd.DataFrame({"y": data.y, "m": risks})
    theirs = dcurves.dca(frame, "y", ["m"], thresholds=ours["at"].tolist()).query("model == 'm'")
    assert len(ours) > 20
    assert ours["value"].tolist() == pytest.approx(theirs["net_benefit"].tolist())


def test_alerts_are_the_highest_risks_and_ties_go_by_lot():
    amount = pd.Series(np.random.default_rng(1).lognormal(3, 1, 3000), name="sum")
    data, risks = cohort(3000, amount=amount)
    found = of_risks(data, risks, repeats=3, flat=np.full(3000, 0.2))
    top, by_loss = np.argsort(-risks)[:100], np.argsort(-risks * amount.to_numpy())[:100]
    rates, recalls, _ = metrics.roc_curve(data.y, risks, drop_intermediate=False)
    expected = {
        ("m", "ppv", "top", 100): data.y[top].mean(),
        ("m", "money", "top", 100): amount[top] @ data.y[top],
        ("m", "money", "top_by_loss", 100): amount[by_loss] @ data.y[by_loss],
        ("m", "sensitivity", "false_alarm_rate", 0.001): recalls[rates <= 0.001].max(),
        ("flat", "ppv", "top", 100): data.y.mean(),
        ("flat", "sensitivity", "false_alarm_rate", 0.1): 0.1,
    }
    assert {key: found.get(*key)["value"] for key in expected} == pytest.approx(expected)
    assert np.isnan(found.get("flat", "calibration_slope")["value"])


def test_intervals_are_those_of_scipys_bootstrap_and_of_statsmodels():
    data, risks = cohort(2500)  # more rows than blocks
    found = of_risks(data, risks)

    def auroc(y, scores):
        return (
            stats.mannwhitneyu(scores[y == 1], scores[y == 0]).statistic / y.sum() / (1 - y).sum()
        )

    options = {"paired": True, "n_resamples": 400, "method": "percentile", "random_state": 0}
    plain = stats.bootstrap((data.y, risks), auroc, **options).confidence_interval
    assert found.get("m", "auroc")[["low", "high"]].tolist() == pytest.approx(plain, abs=0.005)
    wald = sm.Logit(data.y, sm.add_constant(logit(risks))).fit(disp=0).conf_int()[1]
    ends = found.get("m", "calibration_slope")[["low", "high"]].tolist()
    assert ends == pytest.approx(wald, abs=0.02)


def test_neither_repeats_nor_a_groups_copies_count_as_more_rows():
    data, risks = cohort()
    once = of_risks(data, risks)
    pd.testing.assert_frame_equal(of_risks(data, risks, repeats=5).figures, once.figures, atol=0.02)
    rows = np.arange(600).repeat(4)
    copies = replace(data, X=data.X.iloc[rows], y=data.y[rows])
    for figure in ("auroc", "calibration_slope", "observed_expected"):
        grouped = width(of_risks(replace(copies, groups=rows), risks[rows]), figure)
        assert grouped == pytest.approx(width(once, figure), rel=0.1)
        assert width(of_risks(copies, risks[rows]), figure) < 0.65 * grouped


def test_a_logs_intervals_resample_its_first_entity():
    data, risks = cohort()
    rows = np.arange(600).repeat(4)
    frame = pd.DataFrame({"card": rows, "shop": rows % 7, "at": np.arange(2400), "sum": 1.0})
    log = Examples.from_log(frame, time="at", entities=["card", "shop"], target=None)
    found = of_risks(replace(data, X=log, y=data.y[rows]), risks[rows])
    assert width(found, "auroc") == pytest.approx(width(of_risks(data, risks), "auroc"), rel=0.1)


def test_differences_are_paired():
    data, risks = cohort()
    noisy = expit(logit(risks) + np.random.default_rng(1).normal(0, 0.2, 600))
    found = of_risks(data, risks, noisy=noisy)
    gap = found.differences.query("figure == 'auroc'").iloc[0]
    areas = [metrics.roc_auc_score(data.y, each) for each in (risks, noisy)]
    assert gap["value"] == pytest.approx(areas[0] - areas[1])
    assert 0 < gap["high"] - gap["low"] < width(found, "auroc") / 3


def test_a_perfect_score_on_few_cases_is_not_certain():
    y = np.arange(100) < 6
    found = of_risks(Dataset("d", pd.DataFrame(index=range(100)), y * 1, 1), 0.02 + 0.9 * y)
    assert found.get("m", "sensitivity", "risk", 0.1).tolist() == pytest.approx([1, 0.61, 1], 0.01)
    assert found.get("m", "auroc")["low"] < 0.9
    assert np.isnan(found.get("m", "calibration_slope")["value"])


def test_the_smooth_curve_follows_a_bend_that_no_slope_shows():
    random = np.random.default_rng(0)
    risks = random.uniform(0.02, 0.6, 20_000)
    data = Dataset("d", pd.DataFrame(), (random.random(20_000) < np.minimum(risks, 0.3)) * 1, 1)
    curve = of_risks(data, risks).calibration_curve("m")
    assert curve.observed == pytest.approx(np.minimum(curve.risks, 0.3), abs=0.035)
    assert ((curve.low < curve.observed) & (curve.observed < curve.high)).all()


@pytest.mark.parametrize(
    ("design", "n_population"),
    [("200 patients × 5", 100_000), ("100 cases, 1 control in 20, weighted", 400_000)],
)
def test_intervals_hold_the_truth_in_grouped_and_weighted_studies(design, n_population):
    held = simulate(DESIGNS[design], 25, n_population)[""]
    assert 0.92 < held.mean() < 0.995
    assert held.min() >= 0.8
