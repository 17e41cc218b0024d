"""Stata, SPSS and SAS files, with their value labels."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import pandas as pd
import pyreadstat

from ensembles.datasets.dataset import listing
from ensembles.datasets.read.limits import check_size
from ensembles.datasets.read.raw import RawTable

_READERS: dict[str, Callable[..., tuple]] = {
    ".dta": pyreadstat.read_dta,
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".por": pyreadstat.read_por,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
}
_FAULTS = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError)


def read_statistical(path: Path) -> RawTable:
    """Read a file with its own types. Whatever it declares to be missing is missing."""
    read = partial(_READERS[path.suffix.lower()], str(path))
    try:
        _, header = read(metadataonly=True)
        check_size(header.number_rows or 0, header.number_columns)
        frame, header = read(dates_as_pandas_datetime=True)
        label_sets = header.value_labels | _sas_catalog(path)
    except _FAULTS as error:
        raise ValueError(f"this is not a readable Stata, SPSS or SAS file ({error}).") from None
    if frame.empty:
        raise pd.errors.EmptyDataError("there are no data rows.")
    columns, other_forms, scales = {}, {}, []
    for name, column in frame.items():
        labels = label_sets.get(header.variable_to_label.get(name), {})
        columns[name] = column = _typed(column)
        values = column.dropna().unique() if labels else []
        n_labelled = sum(value in labels for value in values)
        if n_labelled > len(values) / 2:
            columns[name], other_forms[name] = _labelled(column, labels), column
        elif n_labelled:
            other_forms[name] = _labelled(column, labels)
            scales.append(name)
    note = f"Read without their value labels, which most values lack: {listing(scales)}."
    return RawTable(columns, [note] if scales else [], other_forms=other_forms)


def _sas_catalog(path: Path) -> dict[str, dict[float, str]]:
    """Return the value labels that SAS keeps in a file of their own, beside the data."""
    if path.suffix.lower() in (".sas7bdat", ".xpt"):
        for catalog in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")):
            if catalog.is_file():
                return pyreadstat.read_sas7bcat(str(catalog))[1].value_labels
    return {}


def _typed(column: pd.Series) -> pd.Series:
    """Undo two habits of these formats: missing text is empty, and whole numbers are floats."""
    if column.dtype.kind == "O":
        column = column.mask(column == "").infer_objects()
    if column.dtype.kind == "f" and ((column % 1 == 0) & (column.abs() < 2**53)).all():
        return column.astype("int64")
    return column


def _labelled(column: pd.Series, labels: Mapping[object, str]) -> pd.Series:
    """Return each value's label, or the value as text where it has none."""
    return column.map(
        {
            value: labels.get(value) or str(value).removesuffix(".0")
            for value in column.dropna().unique()
        }
    )
