"""The arrays that kernels work in, and their allocation."""

from typing import NamedTuple, TypeVar

import numpy as np

from trees.engine.inputs import TrainingTable
from trees.engine.lanes import WIDTH
from trees.engine.tree import NODE, GrowingTree

Space = TypeVar("Space", bound=tuple)

DONE, PAUSED, FULL = range(3)
"""How a kernel stopped. After PAUSED, or after FULL and an enlargement, it is called again."""


LEFT, RIGHT, KNOWN, UNKNOWN = range(4)  # in the sides of a split


SPLIT = np.dtype(
    [
        ("key", "u8"),  # of the path and the column, in the cache of splits
        ("kind", "i8"),
        ("threshold", "f8"),
        ("gain", "f8"),
        ("ratio", "f8"),  # the figure by which it competes in the exhaustive search
        ("unknown_left", "f8"),  # the share of an unknown value that a random split sends left
    ]
)

TASK = np.dtype(
    [
        ("node", "i8"),
        ("start", "i8"),
        ("stop", "i8"),
        ("depth", "i8"),
        ("key", "u8"),
        ("n_constant", "i8"),  # of the first columns, as the random search has found above
    ]
)


MAX_TREE_BYTES = 4 * 2**30
_GROWING = {
    *("nodes", "counts", "values", "levels", "tasks", "starts", "stops", "estimates"),
    *("rows", "weights", "spare_rows", "spare_weights"),
}


class Span(NamedTuple):
    """Where a node's rows lie on the stack."""

    start: int
    stop: int


class RowStack(NamedTuple):
    """Weighted rows on their way down a tree, and the nodes that wait for them.

    A row that takes several branches is there several times. The last task owns the last
    rows, so they can spread upwards.
    """

    rows: np.ndarray
    weights: np.ndarray
    spare_rows: np.ndarray
    spare_weights: np.ndarray
    tasks: np.ndarray
    n_tasks: np.ndarray
    bounds: np.ndarray  # where each child's rows lie after routing
    listed: np.ndarray  # all zero between calls


class CutSpace(NamedTuple):
    """Space for the cuts that the random search tries together. Each has a lane of every array."""

    columns: np.ndarray
    starts: np.ndarray  # of those columns among the table's cells
    cuts: np.ndarray
    left: np.ndarray  # the weight of each class that goes left
    known: np.ndarray
    gap_charges: np.ndarray  # not by lane but by column, as ``splitting/gaps.py`` describes


class SplitSpace(NamedTuple):
    """Space for comparing the splits of one node."""

    histogram: np.ndarray  # by rank and class; all zero between calls, like the two sets of bits
    rank_bits: np.ndarray
    word_bits: np.ndarray
    present: np.ndarray  # the ranks found at the node, in order
    counts: np.ndarray  # their class weights
    sides: np.ndarray  # class weights: left, right, known, unknown
    class_start: np.ndarray
    splits: np.ndarray  # the best of each column, and last a spare
    cache: np.ndarray  # splits that earlier trees found, by path and column; may be empty
    lanes: CutSpace


def ranked_table(X: np.ndarray, labels: np.ndarray, n_levels: np.ndarray) -> TrainingTable:
    """Prepare encoded rows for the exhaustive search. Any number of trees can share the result."""
    values = np.array(X.T, dtype=np.float64, order="C")
    ranks = np.empty(values.shape, dtype=np.uint32)
    distinct = []
    for column, rank, n in zip(values, ranks, n_levels, strict=True):
        if n:
            found, rank[:] = np.arange(n), np.nan_to_num(column, nan=n)
        else:
            found, rank[:] = np.unique(column, return_inverse=True)  # NaN comes once, last
        distinct.append(found if np.isnan(found[-1]) else np.append(found, np.nan))
    starts = np.cumsum([0, *map(len, distinct)])
    return TrainingTable(values, labels, n_levels, ranks, np.concatenate(distinct), starts)


def unranked_table(n_rows: int, n_levels: np.ndarray) -> TrainingTable:
    """Return space for a bag's rows, for the random search."""
    values, labels = np.empty((len(n_levels), n_rows)), np.empty(n_rows, dtype=np.int32)
    no_ranks = np.empty((0, 0), dtype=np.uint32)
    return TrainingTable(
        values, labels, n_levels, no_ranks, np.empty(0), np.empty(0, dtype=np.int64)
    )


def new_tree(n_nodes: int, n_classes: int, max_levels: int) -> GrowingTree:
    """Return space for a tree."""
    return GrowingTree(
        nodes=np.empty(n_nodes + max_levels, dtype=NODE),
        counts=np.empty((n_nodes + max_levels, n_classes)),
        values=np.empty((n_nodes + max_levels, n_classes)),
        weights=np.empty(n_nodes + max_levels),
        levels=np.empty(n_nodes + max_levels, dtype=np.int32),
        size=np.zeros(2, dtype=np.int64),
    )


def new_row_stack(n_rows: int, max_levels: int) -> RowStack:
    """Return space to send ``n_rows`` rows down a tree."""
    size = 4 * n_rows + 64
    return RowStack(
        rows=np.empty(size, dtype=np.uint32),
        weights=np.empty(size),
        spare_rows=np.empty(size, dtype=np.uint32),
        spare_weights=np.empty(size),
        tasks=np.empty(128 + max_levels, dtype=TASK),
        n_tasks=np.zeros(1, dtype=np.int64),
        bounds=np.empty(max_levels + 3, dtype=np.int64),
        listed=np.zeros(max_levels + 1, dtype=np.uint8),
    )


def new_split_space(table: TrainingTable, n_classes: int, cache_size: int = 0) -> SplitSpace:
    """Return space to compare splits. ``cache_size`` is 0 or a power of two."""
    n_ranks = int(np.diff(table.distinct_start).max(initial=0))
    return SplitSpace(
        histogram=np.zeros((n_ranks, n_classes)),
        rank_bits=np.zeros(n_ranks // 64 + 1, dtype=np.uint64),
        word_bits=np.zeros(n_ranks // 4096 + 1, dtype=np.uint64),
        present=np.empty(n_ranks, dtype=np.uint32),
        counts=np.empty((n_ranks, n_classes)),
        sides=np.empty((4, n_classes)),
        class_start=np.empty(n_classes + 1, dtype=np.int64),
        splits=np.empty(len(table.values) + 1, dtype=SPLIT),
        cache=np.zeros(cache_size, dtype=SPLIT),
        lanes=CutSpace(
            columns=np.zeros(WIDTH, dtype=np.int64),
            starts=np.zeros(WIDTH, dtype=np.int64),
            cuts=np.zeros((6, WIDTH)),
            gap_charges=np.zeros(len(table.values)),
            left=np.zeros((n_classes, WIDTH)),
            known=np.zeros((n_classes, WIDTH)),
        ),
    )


def enlarged(space: Space) -> Space:
    """Return a tree, a stack or the like with twice the capacity and the same content."""
    parts = space._asdict()  # type: ignore[attr-defined]
    growing = _GROWING & parts.keys()
    if 2 * sum(parts[name].nbytes for name in growing) > MAX_TREE_BYTES:
        raise MemoryError(
            f"One tree would need over {MAX_TREE_BYTES >> 30} GB. The usual cause is a text column "
            "with thousands of levels and many missing values; leave it out, or use an ensemble."
        )
    for name in growing:
        old = parts[name]
        parts[name] = np.empty((2 * len(old), *old.shape[1:]), dtype=old.dtype)
        parts[name][: len(old)] = old
    return type(space)(**parts)
