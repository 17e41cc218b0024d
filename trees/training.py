"""What a fit works from: the table, encoded once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trees.engine.layout import Table
from trees.forest import Matrix
from trees.schema import Schema, as_table
from trees.validation import encode_target, take_rows
from trees.workspace import ranked_table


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
        return rows[_stable_order(self.labels[rows])]


def _stable_order(codes: np.ndarray) -> np.ndarray:
    # Short integers are sorted by radix, in one pass.
    return np.argsort(codes.astype(np.min_scalar_type(codes.max())), kind="stable")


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


def deal_folds(
    training: Training, rows: np.ndarray | slice, n_folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Return a fold for each of ``rows``. Classes are spread evenly, and a group stays together.

    Unlike scikit-learn's splitters, this takes classes with fewer rows than there are folds.
    """
    strata = labels = training.labels[rows]
    groups = None
    if training.groups is not None:  # a group is dealt with the rarest class that it holds
        groups = pd.factorize(training.groups[rows])[0]
        rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))
        strata = np.full(groups.max() + 1, len(rarity))
        np.minimum.at(strata, groups, rarity[labels])
    order = rng.permutation(len(strata))
    order = order[_stable_order(strata[order])]
    folds = np.empty(len(strata), dtype=np.int32)
    folds[order] = np.arange(len(strata), dtype=np.int32) % n_folds
    return folds if groups is None else folds[groups]
