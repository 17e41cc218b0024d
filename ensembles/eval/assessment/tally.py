"""Rows counted by score and outcome. Every figure is a function of such counts."""

from typing import NamedTuple, Self

import numpy as np

from ensembles.eval.metrics.calibration import logits_of


class Scored(NamedTuple):
    """One model's scores for one class. A row that was tested several times has several entries.

    The entries of a row share its weight, so that repeats do not count as more rows.
    """

    rows: np.ndarray
    scores: np.ndarray
    happened: np.ndarray
    weights: np.ndarray
    alerted: np.ndarray  # by the model's own rule
    amounts: np.ndarray

    def only(self, kept: np.ndarray) -> "Scored":
        """Return the entries of a mask."""
        return Scored(*(each[kept] for each in self))


class Tally(NamedTuple):
    """The weight at each score, from the highest down, with a row for each weighting of the rows.

    ``money`` is that of the positive rows.
    """

    scores: np.ndarray
    logits: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray
    money: np.ndarray

    @classmethod
    def exact(cls, scored: Scored) -> Self:
        """Count the rows as they are, at each different score."""
        negated, places = np.unique(-scored.scores, return_inverse=True)
        sums = (np.bincount(places, each)[None] for each in _counted(scored))
        return cls(-negated, logits_of(-negated), *sums)

    @classmethod
    def resampled(
        cls, scored: Scored, edges: np.ndarray, blocks: np.ndarray, draws: np.ndarray
    ) -> Self:
        """Count in bins. Each row of ``draws`` says how often each block of rows was drawn."""
        bins = len(edges) - np.searchsorted(edges, scored.scores, side="right")
        bins = (np.cumsum(np.bincount(bins) > 0) - 1)[bins]
        shape = draws.shape[1], bins.max() + 1
        cells = blocks[scored.rows] * shape[1] + bins
        sums = (
            draws @ np.bincount(cells, each, shape[0] * shape[1]).reshape(shape)
            if each.any()
            else np.zeros((len(draws), shape[1]))
            for each in _counted(scored)
        )
        sizes = np.bincount(bins, scored.weights)
        scores, logits = (
            np.bincount(bins, scored.weights * each) / sizes
            for each in (scored.scores, logits_of(scored.scores))
        )
        # Rounding must not move a bin of equal scores below the threshold that they equal.
        lowest = np.full(shape[1], np.inf)
        np.minimum.at(lowest, bins, scored.scores)
        return cls(np.maximum(scores, lowest), logits, *sums)

    def bin_edges(self, thresholds: np.ndarray) -> np.ndarray:
        """Return some 200 edges: close among the positive rows and the highest scores."""
        positives, negatives = self.positives[0], self.negatives[0]
        rows = positives + negatives
        tail = np.geomspace(min(1 / rows.sum(), 0.25), 0.25, 36)
        wanted = [
            (positives, np.linspace(0, 1, 60)),
            (negatives, tail),
            (rows, np.concatenate([tail, np.linspace(0.25, 1, 30), 1 - tail[::5]])),
        ]
        places = [np.searchsorted(each.cumsum(), shares * each.sum()) for each, shares in wanted]
        return np.union1d(self.scores.take(np.concatenate(places), mode="clip"), thresholds)


def _counted(scored: Scored) -> list[np.ndarray]:
    positives = scored.weights * scored.happened
    return [positives, scored.weights - positives, positives * scored.amounts]
