"""The levels of a text column, and the spellings that lead to each."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from trees.data.values.spelling import MISSING, as_text, folded, spelling_key, truth

NEW = -1.0
"""The code of a level that training never saw, until it is counted and becomes NaN."""

_SEVERAL = -2.0
_ALLELES = re.compile(r"(?i)(([a-z])/?\2)+")
_DECIMAL = re.compile(r"(\d+)(?:\.|,(?!000$))(\d*?)0*")  # 1,000 is not 1


def factorize(column: pd.Series) -> tuple[np.ndarray, list[object]]:
    """Return each row's place among the column's distinct values (−1 if missing), and those."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array.codes, column.dtype.categories.tolist()
    try:
        places, values = pd.factorize(column)
    except TypeError:  # cells that cannot be hashed, such as lists
        places, values = pd.factorize(column.map(str, na_action="ignore"))
    return places, values.tolist()


def learn_levels(column: pd.Series) -> tuple[tuple[str, ...], list[tuple[str, str]]]:
    """Return a column's levels, and each other spelling with the level that it is read as.

    Declared levels are kept exactly. Others come in order of appearance, so that renaming one
    changes nothing.
    """
    spellings = list(dict.fromkeys(map(as_text, factorize(column)[1])))
    if isinstance(column.dtype, pd.CategoricalDtype):
        return tuple(spellings), []
    spellings = [each for each in spellings if each.strip()]
    if _are_genotypes(spellings):
        return tuple(spellings), []
    key: Callable[[str], object] = _answer_key if _are_answers(spellings) else folded
    first: dict[object, str] = {}
    read_as = [(each, first.setdefault(key(each), each)) for each in spellings]
    return tuple(first.values()), [pair for pair in read_as if pair[0] != pair[1]]


class Levels:
    """Finds a value among the levels: as it is spelt, or else by ever looser keys."""

    def __init__(self, name: str, levels: Sequence[str], loose: bool) -> None:
        self.exact = {level: float(code) for code, level in enumerate(levels)}
        self.name, self.levels, self.loose = name, levels, loose

    def code(self, value: object) -> float:
        """Return a value's code, NaN if it stands for a gap, or ``NEW``."""
        text = value if type(value) is str else as_text(value)
        code = self.exact.get(text)
        if code is not None or not self.loose:
            return NEW if code is None else code
        for key, codes in self._indexes:
            if (code := codes.get(key(text))) == _SEVERAL:
                raise self._ambiguous(value, key)
            if code is not None:
                return code
        return np.nan if text.strip() in MISSING else NEW

    def check_digits_kept(self, number: object) -> None:
        """Refuse a number that may have been either of two codes, such as 250.1 and 250.10."""
        if self.loose and dict(self._indexes)[_number_key].get(_number_key(number)) == _SEVERAL:
            raise self._ambiguous(number, _number_key)

    def _ambiguous(self, value: object, key: Callable[[object], object]) -> ValueError:
        alike = [level for level in self.levels if key(level) == key(value)]
        return ValueError(
            f"In column {self.name!r}, {value!r} may be any of the levels {alike[:5]}. "
            "Give it as text, spelt as in training."
        )

    @cached_property
    def _indexes(self) -> list[tuple[Callable[[object], object], dict[object, float]]]:
        keys: list[Callable[[object], object]] = [folded, _number_key]
        if _are_answers(self.levels):
            keys.append(_answer_key)
        indexes = []
        for key in keys:
            codes: dict[object, float] = {}
            for level, code in self.exact.items():
                shared = key(level)
                codes[shared] = _SEVERAL if shared in codes else code
            indexes.append((key, codes))
        return indexes


def _number_key(value: object) -> str:
    key = spelling_key(value)
    if decimal := _DECIMAL.fullmatch(key):
        return f"{spelling_key(decimal[1])}.{decimal[2]}".removesuffix(".")
    return key


def _answer_key(value: object) -> object:
    answer = truth(value)
    return folded(value) if answer is None else answer


def _are_genotypes(levels: Sequence[str]) -> bool:
    """Tell whether case is all that matters, as in AA, Aa and aa."""
    known = [level for level in levels if level.strip() not in MISSING]
    return all(map(_ALLELES.fullmatch, known)) and any(
        level not in (level.lower(), level.upper()) for level in known
    )


def _are_answers(levels: Sequence[str]) -> bool:
    """Tell yes and no, perhaps beside "maybe", from letters and digits that mean something else."""
    if len(levels) > 20:
        return False
    words = {spelling_key(level) for level in levels if level.strip() not in MISSING}
    others = {word for word in words if truth(word) is None}
    if not others:
        return words not in ({"f"}, {"f", "n"}, {"t", "n"}, {"t", "y"})
    has_both = {truth(word) for word in words} >= {True, False}
    return has_both and all(len(word) > 2 for word in others)
