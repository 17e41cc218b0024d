"""Rounds of boosting: draw rows by their residuals, grow a tree, and update every row's odds."""

import math

import numpy as np

from trees.engine.boosting.grower import goes_left, grow_tree, left_bins
from trees.engine.boosting.records import Bins, BoostingSettings, GrownTrees, Targets, TreeSpace
from trees.engine.boosting.splitting import leaf_value
from trees.engine.compile import kernel, reduction, routine
from trees.engine.rng import fraction, mix, next_key, shuffle_next

DRAW_RATE = 3.0  # a row whose residual is a third or more has the full chance to be drawn
MAX_STEP = 1.0  # in log-odds; a Newton step on a very rare class would overshoot


@kernel
def boost(
    bins: Bins,
    targets: Targets,
    settings: BoostingSettings,
    space: TreeSpace,
    grown: GrownTrees,
    state: np.ndarray,
    multiclass: bool | None,
) -> float:
    """Fill ``grown`` with further trees, and return the held-out loss after them.

    ``multiclass`` is None for two classes, which lets the compiler drop the loops over outputs.
    """
    n_outputs = 1
    if multiclass is not None:
        n_outputs = len(targets.odds)
    columns = space.columns[: math.ceil(settings.column_share * len(space.columns))]
    for t in range(len(grown.n_nodes)):
        for position in range(len(columns)):
            shuffle_next(state, space.columns, position)
        n_rows = _draw_rows(targets, settings, space, next_key(state), n_outputs)
        n_nodes = grow_tree(bins, columns, n_rows, settings, space, grown.nodes[t], n_outputs)
        grown.n_nodes[t], nodes = n_nodes, grown.nodes[t, :n_nodes]
        _set_values(nodes, targets.weights, settings, space, grown.values[t], grown.weights[t])
        _find_leaves(bins, nodes, space)
        for c in range(n_outputs):
            odds, factors = targets.odds[c], space.factors[c]
            for i in range(len(odds)):
                odds[i] *= factors[space.places[i]]
    return _held_out_loss(targets, n_outputs)


@routine
def _total_odds(odds: np.ndarray, row: int, n_outputs: int) -> float:
    total = 1.0 if n_outputs == 1 else 0.0
    for c in range(n_outputs):
        total += odds[c, row]
    return total


@routine
def _own_risk(targets: Targets, row: int, n_outputs: int) -> float:
    """Return the probability of a row's own class."""
    if n_outputs == 1:
        odds = targets.odds[0, row]
        return (odds if targets.labels[row] else 1.0) / (1.0 + odds)
    return targets.odds[targets.labels[row], row] / _total_odds(targets.odds, row, n_outputs)


@reduction
def _sum(values: np.ndarray) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@routine
def _draw_rows(
    targets: Targets, settings: BoostingSettings, space: TreeSpace, key: np.uint64, n_outputs: int
) -> int:
    """Draw rows with chances that follow their residuals, so mostly the rare and the doubtful."""
    chances, n = space.chances[: targets.n_training], np.uint64(0)
    for i in range(len(chances)):
        chances[i] = (1.0 - _own_risk(targets, i, n_outputs)) * targets.weights[i]
    rate = max(DRAW_RATE, settings.min_draws / (_sum(chances) + 1e-300))
    floor = 1.0 if settings.row_share == 1.0 else 0.0
    for i in range(len(chances)):
        chances[i] = settings.row_share * min(rate * chances[i] + floor, 1.0)
        space.places[i] = fraction(mix(key, i)) < chances[i]
    for i in range(len(chances)):
        space.rows[n] = i
        n += np.uint64(space.places[i])
    for c in range(n_outputs):
        residuals = hessians = 0.0
        for row in space.rows[:n]:
            risk = targets.odds[c, row] / _total_odds(targets.odds, row, n_outputs)
            happened = targets.labels[row] == c + (n_outputs == 1)
            weight = targets.weights[row] * settings.row_share / chances[row]
            residual, hessian = weight * (happened - risk), weight * risk * (1.0 - risk)
            space.statistics[row, 2 * c], space.statistics[row, 2 * c + 1] = residual, hessian
            residuals += residual
            hessians += hessian
        space.totals[0, 2 * c], space.totals[0, 2 * c + 1] = residuals, hessians
    return int(np.int64(n))


@routine
def _set_values(
    nodes: np.ndarray,
    row_weights: np.ndarray,
    settings: BoostingSettings,
    space: TreeSpace,
    values: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Give a leaf its step, and any other node the mean of its rows' steps."""
    for node in range(len(nodes) - 1, -1, -1):
        first, leaf, totals = nodes[node]["first_child"], space.leaves[node], space.totals[node]
        weight = weights[first] + weights[first + 1] if first else 1e-9
        if not first:
            for row in space.rows[leaf["start"] : leaf["stop"]]:
                weight += row_weights[row] / space.chances[row]
        weights[node] = weight
        for c in range(values.shape[1]):
            if first:
                left, right = values[first, c], values[first + 1, c]
                values[node, c] = right + (left - right) * weights[first] / weight
            else:
                step = leaf_value(totals[2 * c], totals[2 * c + 1], leaf, settings.l2)
                values[node, c] = min(max(settings.learning_rate * step, -MAX_STEP), MAX_STEP)
                space.factors[c, node] = math.exp(values[node, c])


@routine
def _find_leaves(bins: Bins, nodes: np.ndarray, space: TreeSpace) -> None:
    """Put every row to every test. On bytes, vector instructions make that the fastest way."""
    places = space.places
    for i in range(len(places)):
        places[i] = 0
    for node in range(len(nodes)):
        here, first = np.uint8(node), np.uint8(nodes[node]["first_child"])
        if first:
            x, second = bins.by_column[nodes[node]["column"]], np.uint8(first + 1)
            low, high, missing_left = left_bins(bins, space.leaves[node])
            for i in range(len(places)):
                child = first if goes_left(x[i], low, high, missing_left) else second
                places[i] = child if places[i] == here else places[i]


@routine
def _held_out_loss(targets: Targets, n_outputs: int) -> float:
    """Return the summed log loss. Rows of equal weight share one logarithm while it is safe."""
    loss, product, weight = 0.0, 1.0, 0.0
    for i in range(np.uint64(targets.n_training), np.uint64(len(targets.labels))):
        if targets.weights[i] != weight or product < 1e-100:
            loss -= weight * math.log(product)
            product, weight = 1.0, targets.weights[i]
        product *= max(_own_risk(targets, i, n_outputs), 1e-100)
    return loss - weight * math.log(product)
