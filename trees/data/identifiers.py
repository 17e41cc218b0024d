"""Columns that say which row this is, rather than anything about it.

In a file sorted by class, a row number predicts the class perfectly and means nothing.
"""

import re

import numpy as np
import pandas as pd
from pandas.api import types

_ENDS_IN_ID = re.compile(r"(?i:(.*[ _.-])?id)|.*[a-z](ID|Id)")
_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier", "mrn", "ssn", "iban"}
_NUMBER_WORDS = {"number", "no", "nr", "nbr", "num", "key", "ref", "code", "name"}
_ROW_WORDS = {"index", "idx", "row", "rownum", "serial", "unnamed"}
_SUBJECTS = {"patient", "subject", "participant", "person", "account", "customer", "client", "user"}
_FEW_ROWS = 20  # fewer values than this are often all different by chance
_UNLIKELY_MISSES = 7  # where seven ties are expected, none has a chance of 0.1%


def is_subject(identifier: pd.Series) -> bool:
    """Tell whether an identifier recurs as a patient's or an account's does, not as a shop's."""
    known, distinct = identifier.count(), identifier.nunique()
    few_each = names_an_id(identifier.name) and distinct >= known / 10
    return bool(distinct < known and (few_each or _names_a_subject(identifier.name)))


def names_an_id(name: object, *, strict: bool = False) -> bool:
    """Tell whether a column is called like an identifier.

    A name that ends in the word "id", as ``payment_id`` and ``paymentId`` do, always is. One that
    starts or ends with any word for an identifier is only a hint: ``id_client`` and ``ssn`` are
    identifiers, but ``id_checks_failed`` and ``has_ssn`` are measurements. A caller that does not
    go on to look at the values passes ``strict``, which takes no hints.
    """
    words = _words(name)
    hinted = not strict and bool(_ID_WORDS & {*words[:1], *words[-1:]})
    return hinted or bool(_ENDS_IN_ID.fullmatch(str(name)))


def _names_a_subject(name: object) -> bool:
    """Tell whether a column is called like ``patient``, ``AccountNo`` or ``customer_id``."""
    rest = [word for word in _words(name) if word not in _ID_WORDS | _NUMBER_WORDS]
    return len(rest) == 1 and rest[0].removesuffix("id") in _SUBJECTS


def is_identifier(column: pd.Series, classes: np.ndarray) -> bool:
    """Tell whether a column of rows that are not copies of each other is an identifier.

    Fractions and dates never are. ``classes`` only serves to see a counter that restarts.
    """
    text = not (types.is_numeric_dtype(column) or column.dtype.kind in "mM")
    if not (text or _whole(column)):
        return False
    known = column.notna().to_numpy()
    values = column if known.all() else column[known]
    if len(values) < 4:
        return False
    distinct = values.nunique()
    unique = distinct >= 0.95 * len(values)
    words = _words(column.name)
    if _names_a_subject(column.name) or names_an_id(column.name):
        # A code with few levels, such as branch_id, is an ordinary category.
        many = _FEW_ROWS if _names_a_subject(column.name) else max(_FEW_ROWS, len(values) / 50)
        return unique or distinct >= many
    if unique and words and (words[-1] in _NUMBER_WORDS or words[0] in _ROW_WORDS):
        return True
    if text:
        return len(values) >= _FEW_ROWS and distinct >= 0.9 * len(values)
    return _counts_rows(values.to_numpy(dtype=np.float64), classes[known], unique)


def _words(name: object) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", str(name))]


def _whole(values: pd.Series) -> bool:
    if values.dtype.kind != "f":
        return values.dtype.kind in "iu"
    numbers = values.to_numpy(float, na_value=np.nan)
    return not any((np.floor(part) < part).any() for part in (numbers[:100], numbers))


def _counts_rows(values: np.ndarray, classes: np.ndarray, unique: bool) -> bool:
    if np.isinf(values).any():
        return False
    if unique and (_avoids_ties(values) or _steady(values)):
        return True
    if len(values) < _FEW_ROWS or classes.max() > len(values) / 10:
        return False
    runs = [values[classes == code] for code in range(classes.max() + 1)]
    return all(map(_monotonic, runs)) and _steady(max(runs, key=len))


def _avoids_ties(values: np.ndarray) -> bool:
    """Tell whether whole numbers lie so close that, were they measured, some would be equal."""
    gaps = np.diff(np.unique(values))
    if len(values) >= 8 and len(gaps) == len(values) - 1 and (gaps == 1).all():
        return True
    # Random values have a median gap of ln 2 / density, and density / 2 ties each.
    expected = len(values) * np.log(2) / 2 / np.median(gaps)
    return bool(10 * (len(values) - 1 - len(gaps)) <= expected - _UNLIKELY_MISSES)


def _monotonic(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())


def _steady(values: np.ndarray) -> bool:
    """Tell whether values advance evenly down the file. A sorted measurement has thin tails."""
    if len(values) < _FEW_ROWS or not _monotonic(values):
        return False
    return bool(abs(np.corrcoef(values, np.arange(len(values)))[0, 1]) > 0.985)
