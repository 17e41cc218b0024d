"""What each column's values were like in training."""

from typing import NamedTuple, Self

import numpy as np

from trees.typing import State

_SAMPLE, _HISTOGRAM_SAMPLE = 256, 2048
_HISTOGRAM_CELLS = 2**21  # a very wide table gets fewer rows
N_CUTS = 9
_CELLS_AT_ONCE = 2**17  # these stay in the cache, so that the table is fetched from memory once


class Profile(NamedTuple):
    """A figure for each column. Those that need a known value are NaN where there was none.

    ``cuts`` and ``counts`` are a histogram of a sample, with a column for each column. The cuts of
    numbers are their deciles, and those of text are the codes of its commonest levels.
    """

    low: np.ndarray
    high: np.ndarray
    usual_low: np.ndarray  # nine in ten values lie between these two
    usual_high: np.ndarray
    missing: np.ndarray  # the share of the rows
    new: np.ndarray  # the share of the known values that is expected to be new levels
    cuts: np.ndarray
    counts: np.ndarray  # see ``histogram``

    @classmethod
    def of(cls, values: np.ndarray, is_text: np.ndarray) -> Self:
        """Describe encoded rows."""
        low, high = np.full((2, values.shape[1]), np.nan)
        n_missing, new = np.zeros((2, values.shape[1]))
        step = max(_CELLS_AT_ONCE // values.shape[1], 64)
        for start in range(0, len(values), step):
            block = np.asfortranarray(values[start : start + step])
            least = block.min(axis=0)
            if np.isnan(least).any():
                least = np.fmin.reduce(block, axis=0)
                n_missing += np.isnan(block).sum(axis=0)
            low, high = np.fmin(low, least), np.fmax(high, np.fmax.reduce(block, axis=0))
        sample = sample_of(
            values, np.clip(_HISTOGRAM_CELLS // values.shape[1], _SAMPLE, _HISTOGRAM_SAMPLE)
        )
        cuts = quantiles(sample, tuple(np.arange(1, N_CUTS + 1) / (N_CUTS + 1)))
        for j in np.flatnonzero(is_text):
            counts = np.bincount(values[:, j][~np.isnan(values[:, j])].astype(np.intp))
            new[j] = (counts == 1).sum() / counts.sum() if counts.any() else 1  # Good and Turing
            commonest = np.argsort(-counts, kind="stable")[:N_CUTS]
            cuts[:, j] = np.pad(commonest, (0, N_CUTS - len(commonest)), constant_values=-1)
        usual_low, usual_high = quantiles(sample_of(values), (0.05, 0.95))
        missing, counts = n_missing / len(values), histogram(sample, cuts, is_text)
        return cls(low, high, usual_low, usual_high, missing, new, cuts, counts)

    def to_state(self) -> State:
        """Return the figures by name."""
        return {name: figures.tolist() for name, figures in self._asdict().items()}

    @classmethod
    def from_state(cls, state: State, n_columns: int) -> Self:
        """Rebuild what ``to_state`` returned, trusting none of it."""
        figures = [np.array(state[name], dtype=np.float64) for name in cls._fields]
        heights = {"cuts": (N_CUTS,), "counts": (N_CUTS + 2,)}
        shapes = [(*heights.get(name, ()), n_columns) for name in cls._fields]
        if [each.shape for each in figures] != shapes or not (figures[-1] >= 0).all():
            raise ValueError("its columns' ranges are described inconsistently")
        return cls(*figures)


def histogram(values: np.ndarray, cuts: np.ndarray, is_text: np.ndarray) -> np.ndarray:
    """Count each column's values up to each cut, or of each level; then the others and the gaps.

    A value that is several cuts has a bin of its own, apart from the lower values.
    """
    ends = cuts.copy()
    ends[:-1] = np.where(cuts[:-1] == cuts[1:], np.nextafter(cuts[:-1], -np.inf), cuts[:-1])
    numbers = np.diff([(values <= end).sum(axis=0) for end in ends], axis=0, prepend=0)
    if is_text.any():
        levels = values[:, is_text]
        numbers[:, is_text] = [(levels == code).sum(axis=0) for code in cuts[:, is_text]]
    gaps = np.isnan(values).sum(axis=0)
    return np.vstack([numbers, len(values) - numbers.sum(axis=0) - gaps, gaps])


def sample_of(values: np.ndarray, n_rows: int = _SAMPLE) -> np.ndarray:
    """Return some rows from all over a table, in step with no cycle that it may have."""
    if len(values) <= n_rows:
        return values
    golden = np.arange(n_rows) * 0.6180339887498949 % 1
    return values[(golden * len(values)).astype(np.intp)]


def quantiles(sample: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
    """Return a row for each share, with each column's quantile of its known values."""
    last = np.maximum((~np.isnan(sample)).sum(axis=0) - 1, 0)
    places = np.rint(np.outer(shares, last)).astype(np.intp)
    return np.take_along_axis(np.sort(sample, axis=0), places, axis=0).astype(np.float64)
