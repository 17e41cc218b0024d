"""The exhaustive search for a node's split, with C4.5's rules where the criterion is gain ratio.

Nothing is sorted at a node. Its rows are counted into a histogram over the column's ranks, and a
two-level bit set lists the ranks that were hit, in order.
"""

import math

import numpy as np

from trees.engine.compile import routine
from trees.engine.inputs import GAIN_RATIO, GINI, GrowthSettings, NodeRows, TrainingTable
from trees.engine.rng import mix
from trees.engine.splitting.criteria import TOLERANCE, alpha_gain, gini_gain, split_information
from trees.engine.sums import total
from trees.engine.tree import CUT, LEAF, MISSING, MULTIWAY, SUBSET
from trees.engine.workspace import KNOWN, LEFT, RIGHT, UNKNOWN, SplitSpace
from trees.sizes import MAX_SIDE_WEIGHT

BITS = 1.0 / math.log(2.0)  # C4.5's tolerances are in bits

_ONE = np.uint64(1)
# The 64 powers of two leave 64 different remainders modulo 67.
_LOG2 = np.zeros(67, dtype=np.int64)
_LOG2[[2**power % 67 for power in range(64)]] = range(64)


@routine
def best_split(
    table: TrainingTable,
    settings: GrowthSettings,
    columns: np.ndarray,
    node: NodeRows,
    forced: bool,
    space: SplitSpace,
) -> int:
    """Return the index in ``columns`` of the best split, or −1. ``space.splits`` describes it.

    A ``forced`` split is made even if it gains nothing.
    """
    for i in range(len(columns)):
        key = mix(~node.path, columns[i])
        slot = np.int64(key >> np.uint64(1)) & (len(space.cache) - 1)
        if len(space.cache) and space.cache[slot]["key"] == key:
            space.splits[i] = space.cache[slot]
            continue
        space.splits[i]["key"] = key
        _split_column(table, settings, columns[i], node, space, space.splits[i])
        if len(space.cache):
            space.cache[slot] = space.splits[i]
    if forced:
        return 0 if space.splits[0]["kind"] != LEAF else -1
    least_gain = 0.0
    if settings.criterion == GAIN_RATIO:
        least_gain = _average_gain(table, columns, space.splits) - 1e-3
    best, best_ratio = -1, 0.0
    for i in range(len(columns)):
        split = space.splits[i]
        if (
            _is_eligible(split)
            and split["gain"] >= least_gain
            and split["ratio"] > best_ratio + TOLERANCE
        ):
            best, best_ratio = i, split["ratio"]
    return best


@routine
def _is_eligible(split: np.void) -> bool:
    """Tell whether a split may be chosen. A cut must have paid for its choice of place."""
    return split["kind"] != LEAF and (split["kind"] == MULTIWAY or split["gain"] > TOLERANCE)


@routine
def _average_gain(table: TrainingTable, columns: np.ndarray, splits: np.ndarray) -> float:
    """Return the mean gain, without columns that have nearly as many levels as there are rows."""
    many = 0.3 * len(table.labels) - TOLERANCE
    all_have_many = True
    for column in columns:
        all_have_many &= table.n_levels[column] >= many
    gain, count = 0.0, 0
    for i in range(len(columns)):
        if _is_eligible(splits[i]) and (all_have_many or table.n_levels[columns[i]] < many):
            gain += splits[i]["gain"]
            count += 1
    return gain / count if count else np.inf


@routine
def _split_column(
    table: TrainingTable,
    settings: GrowthSettings,
    column: int,
    node: NodeRows,
    space: SplitSpace,
    split: np.void,
) -> None:
    """Fill in ``split`` with the best that one column offers."""
    n = count_values(table, column, node.rows, node.weights, space)
    sides = space.sides
    known, unknown = total(sides[KNOWN]), total(sides[UNKNOWN])
    split["kind"], split["gain"], split["ratio"] = LEAF, 0.0, 0.0
    if table.n_levels[column] and settings.multiway:
        n_heavy = 0
        for v in range(n):
            n_heavy += total(space.counts[v]) >= settings.min_leaf_weight - TOLERANCE
        if n_heavy >= 2:
            split["kind"] = MULTIWAY
            gain = _gain(space.counts, n, sides[KNOWN], settings) * known / (known + unknown)
            _rate(split, gain, space.counts, n, unknown, settings)
    elif n >= 2:
        _split_in_two(table, settings, column, n, space, split)
    if settings.split_on_missing and min(known, unknown) >= settings.min_leaf_weight - TOLERANCE:
        for c in range(sides.shape[1]):
            sides[LEFT, c] = sides[KNOWN, c] + sides[UNKNOWN, c]
        gain = _gain(sides[KNOWN:], 2, sides[LEFT], settings)
        if gain > max(split["gain"], 0.0) + TOLERANCE:
            split["kind"], split["threshold"] = MISSING, np.inf
            _rate(split, gain, sides[KNOWN:], 2, 0.0, settings)


