"""Out-of-fold predictions, the user's own folds, and what a comparison makes of them."""

import re
import shutil
import subprocess
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as splitters
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

import ensembles.eval
from ensembles.datasets import Dataset
from ensembles.eval.report import plots
from ensembles.eval.report.plots.scores import undivided_runs
from ensembles.eval.report.statistics import Significance
from ensembles.eval.report.tables import make_tables
from tests.ensembles.eval.samples import NB, Logged, accounts, fits, table, write_table
from tests.logs import payments

compare = partial(ensembles.eval.compare, n_jobs=0, models={"nb": NB}, cv=2)
SITES = np.array(["York", "Ely", "Hull", "Bath"]).repeat(30)


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr(plots, "draw_all", lambda result: ())


@pytest.mark.parametrize(
    "cv",
    [
        splitters.KFold(3),
        splitters.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=1),
        splitters.ShuffleSplit(3, test_size=0.4, random_state=1),
        splitters.TimeSeriesSplit(3),
        splitters.GroupKFold(2),
        splitters.PredefinedSplit(np.arange(120) % 3 - 1),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_predictions_are_those_of_the_splitters_own_folds(cv):
    X, y = table()
    groups = SITES if isinstance(cv, splitters.GroupKFold) else None
    result = compare(X, y, cv=cv, groups=groups)
    found = result.predictions
    assert list(found) == ["dataset", "model", "repeat", "fold", "row", "label", "risk"]
    folds = found.groupby(["repeat", "fold"])
    for (_, rows), (train, test) in zip(folds, cv.split(X, y, groups), strict=True):
        risks = GaussianNB().fit(X.iloc[train], y[train]).predict_proba(X.iloc[np.sort(test)])
        assert rows["row"].tolist() == sorted(test)
        assert rows["risk"].to_numpy() == pytest.approx(risks[:, 0])
    assert (found["label"] == y[found["row"]]).all()
    shares = 1 / found.groupby("row")["row"].transform("size")
    pooled = roc_auc_score(found["label"] == "cancer", found["risk"], sample_weight=shares)
    assert result.assessment().get("nb", "auroc")["value"] == pytest.approx(pooled)


def test_rows_are_the_users_own_where_some_were_left_out(tmp_path):
    X, y = table()
    labels = pd.Series(y).mask(np.arange(120) % 7 == 0)
    X.assign(outcome=labels).to_csv(tmp_path / "t.csv", index=False)
    halves = [(np.arange(60), np.arange(60, 120)), (np.arange(60, 120), np.arange(60))]
    for result in (
        compare(X.set_axis(X.index[::-1] + 1), labels, drop_unlabelled=True, cv=halves),
        compare(tmp_path / "t.csv", drop_unlabelled=True, cv=iter(halves)),
        compare(Dataset("d", X, y, "cancer", weights=labels.notna().to_numpy(float)), cv=halves),
    ):
        found = result.predictions
        assert sorted(found["row"]) == labels.dropna().index.tolist()
        assert (found["label"] == y[found["row"]]).all()
        assert (found["fold"] == (found["row"] < 60)).all()


def test_sites_name_their_folds_and_one_without_a_case_still_counts():
    X, y = table()
    y[SITES == "Ely"] = "healthy"
    frame = X.assign(site=SITES)
    result = compare(
        frame, y, groups="site", by="site", cv="leave-one-group-out", models=[NB, "c45"]
    )
    assert (result.predictions["fold"] == SITES[result.predictions["row"]]).all()
    scores = result.scores.query("model == 'c45'").set_index("fold")["auroc"]
    assert np.isnan(scores["Ely"])
    assert result.summary.at["c45", "auroc"] == pytest.approx(scores.mean())
    tables = make_tables(result)
    assert tables["sites"]["site"].tolist() == sorted(set(SITES))
    ely = tables["subgroups"].query("subgroup == 'Ely'").iloc[0]
    assert (ely["positives"], ely["AUROC"], ely["observed/expected"][:4]) == (0, "–", "0.00")


@pytest.mark.parametrize(("gap", "is_noted"), [(0, True), (120, False)])
def test_folds_that_train_on_labels_not_yet_known_get_a_note(gap, is_noted):
    log = {"time": "at", "entities": ["card"], "label_delay": "3D", "models": "logistic"}
    cv = splitters.TimeSeriesSplit(2, gap=gap)
    result = compare(payments(n=900), target="fraud", cv=cv, **log)
    assert ("label delay of some" in result.datasets["notes"].item()) == is_noted


def test_the_summary_says_when_sites_alone_move_the_pooled_auroc():
    X, _ = table(600)
    sites = np.arange(600) % 3
    y = np.random.default_rng(1).random(600) < np.array([0.05, 0.2, 0.5])[sites]
    result = compare(X, y, groups=sites, cv="leave-one-group-out")
    assert result.assessment().get("nb", "auroc")["value"] < 0.35
    assert f"Within a fold its AUROC is {result.scores['auroc'].mean():.3f}" in result.findings()[2]
    classes = np.where(y, "rare", np.where(X["a"] > 0, "high", "low"))
    for plain in (compare(*table()), compare(X, classes)):
        assert not any("Within a fold" in line for line in plain.findings())


def test_single_rows_as_folds_are_ranked_by_brier_and_name_nobody():
    X, y = table(40)
    names = [f"Ann{i}" for i in range(40)]
    result = compare(X, y, groups=names, cv=splitters.LeaveOneGroupOut())
    assert (result.metric, result.scores["fold"].tolist()) == ("brier", list(range(40)))
    assert result.assessment().get("nb", "auroc")["value"] > 0.6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": splitters.KFold(3), "groups": SITES}, "one group on both sides"),
        ({"cv": "leave-one-group-out"}, "needs groups"),
        ({"cv": [(np.arange(70), np.arange(60, 120))]}, "rows that trained it"),
        ({"cv": [(np.arange(60), np.arange(60, 121))]}, "names the row 120"),
        ({"cv": [(np.arange(60) < 30, np.arange(60) >= 30)]}, "mask of 60 values for 120 rows"),
        ({"cv": [1, 2]}, "pairs of the training rows"),
        ({"cv": splitters.KFold}, "cv must be"),
        ({"by": "absent"}, "'absent' is not a column"),
        ({"amount": SITES}, "must hold numbers"),
        ({"threshold": 5}, "threshold must be"),
    ],
)
def test_what_cannot_be_meant_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        compare(*table(), **options)


