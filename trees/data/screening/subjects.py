"""Columns that say whose row this is: a patient's, a card's or an account's.

A model that meets a subject on both sides of a split recognises it, and looks better than it is.
A shop or a postcode recurs too, but its rows differ in their labels and in all that does not
describe the shop, so it is a category.
"""

import numpy as np
import pandas as pd

from trees.data.identifiers import names_a_category, names_a_row, names_a_subject, names_an_id
from trees.data.screening.columns import Columns
from trees.data.screening.identifiers import is_identifier
from trees.data.screening.numbering import is_spread_like_codes, straightness
from trees.data.screening.survey import MOSTLY_UNIQUE, SMOOTH, Survey, shuffled, swamps
from trees.sizes import FEW_VISITS, MANY_VALUES

_PURE = 0.8
_MOSTLY_PURE = 0.5
_NEARLY_PURE = 0.35
_PARTLY_PURE = 0.25
_FEWEST_NAMED = 6
_LONG_NUMBER = 100_000
_SHORT_NUMBER = 1000
_DERIVED = 0.9  # a trait that follows the numbering so closely is computed from it
_MOST_CHANGE = 0.1  # the share of a group's later rows in which a trait may differ from the first
_MOST_PEAK = 6  # a measurement's commonest value, over its average one
_MOST_SKEW = 3  # the average row's crowd, over the average value's


def find_subjects(
    table: Columns, rows: np.ndarray, survey: Survey, groups: np.ndarray | None
) -> tuple[list[int], list[int]]:
    """Return the subjects, finest first, and the columns that are other names for them.

    ``rows`` are those that are not copies, in the file's order.

    A column that is constant within a subject, such as an income, recurs along with it. It is a
    subject too, as a household is, only if it looks like one with a single row for each. The same
    holds within the ``groups`` that are known already.
    """
    found: list[int] = []
    aliases: list[int] = []
    suspects = _subjects_among(table, rows, survey)
    once, traits = traits_of_groups(table, rows, groups, suspects)
    if traits:
        _, wider, aliases = _judged_again(table, once, traits)
        suspects = [j for j in suspects if j in wider or j not in traits]
    while suspects:
        finest = _finest(table, rows, survey, suspects)
        found.append(finest)
        others = [j for j in suspects if j != finest]
        if not others:
            break
        survey, suspects, more = _judged_again(table, one_row_each(table, rows, finest), others)
        aliases += more
    return found, aliases


def traits_of_groups(
    table: Columns, rows: np.ndarray, groups: np.ndarray | None, columns: list[int]
) -> tuple[np.ndarray, list[int]]:
    """Return a row for each group, and those of ``columns`` that hardly vary within one."""
    if groups is None or not columns:
        return rows, []
    _, firsts, places = np.unique(groups[rows], return_index=True, return_inverse=True)
    n_later, traits = len(rows) - len(firsts), []
    for j in columns:
        codes = pd.factorize(table.values[rows, j])[0]
        if np.count_nonzero(codes != codes[firsts][places]) < _MOST_CHANGE * n_later:
            traits.append(j)
    return rows[np.sort(firsts)], traits


def _judged_again(
    table: Columns, once: np.ndarray, suspects: list[int]
) -> tuple[Survey, list[int], list[int]]:
    """Return a survey of one row for each subject, who is still suspect, and the aliases."""
    survey = Survey.of(table, shuffled(once), np.array(suspects))
    still = _subjects_among(table, once, survey)
    unique = survey.columns[survey.distinct >= 0.95 * survey.known].tolist()
    return survey, still, [j for j in unique if j not in still and is_identifier(table, once, j)]


def may_be_subjects(table: Columns, first: Survey) -> np.ndarray:
    """Mark the columns of a survey of a sample that deserve a survey of all rows."""
    named = table.called(names_a_row, first.columns)
    unclear = first.known - first.distinct < 10 * MANY_VALUES
    pure = (first.purity >= _PARTLY_PURE) & (first.distinct >= _FEWEST_NAMED)
    steady = first.steady.sum(axis=1) >= 2
    return np.asarray((first.known > 0) & (unclear | pure | steady | named))


