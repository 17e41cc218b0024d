"""Counting the rows of each class at every node of a tree, whatever weights they grew it with."""

import numpy as np

from trees.engine.compile import kernel
from trees.engine.routing import has_capacity, push, route
from trees.engine.tree import N_NODES, GrowingTree
from trees.engine.workspace import RowStack, Span


@kernel
def count_rows(tree: GrowingTree, columns: np.ndarray, labels: np.ndarray, stack: RowStack) -> bool:
    """Set the tree's ``counts`` to those of the loaded rows; False if out of space.

    A threshold is taken as its rule prints it, and so as hard.
    """
    nodes, counts = tree.nodes, tree.counts
    for i in range(stack.tasks[0]["stop"]):
        stack.weights[i] = 1.0
    for node in range(tree.size[N_NODES]):
        for c in range(counts.shape[1]):
            counts[node, c] = 0.0
    while stack.n_tasks[0]:
        stack.n_tasks[0] -= 1
        task = stack.tasks[stack.n_tasks[0]]
        node, span = task["node"], Span(task["start"], task["stop"])
        first, n_children = nodes[node]["first_child"], nodes[node]["n_children"]
        if n_children == 0:
            for i in range(span.start, span.stop):
                counts[node, labels[stack.rows[i]]] += stack.weights[i]
            continue
        x = columns[nodes[node]["column"]]
        if not has_capacity(stack, x, span, n_children):
            return False
        route(nodes, tree.levels, node, x, stack, span, False)
        for v in range(n_children):
            if stack.bounds[v] < stack.bounds[v + 1]:
                push(stack, first + v, stack.bounds[v], stack.bounds[v + 1], 0, np.uint64(0))
    for node in range(tree.size[N_NODES] - 1, -1, -1):  # children stand after their parent
        first = nodes[node]["first_child"]
        for child in range(first, first + nodes[node]["n_children"]):
            for c in range(counts.shape[1]):
                counts[node, c] += counts[child, c]
    return True
