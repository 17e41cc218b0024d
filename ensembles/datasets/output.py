"""Writing a table that is safe to open in a spreadsheet."""

import os
import re
from typing import BinaryIO

import pandas as pd

from ensembles.files import atomic_write

# A signed number, such as the label -1, is no formula.
_FORMULA = re.compile(r"(?![-+]\d+\.?\d*\Z)(\s*[=+\-@]|[\t\r])")


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write ``frame`` as ``dump_csv`` does, whole or not at all."""
    with atomic_write(path) as file:
        dump_csv(frame, file)


def dump_csv(frame: pd.DataFrame, file: BinaryIO) -> None:
    """Write ``frame`` without its index. Text that a spreadsheet would run gets a leading '."""
    safe = frame.copy(deep=False)
    for j, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            safe.isetitem(j, frame.iloc[:, j].astype(object).map(_as_text))
    header = [_as_text(str(name)) for name in frame.columns]
    # With CRLF as the line end, a bare CR inside a cell is quoted too.
    safe.to_csv(file, index=False, header=header, lineterminator="\r\n", encoding="utf-8")


def _as_text(cell: object) -> object:
    return "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell
