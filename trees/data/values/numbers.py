"""Text as numbers: plain ones, amounts with a currency or a unit, and laboratory results."""

import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trees.data.values.cells import Ambiguous, Cells, bad_cell_error, distinct, first_known, matches
from trees.data.values.spelling import MISSING, folded
from trees.data.values.units import CURRENCY, MULTIPLIERS, UNIT, is_currency, unit_key

_DIGITS = {
    ".": r"(\d+|[1-9]\d{0,2}((,\d{2,3})*,\d{3}|([ '’]\d{3})+))(\.\d*)?|\.\d+",
    ",": r"(\d+|[1-9]\d{0,2}([. '’]\d{3})+)(,\d*)?|,\d+",
}  # by decimal mark
_NUMBER = {
    mark: rf"(?i)^(({digits})(e[-+]?\d+)?|inf|infinity)$" for mark, digits in _DIGITS.items()
}
_AMOUNT = (
    rf"^(?P<bound>[<>]=?|[≤≥])?\s*(?P<before>[-+(]?)\s*(?P<currency>{CURRENCY})?\s*"
    r"(?P<sign>[-+(]?)(?P<digits>[.,]?\d(?:[\d.,'’ ]*\d)?[.,]?(?:[eE][-+]?\d+)?|(?i:inf(?:inity)?))"
    rf"(?P<after>[-)]?)(?P<unit>{UNIT})??(?P<end>[-)]?)$"
)
_NIL = rf"^(?:({CURRENCY})\s*[-–—]+|[-–—]+\s*({CURRENCY}))$"  # how accountants write zero
_RAISED = re.compile(r"(?<=[0-9])(?=[⁻⁰¹²³⁴-⁹])")  # where an exponent starts
_POWER_OF_TEN = r"^([<>=≤≥ ]*)10\^(-?\d+)( |$)"
_BEFORE_DIGITS = re.compile(r"(\D{0,12})\d")
_PLAIN = re.compile(r"([-+]?(\d++\.?\d*+|\.\d++)([eE][-+]?\d++)? )++")
_NO_THOUSANDS = re.compile(r"\.(?!\d{3}\D)|(?<!\d)0?\.|\d{4}\.")  # 1.234 may be 1234
_NO_RESULT = re.compile(
    r"not (done|measured|tested|available|applicable|recorded|performed|taken|known|reported)"
    r"|n[./]?d\.?|nt|unk|pending|cancell?ed|refused|ha?emoly[sz]ed|clotted|qns|insufficient( \w+)?"
)
_BELOW_ALL = re.compile(
    r"(not|none) detect\w+|undetect\w+|neg(ative)?|bdl|blq|bql|(<|below) ?(l?lo[dq]|dl|detection.*)"
)
_NAME = r"^\s\p{Lu}\pL*\.?( \pL+\.?)+$"  # what follows the number in 12 Main St
_PAST_THE_LIMIT = 1e-4  # of the limit: enough for float32 to tell <5 from 5
_VARIED = 10  # more distinct numbers than this are a measurement, not a set of categories


class Numbers(NamedTuple):
    """A column of numbers, and how they were written."""

    values: pd.Series
    decimal: str | None  # the mark that they were read with, if it mattered
    unit: str = ""
    words: tuple[str, ...] = ()  # those that were read as missing
    note: str | None = None


def plain_numbers(known: Cells) -> Numbers | None:
    """Read numbers as a program writes them. Most columns are so, and need no other test."""
    text = " ".join(first_known(known).to_pylist()) + " "
    whole = "." not in text
    if not _PLAIN.fullmatch(text) or not (whole or _NO_THOUSANDS.search(text)):
        return None
    try:
        values = known.cast(pa.int64() if whole else pa.float64()).to_pandas()
    except pa.ArrowInvalid:
        return None
    return Numbers(values, None if whole else ".")


def starts_as_a_number(cell: str) -> bool:
    """Tell whether a cell has digits, and before them no more than signs and a currency."""
    start = _BEFORE_DIGITS.match(cell)
    if start is None:
        return False
    prefix = start[1].strip("<>=≤≥+-−(., \xa0")
    return not prefix or is_currency(unit_key(prefix))


