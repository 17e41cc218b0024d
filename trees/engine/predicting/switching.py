"""How a forest's votes change when one column at a time takes another value.

Only the trees that read a column are scored again, so the cost does not grow with a table's width.
"""

from typing import NamedTuple

import numpy as np

from trees.engine.compile import kernel, routine
from trees.engine.predicting.compact import BlockSpace, CompactForest, write_column_keys
from trees.engine.predicting.scoring import Block, score_block
from trees.engine.tree import LEAF, Forest
from trees.engine.workspace import RowStack


class Switches(NamedTuple):
    """Switch s sets ``columns[e]`` to ``values[sources[e]]``, for each e in its run of ``starts``.

    If ``shuffled``, the first half of the rows that a tree votes on swap values with the second.
    """

    starts: np.ndarray
    columns: np.ndarray
    sources: np.ndarray
    values: np.ndarray
    shuffled: bool


class SwitchSpace(NamedTuple):
    """Space for one tree: its rows, the columns that it reads, and its votes before and after."""

    rows: np.ndarray
    is_read: np.ndarray
    columns: np.ndarray
    keys: np.ndarray
    before: np.ndarray
    after: np.ndarray
    stack: RowStack
    block: BlockSpace


@kernel
def score_switches(
    forest: Forest,
    compact: CompactForest,
    values: np.ndarray,
    voters: np.ndarray,
    switches: Switches,
    space: SwitchSpace,
    sums: np.ndarray,
) -> bool:
    """Add the votes to ``sums[0]``, and what switch s changes to ``sums[1 + s]``; False if full.

    ``values`` has a row for each column. Tree t votes on the rows that ``voters[t]`` marks.
    """
    n_columns, n_outputs = len(values), sums.shape[1]
    for t in range(len(voters)):
        n = 0
        for row in range(voters.shape[1]):
            space.rows[n] = row
            n += voters[t, row]
        if n == 0:
            continue
        rows = space.rows[:n]
        _mark_read(forest, t, space.is_read)
        for j in range(n_columns):
            if space.is_read[j]:
                _take(values[j], rows, 0, j, space)
        before = space.before[: n_outputs * n].reshape((n_outputs, n))
        after = space.after[: n_outputs * n].reshape((n_outputs, n))
        if not _score(
            forest, compact, t, Block(space.columns, space.keys, n_columns, before), space
        ):
            return False
        _add(before, rows, sums[0])
        for s in range(len(switches.starts) - 1):
            first, stop, matters = switches.starts[s], switches.starts[s + 1], False
            for e in range(first, stop):
                if space.is_read[switches.columns[e]]:
                    source, j = switches.values[switches.sources[e]], switches.columns[e]
                    _take(source, rows, n // 2 * switches.shuffled, j, space)
                    matters = True
            if not matters:
                continue
            if not _score(
                forest, compact, t, Block(space.columns, space.keys, n_columns, after), space
            ):
                return False
            for i in range(n_outputs * n):
                space.after[i] -= space.before[i]
            _add(after, rows, sums[1 + s])
            for e in range(first, stop):
                _take(values[switches.columns[e]], rows, 0, switches.columns[e], space)
    return True


@routine
def _mark_read(forest: Forest, t: int, is_read: np.ndarray) -> None:
    start, stop = forest.starts[t], forest.starts[t + 1]
    for j in range(len(is_read)):
        is_read[j] = False
    for i in range(start["nodes"], stop["nodes"]):
        if forest.nodes[i]["kind"] != LEAF:
            is_read[forest.nodes[i]["column"]] = True
    for i in range(start["terms"], stop["terms"]):
        is_read[forest.terms[i]["column"]] = True


@routine
def _take(source: np.ndarray, rows: np.ndarray, shift: int, j: int, space: SwitchSpace) -> None:
    """Make some rows of ``source``, rotated by ``shift``, the block's column ``j``."""
    target = space.columns[j, : len(rows)]
    if len(rows) == len(source) and shift == 0:  # the same copy, in vector instructions
        for i in range(len(rows)):
            target[i] = source[i]
    else:
        for i in range(len(rows) - shift):
            target[i] = source[rows[i + shift]]
        for i in range(shift):
            target[len(rows) - shift + i] = source[rows[i]]
    write_column_keys(target, space.keys[j])


@routine
def _score(
    forest: Forest, compact: CompactForest, t: int, block: Block, space: SwitchSpace
) -> bool:
    for c in range(len(block.votes)):
        for i in range(block.votes.shape[1]):
            block.votes[c, i] = 0.0
    return score_block(forest, compact, (t, t + 1, 1), block, space.stack, space.block)


@routine
def _add(votes: np.ndarray, rows: np.ndarray, sums: np.ndarray) -> None:
    for c in range(len(votes)):
        for i in range(len(rows)):
            sums[c, rows[i]] += votes[c, i]
