"""The arrays that kernels pass around.

``NODE`` is the record of a tree as it grows. Scoring has its own in ``predicting/compact.py``, and
model files have theirs in ``trees/model/storage.py``.
"""

from typing import NamedTuple

import numpy as np

LEAF, CUT, MISSING, SUBSET, MULTIWAY = range(5)
"""A node's kind. CUT sends values up to the threshold left, MISSING sends known values left,
SUBSET sends its listed levels left, and MULTIWAY has a child for each level."""

GAIN, GAIN_RATIO, GINI = range(3)
DONE, PAUSED, FULL = range(3)
"""How a kernel stopped. After PAUSED, or after FULL and an enlargement, it is called again."""

N_NODES, N_LEVELS = range(2)  # in a tree's size
LEFT, RIGHT, KNOWN, UNKNOWN = range(4)  # in the sides of a split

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

SPLIT = np.dtype(
    [
        ("key", "u8"),  # of the path and the column, in the cache of splits
        ("kind", "i8"),
        ("threshold", "f8"),
        ("gain", "f8"),
        ("ratio", "f8"),  # the figure by which it competes in the exhaustive search
        ("unknown_left", "f8"),  # the share of an unknown value that a random split sends left
    ]
)

TASK = np.dtype([("node", "i8"), ("start", "i8"), ("stop", "i8"), ("depth", "i8"), ("key", "u8")])

STARTS = np.dtype([("nodes", "i8"), ("levels", "i8"), ("terms", "i8"), ("scores", "i8")])


class Span(NamedTuple):
    """Where a node's rows lie on the stack."""

    start: int
    stop: int


class NodeRows(NamedTuple):
    """A node's rows in class order, with each class's weight and a hash of the node's path."""

    rows: np.ndarray
    weights: np.ndarray
    totals: np.ndarray
    path: np.uint64


class Attributes(NamedTuple):
    """The columns that a tree may test, and the one that is forced at its root, if any."""

    columns: np.ndarray
    root: np.ndarray


class Matrix(NamedTuple):
    """Encoded rows in the one layout that kernels are compiled for, whatever their own."""

    cells: np.ndarray
    row_step: int
    column_step: int
    n_rows: int
    n_columns: int

    @classmethod
    def of(cls, X: np.ndarray) -> "Matrix":
        """Wrap ``X``, copying it only if it is not contiguous."""
        n_rows, n_columns = X.shape
        cells = X.ravel(order="F" if X.flags.f_contiguous else "C")
        cells.flags.writeable = False
        row_step, column_step = (1, n_rows) if X.flags.f_contiguous else (n_columns, 1)
        return cls(cells, row_step, column_step, n_rows, n_columns)


class TrainingTable(NamedTuple):
    """Training rows, one column to a row of ``values``.

    The exhaustive search reads ``ranks``: places in the column's sorted ``distinct`` values, which
    begin at ``distinct_start`` and end in NaN. The random search leaves these three empty.
    """

    values: np.ndarray
    labels: np.ndarray
    n_levels: np.ndarray
    ranks: np.ndarray
    distinct: np.ndarray
    distinct_start: np.ndarray


class GrowthSettings(NamedTuple):
    """How a tree is grown. Weights count fractional rows."""

    criterion: int = GAIN_RATIO  # GAIN_RATIO brings all of C4.5's rules for choosing a split
    alpha: float = 1.0
    min_leaf_weight: float = 2.0
    max_depth: int = 2**31
    multiway: bool = True
    split_on_missing: bool = False
    softness: float = 0.0
    breadth: float = 1.0  # the random search tries this many times √m of m columns, and one more
    n_classes: int = 2  # as declared, which C4.5's least side weight goes by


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
    starts: np.ndarray

    @property
    def n_trees(self) -> int:
        """The number of trees."""
        return len(self.starts) - 1


class RowStack(NamedTuple):
    """Weighted rows on their way down a tree, and the nodes that wait for them.

    A row that takes several branches is there several times. The last task owns the last
    rows, so they can spread upwards.
    """

    rows: np.ndarray
    weights: np.ndarray
    spare_rows: np.ndarray
    spare_weights: np.ndarray
    tasks: np.ndarray
    n_tasks: np.ndarray
    bounds: np.ndarray  # where each child's rows lie after routing
    listed: np.ndarray  # all zero between calls


class SplitSpace(NamedTuple):
    """Space for comparing the splits of one node."""

    histogram: np.ndarray  # by rank and class; all zero between calls, like the two sets of bits
    rank_bits: np.ndarray
    word_bits: np.ndarray
    present: np.ndarray  # the ranks found at the node, in order
    counts: np.ndarray  # their class weights
    sides: np.ndarray  # class weights: left, right, known, unknown
    class_start: np.ndarray
    splits: np.ndarray  # the best of each column, and last a spare
    cache: np.ndarray  # splits that earlier trees found, by path and column; may be empty
