"""A column of typed-in text as numbers, dates, flags or text."""

import contextlib
import re
import warnings
from collections.abc import Callable
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

_PLACEHOLDERS = ["na", "n/a", "n.a.", "nan", "null", "<null>", "none", "missing", "unknown", "nat"]
MISSING = frozenset(
    [form for word in _PLACEHOLDERS for form in (word, word.upper(), word.title())]
    + ["", "?", "-", "--", "–", "—", ".", "NaN", "NaT", "<NA>", "\\N"]
    + ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"]
)  # in a column of numbers, dates or flags; in text, NA may be a region and None a drug

_MISSING = pa.array(sorted(MISSING))
EMPTY = pa.scalar("")  # made once: converting a Python string costs more than a short column does
_DIGITS = {
    ".": r"(\d+|[1-9]\d{0,2}((,\d{2,3})*,\d{3}|([ '’]\d{3})+))(\.\d*)?|\.\d+",
    ",": r"(\d+|[1-9]\d{0,2}([. '’]\d{3})+)(,\d*)?|,\d+",
}  # by decimal mark
_NUMBER = {mark: rf"^[-+]?({digits})([eE][-+]?\d+)?$" for mark, digits in _DIGITS.items()}
_PLAIN = re.compile(r"([-+]?(\d++\.?\d*+|\.\d++)([eE][-+]?\d++)? )++")
_NO_THOUSANDS = re.compile(r"\.(?!\d{3}\D)|(?<!\d)0?\.|\d{4}\.")  # 1.234 may be 1234
_INFINITY = r"(?i)^[-+]?inf(inity)?$"
_CODE = r"^(0\d{3,}|\d{16,})$"  # a postcode or card number would lose digits as a number
_UNIT = re.compile(r"(?<=\d)(\s*[%$€£]|\s+[^\d\s]+|[^\d\s.,)-]{2,})$")
_DATE = re.compile(
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b|\d\d?[- ][A-Za-z]{3,9}[- ]\d|[A-Za-z]{3,9} \d\d?, "
)
_FAR_YEAR = r"\b(?!1[7-9]|2[01])\d{4}\b"
_SAMPLE = 200


class AmbiguousNumbers(ValueError):
    """A column such as 1,234 reads two ways, and the file's decimal mark is needed."""


def convert(
    cells: pa.ChunkedArray, kind: str | None, decimal: str | None
) -> tuple[pd.Series, str | None]:
    """Return trimmed cells as ``kind``, or as what they look like, and any decimal mark they prove.

    ``decimal`` settles numbers that read both ways.
    """
    if kind == "text":
        return _text(cells), None
    if kind == "code":  # numbers if all are, so that 1 and 1.0 are one code
        try:
            return convert(cells, None, decimal)
        except ValueError:
            return _text(cells), None
    gaps = pc.is_in(cells, _MISSING)
    known = pc.if_else(gaps, None, cells) if pc.any(gaps).as_py() else cells
    sample = _first_known(known)
    if not len(sample):
        blank = kind is not None or not pc.any(pc.not_equal(cells, EMPTY)).as_py()
        return (pd.Series(np.full(len(cells), np.nan)) if blank else _text(cells)), None
    if kind in (None, "number") and (plain := _plain_numbers(known, sample, kind is not None)):
        return plain
    if kind in (None, "flag") and (flags := _flags(known, sample)) is not None:
        return flags, None
    if kind in (None, "date") and (dates := _dates(known, sample)) is not None:
        return dates, None
    if kind == "date":
        raise _bad_cell_error(known, pc.is_valid(known), "a date")
    return _numbers(known, sample, decimal, required=kind is not None) or (_text(cells), None)


