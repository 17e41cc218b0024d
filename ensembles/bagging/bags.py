"""Drawing bags. They are drawn class by class, so that none lacks the rare class."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from trees.data.training import Training
from trees.engine.compile import kernel
from trees.engine.rng import below, fraction, mix, new_state, next_key
from trees.estimators.budgeted import Bag

MAX_DRAWS = 24_000  # for a budgeted member
GROUP_SHARE = 0.632  # of the groups are open to a bag: a bootstrap's share


class Design(NamedTuple):
    """What a bag holds of each class."""

    balanced: bool  # whether the classes are weighted to parity, or as in the training rows
    tilt: float  # away from parity: a class with r times the draws weighs r ** tilt times as much
    majority_ratio: float  # the most draws from a class for each row of the rarest
    max_draws: float  # shared evenly among the classes
    spare_ratio: float  # the most spare rows for each draw

    @classmethod
    def of(cls, balanced: bool, resampled: bool, budgeted: bool) -> "Design":
        """Return the classic bags or, for budgeted members, richer but capped ones."""
        tilt, ratio = (1 / 3, 20.0) if budgeted else (0.0, 1.0)
        if resampled or not balanced:
            tilt, ratio = 0.0, np.inf
        return cls(balanced, tilt, ratio, *((MAX_DRAWS, 0.5) if budgeted else (np.inf, 0.0)))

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
            training.class_weights
            * (n_draws / training.class_weights).max()
            * training.class_factors
        )


def draw_bags(
    training: Training, pool: np.ndarray, design: Design, alphas: Sequence[float], seed: int
) -> Iterator[Bag]:
    """Yield a bag of ``pool``'s rows for each α. ``pool`` is shuffled, then put in class order."""
    starts = np.searchsorted(training.labels[pool], np.arange(len(training.classes) + 1))
    n_draws = design.draws(np.diff(starts))
    quotas = np.stack([n_draws, np.ceil(design.spare_ratio * n_draws)]).astype(np.int64)
    masses = design.masses(training, n_draws)
    groups = np.empty(0, dtype=np.int64) if training.groups is None else training.groups[pool]
    state, tally = new_state(seed), np.zeros(len(pool), dtype=np.int32)
    for alpha in alphas:
        rows, draws = np.empty((2, quotas.sum()), dtype=np.int64)
        n = _draw((pool, starts, groups), quotas, tally, (rows, draws), state)
        yield Bag(training, rows[:n], draws[:n], masses, alpha)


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


@kernel
def _draw(
    source: tuple, quotas: np.ndarray, tally: np.ndarray, bag: tuple, state: np.ndarray
) -> int:
    """Draw with replacement, then add spare rows; return the bag's size.

    Draws come from the open groups and spare rows from the others. The cost goes with the quotas,
    not with the pool. ``tally`` is all zero between calls.
    """
    (pool, starts, groups), (rows, draws) = source, bag
    key, n = next_key(state), 0
    for c in range(len(starts) - 1):
        start, size, first = starts[c], starts[c + 1] - starts[c], n
        for _ in range(quotas[0, c]):
            at = start
            for _ in range(50):  # if all of a class's groups are closed, the last try stands
                at = start + below(state, size)
                if len(groups) == 0 or fraction(mix(key, groups[at])) < GROUP_SHARE:
                    break
            rows[n] = at
            n += tally[at] == 0
            tally[at] += 1
        at, full = start + below(state, size), n + quotas[1, c]
        for _ in range(size):
            if n == full:
                break
            if not tally[at] and (
                len(groups) == 0 or fraction(mix(key, groups[at])) >= GROUP_SHARE
            ):
                rows[n] = at
                n += 1
            at = at + 1 if at + 1 < start + size else start
        for i in range(first, n):
            at = rows[i]
            rows[i], draws[i], tally[at] = pool[at], tally[at], 0
    return n
