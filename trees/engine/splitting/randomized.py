"""The budgeted search for a node's split: a few columns, and one random cut on each.

Cuts are tried eight at a time, one in each lane. A node's rows are in class order, so they are
counted with one running sum a class. Rows with an unknown value all go to one side, and no row is
ever copied.
"""

import math

import numpy as np

from trees.engine.compile import routine
from trees.engine.inputs import GrowthSettings, NodeRows, TrainingTable
from trees.engine.lanes import WIDTH, Lanes, any_lane, both, pick, read, repeated, where, write
from trees.engine.rng import below, by_weight, shuffle_next, uniform
from trees.engine.splitting.criteria import cell_gain
from trees.engine.sums import total
from trees.engine.tree import CUT, MISSING, SUBSET
from trees.engine.workspace import CutSpace, SplitSpace
from trees.sizes import SMALL_NODE

LOW, HIGH, CHARGE, GAIN, UNKNOWN_LEFT, APART = range(6)  # the rows of ``CutSpace.cuts``
WITH_RIGHT, WITH_LEFT, ALONE = range(3)  # where the unknown values of a cut can go
LARGEST = float(np.finfo(np.float64).max)


@routine
def random_split(
    table: TrainingTable,
    settings: GrowthSettings,
    columns: np.ndarray,
    n_constant: int,
    node: NodeRows,
    space: SplitSpace,
    state: np.ndarray,
) -> tuple[int, int]:
    """Return the index in ``columns`` of the best cut tried, or −1. ``space.splits`` describes it.

    About √m of the m columns get one cut each; then the best of them gets some more. The first
    ``n_constant`` columns are known to be constant here. Those found so join them, and their new
    number is returned too, for the node's children.
    """
    rows, cuts = node.rows, space.lanes
    n_wanted = int(math.sqrt(len(columns)) * settings.breadth) + 1
    doublings = 0
    while len(rows) >= SMALL_NODE << doublings:
        doublings += 1
    n_retries = min(2 * doublings, WIDTH)
    best, best_column, n_seen = space.splits[-1], -1, n_constant
    while True:
        n, is_retry = 0, n_wanted == 0 or n_seen == len(columns)
        if is_retry:
            if best_column < 0 or n_retries == 0:
                break
            for _ in range(n_retries):
                one, other = _two_rows(node, space.class_start, state)
                n += _propose(table, best_column, rows, one, other, cuts, n, state)
            n_retries = 0
        else:
            one, other = _two_rows(node, space.class_start, state)
            while n < min(n_wanted, WIDTH) and n_seen < len(columns):
                column = shuffle_next(state, columns, n_seen)
                if _propose(table, column, rows, one, other, cuts, n, state):
                    n += 1
                else:
                    columns[n_seen], columns[n_constant] = columns[n_constant], column
                    n_constant += 1
                n_seen += 1
            n_wanted -= n
        if n == 0:
            continue
        for lane in range(n, WIDTH):
            cuts.starts[lane] = cuts.starts[0]
        _count_sides(table.values, node, space.class_start, cuts, is_retry)
        _score(node.totals, cuts, settings.alpha)
        winner, most = -1, best["gain"] if best_column >= 0 else -np.inf
        for lane in range(n):
            is_better = cuts.cuts[GAIN, lane] > most
            winner, most = (lane, cuts.cuts[GAIN, lane]) if is_better else (winner, most)
        if winner >= 0:
            best_column = cuts.columns[winner]
            _describe(cuts.cuts, winner, best)
    for i in range(n_constant, n_seen):
        if columns[i] == best_column:
            space.splits[i] = best
            return i, n_constant
    return -1, n_constant


@routine
def _two_rows(node: NodeRows, class_start: np.ndarray, state: np.ndarray) -> tuple[int, int]:
    """Return the places of two random rows of different classes."""
    c = by_weight(state, node.totals)
    start, size = class_start[c], class_start[c + 1] - class_start[c]
    one, other = start + below(state, size), below(state, len(node.rows) - size)
    return one, other + size * (other >= start)


@routine
def _propose(
    table: TrainingTable,
    column: int,
    rows: np.ndarray,
    one_place: int,
    other_place: int,
    space: CutSpace,
    lane: int,
    state: np.ndarray,
) -> bool:
    """Put a cut between two rows in a lane; return False if the column is constant.

    Such a cut is likely to be of use, and lies where the data are whatever their scale. It sends
    the values from its ``LOW`` to its ``HIGH`` left.
    """
    x = table.values[column]
    one, other = x[rows[np.uint64(one_place)]], x[rows[np.uint64(other_place)]]
    if not abs(one - other) > 0.0:
        one, other = _two_values(x, rows, one_place, other_place)
        if np.isnan(one) or one == other:
            return False
    part = uniform(state)
    low, high = -np.inf, part * one + (1.0 - part) * other
    if np.isnan(other):
        high = np.inf
    elif table.n_levels[np.uint64(column)]:
        low = high = one
    elif not (min(one, other) <= high) & (high < max(one, other)):
        high = min(one, other)
    at = np.uint64(lane)
    space.cuts[LOW, at], space.cuts[HIGH, at] = low, high
    space.cuts[CHARGE, at] = space.gap_charges[np.uint64(column)]
    space.columns[at], space.starts[at] = column, column * len(x)
    return True


