"""Numbers that describe an example: its own properties, and summaries of the rows around it.

Logical trees put thresholds on them, and the other models take them as columns. None is an
absolute time, so each means the same next year.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

ROW, TIME, LABEL = "row", "time", "label"  # the kinds of cell that are no column
OF_NUMBERS = ("mean", "max", "min", "sum", "last")
OF_ROWS = ("count", "since last", "since first")
SUMMARIES = (*OF_NUMBERS, *OF_ROWS, "distinct", "share")
PROPERTIES = ("value", "hour", "weekday", "age")
MAX_MATCHES = 2  # two keys of 31 bits fill an integer


class Step(NamedTuple):
    """From a row of ``child`` up to the row of ``parent`` that its ``column`` names."""

    child: str
    column: str
    parent: str
    timed: bool  # whether the parent has a time, and so is hidden from anything earlier


class Cell(NamedTuple):
    """A column of ``table``, which ``path`` leads up to from a row.

    ``kind`` is the column's. The kind ``ROW`` stands for which row it is, ``TIME`` for its declared
    time, and ``LABEL`` for its label in a log.
    """

    path: tuple[Step, ...]
    table: str
    column: str
    kind: str


class Condition(NamedTuple):
    """A row's cell is ``>``, ``=<`` or ``=`` a value."""

    cell: Cell
    op: str
    value: str | float


class Match(NamedTuple):
    """A row shares something with the example: its cell ``theirs`` is the example's ``own``."""

    own: Cell
    theirs: Cell


class Source(NamedTuple):
    """The rows of ``table`` that match an example.

    If they are ``timed``, a row's time is the latest on its way up to what it shares, and the
    example sees it from then on. Rows of the example's ``own_table`` must be strictly earlier.
    """

    table: str
    matches: tuple[Match, ...]
    timed: bool
    own_table: bool


@dataclass(frozen=True)
class Summary:
    """A function of those rows of a source that meet the conditions and lie in the window.

    ================== =========================================================================
    count              the rows
    distinct           their different values in ``cell``
    sum mean min max   of the known numbers in ``cell``; ``last`` is the mean of the latest ones
    share              the rows that meet the last condition, of those where it is known
    since last, first  the time since the latest or the earliest row, in ``unit``
    ================== =========================================================================

    The window ends ``delay`` before the example, which is a log's label delay if a label is read.
    With ``against``, the example's own ``cell`` is divided by the summary, or less it.
    """

    source: Source
    function: str
    cell: Cell | None = None
    conditions: tuple[Condition, ...] = ()
    window: float = math.inf
    delay: float = 0.0
    against: str = ""
    unit: str = ""  # empty where times are plain numbers

    @property
    def reads_labels(self) -> bool:
        """Whether a condition is on the rows' labels."""
        return any(each.cell.kind == LABEL for each in self.conditions)

    @property
    def size(self) -> int:
        """The number of its parts, by which the simpler of two is preferred."""
        return len(self.source.matches) + len(self.conditions)


@dataclass(frozen=True)
class Property:
    """The example's ``value`` in a cell, the ``hour`` or ``weekday`` of a date, or its ``age``."""

    function: str
    cell: Cell
    unit: str = ""


Measure = Summary | Property
