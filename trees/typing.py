"""The types that public signatures share."""

from collections.abc import Hashable, Mapping
from typing import Any, Literal, Protocol, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


class Rows(Protocol):
    """Anything that has a length and can be indexed by row numbers, as ``Examples`` can."""

    def __len__(self) -> int: ...
    def __getitem__(self, rows: np.ndarray | slice, /) -> Self: ...


TableLike: TypeAlias = pd.DataFrame | ArrayLike
"""What a user may pass as a table."""

CheckedTable: TypeAlias = pd.DataFrame | np.ndarray
"""A table that has two dimensions and is not empty."""

Label: TypeAlias = Hashable
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
ClassWeight: TypeAlias = Mapping[Any, float] | Literal["balanced"] | None

State: TypeAlias = dict[str, Any]
"""A fitted object as plain values and arrays, which a model file can hold."""
