"""The columns with a role: the target, the group, the time, and those that a report reads."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ensembles.datasets.dataset import listing
from trees.data.schema import Schema
from trees.data.screening import Overrules
from trees.logic import Examples
from trees.typing import TableLike

Column: TypeAlias = str | ArrayLike
"""A column's name, or a value for each row."""


class Roles(NamedTuple):
    """The features, apart from the columns that have another role.

    The index of each of those numbers the rows as the user does.
    """

    X: pd.DataFrame | Examples
    y: pd.Series
    groups: pd.Series | None = None
    time: pd.Series | None = None
    weights: pd.Series | None = None
    by: pd.DataFrame | None = None
    amount: pd.Series | None = None

    def only(self, rows: np.ndarray) -> "Roles":
        """Return the rows at these positions."""
        X = self.X
        X = X.iloc[rows].reset_index(drop=True) if isinstance(X, pd.DataFrame) else X[rows]
        return Roles._make([X, *(None if each is None else each.iloc[rows] for each in self[1:])])


def split_roles(
    X: TableLike | Examples,
    y: Column,
    groups: Column | None = None,
    time: Column | None = None,
    *,
    weights: np.ndarray | None = None,
    keep: Collection[str] = (),
    row_numbers: np.ndarray | None = None,
) -> Roles:
    """Resolve each role, whether given by name or by value, and take its column out of ``X``.

    A group or a time that is named in ``keep`` is a feature as well.
    """
    if isinstance(y, str) and y in [each for each in (groups, time) if isinstance(each, str)]:
        raise ValueError(f"column {y!r} cannot be both the target and the group or time.")
    X = _as_frame(X)
    given = {"y": y, "groups": groups, "time": time, "weights": weights}
    index = pd.RangeIndex(1, len(X) + 1) if row_numbers is None else pd.Index(row_numbers)
    columns = {
        role: _values(X, each, role).set_axis(index)
        for role, each in given.items()
        if each is not None
    }
    if isinstance(X, pd.DataFrame):
        others = [name for each in (groups, time) for name in _names_in(X, each)]
        X = X.drop(columns=_names_in(X, y) + [name for name in others if str(name) not in keep])
    elif named := [each for each in (groups, time) if isinstance(each, str) and each not in keep]:
        X = X.overruled(Overrules(drop=tuple(named)))
    return Roles(X, **columns)


def check_row_order(X: object, **given: object) -> None:
    """Refuse a pandas column that has the rows of ``X`` in another order. Rows go by position."""
    if not isinstance(X, pd.DataFrame):
        return
    for role, column in given.items():
        if not isinstance(column, pd.Series | pd.DataFrame):
            continue
        own, rows = column.index, X.index
        if (len(own), own.nlevels) != (len(rows), rows.nlevels) or own.equals(rows):
            continue
        if own.isin(rows).all() and rows.isin(own).all():
            raise ValueError(
                f"{role} has the index labels of X in another order, and rows are matched by "
                f"position. Pass {role}.loc[X.index] to match them by label, or "
                f"{role}.to_numpy() if the order is right."
            )


def checked_weights(sample_weight: ArrayLike | None) -> np.ndarray | None:
    """Return the user's row weights as numbers."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, float)
    if not (weights.ndim and (np.isfinite(weights) & (weights >= 0)).all() and weights.any()):
        raise ValueError("sample_weight must hold numbers of 0 or more, and not only 0.")
    return weights


def with_reported(roles: Roles, by: Column | Sequence[str] | None, amount: Column | None) -> Roles:
    """Add the columns of subgroups and of money, unless they are there. They stay in ``X``."""

    def column(given: Column, role: str) -> pd.Series:
        for taken in (roles.groups, roles.time, roles.y):
            if isinstance(given, str) and taken is not None and taken.name == given:
                return taken
        return _values(roles.X, given, role).set_axis(roles.y.index)

    if roles.by is None and (several := _several(by, len(roles.y))):
        columns = [column(each, "by") for each in several]
        roles = roles._replace(by=pd.DataFrame({str(each.name): each for each in columns}))
    if roles.amount is None and amount is not None:
        roles = roles._replace(amount=column(amount, "amount"))
    return roles if roles.amount is None else roles._replace(amount=_money(roles.amount))


def _several(given: Any, n_rows: int) -> list[Column]:
    """Return the columns that one argument stands for. A list of names is shorter than the rows."""
    if isinstance(given, pd.DataFrame):
        return [column for _, column in given.items()]
    are_names = isinstance(given, list | tuple) and all(isinstance(each, str) for each in given)
    if are_names and len(given) != n_rows:
        return list(given)
    return [] if given is None else [given]


def _money(column: pd.Series) -> pd.Series:
    """Return amounts as numbers, however they are written."""
    frame = column.to_frame(str(column.name))
    schema = Schema.learn(frame)
    if schema.kinds != ("number",) or column.isna().all():
        raise ValueError(f"column {column.name!r} must hold numbers, to be the amount.")
    amounts = schema.encode_and_count(frame).values[:, 0]
    if (amounts < 0).any() and not (amounts > 0).any():
        raise ValueError(
            f"column {column.name!r} has no amount above 0, and a negative one counts as 0. "
            "If payments are written as negative, change their sign."
        )
    return pd.Series(amounts, column.index, name=column.name)


def _as_frame(X: Any) -> pd.DataFrame | Examples:
    if isinstance(X, np.ndarray | list):
        X = pd.DataFrame(X).infer_objects().add_prefix("x")
    elif hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if not len(X):
        raise ValueError("there are no rows.")
    if not isinstance(X, pd.DataFrame):
        return X
    if X.columns.has_duplicates:
        raise ValueError(f"column names recur: {listing(X.columns[X.columns.duplicated()])}.")
    return X.reset_index(drop=True)


def _values(X: pd.DataFrame | Examples, given: Column, role: str) -> pd.Series:
    if isinstance(given, str) and isinstance(X, Examples):
        return X.column(given).rename(given)
    if np.isscalar(given):
        if not isinstance(X, pd.DataFrame) or given not in X:
            raise ValueError(f"{given!r} is not a column.")
        return X[given]
    values = pd.Series(np.squeeze(given, axis=1) if np.ndim(given) == 2 else given)
    if len(values) != len(X):
        raise ValueError(f"{role} has {len(values):,} values for {len(X):,} rows.")
    return values.rename(role) if values.name is None else values


def _names_in(X: pd.DataFrame, given: Column | None) -> list[object]:
    """Return the column of ``X`` that ``given`` names or is, if any."""
    if isinstance(given, pd.Series) and given.name in X:
        return [given.name] if X[given.name].equals(given.reset_index(drop=True)) else []
    return [given] if np.isscalar(given) else []
