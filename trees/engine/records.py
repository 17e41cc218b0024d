"""The arrays that kernels pass around."""

from typing import NamedTuple

import numpy as np

LEAF, CUT, MISSING, SUBSET, MULTIWAY = range(5)
"""A node's kind. CUT sends values up to the threshold left, MISSING sends known values left,
SUBSET sends its listed levels left, and MULTIWAY has a child for each level."""

GAIN, GAIN_RATIO, GINI = range(3)
DONE, PAUSED, FULL = range(3)
"""How a kernel stopped. After PAUSED, or after FULL and an enlargement, it is called again."""

N_NODES, N_LEVELS = range(2)  # in a tree's size
LEFT, RIGHT, KNOWN, UNKNOWN = range(4)  # in a scan's sides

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
    [("key", "<u8"), ("kind", "<i8"), ("threshold", "<f8"), ("gain", "<f8"), ("ratio", "<f8")]
)

TASK = np.dtype(
    [("node", "<i8"), ("start", "<i8"), ("stop", "<i8"), ("depth", "<i8"), ("key", "<u8")]
)


class Table(NamedTuple):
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


class Growth(NamedTuple):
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


class Tree(NamedTuple):
    """Room for a tree; ``size`` tells how many nodes and listed levels are in use."""

    nodes: np.ndarray
    counts: np.ndarray
    values: np.ndarray  # class shares and weights, worked out from the counts
    weights: np.ndarray
    levels: np.ndarray
    size: np.ndarray


class Forest(NamedTuple):
    """Fitted trees, end to end. A single tree is a forest of one.

    Row t of ``starts`` tells where tree t begins in ``nodes``, ``levels``, ``terms`` and
    ``scores``; indices inside a tree count from there.
    """

    nodes: np.ndarray
    values: np.ndarray  # each node's class shares
    weights: np.ndarray  # and its training weight
    levels: np.ndarray
    terms: np.ndarray
    scores: np.ndarray
    starts: np.ndarray


class Pile(NamedTuple):
    """Weighted rows on their way down a tree, and a stack of the nodes that wait for them.

    A row that takes several branches is on the pile several times. The task on top of the stack
    owns the top of the pile, so its rows can spread upwards.
    """

    rows: np.ndarray
    weights: np.ndarray
    spare_rows: np.ndarray
    spare_weights: np.ndarray
    tasks: np.ndarray
    n_tasks: np.ndarray
    bounds: np.ndarray  # where each child's rows lie after routing
    listed: np.ndarray  # all zero between calls


class Scan(NamedTuple):
    """Room for comparing the splits of one node."""

    histogram: np.ndarray  # by rank and class; all zero between calls, like the two sets of bits
    rank_bits: np.ndarray
    word_bits: np.ndarray
    present: np.ndarray  # the ranks found at the node, in order
    counts: np.ndarray  # their class weights
    sides: np.ndarray  # class weights: left, right, known, unknown
    class_start: np.ndarray
    splits: np.ndarray  # the best of each column, and last a spare
    cache: np.ndarray  # splits that earlier trees found, by path and column; may be empty
