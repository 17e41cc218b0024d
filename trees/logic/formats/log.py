"""A log: one table of timed rows, whose entities have a history."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from trees.data.folds import group_numbers
from trees.data.schema import as_table
from trees.data.values.spelling import MISSING
from trees.logic.formats.frames import LinkedFrames, build_database
from trees.logic.formats.times import with_digit_dates
from trees.logic.language.durations import Duration, label_delay
from trees.logic.query.bindings import RowIndex
from trees.logic.query.database import Database, ForeignKey, Log, Table

LOG = "log"  # the name of its table

Entity: TypeAlias = str | Sequence[str]
"""A column, or several that name an entity together."""


def entity_names(entities: str | Sequence[Entity] | None) -> tuple[str, ...]:
    """Return a name for each entity. One of several columns is called ``bank+account``."""
    given = [entities] if isinstance(entities, str) else () if entities is None else entities
    names = ("+".join(map(str, each)) if np.ndim(each) else str(each) for each in given)
    return tuple(dict.fromkeys(names))


def build_log(
    frame: pd.DataFrame,
    time: str,
    entities: str | Sequence[Entity],
    target: str | None,
    delay: Duration | None,
) -> Database:
    """Index a log. The arguments are those of ``Examples.from_log``."""
    if not isinstance(frame := as_table(frame), pd.DataFrame):
        raise ValueError("A log must be a DataFrame, so that its columns have names.")
    frame, time = frame.rename(columns=str), str(time)
    target = None if target is None else str(target)
    columns = {name: _columns(frame, name) for name in entity_names(entities)}
    named = [part for parts in columns.values() for part in parts]
    if not columns:
        raise ValueError("Name at least one entity: the column of the card, shop or patient.")
    if target in named or columns.get(time):
        raise ValueError(f"Column {target if target in named else time!r} cannot be an entity too.")
    if delay is not None and target is None:
        raise ValueError(
            "A label delay needs the target, whose earlier values it lets a model see."
        )
    if time in frame.columns and not frame.columns.has_duplicates:
        frame[time] = with_digit_dates(frame[time])
    database = build_database(
        LinkedFrames({LOG: frame}, LOG, target, {}, {}, {LOG: time}, (), {LOG: named})
    )
    for name, parts in columns.items():
        _add_entity(database, frame[list(parts)], name)
    if delay is None or target is None:
        return replace(database, log=Log(columns, target, None, None))
    labels = Table(frame.index, {}, cells=frame[[target]]).showing([target], categorical=[target])
    dated = database.dated or database.time_fault is not None  # dates that a model must settle
    return replace(database, log=Log(columns, target, label_delay(delay, dated), labels))


def _columns(frame: pd.DataFrame, entity: str) -> tuple[str, ...]:
    parts = (entity,) if entity in frame.columns else tuple(entity.split("+"))
    if absent := [part for part in parts if part not in frame.columns]:
        raise ValueError(f"The entity {absent[0]!r} is not among the columns {list(frame)[:40]}.")
    return parts


def _add_entity(database: Database, keys: pd.DataFrame, name: str) -> None:
    owners = np.zeros(len(keys), dtype=np.int64)
    for _, column in keys.items():
        numbers = _numbers(column)
        known = (owners >= 0) & (numbers >= 0)
        owners[known] = pd.factorize(owners[known] << 32 | numbers[known])[0]
        owners[~known] = -1
    n_owners, n_gaps = int(owners.max()) + 1, int((owners < 0).sum())
    if n_gaps:
        database.notes += (
            f"{n_gaps:,} of the {len(owners):,} rows have no {name!r}, and so no history of one.",
        )
    table = name if name != LOG else f"{name}s"
    database.tables[table] = Table(pd.RangeIndex(n_owners), {})
    parents = owners.astype(np.int32)
    database.links[LOG, name] = ForeignKey(table, parents, RowIndex.of(parents, n_owners))


def _numbers(column: pd.Series) -> np.ndarray:
    """Number a column's entities. Rows that say "unknown" have nothing in common."""
    if column.dtype.kind == "f" and (column.abs() > 2**53).any():
        raise ValueError(
            f"Column {column.name!r} holds numbers so long that they have lost their last digits. "
            "Read it as text, as with dtype=str."
        )
    if column.dtype.kind not in "iufbmM":
        blank = [each for each in column.dropna().unique() if str(each).strip() in MISSING]
        column = column.mask(column.isin(blank))
    return group_numbers(column)
