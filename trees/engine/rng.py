"""Random numbers for kernels: SplitMix64, its state in an array that the caller owns."""

import numpy as np

from trees.engine.compile import routine
from trees.engine.sums import total

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


def new_state(seed: int) -> np.ndarray:
    """Return the state of a generator."""
    return np.array([seed], dtype=np.uint64)


@routine
def mix(key: np.uint64, number: int) -> np.uint64:
    """Return a hash of ``key`` and ``number``."""
    z = key + np.uint64(number + 1) * _STEP
    z = (z ^ (z >> np.uint64(30))) * _FIRST
    z = (z ^ (z >> np.uint64(27))) * _SECOND
    return z ^ (z >> np.uint64(31))


@routine
def fraction(bits: np.uint64) -> float:
    """Return a hash as a number in [0, 1)."""
    return float(np.int64(bits >> np.uint64(11))) * 2.0**-53


@routine
def next_key(state: np.ndarray) -> np.uint64:
    """Return 64 random bits."""
    state[0] += _STEP
    return mix(state[0], 0)


@routine
def uniform(state: np.ndarray) -> float:
    """Return a number in [0, 1)."""
    return fraction(next_key(state))


@routine
def below(state: np.ndarray, n: int) -> int:
    """Return an integer in [0, n)."""
    return int(uniform(state) * n)


@routine
def by_weight(state: np.ndarray, weights: np.ndarray) -> int:
    """Return an index with a chance proportional to its weight; 0 if all weights are 0."""
    left, chosen = total(weights) * uniform(state), 0
    for i in range(len(weights)):
        if weights[i] > 0.0:
            left, chosen = left - weights[i], i
            if left < 0.0:
                break
    return chosen


@routine
def shuffle_next(state: np.ndarray, items: np.ndarray, position: int) -> int:
    """Swap a random one of the items from ``position`` on into that place, and return it."""
    other = position + below(state, len(items) - position)
    items[position], items[other] = items[other], items[position]
    return items[position]
