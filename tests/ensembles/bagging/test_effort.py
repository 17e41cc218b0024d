"""The size of the bags, and the columns of a wide table, are chosen from the training rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score

from ensembles import BlendClassifier, UBEATClassifier, load, save
from ensembles.bagging.columns import chosen_columns
from trees.data.training import Training
from trees.engine.searching import budgeted
from trees.engine.workspace import new_tree
from trees.sizes import FEWEST_COLUMNS


def rows_in_a_bag(X, y):
    models = (UBEATClassifier(n_estimators=4, random_state=seed).fit(X, y) for seed in range(5))
    return np.median([model.members_.predictor.forest.counts[0].sum() for model in models])


def test_bags_are_small_on_noisy_labels_and_large_where_rows_pay():
    X, y = make_classification(
        20_000, 30, n_informative=14, n_clusters_per_class=12, weights=[0.85], random_state=0
    )
    noisy = X[:, 0] / X[:, 0].std() + 3 * np.random.default_rng(0).normal(size=len(y)) > 3.3
    assert 2 * rows_in_a_bag(X, noisy) < rows_in_a_bag(X, y)


def test_clean_labels_keep_large_bags_though_auroc_has_little_to_gain():
    X = np.random.default_rng(0).normal(size=(12_000, 8))
    y = (X[:, 0] > 1.2) & (np.sin(6 * X[:, 1]) * np.sin(3 * X[:, 2]) > -0.2)
    assert rows_in_a_bag(X, y) > 4000  # a small bag has 2,000


def test_growth_stops_early_on_noisy_labels():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 5))
    y = X[:, 0] + 3 * rng.normal(size=len(X)) > 3.3
    models = [UBEATClassifier(n_estimators=4, random_state=seed).fit(X, y) for seed in range(5)]
    n_nodes = np.median([len(model.members_.predictor.forest.nodes) / 4 for model in models])
    assert n_nodes < 800  # grown to purity, these trees have about 2,500


def test_a_tree_that_outgrows_its_space_is_grown_again(monkeypatch):
    monkeypatch.setattr(budgeted, "new_tree", lambda _, *sizes: new_tree(3, *sizes))
    X = np.random.default_rng(0).normal(size=(1200, 4))
    y = X[:, 0] * X[:, 1] > 0.3
    model = UBEATClassifier(n_estimators=20, random_state=0).fit(X[:600], y[:600])
    assert len(model.estimators_) == 20
    assert roc_auc_score(y[600:], model.predict_proba(X[600:])[:, 1]) > 0.95


@pytest.mark.parametrize("make", [UBEATClassifier, BlendClassifier])
def test_the_rows_before_a_window_may_all_be_of_one_group(make):
    rows, X = np.arange(400), np.random.default_rng(0).normal(size=(400, 3))
    model = make(random_state=0).fit(X, X[:, 0] > 0.6, groups=rows // 200, time=rows)
    assert model.oob_score_ > 0.95


def test_constant_and_empty_columns_crowd_out_no_others():
    rng = np.random.default_rng(0)
    X = np.hstack([np.zeros((500, 600)), rng.random((500, 10)), np.full((500, 600), np.nan)])
    training, masks = Training.of(X, rng.random(500) < 0.2, None, None), np.ones((2, 500), bool)
    assert chosen_columns(training, masks, rng)[0].tolist() == [*range(600, 610)]


def wide(n_rows, seed, n_columns=1200):
    rng = np.random.default_rng(seed)
    X, y = pd.DataFrame(rng.normal(size=(n_rows, n_columns))), rng.random(n_rows) < 0.2
    X[700] += 1.5 * y
    X[800] *= 1 + 2 * y
    X[900] = X[900].mask(rng.random(n_rows) < 0.1 + 0.5 * y)
    X[1000] = np.where(rng.random(n_rows) < 0.6 * y, "c", rng.choice([*"abcde"], n_rows))
    return X, y


def test_a_shift_a_spread_a_gap_and_a_level_all_count_as_useful():
    training, masks = Training.of(*wide(500, 0), None, None), np.arange(500) % 4 != np.c_[:4]
    for columns in chosen_columns(training, masks, np.random.default_rng(0)):
        assert {700, 800, 900, 1000} <= {*columns}
        assert FEWEST_COLUMNS < len(columns) < 2 * FEWEST_COLUMNS


@pytest.mark.parametrize("unit", [1.0, 1e-200, 1e200])
def test_neither_outliers_nor_a_unit_nor_rare_levels_hide_a_column(unit):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2000, 600)))
    X[5] = pd.Categorical(shops := rng.choice(100, 2000, p=np.r_[[1] * 95, [0.7] * 5] / 98.5))
    y = rng.random(2000) < np.where(shops >= 95, 0.8, 0.05)
    X[3] = (X[3] + y).mask(rng.random(2000) < 0.02, -99999) * unit
    training, masks = Training.of(X, y, None, None), np.arange(2000) % 8 != np.c_[:8]
    assert all({3, 5} <= {*columns} for columns in chosen_columns(training, masks, rng))


def test_a_few_useful_columns_are_found_and_credited(tmp_path):
    model, (new, truth) = UBEATClassifier(random_state=0).fit(*wide(500, 0)), wide(1000, 1)
    risks = model.predict_proba(new)
    assert roc_auc_score(truth, risks[:, 1]) > 0.93
    assert {*model.importances_.index[:4]} == {"700", "800", "900", "1000"}
    save(model, tmp_path / "model.zip")
    np.testing.assert_array_equal(load(tmp_path / "model.zip").predict_proba(new[:3]), risks[:3])


@pytest.mark.parametrize("time", [None, np.arange(120)], ids=["folds", "times"])
def test_choosing_columns_does_not_flatter_the_held_out_score(time):
    rng, y = np.random.default_rng(0), np.arange(120) % 3 == 0
    fits = (
        UBEATClassifier(random_state=s).fit(rng.normal(size=(120, 1500)), y, time=time)
        for s in range(8)
    )
    assert np.mean([model.oob_score_ for model in fits]) < 0.57  # with a leak it is over 0.8
