import numpy as np
import pandas as pd
import pytest
from imblearn.combine import SMOTETomek
from imblearn.over_sampling import SMOTE, SMOTENC, RandomOverSampler
from imblearn.under_sampling import NearMiss, RandomUnderSampler
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

import keel
from ensembles import BEATClassifier, LEATClassifier, UBEATClassifier
from ensembles.bagging.members.evolved import EvolvedTrees
from trees import (
    AlphaTreeClassifier,
    BudgetedGARGDTClassifier,
    GARGDTClassifier,
    LogicalTreeClassifier,
)

MEMBERS = [
    None,
    AlphaTreeClassifier(),
    GARGDTClassifier(n_generations=2, population_size=3),
    LogicalTreeClassifier(),
    RidgeClassifier(),
    KNeighborsClassifier(2),
]


class Spy(ClassifierMixin, BaseEstimator):
    def __init__(self, alpha=9):
        self.alpha = alpha

    def fit(self, X, y, sample_weight):
        self.classes_, self.rows_ = np.unique(y), X[:, 0].astype(int)
        self.masses_ = np.bincount(y, sample_weight)
        return self

    def predict_proba(self, X):
        return np.full((len(X), 2), 0.5)


@pytest.fixture(scope="module")
def claims():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"amount": rng.normal(size=900), "age": rng.normal(size=900)})
    X["region"] = rng.choice([*"abcd"], 900)
    y = np.where(X["amount"] + (X["region"] == "a") + 0.5 * rng.normal(size=900) > 2, "fraud", "ok")
    return X.mask(rng.random(X.shape) < 0.05), y


def held_out_auroc(model, X, y):
    return roc_auc_score(
        y[500:] == "fraud", model.fit(X[:500], y[:500]).predict_proba(X[500:])[:, 0]
    )


@pytest.mark.parametrize("member", MEMBERS, ids=repr)
def test_any_member_learns_and_threads_change_nothing(member, claims):
    X, y = claims
    one, two = (UBEATClassifier(member, 25, n_jobs=n, random_state=0) for n in (1, 2))
    assert held_out_auroc(one, X, y) == held_out_auroc(two, X, y) > 0.85
    many = pd.concat([X] * 25) if member is None else X
    np.testing.assert_array_equal(one.predict_proba(many), two.predict_proba(many))
    assert (len(one.estimators_), one.pos_label_) == (25, "fraud")


@pytest.mark.parametrize("member", [None, AlphaTreeClassifier(), LogicalTreeClassifier()], ids=repr)
@pytest.mark.parametrize(
    "sampler",
    [
        SMOTE(),
        SMOTENC(["region"]),
        SMOTETomek(),
        RandomOverSampler(),
        RandomUnderSampler(),
        NearMiss(),
    ],
    ids=repr,
)
def test_any_sampler_takes_text_and_gaps(member, sampler, claims):
    model = BEATClassifier(member, 10, sampler=sampler, calibrate=False, random_state=0)
    assert held_out_auroc(model, *claims) > 0.75
    if member is not None and not isinstance(member, LogicalTreeClassifier):
        assert model.estimators_[0].tree_.values[0] == pytest.approx([0.5, 0.5], abs=0.02)


@pytest.mark.parametrize("n_rare", [2, 3, 4])
@pytest.mark.parametrize(
    "model",
    [
        UBEATClassifier(n_estimators=20),
        UBEATClassifier(AlphaTreeClassifier(), 10),
        BEATClassifier(n_estimators=10, sampler=SMOTE()),
    ],
    ids=repr,
)
def test_a_few_rare_rows_fit_for_every_seed(model, n_rare):
    X, y = np.random.default_rng(0).normal(size=(80, 3)), np.arange(80) < n_rare
    X[y] += 5
    for seed in range(10):
        risks = model.set_params(random_state=seed).fit(X, y).predict_proba(X)[:, 1]
        assert risks[y].mean() > risks[~y].mean()


@pytest.mark.parametrize(
    ("kind", "masses"), [(BEATClassifier, [90, 10]), (UBEATClassifier, [10, 10])]
)
def test_bags_are_the_classic_ones_and_a_foreign_alpha_is_left_alone(kind, masses):
    model = kind(Spy(), 30, random_state=0).fit(np.arange(100.0)[:, None], np.arange(100) < 10)
    for member in model.estimators_:
        assert (member.masses_, member.alpha) == (pytest.approx(masses), 9)
    drawn = np.mean([(member.rows_ < 10).sum() for member in model.estimators_])
    assert drawn == pytest.approx(6.5, abs=0.7)


def test_members_take_the_alphas_in_turn(claims):
    model = BEATClassifier(AlphaTreeClassifier(), 4, alphas=[0, 2], random_state=0).fit(*claims)
    assert [member.alpha for member in model.estimators_] == [0, 2, 0, 2]
    same = model.set_params(alphas=[0]).fit(*claims).estimators_
    mixed = model.set_params(alphas=[0, 2]).fit(*claims).estimators_
    assert [str(a) == str(b) for a, b in zip(same, mixed, strict=True)] == [True, False] * 2


def test_default_members_are_grown_with_their_own_alpha(claims):
    def rules(alphas):
        # One member for each population, so that no tree depends on an earlier one.
        model = UBEATClassifier(n_estimators=4, alphas=alphas, random_state=0).fit(*claims)
        return np.array([str(member) for member in model.estimators_])

    low, high, mixed = rules([0.5]), rules([2]), rules([0.5, 2])
    assert (low != high).all()
    np.testing.assert_array_equal(mixed, [low[0], high[1], low[2], high[3]])
    assert len(set(UBEATClassifier().alphas)) > 1


