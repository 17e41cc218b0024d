"""Text as dates and times.

``parse_times`` reads a column that must hold times, such as the one that orders a log's rows.
"""

import contextlib
import re
from datetime import date, datetime
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from trees.data.values.cells import (
    Ambiguous,
    Cells,
    bad_cell_error,
    cells_of,
    distinct,
    first_known,
    matches,
    without_placeholders,
)

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_LOOKS_LIKE_A_DATE = re.compile(
    r"(?i)^([a-z]{3,9},? )?("
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d|\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d"
    rf"|\d{{1,4}}(st|nd|rd|th|\.)?[-/ ]?{_MONTH}[-/, ]*\d|{_MONTH}[-/ ]\d\d?[a-z]*[-/, ]+\d\d)"
)  # 1.2.10 is left out, as more likely a version
_ISO = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?$"
_DAY_AND_CLOCK = r"^(?P<day>.+?)(?:[T ,:_]+(?P<clock>\d\d?:\d\d.*))?$"
_ZONE = r"(?i):\d\d.*(z|utc|gmt|[-+]\d\d(:?\d\d)?)$"
_OFFSET = r":\d\d.*[-+](0?[1-9]|1\d|00:?[1-5])[:\d]*$"
_CLOCK = r"(?i)^\d\d?:\d\d(:\d\d([.,]\d+)?)?(\s*[ap]\.?m\.?)?$"
_MONTH_ALONE = {r"^(\d{4})[-/](\d\d?)$": r"\1-\2-01", r"^(\d\d?)[-/](\d{4})$": r"\2-\1-01"}
_EITHER_ORDER = r"^\d\d? \d\d? (\d\d|\d{4})$"
_NAMED_MONTH = ("%d %b {}", "%d %B {}", "%b %d {}", "%B %d {}")
_CLOCKS = ("ISO8601", "%Y-%m-%d %I:%M %p", "%Y-%m-%d %I:%M:%S %p", "%Y-%m-%d %I:%M:%S.%f %p")
_FAR_YEAR = r"\b(?!1[7-9]|2[01])\d{4}\b"
_BIRTH = re.compile(r"(?i)birth|born|dob|geb|naiss|nacim|nasc")
_NAT = np.datetime64("NaT", "us")
_YEARS_AHEAD = 10  # as far as a card's expiry or a due date lies
_YEARS_OF_A_LOG = 30  # dates that span more are people's


class Dates(NamedTuple):
    """A column of times, in UTC if they name a zone, and how they were written."""

    values: pd.Series
    day_first: bool | None  # None where no cell depends on it
    note: str | None
    zone: str = ""  # as in ``Format``


def parse_times(column: pd.Series) -> pd.Series:
    """Return a column of times as numbers or datetimes, which have a zone if the text names one.

    Gaps stay gaps. A ValueError names any other cell that is no time, and dates that may have
    either the day or the month first.

    Examples
    --------
    >>> parse_times(pd.Series(["18-Jul-24 10:38", "13Apr2024"])).astype(str).tolist()
    ['2024-07-18 10:38:00', '2024-04-13 00:00:00']
    """
    if column.dtype.kind in "mM":
        return column
    try:
        times = column if types.is_numeric_dtype(column) else _read_times(column)
        if types.is_numeric_dtype(times):
            _refuse_years_last(times.dropna().to_numpy(np.float64))
    except ValueError as error:
        raise ValueError(f"column {column.name!r}: {error}") from None
    return times.set_axis(column.index).rename(column.name)


def _read_times(column: pd.Series) -> pd.Series:
    known = without_placeholders(cells_of(column))
    with contextlib.suppress(pa.ArrowInvalid):
        return known.cast(pa.float64()).to_pandas()
    for pattern, first_day in _MONTH_ALONE.items():
        known = pc.replace_substring_regex(known, pattern, first_day)
    return read_dates(known, str(column.name)).values


def _refuse_years_last(numbers: np.ndarray) -> None:
    """Refuse dates such as 31012024 or 1.2024, which as numbers are not in order of time."""
    scale = 1 if (numbers % 1 == 0).all() else 10_000
    starts, years = np.divmod(np.round(numbers * scale, 4), 10_000)
    could_be = (
        (starts >= 1) & (starts <= 3112) & (years >= 1900) & (years <= 2100) & (years % 1 == 0)
    )
    if could_be.all() and len(np.unique(starts)) > 2:
        raise Ambiguous(
            f"{numbers[0]:.10g} looks like a date with its year last, and such numbers are not in "
            "order of time. Write the dates as 2024-01-31."
        )


