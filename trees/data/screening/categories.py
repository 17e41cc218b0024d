"""Whole numbers that are codes: which one a row has matters, but not how large it is."""

from functools import partial

import numpy as np

from trees.data.identifiers import names_an_id
from trees.data.screening.columns import Columns
from trees.data.screening.numbering import is_spread_like_codes
from trees.data.screening.survey import MOSTLY_UNIQUE, Survey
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
    named = _named(table, survey)
    return survey.columns[named].tolist() + [
        j
        for j in survey.columns[telling & rough & ~named].tolist()
        if is_spread_like_codes(table, j, rows) and not _is_one_value(table, rows, j)
    ]


def _has_many_numbers(table: Columns, survey: Survey) -> np.ndarray:
    recurring = survey.distinct <= MOSTLY_UNIQUE * survey.known
    return np.asarray(~table.is_text[survey.columns] & (survey.distinct >= MANY_VALUES) & recurring)


def _named(table: Columns, survey: Survey) -> np.ndarray:
    return table.called(partial(names_an_id, strict=True), survey.columns)


def _is_one_value(table: Columns, rows: np.ndarray, column: int) -> bool:
    """Tell whether most of the effect on the label lies in one spot, which thresholds cut out."""
    sizes, rates = table.rates(rows, column)
    effects = (sizes - 1) * np.square(rates - np.average(rates, weights=sizes))
    return bool(np.convolve(effects, np.ones(3)).max() > effects.sum() / 2)
