"""From held-out votes to a map that turns any vote into a risk."""

from typing import NamedTuple, Self

import numpy as np

from ensembles.decision.held_out import HeldOut, ScoredRows, extrapolation
from ensembles.decision.logistic import Logistic, fit_logistic, thinned
from trees.data.training import Training
from trees.model.storage import checked_array, require
from trees.typing import State

FLOOR = 0.01  # added to a vote before its logarithm: one tree in a hundred
MIN_SLOPE, MAX_SLOPE = 0.02, 3.5  # strictly increasing, and never rounding to a risk of 0 or 1
MIN_RELIABILITY = 0.3  # below this the estimate of it is too rough to divide by


class RiskMap(NamedTuple):
    """risk ∝ exp(offset) · (vote + FLOOR) ** slope. With two classes, Platt's map on the logit."""

    slope: float
    offsets: np.ndarray

    def __call__(self, votes: np.ndarray) -> np.ndarray:
        odds = (votes + FLOOR) ** self.slope * np.exp(self.offsets)
        odds /= odds.sum(axis=1, keepdims=True)
        return odds

    @classmethod
    def restore(cls, stored: State, n_classes: int) -> Self:
        """Rebuild a map from its fields, trusting none of them."""
        slope, offsets = (
            float(stored["slope"]),
            checked_array(stored["offsets"], np.float64, n_classes),
        )
        require(np.isfinite(offsets).all() and 0 < slope < 99, "bad risks")
        return cls(slope, offsets)

    def logits(self, votes: np.ndarray) -> np.ndarray:
        """Return the logarithms of the risks, but for a constant in each row."""
        return np.asarray(self.slope * np.log(votes + FLOOR) + self.offsets)


def fit_risk_map(rows: ScoredRows, priors: np.ndarray) -> RiskMap:
    """Return the map for votes as noisy as these.

    A weak prior, that the votes are right, covers for tiny classes.
    """
    votes, labels, weights, _ = rows
    means = (np.einsum("r,rc->c", weights, votes) + 1.0 / len(priors)) / (weights.sum() + 1.0)
    prior, scores = Logistic(np.ones(1), np.log(priors / means)), np.log(votes.T + FLOOR)[None]
    slopes, offsets = fit_logistic(scores, labels, weights, prior, 1.0, (MIN_SLOPE, MAX_SLOPE))
    return RiskMap(float(slopes[0]), offsets - offsets.max())


def for_whole_ensemble(noisy: RiskMap, held_out: HeldOut, training: Training) -> RiskMap:
    """Return the map for all members' votes, given the one for the held-out votes.

    Noise in a score flattens its slope by the score's reliability: the share of its variance that
    is not noise. How far half of a row's voters differ from all of them measures that noise.
    """
    if held_out.half is None or not (among := held_out.half.n_voters > 0).any():
        return noisy
    full, half = (tally.scored_rows(training, among) for tally in (held_out.full, held_out.half))
    kept, weights = thinned(full.votes.T, full.labels, full.weights)
    full, half = (ScoredRows(*(part[kept] for part in rows)) for rows in (full, half))
    step = extrapolation(full, half, held_out.n_members)
    scores, half_scores = (_centred(np.log(rows.votes + FLOOR)) for rows in (full, half))
    # Rows of middling risk set the slope, but in a clean problem they are few, and all noise.
    risks = noisy(full.votes)
    leverage = weights[:, None] * np.sqrt(risks * (1 - risks)) + 1e-12
    noise, variance = (_variance(each, leverage) for each in (half_scores - scores, scores))
    reliability = max(1 - step * noise / (variance + 1e-12), MIN_RELIABILITY)
    slope = min(noisy.slope / reliability, MAX_SLOPE)
    offsets = noisy.offsets - (slope - noisy.slope) * np.average(scores, 0, leverage)
    for _ in range(6):  # until the mean risks, extrapolated to the whole ensemble, are the priors
        one, other = (
            np.log(np.average(RiskMap(slope, offsets)(rows.votes), 0, weights))
            for rows in (full, half)
        )
        offsets = offsets + np.log(training.priors) - (one + step * (one - other))
    return RiskMap(slope, offsets - offsets.max())


def _centred(scores: np.ndarray) -> np.ndarray:
    return np.asarray(scores - scores.mean(axis=1, keepdims=True))


def _variance(scores: np.ndarray, weights: np.ndarray) -> float:
    return float(np.average((scores - np.average(scores, 0, weights)) ** 2, weights=weights))