@routine
def _gain(
    counts: np.ndarray, n_branches: int, totals: np.ndarray, settings: GrowthSettings
) -> float:
    if settings.criterion == GINI:
        return gini_gain(counts, n_branches, totals)
    return BITS * alpha_gain(counts, n_branches, totals, settings.alpha)


@routine
def _rate(
    split: np.void,
    gain: float,
    counts: np.ndarray,
    n: int,
    unknown: float,
    settings: GrowthSettings,
) -> None:
    """Record a split's gain, and the figure by which it competes with other columns."""
    split["gain"] = split["ratio"] = gain
    if settings.criterion == GAIN_RATIO:
        split["ratio"] = gain / (BITS * split_information(counts, n, unknown))


@routine
def count_values(
    table: TrainingTable,
    column: int | np.int64,
    rows: np.ndarray,
    weights: np.ndarray,
    space: SplitSpace,
) -> int:
    """List the node's known values in ``space.present`` and ``space.counts``; return how many."""
    ranks, labels, histogram = table.ranks[column], table.labels, space.histogram
    for i in range(len(rows)):
        rank = np.uint64(ranks[rows[i]])
        histogram[rank, np.uint32(labels[rows[i]])] += weights[i]
        word = rank >> np.uint64(6)
        space.rank_bits[word] |= _ONE << (rank & np.uint64(63))
        space.word_bits[word >> np.uint64(6)] |= _ONE << (word & np.uint64(63))
    unknown_rank = table.distinct_start[column + 1] - table.distinct_start[column] - 1
    n = 0
    for top in range((unknown_rank >> 12) + 1):
        words, space.word_bits[top] = space.word_bits[top], 0
        while words:
            at = 64 * top + _lowest_bit(words)
            words &= words - _ONE
            bits, space.rank_bits[at] = space.rank_bits[at], 0
            while bits:
                space.present[n] = 64 * at + _lowest_bit(bits)
                bits &= bits - _ONE
                n += 1
    n -= n > 0 and space.present[n - 1] == unknown_rank
    for c in range(histogram.shape[1]):
        known = 0.0
        for v in range(n):
            space.counts[v, c], histogram[space.present[v], c] = histogram[space.present[v], c], 0.0
            known += space.counts[v, c]
        space.sides[KNOWN, c], space.sides[UNKNOWN, c] = known, histogram[unknown_rank, c]
        histogram[unknown_rank, c] = 0.0
    return n


@routine
def _lowest_bit(bits: np.uint64) -> int:
    return _LOG2[(bits & (~bits + _ONE)) % np.uint64(67)]


@routine
def min_side_weight(known_weight: float, settings: GrowthSettings) -> float:
    """Return the least weight allowed on each side of a cut."""
    if settings.criterion != GAIN_RATIO:
        return settings.min_leaf_weight
    return max(
        settings.min_leaf_weight, min(0.1 * known_weight / settings.n_classes, MAX_SIDE_WEIGHT)
    )


@routine
def _split_in_two(
    table: TrainingTable,
    settings: GrowthSettings,
    column: int,
    n: int,
    space: SplitSpace,
    split: np.void,
) -> None:
    """Cut a number, or cut the levels after ordering them by one class's share.

    With two classes that finds the best subset. With more, each class is tried in turn. A subset's
    ``threshold`` holds the class and the place of the cut, from which ``list_subset`` rebuilds it.
    """
    sides, n_classes = space.sides, space.sides.shape[1]
    known, unknown = total(sides[KNOWN]), total(sides[UNKNOWN])
    is_text = table.n_levels[column] > 0
    for c in range(n_classes if is_text and n_classes > 2 else 1):
        if is_text:
            order_levels(space, n, c)
        place, gain, n_cuts = _best_cut(space, n, known / (known + unknown), settings)
        if place < 0 or (split["kind"] != LEAF and gain <= split["gain"] + TOLERANCE):
            continue
        if settings.criterion == GAIN_RATIO:
            gain -= math.log2(n_cuts) / (known + unknown)
        _rate(split, gain, sides, 2, unknown, settings)
        if is_text:
            split["kind"], split["threshold"] = SUBSET, place * n_classes + c
        else:
            values = table.distinct[table.distinct_start[column] :]
            low, high = np.int64(space.present[place]), np.int64(space.present[place + 1])
            split["kind"], split["threshold"] = CUT, _threshold(values, low, high, settings)


