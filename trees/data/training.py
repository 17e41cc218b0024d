"""What a fit works from: the table, encoded once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trees.data.folds import (
    Split,
    deal_folds,
    forward_splits,
    group_numbers,
    read_moments,
    stable_order,
)
from trees.data.numeric import NumericEncoder
from trees.data.schema import Schema
from trees.data.screening import Screening
from trees.data.target import class_index, encode_target
from trees.engine.inputs import Matrix, TrainingTable
from trees.engine.workspace import ranked_table
from trees.typing import CheckedTable, ClassWeight, Label, Rows

N_WINDOWS = 2  # more would each look less far ahead than a model is used, and flatter it
OPPOSITES = [
    *[("1", "0"), ("1", "-1"), ("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n")],
    *[("positive", "negative"), ("ja", "nein"), ("oui", "non"), ("1 yes", "0 no")],
]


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
    declared_classes: list[Label]  # a categorical y may list more classes, in an order of its own
    time: np.ndarray | None = None
    screening: Screening = Screening((), (), None, ())  # noqa: RUF009
    gap: float = 0.0  # the time before held-out rows that is not trained on

    @classmethod
    def of(
        cls,
        X: CheckedTable | Rows,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        class_weight: ClassWeight,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> "Training":
        """Check the arguments of ``fit``."""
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
            time=None if time is None else _encode_time(time, kept),
        )

    @property
    def is_table(self) -> bool:
        """Whether the rows are those of one table, rather than relational examples."""
        return isinstance(self.given, pd.DataFrame | np.ndarray)

    @property
    def growing_weights(self) -> np.ndarray:
        """Each row's sample weight times its class weight."""
        return np.asarray(self.weights * self.class_factors[self.labels])

    @cached_property
    def schema(self) -> Schema:
        """The columns."""
        if self.screening.encoded:
            return self.screening.encoded.schema
        return Schema.learn(self.given, self.screening.left_out, self.screening.categorical)

    @cached_property
    def values(self) -> np.ndarray:
        """The encoded rows."""
        if self.screening.encoded:
            return self.screening.encoded.values
        return self.schema.encode_and_count(self.given, keep_float32=True).values

    def make_gaps_levels(self) -> None:
        """Encode the gaps of text columns as a level. Call it before anything reads the rows."""
        values, self.schema = self.values, self.schema.with_gap_levels()
        if self.schema.gap_columns:
            self.values = values = values.copy(order="K")
        for j in self.schema.gap_columns:
            values[np.isnan(values[:, j]), j] = self.schema.n_levels[j] - 1

    @cached_property
    def matrix(self) -> Matrix:
        """The encoded rows, ready to be gathered."""
        return Matrix.of(self.values)

    @cached_property
    def table(self) -> TrainingTable:
        """The encoded rows, ready for the exhaustive search."""
        return ranked_table(self.values, self.labels, self.schema.n_levels)

    @cached_property
    def class_counts(self) -> np.ndarray:
        """The number of rows of each class."""
        return np.bincount(self.labels)

    @cached_property
    def class_totals(self) -> np.ndarray:
        """The summed sample weights of each class."""
        return np.bincount(self.labels, self.weights, len(self.classes))

    @cached_property
    def numeric_encoder(self) -> NumericEncoder:
        """The way to show these rows to a sampler or a model that needs plain numbers."""
        return NumericEncoder.learn(self.values, self.schema.n_levels > 0)

    @property
    def precedence(self) -> np.ndarray:
        """The classes' codes, in the order that ``y`` declared them."""
        place = {label: i for i, label in enumerate(self.declared_classes)}
        return np.argsort([place.get(label, 0) for label in self.classes], kind="stable")

    def positive(self, pos_label: Label) -> int:
        """Return the code of the named class, or of 1, true or yes, or else of the rarest."""
        if pos_label is not None:
            return class_index(self.classes, pos_label)
        usual = conventional_positive(self.classes.tolist())
        rarest = len(self.classes) - 1 - int(np.argmin(self.class_totals[::-1]))  # last on ties
        return rarest if usual is None else usual

    @cached_property
    def forward_splits(self) -> list[Split]:
        """The windows of later rows that are held out in turn, if the rows have times."""
        if self.time is None:
            return []
        return forward_splits(self.time, self.labels, self.groups, N_WINDOWS, gap=self.gap)

    @cached_property
    def tested_totals(self) -> np.ndarray:
        """Each class's weight among the rows that can be held out. One they lack gets a row's."""
        if self.time is None:
            return self.class_totals
        later = np.any([split.test for split in self.forward_splits], axis=0)
        totals = np.bincount(self.labels, self.weights * later, len(self.classes))
        return np.where(totals > 0, totals, self.weights.min())

    @property
    def priors(self) -> np.ndarray:
        """Each class's share of the sample weights or, with times, of the later rows' weights."""
        return np.asarray(self.tested_totals / self.tested_totals.sum())

    def in_class_order(self, rows: np.ndarray) -> np.ndarray:
        """Return the rows by class, and otherwise in the order given."""
        return rows[stable_order(self.labels[rows])]

    def folds(self, rows: np.ndarray | slice, n_folds: int, rng: np.random.Generator) -> np.ndarray:
        """Return a fold for each of ``rows``, with classes spread evenly and groups kept whole."""
        groups = None if self.groups is None else self.groups[rows]
        return deal_folds(self.labels[rows], groups, n_folds, rng)


