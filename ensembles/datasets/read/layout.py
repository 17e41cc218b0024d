"""Where the table lies in a sheet or text file: below any title, with or without a header."""

import re
from collections import Counter
from typing import NamedTuple

from trees.data.values.spelling import MISSING

SAMPLE_ROWS = 200
_FIGURE = re.compile(r"[-+−(]?[$€£]?\s?[.,]?\d[\d.,:/\s'T+-]*(?:[eE][-+]?\d+)?[Z%)€]?")


class Layout(NamedTuple):
    """The column names ("" where there is none), the first data row, and what was passed over.

    ``n_legends`` counts the rows of units or types between the header and the data.
    """

    names: list[str]
    start: int
    notes: list[str]
    n_legends: int = 0


def find_layout(rows: list[list[str]]) -> Layout:
    """Find the header among a file's first rows. No row that looks like data is passed over."""
    filled = {i: list(map(str.strip, row)) for i, row in enumerate(rows) if "".join(row).strip()}
    if not filled:
        raise ValueError("the file is empty.")
    lengths = Counter(map(len, filled.values()))
    width = max(lengths, key=lambda length: (length > 1, lengths[length], length))
    body = [row for row in filled.values() if len(row) == width]
    columns = list(zip(*body, strict=True))
    numeric = [j for j, column in enumerate(columns) if _mostly_figures(column[1:] or column)]
    used = sum(map(any, columns))

    top = _top_row(filled, numeric, used)
    if _is_header(filled[top], columns, numeric):
        names, start = filled[top], top + 1
        for i in (top + 1, top + 2):
            if i == start and i in filled and _is_legend(filled[i], columns, numeric, i > top + 1):
                start += 1
        passed = [i for i in filled if i < start and i != top]
        # A separator may end the header but not the rows, or the reverse.
        if not any(names[width:]) and not any(map(any, columns[len(names) :])):
            names = (names + [""] * width)[:width]
        notes = []
    else:
        start = next(
            i for i, row in filled.items() if i == top or _has_figures(row, numeric, width)
        )
        names, passed = [""] * width, [i for i in filled if i < start]
        notes = ["There is no header row, so the columns are called column1, column2 and so on."]
    notes += [f"Passed over, as not data: {_shown(filled[i])!r}." for i in passed[:5]]
    return Layout(names, start, notes, sum(i > top for i in passed))


def _shown(row: list[str]) -> str:
    return " ".join(filter(None, row))[:60]


def is_figure(cell: str) -> bool:
    """Tell whether a cell looks like a number, an amount or a date."""
    return bool(_FIGURE.fullmatch(cell))


def is_word(cell: str) -> bool:
    """Tell whether a cell holds something other than a figure."""
    return cell not in MISSING and not _FIGURE.fullmatch(cell)


def _mostly_figures(cells: tuple[str, ...]) -> bool:
    known = [cell for cell in cells[-20:] if cell not in MISSING]
    return bool(known) and sum(map(is_word, known)) <= len(known) / 3


def _has_figures(row: list[str], numeric: list[int], width: int) -> bool:
    return len(row) == width and any(_FIGURE.fullmatch(row[j]) for j in numeric)


def _top_row(filled: dict[int, list[str]], numeric: list[int], used: int) -> int:
    """Return the first row as full as a header, or as data; titles and group names are sparser."""
    best, most = next(iter(filled)), 0
    for i, row in filled.items():
        size = sum(map(bool, row))
        cells = [row[j] for j in numeric if j < len(row)]
        is_data = any(map(_FIGURE.fullmatch, cells)) and not any(map(is_word, cells))
        if is_data and size > max(2, used / 2):
            return best if most > used / 2 else i
        if size > most and not (is_data and most > used / 2):
            best, most = i, size
        if size >= used or (size == used - 1 > 1 and not row[0]):  # an index column has no name
            break
    return best


def _is_header(row: list[str], columns: list[tuple[str, ...]], numeric: list[int]) -> bool:
    cells = [row[j] for j in numeric if j < len(row)]
    if _has_lone_word(row, columns, numeric):
        return True
    recurring = [
        column.count(cell) > 1
        for j, (cell, column) in enumerate(zip(row, columns, strict=False))
        if cell and j not in numeric
    ]
    if not numeric:
        return sum(recurring) < max(1, len(recurring) / 2)
    # Years, or the 0, 1, 2 that pandas writes, are names although they are numbers.
    named = [cell for cell in cells if cell]
    if len(named) < 2 or not all(cell.isdecimal() for cell in named) or any(recurring):
        return False
    counting = [int(cell) - k for k, cell in enumerate(named)]
    return len(set(counting)) == 1 and (len(named) > 2 or bool(recurring))


def _has_lone_word(row: list[str], columns: list[tuple[str, ...]], numeric: list[int]) -> bool:
    """Tell whether a word stands over figures. One that recurs, as in 2, 4, more, is a value."""
    return any(is_word(row[j]) and columns[j].count(row[j]) <= 2 for j in numeric if j < len(row))


def _is_legend(
    row: list[str], columns: list[tuple[str, ...]], numeric: list[int], follows_one: bool
) -> bool:
    """Tell whether a row below the header gives units, types or keys instead of values."""
    figures = set(numeric)
    for j, (cell, column) in enumerate(zip(row, columns, strict=False)):
        if j in figures and re.match(r"[<>~≤≥$€£(]?\s*[-+.]?\d", cell):
            return False
        if j not in figures and cell not in MISSING and column.count(cell) > 1:
            return False
        if j not in figures and cell and _is_written_like_others(cell, column):
            return False
    if follows_one:
        return True
    # A row of types describes every column, and a row of units only those with figures.
    has_text = any(cell for j, cell in enumerate(row) if j not in figures)
    has_gap = not all(cell for cell, column in zip(row, columns, strict=False) if any(column))
    is_bracketed = any(cell.startswith(("(", "[")) for cell in row)
    if has_text and has_gap and not is_bracketed:
        return False
    return _has_lone_word(row, columns, numeric)


def _is_written_like_others(cell: str, column: tuple[str, ...]) -> bool:
    """Tell a key among keys, such as A17 above B20: most have its pattern, and none recurs."""
    below = column[column.index(cell) + 1 :] if cell in column else ()
    alike = [other for other in below if _pattern(other) == _pattern(cell)]
    return len(set(alike)) > len(below) / 2


def _pattern(cell: str) -> str:
    """Return a cell with A for each capital, a for each small letter and 9 for each number."""
    letters = ("A" if each.isupper() else "a" if each.islower() else each for each in cell)
    return re.sub(r"\d+", "9", "".join(letters))
