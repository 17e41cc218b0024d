"""From features and labels to a data set that cannot flatter a model."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ensembles.datasets.dataset import Dataset, Options, refuse_gaps
from ensembles.datasets.labels import choose_positive, clean_labels, find_unlabelled
from ensembles.datasets.logs import as_log
from ensembles.datasets.roles import (
    Column,
    Roles,
    check_row_order,
    checked_weights,
    split_roles,
    with_reported,
)
from ensembles.datasets.suites import is_bundled
from trees.data.folds import group_numbers, read_moments
from trees.data.schema import Schema
from trees.data.screening import Overrules, Screening, screen_table
from trees.data.screening.notes import listing
from trees.logic import Examples
from trees.logic.formats.log import Duration, Entity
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
    entities: Sequence[Entity] = (),
    label_delay: Duration | None = None,
    by: Column | Sequence[str] | None = None,
    amount: Column | None = None,
    sample_weight: ArrayLike | None = None,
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
        The positive class. The default is 1, true or yes, or else the rarer of two.
    groups : str or array-like of shape (n_rows,), default=None
        Each row's group, or the name of that column.
    time : str or array-like of shape (n_rows,), default=None
        Each row's time as a number or a date, or the name of that column.
    drop, keep, categorical, no_group, drop_unlabelled
        Overrule the screening, as in ``Options``.
    entities, label_delay
        Make the table a log, as in ``Options``.
    by, amount
        What a report reads, as in ``Options``; each may also be a value for each row.
    sample_weight : array-like of shape (n_rows,), default=None
        Each row's weight in fitting and in the figures.

    Returns
    -------
    Dataset
        The data without identifiers, with subjects and copies grouped and suspected leaks noted.

    Examples
    --------
    >>> import pandas as pd
    >>> from ensembles.datasets import from_frame
    >>> frame = pd.DataFrame({"age": [30, 70, 41, 52], "bed": list("aabb"), "ill": [0, 1, 0, 0]})
    >>> data = from_frame("ward", frame, "ill", groups="bed")
    >>> data.X.columns.tolist(), data.positive, data.groups.tolist()
    (['age'], 1, [0, 0, 1, 1])
    """
    options = Options(
        positive=positive,
        drop=drop,
        keep=keep,
        categorical=categorical,
        no_group=no_group,
        drop_unlabelled=drop_unlabelled,
        entities=entities,
        label_delay=label_delay,
    )
    try:
        check_row_order(
            X, y=y, groups=groups, time=time, by=by, amount=amount, sample_weight=sample_weight
        )
        weights = checked_weights(sample_weight)
        roles = split_roles(X, y, groups, time, weights=weights, keep=options.keep)
        return screen(name, with_reported(roles, by, amount), options)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def screen(name: str, roles: Roles, options: Options, declared: bool = False) -> Dataset:
    """Do the work of ``from_frame``; ``declared`` marks a KEEL or ARFF file."""
    roles = with_reported(roles, options.by, options.amount)
    n_given = int(roles.y.index[-1])
    roles, notes = labelled(as_log(roles, options), options.drop_unlabelled, declared)
    labels, respelt = clean_labels(roles.y, declared=declared)
    positive = choose_positive(labels, options.positive, declared)
    groups = None if roles.groups is None else checked_groups(roles.groups)
    time = None if roles.time is None else _moments(roles.time)
    if isinstance(roles.X, Examples) and roles.X.is_log:  # its label delay is on its own scale
        time = np.zeros(len(labels)) if roles.X.times is None else roles.X.times
    overrules = _overrules(roles, options)
    X: pd.DataFrame | Examples
    if isinstance(roles.X, Examples):
        X, found = roles.X.screened(pd.factorize(labels)[0], groups, time is not None, overrules)
    else:
        _check_finite(roles.X, overrules.drop, roles.y.index)
        found = _screen_frame(roles.X, labels, groups, time is not None, overrules, declared)
        X = _features(roles.X, found)
        _check_levels(X)
    return Dataset(
        name,
        X,
        labels,
        positive,
        found.groups,
        found.declared_time if time is None else time,
        notes=(*notes, *respelt, *found.notes),
        repeated_share=found.repeated_share,
        weights=None if roles.weights is None else roles.weights.to_numpy(),
        copies=found.copies,
        screened=True,
        rows=roles.y.index.to_numpy() - 1,
        n_given=n_given,
        group_names=None if roles.groups is None else first_spellings(roles.groups),
        by=roles.by,
        amount=roles.amount,
    )


