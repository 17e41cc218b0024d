"""Delimited text as columns of unread cells.

CleverCSV finds the dialect and Arrow cuts the cells.
"""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import clevercsv
import pyarrow as pa
import pyarrow.csv

from ensembles.datasets.read.layout import SAMPLE_ROWS, Layout, find_layout
from ensembles.datasets.read.limits import check_size
from keel.text import read_text

_DIALECT_SAMPLE = 20_000  # characters
_ROWS_AT_ONCE = 10_000
_LONGEST_CELL = 2**31 - 1  # the most that the csv module takes on every platform


class Dialect(NamedTuple):
    """How cells are separated and quoted."""

    delimiter: str
    quote: str


def read_delimited(path: Path) -> tuple[Layout, pa.Table, str]:
    """Return a file's layout, its data rows as text, and its delimiter."""
    text = read_text(path)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"line {line} holds a NUL character, so this is not a plain text table.")
    dialect = _dialect(text[:_DIALECT_SAMPLE])
    data = text.rstrip("\r\n").encode()
    del text
    sample = list(itertools.islice(_rows(data, dialect), SAMPLE_ROWS))
    layout = find_layout([row for _, row in sample])
    skip = sample[layout.start - 1][0] if layout.start else 0
    n_lines = max(data.count(b"\n"), data.count(b"\r")) + 1 - skip
    check_size(n_lines, len(layout.names))
    schema = pa.schema([(str(j), pa.string()) for j in range(len(layout.names))])
    table = _split_with_arrow(data, dialect, schema, skip, n_lines)
    if table is None:
        table = _split_row_by_row(data, dialect, schema, layout.start)
    return layout, table, dialect.delimiter


def _dialect(start: str) -> Dialect:
    lines = re.split(r"\r\n|\r|\n", start)
    if len(start) == _DIALECT_SAMPLE and len(lines) > 1:
        lines.pop()
    sample = "\n".join(line for line in lines[:50] if line.strip())
    delimiters = [each for each in ",;\t|" if each in sample]
    if not delimiters:
        return Dialect(",", '"')
    found = clevercsv.Detector().detect(sample, delimiters=delimiters)
    # A sample without quotes says nothing of the rows below it.
    quote = "'" if found and found.quotechar == "'" and '"' not in sample else '"'
    return Dialect((found and found.delimiter) or max(delimiters, key=sample.count), quote)


def _rows(data: bytes, dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the number of its last line."""
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    delimiter, quote = dialect
    # A blank after a closing quote is harmless, and strict mode would refuse it.
    closing = f"(?<=[^{quote}{delimiter}])((?:{quote}{quote})*{quote})"
    padding = re.compile(f"{closing} +(?=[{delimiter}\r\n]|$)")
    trimmed = (padding.sub(r"\1", line) if f"{quote} " in line else line for line in lines)
    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(
        trimmed, delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=True
    )
    line = 0
    try:
        for row in reader:
            line = reader.line_num
            yield line, row
    except csv.Error as error:
        raise ValueError(
            f"line {line + 1} has a quote that is not closed well ({error})."
        ) from None


def _split_with_arrow(
    data: bytes, dialect: Dialect, schema: pa.Schema, skip: int, n_lines: int
) -> pa.Table | None:
    """Return the cells, or None where Arrow fails or may have let a quote swallow rows."""
    quoted = dialect.quote.encode() in data
    if quoted and f"{dialect.delimiter} {dialect.quote}".encode() in data:
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(column_names=schema.names, skip_rows=skip, block_size=1 << 24),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char=dialect.quote,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(column_types=schema),
        )
    except pa.ArrowInvalid:
        return None
    return None if quoted and table.num_rows != n_lines else table


def _split_row_by_row(data: bytes, dialect: Dialect, schema: pa.Schema, start: int) -> pa.Table:
    """Cut row by row, which is slower, but lets a fault be named with its line."""
    width = len(schema)
    rows = (
        _checked_width(row, width, line) if "".join(row).strip() else [""] * width
        for line, row in itertools.islice(_rows(data, dialect), start, None)
    )
    batches = []
    while block := list(itertools.islice(rows, _ROWS_AT_ONCE)):
        batches.append(pa.record_batch(list(zip(*block, strict=True)), schema=schema))
    return pa.Table.from_batches(batches, schema)


def _checked_width(row: list[str], width: int, line: int) -> list[str]:
    if len(row) != width:
        raise ValueError(
            f"line {line} has {len(row)} fields where the table has {width}: "
            f"{' '.join(row)[:60]!r}."
        )
    return row
