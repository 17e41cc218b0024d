"""Each kind of source as a data set."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import keel
from ensembles.datasets.dataset import Dataset, Options
from ensembles.datasets.logs import entity_columns
from ensembles.datasets.read.raw import RawTable
from ensembles.datasets.read.tables import open_table
from ensembles.datasets.roles import split_roles
from ensembles.datasets.screening import screen
from trees.logic.formats.log import entity_names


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
    weights = None
    table = RawTable(dict(frame.items()))
    if any(part.weights is not None for part in parts):
        weights = np.concatenate(
            [np.ones(len(part.frame)) if part.weights is None else part.weights for part in parts]
        )
        table.notes.append("The file gives its rows weights.")
    return _from_table(name, table, first.target, options, first.inputs, weights)


def _from_table(
    name: str,
    table: RawTable,
    default: str,
    options: Options,
    inputs: Sequence[str] | None = None,
    weights: np.ndarray | None = None,
) -> Dataset:
    """Screen a table. ``default`` is its usual target; KEEL and ARFF files declare ``inputs``."""
    target = table.find(options.target or default)
    group, time = (table.find(each) if each else None for each in (options.group, options.time))
    drop, keep, categorical = (
        [table.find(each) for each in names]
        for names in (options.drop, options.keep, options.categorical)
    )
    entities = [entity_columns(table, each) for each in entity_names(options.entities)]
    options = replace(options, drop=drop, keep=keep, categorical=categorical, entities=entities)
    kinds: dict[str, str | None] = dict.fromkeys(
        table.columns if inputs is None else [*inputs, default]
    )
    kinds |= dict.fromkeys([*keep, target])
    # What is no measurement need not read as one.
    kinds |= dict.fromkeys([*drop, *categorical], "code")
    kinds |= {name: "code" if name in keep else "text" for each in entities for name in each}
    kinds |= {each: kind for each, kind in ((group, "text"), (time, None)) if each is not None}
    if group is not None and group in keep:
        kinds[group] = "code"
    roles = split_roles(
        table.frame(kinds), target, group, time, weights=weights, keep=keep, row_numbers=table.rows
    )
    dataset = screen(name, roles, options, declared=inputs is not None)
    return replace(dataset, notes=(*table.notes, *dataset.notes))
