"""Putting a sample of rows in order: each column by its values, and the rows by their likeness."""

import numpy as np

from trees.engine.compile import kernel, reduction, routine

SMALLEST_CUT = 8  # rows; fewer are left in the order that they have


@kernel
def score_ranks(keys: np.ndarray, order: np.ndarray, scores: np.ndarray, ranks: np.ndarray) -> None:
    """Give each cell the score of its rank in its column; equal cells get that of their middle.

    ``keys`` and ``order``, which sorts them, have a row for each column. ``ranks`` is transposed.
    """
    for j in range(len(keys)):
        first = 0
        for stop in range(1, keys.shape[1] + 1):
            if stop == keys.shape[1] or keys[j, order[j, stop]] != keys[j, order[j, first]]:
                for i in range(first, stop):
                    ranks[order[j, i], j] = scores[(first + stop) // 2]
                first = stop


@kernel
def place_quantiles(
    order: np.ndarray, weights: np.ndarray, targets: np.ndarray, places: np.ndarray
) -> None:
    """Find where in each row of ``order`` the summed weight passes each of the rising targets."""
    for j in range(len(order)):
        i, summed = 0, weights[order[j, 0]]
        for q in range(len(targets)):
            while summed < targets[q] and i + 1 < order.shape[1]:
                i += 1
                summed += weights[order[j, i]]
            places[j, q] = i


@kernel
def order_by_likeness(
    ranks: np.ndarray, rows: np.ndarray, ends: np.ndarray, space: np.ndarray
) -> None:
    """Reorder ``rows`` so that neighbours are alike, by cutting each run across its longest axis.

    A run that starts at place i ends at ``ends[i]``. ``space`` has three rows as wide as ``ranks``.
    """
    centre, axis, start = space[0], space[1], 0
    while start < len(rows):
        run = rows[start : ends[start]]
        n_left = 0
        if len(run) >= SMALLEST_CUT:
            _longest_axis(ranks, run, centre, axis, space[2])
            middle = _dot(centre, axis)
            for i in range(len(run)):
                if _dot(ranks[run[i]], axis) < middle:
                    run[n_left], run[i] = run[i], run[n_left]
                    n_left += 1
        if 0 < n_left < len(run):
            ends[start + n_left], ends[start] = ends[start], start + n_left
        else:
            start = ends[start]


@routine
def _longest_axis(
    ranks: np.ndarray, run: np.ndarray, centre: np.ndarray, axis: np.ndarray, guess: np.ndarray
) -> None:
    """Take one step of the power method towards the first principal axis, on some of the rows."""
    step = 1 + len(run) // 64
    share = 1.0 / len(range(0, len(run), step))
    for j in range(len(centre)):
        centre[j] = axis[j] = 0.0
    for i in range(0, len(run), step):
        row = ranks[run[i]]
        for j in range(len(centre)):
            centre[j] += share * row[j]
    for j in range(len(centre)):
        guess[j] = ranks[run[0], j] - centre[j]
    middle = _dot(centre, guess)
    for i in range(0, len(run), step):
        row = ranks[run[i]]
        along = _dot(row, guess) - middle
        for j in range(len(centre)):
            axis[j] += along * row[j]


@reduction
def _dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for j in range(len(left)):
        total += left[j] * right[j]
    return total
