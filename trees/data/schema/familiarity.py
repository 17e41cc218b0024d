"""Whether rows to be scored are like the training rows, column by column."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from trees.data.schema.profile import Profile, quantiles, sample_of

ENOUGH_ROWS = 20  # fewer can be unusual by chance
_NEARLY_ALL_NEW, _NEARLY_ALL_MISSING = 0.8, 0.98
_SEVERAL_ROWS, _MANY_NEW, _SELDOM_NEW = 5, 0.25, 0.02
_FEW_LEVELS = 10
_ORDINARY = 0.5  # with more new levels or gaps than this in training, nothing is sudden
_OUT_OF_RANGE = 0.3  # the share of a column's values, above which the column is out of range
_FALSE_WARNINGS = 0.01  # the chance of one in a batch like the training rows, however wide
_OTHER_SCALE = 3  # the factor between its median and the usual values that shows another unit

_allowed = ContextVar("allow_unfamiliar", default=False)


class UnfamiliarDataError(ValueError):
    """A column is empty or holds new levels in nearly all rows, which was not so in training."""


class UnfamiliarDataWarning(UserWarning):
    """A column lies outside its training range, or holds many new levels."""


@contextmanager
def allow_unfamiliar() -> Iterator[None]:
    """Score rows, in this thread, even if a whole column is new, empty or out of range.

    New levels, and words among numbers, count as missing. A wrong unit is still an error.

    Examples
    --------
    >>> import pandas as pd
    >>> from trees import C45Classifier
    >>> X = pd.DataFrame({"site": ["north", "south"] * 20, "age": range(40)})
    >>> model = C45Classifier().fit(X, X["age"] >= 30)
    >>> with allow_unfamiliar():
    ...     int(model.predict(X.assign(site="west")).sum())
    10
    """
    token = _allowed.set(True)
    try:
        yield
    finally:
        _allowed.reset(token)


def is_allowed() -> bool:
    """Tell whether ``allow_unfamiliar`` is in force."""
    return _allowed.get()


def check_columns(
    values: np.ndarray, n_new: np.ndarray, profile: Profile, names: Sequence[str]
) -> None:
    """Refuse columns that are new or empty. ``n_new`` counts the NaN that are new levels."""
    if len(values) < ENOUGH_ROWS or is_allowed():
        return
    sample = sample_of(values)
    gaps = np.isnan(sample).sum(axis=0)
    suspects = np.flatnonzero((gaps > len(sample) / 2) | (n_new >= ENOUGH_ROWS))
    faults = {j: _fault(values[:, j], int(n_new[j]), profile, j) for j in suspects.tolist()}
    found = [f"{names[j]!r} {fault}" for j, fault in faults.items() if fault]
    if found and not _varies_one_row(sample, profile):
        raise UnfamiliarDataError(
            f"Column {'; column '.join(found[:10])}. Correct the data or, to score such values as "
            "missing, use --allow-unfamiliar, or `with trees.allow_unfamiliar():` in Python."
        )


def warn_of_ranges(
    values: np.ndarray, profile: Profile, names: Sequence[str], ranged: np.ndarray
) -> None:
    """Warn of each of the ``ranged`` columns that is out of range."""
    for j in () if is_allowed() else out_of_range(values, profile, ranged)[:10]:
        warnings.warn(range_note(names[j], values, profile, j), UnfamiliarDataWarning, stacklevel=2)


def warn_of_new_levels(
    values: np.ndarray, n_new: np.ndarray, profile: Profile, names: Sequence[str]
) -> None:
    """Warn of each column with many new levels, where training gave no reason to expect them."""
    n_rows = len(values)
    sudden = (n_new >= max(_SEVERAL_ROWS, _MANY_NEW * n_rows)) & (profile.new < _SELDOM_NEW)
    if not sudden.any() or is_allowed() or _varies_one_row(sample_of(values), profile):
        return
    for j in np.flatnonzero(sudden)[:10].tolist():
        warnings.warn(
            f"Column {names[j]!r} holds levels that training never saw in {n_new[j]:,} of "
            f"{n_rows:,} rows. Are they spelt as they were?",
            UnfamiliarDataWarning,
            stacklevel=2,
        )


def out_of_range(values: np.ndarray, profile: Profile, ranged: np.ndarray) -> list[int]:
    """Return those of the ``ranged`` columns that as a whole lie outside their training range."""
    if len(values) < ENOUGH_ROWS:
        return []
    sample = sample_of(values)
    n_known = (~np.isnan(sample)).sum(axis=0)
    beyond = (sample < profile.low) | (sample > profile.high)
    (median,) = quantiles(sample, (0.5,))
    rescaled = (profile.usual_low > 0) & (
        (median < profile.usual_low / _OTHER_SCALE) | (median / _OTHER_SCALE > profile.usual_high)
    )
    n_beyond = beyond.sum(axis=0)
    outside = ranged & (n_beyond > _OUT_OF_RANGE * n_known)
    for j in np.flatnonzero(outside).tolist():
        n_trained = int(profile.counts[:-1, j].sum())
        chance = _chance_beyond(int(n_beyond[j]), int(n_known[j]), n_trained)
        outside[j] = chance * ranged.sum() < _FALSE_WARNINGS
    # An explainer repeats one row's value many times, which is one extreme and no more.
    return [
        j
        for j in np.flatnonzero(ranged & (outside | rescaled) & (n_known >= ENOUGH_ROWS)).tolist()
        if len(np.unique(sample[beyond[:, j] | rescaled[j], j])) >= ENOUGH_ROWS / 2
    ]


def _chance_beyond(n_beyond: int, n_new: int, n_trained: int) -> float:
    """Return a bound on the chance that so many new values, all alike, leave the training range.

    They would have to be the most extreme of all values, and can divide between the two ends in
    ``n_beyond`` + 1 ways.
    """
    return (n_beyond + 1) * math.comb(n_new, n_beyond) / math.comb(n_new + n_trained, n_beyond)


def range_note(name: str, values: np.ndarray, profile: Profile, j: int) -> str:
    """Return the sentence that says that a column is out of range."""
    low, high = quantiles(sample_of(values)[:, [j]], (0.05, 0.95))[:, 0]
    return (
        f"Column {name!r} lies outside its training range: most values are {low:.4g} to "
        f"{high:.4g}, against {profile.usual_low[j]:.4g} to {profile.usual_high[j]:.4g} in "
        "training. Is it in another unit?"
    )


def _fault(column: np.ndarray, n_new: int, profile: Profile, j: int) -> str | None:
    n_filled = int((~np.isnan(column)).sum()) + n_new
    if n_new >= max(ENOUGH_ROWS, _NEARLY_ALL_NEW * n_filled) and profile.new[j] < _ORDINARY:
        return f"holds levels that training never saw in {n_new:,} of {len(column):,} rows"
    if n_new >= max(ENOUGH_ROWS, _MANY_NEW * n_filled) and _lacks_a_level(column, profile, j):
        return (
            f"holds levels that training never saw in {n_new:,} of {len(column):,} rows, and "
            "lacks one that it did see, which may be spelt otherwise"
        )
    if n_filled <= (1 - _NEARLY_ALL_MISSING) * len(column) and profile.missing[j] < _ORDINARY:
        return (
            f"is empty in {len(column) - n_filled:,} of {len(column):,} rows, "
            f"against {profile.missing[j]:.0%} in training"
        )
    return None


def _lacks_a_level(column: np.ndarray, profile: Profile, j: int) -> bool:
    """Tell whether one of the usual levels is absent, of a column that has only a few."""
    if profile.new[j] >= _SELDOM_NEW or not profile.high[j] < _FEW_LEVELS:
        return False
    return not np.isin(np.arange(profile.usual_low[j], profile.usual_high[j] + 1), column).all()


def _varies_one_row(sample: np.ndarray, profile: Profile) -> bool:
    """Tell whether a batch is one row with a column or two changed, as in a what-if curve."""
    low, high = np.fmin.reduce(sample, axis=0), np.fmax.reduce(sample, axis=0)
    compared = ~np.isnan(low) & (profile.usual_low < profile.usual_high)
    varies = (low < high)[compared]
    return bool(len(varies) > 1 and varies.sum() <= min(len(varies) / 2, 2))
