"""Which columns matter to a forest."""

import numpy as np

from trees.engine.predicting.constructed import MAX_CONSTRUCTED
from trees.engine.tree import FlatTree, Forest
from trees.model.forest import parents_of, trees_of


def importances(forest: Forest, n_columns: int) -> np.ndarray:
    """Return each column's share of the trees' fall in Gini impurity."""
    fall = sum(_falls(tree, n_columns) for tree in trees_of(forest))
    return np.asarray(fall / np.sum(fall) if np.any(fall) else fall)


def _falls(tree: FlatTree, n_columns: int) -> np.ndarray:
    parents = parents_of(tree)[1:]
    moves = tree.weights[1:] * ((tree.values[1:] - tree.values[parents]) ** 2).sum(axis=1)
    fall = np.bincount(tree.nodes["column"][parents], moves, n_columns + MAX_CONSTRUCTED)
    # A constructed attribute's part goes to its columns, by the size of their coefficients.
    slots = tree.terms["attribute"]
    sizes = np.abs(tree.terms["factor"]) + 1e-12
    handed = fall[n_columns + slots] * sizes / np.bincount(slots, sizes)[slots]
    own = fall[:n_columns] + np.bincount(tree.terms["column"], handed, n_columns)
    return np.asarray(own / tree.weights[0])
