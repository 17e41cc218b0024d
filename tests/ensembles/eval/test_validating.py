"""A fitted model on another cohort, from Python and from the command line."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from ensembles import (
    AdditiveClassifier,
    BEATClassifier,
    EATClassifier,
    LEATClassifier,
    RecalibratedClassifier,
    UBEATClassifier,
    load,
    save,
)
from ensembles.__main__ import main
from ensembles.eval import validate
from ensembles.eval.report import plots
from tests.ensembles.eval.samples import accounts
from trees import AlphaTreeClassifier, C45Classifier, LogicalTreeClassifier


def cohort(n, seed, offset=0.0, older=0.0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n, 3)).round(3), columns=["age", "bmi", "noise"])
    X = X.assign(age=X["age"] + older, ward=random.choice(["a", "b", "c"], n))
    return X, (random.random(n) < expit(1.5 * X["age"] + X["bmi"] - 2.8 + offset)).to_numpy(int)


OLD, NEW, LATER = cohort(1500, 0), cohort(3000, 1, 1.0), cohort(6000, 2, 1.0)


@pytest.fixture(scope="module")
def model():
    return AdditiveClassifier(recall=0.8, random_state=0).fit(*OLD)


def test_the_figures_are_the_models_own_and_it_is_found_to_be_too_low(model):
    X, y = NEW
    result = validate(model, X.assign(id=range(len(y)), ill=y), "ill")
    risks, get = model.predict_proba(X)[:, 1], result.assessment.get
    assert result.predictions["risk"].tolist() == risks.tolist()
    assert get("AdditiveClassifier", "auroc")["value"] == pytest.approx(roc_auc_score(y, risks))
    found = get("AdditiveClassifier", "sensitivity", "risk", model.threshold_)["value"]
    assert found == pytest.approx(recall_score(y, model.predict(X)))
    assert "the risks are too low on average" in str(result)
    assert "No column has clearly shifted" in str(result)
    assert "id" not in result.assessment.cohort["column"].tolist()


def test_shift_finds_moved_numbers_new_levels_and_new_gaps(model):
    X, y = cohort(2000, 3, older=1.0)
    X = X.assign(ward=X["ward"].replace("c", "z"), bmi=X["bmi"].mask(X.index % 4 == 0))
    shift = validate(model, X, y).shift.set_index("column")
    assert shift["shift"].to_dict() == dict.fromkeys(X, "large") | {"noise": "small"}
    assert shift.at["age", "psi"] == pytest.approx(1.0, abs=0.15)  # the square of a normal's move
    assert shift.at["ward", "new_level_share"] == (X["ward"] == "z").mean()
    assert shift.at["bmi", "missing_share"] == 0.25
    assert "large" not in validate(model, *cohort(25, 4)).shift["shift"].tolist()


@pytest.mark.parametrize("usual", [0, 1])
def test_shift_finds_a_move_from_a_value_that_nearly_all_rows_had(usual):
    def with_unusual(share):
        is_usual = X.index >= share * len(X)
        return X.assign(flag=(is_usual == usual) * 1, oxygen=np.where(is_usual, 100, 90 - X["bmi"]))

    X, y = OLD
    result = validate(EATClassifier().fit(with_unusual(0.04), y), with_unusual(0.6), y)
    shift = result.shift.set_index("column")
    assert shift.index[shift["shift"] == "large"].sort_values().tolist() == ["flag", "oxygen"]
    assert shift.at["flag", "training"] == ["4.0% are 1", "96.0% are 1"][usual]


def test_a_model_of_format_1_says_what_it_cannot_compare():
    saved = Path(__file__).parents[1] / "saved"
    old = load(saved / "v1-ubeat.zip")
    X = old.schema_.decode(
        np.random.default_rng(0).integers(2, size=(40, old.n_features_in_)) * 1.0
    )
    labels = old.classes_[(old.predict_proba(X)[:, 1].argsort().argsort() >= 20).astype(int)]
    result = validate(saved / "v1-ubeat.zip", X, labels, recalibrate=True)
    assert "format 1" in str(result)
    assert result.shift["psi"].isna().all()


@pytest.mark.parametrize("words", [("0", "1.0"), ("No ", "YES"), (False, True), ("f", "t")])
def test_labels_may_be_spelt_otherwise(model, words):
    X, y = cohort(100, 5)
    assert validate(model, X, np.array(words)[y]).predictions["label"].tolist() == y.tolist()


def test_what_cannot_be_validated_is_refused(model):
    X, y = cohort(100, 5)
    for labels, message in [
        (y * 2, "holds 2, which the model"),
        (y - 1, "holds -1"),
        (y[1:], "99"),
    ]:
        with pytest.raises(ValueError, match=message):
            validate(model, X, labels)
    with pytest.raises(ValueError, match="drop_unlabelled"):
        validate(model, X, pd.Series(y).mask(X.index == 3))
    with pytest.raises(ValueError, match="missing: \\['age'\\]"):
        validate(model, X.drop(columns="age"), y)
    with pytest.raises(ValueError, match="needs 5 rows of each class, and 1 has 0"):
        validate(model, X, y * 0, recalibrate=True)
    with pytest.raises(NotFittedError):
        validate(C45Classifier(), X, y)


def test_a_cohort_of_cases_alone_has_no_specificity(model, tmp_path):
    X, y = cohort(60, 5)
    figures = validate(model, X, np.ones_like(y), out=tmp_path).figures
    assert figures.query("figure == 'specificity'")["value"].isna().all()


def test_a_cohort_without_a_case_and_other_libraries_models(model, tmp_path):
    X, y = cohort(200, 5)
    assert "specificity" in str(validate(model, X, y * 0, by="ward", out=tmp_path))
    numbers = X.drop(columns="ward").to_numpy()
    for other in (LogisticRegression(), LinearSVC()):
        result = validate(other.fit(numbers, y), numbers, y, sample_weight=np.arange(200) % 3)
        area = roc_auc_score(y, other.decision_function(numbers), sample_weight=np.arange(200) % 3)
        assert result.figures.query("figure == 'auroc'")["value"].item() == pytest.approx(area)
        assert result.warnings.empty
    with pytest.raises(ValueError, match="gives risks"):
        validate(other, numbers, y, recalibrate=True)


BAGGED = {"estimator": AlphaTreeClassifier(), "n_estimators": 30, "random_state": 0}
RULES = [
    (AdditiveClassifier(recall=0.8, random_state=0), "recall"),
    (UBEATClassifier(false_alarm_rate=0.05, **BAGGED), "false_alarm_rate"),
    (BEATClassifier(cost_ratio=4, **BAGGED), 0.2),
    (BEATClassifier(class_weight={1: 3}, **BAGGED), 0.25),
    (UBEATClassifier(**BAGGED), NEW[1].mean()),
    (AdditiveClassifier(random_state=0), NEW[1].mean()),
    (BEATClassifier(**BAGGED), 0.5),
    (EATClassifier(), 0.5),
    (LogicalTreeClassifier(), 0.5),
    (LEATClassifier(), None),
]


@pytest.mark.parametrize(("unfitted", "rule"), RULES)
def test_a_recalibrated_model_has_true_risks_and_decides_as_was_asked(unfitted, rule, tmp_path):
    fitted, (X, y) = unfitted.fit(*OLD), LATER
    save(made := RecalibratedClassifier(fitted).fit(*NEW), tmp_path / "new.zip")
    new = load(tmp_path / "new.zip")
    risks, alerts = new.predict_proba(X)[:, 1], new.predict(X)
    assert (risks == made.predict_proba(X)[:, 1]).all()
    assert risks.mean() == pytest.approx(y.mean(), abs=0.015)
    assert roc_auc_score(y, risks) == pytest.approx(
        roc_auc_score(y, fitted.predict_proba(X)[:, 1]), abs=1e-4
    )
    if rule == "recall":
        assert alerts[y == 1].mean() == pytest.approx(0.8, abs=0.035)
    elif rule == "false_alarm_rate":
        assert alerts[y == 0].mean() == pytest.approx(0.05, abs=0.012)
    elif rule is None:
        assert (alerts == fitted.predict(X)).all()
    else:
        assert new.threshold_ == pytest.approx(rule)
        assert (alerts == (risks > rule)).all()


def test_a_pipeline_or_a_search_is_taken_for_the_model_inside_it():
    (X, y), (later, truth) = ((X.drop(columns="ward"), y) for X, y in (OLD, NEW))
    piped = make_pipeline(AdditiveClassifier(recall=0.8, pos_label=0, random_state=0)).fit(X, y)
    result = validate(piped, later, truth, recalibrate=True)
    assert (result.assessment.label, result.assessment.threshold) == (0, piped[-1].threshold_)
    assert result.recalibrated.predict(later)[truth == 0].mean() == pytest.approx(0.2, abs=0.002)
    search = GridSearchCV(LogisticRegression(class_weight="balanced"), {"C": [1]}).fit(X, y)
    recalibrated = RecalibratedClassifier(search).fit(later, truth)
    assert recalibrated.threshold_ == pytest.approx(truth.mean())


def test_recalibrated_rules_still_alert_where_the_class_is_rarer():
    X, _ = OLD
    rules = LEATClassifier().fit(X, X["age"] > 1)
    rarer = (X["age"] > 1) & (X.index % 4 == 0)
    alerts = RecalibratedClassifier(rules).fit(X, rarer).predict(X)
    assert alerts.any()
    assert (alerts == rules.predict(X)).all()


def test_the_map_is_statsmodels_and_a_second_replaces_the_first(model):
    X, y = NEW
    design = sm.add_constant(logit(model.predict_proba(X)[:, 1]))
    twice = RecalibratedClassifier(RecalibratedClassifier(model).fit(*OLD)).fit(X, y)
    expected = sm.Logit(y, design).fit(disp=0).predict(design)
    assert twice.predict_proba(X)[:, 1] == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("kind", [AdditiveClassifier, EATClassifier])
def test_a_recalibrated_models_reasons_add_up_to_its_new_risk(kind):
    model = kind().fit(*OLD)
    new, X = RecalibratedClassifier(model).fit(*NEW), LATER[0][:20]
    explanation = new.explain(X)
    total = explanation.baseline + explanation.contributions.sum(axis=1)
    assert expit(total.to_numpy()) == pytest.approx(new.predict_proba(X)[:, 1])
    assert (explanation.contributions * model.explain(X).contributions > -1e-6).all(axis=None)


def test_a_recalibration_takes_the_place_of_nothing(model, tmp_path):
    X, y = cohort(300, 5)
    save(model, path := tmp_path / "recalibrated")
    assert validate(path, X, y, recalibrate=True).predictions["model"].nunique() == 2
    assert validate(path, X, y, recalibrate=None).recalibrated is None
    with pytest.raises(ValueError, match="one of the results"):
        validate(path, X, y, recalibrate=tmp_path / "out" / "run.json", out=tmp_path / "out")


def test_no_row_judges_a_recalibration_that_it_took_part_in(model):
    X, y = cohort(150, 6, 1.0)
    result = validate(model, X, y, recalibrate=True)
    shown = result.predictions.query("model == 'recalibrated'")["risk"].to_numpy()
    flattered = result.recalibrated.predict_proba(X)[:, 1]
    assert np.log(np.abs(1 - y - shown)).sum() < np.log(np.abs(1 - y - flattered)).sum() - 0.1


def test_of_three_classes_the_one_that_the_model_was_given_is_reported():
    X, y = cohort(600, 5)
    labels = np.where(y, "ill", np.where(X["noise"] > 1.7, "rarest", "well"))
    fitted = AdditiveClassifier(pos_label="ill", random_state=0).fit(X, labels)
    for each in (fitted, RecalibratedClassifier(fitted).fit(X, labels)):
        result = validate(each, X, labels)
        assert result.assessment.label == "ill"
        assert result.predictions["risk"].tolist() == each.predict_proba(X)[:, 0].tolist()


def test_three_classes_and_linked_tables():
    (X, y), (later, truth) = OLD, NEW
    fitted = EATClassifier().fit(X, y + (X["noise"] > 1))
    truth = truth + (later["noise"] > 1)
    result = validate(fitted, later, truth, recalibrate=True)
    shares = result.recalibrated.predict_proba(later).mean(axis=0)
    assert shares == pytest.approx(np.bincount(truth) / len(truth), abs=0.002)
    assert result.assessment.by_class["class"].nunique() == 3
    examples, fraud = accounts()
    linked = validate(
        LogicalTreeClassifier().fit(examples, fraud), examples, fraud, recalibrate=True
    )
    assert "payments.sum" in linked.shift["column"].tolist()
    assert (linked.recalibrated.predict(examples) == fraud).mean() > 0.9


def test_the_command_reports_recalibrates_and_replaces_nothing(
    model, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    save(model, "model.zip")
    X, y = cohort(400, 7, 1.0)
    frame = X.rename(columns=str.upper).assign(
        who=[f"Ann{i}" for i in range(400)], sum=X["bmi"].abs()
    )
    frame.assign(ill=np.array(["no", "yes"])[y]).to_csv(
        "new.csv", sep=";", decimal=",", index=False
    )

    def run(*options):
        main(["validate", "model.zip", "new.csv", *options])

    run("--by=ward", "--amount=sum", "--out=out", "--recalibrate=new.zip", "--predictions=p.csv")
    assert "The label 'yes' is read as 1." in capsys.readouterr().out
    assert pd.read_csv("p.csv")["risk"][:400].tolist() == pytest.approx(
        model.predict_proba(X)[:, 1]
    )
    drawn = {path.stem for path in Path("out/plots").glob("*.png")}
    assert drawn > {"calibration", "decision-curve", "money", "subgroups", "effects", "shift"}
    assert not any("Ann" in path.read_text("utf-8") for path in Path("out").rglob("*.csv"))
    assert "--amount=sum" in json.loads(Path("out/run.json").read_text())["command"]
    main(["predict", "new.zip", "new.csv", "--out=scores.csv"])
    assert pd.read_csv("scores.csv")["risk"].mean() == pytest.approx(y.mean(), abs=0.002)
    monkeypatch.setattr(plots, "draw_all", lambda result: ())
    run("--out=out")
    assert Path("out/earlier/1/subgroups.csv").exists()
    for option, message in {
        "--recalibrate=model.zip": "is an input",
        "--recalibrate=p.csv": "is not a model",
        "--predictions=new.csv": "is an input",
        "--target=age": "the model reads 'AGE'",
        "--out=new.csv": "is a file",
    }.items():
        with pytest.raises((ValueError, OSError), match=message):
            run(option)


def test_a_later_month_of_a_log_is_validated_against_its_history(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plots, "draw_all", lambda result: ())
    random = np.random.default_rng(0)
    cards, fraud = random.integers(60, size=1500), random.random(1500) < 0.1
    usual = np.exp(random.normal(3, 2, 60))[cards] * random.uniform(0.8, 1.2, 1500)
    sums = (usual * np.where(fraud, 5, 1)).round(2)
    log = pd.DataFrame({"at": np.arange(1500), "card": cards, "sum": sums, "fraud": fraud})
    log[:1000].to_csv("old.csv", index=False)
    log[1000:].to_csv("new.csv", index=False)
    main(["fit", "old.csv", "--time=at", "--entity=card", "--model=additive", "--out=m.zip"])
    both = ["m.zip", "new.csv", "--history=old.csv"]
    main(["predict", *both, "--out=scores.csv"])
    main(["validate", *both, "--amount=sum", "--predictions=p.csv", "--out=out"])
    found = pd.read_csv("p.csv")
    assert found["risk"].tolist() == pd.read_csv("scores.csv")["risk"].tolist()
    assert found["label"].tolist() == fraud[1000:].tolist()
    assert "earlier rows" in pd.read_csv("out/tables/leading-columns.csv")["column"][0]
    with pytest.raises(ValueError, match="is an input"):
        main(["validate", *both, "--predictions=old.csv"])
