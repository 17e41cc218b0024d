"""The best split of a leaf, from its histogram."""

import numpy as np

from trees.engine.boosting.records import Bins, BoostingSettings
from trees.engine.compile import routine

MIN_GAIN = 1e-9


@routine
def leaf_value(residual: float, hessian: float, leaf: np.void, l2: float) -> float:
    """Return the Newton step, within a leaf's bounds."""
    return min(max(residual / (hessian + l2), leaf["lowest"]), leaf["highest"])


@routine
def find_split(
    bins: Bins,
    columns: np.ndarray,
    histogram: np.ndarray,
    totals: np.ndarray,
    settings: BoostingSettings,
    leaf: np.void,
    n_outputs: int,
    constrained: bool,
) -> None:
    """Record a leaf's best split. Missing values are tried on each side, and apart."""
    l2, unsplit, hessian = settings.l2, 0.0, 0.0
    for c in range(n_outputs):
        hessian += totals[2 * c + 1]
        value = leaf_value(totals[2 * c], totals[2 * c + 1], leaf, l2)
        unsplit += _fall(totals[2 * c], totals[2 * c + 1] + l2, value)
    best, leaf["gain"] = unsplit + MIN_GAIN, 0.0
    if hessian < 2.0 * settings.min_hessian:
        return
    for column in columns:
        start, stop = bins.starts[column], bins.starts[column + 1]
        has_missing = histogram[start, 1] > 1e-12 * totals[1]
        for missing_left in range(2 if has_missing and not bins.is_text[column] else 1):
            for b in range(start + np.uint64(1), stop):
                fall = left_hessian = 0.0
                for c in range(n_outputs):
                    g = histogram[b, 2 * c] + missing_left * histogram[start, 2 * c]
                    h = histogram[b, 2 * c + 1] + missing_left * histogram[start, 2 * c + 1]
                    left_hessian += h
                    left_h, right_h = h + l2, totals[2 * c + 1] - h + l2
                    right_g = totals[2 * c] - g
                    if constrained:
                        sign = bins.monotonic[column]
                        fall += _constrained_fall(g, left_h, right_g, right_h, leaf, sign)
                    else:
                        fall += (g * g * right_h + right_g * right_g * left_h) / (left_h * right_h)
                lighter = min(left_hessian, hessian - left_hessian)
                if fall > best and lighter >= settings.min_hessian:
                    best = fall
                    leaf["gain"], leaf["column"], leaf["bin"] = fall - unsplit, column, b - start
                    # Where training saw no missing value, one joins the heavier side.
                    unseen = not (has_missing or bins.is_text[column])
                    leaf["missing_left"] = 2.0 * left_hessian > hessian if unseen else missing_left


@routine
def _fall(residual: float, curvature: float, value: float) -> float:
    """Return twice the fall in loss, to second order, when a node takes this value."""
    return value * (2.0 * residual - curvature * value)


@routine
def _constrained_fall(
    left_g: float, left_h: float, right_g: float, right_h: float, leaf: np.void, sign: int
) -> float:
    left, right = leaf_value(left_g, left_h, leaf, 0.0), leaf_value(right_g, right_h, leaf, 0.0)
    if sign * (right - left) < 0.0:
        return -np.inf
    return _fall(left_g, left_h, left) + _fall(right_g, right_h, right)
