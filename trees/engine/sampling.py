"""Drawing rows for bags, and dealing groups to folds."""

from typing import NamedTuple

import numpy as np

from trees.engine.compile import kernel, routine
from trees.engine.rng import below, fraction, mix, next_key

GROUP_SHARE = 0.632  # of the groups are open to a bag: a bootstrap's share
MAX_TRIES = 50  # at a row of an open group; if all of a class's groups are closed, the last stands


class Pool(NamedTuple):
    """The rows that bags are drawn from, by class and at random within a class."""

    rows: np.ndarray
    class_starts: np.ndarray
    groups: np.ndarray  # of these rows; empty if there are none
    n_drawn: np.ndarray  # how often each has been drawn for this bag; all zero between calls


@kernel
def draw_bags(
    pool: Pool,
    n_draws: np.ndarray,
    n_spare: np.ndarray,
    rows: np.ndarray,
    draws: np.ndarray,
    starts: np.ndarray,
    state: np.ndarray,
) -> None:
    """Lay bags end to end in ``rows`` and ``draws``, and note where each of them ends."""
    for bag in range(len(starts) - 1):
        at = starts[bag]
        starts[bag + 1] = at + _draw_bag(pool, n_draws, n_spare, rows[at:], draws[at:], state)


@routine
def _draw_bag(
    pool: Pool,
    n_draws: np.ndarray,
    n_spare: np.ndarray,
    rows: np.ndarray,
    draws: np.ndarray,
    state: np.ndarray,
) -> int:
    """Draw each class's rows with replacement, then add spare rows; return the bag's size.

    Draws come from the open groups and spare rows from the others. The cost goes with the size of
    the bag, not with that of the pool.
    """
    key, n = next_key(state), 0
    for c in range(len(n_draws)):
        start, first = pool.class_starts[c], n
        size = pool.class_starts[c + 1] - start
        for _ in range(n_draws[c]):
            at = start
            for _ in range(MAX_TRIES):
                at = start + below(state, size)
                if len(pool.groups) == 0 or _is_open(pool.groups[at], key):
                    break
            rows[n] = at
            n += pool.n_drawn[at] == 0
            pool.n_drawn[at] += 1
        at, full = start + below(state, size), n + n_spare[c]
        for _ in range(size):
            if n == full:
                break
            if not (pool.n_drawn[at] or (len(pool.groups) and _is_open(pool.groups[at], key))):
                rows[n] = at
                n += 1
            at = at + 1 if at + 1 < start + size else start
        for i in range(first, n):
            at = rows[i]
            rows[i], draws[i] = pool.rows[at], pool.n_drawn[at]
            pool.n_drawn[at] = 0
    return n


@routine
def _is_open(group: int, key: np.uint64) -> bool:
    return fraction(mix(key, group)) < GROUP_SHARE


@kernel
def deal_to_lightest(
    order: np.ndarray, rarest: np.ndarray, counts: np.ndarray, loads: np.ndarray, folds: np.ndarray
) -> None:
    """Give each group in turn to the fold with the fewest rows of the group's ``rarest`` class.

    ``loads`` holds each fold's rows by class and last in all, which settles ties.
    """
    for group in order:
        c, best = rarest[group], 0
        for fold in range(len(loads)):
            if (loads[fold, c], loads[fold, -1]) < (loads[best, c], loads[best, -1]):
                best = fold
        folds[group] = best
        for c in range(counts.shape[1]):
            loads[best, c] += counts[group, c]
            loads[best, -1] += counts[group, c]
