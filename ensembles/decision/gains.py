"""What each column gains on held-out rows: how much their loss rises when it is shuffled.

A row takes the value of another that the same members never saw, so a column of noise gains 0 on
average, however many values it has and however often trees test it.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from trees.data.training import Training

FEWEST_PER_CLASS, USUAL_PER_CLASS = 30, 400  # rows that are shuffled, if the class has as many
MAX_CELLS = 2**21  # columns times rows times classes
BOLDNESS = 0.5
"""A factor on the logits. At 1, a column whose twin is in the model would gain nothing; near 0,
neither would one that only corrects another."""


class Shuffled(NamedTuple):
    """Held-out logits by switch, row and class: as they are, then with each column shuffled."""

    rows: np.ndarray
    logits: np.ndarray


class Gains(NamedTuple):
    """Each column's share of the gain, and from 0 to 1 how far its gain is beyond chance."""

    shares: np.ndarray
    evidence: np.ndarray

    @classmethod
    def of(cls, parts: Sequence[Shuffled], training: Training) -> Self:
        """Measure the rise in the Brier score, with all classes weighing the same."""
        rows = np.concatenate([part.rows for part in parts])
        logits = np.concatenate([part.logits.transpose(2, 0, 1) for part in parts], axis=2)
        labels, weights = training.labels[rows], training.weights[rows]
        weights = weights / np.bincount(labels, weights)[labels]
        weights /= weights.sum() or 1.0
        logits -= (logits[:, 0] * weights).sum(axis=1)[:, None, None]
        logits -= logits.max(axis=0)
        errors = np.exp(BOLDNESS * logits, out=logits)
        errors /= errors.sum(axis=0)
        errors -= (labels == np.arange(len(errors))[:, None])[:, None]
        losses = np.square(errors, out=errors).sum(axis=0)
        rises = losses[1:] - losses[0]
        gains = (rises * weights).sum(axis=1)
        noise = np.sqrt(np.square((rises - gains[:, None]) * weights).sum(axis=1)) + 1e-12
        # The greatest of this many gains of pure noise is about this many standard errors.
        by_chance = max(np.sqrt(2 * np.log(len(gains))), 2.5)
        excess = np.maximum(gains / noise - 1, 0) ** 4
        evidence = excess / (excess + (by_chance - 1) ** 4)
        return cls(as_shares(np.maximum(gains, 0) * evidence), evidence)


def rows_to_shuffle(training: Training, held_out: np.ndarray) -> np.ndarray:
    """Return places in ``held_out``, in random order: enough of each class, and few beside a fit.

    The draw has a seed of its own, so that it changes no other random choice.
    """
    counts, labels = training.class_counts, training.labels[held_out]
    n_rare, n_classes = counts.sum() - counts.max(), len(counts)
    wanted = (2 * USUAL_PER_CLASS + n_rare // 10) // n_classes
    affordable = MAX_CELLS // (len(training.schema.names) * n_classes**2)
    most = max(min(2 * n_rare, wanted, affordable), FEWEST_PER_CLASS)
    rng = np.random.default_rng(0)
    chances = most / np.bincount(labels).clip(1)
    return rng.permutation(np.flatnonzero(rng.random(len(labels)) < chances[labels]))


def as_shares(figures: np.ndarray) -> np.ndarray:
    """Return figures that sum to 1, unless all are 0."""
    return figures / figures.sum() if figures.any() else figures
