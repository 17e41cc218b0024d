"""From held-out votes to the vote that meets a false-alarm rate or a recall."""

import numpy as np

from ensembles.decision.held_out import ScoredRows, extrapolation


def decided_classes(
    risks: np.ndarray, positive: int, threshold: float | None, weights: np.ndarray
) -> np.ndarray:
    """Return each row's class: by the threshold or, without one, by the greatest weighted risk."""
    if threshold is None:
        return np.asarray(np.argmax(risks * weights, axis=1))
    return np.where(risks[:, positive] > threshold, positive, 1 - positive)


def exceeded_by(scores: np.ndarray, weights: np.ndarray, share: float) -> float:
    """Return the least of ``scores`` that a new score is expected to exceed at most this often.

    A new row is as likely to fall in any of the n + 1 gaps between n old ones.
    """
    order = np.argsort(-scores)
    unit = weights.mean()
    exceeding = (np.cumsum(weights[order]) - weights[order] + unit) / (weights.sum() + unit)
    return float(scores[order[max(int(exceeding.searchsorted(share + 1e-12)) - 1, 0)]])


def vote_cut(
    full: ScoredRows, half: ScoredRows, positive: int, share: float, missed: bool, n_members: int
) -> float:
    """Return the vote that ``share`` of new negatives exceed or, if ``missed``, of positives miss.

    Held-out votes have tails that are too wide, so the cut is extrapolated as ``HeldOut`` explains.
    """
    sign, cuts, samples = -1 if missed else 1, [], []
    for rows in (full, half):
        counted = (rows.labels == positive) == missed
        if not counted.any():
            raise ValueError("No row could be held out to set the threshold on; more are needed.")
        samples.append(sample := ScoredRows(*(part[counted] for part in rows)))
        cuts.append(sign * exceeded_by(sign * sample.votes[:, positive], sample.weights, share))
    step = extrapolation(samples[0], samples[1], n_members)
    cut = float(np.clip(cuts[0] + step * (cuts[0] - cuts[1]), 0, 1))
    return cut + sign * 1e-9  # a vote equal to the cut is no false alarm, and no miss
