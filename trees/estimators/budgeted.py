"""GA+RGDT on a budget: one generation for each bag, and one tree for each individual."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from trees.data.training import Training
from trees.engine.records import GAIN, TERM, Growth
from trees.engine.rng import new_state
from trees.engine.searching.directions import (
    MAX_TERMS,
    N_TERMS,
    OUTSIDE,
    Directions,
    fit_directions,
)
from trees.engine.searching.evolution import evolve
from trees.engine.searching.generation import GROWN, Recipe, Track, divide, drop_unused, learn, race
from trees.engine.searching.genetics import Population, Rates
from trees.engine.workspace import enlarged, new_pile, new_scan, new_tree, unranked_table
from trees.estimators.guided import GARGDTClassifier
from trees.model.forest import FlatTree, copy_records

MAX_DEPTH = 64


class Bag(NamedTuple):
    """Rows of a training set for one tree: by class, and at random within a class.

    ``draws`` tells how often each was drawn; those with 0 are spare, to judge trees with. The rows
    of class c are weighted to sum to ``masses[c]``.
    """

    training: Training
    rows: np.ndarray
    draws: np.ndarray
    masses: np.ndarray
    alpha: float


class Winner(NamedTuple):
    """A generation's fittest individual: its tree, its columns and its fitness."""

    tree: FlatTree
    support: np.ndarray
    fitness: float


