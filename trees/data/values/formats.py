"""How a column was written, and how that travels with a DataFrame from a file to a model."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple, Self

import pandas as pd

from trees.typing import CheckedTable, State

# pandas copies attrs deeply at every step and writes them to Parquet, so they hold one string.
_ATTRIBUTE = "rootguided.formats"


class Format(NamedTuple):
    """What a column's cells showed. The defaults say that they showed nothing."""

    unit: str = ""
    decimal: str | None = None
    words: tuple[str, ...] = ()  # that stand for a missing result among numbers
    day_first: bool | None = None
    last_year: int | None = None  # the last that a year of two digits may mean
    zone: str = ""  # of times: "UTC", "local" for any other, or none
    gap_level: bool = False  # whether a text column's last level stands for its gaps

    def to_state(self) -> State:
        """Return what differs from the defaults."""
        return {k: v for k, v in self._asdict().items() if v != self._field_defaults[k]}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Rebuild what ``to_state`` returned, trusting none of it."""
        unit, decimal, words, day_first, year, zone, gap_level = cls(**state)
        if decimal not in (None, ".", ",") or not (year is None or 0 < year < 10_000):
            raise ValueError("a column's format is unknown")
        order = None if day_first is None else bool(day_first)
        words, year = tuple(map(str, words)), year and int(year)
        return cls(str(unit), decimal, words, order, year, str(zone), bool(gap_level))


def attach_formats(frame: pd.DataFrame, formats: Mapping[str, Format]) -> None:
    """Record how a frame's columns were written. Its rows and columns keep the record."""
    if states := {name: each.to_state() for name, each in formats.items() if each != Format()}:
        frame.attrs[_ATTRIBUTE] = json.dumps(states)


def formats_of(X: CheckedTable) -> Mapping[str, Format]:
    """Return what ``attach_formats`` recorded, by column name."""
    record = X.attrs.get(_ATTRIBUTE) if isinstance(X, pd.DataFrame) else None
    return _parsed(record) if record else {}


@lru_cache(maxsize=16)
def _parsed(record: str) -> Mapping[str, Format]:
    return {name: Format.from_state(state) for name, state in json.loads(record).items()}
