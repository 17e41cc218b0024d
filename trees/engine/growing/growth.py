"""The one tree grower."""

import numpy as np

from trees.engine.compile import kernel, routine
from trees.engine.inputs import Attributes, GrowthSettings, NodeRows, TrainingTable
from trees.engine.routing import has_capacity, learn_shares, push_children, route
from trees.engine.splitting.criteria import TOLERANCE
from trees.engine.splitting.exhaustive import best_split, count_values, list_subset
from trees.engine.splitting.randomized import random_split
from trees.engine.sums import total
from trees.engine.tree import CUT, LEAF, MULTIWAY, N_LEVELS, N_NODES, SUBSET, GrowingTree
from trees.engine.workspace import DONE, FULL, PAUSED, RowStack, Span, SplitSpace

# Cells read before the exhaustive search returns to Python, where Ctrl-C is heard.
WORK_PER_CALL = 20_000_000


@routine
def add_leaves(tree: GrowingTree, n: int) -> None:
    """Append ``n`` leaves."""
    for i in range(tree.size[N_NODES], tree.size[N_NODES] + n):
        node = tree.nodes[i]
        make_leaf(node)
        node["share"] = 1.0
    tree.size[N_NODES] += n


@routine
def make_leaf(node: np.void) -> None:
    """Drop a node's test, and with it its subtree."""
    node["kind"] = LEAF
    node["column"] = node["first_child"] = node["n_children"] = 0
    node["levels_start"] = node["levels_stop"] = 0
    node["threshold"] = node["band"] = 0.0


@kernel
def grow(
    table: TrainingTable,
    settings: GrowthSettings,
    attributes: Attributes,
    tree: GrowingTree,
    stack: RowStack,
    space: SplitSpace,
    state: np.ndarray | None,
    exhaustive: bool | None,
) -> int:
    """Grow ``tree`` depth first from the loaded rows, which are in class order.

    Tests that the tree already has are kept, so further rows can extend it. Give either a
    random ``state`` or ``exhaustive``: numba does not compile the search whose argument is None.
    """
    columns, root = attributes
    if tree.size[N_NODES] == 0:
        add_leaves(tree, 1)
    work = 0
    while stack.n_tasks[0]:
        task = stack.tasks[stack.n_tasks[0] - 1]
        node, depth, key, n_constant = task["node"], task["depth"], task["key"], task["n_constant"]
        span = Span(task["start"], task["stop"])
        rows, weights = stack.rows[span.start : span.stop], stack.weights[span.start : span.stop]
        test, totals = tree.nodes[node], tree.counts[node]
        if work > WORK_PER_CALL:
            return PAUSED
        if not has_capacity(stack, table.values[test["column"]], span, test["n_children"]):
            return FULL
        _tally(table.labels, rows, weights, totals, space.class_start)
        if test["kind"] == LEAF and depth < settings.max_depth and _is_mixed(totals, settings):
            forced = depth == 0 and len(root) > 0
            offered = root if forced else columns
            node_rows = NodeRows(rows, weights, totals, key)
            best = -1
            if exhaustive is not None:
                best = best_split(table, settings, offered, node_rows, forced, space)
                work += len(rows) * len(offered)
            if state is not None:
                while True:
                    best, found = random_split(
                        table, settings, offered, n_constant, node_rows, space, state
                    )
                    if best >= 0 or not forced:
                        break
                    offered, forced = columns, False  # the root's column is constant
                n_constant = 0 if forced else found
            if best >= 0:
                column, split = offered[best], space.splits[best]
                n_children = table.n_levels[column] if split["kind"] == MULTIWAY else 2
                if not (
                    has_capacity(stack, table.values[column], span, n_children)
                    and tree.size[N_NODES] + n_children <= len(tree.nodes)
                    and tree.size[N_LEVELS] + table.n_levels[column] <= len(tree.levels)
                ):
                    return FULL
                _add_test(split, column, n_children, test, tree)
                if exhaustive is not None:
                    _complete(table, node, tree, stack, span, space)
                if state is not None:
                    _complete_random(split, test, tree)
        stack.n_tasks[0] -= 1
        if test["kind"] != LEAF:
            x = table.values[test["column"]]
            if settings.softness and test["kind"] == CUT:
                test["band"] = settings.softness * _spread(x, rows, weights, test["threshold"])
            route(tree.nodes, tree.levels, node, x, stack, span, False)
            push_children(stack, test, depth + 1, key)
            for i in range(stack.n_tasks[0] - test["n_children"], stack.n_tasks[0]):
                stack.tasks[i]["n_constant"] = n_constant
    return DONE


