"""GA+RGDT on a budget: one generation for each bag, and one tree for each individual."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from trees.engine import chance
from trees.engine.directions import MAX_TERMS, Directions, fit_directions
from trees.engine.genetics import Rates
from trees.engine.layout import GAIN, N_LEVELS, N_NODES, TERM, Growth
from trees.engine.race import GROWN, Track, divide, drop_unused, race
from trees.evolution import evolve
from trees.forest import FlatTree, Matrix, copy_records
from trees.guided import GARGDTClassifier
from trees.training import Training
from trees.workspace import enlarged, new_pile, new_scan, new_tree, unranked_table

P = dict(extend=1, race_rows=1000, boot=1, cuts=1.0, soft_judge=0, shrink=0.0, race_shrink=1.0, race_depth=60, race_cuts=1.0,
    root=1, any_column=0, t_lin=12, t_quad=8, t_near=8, t_gap=12, pen_hi=0.0, pen_range=3.0, k17=0, k18=0, k19=0, k20=0, k21=0, k22=0, k23=0,
    kinds=(0, 0, 0, 0), density=0.7, root_mutation=0.5, mutation=0.05, pop=5, soft=0.6, lineages=5, ratio=20, draws=1.0, spare=0.5, cap=8000, min_leaf=1e-9)


class Bag(NamedTuple):
    """Rows of a training set, in class order, for one tree.

    ``draws`` tells how often each was drawn; those with 0 are spare, to judge trees with. The rows
    of class c are weighted to sum to ``masses[c]``.
    """

    training: Training
    rows: np.ndarray
    draws: np.ndarray
    masses: np.ndarray
    alpha: float


class Winner(NamedTuple):
    """A generation's fittest individual."""

    tree: FlatTree
    support: np.ndarray
    fitness: float


class BudgetedGARGDTClassifier(GARGDTClassifier):
    def __init__(self, *, random_state: Any = None) -> None:
        self.random_state = random_state

    def winners(self, bags: Iterable[Bag], n_levels: np.ndarray, seed: int) -> Iterator[Winner]:
        """Yield the fittest tree of each bag, while one population evolves from bag to bag."""
        n_columns, kinds = len(n_levels), np.array(P["kinds"], dtype=np.int64)
        rates = Rates(0.6, P["mutation"], P["root_mutation"])
        search = evolve(n_columns + len(kinds), P["pop"], rates, P["density"], seed)
        state, room = chance.new_state(seed + 1), None
        for bag, population in zip(bags, search, strict=False):
            if room is None or room.n_rows < len(bag.rows):
                room = _Room(len(bag.rows) * 5 // 4, n_levels, len(bag.masses), kinds)
            growth = Growth(GAIN, bag.alpha, P["min_leaf"], 64, False, True, 1, P["soft"])
            tree = room.run(bag, growth, population, state)
            best = population.fitness.argmax()
            yield Winner(tree, population.genes[best, :n_columns].copy(), population.fitness[best])


class _Room:
    def __init__(self, n_rows: int, n_levels: np.ndarray, n_classes: int, kinds: np.ndarray) -> None:
        self.n_rows, self.n_columns, max_levels = n_rows, len(n_levels), int(n_levels.max())
        K = np.array(list(P.values())[:24], dtype=float)
        self.table = unranked_table(n_rows | 8, np.append(n_levels, 0 * kinds).astype(np.int32))
        self.trees = tuple(new_tree(2 * n_rows + 2, n_classes, max_levels) for _ in range(2))
        self.pile, self.scan = new_pile(n_rows, max_levels), new_scan(self.table, n_classes)
        self.track = Track(
            rows=np.empty((3, n_rows), dtype=np.uint32),
            weights=np.empty((3, n_rows)),
            sizes=np.empty(3, dtype=np.int64),
            columns=np.empty(len(self.table.values), dtype=np.int64),
            votes=np.zeros((n_classes, n_rows)),
            values=np.empty(self.trees[0].counts.shape),
            node_weights=np.empty(len(self.trees[0].nodes)),
            used=np.empty(len(kinds), dtype=bool),
            K=K,
        )
        self.directions = Directions(
            kinds=kinds,
            terms=np.empty(len(kinds) * MAX_TERMS, dtype=TERM),
            scores=np.empty(len(kinds) * int(np.sort(n_levels)[-MAX_TERMS:].sum())),
            size=np.zeros(2, dtype=np.int64),
            candidates=np.empty(self.n_columns, dtype=np.int64),
            design=np.empty((2 * MAX_TERMS + 6, max(n_rows, MAX_TERMS))),
            gram=np.empty((2 * MAX_TERMS, 2 * MAX_TERMS)),
            vector=np.empty(2 * MAX_TERMS),
            level_weights=np.empty(max_levels),
            K=K,
        )

    def run(self, bag: Bag, growth: Growth, population: Any, state: np.ndarray) -> FlatTree:
        table, track, directions, source = self.table, self.track, self.directions, bag.training
        source.matrix.copy_rows(bag.rows, table.values)
        divide((bag.rows, bag.draws, bag.masses), (source.labels, source.weights), table.labels, track)
        n = track.sizes[GROWN]
        sample = track.rows[GROWN, :n], track.weights[GROWN, :n]
        fit_directions(table, sample, len(bag.rows), population.genes[0], directions, state)
        while not race(table, growth, population, self.trees, (track, self.pile, self.scan), state):
            self.trees, self.pile = tuple(map(enlarged, self.trees)), enlarged(self.pile)
            n_nodes, n_classes = self.trees[0].counts.shape
            self.track = track = track._replace(values=np.empty((n_nodes, n_classes)), node_weights=np.empty(n_nodes))
            track.votes[:] = 0
        winner = self.trees[1]
        drop_unused(winner, self.n_columns, directions, track.used)
        n_nodes, n_levels = winner.size.tolist()
        n_terms, n_scores = directions.size.tolist()
        return FlatTree(
            copy_records(winner.nodes[:n_nodes]),
            track.values[:n_nodes].copy(),
            track.node_weights[:n_nodes].copy(),
            winner.levels[:n_levels].copy(),
            copy_records(directions.terms[:n_terms]),
            directions.scores[:n_scores].copy(),
        )
