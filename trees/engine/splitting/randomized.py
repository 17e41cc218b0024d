"""The budgeted search for a node's split: a few columns, and one random cut on each.

A node's rows are in class order, so a cut is counted with one running sum a class. Rows with an
unknown value all go to the side that suits them best, and no row is ever copied.
"""

import math

import numpy as np

from trees.engine.compile import routine
from trees.engine.inputs import GrowthSettings, NodeRows, TrainingTable
from trees.engine.rng import below, by_weight, shuffle_next, uniform
from trees.engine.splitting.criteria import alpha_gain
from trees.engine.sums import total
from trees.engine.tree import CUT, MISSING, SUBSET
from trees.engine.workspace import KNOWN, LEFT, RIGHT, UNKNOWN, SplitSpace
from trees.sizes import SMALL_NODE

MAX_RETRIES = 8


@routine
def random_split(
    table: TrainingTable,
    settings: GrowthSettings,
    columns: np.ndarray,
    node: NodeRows,
    space: SplitSpace,
    state: np.ndarray,
) -> int:
    """Return the index in ``columns`` of the best cut tried, or −1. ``space.splits`` describes it.

    About √m of the m columns get one cut each; then the best of them gets some more.
    """
    rows, weights, totals = node.rows, node.weights, node.totals
    doublings = 0
    while len(rows) >= SMALL_NODE << doublings:
        doublings += 1
    n_retries = min(2 * doublings, MAX_RETRIES)
    n_wanted = int(math.sqrt(len(columns)) * settings.breadth) + 1
    split, best, n_seen = space.splits[-1], -1, 0
    while True:
        if n_wanted and n_seen < len(columns):
            i, n_seen = n_seen, n_seen + 1
            shuffle_next(state, columns, i)
        elif n_retries and best >= 0:
            i, n_retries = best, n_retries - 1
        else:
            return best
        x = table.values[columns[i]]
        one, other = _two_values(x, rows, totals, space.class_start, state)
        if np.isnan(one) or one == other:
            continue
        if np.isnan(other):
            split["kind"], split["threshold"] = MISSING, np.inf
        elif table.n_levels[columns[i]]:
            split["kind"], split["threshold"] = SUBSET, one
        else:
            part = uniform(state)
            threshold = part * one + (1.0 - part) * other
            inside = min(one, other) <= threshold < max(one, other)
            split["kind"], split["threshold"] = CUT, threshold if inside else min(one, other)
        _count_sides(x, rows, weights, split, space)
        _score(split, totals, space.sides, settings.alpha)
        if best < 0 or split["gain"] > space.splits[best]["gain"]:
            best, space.splits[i] = i, split
        n_wanted -= n_wanted > 0


@routine
def _two_values(
    x: np.ndarray, rows: np.ndarray, totals: np.ndarray, class_start: np.ndarray, state: np.ndarray
) -> tuple[float, float]:
    """Return known values of two random rows of different classes, or failing that of any two.

    A cut between them is likely to be of use, and lies where the data are whatever their scale. If
    only one value is known, the second is NaN where some row lacks it, and else that value again.
    """
    c = by_weight(state, totals)
    start, size = class_start[c], class_start[c + 1] - class_start[c]
    at, one = start + below(state, size), np.nan
    for _ in range(len(rows)):
        one = x[rows[at]]
        if not np.isnan(one):
            break
        at = at + 1 if at + 1 < len(rows) else 0
    at, other = below(state, len(rows) - size), one
    at += size * (at >= start)
    for _ in range(len(rows)):
        value = x[rows[at]]
        if value < one or value > one:
            return one, value
        other = value if np.isnan(value) else other
        at = at + 1 if at + 1 < len(rows) else 0
    return one, other


@routine
def _count_sides(
    x: np.ndarray, rows: np.ndarray, weights: np.ndarray, split: np.void, space: SplitSpace
) -> None:
    high = split["threshold"]
    low = high if split["kind"] == SUBSET else -np.inf
    for c in range(space.sides.shape[1]):
        left = known = 0.0
        for i in range(np.uint64(space.class_start[c]), np.uint64(space.class_start[c + 1])):
            value = x[rows[i]]
            left += weights[i] * ((value <= high) & (value >= low))
            known += weights[i] * (value == value)
        space.sides[LEFT, c], space.sides[RIGHT, c] = left, known - left


@routine
def _score(split: np.void, totals: np.ndarray, sides: np.ndarray, alpha: float) -> None:
    """Record the gain with the unknown weight on its best side, or as a side of its own."""
    left, right = total(sides[LEFT]), total(sides[RIGHT])
    may_go_left = split["kind"] == CUT  # an unknown level is not the one level that is tested
    split["unknown_left"] = may_go_left * left / (left + right)
    if total(totals) - left - right <= 1e-9 * (left + right):
        split["gain"] = alpha_gain(sides, 2, totals, alpha)
        return
    split["gain"] = -np.inf
    for c in range(len(totals)):
        sides[UNKNOWN, c] = totals[c] - sides[LEFT, c] - sides[RIGHT, c]
    for side in range(LEFT if may_go_left else RIGHT, RIGHT + 1):
        for c in range(len(totals)):
            sides[side, c] += sides[UNKNOWN, c]
        gain = alpha_gain(sides, 2, totals, alpha)
        if gain > split["gain"]:
            split["gain"], split["unknown_left"] = gain, side == LEFT
        for c in range(len(totals)):
            sides[side, c] -= sides[UNKNOWN, c]
    for c in range(len(totals)):
        sides[KNOWN, c] = sides[LEFT, c] + sides[RIGHT, c]
    gain = alpha_gain(sides[KNOWN:], 2, totals, alpha)
    if gain > split["gain"]:
        split["kind"], split["threshold"] = MISSING, np.inf
        split["gain"], split["unknown_left"] = gain, 0.0
