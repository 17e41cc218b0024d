"""New rows of a log, joined to the file of their history."""

from datetime import timedelta
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from ensembles.datasets.dataset import refuse_gaps
from ensembles.datasets.labels import find_unlabelled
from ensembles.datasets.read.percentages import typed_like
from ensembles.datasets.read.raw import RawTable
from ensembles.datasets.read.tables import open_table, prefix_errors
from trees.data.folds import group_numbers
from trees.data.schema import Column
from trees.data.schema.familiarity import ENOUGH_ROWS
from trees.data.screening.notes import listing
from trees.data.values.formats import attach_formats, formats_of
from trees.logic import Examples
from trees.logic.formats.log import LOG
from trees.logic.log_checks import ScoredLog
from trees.logic.log_schema import LogSchema
from trees.logic.query.database import Database
from trees.logic.schemas import TableSchemas

_RESOLUTIONS = [pd.Timedelta(1, unit) for unit in ("D", "min", "s", "ms")]


def log_with_history(
    table: RawTable, path: Path, schemas: TableSchemas, history: Path | None
) -> tuple[Examples, pd.DataFrame, list[str]]:
    """Return a file's rows as examples, the same rows as they were read, and notes.

    They see the history and each other. A row that is in both files counts once.
    """
    log = cast(LogSchema, schemas.log)
    if history is None:
        raise ValueError(
            f"the model was fitted on a log, and needs the earlier rows of each of "
            f"{listing(log.entities)}. Give them as --history FILE; if {path} "
            "holds its own history, name that."
        )
    with prefix_errors(path):
        new = _read(table, path, schemas, labelled=False)
    with prefix_errors(history):
        earlier = open_table(history)
        old = _read(earlier, history, schemas, labelled=log.delay is not None)
    frame, notes = _joined(old, new, log)
    attach_formats(frame, {**formats_of(old), **formats_of(new)})
    is_dated = schemas.times[LOG].kinds[0] == "date" or new[log.time].dtype.kind == "m"
    X = Examples.from_log(
        frame,
        time=log.time,
        entities=[each.columns for each in log.entities.values()],
        target=None if log.delay is None else log.target,
        label_delay=timedelta(seconds=log.delay) if log.delay and is_dated else log.delay,
    )
    notes = [*(f"{history}: {note}" for note in earlier.notes), *notes, *X.notes]
    X = X[len(frame) - len(new) :]
    scored = ScoredLog(log, cast(Database, X.conformed(schemas).store), X.codes)
    scored.refuse_faults(schemas.by_table.get(LOG))
    return X, new, [*notes, *filter(None, [scored.doubt()])]


def _read(table: RawTable, path: Path, schemas: TableSchemas, *, labelled: bool) -> pd.DataFrame:
    """Return the columns that the model reads, under their names in training."""
    log = cast(LogSchema, schemas.log)
    trained: list[Column] = [*schemas.times[LOG].columns]
    trained += [each for schema in schemas.by_table.values() for each in schema.columns]
    frame = typed_like(table, path, {table.find(each.name): each for each in trained})
    for name in (name for each in log.entities.values() for name in each.columns):
        if name not in frame:
            frame[name] = _as_text(table, name)
    numbers = np.arange(1, len(frame) + 1) if table.rows is None else table.rows
    times = frame[log.time].set_axis(numbers)
    refuse_gaps(times.isna().to_numpy(), times, "time", "remove those rows")
    if log.delay is not None and log.target is not None:
        has_labels = labelled or table.has(log.target)
        labels = _as_text(table, log.target) if has_labels else pd.Series(None, frame.index, object)
        frame[log.target] = labels.mask(find_unlabelled(labels))
    return frame


def _as_text(table: RawTable, name: str) -> pd.Series:
    return table.frame({table.find(name): "text"}).iloc[:, 0].astype(object)


def _joined(old: pd.DataFrame, new: pd.DataFrame, log: LogSchema) -> tuple[pd.DataFrame, list[str]]:
    """Return the old rows that are not among the new, and then those, with any label of either."""
    zones = {
        isinstance(each[log.time].dtype, pd.DatetimeTZDtype) for each in (old, new) if len(each)
    }
    if len(zones) > 1:
        raise ValueError(
            f"{log.time!r} has a time zone in one of the files, and none in the other."
        )
    if zones == {True}:
        old, new = (
            each.assign(**{log.time: pd.to_datetime(each[log.time], utc=True)})
            for each in (old, new)
        )
    frame = pd.concat([each for each in (old, new) if len(each)], ignore_index=True)
    is_new = np.arange(len(frame)) >= len(old)
    times = frame[log.time] = _with_rounding_undone(frame, is_new, log)
    suspects = frame[times.isin(times[~is_new]) & times.isin(times[is_new])]
    if not len(suspects):
        return frame, []
    keys = suspects.drop(columns=log.target, errors="ignore").apply(group_numbers)
    # Equal rows in one file are so many events, so the first of each file pair up, and so on.
    turn = keys.groupby([is_new[keys.index], *keys]).cumcount()
    pair = keys.groupby([turn, *keys]).ngroup()
    if log.target in frame:
        labels = suspects[log.target].groupby(pair).transform("last")
        frame.loc[keys.index, log.target] = labels
    twice = keys.index[pair.duplicated(keep="last")]
    note = f"{len(twice):,} rows of the history are also among those to score, and count once."
    return frame.drop(index=twice).reset_index(drop=True), [note] if len(twice) else []


def _with_rounding_undone(frame: pd.DataFrame, is_new: np.ndarray, log: LogSchema) -> pd.Series:
    """Return the times, with one for a row that both files hold but one of them has rounded."""
    times = frame[log.time]
    if times.dtype.kind != "M" or is_new.all():
        return times
    finer, coarser = sorted(_resolution(times[rows]) for rows in (is_new, ~is_new))
    if coarser == _RESOLUTIONS[0] > finer and min(is_new.sum(), (~is_new).sum()) >= ENOUGH_ROWS:
        raise ValueError(
            f"{log.time!r} has the time of day in one of the files, but not the other."
        )
    near = times.between(times[is_new].min() - coarser, times[~is_new].max() + coarser)
    if finer == coarser or coarser > _RESOLUTIONS[1] or not near.any():
        return times
    cells = frame[near].drop(columns=[log.time, log.target], errors="ignore").apply(group_numbers)
    rows = pd.DataFrame({"cells": cells.groupby([*cells]).ngroup(), "at": times[near]})
    old, new = (rows[is_new[near] == side].sort_values("at") for side in (False, True))
    options = {"on": "at", "by": "cells", "direction": "nearest", "tolerance": coarser}
    found = pd.merge_asof(old, new.assign(theirs=new["at"]), **options)["theirs"]
    return found.set_axis(old.index).reindex(times.index).fillna(times)


def _resolution(times: pd.Series) -> pd.Timedelta:
    """Return the longest step that all times are whole numbers of."""
    whole = (step for step in _RESOLUTIONS if (times.dt.floor(step) == times).all())
    return next(whole, pd.Timedelta(0))
