"""Reading a file to be scored, through a model's schemas."""

import sys
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from ensembles.datasets.read.percentages import typed_like
from ensembles.datasets.read.raw import RawTable
from ensembles.datasets.read.tables import open_table, prefix_errors
from ensembles.datasets.relational import RELATIONAL, read_for_scoring
from ensembles.shell.history import log_with_history
from trees.data.schema import Schema
from trees.estimators.base import Classifier
from trees.logic import Examples
from trees.logic.schemas import TableSchemas

NamedTable = tuple[str, Schema, pd.DataFrame]
"""The prefix of a table's column names, its schema in training, and its rows."""


class Rows(NamedTuple):
    """What the model takes, and the columns that tell the user which row is which.

    ``tables`` are those to compare with training. ``file`` has every column, unless the rows come
    from linked tables or a knowledge base.
    """

    X: pd.DataFrame | Examples
    copied: pd.DataFrame
    tables: list[NamedTable]
    file: RawTable | None


def read_rows(
    path: Path,
    model: Classifier,
    ids: Sequence[str] | None = None,
    history: Path | None = None,
    check: Callable[[Path], object] = id,
) -> Rows:
    """Read a file as the model's training data were read, and print any notes.

    ``ids`` are the columns to copy, and ``check`` sees the path of each linked table.
    """
    is_relational = model.schema_ is None or getattr(model, "flattening_", None) is not None
    schemas: TableSchemas | None = model.schemas_ if is_relational else None
    is_log = schemas is not None and schemas.log is not None
    if history is not None and not is_log:
        raise ValueError("--history is for a model that was fitted on a log, with --entity.")
    with prefix_errors(path):
        is_linked = path.suffix.lower() in RELATIONAL
        if is_linked != (schemas is not None and not is_log):
            raise ValueError(
                "the model was fitted on a single table, not on relational data."
                if is_linked
                else "the model was fitted on relational data, and needs a .kb or .toml file."
            )
        if schemas is not None and is_linked:
            return _read_examples(path, schemas, ids, check)
        table = open_table(path)
        if schemas is None:
            return _read_table(table, path, cast(Schema, model.schema_), ids)
    return _read_log(table, path, schemas, ids, history)


def _read_table(table: RawTable, path: Path, schema: Schema, ids: Sequence[str] | None) -> Rows:
    trained = dict(zip(_find_columns(table, schema, ids), schema.columns, strict=True))
    X = typed_like(table, path, trained)
    if not schema.named:  # the columns go by position, so those left out keep their places
        X = X.reindex(columns=schema.given_names)
    _say(table.notes)
    return Rows(X, _copied(table, ids, trained, len(X)), [("", schema, X)], table)


def _read_log(
    table: RawTable,
    path: Path,
    schemas: TableSchemas,
    ids: Sequence[str] | None,
    history: Path | None,
) -> Rows:
    X, own, notes = log_with_history(table, path, schemas, history)
    _say([*table.notes, *notes])
    used = [table.find(name) for schema in schemas.by_table.values() for name in schema.names]
    tables = [("", schema, own) for schema in schemas.by_table.values()]
    return Rows(X, _copied(table, ids, used, len(X)), tables, table)


def _read_examples(
    path: Path, schemas: TableSchemas, ids: Sequence[str] | None, check: Callable[[Path], object]
) -> Rows:
    if ids:
        raise ValueError("--id names a column of a table; examples keep their own keys.")
    X, notes = read_for_scoring(path, schemas, check)
    _say(notes)
    given = getattr(X.store, "tables", {})  # a knowledge base has facts instead
    tables = [
        (f"{name}.", schema, given[name].cells)
        for name, schema in schemas.by_table.items()
        if name in given and len(given[name].cells)
    ]
    keys = given[X.store.main].row_names if given else pd.Index(X.keys)
    copied = keys.to_frame(index=False) if keys.nlevels > 1 else pd.DataFrame({"id": X.keys})
    return Rows(X, copied, tables, None)


def _find_columns(table: RawTable, schema: Schema, ids: Sequence[str] | None) -> list[str]:
    """Return the file's name for each of the model's columns."""
    if schema.named:
        found, n_needed = list(map(table.find, schema.names)), len(schema.names)
    else:
        copied = list(map(table.find, ids or ()))
        found = [name for name in table.columns if name not in copied]
        n_needed = len(schema.given_names)
    if len(set(found)) != n_needed:
        raise ValueError(f"the model needs {n_needed} columns, not {len(set(found))}.")
    return found if schema.named else [found[j] for j in schema.positions]


def _copied(
    table: RawTable, ids: Sequence[str] | None, used: Collection[str], n_rows: int
) -> pd.DataFrame:
    names = map(table.find, ids) if ids else (name for name in table.columns if name not in used)
    copied = table.frame(dict.fromkeys(names, "text"))
    if not len(copied):
        return pd.DataFrame({"row": np.arange(1, n_rows + 1) if table.rows is None else table.rows})
    return copied.convert_dtypes()  # a KEEL number is a float, but the ID 17 is not to be 17.0


def _say(notes: Sequence[str]) -> None:
    for note in notes:
        print(note, file=sys.stderr)
