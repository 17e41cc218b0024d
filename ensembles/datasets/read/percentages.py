"""Workbook cells that hold 0.12 and are shown as 12%. The fast reader gives no number formats."""

import re
import warnings
import zipfile
from collections.abc import Collection, Mapping
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ensembles.datasets.read.raw import RawTable
from trees.data.schema import Column

_SCALED = re.compile(r'(?<!["\\])%')  # a quoted or escaped sign is only shown, and scales nothing


def restore_percent_signs(table: RawTable, path: Path, names: Collection[str]) -> None:
    """Write 12% for 0.12 in those cells of the named columns that an Excel file shows so."""
    if not names or path.suffix.lower() not in (".xlsx", ".xlsm"):
        return
    for name, shown in _shown_as_percentages(path, names).items():
        if shown:
            cells = [_as_shown(cell, shown) for cell in table.columns[name].to_pylist()]
            table.columns[name] = pa.chunked_array([cells], pa.string())


def _shown_as_percentages(path: Path, names: Collection[str]) -> dict[str, set[str]]:
    """Return, as percentages, those of each column's numbers that are always shown so."""
    import openpyxl  # few files need it, and it is slow to import

    scaled: dict[str, set[str]] = {name: set() for name in names}
    plain: dict[str, set[str]] = {name: set() for name in names}
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # of unread styles
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        except (zipfile.BadZipFile, KeyError):  # an older kind of workbook under this name
            return {}
        for sheet in (each for each in book.worksheets if each.sheet_state == "visible"):
            headings: dict[int, str] = {}
            for row in sheet.iter_rows():
                for j, cell in enumerate(row):
                    if isinstance(cell.value, str) and cell.value.strip() in names:
                        headings[j] = cell.value.strip()
                    elif j in headings and isinstance(cell.value, int | float):
                        found = scaled if _SCALED.search(cell.number_format) else plain
                        found[headings[j]].add(_as_percentage(cell.value))
    return {name: scaled[name] - plain[name] for name in names}


def _as_shown(cell: str, shown: set[str]) -> str:
    try:
        percentage = _as_percentage(float(cell))
    except ValueError:
        return cell
    return percentage if percentage in shown else cell


def _as_percentage(number: float) -> str:
    return f"{float(f'{number:.15g}') * 100:.15g}%"  # 15 digits are all that a workbook keeps


def typed_like(table: RawTable, path: Path, trained: Mapping[str, Column]) -> pd.DataFrame:
    """Return some of a file's columns, each read and named as its training column was."""
    in_percent = [name for name, each in trained.items() if each.format and each.format.unit == "%"]
    restore_percent_signs(table, path, in_percent)
    return table.frame_like(trained)
