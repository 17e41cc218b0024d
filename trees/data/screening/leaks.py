"""Columns that alone predict the target almost perfectly, as those filled in afterwards do."""

import numpy as np

from trees.data.ranking import Ranking
from trees.data.screening.columns import Columns
from trees.data.screening.survey import sample
from trees.sizes import GLANCE_ROWS, LEAK_ROWS_PER_CLASS

NEARLY_PERFECT = 0.98  # AUROC
_FEWEST_PER_CLASS = 5
_BINS = 32


def find_leaks(table: Columns, columns: np.ndarray) -> list[int]:
    """Return the suspects. They stay in: only the user knows when a value becomes known."""
    sizes = np.bincount(table.classes)
    samples = [
        sample(np.flatnonzero(table.classes == code))[:LEAK_ROWS_PER_CLASS]
        for code in np.flatnonzero(sizes >= _FEWEST_PER_CLASS)
    ]
    if len(samples) < 2:
        return []
    columns = columns[_may_separate(table, columns, *sorted(samples, key=len)[-2:])]
    rows = np.concatenate(samples)
    # With two classes, one against the other says all.
    classes = table.classes[rows]
    targets = [classes == table.classes[each[0]] for each in samples[len(samples) == 2 :]]
    return [
        int(j)
        for j in columns
        if _predicts_alone(table.values[rows, j], not table.is_text[j], targets)
    ]


def _may_separate(
    table: Columns, columns: np.ndarray, fewer: np.ndarray, more: np.ndarray
) -> np.ndarray:
    """Mark the columns in whose order a few rows of two classes hardly mingle."""
    fewer, more = fewer[: GLANCE_ROWS // 2], more[: GLANCE_ROWS // 2]
    cells = table.cells(np.concatenate([fewer, more]), columns)
    cells[np.isnan(cells)] = np.inf
    order = cells.argsort()
    is_fewer = order < len(fewer)
    cells.sort()
    ties = cells[:, 1:] == cells[:, :-1]
    turns = is_fewer[:, 1:] != is_fewer[:, :-1]
    separate = (turns.sum(axis=1) <= 2 + len(fewer) / 3) | table.is_text[columns]
    # Equal values come in any order, so they are compared apart: few may be shared by the classes.
    tied = np.flatnonzero(separate & ties.any(axis=1))
    values = np.cumsum(~ties[tied], axis=1)
    values = np.column_stack([np.zeros(len(tied), np.intp), values])
    values += order.shape[1] * np.arange(len(tied))[:, None]
    counts = (
        np.bincount(values[each], minlength=values.size)
        for each in (is_fewer[tied], ~is_fewer[tied])
    )
    shared = np.multiply(*counts).reshape(values.shape).sum(axis=1)
    separate[tied] = shared <= 0.15 * len(fewer) * len(more)
    return np.asarray(separate)


def _predicts_alone(values: np.ndarray, ordered: bool, targets: list[np.ndarray]) -> bool:
    known = ~np.isnan(values)
    levels, places = np.unique(values[known], return_inverse=True)
    codes = np.zeros(len(values), np.intp)  # 0 is missing, which may itself be the leak
    codes[known] = places + 1
    bins = codes
    if ordered and len(levels) > _BINS:
        bins = np.where(known, 1 + (codes - 1) * _BINS // len(levels), 0)
    return all(
        (ordered and abs(Ranking.of_ranks(codes, target).auroc() - 0.5) >= NEARLY_PERFECT - 0.5)
        or _held_out_auroc(bins, target) >= NEARLY_PERFECT
        for target in targets
    )


def _held_out_auroc(bins: np.ndarray, target: np.ndarray) -> float:
    """Score each half of the rows by the other half's rate in the same bin."""
    scores = []
    for train, test in ((0, 1), (1, 0)):
        hits = np.bincount(bins[train::2], target[train::2], bins.max() + 1)
        sizes = np.bincount(bins[train::2], minlength=len(hits))
        rates = (hits + target.mean()) / (sizes + 1)
        ranks = np.searchsorted(np.sort(rates), rates)
        scores.append(Ranking.of_ranks(ranks[bins[test::2]], target[test::2]).auroc())
    return sum(scores) / 2
