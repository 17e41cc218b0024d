"""One generation of the budgeted search: each individual grows one tree on a bag."""

from typing import NamedTuple

import numpy as np

from trees.engine.compile import kernel, routine
from trees.engine.growing.growth import grow
from trees.engine.predicting.traversal import estimate, pour
from trees.engine.records import DONE, N_LEVELS, N_NODES, Growth, Pile, Scan, Table, Tree
from trees.engine.rng import below, uniform
from trees.engine.routing import load
from trees.engine.searching.directions import N_TERMS, Directions
from trees.engine.searching.genetics import Population, fitness_of
from trees.engine.splitting.criteria import total

GROWN, JUDGES, ALL = range(3)
RACE_ROWS = 300  # of one class, to grow the rivals on and again to judge them
RACE_SHRINKAGE = 3.0  # a single tree is judged, and needs more than a member of a forest
# A winner is shrunk by so much for each unit of its weight, up to a cap. The cap rises from the
# least to the most with the fourth power of the rivals' loss, as a share of the loss by chance.
SHRINKAGE_PER_WEIGHT, LEAST_CAP, MOST_CAP = 0.012, 0.7, 12.0
# Soft thresholds are slow to score, and many rows place a threshold well. Past either: all hard.
MAX_SOFT_ROWS, MAX_SOFT_NODES = 4000, 1000
# A column is weak if it has under WEAK of the merit of the best three. The bar falls once a bag has
# over AMPLE rows for each column: a tree can then sort them out by itself. A few weak columns do no
# harm, so the chance of dropping one nears DROP only when there are more than MANY.
WEAK, AMPLE, DROP, MANY = 0.3, 30, 0.35, 20


class Recipe(NamedTuple):
    """How the rivals are grown, how a winner is, and how one that did not see the whole bag is."""

    rivals: Growth
    extended: Growth
    regrown: Growth
    root_guided: bool
    shrinkage: float  # a factor on the amount that the race suggests


class Track(NamedTuple):
    """Room for a race. ``rows``, ``weights`` and ``sizes`` have a row for each part of the bag."""

    rows: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray
    columns: np.ndarray
    votes: np.ndarray
    falls: np.ndarray  # in impurity, at each attribute's tests in this generation


@kernel
def divide(bag: tuple, source: tuple, labels: np.ndarray, track: Track) -> None:
    """List a bag's three parts, each weighted to the bag's class masses."""
    (rows, draws, masses), (all_labels, all_weights) = bag, source
    for i in range(len(rows)):
        labels[i] = all_labels[rows[i]]
    for part in range(3):
        n = at = 0
        for c in range(len(masses)):
            first, weight = n, 0.0
            while at < len(rows) and labels[at] == c:
                if part == ALL or ((draws[at] > 0) == (part == GROWN) and n - first < RACE_ROWS):
                    track.rows[part, n], track.weights[part, n] = at, all_weights[rows[at]]
                    weight += track.weights[part, n]
                    n += 1
                at += 1
            for i in range(first, n):
                track.weights[part, i] *= masses[c] / weight
        track.sizes[part] = n


@kernel
def race(
    table: Table,
    recipe: Recipe,
    population: Population,
    trees: tuple[Tree, Tree],
    room: tuple[Track, Pile, Scan],
    state: np.ndarray,
) -> int:
    """Set each individual's fitness, and return the fittest, or −1 if out of room.

    Its tree is left in ``trees[1]``, grown on with the whole bag, judges included.
    """
    (track, pile, scan), (rival, winner) = room, trees
    best, size = 0, len(population.genes)
    for i in range(size):
        rival.size[N_NODES] = rival.size[N_LEVELS] = 0
        _load(pile, track, GROWN)
        attributes = _attributes(population.genes[i], recipe.root_guided, track.columns, state)
        if grow(table, recipe.rivals, attributes, rival, pile, scan, state, None) != DONE:
            return -1
        estimate(rival, RACE_SHRINKAGE)
        _add_falls(rival, track.falls)
        rows, weights = _load(pile, track, JUDGES)
        for j in range(len(rows)):
            pile.weights[j] = 1.0
        flat, no_credit = (rival.nodes, rival.levels, rival.values), track.votes[:0]
        if not pour(flat, table.values, pile, track.votes, no_credit, len(no_credit)):
            return -1
        population.fitness[i] = fitness_of(track.votes, table.labels, rows, weights, True)
        if i == 0 or population.fitness[i] > population.fitness[best]:
            best = i
            _copy_tests(rival, winner)
    growth = recipe.extended
    attributes = _attributes(population.genes[best], recipe.root_guided, track.columns, state)
    if track.sizes[GROWN] + track.sizes[JUDGES] < track.sizes[ALL]:  # only its root is kept
        if winner.size[N_NODES] > 1:
            track.columns[-1] = winner.nodes[0]["column"]
        growth, winner.size[N_NODES], winner.size[N_LEVELS] = recipe.regrown, 0, 0
    _load(pile, track, ALL)
    if grow(table, growth, attributes, winner, pile, scan, state, None) != DONE:
        return -1
    if track.sizes[ALL] > MAX_SOFT_ROWS or winner.size[N_NODES] > MAX_SOFT_NODES:
        _harden(winner.nodes[: winner.size[N_NODES]])
    judges = track.weights[JUDGES, : track.sizes[JUDGES]]
    estimate(winner, recipe.shrinkage * _shrinkage(winner.counts[0], judges, population.fitness))
    return best