def looks_like_dates(known: Cells) -> bool:
    """Tell whether most of a column's first cells are dates."""
    sample = first_known(known)
    if sum(bool(_LOOKS_LIKE_A_DATE.match(cell)) for cell in sample.to_pylist()) < 0.8 * len(sample):
        return False
    written = _Written(sample)
    return any((~np.isnat(written.times(order))).mean() >= 0.8 for order in (True, False))


def read_dates(
    known: Cells, name: str, day_first: bool | None = None, last_year: int | None = None
) -> Dates:
    """Read cells that must be dates. What training showed settles what the cells leave open.

    A year of two digits falls in the hundred years that end with ``last_year``.
    """
    if matches(first_known(known), _ISO).all():
        with contextlib.suppress(pa.ArrowInvalid):  # as programs write them, and many times faster
            return Dates(known.cast(pa.timestamp("us")).to_pandas(), None, None)
    written = _Written(known)
    if written.may_start_with_years():
        raise Ambiguous(
            f"{first_known(known)[0].as_py()!r} may have the day or the year first. "
            "Write the dates as 2024-01-31."
        )
    day_first = _order(written, day_first)
    note = written.choose_century(name, day_first is not False, last_year)
    times = written.times(day_first is not False)
    filled = written.rows >= 0
    if (unread := filled & np.isnat(times)).any():
        raise bad_cell_error(known, unread, "a date")
    zoned = matches(known, _ZONE)
    if not zoned.any():
        return Dates(pd.Series(times), day_first, note)
    if (bare := matches(known, r"\d:\d\d") & ~zoned).any():
        raise bad_cell_error(known, bare, "a time with a zone, as the others are")
    zone = "local" if matches(known, _OFFSET).any() else "UTC"
    return Dates(pd.Series(times).dt.tz_localize("UTC"), day_first, note, zone)


def zone_of(times: pd.Series, written: str) -> str:
    """Return ``Format.zone`` for typed times. ``written`` is what their text showed, if any."""
    if not isinstance(times.dtype, pd.DatetimeTZDtype):
        return ""
    return (written or "UTC") if str(times.dtype.tz).upper() in ("UTC", "ETC/UTC") else "local"


def hours_of(known: Cells) -> pd.Series | None:
    """Return times of day as hours since midnight, or None if some cell is no such time."""
    if not matches(first_known(known), _CLOCK).all():
        return None
    clocks, rows = distinct(known)
    hours = _since_midnight(clocks) / np.timedelta64(1, "h")
    return None if np.isnan(hours).any() else pd.Series(np.append(hours, np.nan)[rows])


def last_year_for(earliest: int, latest: int) -> int:
    """Return the last year that two digits may mean, in a column that spanned these years."""
    ahead = _YEARS_AHEAD if latest - earliest <= _YEARS_OF_A_LOG else 0
    return min(earliest + 99, max(latest + ahead, date.today().year), date.max.year)


class _Written:
    """Cells cut into a day and a time of day. Each distinct one of those is parsed once."""

    def __init__(self, known: Cells) -> None:
        self.known = known
        parts = pc.extract_regex(pc.replace_substring_regex(known, _WEEKDAY, ""), _DAY_AND_CLOCK)
        days, self.rows = distinct(pc.struct_field(parts, "day"))
        self.rows = np.where(known.is_valid().to_numpy() & (self.rows < 0), len(days), self.rows)
        days = pa.concat_arrays([days, pa.array([""])])  # for cells of several lines
        clocks, places = distinct(pc.struct_field(parts, "clock"))
        self.clocks = np.append(_since_midnight(clocks), np.timedelta64("NaT", "us"))[places]
        self.fields = fields = _fields(days)
        self.either_order = matches(fields, _EITHER_ORDER)
        self.dotted = bool(matches(days, r"^\d+\.")[self.either_order].all())
        self.short = ~matches(fields, r"\d{4}")
        self.days = {order: _days(fields, order) for order in (True, False)}

    def may_start_with_years(self) -> bool:
        """Tell 24-01-31, 24-02-15 and so on, whose last field varies as days do, from 31-01-24."""
        cut = [
            day.split() for day in self.fields.filter(self.either_order & self.short).to_pylist()
        ]
        firsts, lasts = ({int(day[i]) for day in cut} for i in (0, 2))
        return len(lasts) > max(7, 2 * len(firsts)) and min(firsts) > 12 and max(lasts) <= 31

    def times(self, day_first: bool) -> np.ndarray:
        """Return each row's time, with NaT where it has none in this order."""
        return np.asarray(np.append(self.days[day_first], _NAT)[self.rows] + self.clocks)

    def choose_century(self, name: str, day_first: bool, last_year: int | None) -> str | None:
        """Give years of two digits their century, and return a note if there are any."""
        short = self.short & ~np.isnat(self.days[day_first])
        if not short.any():
            return None
        days = pd.Series(self.days[day_first][short])
        last = _last_day(days.dt.year, name) if last_year is None else date(last_year, 12, 31)
        centuries = (last.year - days.dt.year) // 100
        for n in centuries.unique():
            days = days.mask(centuries == n, days + pd.DateOffset(years=100 * int(n)))
        days = days.mask(days > pd.Timestamp(last), days - pd.DateOffset(years=100))
        self.days[day_first][short] = days.to_numpy("datetime64[us]")
        return f"years of two digits are read as {days.min().year} to {days.max().year}"


