"""Putting fitted trees together, and scoring rows with them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from trees.engine.predicting.scoring import MAX_FLOODED_NODES, STEP, Plan, make_plan, score_block
from trees.engine.predicting.traversal import gather
from trees.engine.records import NODE, TERM, Forest
from trees.engine.workspace import enlarged, new_pile

BLOCK_ROWS = 2048  # a block's columns then stay in a core's cache
MIN_BULK_ROWS = 32
NODES_AT_ONCE = 100_000
MAX_CONSTRUCTED = 16
_NO_CREDIT = np.empty((0, 0))
_NO_TERMS = np.empty(0, dtype=TERM)
_NO_SCORES = np.empty(0)


class FlatTree(NamedTuple):
    """One fitted tree: the arrays of a ``Forest``, without its ``starts``."""

    nodes: np.ndarray
    values: np.ndarray
    weights: np.ndarray
    levels: np.ndarray
    terms: np.ndarray = _NO_TERMS
    scores: np.ndarray = _NO_SCORES


class Matrix(NamedTuple):
    """Encoded rows in the one layout that ``gather`` is compiled for, whatever their own."""

    cells: np.ndarray
    steps: tuple[int, int]
    shape: tuple[int, int]

    @classmethod
    def of(cls, X: np.ndarray) -> "Matrix":
        """Wrap ``X``, copying it only if it is not contiguous."""
        n_rows, n_columns = X.shape
        by_column = X.flags.f_contiguous
        cells = X.ravel(order="F" if by_column else "C")
        cells.flags.writeable = False
        return cls(cells, (1, n_rows) if by_column else (n_columns, 1), (n_rows, n_columns))

    def copy_rows(self, rows: np.ndarray, columns: np.ndarray) -> None:
        """Write some rows into the first rows of ``columns``, transposed."""
        gather(self.cells, self.steps, rows, columns[: self.shape[1]])


def join(trees: Sequence[FlatTree]) -> Forest:
    """Lay trees end to end."""
    sizes = [(len(t.nodes), len(t.levels), len(t.terms), len(t.scores)) for t in trees]
    nodes, values, weights, levels, terms, scores = zip(*trees, strict=True)
    return Forest(
        _join_records(nodes, NODE),
        np.concatenate(values),
        np.concatenate(weights),
        np.concatenate(levels),
        _join_records(terms, TERM),
        np.concatenate(scores),
        np.cumsum([(0, 0, 0, 0), *sizes], axis=0),
    )


def _join_records(parts: Sequence[np.ndarray], dtype: np.dtype) -> np.ndarray:
    # As bytes, or numpy would compare the fields of every part, and copy field by field.
    return np.concatenate([np.frombuffer(part, np.uint8) for part in parts]).view(dtype)


def copy_records(records: np.ndarray) -> np.ndarray:
    """Return a copy of nodes or terms."""
    return np.frombuffer(bytearray(records.tobytes()), dtype=records.dtype)


def members(forest: Forest) -> Iterator[FlatTree]:
    """Yield views of a forest's trees."""
    for here, after in zip(forest.starts[:-1], forest.starts[1:], strict=True):
        nodes, levels, terms, scores = map(slice, here, after)
        yield FlatTree(
            forest.nodes[nodes],
            forest.values[nodes],
            forest.weights[nodes],
            forest.levels[levels],
            forest.terms[terms],
            forest.scores[scores],
        )


def _new_plan(n_trees: int, n_nodes: int, width: int) -> Plan:
    depth = MAX_FLOODED_NODES // 2 + 2
    return Plan(
        ways=np.empty(n_trees, dtype=np.int8),
        steps=np.empty(n_nodes, dtype=STEP),
        travellers=np.empty((2, width), dtype=np.uint32),
        layers=np.empty((depth, width)),
        waiting=np.empty(depth, dtype=np.uint32),
    )


_NO_PLAN = _new_plan(0, 0, 0)


def vote(
    forest: Forest,
    X: Matrix,
    rows: np.ndarray,
    max_levels: int,
    credit: np.ndarray | None = None,
    credited_class: int = 0,
) -> np.ndarray:
    """Return the trees' summed class shares for some rows, one row of the result a class.

    If ``credit`` is given, it is filled with each row's credit to each column.
    """
    n_trees = len(forest.starts) - 1
    votes = np.zeros((forest.values.shape[1], len(rows)))
    width = min(len(rows), BLOCK_ROWS) | 8  # a power of two would thrash the cache
    columns, pile = np.empty((X.shape[1] + MAX_CONSTRUCTED, width)), new_pile(width, max_levels)
    typical = len(forest.nodes) // n_trees
    in_bulk = credit is None and len(rows) >= max(MIN_BULK_ROWS, typical // 8)
    # Reading the rows again for each few trees is cheaper than reading all trees for each block.
    stride = max(NODES_AT_ONCE // typical, X.shape[1] // 4, 1) if in_bulk else n_trees
    for t in range(0, n_trees, stride):
        some, plan = forest._replace(starts=forest.starts[t : t + stride + 1]), _NO_PLAN
        if in_bulk:
            plan = _new_plan(len(some.starts) - 1, some.starts[-1, 0] - some.starts[0, 0], width)
            make_plan(some, width, plan)
        for first in range(0, len(rows), width):
            block = slice(first, first + width)
            X.copy_rows(rows[block], columns)
            while True:
                part = votes[1:, block].copy()  # the first class gets what is left
                earned = _NO_CREDIT if credit is None else np.zeros((len(columns), part.shape[1]))
                if score_block(some, plan, columns, X.shape[1], pile, part, earned, credited_class):
                    break
                pile = enlarged(pile)
            votes[1:, block] = part
            if credit is not None:
                credit[block] = earned[: X.shape[1]].T
    np.maximum(n_trees - votes[1:].sum(axis=0), 0.0, out=votes[0])
    return votes
