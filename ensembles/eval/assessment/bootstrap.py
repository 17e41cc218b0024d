"""Resampling rows or groups. A row's repeats stay together, and all models get the same draws."""

import warnings
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import stats

from ensembles.eval.metrics.names import LEVEL
from trees.data.folds import group_numbers
from trees.logic import Examples
from trees.logic.query.database import Database

N_DRAWS = 1000
# More rows or groups are dealt at random into this many blocks, which are drawn in their place.
# The blocks are as independent as what they hold, so the variance is the same.
MOST_BLOCKS = 1000
_FEWEST = 5


class Bootstrap(NamedTuple):
    """Each row's block, and how often each resample draws each block. The first draws each once.

    Percentiles of few cases lie too close together, so their distances are multiplied by
    ``widening``, as Student's interval is wider than the normal one.
    """

    blocks: np.ndarray
    draws: np.ndarray
    widening: float

    @classmethod
    def of(
        cls, among: np.ndarray, happened: np.ndarray, groups: np.ndarray | None, seed: int
    ) -> Self:
        """Resample the groups of a mask of rows or, without two groups, the rows themselves."""
        rng, units = np.random.default_rng(seed), np.arange(among.sum())
        if groups is not None and (codes := pd.factorize(groups[among])[0]).any():
            units = codes
        n_units = int(units.max()) + 1
        n_blocks, blocks = min(n_units, MOST_BLOCKS), np.zeros(len(among), np.intp)
        blocks[among] = rng.permutation(n_units)[units] % n_blocks
        drawn = rng.multinomial(n_blocks, np.full(n_blocks, 1 / n_blocks), N_DRAWS)
        n_rare = min(len(np.unique(units[happened[among] == each])) for each in (True, False))
        n = max(min(n_units, max(n_rare or n_units, _FEWEST)), 2)
        widening = stats.t.isf(LEVEL / 2, n - 1) / stats.norm.isf(LEVEL / 2) * np.sqrt(n / (n - 1))
        return cls(blocks, np.vstack([np.ones(n_blocks), drawn]), float(widening))

    def interval(self, values: np.ndarray) -> np.ndarray:
        """Return a row of lower and a row of upper ends, from a row of figures for each draw."""
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of all NaN
            ends = np.nanquantile(values[1:], [LEVEL / 2, 1 - LEVEL / 2], axis=0)
        low, high = (ends - values[0]) * self.widening
        return values[0] + np.array([np.minimum(low, 0), np.maximum(high, 0)])


def entities_of(X: pd.DataFrame | Examples) -> np.ndarray | None:
    """Number each row of a log by its first entity, as one card's frauds are no separate events."""
    if not (isinstance(X, Examples) and isinstance(X.store, Database) and X.store.log):
        return None
    columns = next(iter(X.store.log.entities.values()))
    codes = pd.DataFrame({name: group_numbers(X.column(name)) for name in columns})
    numbers = codes.groupby(list(columns)).ngroup().to_numpy()
    return np.where((codes < 0).any(axis=1), len(X) + np.arange(len(X)), numbers)
