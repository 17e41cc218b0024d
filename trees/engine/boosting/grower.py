"""Growing one tree on the drawn rows, always splitting the leaf that gains most."""

import numpy as np

from trees.engine.boosting.histogram import build_histogram, subtract_histogram
from trees.engine.boosting.records import MISSING_BIN, Bins, BoostingSettings, TreeSpace
from trees.engine.boosting.splitting import find_split, leaf_value
from trees.engine.compile import routine
from trees.engine.growing.growth import make_leaf
from trees.engine.tree import CUT, MISSING, SUBSET


@routine
def goes_left(bin: np.uint8, low: np.uint8, high: np.uint8, missing_left: bool) -> bool:
    """Tell whether a bin lies on the left of a split."""
    return ((low <= bin) & (bin <= high)) | (missing_left & (bin == MISSING_BIN))


@routine
def left_bins(bins: Bins, split: np.void) -> tuple[np.uint8, np.uint8, bool]:
    """Return the last three arguments of ``goes_left``."""
    low = split["bin"] if bins.is_text[split["column"]] else 1
    return np.uint8(low), np.uint8(split["bin"]), split["missing_left"] != 0


@routine
def grow_tree(
    bins: Bins,
    columns: np.ndarray,
    n_rows: int,
    settings: BoostingSettings,
    space: TreeSpace,
    nodes: np.ndarray,
    n_outputs: int,
) -> int:
    """Grow a tree whose root has its totals, and return its number of nodes."""
    leaves, constrained = space.leaves, False
    for column in range(len(bins.monotonic)):
        constrained |= bins.monotonic[column] != 0
    root = leaves[0]
    root["start"], root["stop"], root["histogram"] = 0, n_rows, 0
    root["lowest"], root["highest"] = -np.inf, np.inf
    make_leaf(nodes[0])
    nodes[0]["share"] = 1.0
    first_new, n_nodes, counted, parent = 0, 1, 0, -1
    while n_nodes < 2 * settings.max_leaves - 1:
        # Only the smaller of two new leaves is counted; the other has the rest of their parent.
        leaf = leaves[counted]
        histogram, rows = (
            space.histograms[leaf["histogram"]],
            space.rows[leaf["start"] : leaf["stop"]],
        )
        build_histogram(bins, columns, rows, space.statistics, histogram, n_outputs)
        if parent >= 0:
            subtract_histogram(
                bins, columns, space.histograms[leaves[parent]["histogram"]], histogram
            )
        for new in range(first_new, n_nodes):
            leaf, histogram = leaves[new], space.histograms[leaves[new]["histogram"]]
            totals = space.totals[new]
            find_split(bins, columns, histogram, totals, settings, leaf, n_outputs, constrained)
        parent, most = -1, 0.0
        for node in range(n_nodes):
            if nodes[node]["n_children"] == 0 and leaves[node]["gain"] > most:
                parent, most = node, leaves[node]["gain"]
        if parent < 0:
            break
        counted = _split(bins, parent, n_nodes, settings, space)
        _write_test(bins, leaves[parent], nodes, parent, n_nodes)
        first_new, n_nodes = n_nodes, n_nodes + 2
    return n_nodes


@routine
def _split(
    bins: Bins, parent: int, first: int, settings: BoostingSettings, space: TreeSpace
) -> int:
    """Hand a leaf's rows, totals and bounds to two new ones, and return the smaller."""
    split, left, right = space.leaves[parent], space.leaves[first], space.leaves[first + 1]
    column, rows = split["column"], space.rows[split["start"] : split["stop"]]
    x, (low, high, missing_left) = bins.by_column[column], left_bins(bins, split)
    n_left = n_right = np.uint64(0)
    for row in rows:  # both sides are written, so that there is no branch to mispredict
        is_left = goes_left(x[row], low, high, missing_left)
        rows[n_left] = space.spare_rows[n_right] = row
        n_left += np.uint64(is_left)
        n_right += np.uint64(not is_left)
    for i in range(n_right):
        rows[n_left + i] = space.spare_rows[i]
    left["start"], right["stop"] = split["start"], split["stop"]
    left["stop"] = right["start"] = split["start"] + np.int64(n_left)

    histogram, totals = space.histograms[split["histogram"], bins.starts[column] :], space.totals
    for at in range(totals.shape[1]):
        totals[first, at] = histogram[high, at] + missing_left * histogram[MISSING_BIN, at]
        totals[first + 1, at] = totals[parent, at] - totals[first, at]

    left["lowest"] = right["lowest"] = split["lowest"]
    left["highest"] = right["highest"] = split["highest"]
    if bins.monotonic[column]:
        middle = 0.0
        for child in range(first, first + 2):
            middle += 0.5 * leaf_value(totals[child, 0], totals[child, 1], split, settings.l2)
        lower, upper = (left, right) if bins.monotonic[column] > 0 else (right, left)
        lower["highest"] = upper["lowest"] = middle

    smaller = first + int(n_right < n_left)
    left["histogram"] = right["histogram"] = split["histogram"]
    space.leaves[smaller]["histogram"] = (first + 1) // 2
    return smaller


@routine
def _write_test(bins: Bins, split: np.void, nodes: np.ndarray, parent: int, first: int) -> None:
    """Give a node its test. A test of text holds its level in ``threshold`` for now."""
    test, column = nodes[parent], split["column"]
    test["threshold"] = bins.edges[np.int64(bins.starts[column]) + split["bin"]]
    test["kind"] = (
        SUBSET if bins.is_text[column] else CUT if test["threshold"] < np.inf else MISSING
    )
    test["column"], test["first_child"], test["n_children"] = column, first, 2
    make_leaf(nodes[first])
    make_leaf(nodes[first + 1])
    nodes[first]["share"] = split["missing_left"]
    nodes[first + 1]["share"] = 1 - split["missing_left"]
