"""The traversal: a block of rows goes down any tree, a node at a time."""

import numpy as np

from trees.engine.compile import kernel, routine
from trees.engine.inputs import Matrix
from trees.engine.routing import has_capacity, push, route
from trees.engine.tree import CUT, LEAF, TreeView
from trees.engine.workspace import RowStack, Span


@kernel
def gather(
    X: Matrix, rows: np.ndarray, sources: np.ndarray, places: np.ndarray, columns: np.ndarray
) -> None:
    """Copy some rows of the ``sources`` columns of ``X`` to those ``places`` in ``columns``."""
    n_at_once = max(len(rows), 1) if X.row_step == 1 else 32  # what is read stays in the cache
    for first in range(0, len(rows), n_at_once):
        tile = rows[first : first + n_at_once]
        for j in range(len(sources)):
            source, target = X.cells[sources[j] * X.column_step :], columns[places[j], first:]
            for i in range(len(tile)):
                target[i] = source[np.uint64(tile[i] * X.row_step)]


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
def traverse(tree: TreeView, columns: np.ndarray, stack: RowStack, votes: np.ndarray) -> bool:
    """Add one tree's class shares to the ``votes`` of the loaded rows; False if out of space.

    ``votes`` may leave out the first classes.
    """
    nodes, levels, values = tree
    while stack.n_tasks[0]:
        stack.n_tasks[0] -= 1
        task = stack.tasks[stack.n_tasks[0]]
        node, start, stop = task["node"], task["start"], task["stop"]
        if stop - start == 1:
            node = _run_down(nodes, node, columns[:, stack.rows[start]])
        test = nodes[node]
        if test["kind"] == LEAF:
            for c in range(len(votes)):
                value, vote = values[node, c - len(votes)], votes[c]
                if value != 0.0:
                    for i in range(np.uint64(start), np.uint64(stop)):
                        vote[stack.rows[i]] += stack.weights[i] * value
            continue
        x = columns[test["column"]]
        if not has_capacity(stack, x, Span(start, stop), test["n_children"]):
            return False
        route(nodes, levels, node, x, stack, Span(start, stop), True)
        for v in range(test["n_children"]):
            child = test["first_child"] + v
            if stack.bounds[v] < stack.bounds[v + 1]:
                push(stack, child, stack.bounds[v], stack.bounds[v + 1], 0, np.uint64(0))
    return True
