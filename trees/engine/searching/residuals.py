"""How much of a model's held-out residuals a constructed attribute accounts for."""

from typing import NamedTuple

import numpy as np

from trees.engine.compile import kernel

RIDGE = 1.0  # on a bin's variance, so that a bin of a few rows cannot score


class ResidualRows(NamedTuple):
    """Each row's fold, residual and variance, and whether each split may learn from each fold."""

    folds: np.ndarray
    residuals: np.ndarray
    variances: np.ndarray
    usable: np.ndarray


class BinSums(NamedTuple):
    """The last attribute's bin of each row (0 if missing), and its sums by fold and bin."""

    bins: np.ndarray
    residuals: np.ndarray
    variances: np.ndarray


@kernel
def chi_squares(
    values: np.ndarray, samples: np.ndarray, rows: ResidualRows, sums: BinSums, gains: np.ndarray
) -> None:
    """Fill in, by attribute and split, the χ² of its bins' residuals less its expectation.

    An attribute is a row of ``values``, and is cut at quantiles of its sorted ``samples``.
    """
    bins, (n_folds, n_bins) = sums.bins, sums.residuals.shape
    for a in range(len(values)):
        x, n_known = values[a], 0
        for value in samples[a]:
            n_known += value == value
        for i in range(len(x)):
            bins[i] = x[i] == x[i]
        for b in range(1, n_bins - 1):
            edge = samples[a, b * n_known // (n_bins - 1)]
            for i in range(len(x)):
                bins[i] += x[i] > edge
        for fold in range(n_folds):
            for b in range(n_bins):
                sums.residuals[fold, b] = sums.variances[fold, b] = 0.0
        for i in range(len(x)):
            fold, b = rows.folds[i], bins[i]
            sums.residuals[fold, b] += rows.residuals[i]
            sums.variances[fold, b] += rows.variances[i]
        for split in range(n_folds):
            gain = 0.0
            for b in range(n_bins):
                residual = variance = 0.0
                for fold in range(n_folds):
                    residual += rows.usable[split, fold] * sums.residuals[fold, b]
                    variance += rows.usable[split, fold] * sums.variances[fold, b]
                gain += (residual * residual - variance) / (variance + RIDGE)
            gains[a, split] = gain
