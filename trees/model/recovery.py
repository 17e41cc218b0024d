"""Reference rows for a model of format version 1, whose file describes no column's distribution.

Its trees do: a test that is the first of its column on a path tells what share of the rows lie on
each side of its threshold, and the leaves tell how the columns go together.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.isotonic import IsotonicRegression

from trees.engine.tree import CUT, LEAF, MISSING, MULTIWAY, SUBSET, FlatTree, Forest
from trees.model.forest import parents_of, trees_of
from trees.model.predictor import Predictor
from trees.model.reference import BLOCK, MAX_BLOCKS, Reference

N_ROWS = BLOCK * MAX_BLOCKS
_FIELDS = ["column", "kind", "value", "share", "weight"]  # of a branch
MAX_DEPTH = 40  # of the tests that are read; deeper ones have next to no rows
SHARES = (np.arange(N_ROWS) + 0.5) / N_ROWS


def reference_from_trees(predictor: Predictor, priors: np.ndarray | None = None) -> Reference:
    """Make rows that spread over the trees as their training rows did.

    ``priors`` are the classes' shares of the table, if the trees grew on rows with other shares.
    """
    schema, rng = predictor.schema, np.random.default_rng(0)
    trees = [_reweighted(tree, priors) for tree in trees_of(predictor.forest)]
    branches = pd.DataFrame(
        [row for tree in trees for row in _first_branches(tree)], columns=_FIELDS
    )
    pools = np.zeros((len(schema.names), N_ROWS))
    for j in predictor.columns:
        own = branches[branches["column"] == j]
        if schema.n_levels[j]:
            pools[j] = _levels(own, schema.n_levels[j])
        else:
            pools[j] = _numbers(own[own["kind"] == CUT], predictor.forest, j)
        if schema.kinds[j] == "flag":
            pools[j] = pools[j] > own["value"].max()
        if len(gaps := own[own["kind"] == MISSING]):
            known = np.average(gaps["share"], weights=gaps["weight"])
            pools[j, rng.random(N_ROWS) > known] = np.nan
    values = rng.permuted(pools, axis=1)
    for i, tree in enumerate(trees[:N_ROWS]):
        _send_down(tree, values, np.arange(i, N_ROWS, len(trees)), pools, rng)
    return Reference(predictor.columns, values[predictor.columns])


def _reweighted(tree: FlatTree, priors: np.ndarray | None) -> FlatTree:
    """Return a tree whose weights are shares of the table's rows."""
    factors = 1.0 if priors is None else priors / np.maximum(tree.values[0], 1e-12)
    weights = tree.weights * (tree.values * factors).sum(axis=1)
    return tree._replace(weights=weights / (weights[0] or 1.0))


def _first_branches(tree: FlatTree) -> Iterator[tuple[int, int, float, float, float]]:
    """Yield the share of a node's rows up to a threshold, with a value, or of a level."""
    nodes, parents = tree.nodes, parents_of(tree)
    is_first, above = (nodes["kind"] != LEAF) & (tree.weights > 0), np.arange(len(nodes))
    for _ in range(MAX_DEPTH):
        above = np.where(above > 0, parents[above], -1)
        is_same = (nodes["column"][above] == nodes["column"]) & (nodes["kind"][above] != MISSING)
        is_first &= (above < 0) | ~is_same
    for node in np.flatnonzero(is_first):
        kind, column, first, n, start, stop, threshold = nodes[node].tolist()[:7]
        weights = tree.weights[first : first + n]
        shares, trust = weights / (weights.sum() or 1.0), tree.weights[node] ** 2
        if kind == MULTIWAY:
            yield from ((column, kind, level, share, trust) for level, share in enumerate(shares))
        elif kind == SUBSET:
            share = shares[0] / max(stop - start, 1)
            yield from ((column, kind, level, share, trust) for level in tree.levels[start:stop])
        else:
            yield column, kind, threshold, shares[0], trust