def parse_dates(cells: pd.Series, form: str) -> pd.Series:
    """Return the cells as times in UTC, with NaT where one does not have the format ``form``."""
    dates = pd.to_datetime(cells, format=form, errors="coerce", utc=True).dt.tz_localize(None)
    # pandas 2 parses to nanoseconds, which cannot hold a date such as 9999-12-31.
    is_iso = form == "ISO8601"
    unread = cells[dates.isna()].astype(str)
    for cell in unread[unread.str.contains(_FAR_YEAR, na=False)].unique():
        with contextlib.suppress(ValueError):
            day = datetime.fromisoformat(cell) if is_iso else datetime.strptime(cell, form)
            dates = dates.dt.as_unit("us").mask(cells == cell, pd.Timestamp(day).to_datetime64())
    return dates


def _first_known(known: pa.ChunkedArray) -> pa.ChunkedArray:
    sample = known[:_SAMPLE].drop_null()
    return sample if len(sample) > _SAMPLE / 2 else known.drop_null()[:_SAMPLE]


def _matches(cells: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, pattern)


def _all(mask: pa.ChunkedArray) -> bool:
    return bool(pc.all(mask).as_py())


def _bad_cell_error(cells: pa.ChunkedArray, wrong: pa.ChunkedArray, wanted: str) -> ValueError:
    row = pc.index(wrong, True).as_py()
    return ValueError(
        f"data row {row + 1} holds {cells[row].as_py()[:40]!r}, which is not {wanted}. "
        "Correct it, or leave it empty."
    )


def _by_level(cells: pa.ChunkedArray, change: Callable[[pa.Array], pa.Array]) -> pa.ChunkedArray:
    levels = pc.unique(cells)
    return change(levels).take(pc.index_in(cells, levels))


def _text(cells: pa.ChunkedArray) -> pd.Series:
    if not _all(pc.string_is_ascii(cells)):
        cells = _by_level(cells, lambda levels: _normalized(levels, "NFC"))
    return pc.if_else(pc.equal(cells, EMPTY), None, cells).to_pandas()


def _normalized(cells: pa.Array, form: str) -> pa.Array:
    text = cells.to_pandas().astype(object).str.normalize(form).str.replace("\xa0", " ")
    return pa.array(text, pa.string(), from_pandas=True)


def _flags(known: pa.ChunkedArray, sample: pa.ChunkedArray) -> pd.Series | None:
    if not all(_all(_matches(cells, "(?i)^(true|false)$")) for cells in (sample, known)):
        return None
    return pc.equal(pc.utf8_lower(known), "true").to_pandas().astype("boolean")


def _dates(known: pa.ChunkedArray, sample: pa.ChunkedArray) -> pd.Series | None:
    examples = [cell for cell in sample.to_pylist() if _DATE.match(cell)]
    if len(examples) < 0.8 * len(sample):
        return None
    text = known.to_pandas()
    readings = [parse_dates(text, form) for form in _date_formats(examples)]
    best = max(readings, key=pd.Series.count, default=None)
    if best is None or best.count() < 0.8 * text.count():
        return None
    if best.count() < text.count():
        raise _bad_cell_error(known, pa.array(best.isna() & text.notna()), "a date like the others")
    for other in readings:
        if other.count() == best.count() and not other.equals(best):
            raise ValueError(
                f"{text[text.notna() & (other != best)].iloc[0]!r} may have the day or the month "
                "first, and no row tells which. Write the dates as 2024-01-31."
            )
    return best


def _date_formats(examples: list[str]) -> list[str]:
    if re.match(r"\d{4}[-/.]", examples[0]):
        return ["ISO8601"]
    orders = [True] if re.match(r"\d+\.", examples[0]) else [True, False]  # 31.01.2024
    with warnings.catch_warnings(action="ignore"):  # that 1/31 cannot have the day first
        forms = {guess_datetime_format(e, dayfirst=o) for e in examples[:20] for o in orders}
    # pandas guesses no format for years of two digits.
    if short := re.fullmatch(r"\d\d?([-/])(\d\d?|[A-Za-z]{3})\1\d\d", examples[0]):
        forms |= {short[1].join(f) for f in (("%d", "%m", "%y"), ("%m", "%d", "%y"))}
        forms.add(short[1].join(("%d", "%b", "%y")))
    return sorted(filter(None, forms))


