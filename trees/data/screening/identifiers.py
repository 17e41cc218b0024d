"""Columns that say which row this is, rather than anything about it.

In a file sorted by class, a row number predicts the class perfectly and means nothing.
"""

import numpy as np

from trees.data.identifiers import names_a_row
from trees.data.screening.columns import Columns
from trees.data.screening.numbering import STRAIGHT, straightness
from trees.data.screening.survey import FEWEST_VALUES, Survey
from trees.sizes import MANY_VALUES

_UNIQUE_NUMBERS = 0.95
_UNIQUE_TEXT = 0.9
_UNLIKELY_MISSES = 7  # where seven ties are expected, none has a chance of 0.1%


def find_identifiers(table: Columns, rows: np.ndarray, first: Survey) -> list[int]:
    """Return the identifiers, judging by rows in the file's order that are not copies.

    ``first`` surveys a sample. Fractions and dates are not in it, and are never identifiers.
    """
    filled = (first.known >= FEWEST_VALUES) & (first.swamped == 0)
    unique = filled & (first.distinct >= _UNIQUE_TEXT * first.known)
    suspect = unique & (table.is_text[first.columns] | (first.close >= 0.25))
    suspect |= filled & _may_count_rows(table, rows, first.columns)
    suspect |= unique & table.called(names_a_row, first.columns)
    return [int(j) for j in first.columns[suspect] if is_identifier(table, rows, j)]


def _may_count_rows(table: Columns, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Mark the columns that only rise, or only fall, in the first rows of the commonest class."""
    head = rows[: 50 * MANY_VALUES]
    classes = table.classes[head]
    steps = np.diff(table.cells(head[classes == np.bincount(classes).argmax()][:12], columns))
    return np.asarray(~(steps <= 0).any(axis=1) | ~(steps >= 0).any(axis=1))


def is_identifier(table: Columns, rows: np.ndarray, column: int) -> bool:
    """Tell whether a column of text or numbers does no more than tell these rows apart."""
    values = table.values[rows, column].astype(np.float64)
    known = ~np.isnan(values)
    values, classes = values[known], table.classes[rows[known]]
    levels = np.unique(values)
    if len(levels) < FEWEST_VALUES or (np.floor(levels) < levels).any():
        return False
    unique = len(levels) >= _UNIQUE_NUMBERS * len(values)
    if unique and names_a_row(table.names[column]):
        return True
    if table.is_text[column]:
        return len(values) >= MANY_VALUES and len(levels) >= _UNIQUE_TEXT * len(values)
    if unique and (_avoids_ties(levels, len(values)) or _counts(values)):
        return True
    return _restarts_with_each_class(values, classes)


def _avoids_ties(levels: np.ndarray, n_rows: int) -> bool:
    """Tell whether whole numbers lie so close that, were they measured, some would be equal."""
    gaps = np.diff(levels)
    if n_rows >= 8 and len(levels) == n_rows and (gaps == 1).all():
        return True
    # Random values have a median gap of ln 2 / density, and density / 2 ties each.
    expected = n_rows * np.log(2) / 2 / np.median(gaps)
    return bool(10 * (n_rows - len(levels)) <= expected - _UNLIKELY_MISSES)


def _restarts_with_each_class(values: np.ndarray, classes: np.ndarray) -> bool:
    if len(values) < MANY_VALUES or classes.max() > len(values) / 10:
        return False
    runs = [values[classes == code] for code in range(classes.max() + 1)]
    return all(map(_monotonic, runs)) and _counts(max(runs, key=len))


def _monotonic(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())


def _counts(values: np.ndarray) -> bool:
    return len(values) >= MANY_VALUES and _monotonic(values) and straightness(values) > STRAIGHT