def _last_day(years: pd.Series, name: str) -> date:
    """Return today, unless the years run on from the recent past into the near future."""
    today = date.today()
    ahead = (years - today.year + 50) % 100 - 50
    if _BIRTH.search(name) or ahead.max() > _YEARS_AHEAD or ahead.min() < -_YEARS_OF_A_LOG:
        return today
    return date(today.year + _YEARS_AHEAD, 12, 31)


def _order(written: _Written, expected: bool | None) -> bool | None:
    """Return whether the day comes first."""
    if not written.either_order.any():
        return None
    unread = {order: int(np.isnat(days).sum()) for order, days in written.days.items()}
    first, second = written.days[True], written.days[False]
    differ = ~np.isnat(first) & ~np.isnat(second) & (first != second)
    if unread[True] != unread[False]:
        shown = unread[True] < unread[False]
        # One slip of the hand must not turn round every other date of a column.
        is_slip = expected is not None and differ.any() and abs(unread[True] - unread[False]) == 1
        return expected if is_slip else shown
    if written.dotted and expected is not False:  # wherever dots are usual, the day is first
        return True
    if (expected is None or written.dotted) and differ.any():
        row = int(np.append(differ, False)[written.rows].argmax())
        raise Ambiguous(
            f"{written.known[row].as_py()!r} may have the day or the month first, and no row "
            "tells which. Write the dates as 2024-01-31."
        )
    return expected


def _fields(days: pa.Array) -> pa.Array:
    """Return days with one blank between their fields, however those were separated."""
    for pattern, replacement in (
        (r"(?i)(\d)(st|nd|rd|th)\b", r"\1"),
        (r"(?i)sept\b", "sep"),
        (r"([A-Za-z]+)", r" \1 "),
        (r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3"),
        (r"[-/., ]+", " "),
    ):
        days = pc.replace_substring_regex(days, pattern, replacement)
    return pc.utf8_trim_whitespace(days)


def _days(fields: pa.Array, day_first: bool) -> np.ndarray:
    forms = ["%d %m {}" if day_first else "%m %d {}", *_NAMED_MONTH]
    days = np.full(len(fields), _NAT)
    for pattern, choices in (
        (r"^\d{4} ", ["%Y %m %d", "%Y %b %d"]),
        (r" \d{4}$", [form.format("%Y") for form in forms]),
        (r"^(\d\d?|\pL+) \w+ \d\d$", [form.format("%y") for form in forms]),
    ):
        chosen = matches(fields, pattern)
        days[chosen] = _parse(fields.filter(chosen), choices)
    return days


def _since_midnight(clocks: pa.Array) -> np.ndarray:
    for pattern, replacement in (
        (r"^$", "00:00"),
        (r"^(\d):", r"0\1:"),
        (r"(?i)\s*(utc|gmt|z)$", "Z"),
        (r"(?i)\s*(?:utc|gmt)?([-+]\d)", r"\1"),
        (r"(?i)[\s\pZ]*([ap])\.?m\.?$", r" \1m"),
        (r"(:\d\d),(\d)", r"\1.\2"),
        (r"^(\d)", r"1970-01-01 \1"),
    ):
        clocks = pc.replace_substring_regex(clocks, pattern, replacement)
    return np.asarray(_parse(clocks, list(_CLOCKS)) - np.datetime64(0, "us"))


def _parse(cells: pa.Array, forms: list[str]) -> np.ndarray:
    """Return each cell as a time in UTC, by the first of the formats that fits it."""
    text, times = cells.to_numpy(zero_copy_only=False), np.full(len(cells), _NAT)
    for form in forms:
        if not len(left := np.flatnonzero(np.isnat(times))):
            break
        parsed = pd.to_datetime(text[left], format=form, errors="coerce", utc=True)
        times[left] = parsed.tz_localize(None).to_numpy("datetime64[us]")
        # pandas 2 parses to nanoseconds, which cannot hold a date such as 9999-12-31.
        for i in left[parsed.isna()]:
            if re.search(_FAR_YEAR, text[i]):
                with contextlib.suppress(ValueError):
                    times[i] = datetime.strptime(text[i], form)
    return times
