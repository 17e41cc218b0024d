import copy
import inspect
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from ensembles import BEATClassifier, UBEATClassifier, load, save
from tests.trees.logic import helpers
from trees import allow_unfamiliar
from trees.logic import LogicalTreeClassifier


@parametrize_with_checks([LogicalTreeClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def noisy(seed=0, n=400):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4)).astype(np.float32)
    return X, (X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=n) > 1).astype(int)


@pytest.mark.parametrize(("alpha", "criterion"), [(1, "entropy"), (2, "gini")])
def test_splits_are_scikit_learns(alpha, criterion):
    X, y = noisy()
    ours = LogicalTreeClassifier(alpha, prune=False, max_depth=3, min_leaf_weight=20).fit(X, y)
    theirs = DecisionTreeClassifier(criterion=criterion, max_depth=3, min_samples_leaf=20).fit(X, y)
    pairs = set(zip(ours.apply(X), theirs.apply(X), strict=True))
    assert len(pairs) == theirs.get_n_leaves() == len(ours.tree_.inner) + 1


def test_auroc_pruning_keeps_a_split_that_changes_no_verdict():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(2, size=1500), rng.normal(size=1500)])
    y = rng.random(1500) < 0.02 + 0.2 * X[:, 0]
    by_errors = LogicalTreeClassifier(prune=True).fit(X, y)
    by_auroc = LogicalTreeClassifier(prune="auroc", random_state=0).fit(X, y)
    assert not by_errors.tree_.inner
    assert 1 <= len(by_auroc.tree_.inner) <= 3
    assert roc_auc_score(y, by_auroc.predict_proba(X)[:, 1]) > 0.7


def test_root_guidance_finds_a_root_that_greed_misses():
    a, b = np.tile([0, 0, 1, 1], 25), np.tile([0, 1, 0, 1], 25)
    y = a ^ b
    decoy = np.where(np.arange(100) < 40, y, np.arange(100) // 4 % 2)
    X, y = np.column_stack([decoy, a, b])[1:], y[1:]
    assert LogicalTreeClassifier(max_depth=2).fit(X, y).score(X, y) < 0.9
    assert LogicalTreeClassifier(max_depth=2, root_guided=True).fit(X, y).score(X, y) == 1


def test_awkward_columns():
    y = np.arange(40) % 2
    X = pd.DataFrame(
        {
            "empty": np.nan,
            "constant": 1,
            "text": pd.array(["a", "b", pd.NA, "c", "d"] * 8, dtype="string"),
            "flag": pd.array([True, True, False, False, None] * 8, dtype="boolean"),
            "age[<5]": pd.array([None if odd else i for i, odd in enumerate(y)], dtype="Int64"),
        }
    )
    model = LogicalTreeClassifier().fit(X, y)
    assert model.rules(1).startswith("IF   age[<5] is missing\n")
    with allow_unfamiliar():
        assert model.predict(X[X.columns[::-1]].assign(text="new")).tolist() == y.tolist()
    assert model.feature_importances_.tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    "pair", [(0, 1e-7), (1.0, np.nextafter(1, 2)), pd.to_datetime([1.7e9, 1.7e9 + 1], unit="s")]
)
def test_close_values_are_split(pair):
    X = pd.DataFrame({"x": list(pair) * 5})
    assert LogicalTreeClassifier().fit(X, [0, 1] * 5).score(X, [0, 1] * 5) == 1


def test_renamed_levels_and_weightless_rows_change_nothing():
    X, y = noisy()
    X = pd.DataFrame(X.round()).map(lambda value: "abcdefghijk"[int(value) + 5])
    renamed, weights = X.map(lambda level: chr(230 - ord(level)) + "z"), np.arange(400) % 3
    model = LogicalTreeClassifier(prune=False).fit(X, y, weights)
    kept = weights > 0
    other = LogicalTreeClassifier(prune=False).fit(renamed[kept], y[kept], weights[kept])
    assert np.array_equal(model.predict_proba(X), other.predict_proba(renamed))


@pytest.mark.parametrize("bad", [{"prune": "yes"}, {"max_candidates": 0}, {"alpha": np.nan}])
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        LogicalTreeClassifier(**bad).fit(*noisy())


def test_a_very_deep_tree_needs_no_recursion(tmp_path):
    X, y = np.arange(600.0)[:, None], np.arange(600) // 2 % 2
    LogicalTreeClassifier().fit(X, y)  # compiling does recurse
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(len(inspect.stack()) + 150)
    try:
        model = LogicalTreeClassifier(prune=False, min_leaf_weight=1).fit(X, y)
        texts = model.to_text(), model.rules(), model.to_prolog()
        save(model, tmp_path / "deep.zip")
        again = copy.deepcopy(load(tmp_path / "deep.zip"))
    finally:
        sys.setrecursionlimit(limit)
    assert "(299)" in texts[0]
    assert texts[1].count("THEN") == texts[2].count("Class = ") == 300
    assert np.array_equal(again.apply(X), model.apply(X))


@pytest.fixture(params=["tables", "facts"])
def relational(request, tmp_path):
    if request.param == "tables":
        return helpers.random_database(1)
    graphs = helpers.random_graphs(1)
    return helpers.ace(tmp_path, graphs, helpers.GRAPH_SETTINGS, helpers.GRAPH_RULES)


@pytest.mark.parametrize("bagging", [BEATClassifier, UBEATClassifier])
def test_ensembles_repeat_and_reload_bit_for_bit(tmp_path, relational, bagging):
    X, y = relational
    member = LogicalTreeClassifier.for_ensemble(root_guided=bagging is UBEATClassifier)
    one, two = (bagging(member, n_estimators=3, n_jobs=n, random_state=0).fit(X, y) for n in (1, 2))
    save(one, tmp_path / "model.zip")
    assert np.array_equal(load(tmp_path / "model.zip").predict_proba(X), two.predict_proba(X))


def test_threads_predict_alike(relational):
    X, y = relational
    model = LogicalTreeClassifier(prune=False).fit(X, y)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda i: model.predict_proba(X[i::8]), range(8)))
    assert all(np.array_equal(found[i], model.predict_proba(X)[i::8]) for i in range(8))


def test_every_prediction_is_justified(relational):
    X, y = relational
    model = LogicalTreeClassifier(prune=False).fit(X, y)
    assert [reason.label for reason in model.justify(X)] == model.predict(X).tolist()


def test_a_damaged_state_is_refused_or_still_a_model(relational):
    X, y = relational
    state = LogicalTreeClassifier(prune=False).fit(X, y)._fitted_state()

    @given(st.data(), st.sampled_from([None, -1, 0, 7, 1.5, np.nan, "x", ">", [], [[]], True]))
    def check(data, junk):
        damaged = copy.deepcopy(state)
        place = damaged["tests"]
        while isinstance(place[i := data.draw(st.integers(0, len(place) - 1))], list) and place[i]:
            place = place[i]
        place[i] = junk
        model = LogicalTreeClassifier()
        try:
            model._restore(damaged)
            shares = model.predict_proba(X)
        except ValueError:
            return
        assert np.allclose(shares.sum(axis=1), 1)
        assert model.rules()

    check()
    with pytest.raises(ValueError, match="do not form a tree"):
        LogicalTreeClassifier()._restore(state | {"tests": state["tests"][::-1]})
