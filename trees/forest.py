"""Putting fitted trees together, and scoring rows with them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from trees.engine.layout import NODE, TERM, Forest
from trees.engine.traversal import gather, score_block
from trees.workspace import enlarged, new_pile

BLOCK_CELLS = 2**18  # a block's columns then fit in a core's cache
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
    # np.concatenate would compare the fields of every part, and copy field by field.
    return np.frombuffer(bytearray().join([part.tobytes() for part in parts]), dtype=dtype)


def copy_records(records: np.ndarray) -> np.ndarray:
    """Return a copy of nodes or terms."""
    return _join_records([records], records.dtype)


def members(forest: Forest) -> Iterator[FlatTree]:
    """Yield views of a forest's trees."""
    for here, after in zip(forest.starts[:-1], forest.starts[1:], strict=True):
        nodes, levels, terms, scores = map(slice, here, after)
        yield FlatTree(
            *(part[nodes] for part in (forest.nodes, forest.values, forest.weights)),
            forest.levels[levels],
            forest.terms[terms],
            forest.scores[scores],
        )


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
    n_columns = X.shape[1]
    height = n_columns + MAX_CONSTRUCTED
    width = min(len(rows), max(BLOCK_CELLS // height, 512)) | 8  # a power of two thrashes the cache
    columns, pile = np.empty((height, width)), new_pile(width, max_levels)
    votes = np.empty((forest.values.shape[1], len(rows)))
    for first in range(0, len(rows), width):
        block = rows[first : first + width]
        X.copy_rows(block, columns)
        while True:
            part = np.zeros((len(votes), len(block)))
            earned = _NO_CREDIT if credit is None else np.zeros((height, len(block)))
            shape = len(block), n_columns
            if score_block(forest, columns, shape, pile, part, earned, credited_class):
                break
            pile = enlarged(pile)
        votes[:, first : first + width] = part
        if credit is not None:
            credit[first : first + width] = earned[:n_columns].T
    return votes