@routine
def _two_values(
    x: np.ndarray, rows: np.ndarray, one_place: int, other_place: int
) -> tuple[float, float]:
    """Return the first known value from one place on, and the first other one from another.

    If only one value is known, the second is NaN where some row lacks it, and else the same again.
    """
    at, one = np.uint64(one_place), np.nan
    for _ in range(len(rows)):
        one = x[rows[at]]
        if not np.isnan(one):
            break
        at = _next(at, len(rows))
    at, has_gap = np.uint64(other_place), False
    for _ in range(len(rows)):
        value = x[rows[at]]
        if abs(value - one) > 0.0:
            return one, value
        has_gap |= np.isnan(value)
        at = _next(at, len(rows))
    return one, np.nan if has_gap else one


@routine
def _next(at: np.uint64, n: int) -> np.uint64:
    following = at + np.uint64(1)
    return following if following < np.uint64(n) else np.uint64(0)


@routine
def _count_sides(
    values: np.ndarray, node: NodeRows, class_start: np.ndarray, space: CutSpace, one_column: bool
) -> None:
    """Sum each class's weight that goes left of each cut, and that whose value is known."""
    rows, weights, x = node.rows, node.weights, values[space.columns[0]]
    low, high = read(space.cuts, LOW), read(space.cuts, HIGH)
    for c in range(len(node.totals)):
        left = known = repeated(0.0)
        for i in range(np.uint64(class_start[c]), np.uint64(class_start[c + 1])):
            value = repeated(x[rows[i]]) if one_column else pick(values, space.starts, rows[i])
            left = where(both(low <= value, value <= high), left + weights[i], left)
            known = where(value == value, known + weights[i], known)
        write(space.left, c, left)
        write(space.known, c, known)


@routine
def _score(totals: np.ndarray, space: CutSpace, alpha: float) -> None:
    """Record each cut's gain with the unknown weight on its best side, or as a side of its own."""
    weight, left, known = total(totals), repeated(0.0), repeated(0.0)
    for c in range(len(totals)):
        left += read(space.left, c)
        known += read(space.known, c)
    # An unknown level is not the one level that is tested.
    may_go_left = both(read(space.cuts, LOW) == -np.inf, read(space.cuts, HIGH) <= LARGEST)
    has_gaps, left_share = weight - known > 1e-9 * weight, where(may_go_left, left / known, 0.0)
    usual = where(left_share > 0.5, WITH_LEFT, WITH_RIGHT)
    best, chosen = repeated(-np.inf), repeated(WITH_RIGHT)
    for way in range(ALONE + 1 if any_lane(has_gaps) else 1):
        charge = where(has_gaps, where(usual == way, 0.0, read(space.cuts, CHARGE) * weight), 0.0)
        gain = _gain(totals, weight, space, way, left, known, alpha) - charge
        wins = gain > best
        if way != WITH_RIGHT:
            wins = both(wins, has_gaps)
        if way == WITH_LEFT:
            wins = both(wins, may_go_left)
        best, chosen = where(wins, gain, best), where(wins, way, chosen)
    write(space.cuts, GAIN, best)
    write(space.cuts, UNKNOWN_LEFT, where(has_gaps, where(chosen == WITH_LEFT, 1, 0), left_share))
    write(space.cuts, APART, where(chosen == ALONE, 1, 0))


@routine
def _first_side(way: int, left: Lanes, known: Lanes, whole: float) -> Lanes:
    return left if way == WITH_RIGHT else left + (whole - known) if way == WITH_LEFT else known


@routine
def _gain(
    totals: np.ndarray,
    weight: float,
    space: CutSpace,
    way: int,
    left: Lanes,
    known: Lanes,
    alpha: float,
) -> Lanes:
    """Return the cuts' α-divergences, times ``weight`` squared."""
    first_size = max(_first_side(way, left, known, weight), 1e-12 * weight)
    second_size, gain = max(weight - first_size, 1e-12 * weight), repeated(0.0)
    for c in range(len(totals)):
        if totals[c] > 0.0:
            first = _first_side(way, read(space.left, c), read(space.known, c), totals[c])
            gain += cell_gain(first, first_size, totals[c], weight, alpha)
            gain += cell_gain(totals[c] - first, second_size, totals[c], weight, alpha)
    return gain


@routine
def _describe(cuts: np.ndarray, lane: int, split: np.void) -> None:
    split["gain"], split["unknown_left"] = cuts[GAIN, lane], cuts[UNKNOWN_LEFT, lane]
    split["threshold"] = np.inf if cuts[APART, lane] else cuts[HIGH, lane]
    is_level = cuts[LOW, lane] > -np.inf
    split["kind"] = MISSING if split["threshold"] == np.inf else SUBSET if is_level else CUT
