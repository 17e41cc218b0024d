import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ensembles import BEATClassifier, BlendClassifier, BoostedClassifier
from tests.trees import naive
from trees import AlphaTreeClassifier, BudgetedGARGDTClassifier, C45Classifier
from trees.data.schema import Schema
from trees.engine.inputs import Matrix
from trees.engine.predicting.compact import DENSE, LEVELWISE
from trees.engine.tree import CUT
from trees.model.forest import join, trees_of
from trees.model.predictor import Predictor

MODELS = [C45Classifier(), AlphaTreeClassifier(), BudgetedGARGDTClassifier(random_state=0)]


@given(naive.tables(), st.sampled_from(MODELS))
def test_votes_match_a_recursive_descent(table, model):
    X, y = table
    model.fit(X, y)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    slow = [naive.vote(model.tree_, row) for row in model.schema_.encode(X)]
    np.testing.assert_allclose(model.predict_proba(X), slow, atol=1e-9)


@pytest.mark.parametrize(("n_rows", "method"), [(200, DENSE), (3000, LEVELWISE)])
def test_bulk_methods_equal_single_rows_to_the_last_bit(n_rows, method):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)).round(1)).assign(t=rng.choice([*"abcd"], n_rows))
    y = (X[0] + (X["t"] == "b") + rng.normal(size=n_rows)).round().clip(0, 2)
    X = X.mask(rng.random(X.shape) < 0.1)
    model = BEATClassifier(n_estimators=10, calibrate=False, random_state=0).fit(X, y)
    assert (model.members_.predictor.compact.methods == method).all()
    bulk = model.predict_proba(X)[:100]
    singly = np.vstack([model.predict_proba(X[i : i + 1]) for i in range(100)])
    np.testing.assert_array_equal(bulk, singly)
    rows = model.schema_.encode(X[:100])
    slow = np.mean([[naive.vote(m.tree_, row) for row in rows] for m in model.estimators_], axis=0)
    np.testing.assert_allclose(bulk, slow, atol=1e-9)


@pytest.mark.parametrize(
    "layout",
    [np.asfortranarray, lambda X: np.repeat(X, 2, axis=1)[:, ::2], np.float32, pd.DataFrame, list],
)
def test_the_layout_of_the_rows_changes_nothing(layout):
    X = np.random.default_rng(0).normal(size=(2500, 3)).astype(np.float32).astype(float)
    model, y = BEATClassifier(n_estimators=3, random_state=0), X[:, 0] > X[:, 1]
    expected = model.fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(model.fit(layout(X), y).predict_proba(layout(X)), expected)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("seed", range(2))
def test_scoring_on_bytes_equals_single_rows_to_the_last_bit(seed, n_classes):
    rng, n = np.random.default_rng(seed), 5000
    X = pd.DataFrame(rng.normal(size=(n, 3))).assign(t=rng.choice([*"abcdefgh"], n))
    y = (X[0] * X[1] + (X["t"] == "b") + 0.3 * rng.normal(size=n)).round().clip(0, n_classes - 1)
    X = X.mask(rng.random(X.shape) < 0.1)
    model = BoostedClassifier(max_rounds=23 + seed, max_leaf_nodes=128, random_state=0).fit(X, y)
    bulk = model.predict_proba(X)
    assert vars(model.parts_["boosted"].predictor)["binned"] is not None
    rows = np.r_[:30, 2030:2070, n - 30 : n]
    np.testing.assert_array_equal(
        np.vstack([model.predict_proba(X[i : i + 1]) for i in rows]), bulk[rows]
    )


def test_a_column_may_have_more_thresholds_than_a_byte_holds():
    rng = np.random.default_rng(0)
    X = rng.random((2000, 1))
    trees = [AlphaTreeClassifier().fit(X[i::20], rng.random(100) < 0.5).forest_ for i in range(20)]
    forest = join([each for one in trees for each in trees_of(one)])
    shares = forest.nodes["share"]
    shares[:] = shares.round()  # a gap now goes one way
    predictor, matrix = Predictor(forest, Schema.learn(X)), Matrix.of(np.repeat(X, 3, axis=0))
    assert len(predictor.binned.columns) > 1
    slow = [sum(naive.vote(tree, row)[1] for tree in trees_of(forest)) for row in X[:200]]
    np.testing.assert_allclose(predictor.all_votes(matrix, 1)[1, :600:3], slow)


@pytest.mark.parametrize(
    "model", [BlendClassifier(), BEATClassifier(n_estimators=5), C45Classifier()]
)
def test_a_row_may_be_a_dict(model):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.random(200), "t": rng.choice(["u", "v"], 200), "n": range(200)})
    X["on"] = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(99, size=200), "D")
    for table in X.drop(columns=["on", "n"]), X:
        model.fit(table, (X["a"] > 0.7) ^ (X["t"] == "u"))
        new = table[:3].assign(t=["V", "new", None], a=[0.9, None, -1])
        expected, records = (
            model.predict_proba(new),
            new.assign(other=1).iloc[:, ::-1].to_dict("records"),
        )
        np.testing.assert_array_equal(np.vstack(list(map(model.predict_proba, records))), expected)
        np.testing.assert_array_equal(model.predict_proba(records), expected)
        np.testing.assert_array_equal(model.predict_proba(new.to_dict("list")), expected)
        with pytest.raises(ValueError, match=r"missing: .'a'"):
            model.predict({"t": "u"})


EXTREMES = [-1.7e308, -1.0, -5e-324, -0.0, 0.0, 5e-324, 1.0, np.nextafter(1.0, 2), 1.7e308]


@given(st.integers(0, 999))
def test_keys_send_extreme_values_and_gaps_as_the_traversal_does(seed):
    rng = np.random.default_rng(seed)
    X = rng.choice([*EXTREMES, np.nan], (60, 2))
    one = AlphaTreeClassifier().fit(X, np.arange(60) % 2).forest_
    forest = join([*trees_of(one)] * 40)
    is_cut = forest.nodes["kind"] == CUT
    forest.nodes["threshold"][is_cut] = rng.choice(EXTREMES, is_cut.sum())
    firsts = np.flatnonzero(forest.nodes["n_children"]) // len(one.nodes) * len(one.nodes)
    firsts += forest.nodes["first_child"][forest.nodes["n_children"] > 0]
    gaps_left = rng.integers(2, size=len(firsts))
    forest.nodes["share"][firsts], forest.nodes["share"][firsts + 1] = gaps_left, 1 - gaps_left
    predictor, matrix = Predictor(forest, Schema.learn(X)), Matrix.of(X)
    assert (predictor.compact.methods == LEVELWISE).all()
    slow = [sum(naive.vote(tree, row)[1] for tree in trees_of(forest)) for row in X[:9].tolist()]
    for n_rows in 9, 60:  # a row down all trees, and all rows down a tree
        np.testing.assert_allclose(predictor.summed_votes(matrix, np.arange(n_rows))[1, :9], slow)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "part", [np.s_[2:7], np.s_[:, 1:3], np.s_[::3, ::2], np.s_[::-1], np.s_[4:5], np.s_[2:, 3:4]]
)
def test_a_matrix_reads_any_view(order, part):
    view = np.arange(50.0).reshape(10, 5).copy(order)[part]
    matrix, (rows, columns) = Matrix.of(view), np.indices(view.shape)
    found = matrix.cells[rows * matrix.row_step + columns * matrix.column_step]
    np.testing.assert_array_equal(found, view)
    assert np.shares_memory(matrix.cells, view) or min(view.strides) < 0
