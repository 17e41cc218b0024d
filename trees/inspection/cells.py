"""A cell in words, as its user would write it."""

from datetime import datetime, time
from typing import Any

import numpy as np
import pandas as pd

from trees.data.values.units import is_currency

WRITTEN_DIGITS = 6  # a fraction with more, and with over two decimals, was computed
SHOWN_DIGITS = 4  # of such a one


def describe_cell(name: str, value: Any, unit: str = "") -> str:
    """Return "name = value". A bare number gets the ``unit`` that its column had in training."""
    if pd.isna(value) is True or (isinstance(value, str) and not value.strip()):
        return f"{name} is missing"
    if isinstance(value, np.datetime64 | datetime):
        return f"{name} = {_moment(pd.Timestamp(value))}"
    if isinstance(value, np.timedelta64 | pd.Timedelta):
        return f"{name} = {str(pd.Timedelta(value)).removesuffix(' 00:00:00')}"
    if isinstance(value, float | np.floating):
        return f"{name} = {_with_unit(_number(value), unit)}"
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return f"{name} = {_with_unit(str(value), unit)}"
    return f"{name} = {value}"


def _moment(moment: pd.Timestamp) -> str:
    if moment.time() == time():
        return moment.date().isoformat()
    return moment.isoformat(" ", "seconds" if moment.second else "minutes")


def _number(value: float | np.floating) -> str:
    if value and not 1e-5 <= abs(float(value)) < 1e16:
        return f"{value:.{SHOWN_DIGITS}g}"
    # The shortest digits in the value's own precision, less the binary noise of a sum.
    shortest = np.format_float_positional(value, 15, fractional=False, trim="-")
    whole, _, decimals = shortest.lstrip("-").partition(".")
    if len(decimals) <= 2 or len((whole + decimals).lstrip("0")) <= WRITTEN_DIGITS:
        return shortest
    return np.format_float_positional(
        value, max(SHOWN_DIGITS, len(whole)), fractional=False, trim="-"
    )


def _with_unit(number: str, unit: str) -> str:
    if len(unit) == 1 and is_currency(unit):
        return f"-{unit}{number[1:]}" if number.startswith("-") else unit + number
    return number + unit if unit in ("", "%") else f"{number} {unit}"
