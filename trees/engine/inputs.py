"""What a tree is grown from: rows, columns and settings."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

GAIN, GAIN_RATIO, GINI = range(3)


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
        """Wrap ``X``. It is copied only if its steps in memory are not whole cells forwards."""
        n_rows, n_columns = X.shape
        if X.flags.f_contiguous:
            cells, steps = X.ravel(order="F"), (1, n_rows)
        elif X.flags.c_contiguous or not X.flags.aligned or min(X.strides) <= 0:
            cells, steps = X.ravel(), (n_columns, 1)
        else:  # such as some rows of a DataFrame
            steps = X.strides[0] // X.itemsize, X.strides[1] // X.itemsize
            n_cells = (n_rows - 1) * steps[0] + (n_columns - 1) * steps[1] + 1
            cells = as_strided(X, (n_cells,), (X.itemsize,))
        cells.flags.writeable = False
        return cls(cells, *steps, n_rows, n_columns)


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
