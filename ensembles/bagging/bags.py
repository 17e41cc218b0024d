"""Drawing bags. They are drawn class by class, so that none lacks the rare class."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from trees.data.training import Bag, Training
from trees.engine.rng import new_state
from trees.engine.sampling import Pool, draw_bag
from trees.sizes import MAJORITY_RATIO, MAX_DRAWS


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

    def draw(self, alphas: Sequence[float], seed: int) -> Iterator[Bag]:
        """Yield a bag for each α."""
        training, rows, design = self.training, self.order, self.design
        starts = np.searchsorted(training.labels[rows], np.arange(len(training.classes) + 1))
        n_draws = design.draws(np.diff(starts))
        n_spare = np.ceil(design.spare_ratio * n_draws).astype(np.int64)
        masses, state = design.masses(training, n_draws), new_state(seed)
        groups = np.empty(0, dtype=np.int64) if training.groups is None else training.groups[rows]
        pool = Pool(rows, starts, groups, np.zeros(len(rows), dtype=np.int32))
        for alpha in alphas:
            drawn, draws = np.empty((2, n_draws.sum() + n_spare.sum()), dtype=np.int64)
            n = draw_bag(pool, n_draws, n_spare, drawn, draws, state)
            yield Bag(training, drawn[:n], draws[:n], masses, alpha)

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
