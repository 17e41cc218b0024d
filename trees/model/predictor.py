"""Scoring rows with a fitted forest."""

from functools import cached_property

import numpy as np

from trees import sizes
from trees.data.schema import Schema
from trees.engine.inputs import Matrix
from trees.engine.predicting.binned import TREES_AT_ONCE, BinnedForest, binned_forest, score_binned
from trees.engine.predicting.compact import (
    COMPACT_NODE,
    LEVELWISE,
    SOFT_TEST,
    BlockSpace,
    CompactForest,
    compact_forest,
    write_keys,
)
from trees.engine.predicting.constructed import MAX_CONSTRUCTED
from trees.engine.predicting.levelwise import score_rows_levelwise
from trees.engine.predicting.scoring import Block, score_block
from trees.engine.predicting.switching import Switches, SwitchSpace, score_switches
from trees.engine.predicting.traversal import gather
from trees.engine.tree import Forest
from trees.engine.workspace import enlarged, new_row_stack
from trees.model.blocks import in_blocks
from trees.model.forest import columns_read
from trees.model.rounding import CutValues
from trees.typing import TableLike


def _new_compact_forest(n_trees: int, n_nodes: int) -> CompactForest:
    methods = np.empty(n_trees, dtype=np.int8)
    return CompactForest(methods, np.empty(n_nodes, COMPACT_NODE), np.empty(n_nodes, SOFT_TEST))


def _aligned(height: int, width: int) -> np.ndarray:
    """Return floats that start on a cache line, as a vector is then read in one piece."""
    if width < sizes.MIN_BULK_ROWS:
        return np.empty((height, width))
    cells = np.empty(height * width + 8)
    first = -cells.__array_interface__["data"][0] % 64 // 8
    return cells[first : first + height * width].reshape(height, width)


def _width_for(n_rows: int) -> int:
    """Return whole cache lines, but not a power of two of them, which would thrash the cache."""
    return (n_rows + 7) // 8 * 8 | 8


def _new_block_space(width: int) -> BlockSpace:
    depth = sizes.MAX_DENSE_NODES // 2 + 2
    moving_rows, places, leaves = np.empty((3, width), dtype=np.uint32)
    layers, waiting = _aligned(depth, width), np.empty(depth, dtype=np.uint32)
    return BlockSpace(moving_rows, places, leaves, layers, waiting)


_NOT_COMPACT, _NO_SPACE = _new_compact_forest(0, 0), _new_block_space(0)
_NO_KEYS = np.empty((0, 0), dtype=np.uint64)


