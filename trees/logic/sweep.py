"""The best cut of each feature, by the engine's criteria."""

from typing import NamedTuple

import numpy as np

from trees.engine.compile import kernel, routine
from trees.engine.splitting.criteria import TOLERANCE, alpha_gain, split_information

GAIN, SPREAD, ABOVE, LOW, HIGH, N_CUTS = range(6)
TIE = 1e-12
CELLS_PER_CALL = 2_000_000  # bounds the sort's memory, and the wait for Ctrl-C


class Sample(NamedTuple):
    """A node's examples, and how their splits are judged."""

    labels: np.ndarray
    weights: np.ndarray
    totals: np.ndarray
    alpha: float
    min_leaf_weight: float


def best_cuts(values: np.ndarray, sides: np.ndarray, sample: Sample) -> np.ndarray:
    """Return a row for each feature; its cut lies between the values ``LOW`` and ``HIGH``."""
    found, space = np.zeros((len(values), 6)), np.empty((4, len(sample.totals)))
    step = max(1, CELLS_PER_CALL // values.shape[1])
    for start in range(0, len(values), step):
        part = slice(start, start + step)
        _sweep(values[part], values[part].argsort(axis=1), sides[part], sample, space, found[part])
    return found


@kernel
def _sweep(
    values: np.ndarray,
    order: np.ndarray,
    sides: np.ndarray,
    sample: Sample,
    space: np.ndarray,
    found: np.ndarray,
) -> None:
    """``space`` holds the class weights that pass, fail, lie below the cut, and are known."""
    for f in range(len(values)):
        for c in range(len(sample.totals)):
            space[2, c] = space[3, c] = 0.0
        n_known = 0
        for i in range(values.shape[1]):
            if values[f, i] < np.inf:
                space[3, sample.labels[i]] += sample.weights[i]
                n_known += 1
        # With nothing unknown, the two sides of a cut make the same partition.
        unknown = n_known < values.shape[1]
        n_sides = 2 if unknown and abs(sides[f]) == 2 else 1
        for k in range(n_known - 1):
            i = order[f, k]
            space[2, sample.labels[i]] += sample.weights[i]
            low, high = values[f, i], values[f, order[f, k + 1]]
            if low < high:
                for side in range(n_sides):
                    _judge(space, sample, (sides[f] > 0) == (side == 0), low, high, found[f])


@routine
def _judge(
    space: np.ndarray, sample: Sample, above: bool, low: float, high: float, best: np.ndarray
) -> None:
    passing = failing = 0.0
    for c in range(len(sample.totals)):
        space[0, c] = space[3, c] - space[2, c] if above else space[2, c]
        space[1, c] = sample.totals[c] - space[0, c]
        passing += space[0, c]
        failing += space[1, c]
    if min(passing, failing) >= sample.min_leaf_weight - TOLERANCE:
        best[N_CUTS] += 1.0
        gain = alpha_gain(space, 2, sample.totals, sample.alpha)
        if gain > best[GAIN] + TIE:
            best[GAIN], best[SPREAD] = gain, split_information(space, 2, 0.0)
            best[ABOVE], best[LOW], best[HIGH] = 1.0 if above else 0.0, low, high
