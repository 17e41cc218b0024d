"""Making reference rows obey what the training rows' constructed attributes show.

Where two columns are nearly always equal, or one is 365 over the other, correlations are too rough
a summary: to a model that tests their difference or product, every made-up row would look odd.
"""

from collections.abc import Sequence

import numpy as np
from scipy.stats import ks_2samp

from ensembles.attributes.expressions import ARITHMETIC, Expression
from trees.model.reference import Reference

LEAST_MISMATCH = 0.1  # between two distributions, by Kolmogorov's distance, that is worth mending


def matched(reference: Reference, attributes: Sequence[Expression], real: np.ndarray) -> Reference:
    """Change a column of each attribute so that it has its distribution in the ``real`` rows.

    The attributes come in order of use, and none undoes what was done for an earlier one.
    """
    rows = np.zeros((reference.values.shape[1], real.shape[1]))
    rows[:, reference.columns] = reference.values.T
    settled: set[int] = set()
    for attribute in attributes:
        if attribute.operation not in ARITHMETIC:
            continue
        wanted, made = attribute.compute(real), attribute.compute(rows)
        if (mismatch := _distance(wanted, made)) < LEAST_MISMATCH:
            continue
        targets = _with_quantiles(made, wanted)
        free = [j for j in attribute.columns if j not in settled and attribute.can_solve_for(j)]
        solved = {j: _solved(attribute, j, rows, targets) for j in free}
        harms = {j: _distance(real[:, j], values) for j, values in solved.items()}
        if harms and harms[j := min(harms, key=harms.__getitem__)] < mismatch:
            rows[:, j] = solved[j]
            settled.update(attribute.columns)
    return reference._replace(values=np.ascontiguousarray(rows.T[reference.columns]))


def _solved(attribute: Expression, j: int, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the column that gives the targets, or its old value where no usual one does."""
    old, new = rows[:, j], attribute.solve_for(j, rows, targets)
    is_usual = (new >= np.fmin.reduce(old)) & (new <= np.fmax.reduce(old))
    return np.where(is_usual, new, old)


def _with_quantiles(made: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return values in the order of ``made``, with the distribution of ``wanted``."""
    known, targets = np.flatnonzero(~np.isnan(made)), np.full(len(made), np.nan)
    shares = (np.arange(len(known)) + 0.5) / len(known)
    targets[known[np.argsort(made[known], kind="stable")]] = np.nanquantile(wanted, shares)
    return targets


def _distance(first: np.ndarray, second: np.ndarray) -> float:
    first, second = first[~np.isnan(first)], second[~np.isnan(second)]
    if min(len(first), len(second)) < 2:
        return 0.0
    return float(ks_2samp(first, second, method="asymp").statistic)
