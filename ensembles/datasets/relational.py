"""Linked tables and knowledge bases as data sets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ensembles.datasets.dataset import Dataset, Options
from ensembles.datasets.read.percentages import typed_like
from ensembles.datasets.read.tables import open_table, prefix_errors
from ensembles.datasets.roles import split_roles
from ensembles.datasets.screening import screen
from trees.data.schema import Schema
from trees.logic import Examples, read_ace
from trees.logic.examples import read_linked
from trees.logic.formats.database_file import Request
from trees.logic.schemas import TableSchemas

RELATIONAL = (".kb", ".toml")


@dataclass
class _TableReader:
    """Reads each table as a model's schema describes it or, without one, as it looks."""

    schemas: Mapping[str, Schema] = field(default_factory=dict)
    check: Callable[[Path], object] = id
    notes: list[str] = field(default_factory=list)

    def __call__(self, name: str, path: Path, codes: list[str]) -> pd.DataFrame:
        self.check(path)
        with prefix_errors(path):
            table = open_table(path)
            columns = self.schemas[name].columns if name in self.schemas else ()
            trained = {table.find(column.name): column for column in columns}
            others = [column for column in table.columns if column not in trained]
            frame = table.frame({column: "code" if column in codes else None for column in others})
            if trained:
                frame = typed_like(table, path, trained).assign(**frame)
        self.notes += [f"Table {name!r}: {note}" for note in table.notes]
        return frame


def load_relational(name: str, files: tuple[Path, ...], options: Options) -> Dataset:
    """Load an ACE knowledge base, or a database that a TOML file describes."""
    codes = [*options.drop, *options.categorical, *filter(None, [options.group])]
    reader = _TableReader()
    examples, y = _read(files[0], reader, Request(True, options.target, codes))
    if y is None:
        raise ValueError("it gives no target, so there is nothing to learn.")
    roles = split_roles(examples, y, options.group, options.time, keep=options.keep)
    dataset = screen(name, roles, options)
    return replace(dataset, notes=(*reader.notes, *dataset.notes))


def read_for_scoring(
    path: Path, schemas: TableSchemas, check: Callable[[Path], object]
) -> tuple[Examples, list[str]]:
    """Return the examples of a .kb or .toml file, and notes; ``check`` sees each table's path."""
    reader = _TableReader(schemas.by_table, check)
    examples, _ = _read(path, reader, Request(labelled=False))
    return examples, [*reader.notes, *examples.notes]


def _read(path: Path, reader: _TableReader, request: Request) -> tuple[Examples, np.ndarray | None]:
    if path.suffix.lower() != ".kb":
        return read_linked(path, reader, request)
    if request.target:
        raise ValueError("--target names a column, but a knowledge base's settings give its own.")
    return read_ace(path)