class Amounts:
    """A column's distinct cells, each cut into a bound, a sign, digits and a unit."""

    def __init__(self, known: Cells) -> None:
        self.known = known
        levels, self.rows = distinct(known)
        self.levels = _in_plain_characters(levels)
        self.counts = np.bincount(self.rows + 1, minlength=len(levels) + 1)[1:]
        spelt_out = pc.replace_substring_regex(self.levels, _NIL, r"\1\2 0")
        spelt_out = pc.replace_substring_regex(spelt_out, _POWER_OF_TEN, r"\11e\2\3")
        parts = pc.extract_regex(spelt_out, _AMOUNT)
        self.part = {each.name: pc.struct_field(parts, each.name) for each in parts.type}
        signs = self._joined("before", "sign", "after", "end")
        self.negative = matches(signs, r"[-(]")
        signed_well = matches(signs, r"^([-+]|\(\))?$")
        fits = {mark: matches(self.part["digits"], _NUMBER[mark]) & signed_well for mark in _NUMBER}
        most = max(self.counts[each].sum() for each in fits.values())
        self.marks = [mark for mark, each in fits.items() if self.counts[each].sum() == most]
        self.fits = fits[self.marks[0]]
        spellings, places = distinct(pa.chunked_array([self._joined("currency", "unit")]))
        self.units = np.array([*map(unit_key, spellings.to_pylist()), ""], dtype=object)[places]
        self.bounded = self.fits & matches(self.part["bound"], ".")
        self.is_word = ~self.fits & ~matches(self.levels, r"\d")
        self.words = {int(i): folded(self.levels[i].as_py()) for i in np.flatnonzero(self.is_word)}

    def are_meant_as_numbers(self) -> bool:
        """Tell a measurement from categories (2, 4, more), codes (428, V57) and bands (<5, 5-9)."""
        unit = self._commonest_unit()
        numbers = self.fits & np.isin(self.units, ["", unit])
        n_distinct, n_rows = (numbers & ~self.bounded).sum(), self.counts[numbers].sum()
        if not n_distinct:
            return False
        if unit.isalpha() and n_distinct <= _VARIED:  # 5more, beside 2 and 4, has no unit
            with_unit = self.fits & (self.units == unit)
            if self.counts[with_unit].sum() <= n_rows / 2:
                return False
        rest = ~numbers & ~self._words_where(_NO_RESULT) & ~self._placeholders()
        if not rest.any():
            return True
        if matches(self.levels.filter(rest), r"^[A-Z]+-?\d").all():
            return False
        if n_distinct > _VARIED and (self.is_word | ~rest).all() and rest.sum() <= n_distinct / 3:
            return True
        if (self.fits | ~rest).all() and self._mixes_measures():
            return True
        # Among few values, such as prices, a slip is rare and seldom recurs, where a category does.
        n_rest = self.counts[rest].sum()
        slip = n_rest <= min(n_rows / 50, 2 * rest.sum())
        return bool(slip or (n_distinct > min(_VARIED, n_rows / 2) and n_rest <= n_rows / 4))

    def read(self, decimal: str | None, words: Collection[str] | None) -> Numbers:
        """Return the numbers. ``words`` may stand for a missing result; None allows any word."""
        below_all = self._words_where(_BELOW_ALL)
        missing = self.is_word & ~below_all
        if words is not None:
            allowed = self._words_where(_NO_RESULT) | self._placeholders()
            allowed[[i for i, word in self.words.items() if word in words]] = True
            missing &= allowed
        self._refuse(~(self.fits | missing | below_all), "a number like the others")
        values, mark = self._magnitudes(decimal)
        unit = self._one_unit(values)
        values = np.where(self.negative, -values, values)
        step = np.maximum(np.abs(values), 1e-6) * _PAST_THE_LIMIT
        for bound, direction in (("^<$", -1), ("^>$", 1)):
            beyond = matches(self.part["bound"], bound) & np.isfinite(values)
            values[beyond] += direction * step[beyond]
        values[below_all] = 0.0
        missing &= ~self._placeholders()
        return Numbers(
            pd.Series(np.append(values, np.nan)[self.rows]),
            mark,
            unit,
            tuple(sorted({self.words[int(i)] for i in np.flatnonzero(missing)})),
            self._note(missing, below_all),
        )

    def _joined(self, *names: str) -> pa.Array:
        return pc.binary_join_element_wise(*(self.part[name] for name in names), "")

    def _words_where(self, pattern: re.Pattern[str]) -> np.ndarray:
        found = np.zeros(len(self.levels), bool)
        found[[i for i, word in self.words.items() if pattern.fullmatch(word)]] = True
        return found

    def _placeholders(self) -> np.ndarray:
        found = np.zeros(len(self.levels), bool)
        found[[i for i, word in self.words.items() if word in MISSING]] = True
        return found

    def _commonest_unit(self) -> str:
        named = self.fits & (self.units != "")
        if not named.any():
            return ""
        return str(pd.Series(self.counts[named]).groupby(self.units[named]).sum().idxmax())

    def _mixes_measures(self) -> bool:
        """Tell many values in a few units (75 kg, 165 lb) from labels (3 days, 2 years)."""
        if matches(self.part["unit"], _NAME)[self.fits].mean() > 0.5:
            return False
        n_units = len(set(self.units[self.fits]))
        return bool(self.fits.sum() > _VARIED * n_units and not self._are_ordinals())

    def _are_ordinals(self) -> bool:
        return set(self.units[self.fits]) <= {"st", "nd", "rd", "th"}

    def _one_unit(self, values: np.ndarray) -> str:
        unit = self._commonest_unit()
        bare = self.fits & (self.units == "")
        wanted = f"in {unit!r}, as the others are"
        self._refuse(self.fits & ~bare & (self.units != unit), wanted)
        if unit in MULTIPLIERS or (unit == "%" and (values[bare] <= 1).all()):
            self._refuse(bare & (values != 0), wanted)  # 0.12 beside 15% may be 12%
        return unit

    def _magnitudes(self, decimal: str | None) -> tuple[np.ndarray, str | None]:
        digits = pc.if_else(self.fits, self.part["digits"], None)
        proven = self.marks[0] if len(self.marks) == 1 else None
        marked = matches(digits, "[.,]")
        if not (proven or decimal) and marked.any():
            raise Ambiguous(
                f"{self.levels.filter(marked)[0].as_py()!r} may have a decimal mark or a thousands "
                "mark, and nothing in the file tells which. Save it without thousands marks, with "
                "commas between the fields."
            )
        mark = proven or decimal or "."
        self._refuse(self.fits & ~matches(digits, _NUMBER[mark]), "a number like the others")
        digits = pc.replace_substring_regex(digits, "[, '’]" if mark == "." else "[. '’]", "")
        values = pc.replace_substring(digits, ",", ".").cast(pa.float64())
        return values.to_numpy(zero_copy_only=False), mark if marked.any() else None

    def _refuse(self, levels: np.ndarray, wanted: str) -> None:
        if levels.any():
            raise bad_cell_error(self.known, np.append(levels, False)[self.rows], wanted)

    def _note(self, missing: np.ndarray, below_all: np.ndarray) -> str | None:
        clauses = [
            f"{', '.join(map(repr, self.levels.filter(chosen)[:5].to_pylist()))} {meaning} "
            f"({self.counts[chosen].sum():,} of {len(self.rows):,} rows)"
            for chosen, meaning in (
                (self.bounded, "read as lying at or just past that limit"),
                (below_all, "read as 0"),
                (missing, "read as missing"),
            )
            if chosen.any()
        ]
        return "; ".join(clauses) or None


def _in_plain_characters(levels: pa.Array) -> pa.Array:
    if pc.all(pc.string_is_ascii(levels)).as_py():
        return levels
    marked = (_RAISED.sub("^", each) for each in levels.to_pylist())  # or 10⁵ would become 105
    plain = [unicodedata.normalize("NFKC", each).replace("−", "-") for each in marked]
    return pa.array(plain, pa.string())
