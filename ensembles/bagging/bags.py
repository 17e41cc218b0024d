"""Drawing bags. They are drawn class by class, so that none lacks the rare class."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from trees.data.training import Bag, BagRun, Training
from trees.engine.rng import new_state
from trees.engine.sampling import Pool, draw_bags
from trees.sizes import MAJORITY_RATIO, MAX_DRAWS

BAGS_AT_ONCE = 10  # for one call of a kernel, between which Ctrl-C is heard


class BagDesign(NamedTuple):
    """What a bag holds of each class."""

    balanced: bool  # whether the classes are weighted to parity, or as in the training rows
    tilt: float  # away from parity: a class with r times the draws weighs r ** tilt times as much
    majority_ratio: float  # the most draws from a class for each row of the rarest
    max_draws: float  # shared evenly among the classes
    spare_ratio: float  # the most spare rows for each draw

    @classmethod
    def classic(cls, balanced: bool, resampled: bool) -> "BagDesign":
        """Return a bootstrap or, if ``balanced`` without a sampler, the rarest class's size."""
        return cls(balanced, 0.0, 1.0 if balanced and not resampled else np.inf, np.inf, 0.0)

    @classmethod
    def budgeted(cls, balanced: bool, resampled: bool) -> "BagDesign":
        """Return richer but capped bags, with spare rows."""
        tilt, ratio = (1 / 3, MAJORITY_RATIO) if balanced and not resampled else (0.0, np.inf)
        return cls(balanced, tilt, ratio, MAX_DRAWS, 0.5)

    def draws(self, sizes: np.ndarray) -> np.ndarray:
        """Return the number of draws from classes of these sizes."""
        fewest, most = sizes[sizes > 0].min(), self.max_draws / len(sizes)
        # Past half its part, more of a common class pays only if the rarest can keep up.
        limit = min(self.majority_ratio * fewest, max(most / 2, min(fewest, most)))
        return np.minimum(sizes, np.ceil(limit)).astype(np.int64)

    def masses(self, training: Training, n_draws: np.ndarray) -> np.ndarray:
        """Return each class's weight in a bag, on a scale where a rare row counts about once."""
        if self.balanced:
            fewest = n_draws[n_draws > 0].min()
            return np.asarray(fewest * (n_draws / fewest) ** self.tilt * training.class_factors)
        return np.asarray(
            training.class_totals * (n_draws / training.class_totals).max() * training.class_factors
        )


class Bags(NamedTuple):
    """The source of one fit's bags. ``order`` lists the rows by class, and at random within one."""

    training: Training
    order: np.ndarray
    design: BagDesign
    sampler: BaseEstimator | None
    folds: np.ndarray | None = None  # to hold out, where other models hold out the same
    watched: np.ndarray = np.empty(0, dtype=np.intp)  # rows whose held-out voters are recorded

    @classmethod
    def of(
        cls,
        training: Training,
        design: BagDesign,
        sampler: BaseEstimator | None,
        rng: np.random.Generator,
    ) -> "Bags":
        """Return bags from all the training rows."""
        return cls(
            training,
            training.in_class_order(rng.permutation(len(training.labels))),
            design,
            sampler,
        )

    def within(self, allowed: np.ndarray) -> "Bags":
        """Return bags from the rows that a mask allows."""
        return self._replace(order=self.order[allowed[self.order]])

    def capped(self, max_draws: float) -> "Bags":
        """Return bags of up to so many draws."""
        return self._replace(design=self.design._replace(max_draws=max_draws))

    def first_rows(self, n: int) -> np.ndarray:
        """Return up to ``n`` random rows of each class."""
        labels = self.training.labels[self.order]
        return np.asarray(self.order[np.arange(len(labels)) - labels.searchsorted(labels) < n])

    def draw(self, alphas: Sequence[float], seed: int) -> Iterator[Bag]:
        """Yield a bag for each α."""
        for training, rows, draws, masses, (alpha,), _ in self._runs(alphas, seed, 1):
            yield Bag(training, rows, draws, masses, float(alpha))

    def draw_runs(self, alphas: Sequence[float], seed: int) -> Iterator[BagRun]:
        """Yield the same bags, as the sampler leaves them. Without one, several come at once."""
        if self.sampler is None:
            return self._runs(alphas, seed, BAGS_AT_ONCE)
        drawn = enumerate(self.draw(alphas, seed))
        return (BagRun.of(self.resampled(bag, seed + i)) for i, bag in drawn)

    def _runs(self, alphas: Sequence[float], seed: int, size: int) -> Iterator[BagRun]:
        training, rows, design = self.training, self.order, self.design
        starts = np.searchsorted(training.labels[rows], np.arange(len(training.classes) + 1))
        n_draws = design.draws(np.diff(starts))
        n_spare = np.ceil(design.spare_ratio * n_draws).astype(np.int64)
        masses, state = design.masses(training, n_draws), new_state(seed)
        groups = np.empty(0, dtype=np.int64) if training.groups is None else training.groups[rows]
        pool = Pool(rows, starts, groups, np.zeros(len(rows), dtype=np.int32))
        most_rows = int(n_draws.sum() + n_spare.sum())
        for first in range(0, len(alphas), size):
            some = np.array(alphas[first : first + size], dtype=np.float64)
            drawn, draws = np.empty((2, len(some) * most_rows), dtype=np.int64)
            starts = np.zeros(len(some) + 1, dtype=np.int64)
            draw_bags(pool, n_draws, n_spare, drawn, draws, starts, state)
            yield BagRun(training, drawn[: starts[-1]], draws[: starts[-1]], masses, some, starts)

    def resampled(self, bag: Bag, seed: int) -> Bag:
        """Return a bag as the sampler, if there is one, leaves it."""
        if self.sampler is None:
            return bag
        from ensembles.bagging.resampling import resample  # imbalanced-learn is slow to import

        return resample(bag, self.sampler, seed)


def drawn_rows(bag: Bag) -> tuple[np.ndarray, np.ndarray]:
    """Return a bag's drawn rows, and their weights."""
    drawn = bag.draws > 0
    rows = bag.rows[drawn]
    labels, weights = bag.training.labels[rows], bag.training.weights[rows] * bag.draws[drawn]
    return rows, weights * (bag.masses[labels] / np.bincount(labels, weights)[labels])


def untouched_rows(bag: Bag) -> np.ndarray:
    """Return the rows that are neither in a bag nor in a group with one that is."""
    groups = bag.training.groups
    units = np.arange(len(bag.training.labels)) if groups is None else groups
    untouched = np.ones(len(units), dtype=bool)
    untouched[units[bag.rows]] = False
    return np.flatnonzero(untouched[units])
