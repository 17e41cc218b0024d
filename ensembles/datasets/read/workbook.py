"""A spreadsheet as columns of unread cells, so that it is understood exactly as a CSV file is."""

import zipfile
from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from ensembles.datasets.read.layout import SAMPLE_ROWS, Layout, find_layout
from ensembles.datasets.read.limits import MAX_WORKBOOK_BYTES, check_bytes


def read_workbook(path: Path) -> tuple[Layout, pa.Table]:
    """Return the layout and the data rows of the largest visible sheet: others hold notes."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_bytes(sum(part.file_size for part in archive.infolist()), MAX_WORKBOOK_BYTES)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            visible = [
                each.name
                for each in book.sheets_metadata
                if each.visible == SheetVisibleEnum.Visible
            ]
            n_hidden = len(book.sheet_names) - len(visible)
            if not visible:
                raise ValueError("every sheet is hidden.")
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in visible]
            sheet = max(sheets, key=lambda each: each.height * each.width)
            rows = sheet.to_python()
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"this is not a readable workbook ({error}).") from None
    layout = find_layout([[_text(cell) for cell in row] for row in rows[:SAMPLE_ROWS]])
    if len(sheets) > 1:
        layout.notes.append(f"Read the largest of {len(sheets)} sheets, {sheet.name!r}.")
    if n_hidden:
        layout.notes.append(f"Passed over {n_hidden} hidden sheet{'s' * (n_hidden > 1)}.")
    columns = {
        str(j): pa.array([_text(row[j]) for row in rows[layout.start :]], pa.string())
        for j in range(len(layout.names))
    }
    return layout, pa.table(columns)


def _text(cell: object) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
