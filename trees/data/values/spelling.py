"""When two spellings mean the same.

``spelling_key`` matches keys, groups and levels between tables. ``folded`` is stricter, and merges
the spellings within one column, where ``007`` and ``7`` may well be two codes.
"""

import re
import unicodedata

import numpy as np

_PLACEHOLDERS = ["na", "n/a", "n.a.", "nan", "null", "<null>", "none", "missing", "unknown", "nat"]
MISSING = frozenset(
    [form for word in _PLACEHOLDERS for form in (word, word.upper(), word.title())]
    + ["", "?", "-", "--", "–", "—", ".", "NaN", "NaT", "<NA>", "\\N"]
    + ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"]
)  # in a column of numbers, dates or flags; in text, NA may be a region and None a drug

_TRUTH = {
    **dict.fromkeys(["1", "yes", "y", "true", "t"], True),
    **dict.fromkeys(["0", "no", "n", "false", "f"], False),
}
_WHOLE = re.compile(r"(\d+)(?:\.0+)?")


def as_text(value: object) -> str:
    """Return a value as text. One gap turns 1 and 2 into 1.0 and 2.0, which are still 1 and 2."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def folded(value: object) -> str:
    """Return a value as text without its case, spare blanks, Unicode form and full stop."""
    text = " ".join(unicodedata.normalize("NFKC", as_text(value)).casefold().split())
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def spelling_key(value: object) -> str:
    """Return what all spellings of a key or a level share.

    Examples
    --------
    >>> [spelling_key(each) for each in ("000017", 17.0, "17.0", " AC17", "250.10")]
    ['17', '17', '17', 'ac17', '250.10']
    """
    text = folded(value)
    whole = _WHOLE.fullmatch(text)
    return (whole[1].lstrip("0") or "0") if whole else text


def truth(value: object) -> bool | None:
    """Return what a spelling of yes or no means, and None for anything else."""
    return _TRUTH.get(spelling_key(value))
