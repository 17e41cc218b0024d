"""Each kind of source as a data set."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import keel
from ensembles.datasets.dataset import Dataset, Options
from ensembles.datasets.screening import screen
from ensembles.datasets.tables import Table, open_table, read_table

RELATIONAL = (".kb", ".toml")


def load_table(name: str, files: tuple[Path, ...], options: Options) -> Dataset:
    """Load a CSV, Excel or Parquet file. Its target is the last column unless one is named."""
    table = open_table(files[0])
    target = list(table.columns)[-1]
    if options.target is None:
        table.notes.append(f"The target is the last column, {target!r}; --target names another.")
    return _from_table(name, table, target, options, declared=False)


def load_declared(name: str, files: tuple[Path, ...], options: Options) -> Dataset:
    """Load a KEEL or ARFF file, or the two parts of one of KEEL's partitions."""
    parts = [keel.parse(file) for file in files]
    frame = pd.concat([part.frame for part in parts], ignore_index=True)
    table, first = Table(dict(frame.items())), parts[0]
    named = [table.find(each) for each in (options.target, options.group, options.time) if each]
    table.columns = {column: frame[column] for column in (*first.inputs, first.target, *named)}
    dataset = _from_table(name, table, first.target, options, declared=True)
    if all(part.weights is None for part in parts):
        return dataset
    weights = [np.ones(len(p.frame)) if p.weights is None else p.weights for p in parts]
    notes = (*dataset.notes, "The file gives its rows weights.")
    return replace(dataset, weights=np.concatenate(weights), notes=notes)


def load_relational(name: str, files: tuple[Path, ...], options: Options) -> Dataset:
    """Load an ACE knowledge base, or a database that a TOML file describes."""
    if options.target or options.group or options.time:
        raise ValueError("--target, --group and --time name columns of a single table.")
    examples, y = read_relational(files[0], labelled=True)
    if y is None:
        raise ValueError("it gives no target, so there is nothing to learn.")
    return screen(name, examples, y, positive=options.positive, groups=None, time=None)


def read_relational(
    path: Path, check: Callable[[Path], object] = id, *, labelled: bool
) -> tuple[Any, Any]:
    """Return the examples and labels of a .kb or .toml file; ``check`` sees each table's path."""
    from trees import logic  # slow to import, and tables do not need it

    if path.suffix.lower() == ".kb":
        return logic.read_ace(path)

    def read(table: Path, codes: list[str]) -> pd.DataFrame:
        check(table)
        return read_table(table, codes)

    return logic.read_database(path, read, labelled=labelled)


def _from_table(name: str, table: Table, target: str, options: Options, declared: bool) -> Dataset:
    target = table.find(options.target or target)
    group, time = (table.find(each) if each else None for each in (options.group, options.time))
    if target in (group, time):
        raise ValueError(f"column {target!r} cannot be both the target and the group or time.")
    X = table.frame(
        {column: "text" if column == group != time else None for column in table.columns}
    )
    y = X.pop(target)
    dataset = screen(
        name, X, y, positive=options.positive, groups=group, time=time, declared=declared
    )
    return replace(dataset, notes=(*table.notes, *dataset.notes))
