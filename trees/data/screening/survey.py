"""How the values of each column recur, and what the rows that share a value have in common."""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from trees.data.screening.columns import Columns
from trees.engine.compile import kernel, routine
from trees.engine.inputs import Matrix
from trees.sizes import GLANCE_ROWS, MAX_COMPARED_COLUMNS, SURVEY_ROWS_PER_ROOT

FEWEST_VALUES = 4
MOSTLY_UNIQUE = 0.75  # with more values to a row, a column is of no use as a category
_LONGEST_GAP = 5  # unused numbers; more are a jump to another range
_PAIRS = 200
_FIRST_PAIRS = 16
_STEADY = 0.15  # of the variation between strangers
_FEWEST_CHANCES = 15
SMOOTH = 0.6
"""Where the next value up shares this much of what equal values share, the column measures."""


class Survey(NamedTuple):
    """One figure for each of ``columns``. A value that swamps all others counts as missing."""

    columns: np.ndarray
    known: np.ndarray
    distinct: np.ndarray
    swamped: np.ndarray  # 1 if a value was passed over
    crowd: np.ndarray  # the rows that share the average row's value
    close: np.ndarray  # the share of gaps between values that are under a twentieth of the rows
    dispersion: np.ndarray  # of the rows for each number: 1 by chance, less if they were dealt out
    purity: np.ndarray  # 1 if the label never varies within a value, and 0 by chance
    excess: np.ndarray  # about how many more rare rows share a value than chance explains
    surprise: np.ndarray  # of that excess, in standard deviations
    smoothness: np.ndarray  # how much of a value's effect on the label the next value up shares
    steady: np.ndarray  # marks the other columns that hardly vary within a value

    @classmethod
    def of(cls, table: Columns, rows: np.ndarray, columns: np.ndarray) -> Self:
        """Survey some columns on ``rows``, which must be in random order."""
        n_compared = min(len(table.names), MAX_COMPARED_COLUMNS)
        figures = np.zeros((len(columns), len(cls._fields) - 2))
        steady = np.zeros((len(columns), n_compared), dtype=bool)
        starts, pairs = np.empty(len(rows) + 1, np.intp), np.empty((_PAIRS, 3), np.intp)
        cells = table.cells(rows, columns)
        space = _Space(starts, pairs, table.is_text, table.target)
        _survey(table.matrix, cells, cells.argsort(), rows, columns, space, figures, steady)
        return cls._make([columns, *figures.T, steady])

    def only(self, chosen: np.ndarray | int) -> "Survey":
        """Return the survey of some of the columns, or of one."""
        return Survey._make(figure[chosen] for figure in self)


# Where the kernel writes each figure of a survey.
_KNOWN, _DISTINCT, _SWAMPED, _CROWD, _CLOSE, _DISPERSION = range(6)
_PURITY, _EXCESS, _SURPRISE, _SMOOTHNESS = range(6, 10)


class _Space(NamedTuple):
    """Room for the kernel's lists, and what it needs to know of the table."""

    starts: np.ndarray
    pairs: np.ndarray
    is_text: np.ndarray
    target: np.ndarray


def shuffled(rows: np.ndarray) -> np.ndarray:
    """Return the rows in a random order that is always the same."""
    return rows[np.random.default_rng(0).permutation(len(rows))]


def sample(rows: np.ndarray) -> np.ndarray:
    """Return enough of the rows for a first survey, in random order."""
    return rows[_sample_places(len(rows))]


@lru_cache(maxsize=8)
def _sample_places(n_rows: int) -> np.ndarray:
    size = min(n_rows, int(SURVEY_ROWS_PER_ROOT * n_rows**0.5))
    return np.random.default_rng(0).choice(n_rows, size, replace=False)


