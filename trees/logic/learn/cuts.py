"""The best cut of each feature, by the engine's criteria."""

from typing import NamedTuple

import numpy as np

from trees.engine.compile import kernel, routine
from trees.engine.splitting.criteria import TOLERANCE, alpha_gain, split_information

TIE = 1e-12
CELLS_PER_CALL = 2_000_000  # bounds the sort's memory, and the wait for Ctrl-C
CUT = np.dtype(
    [
        ("gain", "f8"),
        ("split_information", "f8"),
        ("low", "f8"),  # the cut lies between the values low and high
        ("high", "f8"),
        ("n_admissible", "f8"),  # the cuts that it was chosen from
        ("above", "?"),  # whether the values above it pass
    ],
    align=True,
)


class NodeExamples(NamedTuple):
    """A node's examples, and how their splits are judged."""

    labels: np.ndarray
    weights: np.ndarray
    totals: np.ndarray
    alpha: float
    min_leaf_weight: float


class _ClassWeights(NamedTuple):
    """Work space: the weight of each class below a cut, with a known value, and in each branch."""

    below: np.ndarray
    known: np.ndarray
    branches: np.ndarray


def best_cuts(values: np.ndarray, sides: np.ndarray, node: NodeExamples) -> np.ndarray:
    """Return a ``CUT`` for each feature, which is a row of ``values``."""
    cuts, n_classes = np.zeros(len(values), dtype=CUT), len(node.totals)
    sums = _ClassWeights(np.empty(n_classes), np.empty(n_classes), np.empty((2, n_classes)))
    step = max(1, CELLS_PER_CALL // values.shape[1])
    for start in range(0, len(values), step):
        part = slice(start, start + step)
        _scan(values[part], values[part].argsort(axis=1), sides[part], node, sums, cuts[part])
    return cuts


@kernel
def _scan(
    values: np.ndarray,
    order: np.ndarray,
    sides: np.ndarray,
    node: NodeExamples,
    sums: _ClassWeights,
    cuts: np.ndarray,
) -> None:
    for f in range(len(values)):
        for c in range(len(node.totals)):
            sums.below[c] = sums.known[c] = 0.0
        n_known = 0
        for i in range(values.shape[1]):
            if values[f, i] < np.inf:
                sums.known[node.labels[i]] += node.weights[i]
                n_known += 1
        # With nothing unknown, the two sides of a cut make the same partition.
        unknown = n_known < values.shape[1]
        n_sides = 2 if unknown and abs(sides[f]) == 2 else 1
        for k in range(n_known - 1):
            i = order[f, k]
            sums.below[node.labels[i]] += node.weights[i]
            low, high = values[f, i], values[f, order[f, k + 1]]
            if low < high:
                for side in range(n_sides):
                    _try_cut(sums, node, (sides[f] > 0) == (side == 0), low, high, cuts[f])


@routine
def _try_cut(
    sums: _ClassWeights, node: NodeExamples, above: bool, low: float, high: float, best: np.void
) -> None:
    passing = failing = 0.0
    for c in range(len(node.totals)):
        passed = sums.known[c] - sums.below[c] if above else sums.below[c]
        failed = node.totals[c] - passed
        sums.branches[0, c], sums.branches[1, c] = passed, failed
        passing += passed
        failing += failed
    if min(passing, failing) >= node.min_leaf_weight - TOLERANCE:
        best["n_admissible"] += 1.0
        gain = alpha_gain(sums.branches, 2, node.totals, node.alpha)
        if gain > best["gain"] + TIE:
            best["gain"], best["split_information"] = gain, split_information(sums.branches, 2, 0.0)
            best["above"], best["low"], best["high"] = above, low, high
