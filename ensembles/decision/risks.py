"""From held-out votes to a map that turns any vote into a risk."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from ensembles.decision.held_out import ScoredRows, extrapolation
from trees.sizes import MAX_CALIBRATION_ROWS

FLOOR = 0.01  # added to a vote before its logarithm: one tree in a hundred
MIN_SLOPE, MAX_SLOPE = 0.02, 3.5  # strictly increasing, and never rounding to a risk of 0 or 1


class RiskMap(NamedTuple):
    """risk ∝ exp(offset) · (vote + FLOOR) ** slope. With two classes, Platt's map on the logit."""

    slope: float
    offsets: np.ndarray

    def __call__(self, votes: np.ndarray) -> np.ndarray:
        odds = (votes + FLOOR) ** self.slope * np.exp(self.offsets)
        odds /= odds.sum(axis=1, keepdims=True)
        return odds


def fit_risk_map(rows: ScoredRows, priors: np.ndarray) -> RiskMap:
    """Fit by likelihood. A weak prior, that the votes are right, covers for tiny classes."""
    votes, labels, weights, _ = _thinned(rows)
    n_classes = len(priors)
    sizes = np.bincount(labels, weights, n_classes)
    means = (weights @ votes + 1.0 / n_classes) / (weights.sum() + 1.0)
    features = np.log(votes + FLOOR).T.copy()
    observed = np.append(sizes, weights @ features[labels, np.arange(len(labels))])
    start = np.append(np.log(priors / means), 1.0)  # the offsets, then the slope
    penalty = np.append(np.full(n_classes, 0.02), 1.0)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the penalised loss, and its gradient."""
        odds = np.exp(point[-1] * features + point[:-1, None])
        totals = odds.sum(axis=0)
        odds *= weights / totals
        expected = np.append(odds.sum(axis=1), (odds * features).sum())
        pull = penalty * (point - start)
        loss = weights @ np.log(totals) - observed @ point + 0.5 * pull @ (point - start)
        return loss, expected - observed + pull

    bounds = [(-50, 50)] * n_classes + [(MIN_SLOPE, MAX_SLOPE)]
    units = (np.append(sizes, sizes.sum()) + 1) ** -0.5  # about a standard error of each number
    # Unlike L-BFGS-B, this solver starts no BLAS threads, which would take longer than the fit.
    options = {"scale": units, "offset": start, "gtol": 0.001, "maxfun": 1000}
    point = minimize(objective, start, method="TNC", jac=True, bounds=bounds, options=options).x
    return RiskMap(float(point[-1]), point[:-1] - point[:-1].max())


def extrapolated_risk_map(
    full: ScoredRows, half: ScoredRows, priors: np.ndarray, n_members: int
) -> RiskMap:
    """Return the map for the whole ensemble's votes, extrapolated as ``HeldOut`` explains.

    Noisy votes flatten the slope, and their far tails carry risk that smoother votes do not.
    """
    step = extrapolation(full, half, n_members)
    samples = _thinned(full), _thinned(half)
    near, far = (fit_risk_map(sample, priors) for sample in samples)
    slope = float(np.clip(near.slope + step * (near.slope - far.slope), MIN_SLOPE, MAX_SLOPE))
    offsets = near.offsets + step * (near.offsets - far.offsets)
    for _ in range(5):  # until the extrapolated mean risks are the priors
        one, other = (
            np.log(rows.weights @ RiskMap(slope, offsets)(rows.votes) / rows.weights.sum())
            for rows in samples
        )
        offsets = offsets + np.log(priors) - (one + step * (one - other))
    return RiskMap(slope, offsets - offsets.max())


def _thinned(rows: ScoredRows) -> ScoredRows:
    """Keep every k-th row of a large class, in order of its own vote, at k times the weight."""
    votes, labels, weights, n_voters = rows
    sizes = np.bincount(labels, minlength=votes.shape[1])
    if sizes.max() <= MAX_CALIBRATION_ROWS:
        return rows
    parts, scale = [], np.ones(len(sizes))
    for c in np.flatnonzero(sizes):
        members, k = np.flatnonzero(labels == c), -(-sizes[c] // MAX_CALIBRATION_ROWS)
        parts.append(members[np.argsort(votes[:, c][members])[k // 2 :: k]])
        scale[c] = weights[members].sum() / weights[parts[-1]].sum()
    kept = np.concatenate(parts)
    return ScoredRows(
        votes[kept], labels[kept], weights[kept] * scale[labels[kept]], n_voters[kept]
    )
