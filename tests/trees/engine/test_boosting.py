"""The boosting kernels against LightGBM, given the same bins and no sampling."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from ensembles.attributes.expressions import column
from ensembles.boosting.binning import bin_levels, bin_numbers
from ensembles.boosting.chain import Chain
from ensembles.boosting.features import Feature
from trees.engine.boosting.records import BoostingSettings

SETTINGS = BoostingSettings(0.1, 8, 2.0, 1e-3, 1.0, 1.0, 0.0)


def table(seed, n=1500, gaps=0.0):
    rng = np.random.default_rng(seed)
    X = rng.integers(1, 25, (n, 4)).astype(float)  # so few values that each has a bin
    risk = expit(X[:, 0] / 6 + np.sin(X[:, 1] / 3) * (X[:, 2] > 12) - 3.5)
    X[rng.random(X.shape) < gaps] = np.nan
    return X, (rng.random(n) < risk).astype(np.int32), rng.uniform(0.5, 2, n)


def boosted(X, y, weights, n_rounds, settings=SETTINGS, monotonic=(0, 0, 0, 0), text=()):
    """Return a chain whose held-out rows are its training rows again."""
    X = np.vstack([X, X])
    binned = [bin_levels(x, 25) if j in text else bin_numbers(x) for j, x in enumerate(X.T)]
    features = [Feature(column(j), each) for j, each in enumerate(binned)]
    twice = np.tile(y, 2), np.tile(weights, 2)
    chain = Chain(features, *twice, len(y), y.max() + 1, np.array(monotonic), settings, 0)
    return chain, chain.extend(n_rounds)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "case", [{}, {"gaps": 0.15}, {"monotonic": (1, -1, 0, 0)}, {"text": (1,)}], ids=str
)
def test_the_trees_are_lightgbms(seed, case):
    """LightGBM skips a column that gained nothing in a node's parent, and we do not. So the
    penalty is slight, and constrained trees are small."""
    lightgbm = pytest.importorskip("lightgbm")
    X, y, weights = table(seed, gaps=case.get("gaps", 0))
    monotonic, text = case.get("monotonic", (0, 0, 0, 0)), case.get("text", ())
    n_leaves = 3 if any(monotonic) else 8
    settings = {
        "objective": "binary", "learning_rate": 0.1, "num_leaves": n_leaves, "lambda_l2": 0.01,
        "min_data_in_leaf": 0, "min_data_in_bin": 1, "max_cat_to_onehot": 100, "verbose": -1,
        "num_threads": 1, "monotone_constraints": list(monotonic),
    }  # fmt: skip
    rows = lightgbm.Dataset(X, y, weight=weights, categorical_feature=list(text), params=settings)
    expected = lightgbm.train(settings, rows, 10).predict(X, raw_score=True)
    ours = SETTINGS._replace(l2=0.01, max_leaves=n_leaves)
    chain, loss = boosted(X, y, weights, 10, ours, monotonic, text)
    logits = chain.held_out_logits()[:, 1]
    np.testing.assert_allclose(logits, expected, atol=1e-5)
    assert loss == pytest.approx(weights @ (np.logaddexp(0, logits) - y * logits))


def test_a_stump_for_three_classes_is_the_best_by_brute_force():
    X, y, weights = table(0, 300)
    y += X[:, 3] > 18
    priors = np.bincount(y, weights) / weights.sum()
    residuals = weights[:, None] * (np.eye(3)[y] - priors)
    hessians = weights[:, None] * priors * (1 - priors)

    def step(side):
        return residuals[side].sum(axis=0) / (hessians[side].sum(axis=0) + 2)

    sides = [X[:, j] <= cut for j in range(4) for cut in range(1, 24)]
    left = max(sides, key=lambda s: sum(step(e) @ residuals[e].sum(axis=0) for e in (s, ~s)))
    expected = np.log(priors) + 0.1 * np.where(left[:, None], step(left), step(~left))
    chain, _ = boosted(X, y, weights, 1, SETTINGS._replace(max_leaves=2))
    np.testing.assert_allclose(softmax(chain.held_out_logits(), 1), softmax(expected, 1))


def test_rows_drawn_by_their_residuals_are_few_and_leave_the_risks_true():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 4))
    y = (rng.random(20_000) < expit(X[:, 0] - 4.5)).astype(np.int32)
    chain, _ = boosted(X, y, np.ones(20_000), 60, SETTINGS._replace(row_share=0.8))
    assert chain.space.leaves[0]["stop"] < 5 * y.sum()
    assert expit(chain.held_out_logits()[:, 1]).mean() == pytest.approx(y.mean(), rel=0.05)
