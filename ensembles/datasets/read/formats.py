"""What a file's name says of its content."""

from pathlib import PurePath

DECLARED = (".dat", ".arff")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
STATISTICAL = (".dta", ".sav", ".zsav", ".por", ".sas7bdat", ".xpt")
TABLES = (*DECLARED, *WORKBOOKS, *PARQUET, *STATISTICAL, ".csv", ".tsv")
COMPRESSED = (".gz", ".bz2", ".xz", ".zip")


def is_hidden(path: str | PurePath) -> bool:
    """Tell a program's litter: Excel leaves ~$name.xlsx beside a workbook, and macOS ._name."""
    return any(part.startswith((".", "~$")) for part in PurePath(path).parts)
