"""The record of a tree for scoring, and the choice among the methods that read it.

All give the traversal's votes to the last bit. The dense method suits small trees with soft
thresholds, and the level-wise method suits trees whose every test sends a row one way.
"""

from typing import NamedTuple

import numpy as np

from trees.engine.compile import kernel, routine
from trees.engine.routing import slope_of
from trees.engine.tree import LEAF, MULTIWAY, SUBSET, Forest
from trees.sizes import MAX_DENSE_NODES

TRAVERSAL, DENSE, LEVELWISE = range(3)

COMPACT_NODE = np.dtype([("low", "u8"), ("span", "u8"), ("column", "u4"), ("first_child", "u4")])
"""A row goes to the first child if its value's key is from ``low`` to ``low + span``, and else to
the second. A leaf is its own first child, and spans all keys."""

SOFT_TEST = np.dtype([("low", "f8"), ("high", "f8"), ("slope", "f8"), ("unknown_left", "f8")])
"""The values that a test sends left, and how it divides a row that lies near, or has no value."""

GAP_KEY, LAST_KEY, _SIGN = np.uint64(0), np.uint64(2**64 - 1), np.uint64(2**63)


class CompactForest(NamedTuple):
    """Each tree's method, and its nodes. Only the dense method has ``soft_tests`` filled in."""

    methods: np.ndarray
    nodes: np.ndarray
    soft_tests: np.ndarray


class BlockSpace(NamedTuple):
    """Space for a block of rows on its way down a tree."""

    moving_rows: np.ndarray
    places: np.ndarray  # the node of each moving row
    leaves: np.ndarray
    layers: np.ndarray  # every row's weight, at each of the nodes that are waiting
    waiting: np.ndarray


@routine
def key_of(value: float) -> np.uint64:
    """Return a whole number in the order of the values, with a gap below them all.

    One comparison of keys then tests a threshold or a level, with gaps on either side.
    """
    bits = np.float64(value + 0.0).view(np.uint64)  # −0 becomes 0
    key = ~bits if bits & _SIGN else bits | _SIGN
    return key if value == value else GAP_KEY


@kernel
def write_keys(columns: np.ndarray, which: np.ndarray, n_rows: int, keys: np.ndarray) -> None:
    """Fill in the keys of some of a block's columns."""
    for j in which:
        write_column_keys(columns[j, :n_rows], keys[j])


@routine
def write_column_keys(values: np.ndarray, keys: np.ndarray) -> None:
    """Fill in the keys of one column."""
    for i in range(len(values)):
        keys[i] = key_of(values[i])


@kernel
def compact_forest(forest: Forest, compact: CompactForest) -> None:
    """Write every tree's compact nodes, and choose its method."""
    for t in range(len(compact.methods)):
        start = forest.starts[t]["nodes"]
        nodes = forest.nodes[start : forest.starts[t + 1]["nodes"]]
        levels = forest.levels[forest.starts[t]["levels"] :]
        compact.methods[t] = _compact_tree(nodes, levels, compact.nodes[start:])
        for i in range(len(nodes) if compact.methods[t] == DENSE else 0):
            test, soft = nodes[i], compact.soft_tests[start + i]
            soft["low"], soft["high"] = _left_values(test, levels)
            soft["slope"], soft["unknown_left"] = (
                slope_of(test),
                nodes[test["first_child"]]["share"],
            )


@routine
def _left_values(test: np.void, levels: np.ndarray) -> tuple[float, float]:
    """Return the least and the greatest value that a test of a number or one level sends left."""
    if test["levels_stop"] > test["levels_start"]:
        level = float(levels[test["levels_start"]])
        return level, level
    return -np.inf, test["threshold"]


@routine
def _compact_tree(nodes: np.ndarray, levels: np.ndarray, compact_nodes: np.ndarray) -> int:
    simple = hard = True
    for i in range(len(nodes)):
        test, compact = nodes[i], compact_nodes[i]
        compact["column"] = test["column"]
        if test["kind"] == LEAF:
            compact["low"], compact["span"], compact["first_child"] = GAP_KEY, LAST_KEY, i
            continue
        first, n_listed = test["first_child"], test["levels_stop"] - test["levels_start"]
        simple &= (test["kind"] != MULTIWAY) & (n_listed == (test["kind"] == SUBSET))
        share = nodes[first]["share"]
        unknown_left = (share == 1.0) & (n_listed == 0)
        hard &= ((share == 0.0) | unknown_left) & (test["band"] == 0.0)
        low, high = _left_values(test, levels)
        compact["low"], compact["first_child"] = GAP_KEY if unknown_left else key_of(low), first
        compact["span"] = key_of(high) - compact["low"]
    if simple and hard:
        return LEVELWISE
    return DENSE if simple and len(nodes) <= MAX_DENSE_NODES else TRAVERSAL
