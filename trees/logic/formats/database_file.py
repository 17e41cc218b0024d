"""A database of table files, described in TOML."""

import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from trees.logic.formats.frames import LinkedFrames

TableReader = Callable[[Path, list[str]], pd.DataFrame]

_TOP = {"examples": str, "target": str, "depth": int, "tables": dict}
_TABLE = {"file": str, "key": str, "time": str, "links": dict, "ignore": list, "categorical": list}
_TABLE |= {"timeless": bool}
_WORDS = {str: "text in quotes", int: "an integer", dict: "a table", list: "a list"}
_WORDS |= {bool: "true or false"}


def read_frames(
    text: str, folder: Path, read_table: TableReader, labelled: bool
) -> tuple[LinkedFrames, int]:
    """Return the tables that some TOML describes, and how many links a test may follow."""
    try:
        spec = tomllib.loads(text)
    except RecursionError:
        raise ValueError("its values are nested too deeply.") from None
    _check_spec(spec)
    tables, main, target = spec["tables"], spec["examples"], spec.get("target")
    frames = {name: _frame(name, table, folder, read_table) for name, table in tables.items()}
    keys, links, times, ignored = (
        {name: table[role] for name, table in tables.items() if role in table}
        for role in ("key", "links", "time", "ignore")
    )
    if not labelled and main in frames and target not in frames[main].columns:
        target = None
    timeless = [name for name, table in tables.items() if table.get("timeless")]
    given = LinkedFrames(frames, main, target, keys, links, times, timeless, ignored)
    return given, spec.get("depth", 2)


def _check_spec(spec: dict[str, Any]) -> None:
    _check_entries(spec, _TOP, ("examples", "tables"), "at the top")
    for name, table in spec["tables"].items():
        if not isinstance(table, dict):
            raise ValueError(f"tables.{name} must be a table, headed [tables.{name}].")
        _check_entries(table, _TABLE, ("file",), f"in [tables.{name}]")
        names = [*table.get("links", {}).values(), *table.get("ignore", [])]
        if not all(isinstance(each, str) for each in names + table.get("categorical", [])):
            raise ValueError(f"In [tables.{name}], links, ignore and categorical must hold names.")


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


def _frame(name: str, table: dict[str, Any], folder: Path, read_table: TableReader) -> pd.DataFrame:
    ignored, categorical = table.get("ignore", []), table.get("categorical", [])
    frame = read_table(folder / table["file"].replace("\\", "/"), ignored + categorical)
    if absent := [column for column in ignored + categorical if column not in frame.columns]:
        raise ValueError(f"Table {name!r} has no column {absent[0]!r}: {list(frame)}.")
    return frame.astype(dict.fromkeys(categorical, "category"))
