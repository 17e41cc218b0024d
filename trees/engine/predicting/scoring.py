"""Scoring a block of rows with a forest, each tree by the method that suits it."""

from typing import NamedTuple

import numpy as np

from trees.engine.compile import kernel
from trees.engine.predicting import compact as methods
from trees.engine.predicting.compact import BlockSpace, CompactForest
from trees.engine.predicting.constructed import construct
from trees.engine.predicting.traversal import traverse
from trees.engine.routing import push
from trees.engine.tree import Forest, TreeView
from trees.engine.workspace import RowStack


class Block(NamedTuple):
    """Some rows, and what the trees add up for them, as ``traverse`` describes."""

    columns: np.ndarray  # followed by space for the constructed attributes
    n_columns: int
    votes: np.ndarray


@kernel
def score_block(
    forest: Forest,
    compact: CompactForest,
    trees: tuple[int, int, int],
    block: Block,
    stack: RowStack,
    space: BlockSpace,
) -> bool:
    """Add a range of trees' votes, by traversal if ``compact`` is empty; False if out of space."""
    columns, n_columns, votes = block
    n_rows = votes.shape[1]
    for t in range(trees[0], trees[1], trees[2]):
        start, root = forest.starts[t], forest.starts[t]["nodes"]
        terms = forest.terms[start["terms"] : forest.starts[t + 1]["terms"]]
        scores, values = forest.scores[start["scores"] :], forest.values[root:]
        construct(terms, scores, columns, n_columns, n_rows)
        method = compact.methods[t] if len(compact.methods) else methods.TRAVERSAL
        if method == methods.LEVELWISE:
            methods.score_levelwise(compact.nodes[root:], values, columns, space, votes)
        elif method == methods.DENSE:
            nodes, softness = compact.nodes[root:], compact.softness[root:]
            methods.score_densely(nodes, softness, values, columns, space, votes)
        else:
            for i in range(n_rows):
                stack.rows[i], stack.weights[i] = i, 1.0
            stack.n_tasks[0] = 0
            push(stack, 0, 0, n_rows, 0, np.uint64(0))
            tree = TreeView(forest.nodes[root:], forest.levels[start["levels"] :], values)
            if not traverse(tree, columns, stack, votes):
                return False
    return True
