"""A file's columns before they are typed."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa

from ensembles.datasets.dataset import listing
from trees.data.schema import Column
from trees.data.values.cells import Cells
from trees.data.values.formats import attach_formats
from trees.data.values.reading import Reading, notes_on, proven_mark, read_columns


@dataclass
class RawTable:
    """A file's columns: typed where the file has types, and otherwise still as they were written.

    ``decimal`` is the mark to assume where nothing in the file shows one. ``rows`` is each
    row's number below the header, counting from 1 and counting the empty rows that were left out;
    None stands for 1, 2, 3 and so on. ``other_forms`` has the codes of a column that is given as
    its value labels, and the labels of one that is given as its codes.
    """

    columns: dict[str, pd.Series | Cells]
    notes: list[str] = field(default_factory=list)
    decimal: str | None = "."
    rows: np.ndarray | None = None
    other_forms: dict[str, pd.Series] = field(default_factory=dict)

    def find(self, wanted: str) -> str:
        """Return the column that a user means; case and separators matter only in a tie."""
        if wanted in self.columns:
            return wanted
        similar = [name for name in self.columns if _name_key(name) == _name_key(wanted)]
        if len(similar) != 1:
            raise ValueError(f"there is no column {wanted!r} among {listing(self.columns, 40)}.")
        return similar[0]

    def has(self, wanted: str) -> bool:
        """Tell whether ``find`` has any column to choose from."""
        return any(_name_key(name) == _name_key(wanted) for name in self.columns)

    def frame(self, kinds: Mapping[str, str | None] | None = None) -> pd.DataFrame:
        """Return all columns, or those in ``kinds``, each as its kind or as what it looks like.

        The frame remembers how they were written, and ``notes`` gains what a user should know.
        """
        kinds = dict.fromkeys(self.columns) if kinds is None else kinds
        written = self._written()
        asked = {name: kind for name, kind in kinds.items() if name in written}
        readings = read_columns(written, asked, self.decimal)
        return self._assemble({name: readings.get(name) or self._typed(name) for name in kinds})

    def frame_like(self, trained: Mapping[str, Column]) -> pd.DataFrame:
        """Return the columns in ``trained``, each read and named as its training column was."""
        written = self._written()
        proven = cache(lambda: proven_mark(written))  # few files need it
        return self._assemble(
            {
                column.name: column.read(written[name], self.decimal, proven)
                if name in written
                else self._typed_like(name, column)
                for name, column in trained.items()
            }
        )

    def _written(self) -> dict[str, Cells]:
        return {k: v for k, v in self.columns.items() if isinstance(v, pa.ChunkedArray)}

    def _typed(self, name: str) -> Reading:
        return Reading(self.columns[name])

    def _typed_like(self, name: str, trained: Column) -> Reading:
        """Choose between labels and codes as training did, whichever values these rows hold."""
        if name not in self.other_forms:
            return self._typed(name)
        return Reading(max(self.columns[name], self.other_forms[name], key=trained.count_known))

    def _assemble(self, readings: Mapping[str, Reading]) -> pd.DataFrame:
        frame = pd.DataFrame({name: each.values for name, each in readings.items()}, copy=False)
        attach_formats(frame, {name: each.format for name, each in readings.items()})
        self.notes += [note for note in notes_on(readings) if note not in self.notes]
        return frame


def _name_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())
