"""A file's columns before they are typed."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from ensembles.datasets.dataset import listing
from ensembles.datasets.read.columns import AmbiguousNumbers, convert


@dataclass
class RawTable:
    """A file's columns: typed where the file has types, and otherwise still as they were written.

    ``decimal`` is the mark to assume where nothing in the file shows one. ``rows`` is each
    row's number below the header, counting from 1 and counting the empty rows that were left out;
    None stands for 1, 2, 3 and so on.
    """

    columns: dict[str, pd.Series | pa.ChunkedArray]
    notes: list[str] = field(default_factory=list)
    decimal: str | None = "."
    rows: np.ndarray | None = None

    def find(self, wanted: str) -> str:
        """Return the column that a user means; case and separators matter only in a tie."""
        if wanted in self.columns:
            return wanted
        similar = [name for name in self.columns if _name_key(name) == _name_key(wanted)]
        if len(similar) != 1:
            raise ValueError(f"there is no column {wanted!r} among {listing(self.columns, 40)}.")
        return similar[0]

    def frame(self, kinds: Mapping[str, str | None] | None = None) -> pd.DataFrame:
        """Return all columns, or those in ``kinds``, each as its kind or as what it looks like."""
        kinds = dict.fromkeys(self.columns) if kinds is None else kinds
        done, marks = {}, set()
        for name, kind in kinds.items():
            try:
                done[name], mark = self._convert(name, kind, None)
                marks.add(mark)
            except AmbiguousNumbers:
                continue
        if unsettled := [name for name in kinds if name not in done]:
            marks |= set(self._marks(name for name in self.columns if name not in kinds))
            marks.discard(None)
            decimal = marks.pop() if len(marks) == 1 else self.decimal
            done |= {name: self._convert(name, kinds[name], decimal)[0] for name in unsettled}
        return pd.DataFrame({name: done[name] for name in kinds}, copy=False)

    def _marks(self, names: Iterable[str]) -> Iterator[str | None]:
        for name in names:
            try:
                yield self._convert(name, None, None)[1]
            except ValueError:  # nobody asked for this column
                continue

    def _convert(
        self, name: str, kind: str | None, decimal: str | None
    ) -> tuple[pd.Series, str | None]:
        column = self.columns[name]
        if isinstance(column, pd.Series):
            return column, None
        try:
            return convert(column, kind, decimal)
        except ValueError as error:
            fault = AmbiguousNumbers if isinstance(error, AmbiguousNumbers) else ValueError
            raise fault(f"column {name!r}: {error}") from None


def _name_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())
