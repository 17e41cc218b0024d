"""The record of a tree for scoring many rows, and the two methods that read it.

Both give the traversal's votes to the last bit. The dense method suits small trees with soft
thresholds, and the level-wise method suits trees whose every test sends a row one way.
"""

from typing import NamedTuple

import numpy as np

from trees.engine.compile import kernel, routine
from trees.engine.routing import slope_of, soft_part
from trees.engine.tree import MULTIWAY, SUBSET, Forest
from trees.sizes import MAX_DENSE_NODES

TRAVERSAL, DENSE, LEVELWISE = range(3)

COMPACT_NODE = np.dtype([("threshold", "f8"), ("column", "u4"), ("branch", "u4")])
"""A test in 16 bytes. ``branch`` is 16 × the first child, plus a bit for each outcome of the
comparison that leads to the second. A leaf is its own first child, and has no such bit."""
IF_UNKNOWN, IF_BELOW, IF_ABOVE = 1, 2, 4  # the fourth outcome, equality, leads to the first

SOFTNESS = np.dtype([("slope", "f8"), ("unknown_left", "f8")])
"""How a test divides a row that lies near its threshold, or has no value."""


class CompactForest(NamedTuple):
    """Each tree's method, and its nodes. Only the dense method has ``softness`` filled in."""

    methods: np.ndarray
    nodes: np.ndarray
    softness: np.ndarray


class BlockSpace(NamedTuple):
    """Space for a block of rows on its way down a tree."""

    moving_rows: np.ndarray
    places: np.ndarray  # the node of each moving row
    leaves: np.ndarray
    layers: np.ndarray  # every row's weight, at each of the nodes that are waiting
    waiting: np.ndarray


@kernel
def compact_forest(forest: Forest, compact: CompactForest) -> None:
    """Write every tree's compact nodes, and choose its method."""
    for t in range(len(compact.methods)):
        start = forest.starts[t]["nodes"]
        nodes = forest.nodes[start : forest.starts[t + 1]["nodes"]]
        levels = forest.levels[forest.starts[t]["levels"] :]
        compact.methods[t] = _compact_tree(nodes, levels, compact.nodes[start:])
        for i in range(len(nodes) if compact.methods[t] == DENSE else 0):
            softness = compact.softness[start + i]
            softness["slope"] = slope_of(nodes[i])
            softness["unknown_left"] = nodes[nodes[i]["first_child"]]["share"]


@routine
def _compact_tree(nodes: np.ndarray, levels: np.ndarray, compact_nodes: np.ndarray) -> int:
    simple = hard = True
    for i in range(len(nodes)):
        test, compact = nodes[i], compact_nodes[i]
        first, n_listed = test["first_child"], test["levels_stop"] - test["levels_start"]
        simple &= (test["kind"] != MULTIWAY) & (n_listed == (test["kind"] == SUBSET))
        share = nodes[first]["share"]  # the root's, for a leaf
        unknown_left = (share == 1.0) & (n_listed == 0)
        hard &= ((share == 0.0) | unknown_left) & (test["band"] == 0.0)
        compact["column"], compact["threshold"] = test["column"], test["threshold"]
        compact["branch"] = 16 * i
        if first:
            compact["branch"] = 16 * first + IF_ABOVE + IF_UNKNOWN * (not unknown_left)
        if n_listed:
            compact["threshold"] = levels[test["levels_start"]]
            compact["branch"] += IF_BELOW
    if simple and hard:
        return LEVELWISE
    return DENSE if simple and len(nodes) <= MAX_DENSE_NODES else TRAVERSAL


@routine
def score_densely(
    nodes: np.ndarray,
    softness: np.ndarray,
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
        branch, high = nodes[node]["branch"], nodes[node]["threshold"]
        if not branch & IF_ABOVE:
            for c in range(len(votes)):
                value, vote = values[node, c - len(votes)], votes[c]
                for i in range(n_rows):
                    vote[i] += weights[i] * value
            top -= 1
            continue
        x, low = columns[nodes[node]["column"]], high if branch & IF_BELOW else -np.inf
        slope, unknown_left = softness[node]["slope"], softness[node]["unknown_left"]
        if slope > 0.0:
            for i in range(n_rows):
                left = soft_part(weights[i], (high - x[i]) * slope)
                _divide(left, x[i], unknown_left, weights, right, i)
        else:
            for i in range(n_rows):
                left = weights[i] * ((low <= x[i]) & (x[i] <= high))
                _divide(left, x[i], unknown_left, weights, right, i)
        space.waiting[top], space.waiting[top + 1] = branch >> 4, (branch >> 4) + 1
        top += 1


@routine
def _divide(
    left: float, value: float, unknown_left: float, weights: np.ndarray, right: np.ndarray, i: int
) -> None:
    weight = weights[i]
    unknown = weight * unknown_left
    left = left if value == value else unknown
    weights[i], right[i] = left, weight - left


@routine
def score_levelwise(
    nodes: np.ndarray, values: np.ndarray, columns: np.ndarray, space: BlockSpace, votes: np.ndarray
) -> None:
    """Move all rows down one level at a time, so that none waits for another's memory reads."""
    n_rows, rows, places = votes.shape[1], space.moving_rows, space.places
    for i in range(n_rows):
        rows[i], places[i] = i, 0
    n, n_steps = np.uint64(n_rows), 5
    while n:
        for _ in range(n_steps):
            for i in range(n):
                test = nodes[places[i]]
                value, threshold = columns[test["column"], rows[i]], test["threshold"]
                outcome = (value <= threshold) + 2 * (value >= threshold)
                places[i] = (test["branch"] >> 4) + ((test["branch"] >> outcome) & 1)
        n_moving = np.uint64(0)
        for i in range(n):
            row, node = rows[i], places[i]
            rows[n_moving], places[n_moving], space.leaves[row] = row, node, node
            n_moving += np.uint64((nodes[node]["branch"] & IF_ABOVE) != 0)
        n, n_steps = n_moving, 3
    for c in range(len(votes)):
        column = np.uint64(values.shape[1] - len(votes) + c)
        for i in range(n_rows):
            votes[c, i] += values[space.leaves[i], column]