class Predictor:
    """A forest and the columns that it reads. Its compact form is made when first needed.

    ``cuts_at_values`` tells that each threshold is a training value, as C4.5's are.
    """

    def __init__(self, forest: Forest, schema: Schema, cuts_at_values: bool = False) -> None:
        self.forest = forest
        self.schema = schema
        self.cuts_at_values = cuts_at_values

    def __reduce__(self) -> tuple[type, tuple[Forest, Schema, bool]]:
        return Predictor, (
            self.forest,
            self.schema,
            self.cuts_at_values,
        )  # without the compact form

    @cached_property
    def compact(self) -> CompactForest:
        """The trees in their record for scoring."""
        compact = _new_compact_forest(self.forest.n_trees, len(self.forest.nodes))
        compact_forest(self.forest, compact)
        return compact

    @cached_property
    def binned(self) -> BinnedForest | None:
        """The trees in their record for scoring on bytes, if they are all small and hard."""
        return binned_forest(self.forest) if self._is_plain_and_hard else None

    @cached_property
    def columns(self) -> np.ndarray:
        """The columns that the trees read."""
        return columns_read(self.forest, len(self.schema.names))

    def encode(self, X: TableLike) -> Matrix:
        """Return a user's rows as the trees read them."""
        return Matrix.of(self.values_of(X))

    def values_of(self, X: TableLike) -> np.ndarray:
        """Return the same as a plain array."""
        values = self.schema.encode(X, keep_float32=True)
        return self._cut_values.restore(values) if self.cuts_at_values else values

    @cached_property
    def _cut_values(self) -> CutValues:
        return CutValues(self.forest)

    def mean_votes(self, X: Matrix, n_jobs: int | None = 1) -> np.ndarray:
        """Return the trees' mean class shares, with a row for each row of ``X``."""
        votes = self.all_votes(X, n_jobs)
        votes /= self.forest.n_trees
        return np.minimum(votes, 1.0, out=votes).T

    def all_votes(self, X: Matrix, n_jobs: int | None) -> np.ndarray:
        """Return ``summed_votes`` for every row, on several threads if they are many."""
        rows = np.arange(X.n_rows)
        if X.n_rows <= sizes.ROWS_PER_THREAD:
            return self.summed_votes(X, rows)
        votes = np.empty((self.forest.values.shape[1], X.n_rows))

        def score(some: slice) -> None:
            votes[:, some] = self.summed_votes(X, rows[some])

        in_blocks(score, X.n_rows, sizes.ROWS_PER_THREAD, n_jobs)
        return votes

    def summed_votes(self, X: Matrix, rows: np.ndarray, trees: range | None = None) -> np.ndarray:
        """Return the trees' summed class shares for some rows, one row of the result a class."""
        every = range(self.forest.n_trees)
        trees = every if trees is None else trees
        votes = np.zeros((self.forest.values.shape[1], len(rows)))
        width = _width_for(min(len(rows), sizes.BLOCK_ROWS))
        columns = _aligned(X.n_columns + MAX_CONSTRUCTED, width)
        is_bulk = len(rows) >= max(sizes.MIN_BULK_ROWS, sizes.MIN_BINNED_VOTES / len(every))
        if is_bulk and trees == every and self.binned is not None:
            self._add_binned_votes(self.binned, X, rows, columns, votes[1:])
        elif len(rows) < sizes.MIN_BULK_ROWS and trees == every and self._roots is not None:
            self._add_votes_by_row(self._roots, X, rows, columns, votes[1:])
        else:
            self._add_votes(X, rows, trees, columns, votes[1:])
        np.maximum(len(trees) - votes[1:].sum(axis=0), 0.0, out=votes[0])  # it gets what is left
        return votes

    def _to_gather(self, n_columns: int) -> np.ndarray:
        """Return the columns to copy into a block: of a wide table, only those that are read."""
        is_wide = n_columns > sizes.MANY_COLUMNS and n_columns == len(self.schema.names)
        return self.columns if is_wide else np.arange(n_columns)

    def _add_votes(
        self, X: Matrix, rows: np.ndarray, trees: range, columns: np.ndarray, votes: np.ndarray
    ) -> None:
        """Score each tree by the method that suits it, with ``columns`` as space for a block."""
        forest, width, read = self.forest, columns.shape[1], self._to_gather(X.n_columns)
        stack = new_row_stack(width, self.schema.max_levels)
        compact, space, keys, n_at_once = _NOT_COMPACT, _NO_SPACE, _NO_KEYS, forest.n_trees
        typical = len(forest.nodes) // forest.n_trees
        if len(rows) >= max(sizes.MIN_BULK_ROWS, typical // 8):
            compact, space = self.compact, _new_block_space(width)
            keys = _aligned(*columns.shape).view(np.uint64)
            n_at_once = max(sizes.NODES_AT_ONCE // typical, len(read) // 4, 1)
        for first_tree in range(0, len(trees), n_at_once):
            batch = trees[first_tree : first_tree + n_at_once]
            bounds = batch.start, batch.stop, batch.step
            for first_row in range(0, len(rows), width):
                some = slice(first_row, first_row + width)
                gather(X, rows[some], read, read, columns)
                if len(keys):
                    write_keys(columns, read, len(rows[some]), keys)
                while True:
                    part = votes[:, some].copy()
                    block = Block(columns, keys, X.n_columns, part)
                    if score_block(forest, compact, bounds, block, stack, space):
                        break
                    stack = enlarged(stack)
                votes[:, some] = part

    @cached_property
    def _roots(self) -> np.ndarray | None:
        """Where each tree starts, if they are many and a row can go down all of them level-wise."""
        if self.forest.n_trees < sizes.MIN_TREES_AT_ONCE or not self._is_plain_and_hard:
            return None
        return self.forest.starts["nodes"][:-1].astype(np.uint64)

    @cached_property
    def _is_plain_and_hard(self) -> bool:
        """Whether no attribute is constructed, and every test sends a row one way."""
        return not len(self.forest.terms) and bool((self.compact.methods == LEVELWISE).all())

    def _add_votes_by_row(
        self, roots: np.ndarray, X: Matrix, rows: np.ndarray, columns: np.ndarray, votes: np.ndarray
    ) -> None:
        read, space = self._to_gather(X.n_columns), np.empty((3, len(roots) + X.n_columns), "u8")
        gather(X, rows, read, read, columns)
        block = columns[: X.n_columns]
        score_rows_levelwise(self.compact.nodes, roots, self.forest.values, block, space, votes)

    def _add_binned_votes(
        self,
        forest: BinnedForest,
        X: Matrix,
        rows: np.ndarray,
        columns: np.ndarray,
        votes: np.ndarray,
    ) -> None:
        width, read = columns.shape[1], self._to_gather(X.n_columns)
        step = width - width % 64 or width  # whole vectors
        bins = np.empty((len(forest.columns), step + 64), np.uint8)
        places = np.empty((TREES_AT_ONCE, step + 64), np.uint8)
        for first in range(0, len(rows), step):
            some = slice(first, first + step)
            gather(X, rows[some], read, read, columns)
            part = votes[:, some].copy()
            score_binned(forest, columns, bins, places, part)
            votes[:, some] = part

    def switched_votes(
        self, values: np.ndarray, switches: Switches, voters: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the summed votes on some rows, and then the same under each switch.

        ``values`` has a row for each column. The result's axes are the switch, the class and the
        row, and it leaves out the first class. ``voters`` marks the rows that each tree votes on.
        """
        forest, (n_columns, n_rows) = self.forest, values.shape
        n_outputs, width = forest.values.shape[1] - 1, _width_for(n_rows)
        if voters is None:
            voters = np.ones((forest.n_trees, n_rows), dtype=bool)
        space = SwitchSpace(
            rows=np.empty(n_rows + 1, dtype=np.uint32),
            is_read=np.empty(n_columns + MAX_CONSTRUCTED, dtype=bool),
            columns=_aligned(n_columns + MAX_CONSTRUCTED, width),
            keys=_aligned(n_columns + MAX_CONSTRUCTED, width).view(np.uint64),
            before=np.empty(n_outputs * n_rows),
            after=np.empty(n_outputs * n_rows),
            stack=new_row_stack(width, self.schema.max_levels),
            block=_new_block_space(width),
        )
        while True:
            sums = np.zeros((len(switches.starts), n_outputs, n_rows))
            if score_switches(forest, self.compact, values, voters, switches, space, sums):
                sums[1:] += sums[0]
                return sums
            space = space._replace(stack=enlarged(space.stack))


def column_switches(columns: np.ndarray, values: np.ndarray, shuffled: bool = False) -> Switches:
    """Return a switch for each of some columns, to its row of ``values``."""
    return Switches(np.arange(len(columns) + 1), columns, columns, values, shuffled)
