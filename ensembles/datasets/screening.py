"""From features and labels to a data set that cannot flatter a model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ensembles.datasets.dataset import Dataset, Options, listing, refuse_gaps
from ensembles.datasets.labels import choose_positive, clean_labels, spelling_key
from ensembles.datasets.read.columns import parse_dates
from ensembles.datasets.roles import Column, Roles, split_roles
from ensembles.datasets.suites import is_bundled
from trees.logic import Examples
from trees.typing import Label, TableLike

MAX_LEVELS = 1_000_000
# Published figures on KEEL and ARFF files use plain folds. A stray copy is no reason to leave them.
BENCHMARK_TOLERANCE = 0.01


def from_frame(
    name: str,
    X: TableLike | Examples,
    y: Column,
    *,
    positive: Label | None = None,
    groups: Column | None = None,
    time: Column | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    categorical: Sequence[str] = (),
    no_group: bool = False,
    drop_unlabelled: bool = False,
) -> Dataset:
    """Screen data held in memory as a file's would be.

    A column of ``X`` that is given as ``y``, ``groups`` or ``time`` is no feature.

    Parameters
    ----------
    name : str
        What results and errors call the data set.
    X : DataFrame, array-like of shape (n_rows, n_columns), or Examples
        The features.
    y : str or array-like of shape (n_rows,)
        The labels, or the name of their column.
    positive : label, default=None
        The positive class. The default is the rarer of two.
    groups : str or array-like of shape (n_rows,), default=None
        Each row's group, or the name of that column.
    time : str or array-like of shape (n_rows,), default=None
        Each row's time as a number or a date, or the name of that column.

    Returns
    -------
    Dataset
        The data without identifiers, with copied rows grouped and suspected leaks noted.

    Examples
    --------
    >>> import pandas as pd
    >>> from ensembles.datasets import from_frame
    >>> frame = pd.DataFrame({"age": [30, 70, 41, 52], "bed": list("aabb"), "ill": [0, 1, 0, 0]})
    >>> data = from_frame("ward", frame, "ill", groups="bed")
    >>> data.X.columns.tolist(), data.positive, data.groups.tolist()
    (['age'], 1, [0, 0, 1, 1])
    """
    try:
        return screen(name, split_roles(X, y, groups, time), Options(positive=positive))
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def screen(name: str, roles: Roles, options: Options, declared: bool = False) -> Dataset:
    """Do the work of ``from_frame``; ``declared`` marks a KEEL or ARFF file."""
    X = roles.X
    labels, notes = clean_labels(roles.y, declared=declared)
    groups = None if roles.groups is None else _group_numbers(roles.groups)
    time = None if roles.time is None else _moments(roles.time)
    positive, share = choose_positive(labels, options.positive), 0.0
    if isinstance(X, pd.DataFrame):
        classes = pd.factorize(labels)[0]
        X, groups, numbers = _without_identifiers(X, classes, groups, notes)
        _check_values(X)
        share = 1 - (int(numbers.max()) + 1) / len(X)
        copies = copy_groups(X, classes, numbers, BENCHMARK_TOLERANCE if declared else 0)
        if copies is not None and not is_bundled(X, labels):
            notes.append("Rows look copied, so equal rows stay on one side of every split.")
            groups = copies if groups is None else _merge(groups, copies)
        notes += leak_notes(X, classes)
    return Dataset(name, X, labels, positive, groups, time, tuple(notes), share)


def _group_numbers(column: pd.Series) -> np.ndarray:
    codes, names = pd.factorize(column)
    refuse_gaps(codes < 0, column.name, "group")
    return pd.factorize(pd.Series([spelling_key(name) for name in names.tolist()]))[0][codes]


def _moments(column: pd.Series) -> np.ndarray:
    refuse_gaps(column.isna().to_numpy(), column.name, "time")
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(dtype=np.int64 if column.dtype.kind == "i" else np.float64)
    moments = parse_dates(column, "ISO8601")
    if moments.isna().any():
        row = int(moments.isna().argmax())
        raise ValueError(
            f"column {column.name!r} must hold numbers or dates such as 2024-01-31, "
            f"but data row {row + 1} holds {column.iloc[row]!r}."
        )
    return moments.to_numpy("datetime64[us]")


def _without_identifiers(
    X: pd.DataFrame, classes: np.ndarray, groups: np.ndarray | None, notes: list[str]
) -> tuple[pd.DataFrame, np.ndarray | None, np.ndarray]:
    """Return the features, the groups and the row numbers, and add to ``notes``."""
    numbers = row_numbers(X, classes)
    first = first_rows(numbers)
    # A lone column has no ties once its repeats are gone, which proves nothing.
    whole = len(first) == len(X) or X.shape[1] == 1
    once, codes = (X, classes) if whole else (X.iloc[first], classes[first])
    found = [name for name, column in once.items() if is_identifier(column, codes)]
    if len(found) == X.shape[1]:
        besides = f" and the identifiers {listing(found)}" if found else ""
        raise ValueError(f"there is no column to learn from, besides the target{besides}.")
    if not found:
        return X, groups, numbers
    notes.append(f"Left out as identifiers: {listing(found, most=50)}.")
    subjects = [name for name in found if is_subject(once[name])]
    if groups is None and subjects:
        notes.append(f"Rows with the same {subjects[0]!r} stay on one side of every split.")
        codes = pd.factorize(X[subjects[0]])[0]
        groups = pd.factorize(np.where(codes < 0, -1 - np.arange(len(X)), codes))[0]
    X = X.drop(columns=found)
    return X, groups, row_numbers(X, classes)


def _check_values(X: pd.DataFrame) -> None:
    for name, column in X.items():
        if column.dtype.kind == "f":
            infinite = np.isinf(column.to_numpy(float, na_value=np.nan))
            if infinite.any():
                raise ValueError(
                    f"column {name!r} holds infinity in data row {infinite.argmax() + 1}. "
                    "Replace it with a number, or leave it empty."
                )
        elif column.dtype.kind == "O" and len(column) > MAX_LEVELS < column.nunique():
            raise ValueError(f"column {name!r} passes the limit of {MAX_LEVELS:,} levels.")


def _merge(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the finest groups that split no group of either kind."""
    offset = first.max() + 1
    size = offset + second.max() + 1
    links = coo_array((np.ones(len(first)), (first, offset + second)), shape=(size, size))
    return connected_components(links, directed=False)[1][first].astype(np.intp)
