"""What a fit works from: the table, encoded once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trees.data.folds import deal_folds, stable_order
from trees.data.schema import Schema, as_table
from trees.data.target import encode_target
from trees.engine.records import Table
from trees.engine.workspace import ranked_table
from trees.model.forest import Matrix
from trees.typing import CheckedTable, Rows


@dataclass
class Training:
    """The rows that have weight. ``given`` is ``X`` as the user gave it, less the other rows."""

    given: Any
    kept: np.ndarray
    classes: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    class_factors: np.ndarray
    groups: np.ndarray | None
    declared_classes: list[Any]  # a categorical y may list more classes, in an order of its own

    @classmethod
    def of(
        cls, X: Any, y: Any, sample_weight: Any, class_weight: Any, groups: Any = None
    ) -> "Training":
        """Check the arguments of ``fit``. ``X`` is anything that has a length and rows."""
        target = encode_target(y, len(X), sample_weight, class_weight)
        kept = target.weights > 0
        rows = slice(None) if kept.all() else np.flatnonzero(kept)
        return cls(
            given=X if isinstance(rows, slice) else take_rows(X, rows),
            kept=kept,
            classes=target.classes,
            labels=target.codes[rows],
            weights=target.weights[rows],
            class_factors=target.class_factors,
            groups=None if groups is None else _encode_groups(groups, kept),
            declared_classes=list(getattr(getattr(y, "dtype", None), "categories", target.classes)),
        )

    @cached_property
    def schema(self) -> Schema:
        """The columns."""
        return Schema.learn(as_table(self.given))

    @cached_property
    def values(self) -> np.ndarray:
        """The encoded rows."""
        return self.schema.encode(self.given, keep_float32=True)

    @cached_property
    def matrix(self) -> Matrix:
        """The encoded rows, ready to be gathered."""
        return Matrix.of(self.values)

    @cached_property
    def table(self) -> Table:
        """The encoded rows, ready for the exhaustive search."""
        return ranked_table(self.values, self.labels, self.schema.n_levels)

    @cached_property
    def class_weights(self) -> np.ndarray:
        """The summed sample weights of each class."""
        return np.bincount(self.labels, self.weights, len(self.classes))

    def in_class_order(self, rows: np.ndarray) -> np.ndarray:
        """Return the rows by class, and otherwise in the order given."""
        return rows[stable_order(self.labels[rows])]

    def folds(self, rows: np.ndarray | slice, n_folds: int, rng: np.random.Generator) -> np.ndarray:
        """Return a fold for each of ``rows``, with classes spread evenly and groups kept whole."""
        groups = None if self.groups is None else self.groups[rows]
        return deal_folds(self.labels[rows], groups, n_folds, rng)


def _encode_groups(groups: Any, kept: np.ndarray) -> np.ndarray:
    groups = np.asarray(groups, dtype=object if isinstance(groups, list) else None)
    if groups.shape != kept.shape:
        raise ValueError(f"groups has the shape {groups.shape}, but X has {len(kept)} rows.")
    if len(unknown := np.flatnonzero(pd.isna(groups) & kept)):
        raise ValueError(f"The group is missing in row {unknown[0]}, counting from 0.")
    codes, names = pd.factorize(groups[kept])
    if len(names) < 2:
        raise ValueError("All rows are in one group, so none can be held out; two are needed.")
    return codes


def take_rows(X: CheckedTable | Rows, rows: np.ndarray) -> CheckedTable | Rows:
    """Return some rows of a DataFrame, an array or anything else that can be indexed."""
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]