def subject_numbers(table: Columns, column: int) -> np.ndarray:
    """Number each row's subject. A row whose subject is missing or a placeholder stands alone."""
    codes = pd.factorize(table.values[:, column])[0]
    alone = codes < 0
    sizes = np.bincount(codes[~alone])
    if len(sizes) > 1 and swamps(sizes.max(), np.partition(sizes, -2)[-2], sizes.sum()):
        alone |= codes == sizes.argmax()
    return pd.factorize(np.where(alone, -1 - np.arange(len(codes)), codes))[0]


def one_row_each(table: Columns, rows: np.ndarray, column: int) -> np.ndarray:
    """Return the first of ``rows`` for each value of a column."""
    return rows[~pd.Index(subject_numbers(table, column)[rows]).duplicated()]


def _subjects_among(table: Columns, rows: np.ndarray, survey: Survey) -> list[int]:
    recurs = (survey.known > survey.distinct) & (survey.distinct >= _FEWEST_NAMED)
    many = (survey.distinct >= MANY_VALUES) & (survey.known >= 0.6 * MANY_VALUES * survey.crowd)
    # Among more columns, one will be further from chance by luck.
    beyond_chance = (survey.surprise >= 3.5 + np.log(len(table.names)) / 2) & (survey.excess >= 2)
    purity = np.where(beyond_chance, survey.purity, 0.0)
    has_traits = survey.steady.sum(axis=1) >= 2
    # An id may be a shop's or a subject's. Its name settles the cases that are nearly a subject.
    nearly = (survey.distinct > MOSTLY_UNIQUE * survey.known) | (purity >= _NEARLY_PURE)
    named = table.called(names_a_subject, survey.columns)
    named |= nearly & table.called(_names_some_id, survey.columns)
    found = []
    for k in np.flatnonzero(recurs & (named | (many & ((purity >= _MOSTLY_PURE) | has_traits)))):
        column = int(survey.columns[k])
        own = survey.only(int(k))
        if named[k]:
            is_subject = survey.distinct[k] >= MANY_VALUES or purity[k] >= _MOSTLY_PURE
        elif names_a_category(table.names[column]):
            is_subject = purity[k] >= _PURE and _is_arbitrary(table, rows, own)
        else:
            by_label = purity[k] >= _MOSTLY_PURE and _is_arbitrary(table, rows, own)
            is_subject = by_label or _has_personal_traits(table, rows, own, purity[k])
        if is_subject and is_spread_like_codes(table, column, rows):
            found.append(column)
    return found


def _names_some_id(name: str) -> bool:
    return names_an_id(name, strict=True) and not names_a_category(name)


