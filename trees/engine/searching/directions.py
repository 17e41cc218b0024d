"""Fitting a bag's constructed attributes, each to tell one class from others.

Even-numbered ones are ridge-regression directions. Odd-numbered ones are the gap between two
columns, which shows a class whose values agree, or disagree, more than the other's.
"""

import math
from typing import NamedTuple

import numpy as np

from trees.engine.compile import kernel, reduction, routine
from trees.engine.inputs import TrainingTable
from trees.engine.predicting.constructed import construct, standardise
from trees.engine.rng import below, by_weight, shuffle_next, uniform

MAX_TERMS = 12
LEAST_PENALTY = 0.001
N_TERMS, N_SCORES = range(2)
WEIGHTS, SIGNS, INSIDE, OUTSIDE = range(MAX_TERMS, MAX_TERMS + 4)


class DirectionSpace(NamedTuple):
    """The constructed attributes, of which ``size`` tells the part in use, and space to work."""

    terms: np.ndarray
    scores: np.ndarray
    size: np.ndarray
    candidates: np.ndarray
    design: np.ndarray  # a row for each standardised column, then the four rows named above
    gram: np.ndarray
    coefficients: np.ndarray
    squares_inside: np.ndarray
    squares_outside: np.ndarray
    level_weights: np.ndarray


@kernel
def fit_directions(
    table: TrainingTable,
    rows: np.ndarray,
    row_weights: np.ndarray,
    n_rows: int,
    genes: np.ndarray,
    space: DirectionSpace,
    state: np.ndarray,
) -> None:
    """Fit the attributes to weighted rows on the columns in ``genes``, and fill in all rows."""
    n, n_columns, n_candidates = len(rows), len(space.candidates), 0
    for column in range(n_columns):
        space.candidates[n_candidates] = column
        n_candidates += genes[column]
    space.size[N_TERMS] = space.size[N_SCORES] = 0
    for slot in range(len(table.values) - n_columns):
        _contrast(table.labels, rows, row_weights, space.design, state)
        first, wanted = space.size[N_TERMS], 2 + below(state, MAX_TERMS - 1)
        for position in range(n_candidates):
            if space.size[N_TERMS] - first == wanted:
                break
            column = shuffle_next(state, space.candidates[:n_candidates], position)
            _add_term(
                table, column, slot, rows, space.design[space.size[N_TERMS] - first, :n], space
            )
        terms = space.terms[first : space.size[N_TERMS]]
        if len(terms) < 2:  # a constant, which no tree will test
            space.size[N_TERMS] = first
            for i in range(n_rows):
                table.values[n_columns + slot, i] = 0.0
        elif slot % 2:
            _fit_gap(terms, n, space)
            space.size[N_TERMS] = first + 2
        else:
            _fit_ridge(terms, n, space, LEAST_PENALTY ** uniform(state))
    terms, spare = space.terms[: space.size[N_TERMS]], space.design[0, :n_rows]
    construct(terms, space.scores, table.values, n_columns, spare)


@reduction
def _dot(a: np.ndarray, b: np.ndarray, weights: np.ndarray) -> float:
    result = 0.0
    for i in range(len(weights)):
        result += a[i] * b[i] * weights[i]
    return result


