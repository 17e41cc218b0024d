"""Scoring a block of rows with a forest, each tree by the method that suits it."""

from typing import NamedTuple

import numpy as np

from trees.engine.compile import kernel
from trees.engine.predicting.compact import (
    DENSE,
    LEVELWISE,
    TRAVERSAL,
    BlockSpace,
    CompactForest,
    write_column_keys,
)
from trees.engine.predicting.constructed import construct
from trees.engine.predicting.dense import score_densely
from trees.engine.predicting.levelwise import score_levelwise
from trees.engine.predicting.traversal import traverse
from trees.engine.routing import push
from trees.engine.tree import Forest, TreeView
from trees.engine.workspace import RowStack


class Block(NamedTuple):
    """Some rows, and what the trees add up for them, as ``traverse`` describes."""

    columns: np.ndarray  # followed by space for the constructed attributes
    keys: np.ndarray  # of the same values, unless every tree is traversed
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
    columns, keys, n_columns, votes = block
    n_rows = votes.shape[1]
    for t in range(trees[0], trees[1], trees[2]):
        start, root = forest.starts[t], forest.starts[t]["nodes"]
        terms = forest.terms[start["terms"] : forest.starts[t + 1]["terms"]]
        scores, values = forest.scores[start["scores"] :], forest.values[root:]
        construct(terms, scores, columns, n_columns, stack.spare_weights[:n_rows])
        method = compact.methods[t] if len(compact.methods) else TRAVERSAL
        if method == LEVELWISE:
            for i in range(len(terms)):
                if i == 0 or terms[i]["attribute"] != terms[i - 1]["attribute"]:
                    j = n_columns + terms[i]["attribute"]
                    write_column_keys(columns[j, :n_rows], keys[j])
            score_levelwise(compact.nodes[root:], values, keys, space, votes)
        elif method == DENSE:
            nodes, soft_tests = compact.nodes[root:], compact.soft_tests[root:]
            score_densely(nodes, soft_tests, values, columns, space, votes)
        else:
            for i in range(n_rows):
                stack.rows[i], stack.weights[i] = i, 1.0
            stack.n_tasks[0] = 0
            push(stack, 0, 0, n_rows, 0, np.uint64(0))
            tree = TreeView(forest.nodes[root:], forest.levels[start["levels"] :], values)
            if not traverse(tree, columns, stack, votes):
                return False
    return True
