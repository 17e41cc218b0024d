import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ensembles import BEATClassifier
from tests.trees import naive
from trees import AlphaTreeClassifier, BudgetedGARGDTClassifier, C45Classifier
from trees.engine.predicting.compact import DENSE, LEVELWISE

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
