"""The arrays of gradient boosting.

With two classes there is one output, the log-odds of the second. With more, each class has an
output, and one tree serves them all. A row of statistics holds each output's residual (the negative
gradient) and its Hessian, side by side.
"""

from typing import NamedTuple

import numpy as np

MISSING_BIN = 0  # also holds the levels that are too rare for a bin of their own

LEAF_STATE = np.dtype(
    [
        ("start", "i8"),  # of its rows among the drawn ones
        ("stop", "i8"),
        ("histogram", "i8"),
        ("lowest", "f8"),  # the bounds on its value, from the monotonic constraints above it
        ("highest", "f8"),
        ("gain", "f8"),  # of its best split, which the next three fields describe
        ("column", "i8"),
        ("bin", "i8"),  # the last bin on the left or, for text, the only one
        ("missing_left", "i8"),
    ]
)


class Bins(NamedTuple):
    """Binned rows in both layouts, those to train on first, and what the bins stand for."""

    by_row: np.ndarray
    by_column: np.ndarray
    starts: np.ndarray  # where each column's bins begin, in ``edges`` and in a histogram
    edges: np.ndarray  # the greatest value of each bin, or its level
    is_text: np.ndarray
    monotonic: np.ndarray  # 1 or −1 where the log-odds may only rise or fall with a column


class Targets(NamedTuple):
    """The labels and weights of the rows of ``Bins``, and their odds under the trees so far."""

    labels: np.ndarray
    weights: np.ndarray
    odds: np.ndarray  # a row for each output
    n_training: int


class BoostingSettings(NamedTuple):
    """How each tree is grown."""

    learning_rate: float
    max_leaves: int
    l2: float
    min_hessian: float
    column_share: float
    row_share: float  # the greatest chance of a row to be drawn; at 1, every row is used
    min_draws: float


class TreeSpace(NamedTuple):
    """Space to grow one tree."""

    columns: np.ndarray  # those that the tree may test come first
    chances: np.ndarray
    rows: np.ndarray
    spare_rows: np.ndarray
    statistics: np.ndarray  # by row, divided by its chance to be drawn
    histograms: np.ndarray  # one for each leaf; a number's bins are cumulative
    leaves: np.ndarray
    totals: np.ndarray  # the statistics of each node
    places: np.ndarray  # each row's leaf
    factors: np.ndarray  # on the odds, by output and node


class GrownTrees(NamedTuple):
    """Some rounds' trees, each in a row of these arrays."""

    nodes: np.ndarray
    values: np.ndarray
    weights: np.ndarray
    n_nodes: np.ndarray