@routine
def _best_cut(
    space: SplitSpace, n: int, known_share: float, settings: GrowthSettings
) -> tuple[int, float, int]:
    """Return the last value left of the best cut (or −1), its gain and the number of legal cuts.

    The best cut's class weights are left in ``space.sides``.
    """
    counts, sides = space.counts, space.sides
    known = total(sides[KNOWN])
    least = min_side_weight(known, settings) - TOLERANCE
    for c in range(sides.shape[1]):
        sides[LEFT, c] = 0.0
    is_entropy = settings.alpha == 1.0 and settings.criterion != GINI
    best, best_gain, n_cuts, left = -1, -np.inf, 0, 0.0
    for v in range(n - 1):
        n_classes, following = 0, 0.0
        for c in range(sides.shape[1]):
            sides[LEFT, c] += counts[v, c]
            left += counts[v, c]
            following += counts[v + 1, c]
            n_classes += counts[v, c] + counts[v + 1, c] > 0.0
        if left < least or known - left < least:
            continue
        n_cuts += 1
        # Gain is convex along a run of one class, so only the run's ends can win.
        inside = n_classes == 1 and n_cuts > 1 and known - left - following >= least
        if inside and settings.alpha > 0.0:
            continue
        if is_entropy and known_share * _chi_square(sides, left, known) * BITS <= best_gain:
            continue  # it bounds the information gain, and takes no logarithm
        for c in range(sides.shape[1]):
            sides[RIGHT, c] = sides[KNOWN, c] - sides[LEFT, c]
        gain = known_share * _gain(sides, 2, sides[KNOWN], settings)
        if gain > best_gain + TOLERANCE:
            best, best_gain = v, gain
    for c in range(sides.shape[1]):
        sides[LEFT, c] = total(counts[: best + 1, c])
        sides[RIGHT, c] = sides[KNOWN, c] - sides[LEFT, c]
    return best, best_gain, n_cuts


@routine
def _chi_square(sides: np.ndarray, left: float, known: float) -> float:
    """Return Pearson's χ² of a cut, for each unit of weight."""
    result = 0.0
    for c in range(sides.shape[1]):
        excess = sides[LEFT, c] * known - sides[KNOWN, c] * left
        result += excess * excess / (sides[KNOWN, c] + 1e-300)
    return result / (left * (known - left) * known)


@routine
def _threshold(
    values: np.ndarray, low: np.int64, high: np.int64, settings: GrowthSettings
) -> float:
    """Return the midpoint of two values or, for C4.5, the largest training value not above it."""
    middle = 0.5 * values[low] + 0.5 * values[high]
    if settings.criterion != GAIN_RATIO:
        return middle if middle < values[high] else values[low]
    middle += TOLERANCE * (middle - values[low])  # relative, so that the unit does not matter
    while high - low > 1:
        probe = (low + high) // 2
        if values[probe] <= middle:
            low = probe
        else:
            high = probe
    return values[low]


@routine
def order_levels(space: SplitSpace, n: int, c: int) -> None:
    """Shell-sort the listed levels by their share of class ``c``, then by code."""
    counts, present = space.counts, space.present
    gap = n
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for i in range(gap, n):
            j = i
            while j >= gap:
                k = j - gap
                lead = counts[k, c] / total(counts[k]) - counts[j, c] / total(counts[j])
                if lead < 0.0 or (lead == 0.0 and present[k] < present[j]):
                    break
                present[j], present[k] = present[k], present[j]
                for each in range(counts.shape[1]):
                    counts[j, each], counts[k, each] = counts[k, each], counts[j, each]
                j = k


@routine
def list_subset(space: SplitSpace, n: int, threshold: float, levels: np.ndarray) -> int:
    """Write a subset's lighter side to ``levels``, so that unseen levels join the heavier.

    ``space`` holds the node's ``n`` counted levels. Returns how many were written.
    """
    place, c = divmod(int(threshold), space.sides.shape[1])
    order_levels(space, n, c)
    left = 0.0
    for v in range(place + 1):
        left += total(space.counts[v])
    first, stop = (0, place + 1) if 2.0 * left <= total(space.sides[KNOWN]) else (place + 1, n)
    for v in range(first, stop):
        levels[v - first] = space.present[v]
    return stop - first
