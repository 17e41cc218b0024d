import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, recall_score, roc_auc_score

from benchmarks.timing import rare_events
from ensembles import BEATClassifier, UBEATClassifier
from ensembles.decision.held_out import ScoredRows
from ensembles.decision.risks import FLOOR, fit_risk_map
from ensembles.decision.thresholds import exceeded_by
from trees import AlphaTreeClassifier
from trees.data.ranking import mean_auroc


def patients(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 5))
    risk = expit(1.3 * X[:, 0] + X[:, 1] * X[:, 2] - 3.5)
    return X, rng.random(n) < risk, risk


NEW = patients(20_000, 99)


@pytest.mark.parametrize("kind", [BEATClassifier, UBEATClassifier])
def test_risks_are_real_and_keep_the_ranking(kind):
    X, y, _ = patients(4000, 0)
    model = kind(random_state=0).fit(X, y)
    risks, scores = model.predict_proba(NEW[0])[:, 1], model.predict_score(NEW[0])[:, 1]
    assert risks.mean() == pytest.approx(y.mean(), rel=0.15)
    best, constant = brier_score_loss(NEW[1], NEW[2]), NEW[1].var()
    assert brier_score_loss(NEW[1], risks) < (best + constant) / 2
    assert roc_auc_score(NEW[1], risks) == roc_auc_score(NEW[1], scores)
    assert model.threshold_ == pytest.approx(y.mean() if kind is UBEATClassifier else 0.5)
    np.testing.assert_array_equal(model.predict(NEW[0]), risks > model.threshold_)


@pytest.mark.parametrize("n_estimators", [20, 100])
def test_a_budget_or_a_recall_holds_on_new_rows(n_estimators):
    X, y, _ = NEW
    alarms, recalls = [], []
    for seed in range(6):
        model, old = (
            UBEATClassifier(None, n_estimators, random_state=seed),
            patients(2500, seed)[:2],
        )
        alarms.append(model.set_params(false_alarm_rate=0.05).fit(*old).predict(X[~y]).mean())
        model.set_params(false_alarm_rate=None, recall=0.8)
        recalls.append(recall_score(y, model.fit(*old).predict(X)))
    assert 0.04 <= np.mean(alarms) <= 0.06
    assert 0.77 <= np.mean(recalls) <= 0.85


def test_costs_and_class_weights_move_the_decision_but_not_the_risks():
    X, y, _ = patients(3000, 0)
    assert BEATClassifier(n_estimators=10, cost_ratio=9).fit(X, y).threshold_ == pytest.approx(0.1)
    model = BEATClassifier(class_weight={True: 9}, random_state=0).fit(X, y)
    assert model.threshold_ == pytest.approx(0.1)
    assert model.predict_proba(NEW[0])[:, 1].mean() == pytest.approx(y.mean(), rel=0.15)


def test_sample_weights_set_the_prevalence():
    X, y, _ = patients(3000, 0)
    weights = np.where(y, 1, 10)
    risks = UBEATClassifier(random_state=0).fit(X, y, weights).predict_proba(NEW[0])[:, 1]
    expected = np.average(y, weights=weights)
    assert np.average(risks, weights=np.where(NEW[1], 1, 10)) == pytest.approx(expected, rel=0.25)


def held_out(n, slope, seed=0):
    rng = np.random.default_rng(seed)
    vote = rng.beta(1, 3, n).round(2)
    logit = np.log((vote + FLOOR) / (1 - vote + FLOOR))
    labels = (rng.random(n) < expit(slope * logit - 1)).astype(int)
    return ScoredRows(np.c_[1 - vote, vote], labels, rng.uniform(1, 2, n), np.ones(n)), logit[
        :, None
    ]


@pytest.mark.parametrize("n", [5000, 90_000])
def test_the_map_is_a_logistic_regression(n):
    rows, logit = held_out(n, 1.5)
    ours = fit_risk_map(rows, np.array([0.9, 0.1]))(rows.votes)
    theirs = LogisticRegression(C=1e9).fit(logit, rows.labels, rows.weights).predict_proba(logit)
    np.testing.assert_allclose(ours, theirs, atol=0.01)


@given(st.integers(0, 300), st.floats(-5, 50))
def test_the_map_always_rises(n, slope):
    grid = np.linspace(0, 1, 101)
    risks = fit_risk_map(held_out(n, slope)[0], np.array([0.9, 0.1]))(np.c_[1 - grid, grid])[:, 1]
    assert (np.diff(risks) > 0).all()


@given(st.integers(0, 99))
def test_auroc_matches_scikit_learn(seed):
    rows, _ = held_out(200, 1, seed)
    expected = roc_auc_score(rows.labels, rows.votes[:, 1], sample_weight=rows.weights)
    assert mean_auroc(rows.votes, rows.labels, rows.weights) == pytest.approx(expected)


def test_a_threshold_counts_the_new_row_too():
    assert exceeded_by(np.arange(99.0), np.ones(99), 0.05) == 94
    assert exceeded_by(np.arange(9.0), np.ones(9), 0.01) == 8


@pytest.mark.parametrize("kind", [BEATClassifier, UBEATClassifier])
def test_a_large_table_gets_real_risks_too(kind):
    X, y, new, _ = rare_events(100_000, 0.02, n_new=30_000)
    risks = kind(random_state=0).fit(X, y).predict_proba(new)[:, 1]
    assert risks.mean() == pytest.approx(y.mean(), rel=0.15)


def test_few_members_still_give_the_prevalence():
    model = UBEATClassifier(AlphaTreeClassifier(), 2, random_state=0)
    model.fit(np.ones((1000, 1)), np.arange(1000) < 200)
    assert model.predict_proba([[1]])[0, 1] == pytest.approx(0.2, abs=0.01)
