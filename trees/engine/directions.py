"""Fitting a bag's constructed attributes, each to tell one class from the rest."""

import math
from typing import NamedTuple

import numpy as np

from trees.engine.chance import below, by_weight, shuffle_next, uniform
from trees.engine.compile import kernel, reduction, routine
from trees.engine.constructs import construct, standardise
from trees.engine.criteria import total
from trees.engine.layout import Table

LINEAR, QUADRATIC, NEAR, GAP = range(4)
MAX_TERMS = 12


class Directions(NamedTuple):
    """The kinds of attribute to fit, room for the result, and room to work."""

    kinds: np.ndarray
    terms: np.ndarray
    scores: np.ndarray
    size: np.ndarray  # terms and scores in use
    candidates: np.ndarray
    design: np.ndarray  # a row per standardised column or its square
    gram: np.ndarray
    vector: np.ndarray
    level_weights: np.ndarray
    K: np.ndarray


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
    for i in range(len(weights)):
        known = x[i] == x[i]
        weight += weights[i] if known else 0.0
        mean += weights[i] * x[i] if known else 0.0
    mean /= weight
    for i in range(len(weights)):
        variance += weights[i] * (x[i] - mean) ** 2 if x[i] == x[i] else 0.0
    spread = math.sqrt(variance / weight)
    return mean, 1.0 / spread if spread > 1e-13 * abs(mean) else 0.0


@kernel
def fit_directions(
    table: Table, sample: tuple, n_rows: int, genes: np.ndarray, room: Directions, state: np.ndarray
) -> None:
    """Fit the attributes on the weighted ``sample``, and fill them in for ``n_rows`` rows."""
    rows, row_weights = sample
    n, n_columns = len(rows), len(table.values) - len(room.kinds)
    n_candidates = 0
    for column in range(n_columns):
        if genes[column] or room.K[10]:
            room.candidates[n_candidates] = column
            n_candidates += 1
    room.size[0] = room.size[1] = 0
    weights, signs = room.design[-1, :n], room.design[-2, :n]
    for slot in range(len(room.kinds)):
        kind = room.kinds[slot]
        example = _contrast(table.labels, rows, row_weights, weights, signs, kind, state)
        first = room.size[0]
        wanted = 2 + below(state, int(room.K[11 + kind]) - 1)
        for position in range(n_candidates):
            if room.size[0] - first < wanted:
                column = shuffle_next(state, room.candidates[:n_candidates], position)
                u = room.design[room.size[0] - first, :n]
                _add_term(table, column, slot, rows, (weights, signs, u), room)
        terms = room.terms[first : room.size[0]]
        if kind == NEAR:
            _fit_nearness(terms, room.design, example)
        elif kind == GAP:
            room.size[0] = first + _fit_gap(terms, room.design, weights, signs)
        else:
            _fit_ridge(terms, kind == QUADRATIC, n, room, 10.0 ** (room.K[15] - room.K[16] * uniform(state)))
        if room.size[0] == first:
            for i in range(n_rows):
                table.values[n_columns + slot, i] = 0.0
    construct(room.terms[: room.size[0]], room.scores, table.values, n_columns, n_rows)


@routine
def _contrast(
    labels: np.ndarray,
    rows: np.ndarray,
    row_weights: np.ndarray,
    weights: np.ndarray,
    signs: np.ndarray,
    kind: int,
    state: np.ndarray,
) -> int:
    """Set one class (+1) against another (−1), each weighing a half; return one of its rows."""
    example = by_weight(state, row_weights, -1)
    c = labels[rows[example]]
    for i in range(len(rows)):
        weights[i] = row_weights[i] * (labels[rows[i]] != c)
    other = by_weight(state, weights, -1)
    k = labels[rows[other]] if other >= 0 else -1
    everyone = uniform(state) < 0.5
    inside = outside = 0.0
    n_in = n_out = 0
    for i in range(len(rows)):
        label = labels[rows[i]]
        weights[i] = row_weights[i] * (everyone | (label == c) | (label == k))
        signs[i] = 1.0 if label == c else -1.0
        inside += weights[i] * (label == c)
        outside += weights[i] * (label != c)
        n_in += label == c
        n_out += label != c and weights[i] > 0
    flip = 1.0
    if n_in > n_out and other >= 0:
        flip, example = -1.0, other
    for i in range(len(rows)):
        weights[i] *= 0.5 / (inside if signs[i] > 0.0 else outside)
        signs[i] *= flip
    return example


