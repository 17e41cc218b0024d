"""Scoring a block of rows with a forest.

``pour`` can traverse any tree. For many rows at once, two kinds of tree have a short cut that gives
the same votes to the last bit: small ones are flooded, and large hard ones are stepped through.
"""

from typing import NamedTuple

import numpy as np

from trees.engine.compile import kernel, routine
from trees.engine.predicting.constructed import construct, share_credit
from trees.engine.predicting.traversal import pour
from trees.engine.records import LEAF, MULTIWAY, SUBSET, Forest, Pile
from trees.engine.routing import push, slope_of, soft_part

POUR, FLOOD, STEPS = range(3)
MAX_FLOODED_NODES = 1000

STEP = np.dtype([("threshold", "f8"), ("cell", "u4"), ("way", "u4")])
"""A hard test in 16 bytes. ``way`` is 16 × the first child, plus a bit for each outcome of the
comparison that leads to the second. A leaf is its own first child, and has no such bit."""
UNKNOWN, BELOW, ABOVE = 1, 2, 4  # the fourth outcome, equality, always leads to the first


class Plan(NamedTuple):
    """The way to score each tree (none: pour all), every node as a step, and room for both."""

    ways: np.ndarray
    steps: np.ndarray
    travellers: np.ndarray  # a row and its node, for each row on its way
    layers: np.ndarray  # the rows' weights, for each node that waits to be flooded
    waiting: np.ndarray


@kernel
def make_plan(forest: Forest, width: int, plan: Plan) -> None:
    """Choose the ways, for blocks whose columns are ``width`` cells apart."""
    for t in range(len(plan.ways)):
        here, after = forest.starts[t], forest.starts[t + 1]
        nodes, levels = forest.nodes[here[0] : after[0]], forest.levels[here[1] :]
        plan.ways[t] = _plan(nodes, levels, width, plan.steps[here[0] - forest.starts[0, 0] :])


@kernel
def score_block(
    forest: Forest,
    plan: Plan,
    columns: np.ndarray,
    n_columns: int,
    pile: Pile,
    votes: np.ndarray,
    credit: np.ndarray,
    credited_class: int,
) -> bool:
    """Add every tree's votes on a gathered block, as ``pour`` does; False if out of room."""
    n_rows = votes.shape[1]
    for t in range(len(forest.starts) - 1):
        here, after = forest.starts[t], forest.starts[t + 1]
        terms, scores = forest.terms[here[2] : after[2]], forest.scores[here[3] :]
        construct(terms, scores, columns, n_columns, n_rows)
        tree = forest.nodes[here[0] :], forest.levels[here[1] :], forest.values[here[0] :]
        way = plan.ways[t] if len(plan.ways) else POUR
        if way == STEPS:
            _step_through(
                plan.steps[here[0] - forest.starts[0, 0] :],
                tree[2],
                columns,
                plan.travellers,
                pile.rows,
                votes,
            )
        elif way == FLOOD:
            _flood(tree, columns, plan.layers, plan.waiting, votes)
        else:
            for i in range(n_rows):
                pile.rows[i], pile.weights[i] = i, 1.0
            pile.n_tasks[0] = 0
            push(pile, 0, 0, n_rows, 0, np.uint64(0))
            if not pour(tree, columns, pile, votes, credit, credited_class):
                return False
        if len(credit):
            share_credit(terms, scores, columns, (n_rows, n_columns), credit)
    return True


@routine
def _plan(nodes: np.ndarray, levels: np.ndarray, width: int, steps: np.ndarray) -> int:
    """Write a tree as steps through columns ``width`` cells apart; return the way to score it."""
    simple = hard = True
    for i in range(len(nodes)):
        test, step = nodes[i], steps[i]
        first, n_listed = test["first_child"], test["levels_stop"] - test["levels_start"]
        simple &= (test["kind"] != MULTIWAY) & (n_listed == (test["kind"] == SUBSET))
        share = nodes[first]["share"]  # the root's, for a leaf
        swap = (share == 1.0) & (n_listed == 0)
        hard &= ((share == 0.0) | swap) & (test["band"] == 0.0)
        step["cell"], step["threshold"] = test["column"] * width, test["threshold"]
        step["way"] = 16 * first + ABOVE + UNKNOWN * (not swap) if first else 16 * i
        if n_listed:
            step["threshold"], step["way"] = levels[test["levels_start"]], step["way"] + BELOW
    if simple and hard:
        return STEPS
    return FLOOD if simple and len(nodes) <= MAX_FLOODED_NODES else POUR


@routine
def _flood(
    tree: tuple, columns: np.ndarray, layers: np.ndarray, stack: np.ndarray, votes: np.ndarray
) -> None:
    """Take every row through every node, most with no weight: vector instructions make it cheap."""
    nodes, levels, values = tree
    n_rows, top = votes.shape[1], 0
    stack[0] = 0
    for i in range(n_rows):
        layers[0, i] = 1.0
    while top >= 0:
        node, weights, right = stack[top], layers[top], layers[top + 1]
        test = nodes[node]
        if test["kind"] == LEAF:
            for c in range(len(votes)):
                value, vote = values[node, c - len(votes)], votes[c]
                for i in range(n_rows):
                    vote[i] += weights[i] * value
            top -= 1
            continue
        x, first, slope = columns[test["column"]], test["first_child"], slope_of(test)
        unknown_share, low, high = nodes[first]["share"], -np.inf, test["threshold"]
        if test["kind"] == SUBSET:
            low = high = float(levels[test["levels_start"]])
        if slope > 0.0:
            for i in range(n_rows):
                left = soft_part(weights[i], (high - x[i]) * slope)
                _part(left, x[i], unknown_share, weights, right, i)
        else:
            for i in range(n_rows):
                left = weights[i] * ((low <= x[i]) & (x[i] <= high))
                _part(left, x[i], unknown_share, weights, right, i)
        stack[top], stack[top + 1] = first, first + 1
        top += 1


@routine
def _part(
    left: float, value: float, share: float, weights: np.ndarray, right: np.ndarray, i: int
) -> None:
    weight = weights[i]
    unknown = weight * share
    left = left if value == value else unknown
    weights[i], right[i] = left, weight - left


@routine
def _step_through(
    steps: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray,
    travellers: np.ndarray,
    leaves: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Move all rows down one level at a time, so that none waits for another's memory reads."""
    n_rows, cells = votes.shape[1], columns.reshape(columns.size)
    rows, places = travellers[0], travellers[1]
    for i in range(n_rows):
        rows[i], places[i] = i, 0
    n, n_levels = np.uint64(n_rows), 5
    while n:
        for _ in range(n_levels):
            for i in range(n):
                step = steps[places[i]]
                value, threshold = cells[step["cell"] + rows[i]], step["threshold"]
                outcome = (value <= threshold) + 2 * (value >= threshold)
                places[i] = (step["way"] >> 4) + ((step["way"] >> outcome) & 1)
        n_moving = np.uint64(0)
        for i in range(n):
            row, node = rows[i], places[i]
            rows[n_moving], places[n_moving], leaves[row] = row, node, node
            n_moving += np.uint64((steps[node]["way"] & ABOVE) != 0)
        n, n_levels = n_moving, 3
    for c in range(len(votes)):
        column = np.uint64(values.shape[1] - len(votes) + c)
        for i in range(n_rows):
            votes[c, i] += values[leaves[i], column]