def _is_arbitrary(table: Columns, rows: np.ndarray, own: Survey) -> bool:
    """Tell whether a column that settles the label names things, rather than measures them.

    Neighbouring measurements have like labels. So have subjects numbered class by class, but
    those numbers were dealt out evenly, or count up along the file.
    """
    column = int(own.columns)
    if table.is_text[column]:
        return True
    mostly_rare = table.rates(rows, column)[1] > 0.5
    if own.smoothness < SMOOTH and np.count_nonzero(np.diff(mostly_rare)) > 2:
        return True
    if own.purity < _PURE:
        return False
    values = table.values[rows, column]
    values = values[~np.isnan(values)]
    if names_a_row(table.names[column]) or own.steady.sum() >= 2 or values.min() >= _LONG_NUMBER:
        return True
    dealt_evenly = own.dispersion < min(0.75, 1 - 4 * np.sqrt(2 / own.distinct))
    if dealt_evenly and own.distinct >= own.crowd:
        return True
    gaps = np.diff(np.unique(values))
    if (gaps == 1).mean() >= 0.9 and (
        gaps[MANY_VALUES // 2 : -MANY_VALUES // 2] > MANY_VALUES
    ).any():
        return True  # a range of numbers for each site or class
    lie_together = np.count_nonzero(np.diff(values)) + 1 == own.distinct
    from_one = values.min() <= 1 and values.max() <= own.distinct
    return bool(lie_together and (from_one or own.distinct >= 5 * MANY_VALUES))


def _has_personal_traits(table: Columns, rows: np.ndarray, own: Survey, purity: float) -> bool:
    """Tell whether the columns that are constant within a value describe a person.

    A person has unrelated traits, such as a sex and an age. What a category settles is mostly a
    hierarchy of wider categories, and categories differ greatly in size.
    """
    steady = np.flatnonzero(own.steady)
    if len(steady) < 2 or own.crowd > _MOST_SKEW * own.known / own.distinct:
        return False
    once = one_row_each(table, rows, int(own.columns))
    steady = steady[:MANY_VALUES]
    if not table.is_text[own.columns]:
        in_order = once[np.argsort(table.values[once, own.columns])]
        ranks = pd.DataFrame(table.cells(in_order, steady).T).rank(na_option="bottom").to_numpy()
        steady = steady[[straightness(each) < _DERIVED for each in ranks.T]]
    n_fractions, others = _unrelated(table, once, steady)
    n_traits = n_fractions + len(others)
    if n_traits < 2 or not (n_fractions or any(others)):
        return False
    if purity >= _PARTLY_PURE:
        return True
    if n_traits == n_fractions == 2:  # as a place's coordinates are
        return False
    mostly_traits = n_traits >= 3 and own.steady.sum() >= len(table.names) / 3
    return bool(own.crowd <= FEW_VISITS or mostly_traits)


def _unrelated(table: Columns, once: np.ndarray, columns: np.ndarray) -> tuple[int, list[bool]]:
    """Sort out the columns that no other settles, given one row for each subject.

    Return how many hold fractions and, for each of the rest, whether it is a measurement or a flag.
    """
    n_fractions, others = 0, []
    coded: list[np.ndarray] = []
    cells = table.cells(once, columns)
    levels = [pd.factorize(each, use_na_sentinel=False)[0] for each in cells]
    for k in np.argsort([-codes.max() for codes in levels], kind="stable"):
        codes, n_levels = levels[k], levels[k].max() + 1
        is_number = not table.is_text[columns[k]]
        if n_levels <= len(once) / 2:
            if not any(_settles(finer, codes) for finer in coded):
                coded.append(codes)
                is_even = np.bincount(codes).max() <= _MOST_PEAK * len(codes) / n_levels
                others.append(bool(n_levels == 2 or (is_number and is_even)))
        elif (np.floor(cells[k]) < cells[k]).any():
            n_fractions += 1
        elif is_number and n_levels < len(once) and np.nanmax(cells[k]) < _SHORT_NUMBER:
            others.append(True)  # and otherwise it is just another name
    return n_fractions, others


def _settles(finer: np.ndarray, coarser: np.ndarray) -> bool:
    """Tell whether rows that share one code nearly always share the other."""
    order = np.argsort(finer, kind="stable")
    twins = np.diff(finer[order]) == 0
    differ = np.diff(coarser[order])[twins] != 0
    by_chance = 1 - np.square(np.bincount(coarser) / len(coarser)).sum()
    return bool(differ.mean() <= by_chance / 3)


def _finest(table: Columns, rows: np.ndarray, survey: Survey, suspects: list[int]) -> int:
    """Return the suspect with the most values; of equals, the one most like a list of names."""
    distinct = dict(zip(survey.columns.tolist(), survey.distinct, strict=True))
    equals = [j for j in suspects if distinct[j] == max(map(distinct.__getitem__, suspects))]
    if len(equals) == 1:
        return equals[0]
    once = one_row_each(table, rows, equals[0])
    return max(equals, key=lambda j: (names_a_row(table.names[j]), is_identifier(table, once, j)))
