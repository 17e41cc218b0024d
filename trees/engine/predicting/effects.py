"""Effects that are piecewise linear in a number, or looked up by level."""

from typing import NamedTuple

import numpy as np

from trees.engine.compile import kernel, routine
from trees.engine.inputs import Matrix

TILE = 512  # rows, which stay in the cache while every term reads them


class Effects(NamedTuple):
    """Terms end to end. Each has a value for each knot or level, and last for a gap."""

    columns: np.ndarray
    knots: np.ndarray
    knot_starts: np.ndarray
    values: np.ndarray  # a row for each output
    value_starts: np.ndarray


@kernel
def add_effects(effects: Effects, X: Matrix, space: np.ndarray, sums: np.ndarray) -> None:
    """Add every term to ``sums``, which has a row for each output. ``space`` holds two tiles."""
    for first in range(0, X.n_rows, TILE):
        n = min(TILE, X.n_rows - first)
        x, own = space[0, :n], space[1, :n]
        for t in range(len(effects.columns)):
            cells = X.cells[effects.columns[t] * X.column_step + first * X.row_step :]
            for i in range(n):
                x[i] = cells[np.uint64(i * X.row_step)]
            knots = effects.knots[effects.knot_starts[t] : effects.knot_starts[t + 1]]
            for c in range(len(sums)):
                values = effects.values[c, effects.value_starts[t] : effects.value_starts[t + 1]]
                if len(knots):
                    _sum_ramps(x, knots, values, own)
                else:
                    for i in range(n):
                        own[i] = values[np.uint64(x[i] if x[i] == x[i] else 0.0)]
                total, at_gap = sums[c, first : first + n], values[-1]
                for i in range(n):
                    total[i] += own[i] if x[i] == x[i] else at_gap


@routine
def _sum_ramps(x: np.ndarray, knots: np.ndarray, values: np.ndarray, found: np.ndarray) -> None:
    """Take every row up every ramp, without a branch."""
    for i in range(len(x)):
        found[i] = values[0]
    for k in range(len(knots) - 1):
        scale = 1.0 if knots[k + 1] - knots[k] < np.inf else 0.5  # keeps the width finite
        low, rise = scale * knots[k], values[k + 1] - values[k]
        width = scale * knots[k + 1] - low
        for i in range(len(x)):
            part = (scale * x[i] - low) / width
            part = part if part < 1.0 else 1.0
            found[i] += rise * (part if part > 0.0 else 0.0)
