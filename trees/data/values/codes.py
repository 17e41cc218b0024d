"""Columns that look like numbers, but would lose their meaning as numbers."""

import re

import pyarrow.compute as pc

from trees.data.values.cells import Cells, first_known, matches

_PADDED_OR_LONG = r"^(0\d+|\d{16,})$"  # a postcode or card number would lose digits
_DOTTED = r"^\d+(\.\d+)?$"
_DIAGNOSIS = r"^\d{3}(\.\d\d?)?$"  # ICD-9
_NAMED_AS_CODE = re.compile(r"(?i)icd|code|diag|dx|version|section")


def are_codes(known: Cells, name: str) -> bool:
    """Tell whether cells are codes such as ``007``, or ``250.1`` beside ``250.10``."""
    sample = first_known(known)
    if matches(sample, r"^\d+$").all():
        return bool(matches(known, _PADDED_OR_LONG).any())
    if not matches(sample, _DOTTED).all():
        return False
    named = bool(_NAMED_AS_CODE.search(name))
    if not named and matches(sample, _DIAGNOSIS).mean() < 0.8:
        return False
    levels = pc.unique(known).drop_null()
    # Amounts that several people typed also end in both .5 and .50, but they seldom recur.
    if not named and len(levels) > max(20, len(known) / 2):
        return False
    dotted = levels.filter(matches(levels, r"^\d+\.\d+$"))
    shortest = pc.utf8_rtrim(dotted, "0")
    if pc.count_distinct(shortest).as_py() < len(dotted):
        return True
    one_width = len(pc.unique(pc.utf8_length(levels))) == 1  # as in 012.50, a padded amount
    return bool(matches(levels, r"^0\d").any() and (named or not one_width))
