"""The small logistic regression that calibrates one model's scores, or blends several."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from trees.sizes import MAX_CALIBRATION_ROWS

OFFSET_PENALTY = 0.02


class Logistic(NamedTuple):
    """A class's logit is its offset plus each slope times that model's score for the class."""

    slopes: np.ndarray
    offsets: np.ndarray


def fit_logistic(
    scores: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    prior: Logistic,
    pull: float,
    slope_bounds: tuple[float, float],
) -> Logistic:
    """Fit to scores by model, class and row. ``pull`` is the precision of the prior slopes."""
    n_models, n_classes, _ = scores.shape
    kept, weights = thinned(scores.sum(axis=0), labels, weights)
    scores, labels = np.ascontiguousarray(scores[:, :, kept]), labels[kept]
    sizes = np.bincount(labels, weights, n_classes)
    observed = np.append((scores[:, labels, np.arange(len(labels))] * weights).sum(axis=1), sizes)
    start = np.append(prior.slopes, prior.offsets)
    penalty = np.append(np.full(n_models, pull), np.full(n_classes, OFFSET_PENALTY))

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the penalised loss, and its gradient."""
        logits = np.einsum("m,mcr->cr", point[:n_models], scores) + point[n_models:, None]
        greatest = logits.max(axis=0)
        odds = np.exp(logits - greatest)
        totals = odds.sum(axis=0)
        odds *= weights / totals
        expected = np.append(np.einsum("cr,mcr->m", odds, scores), odds.sum(axis=1))
        moved = point - start
        loss = (weights * (np.log(totals) + greatest)).sum() - observed @ point
        return loss + 0.5 * penalty @ moved**2, expected - observed + penalty * moved

    bounds = [slope_bounds] * n_models + [(-50, 50)] * n_classes
    units = (np.append(np.full(n_models, sizes.sum()), sizes) + 1) ** -0.5  # about a standard error
    # Unlike L-BFGS-B, this solver starts no BLAS threads, which would take longer than the fit.
    options = {"scale": units, "offset": start, "gtol": 0.001, "maxfun": 1000}
    point = minimize(objective, start, method="TNC", jac=True, bounds=bounds, options=options).x
    return Logistic(point[:n_models], point[n_models:])


def thinned(
    scores: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return every k-th row of a large class, in order of its own score, at k times the weight."""
    sizes = np.bincount(labels, minlength=1)
    if sizes.max() <= MAX_CALIBRATION_ROWS:
        return np.arange(len(labels)), weights
    parts, scale = [], np.ones(len(sizes))
    for c in np.flatnonzero(sizes):
        members, k = np.flatnonzero(labels == c), -(-sizes[c] // MAX_CALIBRATION_ROWS)
        own = scores[c, members] - scores[:, members].mean(axis=0)
        parts.append(members[np.argsort(own)[k // 2 :: k]])
        scale[c] = weights[members].sum() / weights[parts[-1]].sum()
    kept = np.concatenate(parts)
    return kept, weights[kept] * scale[labels[kept]]
