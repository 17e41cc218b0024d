"""The columns of the regression: ramps for a number, and indicators for levels and gaps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ensembles.attributes.sampling import sorted_sample
from trees.engine.inputs import Matrix
from trees.engine.predicting.effects import TILE, Effects, add_effects

KNOTS = np.array([0.005, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 0.995])  # quantiles; beyond, it is flat
# The prior sizes of effects, relative to a step of one ramp.
LINE_VARIANCE, RANK_VARIANCE, LEVEL_SCALE, GAP_SCALE = 0.3, 1.0, 1.5, 3.0
MAX_DENSE_LEVELS = 24
MIN_ROWS_FOR_CURVE = 30


class Basis(NamedTuple):
    """How a term's coefficients give its effects: at each knot or level, and last at a gap."""

    column: int
    knots: np.ndarray  # empty for a category
    effects: np.ndarray | None  # a column for each coefficient; None if each level has its own
    signs: np.ndarray  # 1 or −1 where a coefficient must have that sign


def locate(values: np.ndarray, knots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each value's level or lower knot, −1 for a gap, and its way to the next knot."""
    place = _places(values.astype(np.float64, copy=False), knots) if len(knots) else values
    place = np.where(np.isnan(values), -1.0, place)
    below = place.astype(np.intp)
    return below, place - below


def laid_out(terms: Sequence[tuple[int, np.ndarray, np.ndarray]]) -> Effects:
    """Lay terms end to end. Each is a column, its knots, and a row of effects for each place."""
    columns, knots, values = zip(*terms, strict=True)
    return Effects(
        np.array(columns, dtype=np.int64),
        np.concatenate(knots),
        np.cumsum([0, *map(len, knots)]),
        np.array(np.concatenate(values).T, order="C"),
        np.cumsum([0, *map(len, values)]),
    )


def summed_effects(effects: Effects, values: np.ndarray) -> np.ndarray:
    """Return the terms' sum on some encoded rows, with a row for each output."""
    sums = np.zeros((len(effects.values), len(values)))
    add_effects(effects, Matrix.of(values), np.empty((2, TILE)), sums)
    return sums


def _places(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Count the knots up to each value, with a fraction. Scaling keeps every slope finite."""
    unit = np.abs(knots).max() or 1.0
    return np.interp(values.clip(knots[0], knots[-1]) / unit, knots / unit, np.arange(len(knots)))


def _knots(known: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return quantiles of sorted values. A value that most rows have, such as 0, takes only one."""
    if not len(known):
        return np.zeros(1)
    middle = known[len(known) // 2]
    others = known[known != middle]
    if not 0 < len(others) < len(known) / 2:
        return np.unique(known[(shares * len(known)).astype(int)])
    if len(others) < MIN_ROWS_FOR_CURVE:
        shares = np.array([0.25, 0.75])
    return np.union1d(others[(shares * len(others)).astype(int)], middle)


def number_basis(column: int, values: np.ndarray, smooth: bool, sign: int) -> Basis:
    """Return a piecewise linear term. Under a ridge penalty it leans towards a straight line.

    The line may be straight in the number or in its rank, which suits a skewed one.
    """
    known = sorted_sample(values)
    knots = _knots(known, KNOTS if smooth else KNOTS[[0, -1]])
    ramps = np.tril(np.ones((len(knots), len(knots) - 1)), -1)  # each one's height at each knot
    if len(knots) > 1:
        place = _places(known, knots)
        mass = np.bincount(np.rint(place).astype(int), minlength=len(knots)) + 1.0
        mass /= mass.sum()
        ramps -= mass @ ramps
        widths = np.diff(knots / np.abs(knots).max())
        widths /= widths.sum()
        lines = [
            each / np.sqrt(mass @ (ramps @ each) ** 2 + 0.01)
            for each in (widths, np.full(len(widths), 1 / len(widths)))
        ]
        prior = np.eye(len(widths))
        for variance, line in zip((LINE_VARIANCE, RANK_VARIANCE), lines, strict=True):
            prior += variance * np.outer(line, line)
        # Steps that are held to a sign must stay apart; others are mixed to have this covariance.
        ramps = ramps * np.sqrt(np.diag(prior)) if sign else ramps @ np.linalg.cholesky(prior)
    has_gaps = bool(np.isnan(values).any())
    effects = np.zeros((len(knots) + 1, ramps.shape[1] + has_gaps))
    effects[:-1, : ramps.shape[1]] = ramps
    effects[-1, ramps.shape[1] :] = GAP_SCALE
    signs = np.append(np.full(ramps.shape[1], sign), np.zeros(int(has_gaps)))
    return Basis(column, knots, effects, signs)


def level_basis(column: int, values: np.ndarray, n_levels: int) -> Basis:
    """Return a term with an indicator for each level, and one for a gap."""
    if n_levels > MAX_DENSE_LEVELS:
        return Basis(column, np.empty(0), None, np.zeros(n_levels + 1))
    effects = LEVEL_SCALE * np.eye(n_levels + 1, n_levels + bool(np.isnan(values).any()))
    return Basis(column, np.empty(0), effects, np.zeros(effects.shape[1]))
