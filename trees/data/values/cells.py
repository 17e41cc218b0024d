"""Columns of text in Arrow's form, in which a pattern is matched against a million cells fast."""

from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trees.data.values.spelling import MISSING, as_text

Cells: TypeAlias = pa.ChunkedArray
"""Trimmed text. A gap is empty or null."""

EMPTY = pa.scalar("")  # made once: converting a Python string costs more than a short column does
_MISSING = pa.array(sorted(MISSING))
_SAMPLE = 200


class Ambiguous(ValueError):
    """A column reads in two ways, and nothing in it tells which is meant."""


class BadCell(ValueError):
    """A cell cannot be read as the rest of its column is."""

    row: int  # counting from 0


def cells_of(column: pd.Series) -> Cells:
    """Return any column as cells."""
    try:
        text = pa.array(column, pa.string(), from_pandas=True)
    except (pa.ArrowException, TypeError):  # not all of it is text
        written = column.astype(object).map(as_text, na_action="ignore").astype(object)
        text = pa.array(written, pa.string(), from_pandas=True)
    chunks = text if isinstance(text, pa.ChunkedArray) else pa.chunked_array([text])
    return pc.utf8_trim_whitespace(chunks.cast(pa.string()))


def without_placeholders(cells: Cells) -> Cells:
    """Return the cells with null for each way of writing that a value is missing."""
    gaps = pc.is_in(cells, _MISSING)
    return pc.if_else(gaps, None, cells) if pc.any(gaps).as_py() else cells


def first_known(known: Cells) -> Cells:
    """Return enough of the first cells that are not null to tell what a column looks like."""
    sample = known[:_SAMPLE].drop_null()
    return sample if len(sample) > _SAMPLE / 2 else known.drop_null()[:_SAMPLE]


def distinct(known: Cells) -> tuple[pa.Array, np.ndarray]:
    """Return the different cells in order of appearance, and each row's place in them or −1."""
    levels = pc.unique(known).drop_null()
    return levels, pc.index_in(known, levels).fill_null(-1).to_numpy()


def matches(cells: Cells | pa.Array, pattern: str) -> np.ndarray:
    """Tell for each cell whether it holds the pattern."""
    found = pc.match_substring_regex(cells, pattern).fill_null(False)
    return np.asarray(found.to_numpy(zero_copy_only=False))


def bad_cell_error(cells: Cells, wrong: np.ndarray, wanted: str) -> BadCell:
    """Return the error that names the first of the rows that are ``wrong``."""
    row = int(wrong.argmax())
    error = BadCell(
        f"data row {row + 1} holds {cells[row].as_py()[:40]!r}, which is not {wanted}. "
        "Correct it, or leave it empty."
    )
    error.row = row
    return error
