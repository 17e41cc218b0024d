"""From the members' votes to risks, and from risks to an alert threshold."""

from typing import NamedTuple

import numpy as np

FLOOR = 0.01  # added to a vote before its logarithm: one tree in a hundred
MIN_SLOPE, MAX_SLOPE = 0.02, 3.5  # strictly increasing, and never rounding to a risk of 0 or 1
MAX_ROWS = 5_000  # of one class, for fitting two or a few numbers


class HeldOut(NamedTuple):
    """Votes on training rows, by members that those rows neither grew nor chose."""

    votes: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    n_voters: np.ndarray


class RiskMap(NamedTuple):
    """risk ∝ exp(offset) · (vote + FLOOR) ** slope. With two classes, Platt's map on the logit."""

    slope: float
    offsets: np.ndarray

    def __call__(self, votes: np.ndarray) -> np.ndarray:
        odds = (votes + FLOOR) ** self.slope * np.exp(self.offsets)
        odds /= odds.sum(axis=1, keepdims=True)
        return odds


def fit_risk_map(held_out: HeldOut, priors: np.ndarray) -> RiskMap:
    """Fit by Newton's method. A weak prior, that the votes are right, covers for tiny classes."""
    votes, labels, weights, _ = _thinned(held_out)
    n_classes = len(priors)
    sizes = np.bincount(labels, weights, n_classes)
    means = (weights @ votes + 1.0 / n_classes) / (weights.sum() + 1.0)
    features = np.log(votes + FLOOR).T.copy()
    own = weights @ features[labels, np.arange(len(labels))]
    start = np.append(np.log(priors / means), 1.0)
    stiffness = np.append(np.full(n_classes, 0.02), 1.0)

    def measure(point: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(point[-1] * features + point[:-1, None])
        totals = odds.sum(axis=0)
        loss = weights @ np.log(totals) - point[-1] * own - sizes @ point[:-1]
        return loss + 0.5 * stiffness @ (point - start) ** 2, odds / totals

    point, (loss, risks) = start, measure(start)
    for _ in range(50):
        weighted = risks * weights
        mean_feature = (risks * features).sum(axis=0)
        spread = features - mean_feature
        expected = weighted.sum(axis=1)
        gradient = np.append(expected - sizes, weights @ mean_feature - own)
        gradient += stiffness * (point - start)
        hessian = np.diag(stiffness + np.append(expected, (weighted * spread**2).sum()))
        hessian[:-1, :-1] -= weighted @ risks.T
        hessian[-1, :-1] = hessian[:-1, -1] = (weighted * spread).sum(axis=1)
        if point[-1] == (MIN_SLOPE if gradient[-1] > 0 else MAX_SLOPE):  # the slope is pinned
            hessian[-1, :-1] = hessian[:-1, -1] = gradient[-1] = 0.0
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < 1e-3:
            break
        step /= max(1.0, np.abs(step).max() / 2)
        for _ in range(20):
            trial = point - step
            trial[-1] = min(max(trial[-1], MIN_SLOPE), MAX_SLOPE)
            trial_loss, risks = measure(trial)
            if trial_loss < loss:
                break
            step /= 2
        point, loss = trial, trial_loss
    return RiskMap(float(point[-1]), point[:-1] - point[:-1].max())


def sharpened_risk_map(
    panels: tuple[HeldOut, HeldOut], priors: np.ndarray, n_members: int
) -> RiskMap:
    """Return the map for the whole ensemble's votes, extrapolated as ``vote_cut`` explains.

    Noisy votes flatten the slope, and their far tails carry risk that smoother votes do not.
    """
    reach = _reach([panel.n_voters for panel in panels], n_members)
    samples = [_thinned(panel) for panel in panels]
    full, half = (fit_risk_map(sample, priors) for sample in samples)
    slope = float(np.clip(full.slope + reach * (full.slope - half.slope), MIN_SLOPE, MAX_SLOPE))
    offsets = full.offsets + reach * (full.offsets - half.offsets)
    for _ in range(5):  # until the extrapolated mean risks are the priors
        one, other = (np.log(w @ RiskMap(slope, offsets)(v) / w.sum()) for v, _, w, _ in samples)
        offsets = offsets + np.log(priors) - (one + reach * (one - other))
    return RiskMap(slope, offsets - offsets.max())


def _reach(n_voters: list[np.ndarray], n_members: int) -> float:
    """Return the step from all held-out voters to the ensemble, in steps from half of them."""
    full, half = (float(np.mean(1 / n)) for n in n_voters)
    return (full - 1 / n_members) / max(half - full, full / 2)


def _thinned(held_out: HeldOut) -> HeldOut:
    """Keep every k-th row of a large class, in order of its own vote, at k times the weight."""
    votes, labels, weights, n_voters = held_out
    sizes = np.bincount(labels, minlength=votes.shape[1])
    if sizes.max() <= MAX_ROWS:
        return held_out
    kept, scale = [], np.ones(len(sizes))
    for c in np.flatnonzero(sizes):
        rows, k = np.flatnonzero(labels == c), -(-sizes[c] // MAX_ROWS)
        kept.append(rows[np.argsort(votes[:, c][rows])[k // 2 :: k]])
        scale[c] = weights[rows].sum() / weights[kept[-1]].sum()
    rows = np.concatenate(kept)
    return HeldOut(votes[rows], labels[rows], weights[rows] * scale[labels[rows]], n_voters[rows])


def auroc(held_out: HeldOut) -> float:
    """Return the AUROC of each class against the rest, averaged; NaN if there is none."""
    votes, labels, weights, _ = held_out
    areas = []
    for c in range(votes.shape[1] == 2, votes.shape[1]):
        inside = labels == c
        if inside.any() and not inside.all():
            order = np.argsort(others := votes[~inside, c])
            below = np.append(0.0, np.cumsum(weights[~inside][order]))
            ranked, own = others[order], votes[inside, c]
            beaten = below[ranked.searchsorted(own)] + below[ranked.searchsorted(own, "right")]
            areas.append(np.average(beaten, weights=weights[inside]) / (2 * below[-1]))
    return float(np.mean(areas)) if areas else np.nan


def exceeded_by(scores: np.ndarray, weights: np.ndarray, share: float) -> float:
    """Return the least of ``scores`` that a new score is expected to exceed at most this often.

    A new row is as likely to fall in any of the n + 1 gaps between n old ones.
    """
    order = np.argsort(-scores)
    unit = weights.mean()
    exceeding = (np.cumsum(weights[order]) - weights[order] + unit) / (weights.sum() + unit)
    return float(scores[order[max(int(exceeding.searchsorted(share + 1e-12)) - 1, 0)]])


def vote_cut(
    panels: tuple[HeldOut, HeldOut], positive: int, share: float, missed: bool, n_members: int
) -> float:
    """Return the vote that ``share`` of new negatives exceed or, if ``missed``, of positives miss.

    A held-out row has fewer voters than a new one, so its vote is noisier and the tails are too
    wide, by an amount that goes with 1 / voters. ``panels`` holds the votes of all those voters and
    of half of them; the cut is extrapolated from these two to the whole ensemble.
    """
    sign, cuts, voters = -1 if missed else 1, [], []
    for votes, labels, weights, n_voters in panels:
        rows = (labels == positive) == missed
        if not rows.any():
            raise ValueError("No row could be held out to set the threshold on; more are needed.")
        cuts.append(sign * exceeded_by(sign * votes[rows, positive], weights[rows], share))
        voters.append(n_voters[rows])
    reach = _reach(voters, n_members)
    cut = float(np.clip(cuts[0] + reach * (cuts[0] - cuts[1]), 0, 1))
    return cut + sign * 1e-9  # a vote equal to the cut is no false alarm, and no miss
