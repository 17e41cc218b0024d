"""Looking for identifiers, copies, subjects and codes, each of which can hide the others."""

from typing import NamedTuple

import numpy as np

from trees.data.identifiers import names_an_id
from trees.data.screening.categories import find_codes, may_be_codes
from trees.data.screening.columns import Columns
from trees.data.screening.copies import Repeats, find_repeats
from trees.data.screening.identifiers import find_identifiers
from trees.data.screening.subjects import (
    find_subjects,
    may_be_subjects,
    one_row_each,
    traits_of_groups,
)
from trees.data.screening.survey import Survey, possible_codes, sample, shuffled


class Findings(NamedTuple):
    """What a table holds. Columns go by their place in ``Columns``."""

    identifiers: list[int]
    subjects: list[int]
    codes: list[int]
    repeats: Repeats


def examine(
    table: Columns, features: np.ndarray, doubtful: np.ndarray, groups: np.ndarray | None
) -> Findings:
    """Judge the columns that the mask ``doubtful`` marks, and the rows by ``features``.

    Fresh row numbers hide copies, and copies make any number recur as a subject's does. So once
    identifiers are set aside, the rest are looked at again.
    """
    features, doubtful = features.copy(), doubtful.copy()
    identifiers: list[int] = []
    while True:
        repeats = find_repeats(table, np.flatnonzero(features))
        # A lone column has no ties once its repeats are gone, which proves nothing.
        rows = repeats.originals if features.sum() > 1 else np.arange(len(table.classes))
        some = sample(rows)
        columns = possible_codes(table, some, doubtful)
        if not len(columns):
            return Findings(identifiers, [], [], repeats)
        survey = Survey.of(table, some, columns)
        if not (found := find_identifiers(table, rows, survey)):
            break
        identifiers += found
        features[found] = doubtful[found] = False
    if len(some) < len(rows):
        columns = columns[may_be_subjects(table, survey) | may_be_codes(table, survey)]
        survey = Survey.of(table, shuffled(rows) if len(columns) else some, columns)
    subjects, aliases = find_subjects(table, rows, survey, groups)
    identifiers += aliases
    if subjects or aliases:
        features[subjects + aliases] = False
        repeats = find_repeats(table, np.flatnonzero(features))
    survey = survey.only(features[survey.columns])
    codes = find_codes(table, rows, survey)
    if subjects:
        codes = _still_codes(table, one_row_each(table, rows, subjects[-1]), codes)
    once, traits = traits_of_groups(table, rows, groups, codes)
    codes = [j for j in codes if j not in traits] + _still_codes(table, once, traits)
    return Findings(identifiers, subjects, codes, repeats)


def _still_codes(table: Columns, once: np.ndarray, codes: list[int]) -> list[int]:
    """Judge on a row for each patient, since an age tells of the label by telling who it is."""
    if not codes:
        return []
    still = find_codes(table, once, Survey.of(table, shuffled(once), np.array(codes)))
    return [j for j in codes if j in still or names_an_id(table.names[j], strict=True)]
