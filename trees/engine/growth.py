"""The one tree grower."""

import numpy as np

from trees.engine.best_split import best_split, count_values, list_subset
from trees.engine.compile import kernel, routine
from trees.engine.criteria import TOLERANCE, total
from trees.engine.layout import (
    CUT,
    DONE,
    FULL,
    LEAF,
    MULTIWAY,
    N_LEVELS,
    N_NODES,
    PAUSED,
    SUBSET,
    Growth,
    Pile,
    Scan,
    Table,
    Tree,
)
from trees.engine.random_split import random_split
from trees.engine.routing import has_room, learn_shares, push_children, route

# Cells read before the exhaustive search returns to Python, where Ctrl-C is heard.
WORK_PER_CALL = 20_000_000


@routine
def add_leaves(tree: Tree, n: int) -> None:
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
    table: Table,
    growth: Growth,
    attributes: tuple[np.ndarray, np.ndarray],
    tree: Tree,
    pile: Pile,
    scan: Scan,
    state: np.ndarray,
) -> int:
    """Grow ``tree`` depth first from the loaded rows, which are in class order.

    ``attributes`` holds the columns that may be tested, and the one forced at the root, if any.
    Tests that the tree already has are kept, so further rows can extend it.
    """
    columns, root = attributes
    if tree.size[N_NODES] == 0:
        add_leaves(tree, 1)
    work = 0
    while pile.n_tasks[0]:
        task = pile.tasks[pile.n_tasks[0] - 1]
        node, depth, key, span = task["node"], task["depth"], task["key"], (task["start"], task["stop"])
        rows, weights = pile.rows[span[0] : span[1]], pile.weights[span[0] : span[1]]
        test, totals = tree.nodes[node], tree.counts[node]
        if work > WORK_PER_CALL:
            return PAUSED
        if not has_room(pile, table.values[test["column"]], span[0], span[1], test["n_children"]):
            return FULL
        _tally(table.labels, rows, weights, totals, scan.class_start)
        if test["kind"] == LEAF and depth < growth.max_depth and _is_mixed(totals, growth):
            forced = depth == 0 and len(root) > 0
            offered = root if forced else columns
            if growth.n_random_cuts:
                best = random_split(table, growth, offered, (rows, weights, totals), scan, state)
            else:
                best = best_split(table, growth, offered, (rows, weights, key), forced, scan)
                work += len(rows) * len(offered)
            if best >= 0:
                column, split = offered[best], scan.splits[best]
                n_children = table.n_levels[column] if split["kind"] == MULTIWAY else 2
                if not (
                    has_room(pile, table.values[column], span[0], span[1], n_children)
                    and tree.size[N_NODES] + n_children <= len(tree.nodes)
                    and tree.size[N_LEVELS] + table.n_levels[column] <= len(tree.levels)
                ):
                    return FULL
                test["kind"], test["column"], test["n_children"] = split["kind"], column, n_children
                _adopt(table, growth, split, node, tree, pile, span, scan)
        pile.n_tasks[0] -= 1
        if test["kind"] != LEAF:
            x = table.values[test["column"]]
            if growth.softness and test["kind"] == CUT:
                test["band"] = growth.softness * _spread(x, rows, weights, test["threshold"])
            route(tree.nodes, tree.levels, node, x, pile, span, False)
            push_children(pile, test, depth + 1, key)
    return DONE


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
def _is_mixed(totals: np.ndarray, growth: Growth) -> bool:
    """Tell whether a node is impure, and heavy enough to split."""
    weight, most = total(totals), 0.0
    for c in range(len(totals)):
        most = max(most, totals[c])
    return weight - most > TOLERANCE and weight >= 2.0 * growth.min_leaf_weight - TOLERANCE


@routine
def _adopt(
    table: Table,
    growth: Growth,
    split: np.void,
    node: int,
    tree: Tree,
    pile: Pile,
    span: tuple,
    scan: Scan,
) -> None:
    """Complete a node's test, and give it children."""
    test = tree.nodes[node]
    first = test["first_child"] = tree.size[N_NODES]
    add_leaves(tree, test["n_children"])
    if split["kind"] == SUBSET:
        levels = tree.levels[tree.size[N_LEVELS] :]
        if growth.n_random_cuts:
            levels[0], n_listed = split["threshold"], 1
        else:
            rows, weights = pile.rows[span[0] : span[1]], pile.weights[span[0] : span[1]]
            n = count_values(table, test["column"], rows, weights, scan)
            n_listed = list_subset(scan, n, split["threshold"], levels)
        test["levels_start"] = tree.size[N_LEVELS]
        test["levels_stop"] = tree.size[N_LEVELS] = tree.size[N_LEVELS] + n_listed
    elif split["kind"] != MULTIWAY:
        test["threshold"] = split["threshold"]
    if growth.n_random_cuts:
        tree.nodes[first]["share"] = split["ratio"]
        tree.nodes[first + 1]["share"] = 1.0 - split["ratio"]
    else:
        learn_shares(tree.nodes, tree.levels, node, table.values[test["column"]], pile, span)


@routine
def _spread(x: np.ndarray, rows: np.ndarray, weights: np.ndarray, threshold: float) -> float:
    """Return the mean distance of the known values from the threshold."""
    distance = known = 0.0
    for i in range(len(rows)):
        gap = abs(x[rows[i]] - threshold)
        if gap < np.inf:
            distance += weights[i] * gap
            known += weights[i]
    return distance / known if known and distance < np.inf else 0.0
