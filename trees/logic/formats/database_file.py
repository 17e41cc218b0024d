"""A database of table files, described in TOML."""

import tomllib
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple, get_args

import pandas as pd

from trees.data.values.formats import attach_formats, formats_of
from trees.data.values.spelling import folded
from trees.logic.formats.frames import LinkedFrames
from trees.logic.formats.keys import JOINER, parts_of

TableReader = Callable[[Path, list[str]], pd.DataFrame]
NamedTableReader = Callable[[str, Path, list[str]], pd.DataFrame]

_TOP = {"examples": str, "target": str, "depth": int, "tables": dict}
_TABLE = {
    "file": str,
    "key": str | list,
    "time": str,
    "timeless": bool,
    "links": dict,
    "ignore": list,
    "categorical": list,
}
_WORDS = {
    str: "text in quotes",
    int: "an integer",
    bool: "true or false",
    dict: "a table",
    list: "a list",
    str | list: "text in quotes, or a list of such",
}


class Request(NamedTuple):
    """What the caller asks beyond the file, or in place of it."""

    labelled: bool  # False for examples to be scored
    target: str | None = None  # the file's own then stays hidden
    codes: Collection[str] = ()  # more columns that may mix words and numbers


class _EveryColumn(list[str]):
    """In scoring, any column may stay text, since the model's schema will read it."""

    def __contains__(self, name: object) -> bool:
        return True


def read_frames(
    text: str, folder: Path, read: NamedTableReader, request: Request
) -> tuple[LinkedFrames, int]:
    """Return the tables that some TOML describes, and how many links a test may follow."""
    try:
        spec = tomllib.loads(text)
    except RecursionError:
        raise ValueError("its values are nested too deeply.") from None
    _check_spec(spec)
    tables, main, declared = spec["tables"], spec["examples"], spec.get("target")
    target, frames = request.target or declared, {}
    keys, times = (
        {name: table[role] for name, table in tables.items() if role in table}
        for role in ("key", "time")
    )
    links = {name: _links(table.get("links", {}), keys) for name, table in tables.items()}
    for name, table in tables.items():
        names = [*table.get("ignore", []), *table.get("categorical", [])]
        names += [part for each in (*links[name], keys.get(name, ())) for part in parts_of(each)]
        codes = names + [each.removeprefix(f"{name}.") for each in request.codes]
        file = folder / table["file"].replace("\\", "/")
        names += [table["time"]] if "time" in table else []
        try:
            frame = read(name, file, codes if request.labelled else _EveryColumn(codes))
        except pd.errors.EmptyDataError:
            if name == main:
                raise
            frame = pd.DataFrame(columns=list(dict.fromkeys(names)))  # no payments yet, say
        frame = _spelt_as(frame, [*names, *filter(None, [target, declared])])
        frames[name] = _with_categories(name, table, frame)
    if not request.labelled and main in frames and target not in frames[main].columns:
        target = None
    timeless = [name for name, table in tables.items() if table.get("timeless")]
    ignored = {name: [*table.get("ignore", []), declared] for name, table in tables.items()}
    given = LinkedFrames(frames, main, target, keys, links, times, timeless, ignored)
    return given, spec.get("depth", 2)


def _links(written: dict[str, str], keys: dict[str, Any]) -> dict[str | tuple[str, ...], str]:
    """Read "patient+visit" as two columns, where the parent's key has several."""
    links: dict[str | tuple[str, ...], str] = {}
    for link, parent in written.items():
        several = len(parts_of(keys.get(parent, ()))) > 1
        links[tuple(part.strip() for part in link.split(JOINER)) if several else link] = parent
    return links


def _check_spec(spec: dict[str, Any]) -> None:
    _check_entries(spec, _TOP, ("examples", "tables"), "at the top")
    for name, table in spec["tables"].items():
        if not isinstance(table, dict):
            raise ValueError(f"tables.{name} must be a table, headed [tables.{name}].")
        _check_entries(table, _TABLE, ("file",), f"in [tables.{name}]")
        names = [*table.get("links", {}).values(), *table.get("ignore", [])]
        names += [*table.get("categorical", []), *parts_of(table.get("key", []))]
        if not all(isinstance(each, str) for each in names):
            raise ValueError(
                f"In [tables.{name}], key, links, ignore and categorical must hold names."
            )


def _check_entries(
    given: Mapping[str, Any], allowed: Mapping[str, Any], required: tuple[str, ...], where: str
) -> None:
    for name, value in given.items():
        if name not in allowed:
            raise ValueError(f"{name!r} is not a setting {where}; those are {list(allowed)}.")
        if type(value) not in (get_args(allowed[name]) or [allowed[name]]):
            raise ValueError(f"{name!r} {where} must be {_WORDS[allowed[name]]}.")
    if absent := [name for name in required if name not in given]:
        raise ValueError(f"{absent[0]!r} is missing {where}.")


def _spelt_as(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Give columns the names that the TOML file has for them, if only their case differs."""
    spellings = {}
    for name in names:
        similar = [column for column in frame.columns if folded(column) == folded(name)]
        if name not in frame.columns and len(similar) == 1:
            spellings[similar[0]] = name
    formats = {spellings.get(name, name): each for name, each in formats_of(frame).items()}
    frame = frame.rename(columns=spellings)
    attach_formats(frame, formats)
    return frame


def _with_categories(name: str, table: dict[str, Any], frame: pd.DataFrame) -> pd.DataFrame:
    ignored, categorical = table.get("ignore", []), table.get("categorical", [])
    if absent := [column for column in ignored + categorical if column not in frame.columns]:
        raise ValueError(f"Table {name!r} has no column {absent[0]!r}: {list(frame)}.")
    return frame.astype(dict.fromkeys(categorical, "category"))