def test_subgroups_and_amounts_stay_features_unless_dropped(tmp_path):
    X, y = table()
    X.assign(site=SITES, sum=[f"${i},000" for i in range(1, 121)], y=y).sample(
        frac=1, random_state=0
    ).to_csv(tmp_path / "t.csv", index=False)
    run = partial(compare, tmp_path / "t.csv", by="Site", amount="sum", models="c45")
    assert run().datasets["columns"].item() == 5
    result = run(drop=["site", "sum"])
    assert result.datasets["columns"].item() == 3
    frame, found = pd.read_csv(tmp_path / "t.csv"), result.predictions.set_index("row").sort_index()
    hull = found[frame["site"] == "Hull"]
    area = result.assessment().subgroups.query("subgroup == 'Hull' and figure == 'auroc'")["value"]
    assert area.item() == pytest.approx(roc_auc_score(hull["label"] == "cancer", hull["risk"]))
    caught, share = (result.assessment().get("c45", f, "own") for f in ("money", "money_share"))
    assert caught["value"] / share["value"] == pytest.approx(
        np.arange(1, 121) @ (y == "cancer") * 1e3
    )


def test_linked_tables_have_subgroups_a_cohort_and_leading_aggregates():
    X, y = accounts()
    found = compare(X, y, by="id", models=["boosted", "logical"]).assessment()
    assert found.subgroups["subgroup"].nunique() == 4
    assert list(found.effects) == ["boosted"]
    assert "sum" in found.importances.index[0]


def test_many_classes_and_a_model_without_probabilities():
    X, _ = table(300)
    y = np.select([X["a"] > 1, X["b"] > 0], ["rare", "mid"], "usual")
    result = compare(X, y, models={"nb": NB, "svm": LinearSVC()})
    nb, svm = (result.predictions.query(f"model == '{name}'") for name in ("nb", "svm"))
    assert nb[["risk_rare", "risk_mid", "risk_usual"]].sum(axis=1).to_numpy() == pytest.approx(1)
    assert svm["risk"].isna().all()
    found = result.assessment()
    assert (found.label, found.risk_models) == ("rare", ["nb"])
    area = found.by_class.query("`class` == 'mid' and model == 'svm' and figure == 'auroc'")
    assert area["value"].item() == pytest.approx(
        roc_auc_score(svm["label"] == "mid", svm["score_mid"])
    )
    assert make_tables(result)["calibration"]["model"].tolist() == ["nb"]


def test_the_leading_column_and_its_effect_are_the_true_ones():
    X, y = table(600)
    wide = X.join(pd.DataFrame(np.random.default_rng(1).normal(size=(600, 50))).add_prefix("n"))
    found = compare(wide.iloc[:, ::-1], y, models={"lr": LogisticRegression()}).assessment()
    first, second = found.importances["lr"].iloc[:2]
    assert found.importances.index[0] == "a"
    assert first > 5 * second
    assert (np.diff(found.effects["lr"].at["a", "risks"]) > 0).all()


