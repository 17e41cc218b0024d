"""The arguments of an ensemble's ``fit``, checked and screened."""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trees.data.folds import can_split_forward
from trees.data.schema import as_table, column_names
from trees.data.screening import Overrules, Screening, screen_table
from trees.data.training import Training
from trees.logic import Examples
from trees.logic.flattening import Flattening
from trees.typing import CheckedTable, ClassWeight, TableLike

RoleColumn: TypeAlias = str | ArrayLike | None
"""A value for each row, or the name of the column of ``X`` that holds them."""


class FitArguments(NamedTuple):
    """What the user gave ``fit``."""

    X: TableLike | Examples
    y: ArrayLike
    sample_weight: ArrayLike | None
    groups: RoleColumn
    time: RoleColumn


@dataclass
class FlatTraining(Training):
    """A training set whose table was made from relational examples."""

    flattening: Flattening | None = None

    @classmethod
    def of_examples(cls, training: Training, flattening: Flattening) -> Self:
        """Flatten the examples of a training set, whose tables are encoded already."""
        parts = {each.name: getattr(training, each.name) for each in fields(Training)}
        table = flattening.of_conformed(training.given)
        return cls(**parts | {"given": table}, flattening=flattening)


def screened_training(
    given: FitArguments,
    class_weight: ClassWeight,
    overrules: Overrules,
    *,
    screen: bool,
    drop_unlabelled: bool,
) -> Training:
    """Return the training set. Without ``screen``, only the user's own choices are applied."""
    X = given.X if isinstance(given.X, Examples) else as_table(given.X)
    weights, notes = given.sample_weight, []
    if drop_unlabelled and (unlabelled := np.ravel(pd.isna(given.y))).any():
        weights = np.where(unlabelled, 0.0, 1.0 if weights is None else weights)
        notes.append(f"Left out {unlabelled.sum():,} rows that have no label.")
    groups, time = _values(X, given.groups, "groups"), _values(X, given.time, "time")
    training = Training.of(X, given.y, weights, class_weight, groups, time)
    if isinstance(X, Examples) and (early := _before_any_label(training)).any():
        weights = np.zeros(len(X))
        weights[training.kept] = np.where(early, 0.0, training.weights)
        training = Training.of(X, given.y, weights, class_weight, groups, time)
    facts = training.labels, training.groups, time is not None
    if isinstance(X, Examples):
        named = [each for each in (given.groups, given.time) if isinstance(each, str)]
        drop = (*overrules.drop, *(name for name in named if name not in overrules.keep))
        training.given = training.given.overruled(overrules._replace(drop=drop))
        found = Screening((), (), training.groups, ())
        if screen:
            training.given, found = training.given.screened(*facts, Overrules())
        if X.is_log:
            notes += _order_as_log(training, found.groups)
        elif time is None:
            training.time = found.declared_time
    else:
        roles = {"group": given.groups, "time": given.time}
        taken = {name: role for role, each in roles.items() if (name := _name_in(X, each, screen))}
        taken = {name: role for name, role in taken.items() if name not in overrules.keep}
        if screen:
            found = screen_table(training.given, *facts, overrules, roles=taken)
        else:
            found = _as_told(column_names(X), overrules, taken, training.groups)
    training = replace(training, groups=found.groups, screening=found)
    read = training.schema.notes if training.is_table else ()
    training.screening = found._replace(notes=(*notes, *read, *found.notes))
    return training


def _before_any_label(training: Training) -> np.ndarray:
    """Mark a log's first rows, which are unlike all later ones, if the others are enough."""
    early = training.given.before_any_label()
    if not early.any() or (np.bincount(training.labels, early) > training.class_counts / 3).any():
        return np.zeros(len(early), dtype=bool)
    times, groups = training.given.times, training.groups
    later = times[~early], training.labels[~early], None if groups is None else groups[~early]
    return np.asarray(early & can_split_forward(*later, training.given.gap))


def _order_as_log(training: Training, groups: np.ndarray | None) -> list[str]:
    """Give the rows the log's own times and its delay, as far as they can be split so."""
    times, gap = training.given.times, training.given.gap
    if times is None or not can_split_forward(times, training.labels, groups):
        training.time = None
        return [
            "The log cannot be split into earlier and later rows with two classes each, so the "
            "held-out figures, the risks and the threshold may not hold on later rows."
        ]
    training.time = times
    if can_split_forward(times, training.labels, groups, gap):
        training.gap = gap
        return []
    return [
        "The log is too short to leave the label delay between the rows that are trained on and "
        "those held out, so held-out figures may flatter."
    ]


def _values(X: CheckedTable | Examples, column: RoleColumn, role: str) -> ArrayLike | None:
    if not isinstance(column, str):
        return column
    if isinstance(X, Examples):
        return X.column(column)
    if not isinstance(X, pd.DataFrame) or column not in X:
        raise ValueError(f"{role} names {column!r}, which is not a column.")
    return X[column]


def _name_in(X: CheckedTable, column: RoleColumn, by_value: bool) -> str | None:
    """Return the column of ``X`` that ``column`` names or, with ``by_value``, is."""
    if by_value and isinstance(X, pd.DataFrame) and isinstance(column, pd.Series):
        same = column.name in X and X[column.name].equals(column.set_axis(X.index))
        return str(column.name) if same else None
    return column if isinstance(column, str) else None


def _as_told(
    names: tuple[str, ...], overrules: Overrules, roles: dict[str, str], groups: np.ndarray | None
) -> Screening:
    return Screening(tuple(overrules.left_out(names, roles)), overrules.categorical, groups, ())
