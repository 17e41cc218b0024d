"""Each kind of source as a data set."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import keel
from ensembles.datasets.dataset import Dataset, Options
from ensembles.datasets.read.raw import RawTable
from ensembles.datasets.read.tables import open_table
from ensembles.datasets.roles import split_roles
from ensembles.datasets.screening import screen


def load_table(name: str, files: tuple[Path, ...], options: Options) -> Dataset:
    """Load a CSV, Excel or Parquet file. Its target is the last column unless one is named."""
    table = open_table(files[0])
    target = list(table.columns)[-1]
    if options.target is None:
        table.notes.append(f"The target is the last column, {target!r}; --target names another.")
    return _from_table(name, table, target, options)


def load_declared(name: str, files: tuple[Path, ...], options: Options) -> Dataset:
    """Load a KEEL or ARFF file, or the two parts of one of KEEL's partitions."""
    parts = [keel.parse(file) for file in files]
    frame = pd.concat([part.frame for part in parts], ignore_index=True)
    first = parts[0]
    dataset = _from_table(name, RawTable(dict(frame.items())), first.target, options, first.inputs)
    if all(part.weights is None for part in parts):
        return dataset
    weights = [np.ones(len(p.frame)) if p.weights is None else p.weights for p in parts]
    notes = (*dataset.notes, "The file gives its rows weights.")
    return replace(dataset, weights=np.concatenate(weights), notes=notes)


def _from_table(
    name: str, table: RawTable, default: str, options: Options, inputs: Sequence[str] | None = None
) -> Dataset:
    """Screen a table. ``default`` is its usual target; KEEL and ARFF files declare ``inputs``."""
    target = table.find(options.target or default)
    group, time = (table.find(each) if each else None for each in (options.group, options.time))
    used = (
        table.columns
        if inputs is None
        else [*inputs, default, *filter(None, (target, group, time))]
    )
    X = table.frame({each: "text" if each == group != time else None for each in used})
    roles = split_roles(X, target, group, time)
    dataset = screen(name, roles, options, declared=inputs is not None)
    return replace(dataset, notes=(*table.notes, *dataset.notes))
