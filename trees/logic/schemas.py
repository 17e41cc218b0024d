"""The schemas of linked tables: learnt in training, stored with a model, and applied in scoring."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from trees.data.schema import Schema
from trees.data.schema.columns import kind_of
from trees.data.schema.levels import learn_levels
from trees.logic.formats.times import with_times
from trees.logic.log_schema import LogSchema
from trees.logic.query.database import Database, Table, naming_table
from trees.typing import State


@dataclass(frozen=True, eq=False)
class TableSchemas:
    """By table, the schema of the columns that may be tested, and that of the time.

    A model of format version 1 has none, and takes each value ``as_spelt``.
    """

    by_table: dict[str, Schema]
    times: dict[str, Schema]
    as_spelt: bool = False
    log: LogSchema | None = None

    @classmethod
    def of(cls, database: Database, rows: np.ndarray) -> TableSchemas:
        """Return the schemas that were learnt from these tables, for the examples in ``rows``."""
        database.check_readable()
        tables = database.tables.items()
        return cls(
            {name: table.schema for name, table in tables if table.schema},
            {name: table.time_schema for name, table in tables if table.time_schema},
            log=database.log and LogSchema.of(database, database.log, rows),
        )

    def to_state(self) -> State | None:
        """Return the schemas as plain lists."""
        if self.as_spelt:
            return None
        return {
            part: {name: schema.to_state() for name, schema in schemas.items()}
            for part, schemas in (("tables", self.by_table), ("times", self.times))
        } | {"log": self.log and self.log.to_state()}

    @classmethod
    def from_state(cls, state: State | None) -> TableSchemas:
        """Rebuild what ``to_state`` returned. A file of format version 1 has None."""
        if state is None:
            return cls({}, {}, as_spelt=True)
        by_table, times = (
            {str(name): Schema.from_state(each) for name, each in dict(state[part]).items()}
            for part in ("tables", "times")
        )
        log = state.get("log")
        return cls(by_table, times, log=None if log is None else LogSchema.from_state(log))

    def apply(self, database: Database) -> Database:
        """Return the tables encoded as in training. The last answer is kept with the database."""
        schemas, conformed = database.cache.get("conformed", (None, None))
        if schemas is not self:
            tables = database.tables
            log = self.log.apply(database.log) if self.log else database.log
            same = all(each.time_schema is self.times.get(name) for name, each in tables.items())
            if database.time_fault or not same:
                tables = with_times(tables, database.main, self.times)
            self._check_scale(tables[database.main], database.main)
            tables = {name: self._conformed(name, table) for name, table in tables.items()}
            conformed = replace(database, tables=tables, time_fault=None, conformed=True, log=log)
            database.cache["conformed"] = self, conformed
        return conformed

    def _check_scale(self, table: Table, name: str) -> None:
        """Refuse plain numbers where training's times were dates, as windows would be wrong."""
        trained = self.times.get(name)
        if trained and table.time is not None and trained.kinds[0] == "date" and not table.dated:
            raise ValueError(f"The times of {name!r} were dates in training, and are numbers here.")
        if (
            trained
            and trained.kinds[0] == "number"
            and table.cells[table.time_column].dtype.kind == "M"
        ):
            raise ValueError(f"The times of {name!r} were numbers in training, and are dates here.")

    def _conformed(self, name: str, table: Table) -> Table:
        with naming_table(name):
            schema = _as_spelt(table) if self.as_spelt else self.by_table.get(name)
            if schema is None:
                table = replace(table, columns={})
            elif schema is not table.schema:
                table = table.encoded_by(schema)
        return replace(table, cells=pd.DataFrame(), schema=None, time_schema=None, fault=None)


def _as_spelt(table: Table) -> Schema | None:
    """Return a schema that goes by the columns' types, and makes each spelling a level."""
    if not table.columns:
        return None
    kinds = {name: kind_of(table.cells[name]) for name in table.columns}
    levels = tuple(
        learn_levels(table.cells[name].astype("category"))[0] if kind == "text" else None
        for name, kind in kinds.items()
    )
    return Schema(tuple(kinds), tuple(kinds.values()), levels, named=True)
