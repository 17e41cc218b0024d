"""Whole numbers that are codes: which one a row has matters, but not how large it is."""

import numpy as np

from trees.data.identifiers import names_an_id
from trees.data.screening.columns import Columns
from trees.data.screening.numbering import is_spread_like_codes
from trees.data.screening.survey import Survey
from trees.sizes import MANY_VALUES

_SURPRISE = 6.0
_EXCESS = 3.0
_MOST_SMOOTHNESS = 0.3
_FEWEST_UNNAMED = 50  # a tree can cut fewer values apart by thresholds


def may_be_codes(table: Columns, first: Survey) -> np.ndarray:
    """Mark the columns of a survey of a sample that deserve a survey of all rows."""
    rough = (first.surprise >= 2) & (first.smoothness < 2 * _MOST_SMOOTHNESS)
    return np.asarray(_has_many_numbers(table, first) & (rough | _named(table, first)))


def find_codes(table: Columns, rows: np.ndarray, survey: Survey) -> list[int]:
    """Return the numbers whose values tell of the label, while their neighbours' tell nothing."""
    survey = survey.only(_has_many_numbers(table, survey))
    telling = (survey.surprise >= _SURPRISE) & (survey.excess >= _EXCESS)
    rough = (survey.smoothness < _MOST_SMOOTHNESS) & (survey.distinct >= _FEWEST_UNNAMED)
    suspects = survey.columns[(telling & rough) | _named(table, survey)].tolist()
    return [j for j in suspects if is_spread_like_codes(table, j, rows)]


def _has_many_numbers(table: Columns, survey: Survey) -> np.ndarray:
    recurring = survey.distinct <= 0.75 * survey.known
    return np.asarray(~table.is_text[survey.columns] & (survey.distinct >= MANY_VALUES) & recurring)


def _named(table: Columns, survey: Survey) -> np.ndarray:
    return np.array([names_an_id(table.names[j], strict=True) for j in survey.columns], dtype=bool)
