"""Rows of totals at the foot of a table, known by their arithmetic in any language."""

import math
import re
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensembles.datasets.read.layout import is_figure, is_word
from ensembles.datasets.read.raw import RawTable

_NAME = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_MOST_ROWS = 3  # such as a sum, a mean and a count
_FEWEST_ABOVE = 4  # among fewer rows, one is too often the sum of the others by chance
_COLUMNS_TRIED = 4  # at each end of a row


def count_totals(columns: list[pa.ChunkedArray], decimal: str | None) -> int:
    """Return how many of the last rows sum up those above them. No row may be empty."""
    n_rows = len(columns[0])

    @cache
    def numbers(j: int) -> np.ndarray | None:
        return _numbers(columns[j], decimal)

    def summaries(row: int, n_above: int) -> list[str]:
        """Return what the figures of a row are, or nothing if it looks like data."""
        cells = [column[row].as_py() for column in columns]
        if any(is_word(c) and _occurs(columns[j][:n_above], c) for j, c in enumerate(cells)):
            return []
        figures = [j for j, cell in enumerate(cells) if is_figure(cell)]
        tried = {*figures[:_COLUMNS_TRIED], *figures[-_COLUMNS_TRIED:]}
        found = [_summary(numbers(j), row, n_above) for j in tried]
        return found if found.count("") < len(found) / 2 or _has_label(cells, found) else []

    for n_above in range(max(n_rows - _MOST_ROWS, _FEWEST_ABOVE), n_rows):
        found = []
        for row in range(n_above, n_rows):
            found.append(summaries(row, n_above))
            if not found[-1]:
                break
        if all(found) and any("sum" in each for each in found):
            return n_rows - n_above
    name = columns[0][-1].as_py()
    return int(n_rows > 1 and bool(_NAME.fullmatch(name)) and not _occurs(columns[0][:-1], name))


def _has_label(cells: list[str], found: list[str]) -> bool:
    """Tell a row such as "Total claims", which may hold other figures beside its sums."""
    return "sum" in found and bool(_NAME.fullmatch(cells[0].partition(" ")[0]))


def _occurs(cells: pa.ChunkedArray, cell: str) -> bool:
    return bool(pc.index(cells, cell).as_py() >= 0)


def _numbers(cells: pa.ChunkedArray, decimal: str | None) -> np.ndarray | None:
    try:
        column = RawTable({"cells": cells}, decimal=decimal or ",").frame()["cells"]
    except ValueError:
        return None
    return column.to_numpy(float, na_value=np.nan) if column.dtype.kind in "iuf" else None


def _summary(numbers: np.ndarray | None, row: int, n_above: int) -> str:
    """Return whether a figure is the "sum", "count" or "mean" of those above it, or "" if none."""
    if numbers is None:
        return ""
    figure, above = numbers[row], numbers[:n_above]
    above = above[np.isfinite(above)]
    if np.count_nonzero(above) < 2 or not np.isfinite(figure):
        return ""
    # A sheet shows a rounded figure, and a text file saves what is shown.
    decimals = len(np.format_float_positional(figure).partition(".")[2])
    rounding = 0.51 * 10.0**-decimals
    is_outside = not above.min() <= figure <= above.max()
    if math.isclose(
        figure, above.sum(), rel_tol=1e-4 * is_outside, abs_tol=rounding * is_outside + 1e-9
    ):
        return "sum"
    if figure in (n_above, len(above)):
        return "count"
    return "mean" if abs(figure - above.mean()) <= rounding and figure not in above else ""
