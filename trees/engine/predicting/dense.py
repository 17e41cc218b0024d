"""The dense method, for a small tree with soft thresholds."""

import numpy as np

from trees.engine.compile import routine
from trees.engine.predicting.compact import BlockSpace
from trees.engine.routing import soft_part


@routine
def score_densely(
    nodes: np.ndarray,
    soft_tests: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray,
    space: BlockSpace,
    votes: np.ndarray,
) -> None:
    """Take every row through every node, most with no weight: vector instructions make it cheap."""
    n_rows, top = votes.shape[1], 0
    space.waiting[0] = 0
    for i in range(n_rows):
        space.layers[0, i] = 1.0
    while top >= 0:
        node, weights, right = space.waiting[top], space.layers[top], space.layers[top + 1]
        first = nodes[node]["first_child"]
        if first == node:
            for c in range(len(votes)):
                value, vote = values[node, c - len(votes)], votes[c]
                for i in range(n_rows):
                    vote[i] += weights[i] * value
            top -= 1
            continue
        x, test = columns[nodes[node]["column"]], soft_tests[node]
        low, high, slope, unknown_left = (
            test["low"],
            test["high"],
            test["slope"],
            test["unknown_left"],
        )
        if slope > 0.0:
            for i in range(n_rows):
                left = soft_part(weights[i], (high - x[i]) * slope)
                _divide(left, x[i], unknown_left, weights, right, i)
        else:
            for i in range(n_rows):
                left = weights[i] * ((low <= x[i]) & (x[i] <= high))
                _divide(left, x[i], unknown_left, weights, right, i)
        space.waiting[top], space.waiting[top + 1] = first, first + 1
        top += 1


@routine
def _divide(
    left: float, value: float, unknown_left: float, weights: np.ndarray, right: np.ndarray, i: int
) -> None:
    weight = weights[i]
    unknown = weight * unknown_left
    left = left if value == value else unknown
    weights[i], right[i] = left, weight - left