class Bag(NamedTuple):
    """Rows of a training set for one tree: by class, and at random within a class.

    ``draws`` tells how often each was drawn; those with 0 are spare, to validate trees with. The
    rows of class c are weighted to sum to ``masses[c]``.
    """

    training: Training
    rows: np.ndarray
    draws: np.ndarray
    masses: np.ndarray
    alpha: float


class BagRun(NamedTuple):
    """Several bags from one training set, end to end. Bag i is from ``starts[i]`` to the next."""

    training: Training
    rows: np.ndarray
    draws: np.ndarray
    masses: np.ndarray
    alphas: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, bag: Bag) -> "BagRun":
        """Return a run of one bag."""
        return cls(*bag[:-1], np.array([float(bag.alpha)]), np.array([0, len(bag.rows)]))


def conventional_positive(labels: Sequence[Label]) -> int | None:
    """Return the place of 1, true or yes if the labels are that and its opposite."""
    words = [str(label).strip().casefold().removesuffix(".0") for label in labels]
    for yes, no in OPPOSITES:
        if sorted(words) == sorted([yes, no]):
            return words.index(yes)
    return None


def _encode_groups(groups: Any, kept: np.ndarray) -> np.ndarray:
    groups = np.asarray(groups, dtype=object if isinstance(groups, list) else None)
    if groups.shape != kept.shape:
        raise ValueError(f"groups has the shape {groups.shape}, but X has {len(kept)} rows.")
    if len(unknown := np.flatnonzero(pd.isna(groups) & kept)):
        raise ValueError(f"The group is missing in row {unknown[0]}, counting from 0.")
    codes = group_numbers(pd.Series(groups[kept]))
    if not codes.any():
        raise ValueError("All rows are in one group, so none can be held out; two are needed.")
    return codes


def _encode_time(time: ArrayLike, kept: np.ndarray) -> np.ndarray:
    if np.shape(time) != kept.shape:
        raise ValueError(f"time has the shape {np.shape(time)}, but X has {len(kept)} rows.")
    try:
        moments = read_moments(pd.Series(time).rename("time").iloc[np.flatnonzero(kept)])
    except ValueError as error:
        raise ValueError(f"time must hold numbers or dates: {error}") from None
    if len(unknown := np.flatnonzero(kept)[pd.isna(moments)]):
        raise ValueError(f"The time is missing in row {unknown[0]}, counting from 0.")
    return moments


def take_rows(X: CheckedTable | Rows, rows: np.ndarray) -> CheckedTable | Rows:
    """Return some rows of a DataFrame, an array or anything else that can be indexed."""
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]
