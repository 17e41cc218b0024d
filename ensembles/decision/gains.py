"""What each column gains on held-out rows: how much their loss rises when it is shuffled.

A row swaps its value with a row of another class that the same members never saw. A column of noise
then gains 0 on average, however many values it has and however often trees test it.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from trees.data.training import Training
from trees.sizes import MANY_CLASSES

FEWEST_PER_CLASS = 20  # rows that are shuffled, if the class has as many and classes are not many
LEAST_LUCK = 0.5  # standard errors, which are taken off every gain
MAX_CELLS = 2**21  # columns times rows times classes


class Shuffled(NamedTuple):
    """Held-out logits by switch, row and class: as they are, then with each column shuffled."""

    rows: np.ndarray
    logits: np.ndarray


class Gains(NamedTuple):
    """Each column's share of the gain, and from 0 to 1 how far its gain is beyond chance.

    The ``evidence`` is a half where the gain is as large as a typical column's standard error.
    """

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
        errors = np.exp(logits, out=logits)
        errors /= errors.sum(axis=0)
        errors -= (labels == np.arange(len(errors))[:, None])[:, None]
        losses = np.square(errors, out=errors).sum(axis=0)
        rises = losses[1:] - losses[0]
        gains = (rises * weights).sum(axis=1)
        # The two rows of a swap tell the same, so their errors add up.
        noise = np.sqrt(2 * np.square((rises - gains[:, None]) * weights).sum(axis=1)) + 1e-12
        # Among many columns some noise is always lucky, so more standard errors are taken off:
        # but not so many that a table of weak columns is left with none.
        luck = min(np.sqrt(2 * np.log(len(gains))) - 2, (gains / noise).max() / 3)
        sure = np.maximum(gains - max(luck, LEAST_LUCK) * noise, 0.0)
        return cls(as_shares(sure), sure**2 / (sure**2 + np.mean(noise**2)))


def rows_to_shuffle(training: Training, held_out: np.ndarray, budget: int) -> np.ndarray:
    """Return about ``budget`` places in ``held_out`` at most, shared evenly among the classes.

    Two classes come one after the other, so that swapping the halves pairs unlike rows. More come
    in random order. The draw has a seed of its own, so that it changes no other random choice.
    """
    counts, labels = training.class_counts, training.labels[held_out]
    n_rare, n_classes = counts.sum() - counts.max(), len(counts)
    affordable = MAX_CELLS // (len(training.schema.names) * n_classes)
    n_rows = min(2 * n_rare, budget + n_rare // 10, affordable)
    rng = np.random.default_rng(0)
    fewest = FEWEST_PER_CLASS * min(MANY_CLASSES / n_classes, 1)
    chances = max(n_rows / n_classes, fewest) / np.bincount(labels).clip(1)
    places = rng.permutation(np.flatnonzero(rng.random(len(labels)) < chances[labels]))
    return places[np.argsort(labels[places], kind="stable")] if n_classes == 2 else places


def as_shares(figures: np.ndarray) -> np.ndarray:
    """Return figures that sum to 1, unless all are 0."""
    return figures / figures.sum() if figures.any() else figures