@kernel
def estimate_shares(tree: GrowingTree, shrinkage: float) -> None:
    """Work out each node's class shares.

    A child moves from its parent's shares by the observed step times W / (W + ``shrinkage``), where
    W is the parent's weight. An empty leaf stays with its parent's.
    """
    values, weights = tree.values, tree.weights
    weights[0] = total(tree.counts[0])
    for c in range(values.shape[1]):
        values[0, c] = tree.counts[0, c] / weights[0]
    for parent in range(tree.size[N_NODES]):
        first = tree.nodes[parent]["first_child"]
        for child in range(first, first + tree.nodes[parent]["n_children"]):
            weights[child] = total(tree.counts[child])
            factor = weights[parent] / (weights[parent] + shrinkage)
            for c in range(values.shape[1]):
                values[child, c] = values[parent, c]
                if weights[child] > 0.0:
                    before = factor * tree.counts[parent, c] / weights[parent]
                    after = factor * tree.counts[child, c] / weights[child]
                    values[child, c] = max(values[parent, c] - before, 0.0) + after


@routine
def _tally(
    labels: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
    class_start: np.ndarray,
) -> None:
    """Find where each class's rows begin, and their weight."""
    position = 0
    for c in range(len(totals)):
        class_start[c] = position
        weight = 0.0
        while position < len(rows) and labels[rows[np.uint64(position)]] == c:
            weight += weights[np.uint64(position)]
            position += 1
        totals[c] = weight
    class_start[len(totals)] = position


@routine
def _is_mixed(totals: np.ndarray, settings: GrowthSettings) -> bool:
    """Tell whether a node is impure, and heavy enough to split."""
    weight, most = total(totals), 0.0
    for c in range(len(totals)):
        most = max(most, totals[c])
    return weight - most > TOLERANCE and weight >= 2.0 * settings.min_leaf_weight - TOLERANCE


@routine
def _add_test(
    split: np.void, column: int, n_children: int, test: np.void, tree: GrowingTree
) -> None:
    """Give a leaf a test and children."""
    test["kind"], test["column"], test["n_children"] = split["kind"], column, n_children
    test["threshold"] = 0.0 if split["kind"] == MULTIWAY else split["threshold"]
    test["first_child"] = tree.size[N_NODES]
    add_leaves(tree, n_children)


@routine
def _end_subset(test: np.void, tree: GrowingTree, n_listed: int) -> None:
    test["levels_start"], test["threshold"] = tree.size[N_LEVELS], 0.0
    test["levels_stop"] = tree.size[N_LEVELS] = tree.size[N_LEVELS] + n_listed


@routine
def _complete(
    table: TrainingTable,
    node: int,
    tree: GrowingTree,
    stack: RowStack,
    span: Span,
    space: SplitSpace,
) -> None:
    """List a new test's levels, and share unknown values out as the known ones go."""
    test = tree.nodes[node]
    if test["kind"] == SUBSET:
        rows, weights = stack.rows[span.start : span.stop], stack.weights[span.start : span.stop]
        n = count_values(table, np.int64(test["column"]), rows, weights, space)
        levels = tree.levels[tree.size[N_LEVELS] :]
        _end_subset(test, tree, list_subset(space, n, test["threshold"], levels))
    learn_shares(tree.nodes, tree.levels, node, table.values[test["column"]], stack, span)


@routine
def _complete_random(split: np.void, test: np.void, tree: GrowingTree) -> None:
    """List a new test's one level, and send unknown values where the search put them."""
    if test["kind"] == SUBSET:
        tree.levels[tree.size[N_LEVELS]] = split["threshold"]
        _end_subset(test, tree, 1)
    tree.nodes[test["first_child"]]["share"] = split["unknown_left"]
    tree.nodes[test["first_child"] + 1]["share"] = 1.0 - split["unknown_left"]


@routine
def _spread(x: np.ndarray, rows: np.ndarray, weights: np.ndarray, threshold: float) -> float:
    """Return the known values' mean distance from the threshold, on the side where it is less."""
    left = right = left_distance = right_distance = 0.0
    for i in range(len(rows)):
        gap = x[rows[i]] - threshold
        if not np.isnan(gap):
            on_left = weights[i] * (gap <= 0.0)
            left, left_distance = left + on_left, left_distance - on_left * gap
            on_right = weights[i] - on_left
            right, right_distance = right + on_right, right_distance + on_right * gap
    spread = min(left_distance / left, right_distance / right)
    return spread if spread < 1e300 else 0.0
