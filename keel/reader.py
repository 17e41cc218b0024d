"""One reader for KEEL's .dat and Weka's .arff, which are dialects of the same format."""

import contextlib
import math
import os
import re
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from keel.header import Attribute, read_header
from keel.syntax import (
    QUOTED,
    FormatError,
    LineError,
    mark,
    split,
    split_as_weka,
    value,
    without_comment,
)
from keel.text import read_text

MAX_CELLS = 200_000_000  # 1.6 GB as floats; a sparse file of a few megabytes can ask for more
_CELLS_AT_ONCE = 500_000  # a cell takes eight times more memory as text than as a number
_WEIGHT = re.compile(r"(?<=[\s,}])\{([^{}'\",]*+)\}\Z")
_SPARSE_ENTRY = re.compile(rf"([0-9]{{1,9}})\s++({QUOTED}|(?!['\"])[^,]++)\s*+(?:,[\s,]*+|\Z)")


class Relation(NamedTuple):
    """All that a KEEL or ARFF file holds, as ``parse`` returns it.

    Attributes
    ----------
    frame : DataFrame
        Every declared column.
    inputs : tuple of str
        The columns to predict from.
    target : str
        The column to predict.
    weights : ndarray of shape (n_rows,) or None
        The row weights; None if they are all 1.

    Examples
    --------
    >>> import keel
    >>> relation = keel.parse(keel.path("iris0"))
    >>> relation.frame[list(relation.inputs)].shape
    (150, 4)
    """

    frame: pd.DataFrame
    inputs: tuple[str, ...]
    target: str
    weights: np.ndarray | None


def parse(file: str | os.PathLike[str]) -> Relation:
    """Read a KEEL or ARFF file. Declared ranges are not enforced: KEEL's own files break them.

    Parameters
    ----------
    file : str or path-like
        A .dat or .arff file, in any common encoding.

    Returns
    -------
    Relation
        The columns, their roles and the row weights.

    Raises
    ------
    FormatError
        If the file is not valid KEEL or ARFF.

    Examples
    --------
    >>> import keel
    >>> relation = keel.parse(keel.path("iris0"))
    >>> relation.target, relation.weights
    ('Class', None)
    """
    try:
        return _parse(read_text(file))
    except LineError as error:
        raise FormatError(f"{file}, {error}") from None


