"""How good a split is, and how many errors C4.5 expects of a leaf.

``counts[v, c]`` is the weight of class ``c`` in branch ``v``; only the first ``n_branches`` rows
are read, and ``totals`` holds their sums. Gains are in nats; α = 1 is information gain.
"""

import math

import numpy as np

from trees.engine.compile import routine
from trees.engine.sums import total

TOLERANCE = 1e-6
# At α ≤ 0 a pure branch diverges, so each branch gets this many rows at the parent's class shares.
SMOOTHING = 1.0


@routine
def xlogx(x: float) -> float:
    """Return x·ln x, and 0 at 0."""
    return x * math.log(max(x, 1e-300))


@routine
def alpha_gain(counts: np.ndarray, n_branches: int, totals: np.ndarray, alpha: float) -> float:
    """Return the α-divergence between P(branch, class) and P(branch)·P(class)."""
    weight = total(totals)
    gain = 0.0
    for v in range(n_branches):
        size = total(counts[v])
        if size <= 0.0:
            continue
        for c in range(len(totals)):
            if totals[c] > 0.0:
                gain += cell_gain(counts[v, c], size, totals[c], weight, alpha)
    return gain / (weight * weight) if weight > 0.0 else 0.0


@routine
def cell_gain(count: float, size: float, class_total: float, weight: float, alpha: float) -> float:
    """Return what a class's weight in a branch adds to the α-divergence, times ``weight`` squared.

    ``count`` and the branch's ``size`` may be lanes.
    """
    smoothing = SMOOTHING if alpha <= 0.0 else 0.0
    seen = max(count, 0.0) * weight + smoothing * class_total
    return size * class_total * divergence(seen / (class_total * (size + smoothing)), alpha)


@routine
def gini_gain(counts: np.ndarray, n_branches: int, totals: np.ndarray) -> float:
    """Return the fall in Gini impurity."""
    weight = total(totals)
    gain = 0.0
    for v in range(n_branches):
        size = total(counts[v])
        if size > 0.0:
            for c in range(len(totals)):
                gain += size * (counts[v, c] / size - totals[c] / weight) ** 2
    return gain / weight


@routine
def divergence(ratio: float, alpha: float) -> float:
    """Return the α family's convex generator at ``ratio``, a class's lift in a branch."""
    if alpha == 1.0:
        return xlogx(ratio)
    if alpha == 2.0:
        return 0.5 * (ratio * ratio - ratio)
    if alpha == 0.5:
        return 4.0 * (ratio - math.sqrt(ratio))
    if alpha == 0.0:
        return -math.log(ratio)
    # expm1 keeps the limit α → 1 accurate.
    power = math.expm1((alpha - 1.0) * math.log(max(ratio, 1e-300)))
    return ratio * power / (alpha * (alpha - 1.0))


@routine
def split_information(counts: np.ndarray, n_branches: int, unknown: float) -> float:
    """Return the entropy of the branch sizes, with the unknown weight as one more branch."""
    weight = unknown
    spread = xlogx(unknown)
    for v in range(n_branches):
        size = total(counts[v])
        weight += size
        spread += xlogx(size)
    return (xlogx(weight) - spread) / weight


@routine
def estimated_errors(weight: float, errors: float, confidence: float, z: float) -> float:
    """Return C4.5's pessimistic error count for a leaf; ``z`` is Φ⁻¹(1 − confidence)."""
    if weight < TOLERANCE:
        return 0.0
    counted = max(errors, 1.0)
    if counted + 0.5 >= weight:
        extra = max(weight - counted, 0.0)
    else:
        f = (counted + 0.5) / weight
        margin = z * math.sqrt(f * (1.0 - f) / weight + z * z / (4.0 * weight * weight))
        extra = weight * (f + z * z / (2.0 * weight) + margin) / (1.0 + z * z / weight) - counted
    if errors < 1.0:
        flawless = weight * (1.0 - confidence ** (1.0 / weight))
        extra = flawless + errors * (extra - flawless)
    return errors + extra