def test_alpha_also_varies_within_a_population(claims):
    low, mixed = (
        UBEATClassifier(n_estimators=8, alphas=alphas, random_state=0).fit(*claims).estimators_
        for alphas in ([0.5], [0.5, 2])
    )
    assert [str(a) == str(b) for a, b in zip(low, mixed, strict=True)] == [True, False] * 4


def test_a_model_offers_only_what_it_can_do(claims):
    assert hasattr(UBEATClassifier(AlphaTreeClassifier()), "explain")
    for model in (UBEATClassifier(RidgeClassifier(), 2), LEATClassifier()):
        assert not hasattr(model.fit(*claims), "explain")


def test_no_group_is_on_two_sides_of_any_split(monkeypatch):
    rng = np.random.default_rng(0)
    groups = rng.integers(60, size=600)
    population, evolve, checked = EvolvedTrees._evolve, BudgetedGARGDTClassifier.evolve, []

    def watched_population(self, bags, held_out, *arguments):
        checked.append({*groups[held_out]})
        return population(self, bags, held_out, *arguments)

    def watched_evolve(self, runs, *arguments):
        runs = list(runs)
        for run in runs:
            for bag in map(slice, run.starts, run.starts[1:]):
                own, draws = groups[run.rows[bag]], run.draws[bag]
                grown, spare = {*own[draws > 0]}, {*own[draws == 0]}
                assert spare
                assert not grown & spare
                assert not (grown | spare) & checked[-1]
        return evolve(self, runs, *arguments)

    monkeypatch.setattr(EvolvedTrees, "_evolve", watched_population)
    monkeypatch.setattr(BudgetedGARGDTClassifier, "evolve", watched_evolve)
    UBEATClassifier(random_state=0).fit(
        rng.normal(size=(600, 2)), rng.random(600) < 0.2, groups=groups
    )
    assert sorted(group for held in checked for group in held) == [*range(60)]


@pytest.mark.parametrize("member", [None, AlphaTreeClassifier()], ids=repr)
def test_the_grouped_estimate_matches_fresh_groups(member):
    rng = np.random.default_rng(0)
    patients, ill = rng.normal(size=(1600, 5)), rng.random(1600) < 0.25
    patients[:, 0] += ill
    groups = np.repeat(np.arange(1600), 4)
    X, y = patients[groups] + 0.05 * rng.normal(size=(6400, 5)), ill[groups]
    model = UBEATClassifier(member, random_state=0)
    assert model.fit(X[:2400], y[:2400]).oob_score_ > 0.9
    model.fit(X[:2400], y[:2400], groups=groups[:2400])
    fresh = roc_auc_score(y[2400:], model.predict_proba(X[2400:])[:, 1])
    assert model.oob_score_ == pytest.approx(fresh, abs=0.06)  # two standard errors


@pytest.mark.parametrize("member", [None, AlphaTreeClassifier()], ids=repr)
def test_noise_scores_a_half_out_of_bag(member):
    rng, y = np.random.default_rng(0), np.arange(600) < 60
    fits = (
        UBEATClassifier(member, 50, random_state=s).fit(rng.normal(size=(600, 6)), y)
        for s in range(60)
    )
    assert np.mean([model.oob_score_ for model in fits]) == pytest.approx(0.5, abs=0.02)


def test_the_search_drops_useless_columns_and_the_credit_adds_up():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(900, 20))).add_prefix("c")
    y = X["c3"] - X["c7"] > 2
    model = UBEATClassifier(random_state=0).fit(X, y)
    explanation = model.explain(X[:60])
    for figures in (
        model.selection_frequencies_,
        model.feature_importances_,
        explanation.contributions.abs().mean(),
    ):
        assert {*np.argsort(np.asarray(figures))[-2:]} == {3, 7}
    assert model.feature_importances_.sum() == pytest.approx(1)
    total = explanation.baseline + explanation.contributions.sum(axis=1)
    np.testing.assert_allclose(
        1 / (1 + np.exp(-total)), model.predict_proba(X[:60])[:, 1], atol=1e-12
    )
    np.testing.assert_allclose(total, explanation.score, atol=1e-12)
    assert explanation.top_reasons(1)[y.argmax()].startswith(("c3 = ", "c7 = "))


def test_gap_attributes_find_a_class_whose_columns_agree():
    X, y = keel.load("poker-8-9_vs_6")
    plain, usual = BudgetedGARGDTClassifier(max_constructed=0), BudgetedGARGDTClassifier()
    without, with_them = (
        UBEATClassifier(m, random_state=0).fit(X, y).oob_score_ for m in (plain, usual)
    )
    assert with_them > without


@pytest.mark.parametrize(
    ("settings", "groups", "message"),
    [
        ({"recall": 0.9, "cost_ratio": 5}, None, "give only one"),
        ({"cost_ratio": 5, "calibrate": False}, None, "needs real risks"),
        ({"pos_label": "Fraud"}, None, "not one of the classes"),
        ({"estimator": SMOTE()}, None, "must be None or a classifier"),
        ({"alphas": ()}, None, "must be a list"),
        ({}, [1] * 900, "one group"),
        ({}, [None] + [1] * 899, "missing in row 0"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(settings, groups, message, claims):
    with pytest.raises(ValueError, match=message):
        UBEATClassifier(**settings).fit(*claims, groups=groups)
