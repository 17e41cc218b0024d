"""The schemas of linked tables: learnt in training, stored with a model, and applied in scoring."""

from __future__ import annotations

from dataclasses import dataclass, replace

import pandas as pd

from trees.data.schema import Schema
from trees.logic.query.database import Database, Table, naming_table
from trees.typing import State


@dataclass(frozen=True, eq=False)
class TableSchemas:
    """The schema of each table that has columns to test."""

    by_table: dict[str, Schema]

    def to_state(self) -> State:
        """Return the schemas as plain lists."""
        return {name: schema.to_state() for name, schema in self.by_table.items()}

    @classmethod
    def from_state(cls, state: State | None) -> TableSchemas:
        """Rebuild what ``to_state`` returned. A file of format version 1 has None."""
        return cls({str(name): Schema.from_state(each) for name, each in dict(state or {}).items()})

    def apply(self, database: Database) -> Database:
        """Return the tables encoded as in training. The last answer is kept with the database."""
        schemas, conformed = database.cache.get("conformed", (None, None))
        if schemas is not self:
            tables = {name: self._conformed(name, each) for name, each in database.tables.items()}
            conformed = replace(database, tables=tables, conformed=True)
            database.cache["conformed"] = self, conformed
        return conformed

    def _conformed(self, name: str, table: Table) -> Table:
        schema = self.by_table.get(name)
        if schema is not None and schema is not table.schema:
            with naming_table(name):
                table = table.encoded_by(schema)
        return replace(table, cells=pd.DataFrame(), schema=None)
