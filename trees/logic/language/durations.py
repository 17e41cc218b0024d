"""Lengths of time: as users type them, as windows, and in words. Dates count in seconds."""

import math
import re
from datetime import timedelta
from numbers import Real
from typing import TypeAlias

import numpy as np
import pandas as pd

Duration: TypeAlias = str | float | timedelta | np.timedelta64

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
YEAR = 365 * DAY
UNITS = {"": 1.0, "minutes": MINUTE, "hours": HOUR, "days": DAY}
_NAMES = {"year": YEAR, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": 1.0}
_CALENDAR = [
    *(1.0, 10.0, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR),
    *(days * DAY for days in (1, 3, 7, 14, 30, 90, 180)),
    *(years * YEAR for years in (1, 2, 5, 10, 20)),
]
_MAX_WINDOWS = 12


def label_delay(given: Duration, dated: bool) -> float:
    """Return a delay on the scale of a log's times, which are ``dated`` or else plain numbers."""
    if isinstance(given, bool) or not isinstance(given, str | Real | timedelta | np.timedelta64):
        raise ValueError(f'The label delay must be a length of time such as "7d", not {given!r}.')
    is_duration = isinstance(given, timedelta | np.timedelta64)
    number = np.nan if is_duration else float(pd.to_numeric(given, errors="coerce"))
    delay = _seconds(given) if math.isnan(number) else number
    if not 0 <= delay < math.inf:
        raise ValueError(f"The label delay must be 0 or more, not {given!r}.")
    if delay and dated and not math.isnan(number):
        raise ValueError(
            f"The label delay {given!r} needs a unit, as in {number:g}d or {number:g}h."
        )
    if delay and not dated and math.isnan(number):
        raise ValueError(
            f"The log's times are plain numbers, whose unit is unknown, so the label delay must "
            f"be a plain number in that unit too, not {given!r}."
        )
    return delay


def _seconds(given: Duration) -> float:
    text = given
    if isinstance(given, np.timedelta64) and np.datetime_data(given.dtype)[0] == "generic":
        raise ValueError(f"The label delay {given!r} needs a unit.")
    if isinstance(given, str):
        if re.fullmatch(r"(?i)[\d.\s]+m|P[^T]*M.*", given.strip()):
            raise ValueError(
                f"The label delay {given!r} may be minutes or months. Write min, or give days."
            )
        if re.search(r"\d[,\s]+\d|\.\d*\.", given):  # pandas would join the digits
            raise ValueError(f"The label delay {given!r} has an unclear number. Write it as 1.5d.")
        text = re.sub(r"(?i)(?<=[\d\s])(d|w(?:eeks?|ks?)?)\b", lambda m: m[0][0].upper(), given)
        text = re.sub(r"(?<=[\d\s])[HS]\b", lambda m: m[0].lower(), text)
    try:
        return float(pd.Timedelta(text).total_seconds())
    except (ValueError, OverflowError):
        raise ValueError(
            f"The label delay {given!r} is no length of time. Write it in weeks, days, hours or "
            "minutes, as in 2w, 7d, 36h or 30min."
        ) from None


def unit_for(span: float, dated: bool) -> str:
    """Return the unit in which to give ages, where the rows cover this long a time."""
    if not dated:
        return ""
    return "minutes" if span <= DAY else "hours" if span <= 60 * DAY else "days"


def windows_between(shortest: float, longest: float, dated: bool) -> list[float]:
    """Return the round lengths from ``shortest`` up to, but without, ``longest``."""
    if not 0 < shortest < longest:
        return []
    powers = range(math.floor(math.log10(shortest)), math.ceil(math.log10(longest)))
    lengths = _CALENDAR if dated else [float(f"{k}e{p}") for p in powers for k in (1, 2, 5)]
    inside = [length for length in lengths if shortest <= length < longest]
    return inside[:: -(-len(inside) // _MAX_WINDOWS) or 1]


def in_words(length: float, dated: bool) -> str:
    """Return a length in the largest unit that it fills a whole number of times."""
    if not dated:
        return f"{length:.12g} unit{'s' * (length != 1)}"
    filled = (name for name, size in _NAMES.items() if length >= size and length % size == 0)
    name = next(filled, "second")
    count = length / _NAMES[name]
    return f"{count:.12g} {name}{'s' * (count != 1)}"


def roughly(length: float, dated: bool) -> str:
    """Return a length to about two digits."""
    unit = next((size for size in _NAMES.values() if length >= 2 * size), 1.0)
    return in_words(round(length / unit) * unit if dated else float(f"{length:.2g}"), dated)
