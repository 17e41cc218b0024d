"""What a model remembers of the log that it was fitted on."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trees.data.schema import Schema, allow_unfamiliar
from trees.logic.query.database import Database, Log
from trees.model.storage import require
from trees.typing import State


class EntityProfile(NamedTuple):
    """An entity's columns, and two shares of the training rows."""

    columns: tuple[str, ...]
    missing: float
    returning: float  # of the latest tenth, that share the entity with an earlier row


class LogSchema(NamedTuple):
    """The roles of a log's columns, and what it was like from its first row to its last example."""

    time: str
    entities: dict[str, EntityProfile]
    target: str | None
    delay: float | None
    labels: Schema | None
    label_shares: tuple[float, ...]  # of the rows whose delay had passed, by level
    start: float
    end: float
    longest_pause: float

    @classmethod
    def of(cls, database: Database, log: Log, rows: np.ndarray) -> LogSchema:
        """Describe a log whose examples in these rows are trained on."""
        times, name = database.time(database.main), database.tables[database.main].time_column
        past = np.sort(times[times <= times[rows].max()])
        late, entities = rows[times[rows] >= np.quantile(times[rows], 0.9)], {}
        for entity, columns in log.entities.items():
            missing = float((database.links[database.main, entity].parents[rows] < 0).mean())
            entities[entity] = EntityProfile(
                columns, missing, n_known(database, entity, late) / len(late)
            )
        labels, shares = None, np.empty(0)
        if log.labels is not None:
            due = times < past[-1] - (log.delay or 0.0)
            labels, shares = log.labels.schema, label_counts(database, due) / max(due.sum(), 1)
        extent = past[0], past[-1], np.diff(past).max(initial=0.0)
        roles = str(name), entities, log.target, log.delay
        return cls(*roles, labels, tuple(shares.tolist()), *map(float, extent))

    def to_state(self) -> State:
        """Return it as plain lists."""
        return self._asdict() | {
            "entities": [
                [name, [*each.columns], *each[1:]] for name, each in self.entities.items()
            ],
            "labels": self.labels and self.labels.to_state(),
            "label_shares": [*self.label_shares],
        }

    @classmethod
    def from_state(cls, state: State) -> LogSchema:
        """Rebuild what ``to_state`` returned, trusting none of it."""
        time, _, target, delay, labels, shares, *extent = cls(**state)
        require(np.isfinite([delay or 0.0, *extent]).all() and (delay or 0) >= 0, "bad log times")
        schema = None if labels is None else Schema.from_state(state["labels"])
        n_levels = 0 if schema is None else schema.max_levels
        require((delay is None) == (labels is None) and len(shares) == n_levels, "bad log labels")
        entities = {
            str(name): EntityProfile(tuple(map(str, columns)), float(missing), float(returning))
            for name, columns, missing, returning in state["entities"]
        }
        return cls(
            str(time),
            entities,
            None if target is None else str(target),
            None if delay is None else float(delay),
            schema,
            tuple(map(float, shares)),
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


def n_known(database: Database, entity: str, rows: np.ndarray) -> int:
    """Count the rows whose entity occurs in the log before any of them."""
    times, owners = database.time(database.main), database.links[database.main, entity].parents
    earlier = owners[(times < times[rows].min()) & (owners >= 0)]
    return int(np.isin(owners[rows], earlier).sum())


def label_counts(database: Database, rows: np.ndarray) -> np.ndarray:
    """Return how many of some rows have each of the labels' levels."""
    labels = database.labels()
    values = labels.values[rows]
    return np.bincount(values[~np.isnan(values)].astype(np.intp), minlength=len(labels.levels))
