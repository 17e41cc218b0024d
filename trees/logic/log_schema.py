"""What a model remembers of the log that it was fitted on, and asks of one that it scores."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trees.data.schema import Schema, allow_unfamiliar
from trees.data.schema.familiarity import (
    ENOUGH_ROWS,
    UnfamiliarDataError,
    UnfamiliarDataWarning,
    is_allowed,
)
from trees.logic.language.durations import roughly
from trees.logic.query.database import Database, Log
from trees.model.storage import require
from trees.typing import State

LONG_PAUSE = 3  # times the longest that training had


class LogSchema(NamedTuple):
    """The roles of a log's columns, and the time from its first row to its last example."""

    time: str
    entities: dict[str, tuple[str, ...]]
    target: str | None
    delay: float | None
    labels: Schema | None
    returning: tuple[str, ...]  # the entities that most late rows share with earlier ones
    start: float
    end: float
    longest_pause: float

    @classmethod
    def of(cls, database: Database, log: Log, rows: np.ndarray) -> LogSchema:
        """Describe a log whose examples in these rows are trained on."""
        times, name = database.time(database.main), database.tables[database.main].time_column
        past = np.sort(times[times <= times[rows].max()])
        labels = None if log.labels is None else log.labels.schema
        extent = past[0], past[-1], np.diff(past).max(initial=0.0)
        late = rows[times[rows] >= np.quantile(times[rows], 0.9)]
        returning = tuple(k for k in log.entities if _n_known(database, k, late) > len(late) / 2)
        roles = str(name), log.entities, log.target, log.delay
        return cls(*roles, labels, returning, *map(float, extent))

    def to_state(self) -> State:
        """Return it as plain lists."""
        entities = [[name, list(columns)] for name, columns in self.entities.items()]
        labels = self.labels and self.labels.to_state()
        return self._asdict() | {
            "entities": entities,
            "labels": labels,
            "returning": [*self.returning],
        }

    @classmethod
    def from_state(cls, state: State) -> LogSchema:
        """Rebuild what ``to_state`` returned, trusting none of it."""
        time, entities, target, delay, labels, returning, *extent = cls(**state)
        require(np.isfinite([delay or 0.0, *extent]).all() and (delay or 0) >= 0, "bad log times")
        require((delay is None) == (labels is None), "its log's labels are not described")
        return cls(
            str(time),
            {str(name): tuple(map(str, columns)) for name, columns in dict(entities).items()},
            None if target is None else str(target),
            None if delay is None else float(delay),
            None if labels is None else Schema.from_state(state["labels"]),
            tuple(map(str, returning)),
            *map(float, extent),
        )

    def apply(self, log: Log | None) -> Log:
        """Return a log with its labels encoded as in training."""
        if log is None:
            raise ValueError("The model was fitted on a log, and needs one: see Examples.from_log.")
        if self.labels is None or log.labels is None or log.labels.schema is self.labels:
            return log
        cells = log.labels.cells.set_axis(list(self.labels.names), axis=1)
        with allow_unfamiliar():  # only the labels that an example can see are judged, later
            return log._replace(labels=replace(log.labels, cells=cells).encoded_by(self.labels))

    def check_history(self, database: Database, rows: np.ndarray) -> None:
        """Refuse new rows without any history, and warn of a history that is short or stale."""
        if is_allowed() or not len(rows):
            return
        times = database.time(database.main)
        first = times.min()
        if self.end <= first == times[rows].min() and times.max() - first < self._usual_history:
            raise UnfamiliarDataError(
                "The model needs the history of these rows, and the log holds no row before them. "
                "Put the earlier rows in the log too, and score a subset such as X[new]. If there "
                "are none, use `with trees.allow_unfamiliar():`."
            )
        self.check_entities(database, rows)
        if fault := self.fault_in_history(database, rows):
            warnings.warn(fault, UnfamiliarDataWarning, stacklevel=2)

    def check_entities(self, database: Database, rows: np.ndarray) -> None:
        """Refuse a history in which none of many cards or shops is found, as if spelt otherwise."""
        times = database.time(database.main)
        if is_allowed() or (times < times[rows].min()).sum() < len(rows) / 2:
            return
        for name in self.returning:
            key = database.links.get((database.main, name))
            is_many = key is not None and len(np.unique(key.parents[rows])) >= ENOUGH_ROWS
            if is_many and not _n_known(database, name, rows):
                raise UnfamiliarDataError(
                    f"No {name!r} of these rows occurs in their history, though in training most "
                    "did. Spell them alike or, if all are new, use --allow-unfamiliar, or "
                    "`with trees.allow_unfamiliar():` in Python."
                )

    def fault_in_history(self, database: Database, rows: np.ndarray) -> str | None:
        """Say so if these examples have far less history than training's, or a long pause in it."""
        times, needed = database.time(database.main), self._usual_history
        first, usual = times.min(), np.median(times[rows])
        before = np.sort(times[(times <= usual) & (times >= usual - needed)])
        pause = np.diff(before, prepend=max(first, usual - needed)).max(initial=0.0)
        if first > self.start + needed / 5 and usual - first < needed / 2:
            fault = f"begins only {roughly(usual - first, database.dated)} before most of these"
        elif pause > max(LONG_PAUSE * self.longest_pause, needed / 100):
            fault = f"has no row for {roughly(pause, database.dated)}, shortly before most of these"
        else:
            return None
        return (
            f"In training a row had about {roughly(needed, database.dated)} of history, but this "
            f"log {fault}. If rows are lacking, the risks will be wrong."
        )

    @property
    def _usual_history(self) -> float:
        return (self.end - self.start) / 2


def _n_known(database: Database, entity: str, rows: np.ndarray) -> int:
    """Count the rows whose entity occurs in the log before any of them."""
    times, owners = database.time(database.main), database.links[database.main, entity].parents
    earlier = owners[(times < times[rows].min()) & (owners >= 0)]
    return int(np.isin(owners[rows], earlier).sum())