class Grumbles(Logged):
    def fit(self, X, y):
        warnings.warn("no <convergence>", stacklevel=1)
        return super().fit(X, y)


@pytest.mark.usefixtures("no_plots")
def test_a_resumed_run_has_all_that_the_first_had_yet_the_folder_holds_no_row(tmp_path):
    out, X, y = tmp_path / "out", *table()
    run = partial(compare, X, y, models={"g": Grumbles(str(tmp_path))}, out=out)
    first, again = run(), run(by=SITES, predictions=tmp_path / "p.csv")
    assert len(fits(tmp_path)) == 2
    pd.testing.assert_frame_equal(first.predictions, again.predictions)
    pd.testing.assert_frame_equal(first.assessment().importances, again.assessment().importances)
    assert again.warnings.to_numpy().tolist() == [["g", "UserWarning: no <convergence>", 2, "data"]]
    assert "no &lt;convergence&gt;" in (out / "report.html").read_text("utf-8")
    assert (out / "earlier" / "1" / "figures.csv").exists()
    risks = first.predictions["risk"]
    assert pd.read_csv(tmp_path / "p.csv")["risk"].tolist() == pytest.approx(risks.tolist())
    stored = (out / "folds.sqlite").read_bytes()
    assert not any(risk.tobytes() in stored for risk in risks.to_numpy())


@pytest.mark.usefixtures("no_plots")
def test_predictions_replace_only_predictions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = partial(compare, write_table("t.csv"), out="out")
    (tmp_path / "notes.csv").write_text("dataset,model\nmine,too\n")
    (tmp_path / "link.csv").symlink_to("t.csv")
    for name, message in {
        "link.csv": "is an input",
        "notes.csv": "not a file of predictions",
        "out/p.csv": "in the results folder",
        "absent/p.csv": "folder that exists",
        "p.xlsx": "written as CSV",
    }.items():
        with pytest.raises(ValueError, match=message):
            run(predictions=name)
    assert not (tmp_path / "out").exists()
    run(predictions="p.csv")
    run(predictions="p.csv", models="c45")
    assert set(pd.read_csv("p.csv")["model"]) == {"c45"}


def test_one_tables_page_has_every_part_and_its_latex_compiles(tmp_path):
    X, y = table()
    frame = X.rename(columns={"a": "<i>a_$%"}).assign(site=np.char.add(SITES, " & <u>"))
    options = {"by": "site", "amount": X["b"].abs(), "threshold": 0.2, "out": tmp_path}
    result = compare(frame, y, models=["logistic", "c45"], **options)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert not re.search("<i>|<u>|nan", re.sub(r'src="[^"]*"', "", page))
    assert page.index("At a risk of 20%: sensitivity") < page.index("<table")
    assert 4 <= len(result.findings()) <= 8
    drawn = {path.stem for path in tmp_path.glob("plots/*.png")}
    assert drawn > {"calibration", "decision-curve", "money", "subgroups", "effects", "roc"}
    assert page.count("data:image/png") == len(drawn)
    for path in tmp_path.glob("tables/*.csv"):
        assert f'id="{path.stem}"' in page or path.stem in ("per-dataset", "recall")
    if shutil.which("pdflatex"):
        body = "".join(rf"\input{{tables/{p.name}}}\par " for p in tmp_path.glob("tables/*.tex"))
        start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        (tmp_path / "all.tex").write_text(start + body + r"\end{document}")
        command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "all.tex"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)


def test_a_suite_is_summed_up_by_medians():
    sets = [Dataset(f"s{seed}", *table(seed=seed), "cancer") for seed in range(6)]
    result = compare(sets)
    slope = result.assessment("s3").get("nb", "calibration_slope")["value"]
    slopes = result.pooled.set_index("dataset")["calibration_slope"]
    assert (slopes["s3"], result.detailed) == (pytest.approx(slope), {})
    shown = make_tables(result)["median-calibration"]["calibration slope"].item()
    assert shown == f"{slopes.median():.2f} ({slopes.min():.2f} to {slopes.max():.2f})"


def test_a_bar_joins_only_models_of_which_no_two_differ():
    p = {"ab": 0.5, "ac": 0.01, "ad": 0.5, "bc": 0.5, "bd": 0.5, "cd": 0.5}
    pairs = pd.DataFrame([(*k, v) for k, v in p.items()], columns=["model", "other", "p_holm"])
    assert undivided_runs(list("abcd"), Significance("", pairs)) == [(0, 1), (1, 3)]
