"""Logistic regressions of the outcome on the risk, for many weightings of the rows at once.

An interval needs a thousand fits, each of which would take statsmodels longer than all of these.
The tests compare the two. ``positives`` and ``negatives`` have a row for each weighting, and a
column for each logit. The first weighting is the data's own, and the others lie near it.
"""

import numpy as np
from scipy.special import expit, logit
from sklearn.preprocessing import SplineTransformer

FLOOR = 1e-6  # a risk of 0 or 1 is moved this far, so that its logit is finite
MAX_SLOPE = 20.0
_STEPS, _TOLERANCE = 40, 1e-4
_FIRST_LIMIT, _SHRINKAGE = 4.0, 0.92  # on a step; as it shrinks, no fit can swing for ever


def logits_of(risks: np.ndarray) -> np.ndarray:
    """Return the log-odds, kept finite."""
    return np.asarray(logit(risks.clip(FLOOR, 1 - FLOOR)))


def slopes(logits: np.ndarray, positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """Return the calibration slopes; NaN with one class or one risk."""
    if np.ptp(logits) < 1e-9:
        return np.full(len(positives), np.nan)
    centred = logits - logits.mean()
    spread = np.abs(centred).max()
    design = np.column_stack([np.ones(len(logits)), centred / spread])
    found = _fit(design, 0.0, positives, negatives, np.array([1.0, max(spread, 1.0)]))
    return np.asarray((found[:, 1] / spread).clip(-MAX_SLOPE, MAX_SLOPE))


def intercepts(logits: np.ndarray, positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """Return the intercepts with the slope held at 1. Above 0, the risks are too low."""
    return _fit(np.ones((len(logits), 1)), logits, positives, negatives, np.ones(1))[:, 0]


def smooth_curves(
    logits: np.ndarray, positives: np.ndarray, negatives: np.ndarray, at: np.ndarray
) -> np.ndarray:
    """Return the observed share at the logits ``at``, by a spline with knots among the rows."""
    rarer = min(positives[0], negatives[0], key=np.sum)
    n_knots = 2 + int(rarer.sum() >= 50) + int(rarer.sum() >= 300) + int(rarer.sum() >= 2000)
    # Half by rows and half by rare rows: most rows are harmless, and say little of the curve.
    mass = rarer / rarer.sum() + (rows := positives[0] + negatives[0]) / rows.sum()
    shares = np.linspace(0.05, 0.95, n_knots)
    knots = np.unique(np.quantile(logits, shares, weights=mass, method="inverted_cdf"))
    if len(knots) < 2:
        knots = logits[[0, -1]]
    spline = SplineTransformer(degree=2, knots=knots[:, None], extrapolation="linear")
    design = spline.fit_transform(logits[:, None])
    found = _fit(design, 0.0, positives, negatives, np.full(design.shape[1], 2.0))
    return np.asarray(expit(found @ spline.transform(at[:, None]).T))


def _fit(
    design: np.ndarray,
    offset: np.ndarray | float,
    positives: np.ndarray,
    negatives: np.ndarray,
    scales: np.ndarray,
) -> np.ndarray:
    """Return a row of coefficients for each weighting. ``scales`` are their likely sizes."""
    found = np.zeros((len(positives), design.shape[1]))
    totals = positives + negatives
    is_mixed = np.asarray(positives.any(axis=1) & negatives.any(axis=1))
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    ridge = 1e-9 * np.eye(len(scales))

    def newton(active: np.ndarray) -> None:
        for i in range(_STEPS if len(active) else 0):
            risks = expit(found[active] @ design.T + offset)
            expected = totals[active] * risks
            gradients = (positives[active] - expected) @ design
            curvatures = ((expected * (1 - risks)) @ products).reshape(-1, *ridge.shape)
            curvatures += ridge * (1 + curvatures.max(axis=(1, 2), keepdims=True))
            steps = np.linalg.solve(curvatures, gradients[:, :, None])[:, :, 0]
            sizes = np.abs(steps / scales).max(axis=1)
            found[active] += steps / np.maximum(sizes / (_FIRST_LIMIT * _SHRINKAGE**i), 1)[:, None]
            if not len(active := active[sizes > _TOLERANCE]):
                break

    newton(np.flatnonzero(is_mixed[:1]))
    found[1:] = found[0]
    newton(np.flatnonzero(is_mixed[1:]) + 1)
    found[~is_mixed] = np.nan
    return found
