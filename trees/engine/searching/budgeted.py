"""Driving the budgeted search: one generation for each bag, and one tree for each individual."""

import numpy as np

from trees.engine.inputs import Matrix
from trees.engine.predicting.traversal import gather
from trees.engine.searching import generation
from trees.engine.searching.directions import (
    MAX_TERMS,
    N_TERMS,
    OUTSIDE,
    DirectionSpace,
    fit_directions,
)
from trees.engine.searching.generation import GROWING, BagRows, BagSpace, GenerationSettings
from trees.engine.searching.genetics import Population
from trees.engine.tree import TERM, FlatTree
from trees.engine.workspace import (
    enlarged,
    new_row_stack,
    new_split_space,
    new_tree,
    unranked_table,
)


class Generations:
    """Runs one generation after another in the same arrays, on bags of up to ``n_rows`` rows."""

    def __init__(self, n_rows: int, n_levels: np.ndarray, n_columns: int, n_classes: int) -> None:
        self.n_rows, self.n_columns = n_rows, n_columns
        max_levels, n_constructed = int(n_levels.max()), len(n_levels) - n_columns
        self.table = unranked_table(n_rows | 8, n_levels)
        self.candidate = new_tree(2 * n_rows + 2, n_classes, max_levels)
        self.fittest = new_tree(2 * n_rows + 2, n_classes, max_levels)
        self.stack = new_row_stack(n_rows, max_levels)
        self.space = new_split_space(self.table, n_classes)
        self.bag = BagSpace(
            rows=np.empty((3, n_rows), dtype=np.uint32),
            weights=np.empty((3, n_rows)),
            sizes=np.empty(3, dtype=np.int64),
            columns=np.empty(len(n_levels) + 1, dtype=np.int64),
            votes=np.zeros((n_classes, n_rows)),
            falls=np.zeros(len(n_levels)),
        )
        self.directions = DirectionSpace(
            terms=np.empty(n_constructed * MAX_TERMS, dtype=TERM),
            scores=np.empty(n_constructed * MAX_TERMS * max_levels),
            size=np.zeros(2, dtype=np.int64),
            candidates=np.empty(n_columns, dtype=np.int64),
            design=np.empty((OUTSIDE + 1, n_rows)),
            gram=np.empty((MAX_TERMS, MAX_TERMS)),
            coefficients=np.empty(MAX_TERMS),
            squares_inside=np.empty(MAX_TERMS),
            squares_outside=np.empty(MAX_TERMS),
            level_weights=np.empty(max_levels),
        )

    def run(
        self,
        X: Matrix,
        bag: BagRows,
        settings: GenerationSettings,
        population: Population,
        state: np.ndarray,
    ) -> int:
        """Run one generation; return the fittest individual."""
        table, parts = self.table, self.bag
        gather(X, bag.rows, table.values)
        generation.divide_bag(bag, table.labels, parts)
        n = parts.sizes[GROWING]
        rows, weights = parts.rows[GROWING, :n], parts.weights[GROWING, :n]
        genes = population.genes[0]
        fit_directions(table, rows, weights, len(bag.rows), genes, self.directions, state)
        while True:
            arrays = self.candidate, self.fittest, parts, self.stack, self.space
            best = generation.run_generation(table, settings, population, *arrays, state)
            if best >= 0:
                return best
            self.candidate, self.fittest = enlarged(self.candidate), enlarged(self.fittest)
            self.stack = enlarged(self.stack)
            parts.votes[:] = 0.0

    def terms(self) -> np.ndarray:
        """Return the terms of this generation's constructed attributes."""
        return self.directions.terms[: self.directions.size[N_TERMS]]

    def fittest_tree(self) -> FlatTree:
        """Return the fittest tree in arrays of its own."""
        tree = self.fittest
        generation.drop_unused(tree, self.n_columns, self.directions)
        n_nodes, n_levels = tree.size.tolist()
        _, n_scores = self.directions.size.tolist()
        return FlatTree(
            _copy_records(tree.nodes[:n_nodes]),
            tree.values[:n_nodes].copy(),
            tree.weights[:n_nodes].copy(),
            tree.levels[:n_levels].copy(),
            _copy_records(self.terms()),
            self.directions.scores[:n_scores].copy(),
            tree.counts[:n_nodes].astype(np.float32),
        )


def _copy_records(records: np.ndarray) -> np.ndarray:
    # As bytes, or numpy would copy field by field.
    return np.frombuffer(bytearray(records.tobytes()), dtype=records.dtype)