class BudgetedGARGDTClassifier(GARGDTClassifier):
    """GA+RGDT at the cost of a few random trees: the default member of BEAT and UBEAT.

    In an ensemble each bag is one generation, whose fittest tree becomes a member. An individual
    grows one tree with random cuts, under a random root from its subset, and is judged by its Brier
    score on the bag's spare rows. Fitted alone, this keeps the winner of its last generation.

    Parameters
    ----------
    population_size, crossover_rate, mutation_rate, root_guided, alpha, softness : as for
        ``GARGDTClassifier``. A population of 1 switches the search off.
    shrinkage : a factor on the shrinkage, which each generation sets from its trees' loss.
    n_generations : when fitted alone.
    max_constructed : the most attributes to construct for a bag, never over three for every four
        columns. They are ridge directions and gaps between two columns, in turn.
    """

    def __init__(
        self,
        *,
        population_size: int = 5,
        n_generations: int = 10,
        crossover_rate: float = 0.6,
        mutation_rate: float = 0.05,
        root_guided: bool = True,
        max_constructed: int = 6,
        alpha: float = 1.0,
        softness: float = 0.85,
        shrinkage: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.population_size = population_size
        self.n_generations = n_generations
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.root_guided = root_guided
        self.max_constructed = max_constructed
        self.alpha = alpha
        self.softness = softness
        self.shrinkage = shrinkage
        self.random_state = random_state

    def plant(
        self, training: Training, rows: np.ndarray, weights: np.ndarray, seed: int
    ) -> FlatTree:
        rng = np.random.default_rng(seed)
        masses = np.bincount(training.labels[rows], weights, len(training.classes))
        rows = training.in_class_order(rng.permutation(rows))
        bags = (
            Bag(
                training,
                rows,
                (training.folds(rows, 3, rng) < 2).astype(np.int64),
                masses,
                self.alpha,
            )
            for _ in range(self.n_generations)
        )
        winners = list(self.winners(bags, training.schema.n_levels, seed))
        self.support_ = winners[-1].support
        self.fitness_history_ = np.array([winner.fitness for winner in winners]) / masses.sum()
        return winners[-1].tree

    def winners(self, bags: Iterable[Bag], n_levels: np.ndarray, seed: int) -> Iterator[Winner]:
        """Yield the fittest tree of each bag, while one population evolves from bag to bag."""
        n_columns = len(n_levels)
        n_levels = np.append(
            n_levels, np.zeros(min(self.max_constructed, 3 * n_columns // 4), np.int32)
        )
        rates = Rates(float(self.crossover_rate), float(self.mutation_rate))
        search = evolve(len(n_levels), np.ones(self.population_size), rates, seed)
        state, merit, room = new_state(seed + 1), np.zeros(n_columns), None
        recipe = cache(self._recipe)
        for bag, population in zip(bags, search, strict=False):
            if room is None or room.n_rows < len(bag.rows):
                room = _Room(len(bag.rows) * 5 // 4, n_levels, n_columns, len(bag.masses))
            best = room.race(bag, recipe(float(bag.alpha)), population, state)
            support, fitness = population.genes[best, :n_columns].copy(), population.fitness[best]
            if self.population_size > 1:
                learn(population, room.track, room.terms(), merit, state)
            yield Winner(room.winner(), support, fitness)

    def _recipe(self, alpha: float) -> Recipe:
        softness = float(self.softness)
        return Recipe(
            rivals=Growth(GAIN, alpha, 0.0, MAX_DEPTH),
            extended=Growth(GAIN, alpha, 0.0, MAX_DEPTH, softness=softness, breadth=2.0),
            regrown=Growth(GAIN, alpha, 0.0, MAX_DEPTH, softness=softness, breadth=3.0),
            root_guided=bool(self.root_guided),
            shrinkage=float(self.shrinkage),
        )


class _Room:
    """The arrays for a run of generations, on bags of up to ``n_rows`` rows."""

    def __init__(self, n_rows: int, n_levels: np.ndarray, n_columns: int, n_classes: int) -> None:
        self.n_rows, self.n_columns = n_rows, n_columns
        max_levels, n_constructed = int(n_levels.max()), len(n_levels) - n_columns
        self.table = unranked_table(n_rows | 8, n_levels)
        shape = 2 * n_rows + 2, n_classes, max_levels
        self.trees = new_tree(*shape), new_tree(*shape)
        self.pile, self.scan = new_pile(n_rows, max_levels), new_scan(self.table, n_classes)
        self.track = Track(
            rows=np.empty((3, n_rows), dtype=np.uint32),
            weights=np.empty((3, n_rows)),
            sizes=np.empty(3, dtype=np.int64),
            columns=np.empty(len(n_levels) + 1, dtype=np.int64),
            votes=np.zeros((n_classes, n_rows)),
            falls=np.zeros(len(n_levels)),
        )
        self.directions = Directions(
            terms=np.empty(n_constructed * MAX_TERMS, dtype=TERM),
            scores=np.empty(n_constructed * MAX_TERMS * max_levels),
            size=np.zeros(2, dtype=np.int64),
            candidates=np.empty(n_columns, dtype=np.int64),
            design=np.empty((OUTSIDE + 1, n_rows)),
            gram=np.empty((MAX_TERMS, MAX_TERMS)),
            vectors=np.empty((2, MAX_TERMS)),
            level_weights=np.empty(max_levels),
        )

    def race(self, bag: Bag, recipe: Recipe, population: Population, state: np.ndarray) -> int:
        """Run one generation; return the fittest individual."""
        table, track, source = self.table, self.track, bag.training
        source.matrix.copy_rows(bag.rows, table.values)
        divide(
            (bag.rows, bag.draws, bag.masses), (source.labels, source.weights), table.labels, track
        )
        n = track.sizes[GROWN]
        sample = track.rows[GROWN, :n], track.weights[GROWN, :n]
        fit_directions(table, sample, len(bag.rows), population.genes[0], self.directions, state)
        while (
            best := race(
                table, recipe, population, self.trees, (track, self.pile, self.scan), state
            )
        ) < 0:
            self.trees = enlarged(self.trees[0]), enlarged(self.trees[1])
            self.pile = enlarged(self.pile)
            track.votes[:] = 0.0
        return best

    def terms(self) -> np.ndarray:
        """Return the terms of this generation's constructed attributes."""
        return self.directions.terms[: self.directions.size[N_TERMS]]

    def winner(self) -> FlatTree:
        """Return the fittest tree in arrays of its own."""
        tree = self.trees[1]
        drop_unused(tree, self.n_columns, self.directions)
        (n_nodes, n_levels), (_, n_scores) = tree.size.tolist(), self.directions.size.tolist()
        return FlatTree(
            copy_records(tree.nodes[:n_nodes]),
            tree.values[:n_nodes].copy(),
            tree.weights[:n_nodes].copy(),
            tree.levels[:n_levels].copy(),
            copy_records(self.terms()),
            self.directions.scores[:n_scores].copy(),
        )
