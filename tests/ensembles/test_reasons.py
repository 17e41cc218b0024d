"""Explanations and importances, for every kind of model."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.base import clone

from ensembles import (
    AdditiveClassifier,
    BEATClassifier,
    BlendClassifier,
    BoostedClassifier,
    EATClassifier,
    UBEATClassifier,
    load,
    save,
)
from tests.ensembles import test_saving
from tests.trees.inspection.test_explanation import by_definition
from trees import AlphaTreeClassifier, BudgetedGARGDTClassifier, C45Classifier, allow_unfamiliar

ENSEMBLES = [
    BlendClassifier(random_state=0),
    BoostedClassifier(random_state=0),
    AdditiveClassifier(random_state=0),
    UBEATClassifier(n_estimators=40, random_state=0),
    BEATClassifier(n_estimators=40, calibrate=False, random_state=0),
    UBEATClassifier(AlphaTreeClassifier(), 20, random_state=0),
]
MODELS = [*ENSEMBLES, EATClassifier(), C45Classifier(), BudgetedGARGDTClassifier(random_state=0)]


def log_odds(model, X):
    with allow_unfamiliar():
        risks = model.predict_proba(X)
    if getattr(model, "calibrate", False) or hasattr(model, "parts_"):
        return np.log(risks[:, 1] / np.delete(risks, 1, axis=1).sum(axis=1))
    return logit(risks[:, 1].clip(1e-6, 1 - 1e-6))


def mixed_table(n):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "noise"])
    X = X.assign(ward=rng.choice([*"uvw"], n), code=rng.integers(0, 80, n).astype(str), idle=1.0)
    X["code"] = "c" + X["code"]
    score = 1.5 * X["a"] - X["b"] + 1.5 * (X["ward"] == "u") + rng.logistic(size=n)
    return X.assign(b=X["b"].mask(rng.random(n) < 0.1)), score


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_reasons_agree_with_the_definition_on_a_sum(model):
    X = np.random.default_rng(0).normal(size=(800, 3))
    model = clone(model).fit(X, X.sum(axis=1) > 2.5)
    alerts = np.vstack([[2.2, 2.4, -1.5], X[model.predict(X)][:11]])
    with allow_unfamiliar():
        explanation = model.explain(alerts)
    ours = explanation.contributions.to_numpy()
    exact = np.array([by_definition(lambda Z: log_odds(model, Z), row, X) for row in alerts])
    assert ours[0, 2] < 0
    assert (ours.argmax(axis=1) == exact.argmax(axis=1)).mean() >= 0.9
    assert (np.sign(ours) == np.sign(exact))[np.abs(exact) > 0.2].mean() >= 0.95
    assert explanation.baseline == pytest.approx(log_odds(model, X).mean(), abs=0.15, rel=0.05)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_rows_explanation_adds_up_and_is_always_the_same(model, n_classes, tmp_path):
    X, score = mixed_table(700)
    y = (score > 2).astype(int) + (n_classes - 2) * 2 * (score < -2)
    model, rows = clone(model).fit(X, y), X[:36]
    explanation = model.explain(rows, label=1)
    np.testing.assert_array_equal(explanation.risk, model.predict_proba(rows)[:, 1])
    total = explanation.baseline + explanation.contributions.sum(axis=1)
    np.testing.assert_allclose(total, log_odds(model, rows), atol=1e-8)
    assert not explanation.contributions.get("idle", np.zeros(1)).any()
    save(model, tmp_path / "model.zip")
    loaded = load(tmp_path / "model.zip")
    loaded.n_jobs = 2
    for some in (rows[::-1], rows[7:8]):
        again = loaded.explain(some, label=1).contributions
        np.testing.assert_array_equal(again, explanation.contributions.loc[some.index])
    np.testing.assert_array_equal(loaded.feature_importances_, model.feature_importances_)


def test_the_average_row_keeps_an_identity_that_the_model_tests():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"due": rng.lognormal(size=3000), "age": rng.normal(size=3000)})
    y = rng.random(3000) < 0.1
    X["paid"] = X["due"] * np.where(y, rng.normal(1, 0.02, 3000), 1)
    model = BoostedClassifier(random_state=0).fit(X, y)
    assert model.attributes_
    assert model.explain(X[:1]).baseline == pytest.approx(log_odds(model, X).mean(), abs=0.5)


@pytest.mark.parametrize("model", ENSEMBLES[:4], ids=repr)
def test_a_rate_of_zero_is_no_reason(model):
    rng = np.random.default_rng(0)
    rate = np.where(rng.random(2000) < 0.05, rng.random(2000), 0)
    X = pd.DataFrame({f"rate {i}": rate * rng.uniform(0.7, 1, 2000) for i in range(5)})
    X["amount"] = rng.lognormal(size=2000)
    model = clone(model).fit(X, rng.random(2000) < expit(8 * rate + X["amount"] - 5))
    alerts = X[model.predict(X) & (rate == 0)][:15]
    assert {each.split(" = ")[0] for each in model.explain(alerts).top_reasons(1)} == {"amount"}
    assert not any("rate" in each for each in model.explain(alerts).top_reasons(3))


@pytest.mark.parametrize("name", ["ubeat", "ga-rgdt"])
def test_a_model_of_version_1_explains_without_reference_rows(name):
    model, X = load(Path(__file__).parent / "saved" / f"v1-{name}.zip"), test_saving.X
    values, alerts = model.schema_.encode(X), np.argsort(-log_odds(model, X), kind="stable")[:10]
    explanation = model.explain(X.iloc[alerts])
    exact = [
        by_definition(lambda Z: log_odds(model, model.schema_.decode(Z)), row, values)
        for row in values[alerts[:3]]
    ]
    np.testing.assert_allclose(explanation.score, log_odds(model, X)[alerts], atol=1e-8)
    ours = explanation.contributions[:3].to_numpy()
    np.testing.assert_array_equal(ours.argmax(axis=1), np.argmax(exact, axis=1))
    assert (np.sign(ours) == np.sign(exact))[np.abs(exact) > 0.2].all()


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("model", ENSEMBLES, ids=repr)
def test_noise_gains_next_to_nothing(model, timed):
    X, score = mixed_table(2500)
    model = clone(model).fit(X, score > 2.5, time=np.arange(2500) if timed else None)
    shares = pd.Series(model.feature_importances_, X.columns)
    assert shares.sum() == pytest.approx(1)
    assert shares[["noise", "code", "idle"]].max() < 0.02 < shares[["a", "b", "ward"]].min()
    if hasattr(model, "selection_frequencies_"):
        frequencies = pd.Series(model.selection_frequencies_, X.columns)
        assert frequencies[["noise", "code"]].max() < 0.2 < 0.6 < frequencies[["a", "b"]].min()


@pytest.mark.parametrize("model", ENSEMBLES[:4], ids=repr)
def test_a_column_that_only_tells_groups_apart_gains_little(model):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(400), 5)
    X = rng.normal(size=(400, 2))[groups]
    y = (X[::5, 0] + rng.normal(size=400) > 1.2)[groups]
    assert clone(model).fit(X, y, groups=groups).feature_importances_[1] < 0.1


@pytest.mark.parametrize("model", ENSEMBLES[:4], ids=repr)
def test_a_column_that_only_corrects_another_still_gains(model):
    signal, bias = np.random.default_rng(0).normal(size=(2, 1500))
    X = np.column_stack([signal + 2 * bias, bias])
    assert clone(model).fit(X, signal > 1).feature_importances_[1] > 0.15


def test_a_model_of_version_1_keeps_its_importances():
    model = load(Path(__file__).parent / "saved" / "v1-ubeat.zip")
    as_released = [0.026604, 0.096727, 0.099096, 0.160636, 0.160162, 0.187418, 0.082916, 0.18644]
    np.testing.assert_allclose(model.feature_importances_, as_released, atol=1e-6)
    assert model.selection_frequencies_.tolist() == [1] * 8