def possible_codes(table: Columns, rows: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Return the columns that at a glance hold text or whole numbers, and more than a few."""
    first = table.values[rows[:4]]
    numbers = (table.kinds == "number") & ~(np.floor(first) < first).any(axis=0)
    columns = np.flatnonzero(among & (numbers | table.is_text))
    cells = np.sort(table.cells(rows[:GLANCE_ROWS], columns))
    varied = (cells[:, 1:] > cells[:, :-1]).sum(axis=1) + 1 >= FEWEST_VALUES
    mostly_missing = np.isnan(cells[:, cells.shape[1] // 2])
    return columns[(varied | mostly_missing) & ~(np.floor(cells) < cells).any(axis=1)]


@kernel
def _survey(
    matrix: Matrix,
    cells: np.ndarray,
    orders: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    space: _Space,
    figures: np.ndarray,
    steady: np.ndarray,
) -> None:
    for k in range(len(columns)):
        order, starts = orders[k], space.starts
        n_values = _find_runs(cells[k], order, starts)
        if n_values < FEWEST_VALUES:
            continue
        placeholder = _find_placeholder(starts, n_values)
        _count(cells[k], order, starts, n_values, placeholder, figures[k])
        if figures[k, _KNOWN] == figures[k, _DISTINCT]:
            continue
        for i in range(starts[n_values]):
            order[i] = rows[order[i]]
        _relate_to_label(space.target, order, starts, n_values, placeholder, figures[k])
        if k >= MAX_COMPARED_COLUMNS or figures[k, _KNOWN] < 8 * figures[k, _CROWD]:
            continue
        n_pairs = _draw_pairs(order, starts, n_values, placeholder, figures[k], space.pairs)
        ordered = not space.is_text[columns[k]]
        for j in range(steady.shape[1]):
            if j != columns[k]:
                steady[k, j] = _is_steady(matrix, j, space, n_pairs, ordered)


@routine
def _find_runs(cells: np.ndarray, order: np.ndarray, starts: np.ndarray) -> int:
    """Note where each value starts in ``order``. Return their number, or 0 for fractions."""
    n_values, end, last = 0, 0, np.nan
    for place in order:
        value = cells[place]
        if np.isnan(value):
            break
        if value != last:
            if value != np.floor(value):
                return 0
            starts[n_values], last = end, value
            n_values += 1
        end += 1
    starts[n_values] = end
    return n_values


@routine
def swamps(most: int, second: int, n_rows: int) -> bool:
    """Tell whether the commonest value is so much commoner than the next that it is no code."""
    return most >= 10 * second and 20 * most > n_rows


@routine
def _find_placeholder(starts: np.ndarray, n_values: int) -> int:
    """Return the value that stands for "unknown" or "none", as guests' 0 does, or else -1."""
    commonest, most, second = -1, 0, 0
    for v in range(n_values):
        size = starts[v + 1] - starts[v]
        if size > most:
            commonest, most, second = v, size, most
        elif size > second:
            second = size
    return commonest if swamps(most, second, starts[n_values]) else -1


@routine
def _count(
    cells: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    n_values: int,
    placeholder: int,
    figures: np.ndarray,
) -> None:
    step = np.inf
    for v in range(1, n_values):
        step = min(step, cells[order[starts[v]]] - cells[order[starts[v - 1]]])
    known = distinct = squares = close = unused = 0.0
    for v in range(n_values):
        if v == placeholder:
            continue
        size = starts[v + 1] - starts[v]
        known += size
        distinct += 1
        squares += size * size
        if v:
            gap = cells[order[starts[v]]] - cells[order[starts[v - 1]]]
            close += gap <= max(1.0, starts[n_values] / 20)
            unused += min(gap / step - 1, _LONGEST_GAP)
    figures[_KNOWN], figures[_DISTINCT], figures[_SWAMPED] = known, distinct, placeholder >= 0
    figures[_CROWD], figures[_CLOSE] = squares / known, close / (n_values - 1)
    figures[_DISPERSION] = squares / known - known / (distinct + unused)


@routine
def _relate_to_label(
    target: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    n_values: int,
    placeholder: int,
    figures: np.ndarray,
) -> None:
    """Analyse the label's variance within values, between them, and between neighbouring ones."""
    mean = 0.0
    for v in range(n_values):
        if v != placeholder:
            for i in range(starts[v], starts[v + 1]):
                mean += target[rows[i]]
    mean /= figures[_KNOWN]
    within = excess = spread = recurring = recurring_rare = 0.0
    shared = own = last_effect = last_square = last_size = 0.0
    for v in range(n_values):
        if v == placeholder:
            continue
        size, rare = float(starts[v + 1] - starts[v]), 0.0
        for i in range(starts[v], starts[v + 1]):
            rare += target[rows[i]]
        if size < 2:
            continue
        effect = rare / size - mean
        products = (size * effect) ** 2 - rare * (1 - mean) ** 2 - (size - rare) * mean**2
        square = products / (size * (size - 1))  # the effect's square, without the noise in it
        within += rare * (size - rare) / size
        excess += products / size
        spread += (size - 1) / size
        recurring += size
        recurring_rare += rare
        weight = size * last_size / (size + last_size)
        shared += weight * effect * last_effect
        own += weight * (square + last_square) / 2
        last_effect, last_square, last_size = effect, square, size
    if excess <= 0:
        return
    repeats, share = figures[_KNOWN] - figures[_DISTINCT], recurring_rare / recurring
    figures[_PURITY] = 1 - within / repeats / (share * (1 - share)) if within else 1.0
    figures[_EXCESS] = excess
    figures[_SURPRISE] = excess / (mean * (1 - mean) * np.sqrt(2 * spread))
    figures[_SMOOTHNESS] = shared / own if own > 0 else 1.0


@routine
def _draw_pairs(
    rows: np.ndarray,
    starts: np.ndarray,
    n_values: int,
    placeholder: int,
    figures: np.ndarray,
    pairs: np.ndarray,
) -> int:
    """List rows evenly, each with a twin of the same value and a row of a neighbouring value."""
    stride = max(1.0, (figures[_KNOWN] - figures[_DISTINCT]) / len(pairs))
    n_pairs = seen = 0
    for v in range(n_values):
        if v == placeholder:
            continue
        other = v + 1 if v + 1 < n_values else v - 1
        for i in range(starts[v] + 1, starts[v + 1]):
            if seen >= n_pairs * stride and n_pairs < len(pairs):
                place = starts[other] + i % (starts[other + 1] - starts[other])
                pairs[n_pairs, 0], pairs[n_pairs, 1] = rows[i], rows[i - 1]
                pairs[n_pairs, 2] = rows[place]
                n_pairs += 1
            seen += 1
    return n_pairs


@routine
def _is_steady(matrix: Matrix, column: int, space: _Space, n_pairs: int, ordered: bool) -> bool:
    """Tell whether twins are far more alike in a column than strangers, and neighbours are not.

    An amount's neighbours have nearly its commission, but the next patient has any age.
    """
    cells, offset = matrix.cells, column * matrix.column_step
    twin_worse = twin_better = neighbour_worse = neighbour_better = 0
    for p in range(n_pairs):
        own = cells[offset + space.pairs[p, 0] * matrix.row_step]
        twin = abs(own - cells[offset + space.pairs[p, 1] * matrix.row_step])
        neighbour = abs(own - cells[offset + space.pairs[p, 2] * matrix.row_step])
        far = space.pairs[(p * 7919 + n_pairs // 2) % n_pairs, 1]
        stranger = abs(own - cells[offset + far * matrix.row_step])
        if space.is_text[column]:
            twin, neighbour, stranger = np.sign(twin), np.sign(neighbour), np.sign(stranger)
        twin_worse += twin > 0 and twin >= stranger
        twin_better += stranger > 0 and stranger >= twin
        neighbour_worse += neighbour > 0 and neighbour >= stranger
        neighbour_better += stranger > 0 and stranger >= neighbour
        if twin_worse > _STEADY * max(p, 2 * _FIRST_PAIRS) + 2:
            return False
    if ordered and neighbour_worse < SMOOTH * neighbour_better:
        return False
    return twin_better >= _FEWEST_CHANCES and twin_worse <= _STEADY * twin_better