@reduction
def _moments(x: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return the weighted mean of the known values, and one over their standard deviation."""
    weight = mean = variance = 0.0
    for i in range(len(x)):
        weight += weights[i] if x[i] == x[i] else 0.0
        mean += weights[i] * x[i] if x[i] == x[i] else 0.0
    mean /= weight
    for i in range(len(x)):
        variance += weights[i] * (x[i] - mean) ** 2 if x[i] == x[i] else 0.0
    spread = math.sqrt(variance / weight)
    return mean, 1.0 / spread if spread > 1e-13 * abs(mean) else 0.0


@routine
def _contrast(
    labels: np.ndarray,
    rows: np.ndarray,
    row_weights: np.ndarray,
    design: np.ndarray,
    state: np.ndarray,
) -> None:
    """Set a random class (+1) against one other or all others (−1), each side weighing a half."""
    inside, outside = design[INSIDE, : len(rows)], design[OUTSIDE, : len(rows)]
    c = labels[rows[by_weight(state, row_weights)]]
    for i in range(len(rows)):
        inside[i] = row_weights[i] * (labels[rows[i]] == c)
        outside[i] = row_weights[i] - inside[i]
    other, everyone = labels[rows[by_weight(state, outside)]], uniform(state) < 0.5
    weight_in = weight_out = 1e-300
    for i in range(len(rows)):
        outside[i] *= everyone | (labels[rows[i]] == other)
        weight_in, weight_out = weight_in + inside[i], weight_out + outside[i]
    for i in range(len(rows)):
        inside[i], outside[i] = 0.5 * inside[i] / weight_in, 0.5 * outside[i] / weight_out
        design[WEIGHTS, i], design[SIGNS, i] = inside[i] + outside[i], 2.0 * (inside[i] > 0.0) - 1.0


@routine
def _add_term(
    table: TrainingTable,
    column: int,
    slot: int,
    rows: np.ndarray,
    u: np.ndarray,
    space: DirectionSpace,
) -> None:
    """Standardise a column into ``u``, and add its term unless it is constant."""
    x, n_levels = table.values[column], table.n_levels[column]
    for i in range(len(rows)):
        u[i] = x[rows[i]]
    if n_levels:
        _score_levels(
            u, space.design, space.scores[space.size[N_SCORES] :][:n_levels], space.level_weights
        )
    centre, scale = _moments(u, space.design[WEIGHTS])
    if not 0.0 < scale < np.inf:
        return
    for i in range(len(rows)):
        u[i] = standardise(u[i], centre, scale)
    term = space.terms[space.size[N_TERMS]]
    term["attribute"], term["column"], term["absolute"] = slot, column, 0
    term["scores_start"] = space.size[N_SCORES] if n_levels else -1
    term["centre"], term["scale"] = centre, scale
    space.size[N_TERMS] += 1
    space.size[N_SCORES] += n_levels


@routine
def _score_levels(u: np.ndarray, design: np.ndarray, scores: np.ndarray, sizes: np.ndarray) -> None:
    """Replace levels by their mean sign, shrunk as by four neutral rows.

    If levels have under four rows each, they name rows rather than describe them, and all score 0.
    """
    for level in range(len(scores)):
        scores[level] = sizes[level] = 0.0
    row_weight, n_present = 1e-300, 0
    for i in range(len(u)):
        if not np.isnan(u[i]):
            level, weight = int(u[i]), design[WEIGHTS, i]
            n_present += sizes[level] == 0.0 and weight > 0.0
            scores[level] += weight * design[SIGNS, i]
            sizes[level] += weight
            row_weight += weight * weight
    describes = n_present <= max(8, len(u) // 4)
    for level in range(len(scores)):
        scores[level] *= describes / (sizes[level] + 4.0 * row_weight)
    for i in range(len(u)):
        if not np.isnan(u[i]):
            u[i] = scores[int(u[i])]


@routine
def _fit_ridge(terms: np.ndarray, n: int, space: DirectionSpace, penalty: float) -> None:
    """Regress the sign on the columns, by Cholesky with the forward substitution on the way."""
    design, gram, beta, weights = (
        space.design,
        space.gram,
        space.coefficients,
        space.design[WEIGHTS, :n],
    )
    for j in range(len(terms)):
        for k in range(j + 1):
            rest = _dot(design[j], design[k], weights) + penalty * (j == k)
            for p in range(k):
                rest -= gram[j, p] * gram[k, p]
            gram[j, k] = rest / gram[k, k] if k < j else math.sqrt(max(rest, penalty))
        beta[j] = _dot(design[j], design[SIGNS], weights)
        for p in range(j):
            beta[j] -= gram[j, p] * beta[p]
        beta[j] /= gram[j, j]
    for j in range(len(terms) - 1, -1, -1):
        for p in range(j + 1, len(terms)):
            beta[j] -= gram[p, j] * beta[p]
        terms[j]["factor"] = beta[j] = beta[j] / gram[j, j]


@routine
def _fit_gap(terms: np.ndarray, n: int, space: DirectionSpace) -> None:
    """Move to the front the two columns whose mean squared gap differs most between the sides."""
    design, inside, outside = space.design, space.design[INSIDE, :n], space.design[OUTSIDE, :n]
    own, rest = space.squares_inside, space.squares_outside
    best, one, other = np.inf, 0, 1
    for j in range(len(terms)):
        own[j], rest[j] = _dot(design[j], design[j], inside), _dot(design[j], design[j], outside)
        for k in range(j):
            # The constant keeps two near-identical columns from winning on noise.
            near = own[j] + own[k] - 2.0 * _dot(design[j], design[k], inside) + 0.02
            far = rest[j] + rest[k] - 2.0 * _dot(design[j], design[k], outside) + 0.02
            if min(near / far, far / near) < best:
                best, one, other = min(near / far, far / near), k, j
    terms[0] = terms[one]
    terms[1] = terms[other]
    terms[0]["factor"], terms[1]["factor"], terms[1]["absolute"] = 1.0, -1.0, 1