@routine
def _shrinkage(masses: np.ndarray, judges: np.ndarray, fitness: np.ndarray) -> float:
    """Return how much to shrink a winner: the noisier the labels proved, the more."""
    weight, at_chance = total(masses), 1e-300
    for c in range(len(masses)):
        at_chance += 0.5 * masses[c] * (1.0 - masses[c] / weight)
    loss = total(judges) - total(fitness) / len(fitness)
    cap = LEAST_CAP + (MOST_CAP - LEAST_CAP) * min(loss / at_chance, 1.0) ** 4
    return min(SHRINKAGE_PER_WEIGHT * weight, cap)


@routine
def _load(pile: Pile, track: Track, part: int) -> tuple[np.ndarray, np.ndarray]:
    rows, weights = track.rows[part, : track.sizes[part]], track.weights[part, : track.sizes[part]]
    load(pile, rows, weights, part)
    return rows, weights


@routine
def _attributes(genes: np.ndarray, guided: bool, columns: np.ndarray, state: np.ndarray) -> tuple:
    """Return a subset's attributes and, if ``guided``, a random one of them for the root."""
    n, last = 0, len(genes)
    for column in range(last):
        columns[n] = column
        n += genes[column]
    columns[last] = columns[below(state, n)]
    return columns[:n], columns[last : last + guided]


@routine
def _copy_tests(tree: Tree, copy: Tree) -> None:
    for i in range(tree.size[N_NODES]):
        copy.nodes[i] = tree.nodes[i]
    for i in range(tree.size[N_LEVELS]):
        copy.levels[i] = tree.levels[i]
    copy.size[N_NODES], copy.size[N_LEVELS] = tree.size[N_NODES], tree.size[N_LEVELS]


@routine
def _harden(nodes: np.ndarray) -> None:
    """Make every test send each row one way."""
    for i in range(len(nodes)):
        first, nodes[i]["band"] = nodes[i]["first_child"], 0.0
        if first:
            nodes[first]["share"] = nodes[first]["share"] > 0.5
            nodes[first + 1]["share"] = 1.0 - nodes[first]["share"]


@routine
def _add_falls(tree: Tree, falls: np.ndarray) -> None:
    """Credit each attribute with the fall in impurity at its tests, but for the small nodes'."""
    for parent in range(tree.size[N_NODES]):
        test = tree.nodes[parent]
        for child in range(test["first_child"], test["first_child"] + test["n_children"]):
            if tree.weights[child] > 0.05 * tree.weights[0]:
                for c in range(tree.values.shape[1]):
                    move = tree.values[child, c] - tree.values[parent, c]
                    falls[test["column"]] += tree.weights[child] * move * move


@kernel
def learn(
    population: Population,
    track: Track,
    terms: np.ndarray,
    merit: np.ndarray,
    state: np.ndarray,
) -> None:
    """Let the individuals keep what their trees have shown: a mutation that is not blind.

    Ten generations are too few for selection alone to weed out dozens of useless columns.
    """
    n_columns, falls = len(merit), track.falls
    for slot in range(n_columns, len(falls)):
        whole = 1e-300
        for t in range(len(terms)):
            whole += abs(terms[t]["factor"]) * (terms[t]["attribute"] == slot - n_columns)
        for t in range(len(terms)):
            if terms[t]["attribute"] == slot - n_columns:
                falls[terms[t]["column"]] += falls[slot] * abs(terms[t]["factor"]) / whole
        falls[slot] = 0.0
    first = second = third = 0.0
    for column in range(n_columns):
        merit[column], falls[column] = merit[column] + falls[column], 0.0
        third = max(third, min(second, merit[column]))
        second = max(second, min(first, merit[column]))
        first = max(first, merit[column])
    scarcity = min(AMPLE * n_columns / track.sizes[ALL], 1.0) ** 0.5
    bar, n_weak = WEAK * scarcity * (first + second + third) / 3.0, 0
    for column in range(n_columns):
        n_weak += merit[column] < bar
    chance = DROP * (n_weak / (n_weak + MANY)) ** 2
    for column in range(n_columns):
        for i in range(len(population.genes)):
            kept = population.genes[i, column] and uniform(state) >= chance
            population.genes[i, column] = kept or merit[column] >= bar


@kernel
def drop_unused(tree: Tree, n_columns: int, directions: Directions) -> None:
    """Forget the terms of the constructed attributes that a tree does not test."""
    used = 0
    for i in range(tree.size[N_NODES]):
        if tree.nodes[i]["column"] >= n_columns:
            used |= 1 << (tree.nodes[i]["column"] - n_columns)
    n = 0
    for t in range(directions.size[N_TERMS]):
        directions.terms[n] = directions.terms[t]
        n += (used >> directions.terms[t]["attribute"]) & 1
    directions.size[N_TERMS] = n
