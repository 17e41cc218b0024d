"""Binning a column, and summing a node's statistics by column and bin."""

import numpy as np

from trees.engine.boosting.records import Bins
from trees.engine.compile import kernel, routine
from trees.engine.predicting.binned import bin_values
from trees.sizes import BLOCK_ROWS


@kernel
def find_bins(values: np.ndarray, edges: np.ndarray, bins: np.ndarray) -> None:
    """Fill in each value's bin. The first and the last of ``edges`` divide nothing."""
    for first in range(0, len(values), BLOCK_ROWS):
        bin_values(values[first : first + BLOCK_ROWS], edges[1:-1], bins[first:])


@routine
def build_histogram(
    bins: Bins,
    columns: np.ndarray,
    rows: np.ndarray,
    statistics: np.ndarray,
    histogram: np.ndarray,
    n_outputs: int,
) -> None:
    """Fill in the bins of some columns. Those of a number, but for the missing, are cumulative."""
    width, cells = np.uint64(2 * n_outputs), histogram.reshape(histogram.size)
    for column in columns:
        for at in range(bins.starts[column] * width, bins.starts[column + 1] * width):
            cells[at] = 0.0
    for row in rows:
        row_bins = bins.by_row[row]
        for c in range(n_outputs):
            residual, hessian = statistics[row, 2 * c], statistics[row, 2 * c + 1]
            for column in columns:
                at = (bins.starts[column] + row_bins[column]) * width + np.uint64(2 * c)
                cells[at] += residual
                cells[at + np.uint64(1)] += hessian
    for column in columns:
        if not bins.is_text[column]:
            for c in range(n_outputs):
                residual = hessian = 0.0
                for b in range(bins.starts[column] + np.uint64(1), bins.starts[column + 1]):
                    residual += histogram[b, 2 * c]
                    hessian += histogram[b, 2 * c + 1]
                    histogram[b, 2 * c], histogram[b, 2 * c + 1] = residual, hessian


@routine
def subtract_histogram(
    bins: Bins, columns: np.ndarray, parent: np.ndarray, child: np.ndarray
) -> None:
    """Turn a parent's histogram into that of its other child."""
    width = np.uint64(parent.shape[1])
    whole, part = parent.reshape(parent.size), child.reshape(child.size)
    for column in columns:
        for at in range(bins.starts[column] * width, bins.starts[column + 1] * width):
            whole[at] -= part[at]
