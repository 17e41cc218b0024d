"""Sending a node's rows to its children: the one step that growth, pruning and prediction share.

A missing value and a value near a soft threshold are the same thing here: the row goes down
several branches, each with a part of its weight.
"""

import numpy as np

from trees.engine.compile import kernel, routine
from trees.engine.rng import mix
from trees.engine.tree import MISSING, MULTIWAY, SUBSET
from trees.engine.workspace import RowStack, Span

# A soft threshold makes no piece of a row lighter than this, which bounds the cost of prediction.
LIGHTEST_PIECE = 0.04


@routine
def copy_rows(
    rows: np.ndarray, weights: np.ndarray, to_rows: np.ndarray, to_weights: np.ndarray
) -> None:
    """Copy weighted rows to the start of the last two arrays."""
    for i in range(len(rows)):
        to_rows[i] = rows[i]
    for i in range(len(rows)):
        to_weights[i] = weights[i]


@routine
def push(stack: RowStack, node: int, start: int, stop: int, depth: int, key: np.uint64) -> None:
    """Put a node on the stack."""
    task = stack.tasks[stack.n_tasks[0]]
    task["node"], task["start"], task["stop"] = node, start, stop
    task["depth"], task["key"], task["n_constant"] = depth, key, 0
    stack.n_tasks[0] += 1


@routine
def push_children(stack: RowStack, test: np.void, depth: int, key: np.uint64) -> None:
    """Put the children of a node that has just been routed on the stack."""
    path = mix(key, test["column"])
    for v in range(test["n_children"]):
        push(
            stack,
            test["first_child"] + v,
            stack.bounds[v],
            stack.bounds[v + 1],
            depth,
            mix(path, v),
        )


@kernel
def load(stack: RowStack, rows: np.ndarray, weights: np.ndarray, key: int) -> None:
    """Start afresh with these rows at the root. ``key`` names them in the cache of splits."""
    copy_rows(rows, weights, stack.rows, stack.weights)
    stack.n_tasks[0] = 0
    push(stack, 0, 0, len(rows), 0, mix(np.uint64(0), key))


@routine
def has_capacity(stack: RowStack, x: np.ndarray, span: Span, n_children: int) -> bool:
    """Tell whether the stack can take the children's rows."""
    start, stop = span
    copies = stop - start
    if n_children > 2:
        copies = 0
        for row in stack.rows[start:stop]:
            copies += (n_children - 1) * np.isnan(x[row])
    return stop + copies < len(stack.rows) and stack.n_tasks[0] + n_children < len(stack.tasks)


@routine
def mark(listed: np.ndarray, levels: np.ndarray, test: np.void, value: int) -> None:
    """Set ``listed`` to ``value`` at the levels that a test sends left."""
    for i in range(test["levels_start"], test["levels_stop"]):
        listed[levels[i]] = value


@routine
def learn_shares(
    nodes: np.ndarray, levels: np.ndarray, node: int, x: np.ndarray, stack: RowStack, span: Span
) -> None:
    """Give each child its share of the weight whose value is known."""
    test = nodes[node]
    children = nodes[test["first_child"] : test["first_child"] + test["n_children"]]
    for v in range(len(children)):
        children[v]["share"] = 0.0
    mark(stack.listed, levels, test, 1)
    known = 0.0
    for i in range(span.start, span.stop):
        value = x[stack.rows[i]]
        if np.isnan(value):
            continue
        if test["kind"] == MULTIWAY:
            v = int(value)
        elif test["kind"] == SUBSET:
            v = 1 - int(stack.listed[int(value)])
        else:
            v = int(value > test["threshold"])
        children[v]["share"] += stack.weights[i]
        known += stack.weights[i]
    mark(stack.listed, levels, test, 0)
    for v in range(len(children)):
        if test["kind"] == MISSING:
            children[v]["share"] = v
        else:
            children[v]["share"] = children[v]["share"] / known if known else 1.0 / len(children)


@routine
def slope_of(test: np.void) -> float:
    """Return how fast a row's share falls across a soft threshold; 0 for a hard one."""
    return 0.5 / test["band"] if test["band"] > 1e-300 else 0.0


@routine
def soft_part(weight: float, lead: float) -> float:
    """Return the weight that goes left, given the share's lead over a half."""
    left = weight * (0.5 + lead)
    whole = weight if lead >= 0.0 else 0.0
    return left if (left >= LIGHTEST_PIECE) & (weight - left >= LIGHTEST_PIECE) else whole


@routine
def route(
    nodes: np.ndarray,
    levels: np.ndarray,
    node: int,
    x: np.ndarray,
    stack: RowStack,
    span: Span,
    soft: bool,
) -> None:
    """Replace the rows in ``span`` with each child's in turn, and set ``stack.bounds``."""
    test = nodes[node]
    if test["kind"] == MULTIWAY:
        first = test["first_child"]
        _route_by_level(nodes[first : first + test["n_children"]], x, stack, span.start, span.stop)
        return
    mark(stack.listed, levels, test, 1)
    rows, weights = stack.rows[span.start :], stack.weights[span.start :]
    by_level, threshold = test["kind"] == SUBSET, test["threshold"]
    slope = slope_of(test) if soft else 0.0
    unknown_share = nodes[test["first_child"]]["share"]
    n_left = n_right = np.uint64(0)
    # Both sides are written, and only the counts depend on the value: no branch to mispredict.
    for i in range(span.stop - span.start):
        row, weight = rows[i], weights[i]
        value = x[row]
        if np.isnan(value):
            left = weight * unknown_share
        elif by_level:
            left = weight * stack.listed[np.uint64(value)]
        elif slope > 0.0:
            left = soft_part(weight, (threshold - value) * slope)
        else:
            left = weight * (value <= threshold)
        rows[n_left], weights[n_left] = row, left
        stack.spare_rows[n_right], stack.spare_weights[n_right] = row, weight - left
        n_left += np.uint64(left > 0.0)
        n_right += np.uint64(left < weight)
    mark(stack.listed, levels, test, 0)
    middle, n = np.int64(n_left), np.int64(n_right)
    copy_rows(stack.spare_rows[:n], stack.spare_weights, rows[middle:], weights[middle:])
    stack.bounds[0], stack.bounds[1], stack.bounds[2] = (
        span.start,
        span.start + middle,
        span.start + middle + n,
    )


@routine
def _route_by_level(
    children: np.ndarray, x: np.ndarray, stack: RowStack, start: int, stop: int
) -> None:
    """Sort rows by level. ``bounds[v + 1]`` is child v's size, then its cursor, then its end."""
    ends = stack.bounds[1 : len(children) + 1]
    for v in range(len(ends)):
        ends[v] = 0
    copy_rows(stack.rows[start:stop], stack.weights[start:], stack.spare_rows, stack.spare_weights)
    n_unknown = 0
    for row in stack.spare_rows[: stop - start]:
        if np.isnan(x[row]):
            n_unknown += 1
        else:
            ends[int(x[row])] += 1
    stack.bounds[0] = position = start
    for v in range(len(ends)):
        size = ends[v] + n_unknown * (children[v]["share"] > 0.0)
        ends[v] = position
        position += size
    for i in range(stop - start):
        row = stack.spare_rows[i]
        known = not np.isnan(x[row])
        first, last = (int(x[row]), int(x[row]) + 1) if known else (0, len(ends))
        for v in range(first, last):
            share = 1.0 if known else children[v]["share"]
            if share > 0.0:
                stack.rows[ends[v]], stack.weights[ends[v]] = row, stack.spare_weights[i] * share
                ends[v] += 1