def _levels(branches: pd.DataFrame, n_levels: int) -> np.ndarray:
    """Return level codes in their tested shares. The levels that no test names share the rest."""
    named = branches[branches["kind"] != MISSING]
    codes, weights = named["value"].to_numpy(np.intp), named["weight"].to_numpy(float)
    trust = np.bincount(codes, weights, n_levels)
    shares = np.bincount(codes, weights * named["share"].to_numpy(float), n_levels) / (
        trust + 1e-300
    )
    shares[trust == 0] = max(1 - shares.sum(), 1e-9) / max((trust == 0).sum(), 1)
    ends = np.cumsum(shares + 1e-12)
    return np.asarray(ends.searchsorted(SHARES * ends[-1]))


def _numbers(cuts: pd.DataFrame, forest: Forest, j: int) -> np.ndarray:
    """Return a number's quantiles, from its thresholds or else from its terms' standard units."""
    terms = forest.terms[(forest.terms["column"] == j) & (forest.terms["scale"] > 0)]
    spread = float(np.median(1 / terms["scale"])) if len(terms) else 0.0
    if not len(cuts):
        return np.asarray(
            (np.median(terms["centre"]) if len(terms) else 0.0) + spread * ndtri(SHARES)
        )
    thresholds = np.unique(cuts["value"])
    curve = IsotonicRegression().fit(
        thresholds.searchsorted(cuts["value"]), cuts["share"], cuts["weight"] + 1e-300
    )
    below = curve.predict(np.arange(len(thresholds))) + 1e-9 * np.arange(len(thresholds))
    reach = spread or 0.1 * (np.ptp(thresholds) or abs(thresholds[0]) or 1.0)
    ends = thresholds[0] - reach, thresholds[-1] + reach
    return np.asarray(
        np.interp(SHARES, np.r_[0, below, 1.001], np.r_[ends[0], thresholds, ends[1]])
    )


def _send_down(
    tree: FlatTree,
    values: np.ndarray,
    rows: np.ndarray,
    pools: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Divide rows among each node's children by weight, and redraw the values that disagree."""
    stack: list[tuple[int, np.ndarray, dict[int, np.ndarray]]] = [(0, rows, {})]
    while stack:
        node, rows, narrowed = stack.pop()
        kind, j, first, n = tree.nodes[node].tolist()[:4]
        if kind == LEAF or j >= len(values):  # no value of a constructed attribute can be set
            continue
        pool = narrowed.get(j, pools[j])
        ends = np.cumsum(tree.weights[first : first + n] + 1e-300)
        wanted = np.empty(len(rows), dtype=np.intp)
        present = _branches(tree, node, values[j, rows])
        steps = (np.arange(len(rows)) + rng.random()) / len(rows)
        wanted[present.argsort(kind="stable")] = ends.searchsorted(steps * ends[-1])
        for branch in np.unique(wanted).tolist():
            allowed = pool[_branches(tree, node, pool) == branch]
            if not len(allowed):
                allowed = _value_for(tree, node, branch)
            moved = rows[(wanted == branch) & (present != branch) & (present >= 0)]
            if len(allowed):
                values[j, moved] = rng.choice(allowed, len(moved))
                stack.append((first + branch, rows[wanted == branch], narrowed | {j: allowed}))


def _branches(tree: FlatTree, node: int, x: np.ndarray) -> np.ndarray:
    """Return the branch that each value takes, or −1 for a gap that takes several."""
    test = tree.nodes[node]
    if test["kind"] == MISSING:
        return np.isnan(x).astype(np.intp)
    listed = tree.levels[test["levels_start"] : test["levels_stop"]]
    by_kind = {CUT: x > test["threshold"], SUBSET: ~np.isin(x, listed), MULTIWAY: x}
    return np.where(np.isnan(x), -1, by_kind[int(test["kind"])]).astype(np.intp)


def _value_for(tree: FlatTree, node: int, branch: int) -> np.ndarray:
    """Return the values, if any, that the test itself shows to take a branch."""
    test = tree.nodes[node]
    listed = tree.levels[test["levels_start"] : test["levels_stop"]]
    beside = test["threshold"], np.nextafter(test["threshold"], np.inf)
    by_kind = {CUT: beside, SUBSET: listed, MULTIWAY: [branch], MISSING: [np.nan]}
    values = np.array(by_kind[int(test["kind"])], dtype=np.float64)
    return np.asarray(values[_branches(tree, node, values) == branch])
