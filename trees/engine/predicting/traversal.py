"""The traversal: a block of rows is poured through a tree, a node at a time."""

import numpy as np

from trees.engine.compile import kernel, routine
from trees.engine.records import CUT, LEAF, N_NODES, Pile, Tree
from trees.engine.routing import has_room, push, route
from trees.engine.splitting.criteria import total


@kernel
def gather(
    cells: np.ndarray, steps: tuple[int, int], rows: np.ndarray, columns: np.ndarray
) -> None:
    """Copy rows of a matrix, given as flat cells and the steps between them, into ``columns``."""
    n_at_once = max(len(rows), 1) if steps[0] == 1 else 32  # what is read stays in the cache
    for first in range(0, len(rows), n_at_once):
        tile = rows[first : first + n_at_once]
        for j in range(len(columns)):
            source, target = cells[j * steps[1] :], columns[j, first:]
            for i in range(len(tile)):
                target[i] = source[np.uint64(tile[i] * steps[0])]


@kernel
def estimate(tree: Tree, shrinkage: float) -> None:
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
            trust = weights[parent] / (weights[parent] + shrinkage)
            for c in range(values.shape[1]):
                values[child, c] = values[parent, c]
                if weights[child] > 0.0:
                    before = trust * tree.counts[parent, c] / weights[parent]
                    after = trust * tree.counts[child, c] / weights[child]
                    values[child, c] = max(values[parent, c] - before, 0.0) + after


@routine
def _run_down(nodes: np.ndarray, node: int, row: np.ndarray) -> int:
    """Return the first node, from this one on, that does not simply send a lone row one way."""
    while nodes[node]["kind"] == CUT:
        beyond = row[nodes[node]["column"]] - nodes[node]["threshold"]
        if not abs(beyond) >= nodes[node]["band"]:
            break
        node = nodes[node]["first_child"] + (beyond > 0.0)
    return node


@kernel
def pour(
    tree: tuple[np.ndarray, np.ndarray, np.ndarray],
    columns: np.ndarray,
    pile: Pile,
    votes: np.ndarray,
    credit: np.ndarray,
    credited_class: int,
) -> bool:
    """Add one tree's class shares to the ``votes`` of the loaded rows; False if out of room.

    ``votes`` may leave out the first classes. Unless ``credit`` is empty, each test's column is
    credited with the change that it makes to a row's share of ``credited_class``.
    """
    nodes, levels, values = tree
    while pile.n_tasks[0]:
        pile.n_tasks[0] -= 1
        task = pile.tasks[pile.n_tasks[0]]
        node, start, stop = task["node"], task["start"], task["stop"]
        if stop - start == 1 and len(credit) == 0:
            node = _run_down(nodes, node, columns[:, pile.rows[start]])
        test = nodes[node]
        if test["kind"] == LEAF:
            for c in range(len(votes)):
                value, vote = values[node, c - len(votes)], votes[c]
                if value > 0.0:
                    for i in range(np.uint64(start), np.uint64(stop)):
                        vote[pile.rows[i]] += pile.weights[i] * value
            continue
        x = columns[test["column"]]
        if not has_room(pile, x, start, stop, test["n_children"]):
            return False
        route(nodes, levels, node, x, pile, (start, stop), True)
        for v in range(test["n_children"]):
            child = test["first_child"] + v
            if pile.bounds[v] < pile.bounds[v + 1]:
                push(pile, child, pile.bounds[v], pile.bounds[v + 1], 0, np.uint64(0))
            if len(credit):
                change = values[child, credited_class] - values[node, credited_class]
                for i in range(pile.bounds[v], pile.bounds[v + 1]):
                    credit[test["column"], pile.rows[i]] += pile.weights[i] * change
    return True
