"""Driving the budgeted search: the arrays of one population, and the calls of its kernel."""

from collections.abc import Iterator

import numpy as np

from trees.engine.inputs import Matrix
from trees.engine.searching.directions import MAX_TERMS, OUTSIDE, DirectionSpace
from trees.engine.searching.evolution import Evolved, Search, SearchSpace, run_generations
from trees.engine.searching.generation import BagRows, BagSpace, GenerationSettings
from trees.engine.searching.genetics import Population, Rates
from trees.engine.tree import NODE, STARTS, TERM, Forest
from trees.engine.workspace import (
    enlarged,
    new_row_stack,
    new_split_space,
    new_tree,
    unranked_table,
)


class Generations:
    """One population of subsets of ``columns``, which evolves from bag to bag.

    ``n_levels`` describes all the table's columns.
    """

    def __init__(
        self,
        n_levels: np.ndarray,
        columns: np.ndarray,
        n_constructed: int,
        population_size: int,
        rates: Rates,
        state: np.ndarray,
    ) -> None:
        self.n_levels = np.append(n_levels[columns], np.zeros(n_constructed, np.int32))
        genes = np.ones((2, population_size, len(self.n_levels)), dtype=bool)
        parents, children = map(Population, genes, np.zeros((2, population_size)))
        merit = np.zeros(len(columns))
        self.search = Search(columns, len(n_levels), parents, children, rates, merit, state)

    def run(self, X: Matrix, bags: BagRows, settings: GenerationSettings) -> Iterator[Evolved]:
        """Run a generation on each bag, and yield the fittest trees, several at a time."""
        space = self._new_space(int(np.diff(bags.starts).max()), len(bags.masses))
        while len(bags.alphas):
            evolved = self._new_evolved(space, len(bags.alphas))
            n, is_full = run_generations(X, bags, settings, self.search, space, evolved)
            if n:
                yield Evolved(
                    _first_trees(evolved.forest, n), evolved.supports[:n], evolved.fitness[:n]
                )
                bags = bags._replace(starts=bags.starts[n:], alphas=bags.alphas[n:])
            if is_full:
                space.bag.votes[:] = space.bag.falls[:] = 0.0
                space = space._replace(
                    candidate=enlarged(space.candidate),
                    fittest=enlarged(space.fittest),
                    stack=enlarged(space.stack),
                )

    def _new_space(self, n_rows: int, n_classes: int) -> SearchSpace:
        n_columns, max_levels = len(self.search.columns), int(self.n_levels.max())
        n_terms = (len(self.n_levels) - n_columns) * MAX_TERMS
        table = unranked_table(n_rows | 8, self.n_levels)
        return SearchSpace(
            table=table,
            places=np.arange(n_columns),
            candidate=new_tree(2 * n_rows + 2, n_classes, max_levels),
            fittest=new_tree(2 * n_rows + 2, n_classes, max_levels),
            bag=BagSpace(
                rows=np.empty((3, n_rows), dtype=np.uint32),
                weights=np.empty((3, n_rows)),
                sizes=np.empty(3, dtype=np.int64),
                columns=np.empty(len(self.n_levels) + 1, dtype=np.int64),
                votes=np.zeros((n_classes, n_rows)),
                falls=np.zeros(len(self.n_levels)),
            ),
            directions=DirectionSpace(
                terms=np.empty(n_terms, dtype=TERM),
                scores=np.empty(n_terms * max_levels),
                size=np.zeros(2, dtype=np.int64),
                candidates=np.empty(n_columns, dtype=np.int64),
                design=np.empty((OUTSIDE + 1, n_rows)),
                gram=np.empty((MAX_TERMS, MAX_TERMS)),
                coefficients=np.empty(MAX_TERMS),
                squares_inside=np.empty(MAX_TERMS),
                squares_outside=np.empty(MAX_TERMS),
                level_weights=np.empty(max_levels),
            ),
            stack=new_row_stack(n_rows, max_levels),
            splits=new_split_space(table, n_classes),
        )

    def _new_evolved(self, space: SearchSpace, n_trees: int) -> Evolved:
        """Return space for some trees, with nodes for two of the largest possible."""
        n_nodes, n_classes = 2 * len(space.fittest.nodes), space.fittest.values.shape[1]
        forest = Forest(
            nodes=np.empty(n_nodes, dtype=NODE),
            values=np.empty((n_nodes, n_classes)),
            weights=np.empty(n_nodes),
            levels=np.empty(n_nodes, dtype=np.int32),
            terms=np.empty(n_trees * len(space.directions.terms), dtype=TERM),
            scores=np.empty(n_trees * len(space.directions.scores)),
            counts=np.empty((n_nodes, n_classes), dtype=np.float32),
            starts=np.zeros(n_trees + 1, dtype=STARTS),
        )
        supports = np.zeros((n_trees, self.search.n_table_columns), dtype=bool)
        return Evolved(forest, supports, np.empty(n_trees))


def _first_trees(forest: Forest, n: int) -> Forest:
    """Return the first trees in arrays of their own."""
    n_nodes, n_levels, n_terms, n_scores = forest.starts[n].tolist()
    return Forest(
        _copy_records(forest.nodes[:n_nodes]),
        forest.values[:n_nodes].copy(),
        forest.weights[:n_nodes].copy(),
        forest.levels[:n_levels].copy(),
        _copy_records(forest.terms[:n_terms]),
        forest.scores[:n_scores].copy(),
        forest.counts[:n_nodes].copy(),
        forest.starts[: n + 1],
    )


def _copy_records(records: np.ndarray) -> np.ndarray:
    # As bytes, or numpy would copy field by field.
    return np.frombuffer(records, np.uint8).copy().view(records.dtype)