def labelled(roles: Roles, drop_unlabelled: bool, declared: bool) -> tuple[Roles, list[str]]:
    """Return the rows that have a label, and a note on any others."""
    unlabelled = find_unlabelled(roles.y, declared=declared)
    if unlabelled.all():
        raise ValueError(f"column {roles.y.name!r} has no label in any row.")
    if not drop_unlabelled:
        remedy = "leave those rows out with --drop-unlabelled or drop_unlabelled=True"
        refuse_gaps(unlabelled, roles.y, "label", remedy)
    if not unlabelled.any():
        return roles, []
    count = int(unlabelled.sum())
    note = f"Left out {count:,} {'row' if count == 1 else 'rows'} without a label."
    return roles.only(np.flatnonzero(~unlabelled)), [note]


def _overrules(roles: Roles, options: Options) -> Overrules:
    """Return the user's word on the features. A group or a time is left out without being told."""
    drop = tuple(options.drop)
    if isinstance(roles.X, pd.DataFrame):
        gone = {each.name for each in (roles.groups, roles.time) if each is not None}
        drop = tuple(name for name in drop if name in roles.X or name not in gone)
    return Overrules(drop, tuple(options.keep), tuple(options.categorical), options.no_group)


def checked_groups(column: pd.Series) -> np.ndarray:
    """Number the groups, and refuse a row that has none."""
    numbers = group_numbers(column)
    refuse_gaps(numbers < 0, column, "group", "remove those rows")
    return numbers


def first_spellings(column: pd.Series) -> np.ndarray:
    """Return each row's group under one spelling."""
    _, first, places = np.unique(group_numbers(column), return_index=True, return_inverse=True)
    return column.to_numpy()[first[places]]


def _moments(column: pd.Series) -> np.ndarray:
    try:
        moments = read_moments(column)
    except ValueError as error:
        raise ValueError(f"column {column.name!r} must hold numbers or dates: {error}") from None
    refuse_gaps(pd.isna(moments), column, "time", "remove those rows")
    return moments


def _screen_frame(
    X: pd.DataFrame,
    labels: np.ndarray,
    groups: np.ndarray | None,
    timed: bool,
    overrules: Overrules,
    declared: bool,
) -> Screening:
    """Screen a table. Only a bundled set is left with ``copies``, which its groups ignore."""
    if not X.shape[1]:
        raise ValueError("there is no column to learn from, besides the target.")
    facts = X, pd.factorize(labels)[0], groups, timed, overrules
    tolerance = BENCHMARK_TOLERANCE if declared else 0
    run = partial(screen_table, *facts, copy_tolerance=tolerance, may_leave_none=True)
    found = run()
    if found.copies is None or overrules.no_group or not is_bundled(X, labels):
        return found._replace(copies=None)
    found = run(group_copies=False)
    note = "Rows look copied, but this benchmark is split as in published work, without groups."
    return found._replace(notes=(*found.notes, note))


def _features(X: pd.DataFrame, found: Screening) -> pd.DataFrame:
    """Return the columns that stay, with codes as categories, so that any model takes them so."""
    if len(found.left_out) == X.shape[1]:
        unused = listing(each.name for each in found.left_out)
        raise ValueError(
            f"there is no column to learn from, besides the target and the identifiers or dropped "
            f"columns {unused}. To use one, name it in --keep or keep=."
        )
    X = X.drop(columns=X.columns[[each.position for each in found.left_out]])
    if codes := [name for name in X if str(name) in found.categorical]:
        schema = Schema.learn(X[codes], categorical=found.categorical)
        levels = schema.decode(schema.encode_and_count(X[codes]).values)
        for name in codes:
            X[name] = levels[str(name)]
    return X


def _check_finite(X: pd.DataFrame, dropped: Sequence[str], rows: pd.Index) -> None:
    for name, column in X.items():
        if column.dtype.kind == "f" and str(name) not in dropped:
            infinite = np.isinf(column.to_numpy(float, na_value=np.nan))
            if infinite.any():
                raise ValueError(
                    f"column {name!r} holds infinity in data row {rows[infinite.argmax()]}. "
                    "Replace it with a number, or leave it empty."
                )


def _check_levels(X: pd.DataFrame) -> None:
    for name, column in X.items():
        if column.dtype.kind == "O" and len(column) > MAX_LEVELS < column.nunique():
            raise ValueError(f"column {name!r} passes the limit of {MAX_LEVELS:,} levels.")
