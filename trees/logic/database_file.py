"""A database of table files, described in TOML."""

import os
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trees.logic.examples import Examples
from trees.logic.syntax import read_text

TableReader = Callable[[Path, list[str]], pd.DataFrame]

_TOP = {"examples": str, "target": str, "depth": int, "tables": dict}
_TABLE = {"file": str, "key": str, "time": str, "links": dict, "ignore": list, "categorical": list}
_WORDS = {str: "text in quotes", int: "an integer", dict: "a table", list: "a list"}


def read_database(
    path: str | os.PathLike[str], read_table: TableReader, *, labelled: bool = True
) -> tuple[Examples, np.ndarray | None]:
    """Return the examples and labels that a TOML file describes.

    ``read_table``, such as ``ensembles.datasets.read_table``, gets each table's path and the
    columns that may mix words and numbers. New examples to be scored are not ``labelled``: their
    table may lack the target. The labels are None then, and also if the file names no target.
    """
    path = Path(path)
    text = read_text(path)
    try:
        return _load(_checked(tomllib.loads(text)), path.parent, read_table, labelled)
    except RecursionError:
        raise ValueError(f"{path}: its values are nested too deeply.") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _checked(spec: dict[str, Any]) -> dict[str, Any]:
    _check_entries(spec, _TOP, ("examples", "tables"), "at the top")
    for name, table in spec["tables"].items():
        if not isinstance(table, dict):
            raise ValueError(f"tables.{name} must be a table, headed [tables.{name}].")
        _check_entries(table, _TABLE, ("file",), f"in [tables.{name}]")
        names = [*table.get("links", {}).values(), *table.get("ignore", [])]
        if not all(isinstance(each, str) for each in names + table.get("categorical", [])):
            raise ValueError(f"In [tables.{name}], links, ignore and categorical must hold names.")
    return spec


def _check_entries(
    given: Mapping[str, Any], allowed: Mapping[str, type], required: tuple[str, ...], where: str
) -> None:
    for name, value in given.items():
        if name not in allowed:
            raise ValueError(f"{name!r} is not a setting {where}; those are {list(allowed)}.")
        if type(value) is not allowed[name]:
            raise ValueError(f"{name!r} {where} must be {_WORDS[allowed[name]]}.")
    if absent := [name for name in required if name not in given]:
        raise ValueError(f"{absent[0]!r} is missing {where}.")


def _load(
    spec: dict[str, Any], folder: Path, read_table: TableReader, labelled: bool
) -> tuple[Examples, np.ndarray | None]:
    tables, main, target = spec["tables"], spec["examples"], spec.get("target")
    frames = {name: _frame(name, table, folder, read_table) for name, table in tables.items()}
    keys, links, times = (
        {name: table[role] for name, table in tables.items() if role in table}
        for role in ("key", "links", "time")
    )
    if not labelled and main in frames and target not in frames[main].columns:
        target = None
    depth = spec.get("depth", 2)
    examples = Examples.from_frames(
        frames, examples=main, target=target, keys=keys, links=links, times=times, depth=depth
    )
    return examples, None if target is None else frames[main][target].to_numpy()


def _frame(name: str, table: dict[str, Any], folder: Path, read_table: TableReader) -> pd.DataFrame:
    ignored, categorical = table.get("ignore", []), table.get("categorical", [])
    frame = read_table(folder / table["file"].replace("\\", "/"), ignored + categorical)
    if absent := [column for column in ignored + categorical if column not in frame.columns]:
        raise ValueError(f"Table {name!r} has no column {absent[0]!r}: {list(frame)}.")
    return frame.astype(dict.fromkeys(categorical, "category")).drop(columns=ignored)
