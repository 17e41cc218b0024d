"""The budgeted search of one population: a generation for each bag, whose fittest tree is kept."""

from typing import NamedTuple

import numpy as np

from trees.engine.compile import kernel, routine
from trees.engine.inputs import Matrix, TrainingTable
from trees.engine.predicting.traversal import gather
from trees.engine.searching.directions import N_SCORES, N_TERMS, DirectionSpace, fit_directions
from trees.engine.searching.generation import (
    GROWING,
    BagRows,
    BagSpace,
    GenerationSettings,
    divide_bag,
    mutate_by_merit,
    run_generation,
)
from trees.engine.searching.genetics import Population, Rates, breed
from trees.engine.splitting.gaps import set_gap_charges
from trees.engine.tree import LEAF, N_LEVELS, N_NODES, Forest, GrowingTree
from trees.engine.workspace import RowStack, SplitSpace


class Search(NamedTuple):
    """What a population carries from one bag to the next."""

    columns: np.ndarray  # of the whole table, which its genes stand for; constructed ones follow
    n_table_columns: int
    parents: Population
    children: Population
    rates: Rates
    merit: np.ndarray
    state: np.ndarray


class SearchSpace(NamedTuple):
    """Space for a generation. ``places`` are the rows of ``table`` that take the bag's columns."""

    table: TrainingTable
    places: np.ndarray
    candidate: GrowingTree
    fittest: GrowingTree
    bag: BagSpace
    directions: DirectionSpace
    stack: RowStack
    splits: SplitSpace


class Evolved(NamedTuple):
    """Each generation's fittest individual: its tree, its subset of the columns and its fitness."""

    forest: Forest
    supports: np.ndarray
    fitness: np.ndarray


@kernel
def run_generations(
    X: Matrix,
    bags: BagRows,
    settings: GenerationSettings,
    search: Search,
    space: SearchSpace,
    evolved: Evolved,
) -> tuple[int, bool]:
    """Run a generation on each bag while ``evolved`` has room for the largest possible tree.

    Returns how many were run, and whether the next one found ``space`` too small.
    """
    table, places, candidate, fittest, bag, directions, stack, splits = space
    population, state, forest = search.parents, search.state, evolved.forest
    for t in range(len(bags.alphas)):
        start = forest.starts[t]
        if start["nodes"] + len(fittest.nodes) > len(forest.nodes):
            return t, False
        rows = bags.rows[bags.starts[t] : bags.starts[t + 1]]
        gather(X, rows, search.columns, places, table.values)
        divide_bag(bags, t, table.labels, bag)
        own, labels = table.values[: len(places)], table.labels[: len(rows)]
        set_gap_charges(own, splits.class_start, labels, splits.lanes.gap_charges)
        n = bag.sizes[GROWING]
        growing, weights = bag.rows[GROWING, :n], bag.weights[GROWING, :n]
        fit_directions(table, growing, weights, len(rows), population.genes[0], directions, state)
        alpha = bags.alphas[t]
        best = run_generation(
            table, settings, alpha, population, candidate, fittest, bag, stack, splits, state
        )
        if best < 0:
            return t, True
        evolved.fitness[t] = population.fitness[best]
        for j in range(len(search.columns)):
            evolved.supports[t, search.columns[j]] = population.genes[best, j]
        _append(fittest, directions, search, forest, t)
        if len(population.genes) > 1:
            terms = directions.terms[: directions.size[N_TERMS]]
            mutate_by_merit(population, bag, terms, search.merit, state)
        breed(population, search.children, search.rates, state)
        for i in range(len(population.genes)):
            for j in range(population.genes.shape[1]):
                population.genes[i, j] = search.children.genes[i, j]
    return len(bags.alphas), False


@routine
def _append(
    tree: GrowingTree, directions: DirectionSpace, search: Search, forest: Forest, t: int
) -> None:
    """Make a tree the forest's next, on the whole table's columns, with the terms that it tests."""
    start, stop, n_columns = forest.starts[t], forest.starts[t + 1], len(search.columns)
    tested = 0  # a bit for each constructed attribute
    for i in range(tree.size[N_NODES]):
        at, column = start["nodes"] + i, tree.nodes[i]["column"]
        forest.nodes[at], forest.weights[at] = tree.nodes[i], tree.weights[i]
        for c in range(tree.values.shape[1]):
            forest.values[at, c], forest.counts[at, c] = tree.values[i, c], tree.counts[i, c]
        if column >= n_columns:
            tested |= 1 << (column - n_columns)
            forest.nodes[at]["column"] = search.n_table_columns + column - n_columns
        elif tree.nodes[i]["kind"] != LEAF:
            forest.nodes[at]["column"] = search.columns[column]
    for i in range(tree.size[N_LEVELS]):
        forest.levels[start["levels"] + i] = tree.levels[i]
    for i in range(directions.size[N_SCORES]):
        forest.scores[start["scores"] + i] = directions.scores[i]
    at = start["terms"]
    for i in range(directions.size[N_TERMS]):
        term = directions.terms[i]
        if (tested >> term["attribute"]) & 1:
            forest.terms[at] = term
            forest.terms[at]["column"] = search.columns[term["column"]]
            at += 1
    stop["nodes"] = start["nodes"] + tree.size[N_NODES]
    stop["levels"] = start["levels"] + tree.size[N_LEVELS]
    stop["terms"], stop["scores"] = at, start["scores"] + directions.size[N_SCORES]
