"""Any table file as a DataFrame."""

import os
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

import keel
from ensembles.datasets.dataset import listing
from ensembles.datasets.read.archives import unpacked
from ensembles.datasets.read.delimited import read_delimited
from ensembles.datasets.read.formats import (
    COMPRESSED,
    DECLARED,
    PARQUET,
    STATISTICAL,
    TABLES,
    WORKBOOKS,
)
from ensembles.datasets.read.layout import Layout
from ensembles.datasets.read.limits import MAX_TEXT_BYTES, check_bytes, check_size
from ensembles.datasets.read.raw import RawTable
from ensembles.datasets.read.statistical import read_statistical
from ensembles.datasets.read.totals import count_totals
from ensembles.datasets.read.workbook import read_workbook
from trees.data.values.cells import EMPTY

SUFFIXES = (*TABLES, *COMPRESSED)


def read_table(path: str | os.PathLike[str], codes: Collection[str] = ()) -> pd.DataFrame:
    """Read a text, Excel, Parquet, Stata, SPSS, SAS, KEEL or ARFF file, with every column typed.

    Parameters
    ----------
    path : str or path
        The file, which may be compressed. One of no known extension is taken for delimited text.
    codes : collection of str, default=()
        Columns in which a word among numbers is no error, but makes the column text.

    Returns
    -------
    DataFrame
        The columns as numbers, dates, flags or text. Nothing is screened or left out.

    Examples
    --------
    >>> import keel
    >>> from ensembles.datasets import read_table
    >>> read_table(keel.path("glass4")).shape
    (214, 10)
    """
    with prefix_errors(path):
        table = open_table(Path(path))
        return table.frame({name: "code" if name in codes else None for name in table.columns})


@contextmanager
def prefix_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    """Put a file's name before the message of any ValueError that lacks it."""
    try:
        yield
    except ValueError as error:
        if str(error).startswith(str(path)):
            raise
        fault = type(error) if isinstance(error, pd.errors.EmptyDataError) else ValueError
        raise fault(f"{path}: {error}") from None


def open_table(path: Path) -> RawTable:
    """Read a file's cells. A file of no known extension is taken for delimited text."""
    with unpacked(path) as file:
        return _open_plain(file)


def _open_plain(path: Path) -> RawTable:
    suffix = path.suffix.lower()
    if suffix in STATISTICAL:
        return read_statistical(path)
    if suffix in PARQUET:
        return _read_parquet(path)
    if suffix in WORKBOOKS:
        return _from_cells(*read_workbook(path), decimal=".")
    check_bytes(path.stat().st_size, MAX_TEXT_BYTES)
    if suffix in DECLARED:
        return RawTable(dict(keel.parse(path).frame.items()))
    layout, cells, delimiter = read_delimited(path)
    # Semicolons, or commas inside the cells, suggest a country that writes 1,5, but are no proof.
    in_cells = (
        pc.any(pc.match_substring_regex(c, r"^-?\d+,\d")).as_py() for c in cells[:1000].columns
    )
    in_doubt = delimiter == ";" or (delimiter != "," and any(in_cells))
    return _from_cells(layout, cells, decimal=None if in_doubt else ".")


def _read_parquet(path: Path) -> RawTable:
    with path.open("rb") as source:
        try:
            file = pyarrow.parquet.ParquetFile(source)
            check_size(file.metadata.num_rows, file.metadata.num_columns)
            cells = file.read()
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"this is not a readable Parquet file ({error}).") from None
    _check_names(cells.column_names)
    columns = {}
    # pandas stores its index last, where it would pass for the target.
    index = (cells.schema.pandas_metadata or {}).get("index_columns", [])
    for name in sorted(cells.column_names, key=lambda name: name not in index):
        column = cells[name]
        if pa.types.is_nested(column.type):
            raise ValueError(f"column {name!r} holds lists or records, not single values.")
        if pa.types.is_decimal(column.type):
            column = column.cast(pa.float64())
        if not name.startswith("__index_level_"):  # pandas' own row numbers
            flags = {pa.bool_(): pd.BooleanDtype()}.get
            columns[name] = column.to_pandas(date_as_object=False, types_mapper=flags)
    return RawTable(columns)


def _from_cells(layout: Layout, cells: pa.Table, decimal: str | None) -> RawTable:
    """Name and trim the columns, and drop empty rows, nameless empty columns and rows of totals."""
    names, columns, keep = [], [], np.zeros(cells.num_rows, bool)
    unnamed = "unnamed{}" if any(layout.names) else "column{}"
    untrimmed = cells.columns[::-1]
    del cells  # so that each column's memory is freed as it is replaced
    for j, name in enumerate(layout.names):
        column = pc.utf8_trim_whitespace(untrimmed.pop())
        filled = pc.not_equal(column, EMPTY).to_numpy()
        keep |= filled
        if name or filled.any():
            names.append(unicodedata.normalize("NFC", name) or unnamed.format(j + 1))
            columns.append(column)
    _check_names(names)
    if not keep.any():
        raise pd.errors.EmptyDataError("there are no data rows.")
    if not keep.all():
        columns = [column.filter(pa.array(keep)) for column in columns]
    rows = np.flatnonzero(keep) + 1 + layout.n_legends
    n_rows, notes = len(rows) - count_totals(columns, decimal), list(layout.notes)
    for row in range(n_rows, len(rows)):
        label = next(cell for column in columns if (cell := column[row].as_py()))
        notes.append(f"Passed over, as not data: a last row of totals, {label!r}.")
    data = {name: column[:n_rows] for name, column in zip(names, columns, strict=True)}
    return RawTable(data, notes, decimal, rows[:n_rows])


def _check_names(names: list[str]) -> None:
    index = pd.Index(names)
    if index.has_duplicates:
        raise ValueError(
            f"several columns have the same name: {listing(index[index.duplicated()])}."
        )
