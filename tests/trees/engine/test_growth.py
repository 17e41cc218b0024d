import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

from tests.trees import naive
from trees import AlphaTreeClassifier, BFTClassifier, C45Classifier, CARTClassifier
from trees import REPTreeClassifier as REP


@pytest.mark.parametrize("prune", [False, True])
@given(naive.tables(), st.booleans())
def test_c45_matches_the_naive_one(prune, table, weighted):
    X, y = table
    weights = np.random.default_rng(0).uniform(1, 3, len(y)) if weighted else np.ones(len(y))
    model = C45Classifier(prune=prune).fit(X, y, weights)
    values = model.schema_.encode(X)
    slow = naive.C45(values, model.schema_.n_levels, y, weights, prune)
    assert model.n_leaves_ == len(slow.root.leaves())
    np.testing.assert_allclose(model.predict_proba(X), [*map(slow.shares, values)], atol=1e-9)


@given(naive.tables(gaps=False, max_classes=2), st.sampled_from([0.5, 1.5, 2.0]))
def test_the_alpha_root_is_the_best_of_all_cuts_and_subsets(table, alpha):
    X, y = table
    tree = AlphaTreeClassifier(alpha, max_depth=1, min_leaf_weight=1).fit(X, y).tree_
    sides = []
    for _, column in X.items():
        values = column.unique()
        if isinstance(column.dtype, pd.CategoricalDtype):
            subsets = (s for k in range(1, 5) for s in itertools.combinations(values, k))
            sides += [column.isin(subset) for subset in subsets]
        else:
            sides += [column <= value for value in values]
    classes = np.eye(2)[y]
    splits = [np.array([side, ~side]) @ classes for side in sides if not side.all()]
    best = max((naive.alpha_divergence(counts, alpha) for counts in splits), default=0)
    counts = tree.values[1:] * tree.weights[1:, None]
    found = naive.alpha_divergence(counts, alpha) if len(counts) else 0
    assert found == pytest.approx(best, abs=1e-5)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (CARTClassifier(max_depth=3), {"max_depth": 3}),
        (BFTClassifier(max_leaves=7), {"max_leaf_nodes": 7}),
        (AlphaTreeClassifier(max_depth=3), {"max_depth": 3, "criterion": "entropy"}),
        (REP(max_depth=3), {"max_depth": 3, "criterion": "entropy"}),
    ],
)
def test_binary_trees_match_scikit_learn(ours, theirs):
    X, y = make_classification(6000, 8, n_informative=6, n_classes=3, flip_y=0.1, random_state=0)
    peer = DecisionTreeClassifier(min_samples_leaf=2, random_state=0, **theirs).fit(X, y)
    np.testing.assert_allclose(ours.fit(X, y).predict_proba(X), peer.predict_proba(X), atol=1e-9)


def test_reduced_error_pruning_removes_noise_and_counts_every_row():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 3))
    y = (X[:, 0] > 0) ^ (rng.random(900) < 0.15)
    pruned = REP(prune=True, random_state=0).fit(X, y)
    assert pruned.n_leaves_ < REP().fit(X, y).n_leaves_ / 4
    assert pruned.score(X, X[:, 0] > 0) > 0.95
    assert pruned.tree_.weights[0] == 900


def test_a_fit_that_outgrows_its_room_is_still_right():
    """Many levels with many gaps copy rows far beyond the first allocation."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    X = pd.DataFrame({j: rng.integers(6, size=400) * 2 + y * (rng.random(400) < 0.8) for j in "ab"})
    X = X.astype("category").mask(rng.random(X.shape) < 0.6)
    model = C45Classifier(min_leaf_weight=2).fit(X, y)
    values = model.schema_.encode(X)
    slow = naive.C45(values, model.schema_.n_levels, y, np.ones(400), prune=True)
    np.testing.assert_allclose(model.predict_proba(X), [*map(slow.shares, values)], atol=1e-9)