@routine
def _add_term(
    table: Table, column: int, slot: int, rows: np.ndarray, design: tuple, room: Directions
) -> None:
    """Standardise a column into the design, and add its term unless it is constant."""
    weights, signs, u = design
    term, x, n_levels = room.terms[room.size[0]], table.values[column], table.n_levels[column]
    for i in range(len(rows)):
        u[i] = x[rows[i]]
    if n_levels:
        _score_levels(u, weights, signs, room.scores[room.size[1] :][:n_levels], room.level_weights)
    centre, scale = _moments(u, weights)
    if not 0.0 < scale < np.inf:
        return
    for i in range(len(rows)):
        u[i] = standardise(u[i], centre, scale)
    term["attribute"], term["column"], term["absolute"] = slot, column, 0
    term["scores_start"] = room.size[1] if n_levels else -1
    term["centre"], term["scale"], term["linear"], term["square"] = centre, scale, 0.0, 0.0
    room.size[0] += 1
    room.size[1] += n_levels


@routine
def _score_levels(
    u: np.ndarray, weights: np.ndarray, signs: np.ndarray, scores: np.ndarray, sizes: np.ndarray
) -> None:
    """Replace levels by their mean sign. Levels that only name rows all score 0."""
    for level in range(len(scores)):
        scores[level] = sizes[level] = 0.0
    noise = 0.0
    for i in range(len(u)):
        if not np.isnan(u[i]):
            scores[int(u[i])] += weights[i] * signs[i]
            sizes[int(u[i])] += weights[i]
            noise += weights[i] * weights[i]
    n_present = 0
    for level in range(len(scores)):
        n_present += sizes[level] > 0.0
        scores[level] /= sizes[level] + 4.0 * noise + 1e-300
    if 4 * n_present > len(u) and n_present > 8:
        for level in range(len(scores)):
            scores[level] = 0.0
    for i in range(len(u)):
        if not np.isnan(u[i]):
            u[i] = scores[int(u[i])]


@routine
def _fit_ridge(terms: np.ndarray, squares: bool, n: int, room: Directions, penalty: float) -> None:
    """Regress the sign on the columns, and on their squares if asked."""
    design, gram, beta = room.design, room.gram, room.vector
    weights, signs = design[-1, :n], design[-2]
    m = len(terms) * (1 + squares)
    for j in range(len(terms), m):
        u, square = design[j - len(terms)], design[j]
        mean = _dot(u, u, weights)
        for i in range(n):
            square[i] = u[i] * u[i] - mean
    # Cholesky, with the forward substitution done on the way.
    for j in range(m):
        for k in range(j + 1):
            rest = _dot(design[j], design[k], weights)
            rest *= 1.0 + penalty * (j == k)
            for p in range(k):
                rest -= gram[j, p] * gram[k, p]
            gram[j, k] = rest / gram[k, k] if k < j else math.sqrt(max(rest, 1e-6))
        beta[j] = _dot(design[j], signs, weights)
        for p in range(j):
            beta[j] -= gram[j, p] * beta[p]
        beta[j] /= gram[j, j]
    for j in range(m - 1, -1, -1):
        for p in range(j + 1, m):
            beta[j] -= gram[p, j] * beta[p]
        beta[j] /= gram[j, j]
    for j in range(len(terms)):
        terms[j]["linear"], terms[j]["square"] = beta[j], beta[len(terms) + j] if squares else 0.0


@routine
def _fit_nearness(terms: np.ndarray, design: np.ndarray, example: int) -> None:
    """Measure the squared distance to one row."""
    for j in range(len(terms)):
        terms[j]["centre"] += design[j, example] / terms[j]["scale"]
        terms[j]["square"] = 1.0


@routine
def _fit_gap(terms: np.ndarray, design: np.ndarray, weights: np.ndarray, signs: np.ndarray) -> int:
    """Keep the two columns that the class holds closest together; return the terms kept."""
    if len(terms) < 2:
        return 0
    n = len(weights)
    inside, outside = design[-3, :n], design[-4, :n]
    for i in range(n):
        inside[i] = weights[i] * (signs[i] > 0.0)
        outside[i] = weights[i] - inside[i]
    own = design[-5]
    rest = design[-6]
    best, pair = np.inf, (0, 1)
    for j in range(len(terms)):
        own[j] = _dot(design[j], design[j], inside)
        rest[j] = _dot(design[j], design[j], outside)
        for k in range(j):
            near = own[j] + own[k] - 2.0 * _dot(design[j], design[k], inside)
            far = rest[j] + rest[k] - 2.0 * _dot(design[j], design[k], outside)
            ratio = (near + 0.02) / (far + 0.02)
            ratio = min(ratio, 1.0 / ratio)
            if ratio < best:
                best, pair = ratio, (k, j)
    terms[0] = terms[pair[0]]
    terms[1] = terms[pair[1]]
    terms[0]["linear"], terms[1]["linear"], terms[1]["absolute"] = 1.0, -1.0, 1
    return 2
