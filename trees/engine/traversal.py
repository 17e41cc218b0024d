"""The one traversal: a block of rows is poured through each tree, a node at a time."""

import numpy as np

from trees.engine.compile import kernel, routine
from trees.engine.constructs import construct, share_credit
from trees.engine.criteria import total
from trees.engine.layout import LEAF, N_NODES, Forest, Pile, Tree
from trees.engine.routing import has_room, push, route


@kernel
def gather(cells: np.ndarray, steps: tuple[int, int], rows: np.ndarray, columns: np.ndarray) -> None:
    """Copy rows of a matrix, given as flat cells and the steps between them, into ``columns``."""
    for first in range(0, len(rows), 32):  # few enough rows to stay in the cache
        tile = rows[first : first + 32]
        for j in range(len(columns)):
            source, target = cells[j * steps[1] :], columns[j, first:]
            for i in range(len(tile)):
                target[i] = source[np.uint64(tile[i] * steps[0])]


@kernel
def estimate(tree: Tree, shrinkage: float, values: np.ndarray, weights: np.ndarray) -> None:
    """Work out each node's class shares, as if it had ``shrinkage`` more rows like its parent's.

    An empty leaf gets its parent's shares.
    """
    pull = max(shrinkage, 1e-200)
    weights[0] = total(tree.counts[0])
    for c in range(values.shape[1]):
        values[0, c] = tree.counts[0, c] / weights[0]
    for parent in range(tree.size[N_NODES]):
        first = tree.nodes[parent]["first_child"]
        for child in range(first, first + tree.nodes[parent]["n_children"]):
            weights[child] = total(tree.counts[child])
            for c in range(values.shape[1]):
                seen = tree.counts[child, c] + pull * values[parent, c]
                values[child, c] = seen / (weights[child] + pull)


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

    Unless ``credit`` is empty, each test's column is credited with the change that it makes to a
    row's share of ``credited_class``.
    """
    nodes, levels, values = tree
    while pile.n_tasks[0]:
        pile.n_tasks[0] -= 1
        task = pile.tasks[pile.n_tasks[0]]
        node, start, stop = task["node"], task["start"], task["stop"]
        test = nodes[node]
        if test["kind"] == LEAF:
            for c in range(len(votes)):
                value, vote = values[node, c], votes[c]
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


@routine
def load_all(pile: Pile, n_rows: int) -> None:
    """Start afresh with the first ``n_rows`` rows at the root."""
    for i in range(n_rows):
        pile.rows[i], pile.weights[i] = i, 1.0
    pile.n_tasks[0] = 0
    push(pile, 0, 0, n_rows, 0, np.uint64(0))


@kernel
def score_block(
    forest: Forest,
    columns: np.ndarray,
    shape: tuple[int, int],
    pile: Pile,
    votes: np.ndarray,
    credit: np.ndarray,
    credited_class: int,
) -> bool:
    """Pour a gathered block of ``shape`` through every tree; False if out of room."""
    n_rows, n_columns = shape
    for t in range(len(forest.starts) - 1):
        here, after = forest.starts[t], forest.starts[t + 1]
        terms, scores = forest.terms[here[2] : after[2]], forest.scores[here[3] :]
        construct(terms, scores, columns, n_columns, n_rows)
        load_all(pile, n_rows)
        tree = forest.nodes[here[0] :], forest.levels[here[1] :], forest.values[here[0] :]
        if not pour(tree, columns, pile, votes, credit, credited_class):
            return False
        if len(credit):
            share_credit(terms, scores, columns, shape, credit)
    return True
