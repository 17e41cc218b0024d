"""The inner splits that the parts of one model share, so that their predictions can be blended."""

from typing import NamedTuple, Self

import numpy as np

from trees import sizes
from trees.data.folds import Split
from trees.data.training import Training


class Drawn(NamedTuple):
    """Some rows, with weights that make up for those of their class that were not drawn."""

    rows: np.ndarray
    weights: np.ndarray


class InnerSplits(NamedTuple):
    """A part fits a copy of itself for each split, and the mean of the ``final`` ones predicts.

    Without times, the splits are folds and all are final. With times, they are windows of later
    rows, and then one final split that trains on every row. ``scored`` are the rows that get a
    held-out prediction: on a large table, not all of a common class.
    """

    splits: list[Split]
    final: list[int]
    folds: np.ndarray  # the split that tests each row, or −1
    weights: np.ndarray  # for fitting, on a scale where a row of the rarest class counts about once
    scored: Drawn

    @classmethod
    def of(cls, training: Training, n_scored: int, rng: np.random.Generator) -> Self:
        """Split the rows, of which at most ``n_scored`` of any class are to be scored."""
        n_rows, counts = len(training.labels), training.class_counts
        if training.time is None:
            n_folds = 10 if n_rare(training) < sizes.TEN_FOLDS_BELOW else 5
            folds = training.folds(slice(None), n_folds, rng)
            splits = [Split(folds != fold, folds == fold) for fold in range(folds.max() + 1)]
            final = list(range(len(splits)))
        else:
            everything = Split(np.ones(n_rows, dtype=bool), np.zeros(n_rows, dtype=bool))
            splits, folds = [*training.forward_splits, everything], np.full(n_rows, -1, np.int32)
            for fold, split in enumerate(splits):
                folds[split.test] = fold
            final = [len(splits) - 1]
        rarest = counts.argmin()
        weights = training.weights * (counts[rarest] / training.class_totals[rarest])
        scored = draw_rows(np.flatnonzero(folds >= 0), training.labels, weights, n_scored, rng)
        return cls(splits, final, folds, weights, scored)

    @property
    def usable(self) -> np.ndarray:
        """Whether each split may learn from the held-out residuals of each other one."""
        others = ~np.eye(len(self.splits), dtype=bool)
        return others if len(self.final) > 1 else np.tril(others)

    def prevalence_shifts(self, training: Training) -> np.ndarray | float:
        """Return what the scored rows' logits would gain from the final fit's prevalence.

        With times, the final fit has seen a change that the others have not. Uncorrected, the
        offsets that are fitted to their predictions would count that change a second time.
        """
        if training.time is None:
            return 0.0
        n_classes = len(training.classes)
        totals = [
            np.bincount(training.labels, self.weights * s.train, n_classes) for s in self.splits
        ]
        logs = np.log(np.clip(totals, 0.1, None))
        shifts = (logs[-1] - logs)[self.folds[self.scored.rows]]
        return np.asarray(shifts - shifts[:, :1])


def n_rare(training: Training) -> int:
    """Return the rows outside the commonest class, which bound what a model can learn."""
    counts = training.class_counts
    return int(counts.sum() - counts.max())


def most_drawn(training: Training) -> int:
    """Return how many rows of a common class a model needs to learn from."""
    return max(sizes.MIN_DRAWN, sizes.DRAWN_PER_RARE_ROW * n_rare(training))


def draw_rows(
    rows: np.ndarray, labels: np.ndarray, weights: np.ndarray, most: int, rng: np.random.Generator
) -> Drawn:
    """Keep about ``most`` of ``rows`` in each class that has more."""
    chances = np.minimum(most / np.bincount(labels[rows]).clip(1), 1.0)
    if (chances < 1).any():
        rows = rows[rng.random(len(rows)) < chances[labels[rows]]]
    return Drawn(rows, weights[rows] / chances[labels[rows]])
