"""What holds for the blend, and for the boosted and the additive model alone."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score, roc_auc_score

from benchmarks.timing import rare_events
from ensembles import AdditiveClassifier, BlendClassifier, BoostedClassifier, UBEATClassifier
from tests.ensembles.decision.test_time import drifting
from trees import allow_unfamiliar, sizes

KINDS = [BlendClassifier, BoostedClassifier, AdditiveClassifier]
each_kind = pytest.mark.parametrize("kind", KINDS)


def claims(n, seed, strength=1.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 5)), columns=[*"abcde"])
    shop = rng.integers(300, size=n)
    X["shop"] = [f"s{i}" for i in shop]
    signal = X["a"] + np.sin(2 * X["b"]) + X["c"] * (X["d"] > 0) + np.sin(shop * 7.0)
    y = rng.random(n) < expit(strength * signal - 3)
    return X.assign(e=X["e"].mask(X["e"] > 1)), y.to_numpy()


NEW = claims(30_000, 99)


def slope(y, risks):
    return LogisticRegression(C=1e9).fit(logit(risks)[:, None], y).coef_[0, 0]


@each_kind
def test_risks_are_true_and_the_estimate_is_honest(kind):
    X, y = claims(10_000, 0)
    model = kind(random_state=0).fit(X, y)
    risks = model.predict_proba(NEW[0])[:, 1]
    assert slope(NEW[1], risks) == pytest.approx(1, abs=0.1)
    assert risks.mean() == pytest.approx(y.mean(), rel=0.07)
    assert model.oob_score_ == pytest.approx(roc_auc_score(NEW[1], risks), abs=0.02)
    assert model.threshold_ == pytest.approx(y.mean())


@pytest.mark.parametrize(("n_rows", "n_fits"), [(3000, 12), (12_000, 3)])
def test_ubeats_slope_is_right_on_a_weak_signal_at_any_size(n_rows, n_fits):
    X, y = claims(40_000, 99, strength=0.4)
    models = [UBEATClassifier(random_state=s).fit(*claims(n_rows, s, 0.4)) for s in range(n_fits)]
    slopes = [slope(y, model.predict_proba(X)[:, 1]) for model in models]
    assert np.mean(slopes) == pytest.approx(1, abs=0.15)


def test_the_blend_is_no_worse_than_its_parts():
    X, y = claims(6000, 0)
    blend, *parts = (
        roc_auc_score(NEW[1], kind(random_state=0).fit(X, y).predict_proba(NEW[0])[:, 1])
        for kind in (*KINDS, UBEATClassifier)
    )
    assert blend > max(parts) - 0.001


def test_the_weights_follow_the_data_and_lean_to_ubeat_where_rare_rows_are_few():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 12))
    linear, stepped = X.sum(axis=1) / 2, 4 * ((X[:, 0] > 0.5) & (X[:, 1] > 0) & (X[:, 2] < 0.5))

    def weights(signal, n=6000):
        y = np.random.default_rng(1).random(6000) < expit(signal - 3)
        return BlendClassifier(random_state=0).fit(X[:n], y[:n]).weights_

    assert weights(linear)["additive"] > 0.6
    assert weights(stepped)["additive"] < 0.15
    assert 0.5 < weights(linear, 250)["bagged"] < 1
    assert weights(linear, 100) == {"bagged": 1, "boosted": 0, "additive": 0}


@each_kind
@pytest.mark.parametrize("shape", ["plain", "5,000 levels", "2,000 columns"])
def test_noise_scores_a_half_and_gets_the_prevalence(kind, shape):
    rng = np.random.default_rng(0)
    n, n_columns = (1000, 2000) if shape == "2,000 columns" else (15_000, 8)
    X = pd.DataFrame(rng.normal(size=(n + 500, n_columns)))
    if shape == "5,000 levels":
        X["shop"] = [f"s{i}" for i in rng.integers(5000, size=n + 500)]
    y = rng.random(n) < (0.15 if n == 1000 else 0.04)
    model = kind(random_state=0).fit(X[:n], y)
    assert model.oob_score_ == pytest.approx(0.5, abs=0.06)
    low, high = np.quantile(model.predict_proba(X[n:])[:, 1] / y.mean(), [0.02, 0.98])
    assert 0.65 < low <= high < 1.5
    assert not getattr(model, "attributes_", [])


@each_kind
def test_a_budget_or_a_recall_holds_on_new_rows(kind):
    (X, y), alarms, recalls = NEW, [], []
    for seed in range(3):
        old = claims(5000, seed)
        alarms.append(kind(false_alarm_rate=0.05, random_state=0).fit(*old).predict(X[~y]).mean())
        recalls.append(recall_score(y, kind(recall=0.8, random_state=0).fit(*old).predict(X)))
    assert np.mean(alarms) == pytest.approx(0.05, abs=0.01)
    assert np.mean(recalls) == pytest.approx(0.8, abs=0.035)


@each_kind
def test_the_default_decision_is_balanced_only_for_a_rare_class(kind):
    X = claims(1000, 0)[0]
    y = X["a"] + X["b"] * np.sin(np.arange(1000)) > 0.5
    assert kind().fit(X, y).threshold_ == 0.5
    assert kind(class_weight="balanced").fit(X, y).threshold_ == pytest.approx(y.mean())
    assert kind(class_weight={True: 9}).fit(X, y).threshold_ == pytest.approx(0.1)


@each_kind
def test_sample_weights_set_the_prevalence(kind):
    X, y = claims(5000, 0)
    weights = np.where(y, 1, 10)
    risks = kind(random_state=0).fit(X, y, weights).predict_proba(NEW[0])[:, 1]
    expected = np.average(y, weights=weights)
    assert np.average(risks, weights=np.where(NEW[1], 1, 10)) == pytest.approx(expected, rel=0.15)


@each_kind
def test_groups_keep_the_estimate_honest(kind):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(700), 5)
    X = pd.DataFrame(rng.normal(size=(700, 4))[groups]).assign(card=[f"c{g}" for g in groups])
    y, model = (rng.random(700) < 0.2)[groups], kind(screen=False, random_state=0)
    assert model.fit(X, y).oob_score_ > 0.95
    assert model.fit(X, y, groups=groups).oob_score_ == pytest.approx(0.5, abs=0.06)


@each_kind
def test_with_time_the_estimate_comes_from_later_rows_and_the_latest_rows_train(kind):
    X, y = drifting(0)
    model = kind(random_state=0)
    plain = model.fit(X.drop(columns="day"), y).oob_score_
    assert model.fit(X, y, time="day").oob_score_ < plain - 0.05
    assert model.feature_importances_[5] > 5 * model.feature_importances_[7]
    assert model.feature_importances_[5] > 0.02  # c5 matters only in the last two fifths


@each_kind
@settings(max_examples=8)
@given(st.integers(0, 10**6), st.sampled_from([60, 400, 2500]))
def test_monotonic_constraints_hold_exactly(kind, seed, n_rows):
    X, _ = claims(n_rows, seed)
    y = (X["a"] * X["b"] > 0.5) | (X["e"].abs() < 0.1)  # against every constraint
    signs = {"a": 1, "b": -1, "e": 1}
    model = kind(monotonic_cst=signs, random_state=0).fit(X, y)
    grid = np.linspace(-4, 4, 150)
    rows = X.iloc[np.repeat(np.arange(20), len(grid))]
    for name, sign in signs.items():
        with allow_unfamiliar():
            risks = model.predict_proba(rows.assign(**{name: np.tile(grid, 20)}))[:, 1]
        assert (sign * np.diff(risks.reshape(20, -1)) >= -1e-15).all()


@each_kind
def test_a_constrained_column_is_still_used(kind):
    X, y = claims(4000, 0)
    model = kind(monotonic_cst=[1, 0, 0, 0, 0, 0], random_state=0).fit(X, y)
    assert model.feature_importances_[0] > 0.15


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"monotonic_cst": {"age": 1}}, "names 'age'"),
        ({"monotonic_cst": {"shop": 1}}, "'shop' holds categories"),
        ({"monotonic_cst": [1, 0]}, "each of the 6 columns"),
        ({"monotonic_cst": {"a": 2}}, "-1, 0 or 1"),
        ({"monotonic_cst": {"a": 1}, "parts": ["bagged"]}, "cannot keep"),
        ({"parts": "bagged"}, "some of"),
    ],
)
def test_what_cannot_be_done_is_refused(settings, problem):
    with pytest.raises(ValueError, match=problem):
        BlendClassifier(**settings).fit(*claims(1000, 0))


@each_kind
@pytest.mark.parametrize("n_classes", [2, 3])
def test_contributions_add_up_to_the_log_odds(kind, n_classes):
    X, y = claims(2000, 0)
    y = y + (n_classes - 2) * (X["d"] > 1).astype(int)
    model = kind(random_state=0).fit(X, y)
    risks = model.predict_proba(X[:40])
    for c in range(n_classes):
        explanation = model.explain(X[:40], label=c)
        expected = np.log(risks[:, c] / np.delete(risks, c, axis=1).sum(axis=1))
        total = explanation.baseline + explanation.contributions.sum(axis=1)
        np.testing.assert_allclose(total, expected, atol=1e-8)
    assert (
        np.corrcoef(model.explain(X[:100], label=0).contributions["a"], X["a"][:100])[0, 1] < -0.7
    )


@each_kind
def test_threads_change_nothing(kind):
    X, y = claims(3000, 0)
    one, two = (kind(n_jobs=n, random_state=0).fit(X, y).predict_proba(NEW[0]) for n in (1, 2))
    np.testing.assert_array_equal(one, two)


@each_kind
def test_drawing_the_common_class_keeps_the_risks_true(kind, monkeypatch):
    for name, value in {"MIN_DRAWN": 3000, "DRAWN_PER_RARE_ROW": 3, "MAX_SCORED": 6000}.items():
        monkeypatch.setattr(sizes, name, value)
    X, y, new, _ = rare_events(40_000, 0.02, n_new=20_000)
    risks = kind(random_state=0).fit(X, y).predict_proba(new)[:, 1]
    assert risks.mean() == pytest.approx(y.mean(), rel=0.15)


@each_kind
def test_a_new_level_does_not_inherit_the_risk_of_a_gap(kind):
    X = claims(5000, 0)[0][["a", "shop"]]
    X["shop"] = X["shop"].mask(np.arange(5000) % 10 == 0)
    y = np.random.default_rng(0).random(5000) < np.where(X["shop"].isna(), 0.6, 0.03)
    rows = pd.DataFrame({"a": 0.0, "shop": [None, "just opened"]})
    gap, new = kind(random_state=0).fit(X, y).predict_proba(rows)[:, 1]
    assert gap == pytest.approx(0.6, abs=0.1)
    assert new < 0.15


@pytest.mark.parametrize("fact", ["groups", "time"])
def test_a_levels_count_tells_nothing_of_its_own_or_later_rows(fact):
    rng = np.random.default_rng(0)
    is_bad = rng.random(250) < 0.2
    shop = np.repeat(np.arange(250), np.where(is_bad, 40, 15))
    X = pd.DataFrame({"shop": [f"s{i}" for i in shop], "a": rng.normal(size=len(shop))})
    y = rng.random(len(shop)) < np.where(is_bad[shop], 0.3, 0.01)
    model = BoostedClassifier(screen=False, random_state=0).fit(X, y, **{fact: shop})
    assert model.oob_score_ < 0.6


@pytest.mark.parametrize("kind", KINDS[1:])
def test_alternating_rows_hide_no_column(kind):
    rng, odd = np.random.default_rng(0), np.arange(24_000) % 2
    dose = np.where(odd, rng.random(24_000), np.nan)
    y = rng.random(24_000) < np.where(dose > 0.5, 0.3, 0.02)
    assert kind(screen=False, random_state=0).fit(dose[:, None], y).oob_score_ > 0.8


def test_rare_rows_in_one_group_give_a_model_and_a_note():
    X, groups = np.random.default_rng(0).normal(size=(2000, 4)), np.arange(2000) // 250
    model = BlendClassifier(random_state=0).fit(X, np.arange(2000) < 200, groups=groups)
    assert np.isfinite(model.predict_proba(X)).all()
    assert "Only 1 of the groups" in model.notes_[-1]
