"""Trees as arrays.

``NODE`` is the record of a tree as it grows. Scoring has its own in ``predicting/compact.py``, and
model files have theirs in ``trees/model/storage.py``.
"""

from typing import NamedTuple

import numpy as np

LEAF, CUT, MISSING, SUBSET, MULTIWAY = range(5)
"""A node's kind. CUT sends values up to the threshold left, MISSING sends known values left,
SUBSET sends its listed levels left, and MULTIWAY has a child for each level."""


N_NODES, N_LEVELS = range(2)  # in a growing tree's size

NODE = np.dtype(
    [
        ("kind", "<i4"),
        ("column", "<i4"),
        ("first_child", "<i4"),  # children are adjacent, and stand after their parent
        ("n_children", "<i4"),
        ("levels_start", "<i4"),
        ("levels_stop", "<i4"),
        ("threshold", "<f8"),
        ("band", "<f8"),  # a value this close to the threshold goes down both branches
        ("share", "<f8"),  # the part of a row that comes here when the parent's value is unknown
    ]
)

TERM = np.dtype(
    [
        ("attribute", "<i4"),  # counted from the first constructed attribute
        ("column", "<i4"),
        ("scores_start", "<i4"),  # where a text column's level scores begin; −1 for a number
        ("absolute", "<i4"),  # whether the sum so far loses its sign after this term
        ("centre", "<f8"),
        ("scale", "<f8"),
        ("factor", "<f8"),
    ]
)


STARTS = np.dtype([("nodes", "i8"), ("levels", "i8"), ("terms", "i8"), ("scores", "i8")])
NO_COUNTS = np.empty((0, 0), dtype=np.float32)


class GrowingTree(NamedTuple):
    """Space for a tree; ``size`` tells how many nodes and listed levels are in use."""

    nodes: np.ndarray
    counts: np.ndarray
    values: np.ndarray  # class shares and weights, worked out from the counts
    weights: np.ndarray
    levels: np.ndarray
    size: np.ndarray


class FlatTree(NamedTuple):
    """One fitted tree: the arrays of a ``Forest``, without its ``starts``."""

    nodes: np.ndarray
    values: np.ndarray
    weights: np.ndarray
    levels: np.ndarray
    terms: np.ndarray = np.empty(0, dtype=TERM)
    scores: np.ndarray = np.empty(0)
    counts: np.ndarray = NO_COUNTS


class TreeView(NamedTuple):
    """What the traversal reads of a tree, whether that is still growing or fitted."""

    nodes: np.ndarray
    levels: np.ndarray
    values: np.ndarray


class Forest(NamedTuple):
    """Fitted trees, end to end. A single tree is a forest of one.

    ``starts[t]`` tells where tree t begins in ``nodes``, ``levels``, ``terms`` and ``scores``, and
    indices inside a tree count from there. A last entry tells where the trees end.
    """

    nodes: np.ndarray
    values: np.ndarray  # each node's class shares
    weights: np.ndarray  # and its training weight
    levels: np.ndarray
    terms: np.ndarray
    scores: np.ndarray
    counts: np.ndarray  # each node's training rows by class, unweighted; or ``NO_COUNTS``
    starts: np.ndarray

    @property
    def n_trees(self) -> int:
        """The number of trees."""
        return len(self.starts) - 1
