"""How well scores rank one class above the rest.

scikit-learn gives the same values, but its input checks take longer than fitting a small tree.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np


class Ranking(NamedTuple):
    """The weight of the positive and of the negative rows at each score, from the lowest up."""

    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of_scores(cls, scores: np.ndarray, is_positive: np.ndarray, weights: np.ndarray) -> Self:
        """Rank rows by any scores. Equal scores share a place."""
        order = np.argsort(scores)
        ranks = np.cumsum(np.append(False, np.diff(scores[order]) > 0))
        return cls.of_ranks(ranks, is_positive[order], weights[order])

    @classmethod
    def of_ranks(
        cls, ranks: np.ndarray, is_positive: np.ndarray, weights: np.ndarray | float = 1.0
    ) -> Self:
        """Rank rows whose scores are small whole numbers, without sorting."""
        positives = np.bincount(ranks, weights * is_positive)
        return cls(positives, np.bincount(ranks, weights * ~is_positive))

    def auroc(self) -> float:
        """Return the chance that a positive row outranks a negative one; a tie counts a half."""
        outranked = self.negatives.cumsum() - self.negatives / 2
        return float(self.positives @ outranked / (self.positives.sum() * self.negatives.sum()))

    def average_precision(self) -> float:
        """Return the mean, over the positive rows, of the precision at each one's score."""
        positives, alerts = self.positives[::-1], (self.positives + self.negatives)[::-1].cumsum()
        return float(positives @ (positives.cumsum() / alerts.clip(1e-300)) / positives.sum())


def mean_auroc(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """Return the AUROC of each class against the rest, averaged; NaN without two classes."""
    return mean_over_classes(Ranking.auroc, scores, labels, weights)


def mean_over_classes(
    measure: Callable[[Ranking], float], scores: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> float:
    """Return the same for any measure. Of two classes, only the second is judged."""
    present = np.flatnonzero(np.bincount(labels))
    if len(present) < 2:
        return np.nan
    judged = present[1:] if scores.shape[1] == 2 else present
    areas = [measure(Ranking.of_scores(scores[:, c], labels == c, weights)) for c in judged]
    return float(np.mean(areas))