def _plain_numbers(
    known: pa.ChunkedArray, sample: pa.ChunkedArray, required: bool
) -> tuple[pd.Series, str | None] | None:
    """Read numbers as a program writes them. Most columns are so, and need no other test."""
    joined = pc.binary_join(
        pa.ListArray.from_arrays([0, len(sample)], sample.combine_chunks()), " "
    )
    text = f"{joined[0].as_py()} "
    if not _PLAIN.fullmatch(text):
        return None
    whole = "." not in text
    if whole and not required and "-" not in text and pc.any(_matches(known, _CODE)).as_py():
        return None
    if not (whole or _NO_THOUSANDS.search(text)):
        return None
    try:
        return known.cast(pa.int64() if whole else pa.float64()).to_pandas(), None if whole else "."
    except pa.ArrowInvalid:
        return None


def _numbers(
    known: pa.ChunkedArray, sample: pa.ChunkedArray, decimal: str | None, required: bool
) -> tuple[pd.Series, str | None] | None:
    if not required:
        if pc.mean(_matches(sample, r"\d")).as_py() < 0.5:
            return None
        if _all(_matches(sample, r"^\d+$")) and pc.any(_matches(known, _CODE)).as_py():
            return None
    bare = _by_level(known, _without_units)
    infinite = _matches(bare, _INFINITY)
    fits = {mark: pc.or_(_matches(bare, _NUMBER[mark]), infinite) for mark in _NUMBER}
    marks = [mark for mark in fits if _all(fits[mark])]
    if not marks:
        best = max(fits.values(), key=lambda mask: pc.sum(mask).as_py())
        if required or _meant_as_numbers(known, best):
            raise _bad_cell_error(known, pc.invert(best), "a number like the others")
        return None
    if len(marks) == 1:
        return _cast(bare, marks[0]), marks[0]
    if decimal is None and pc.any(marked := _matches(bare, "[.,]")).as_py():
        raise AmbiguousNumbers(
            f"{known.filter(marked)[0].as_py()!r} may have a decimal mark or a thousands mark, "
            "and nothing in the file tells which. Save it without thousands marks, with commas "
            "between the fields."
        )
    return _cast(bare, decimal or "."), None


def _without_units(levels: pa.Array) -> pa.Array:
    """Remove a currency or unit that the cells share, and accountants' ways with the sign."""
    if not _all(pc.string_is_ascii(levels)):
        levels = pc.replace_substring(_normalized(levels, "NFKC"), "−", "-")
    first = levels.drop_null()[0].as_py()
    if unit := _UNIT.search(first):
        levels = pc.replace_substring_regex(levels, rf"\s*\Q{unit[0].strip()}\E$", "")
    if currency := re.search("[$€£¥₹]", first):
        levels = pc.replace_substring_regex(levels, rf"\s*[{currency[0]}]\s*", "")
    return pc.replace_substring_regex(levels, r"^\((.+)\)$|^(.+)-$", r"-\1\2")


def _meant_as_numbers(known: pa.ChunkedArray, fits: pa.ChunkedArray) -> bool:
    """Tell a measurement with a slip in it from categories (2, 4, more) and codes (428, V57)."""
    numbers, rest = known.filter(fits), known.filter(pc.invert(fits))
    varied = pc.count_distinct(numbers).as_py() > min(10, len(numbers) / 2)
    # Among few values, such as prices, a slip is rare and seldom recurs, where a category does.
    slip = len(rest) <= min(len(numbers) / 50, 2 * pc.count_distinct(rest).as_py())
    few = len(rest) <= len(numbers) / 4
    return (slip or (varied and few)) and not _all(_matches(rest, r"^[A-Z]+-?\d"))


def _cast(bare: pa.ChunkedArray, decimal: str) -> pd.Series:
    digits = pc.replace_substring_regex(bare, "[, '’]" if decimal == "." else "[. '’]", "")
    return pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_pandas()
