"""Whether a log to be scored, and the history in it, are like the log of training."""

from typing import NamedTuple

import numpy as np

from trees.data.schema import Schema
from trees.data.schema.familiarity import (
    ENOUGH_ROWS,
    UnfamiliarDataError,
    check_columns,
    is_allowed,
)
from trees.logic.language.durations import roughly
from trees.logic.log_schema import LogSchema, label_counts, n_known
from trees.logic.query.database import Database

LONG_PAUSE = 3  # times the longest that training had
MANY_EXPECTED = 15  # of which none would be found only by a fault
_WAY_ON = (
    " If that is right, use --allow-unfamiliar, or `with trees.allow_unfamiliar():` in Python."
)


class ScoredLog(NamedTuple):
    """The examples in some ``rows`` of a log whose tables are encoded as in training."""

    trained: LogSchema
    database: Database
    rows: np.ndarray

    def refuse_no_history(self) -> None:
        """Raise if the rows are later than training's, and are all that the short log holds."""
        times = self._times
        is_later = self.trained.end <= times.min() == times[self.rows].min()
        if is_later and np.ptp(times) < self._usual_history and not is_allowed():
            raise UnfamiliarDataError(
                "The model needs the history of these rows, and the log holds no row before them. "
                "Put the earlier rows in the log too, and score a subset such as X[new]. If there "
                "are none, use `with trees.allow_unfamiliar():`."
            )

    def refuse_faults(self, schema: Schema | None) -> None:
        """Raise if the rows or their history lack an entity, labels or a column of ``schema``."""
        self._check_label_spellings()
        if is_allowed():
            return
        earlier = np.flatnonzero(self._times < self._times[self.rows].min())
        for rows, where in (self.rows, "the rows to score"), (earlier, "the history"):
            self._check_cells(rows, where, schema)
        if len(earlier) >= len(self.rows) / 2:
            self._check_entities_recur()
        self._check_labels()

    def doubt(self) -> str | None:
        """Say so if the rows have far less history than training's, or a long pause in it."""
        times, needed, dated = self._times, self._usual_history, self.database.dated
        first, usual = times.min(), np.median(times[self.rows])
        before = np.sort(times[(times <= usual) & (times >= usual - needed)])
        pause = np.diff(before, prepend=max(first, usual - needed)).max(initial=0.0)
        if first > self.trained.start + needed / 5 and usual - first < needed / 2:
            fault = f"begins only {roughly(usual - first, dated)} before most of these"
        elif pause > max(LONG_PAUSE * self.trained.longest_pause, needed / 100):
            fault = f"has no row for {roughly(pause, dated)}, shortly before most of these"
        elif stopped := self._labels_stop(self._due(float(usual))):
            return f"For most of these rows, the log {stopped}. Their risks lack those labels."
        else:
            return None
        return (
            f"In training a row had about {roughly(needed, dated)} of history, but this log "
            f"{fault}. If rows are lacking, the risks will be wrong."
        )

    @property
    def _times(self) -> np.ndarray:
        return self.database.time(self.database.main)

    @property
    def _usual_history(self) -> float:
        return (self.trained.end - self.trained.start) / 2

    def _owners(self, entity: str) -> np.ndarray:
        if (key := self.database.links.get((self.database.main, entity))) is None:
            raise ValueError(f"The model needs the entity {entity!r}, which this log lacks.")
        return key.parents

    def _check_cells(self, rows: np.ndarray, where: str, schema: Schema | None) -> None:
        if len(rows) < ENOUGH_ROWS:
            return
        for name, entity in self.trained.entities.items():
            if entity.missing < 0.5 and (self._owners(name)[rows] < 0).mean() > 0.98:
                raise UnfamiliarDataError(f"{name!r} is empty throughout {where}.{_WAY_ON}")
        if schema is not None and schema.profile is not None:
            columns = [self.database.tables[self.database.main].columns[k] for k in schema.names]
            values = np.column_stack([each.values[rows] for each in columns])
            known = [
                each.values if each.identities is None else each.identities for each in columns
            ]
            n_new = (np.isnan(values).T & ~np.isnan([each[rows] for each in known])).sum(axis=1)
            try:
                check_columns(values, n_new, schema.profile, schema.names)
            except UnfamiliarDataError as error:
                raise UnfamiliarDataError(f"In {where}: {error}") from None

    def _check_entities_recur(self) -> None:
        for name, entity in self.trained.entities.items():
            n_expected = entity.returning * len(np.unique(self._owners(name)[self.rows]))
            if n_expected >= MANY_EXPECTED and not n_known(self.database, name, self.rows):
                raise UnfamiliarDataError(
                    f"No {name!r} of these rows occurs in their history, though in training "
                    f"{entity.returning:.0%} did. Are they spelt alike?{_WAY_ON}"
                )

    def _check_label_spellings(self) -> None:
        if self.trained.delay is not None and any(self.trained.label_shares):
            self.database.check_labels_are_known(self.trained.delay, self.rows)

    def _check_labels(self) -> None:
        """Refuse labels that lack a whole class, or that stop well before the delay."""
        shares, times = np.array(self.trained.label_shares), self._times
        if not shares.any():
            return
        due = self._due(times[self.rows].min())
        absent = (shares * len(due) >= MANY_EXPECTED) & (label_counts(self.database, due) == 0)
        if absent.any():
            c = int(absent.argmax())
            raise UnfamiliarDataError(
                f"None of the history's {len(due):,} rows whose label is due has the label "
                f"{self.database.labels().levels[c]!r}, which {shares[c]:.1%} had in training. "
                f"Write out each label that is known.{_WAY_ON}"
            )
        if fault := self._labels_stop(due):
            raise UnfamiliarDataError(f"The history {fault}.{_WAY_ON}")

    def _due(self, now: float) -> np.ndarray:
        return np.flatnonzero(self._times < now - (self.trained.delay or 0.0))

    def _labels_stop(self, due: np.ndarray) -> str | None:
        usual = sum(self.trained.label_shares)
        if not usual or len(due) < ENOUGH_ROWS:
            return None
        order = np.argsort(self._times[due], kind="stable")
        latest = due[order[-max(len(due) // 10, ENOUGH_ROWS) :]]
        labelled = label_counts(self.database, latest).sum() / len(latest)
        if labelled >= usual - 0.5:
            return None
        return f"has no label in {1 - labelled:.0%} of the latest rows whose label is due"
