"""Arrays and DataFrames, handled alike."""

from collections.abc import Iterator, Mapping
from typing import TypeGuard

import numpy as np
import pandas as pd
from pandas.api import types
from scipy.sparse import issparse
from sklearn.utils import check_array

from trees.typing import CheckedTable, TableLike


def as_table(X: TableLike) -> CheckedTable:
    """Return ``X`` as a DataFrame or a two-dimensional array that is not empty."""
    if isinstance(X, Mapping) and not issparse(X):  # one sparse format is a dict too
        X = pd.DataFrame([X] if is_one_row(X) else X)
    elif isinstance(X, list) and X and isinstance(X[0], Mapping):
        X = pd.DataFrame(X)
    elif not isinstance(X, pd.DataFrame | np.ndarray) and hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame):
        if 0 in X.shape:
            raise ValueError(f"X is empty: it has {len(X)} rows and {X.shape[1]} columns.")
        return X
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fO":
        return X
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)  # or numbers beside text would become text
    return check_array(X, dtype=None, ensure_all_finite=False)


def is_one_row(X: object) -> TypeGuard[Mapping[str, object]]:
    """Tell whether ``X`` is a dict of cells, rather than of columns."""
    return isinstance(X, Mapping) and all(map(types.is_scalar, X.values()))


def column_names(X: CheckedTable) -> tuple[str, ...]:
    """Return a DataFrame's column names as text, or x0, x1 and so on for an array."""
    if not isinstance(X, pd.DataFrame):
        return tuple(f"x{j}" for j in range(X.shape[1]))
    names = tuple(map(str, X.columns.tolist()))
    if len(set(names)) < len(names):
        twice = sorted({name for name in names if names.count(name) > 1})
        raise ValueError(f"Column names must differ, but these occur more than once: {twice}")
    return names


def take_columns(X: CheckedTable, positions: np.ndarray) -> CheckedTable:
    """Return some columns, by position."""
    return X.iloc[:, positions] if isinstance(X, pd.DataFrame) else X[:, positions]


def each_column(X: CheckedTable) -> Iterator[pd.Series]:
    """Yield the columns in order."""
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X)
    return (column for _, column in frame.items())


def is_plain(X: CheckedTable, kinds: str) -> bool:
    """Tell whether every column has a numpy type of one of these kinds."""
    dtypes = set(X.dtypes.to_numpy()) if isinstance(X, pd.DataFrame) else [X.dtype]
    return all(isinstance(dtype, np.dtype) and dtype.kind in kinds for dtype in dtypes)