def _parse(text: str) -> Relation:
    stripped = map(without_comment, text.replace("\r\n", "\n").replace("\r", "\n").split("\n"))
    lines = ((number, line) for number, line in enumerate(stripped, 1) if line)
    attributes, inputs, target = read_header(lines)
    rows = [(number, line) for number, line in lines if line.strip(", \t")]
    if len(rows) * len(attributes) > MAX_CELLS:
        raise LineError(
            rows[MAX_CELLS // len(attributes)][0],
            f"{len(rows):,} rows of {len(attributes):,} attributes pass the limit of "
            f"{MAX_CELLS:,} cells",
        )
    step = max(100, _CELLS_AT_ONCE // len(attributes))
    blocks = [_block(rows[i : i + step], attributes) for i in range(0, len(rows) or 1, step)]
    *columns, weights = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
    typed = {a.name: _typed(a, column) for a, column in zip(attributes, columns, strict=True)}
    frame = pd.DataFrame(typed, copy=False)
    return Relation(frame, inputs, target, weights if (weights != 1).any() else None)


def _block(rows: list[tuple[int, str]], attributes: list[Attribute]) -> list[np.ndarray]:
    """Return an array for each attribute of some rows, and last their weights."""
    width = len(attributes)
    zeros = [_zero(attribute) for attribute in attributes]
    weights = np.ones(len(rows))
    cells: list[str] = []
    for i, (number, line) in enumerate(rows):
        if "{" in line and (bare := line.strip(", \t")).endswith("}"):
            line = bare if bare.startswith("{") else line.rstrip(", \t")
        if line[-1] == "}" and (match := _WEIGHT.search(line)):
            weights[i] = _weight(match[1], number)
            line = line[: match.start()].rstrip().removesuffix(",").rstrip()
        cells += (
            _sparse(line, zeros, number) if line.startswith("{") else _dense(line, width, number)
        )
    numbers = [number for number, _ in rows]
    return [*(_column(a, cells[j::width], numbers) for j, a in enumerate(attributes)), weights]


def _dense(text: str, width: int, line: int) -> list[str]:
    """Return a row's cells. An empty one is missing if the row needs it, and else a spare comma."""
    row = split(text, line)
    if len(row) == width:
        return row
    filled = [cell for cell in row if cell.strip()]
    if len(filled) == width:
        return filled
    if len(words := split_as_weka(text, line)) == width:
        return words
    raise LineError(line, f"{len(row)} values where {width} attributes are declared")


def _weight(text: str, line: int) -> float:
    with contextlib.suppress(ValueError):
        if (weight := _number(text)) >= 0:
            return weight
    raise LineError(line, f"the row weight {text[:40]!r} is not a number of 0 or more")


def _zero(attribute: Attribute) -> str:
    """Return the cell that a sparse row means by leaving the attribute out."""
    if attribute.kind in ("real", "integer"):
        return "0"
    return "'" + attribute.levels[0] if attribute.levels else "?"


def _sparse(text: str, zeros: list[str], line: int) -> list[str]:
    if not text.endswith("}"):
        raise LineError(line, "a sparse row must end with }")
    text, row, position, seen = text[1:-1].strip().strip(", \t"), zeros.copy(), 0, set()
    while position < len(text):
        match = _SPARSE_ENTRY.match(text, position)
        if not match:
            raise LineError(line, f"expected an index and a value: {text[position:][:40]!r}")
        index = int(match[1])
        if index >= len(row) or index in seen:
            raise LineError(line, f"index {index} is repeated, or past the last attribute")
        seen.add(index)
        row[index], position = mark(match[2]), match.end()
    return row


def _number(text: str) -> float:
    number = float(text)
    if "_" in text or math.isinf(number):  # Python reads 1_0 as ten
        raise ValueError(text)
    return number


def _column(attribute: Attribute, cells: list[str], lines: list[int]) -> np.ndarray:
    """Convert cells to numbers, level codes, moments or strings."""
    if attribute.kind in ("real", "integer") and "_" not in "".join(cells):
        with contextlib.suppress(ValueError):  # gaps and faults take the slower way below
            numbers = np.array(cells, dtype=np.float64)
            if not np.isinf(numbers).any():
                return numbers
    position = {cell: i for i, cell in enumerate(dict.fromkeys(cells))}
    texts = [value(cell) for cell in position]
    values, valid, wanted = _convert(attribute, texts)
    for cell, text, is_valid in zip(position, texts, valid, strict=True):
        if text is not None and not is_valid:
            problem = f"{text[:40]!r} is not {wanted} (attribute {attribute.name!r})"
            raise LineError(lines[cells.index(cell)], problem)
    return values[np.fromiter(map(position.__getitem__, cells), np.intp, len(cells))]


def _convert(attribute: Attribute, texts: list[str | None]) -> tuple[np.ndarray, np.ndarray, str]:
    """Return the values of ``texts``, which of them could be read, and what the rest should be."""
    if attribute.kind == "string":
        return np.array(texts, dtype=object), np.ones(len(texts), bool), "text"
    if attribute.kind == "nominal":
        codes = pd.Index(attribute.levels, dtype=object).get_indexer(pd.Index(texts, dtype=object))
        return codes.astype(np.int32), codes >= 0, "a declared level"
    if attribute.kind == "date":
        moments = np.full(len(texts), "NaT", dtype="datetime64[us]")
        with contextlib.suppress(ValueError, re.error):  # a format that repeats a field
            read = pd.to_datetime(texts, format=attribute.date_format, errors="coerce", utc=True)
            moments[:] = read.tz_localize(None).to_numpy("datetime64[us]")
        for i in np.flatnonzero(np.isnat(moments)).tolist():  # pandas 2 reads only 1677 to 2262
            with contextlib.suppress(ValueError, re.error):
                moments[i] = pd.Timestamp(_date(texts[i] or "", attribute.date_format)).asm8
        return moments, ~np.isnat(moments), "a date in the declared format"
    numbers, valid = np.full(len(texts), np.nan), np.zeros(len(texts), bool)
    for i, text in enumerate(texts):
        with contextlib.suppress(ValueError):
            numbers[i], valid[i] = _number(text or "nan"), True
    return numbers, valid, "a finite number"


def _date(text: str, form: str) -> datetime:
    return datetime.fromisoformat(text) if form == "ISO8601" else datetime.strptime(text, form)


def _typed(attribute: Attribute, column: np.ndarray) -> np.ndarray | pd.Categorical:
    if attribute.kind == "nominal":
        return pd.Categorical.from_codes(column, categories=list(attribute.levels))
    if attribute.kind == "integer" and ((column % 1 == 0) & (np.abs(column) < 2**53)).all():
        return column.astype(np.int64)
    return column
