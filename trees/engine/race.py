"""One generation of the budgeted search: each individual grows one tree on a bag."""

import math
from typing import NamedTuple

import numpy as np

from trees.engine.compile import kernel, routine
from trees.engine.directions import Directions
from trees.engine.genetics import Population, fitness_of
from trees.engine.growth import grow
from trees.engine.layout import DONE, N_LEVELS, N_NODES, Growth, Pile, Scan, Table, Tree
from trees.engine.routing import load
from trees.engine.traversal import estimate, pour

GROWN, JUDGES, ALL = range(3)


class Track(NamedTuple):
    """Room for a race. ``rows``, ``weights`` and ``sizes`` have a row for each part of the bag."""

    rows: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray
    columns: np.ndarray
    votes: np.ndarray
    values: np.ndarray
    node_weights: np.ndarray
    used: np.ndarray
    K: np.ndarray


@kernel
def divide(bag: tuple, source: tuple, labels: np.ndarray, track: Track) -> None:
    """List a bag's three parts, each weighted to the bag's class masses."""
    rows, draws, masses = bag
    all_labels, all_weights = source
    K = track.K
    for i in range(len(rows)):
        labels[i] = all_labels[rows[i]]
    for part in range(3):
        n = position = 0
        for c in range(len(masses)):
            first, weight = n, 0.0
            while position < len(rows) and labels[position] == c:
                drawn = draws[position] > 0
                if part == ALL:
                    take = drawn or K[0] > 0
                else:
                    take = drawn == (part == GROWN) and n - first < K[1]
                if take:
                    track.rows[part, n] = position
                    track.weights[part, n] = all_weights[rows[position]] * (max(draws[position], 1) if K[2] else 1.0)
                    weight += track.weights[part, n]
                    n += 1
                position += 1
            for i in range(first, n):
                track.weights[part, i] *= masses[c] / weight
        track.sizes[part] = n


@routine
def _part(track: Track, part: int) -> tuple[np.ndarray, np.ndarray]:
    return track.rows[part, : track.sizes[part]], track.weights[part, : track.sizes[part]]


@kernel
def race(
    table: Table,
    growth: Growth,
    population: Population,
    trees: tuple[Tree, Tree],
    room: tuple[Track, Pile, Scan],
    state: np.ndarray,
) -> bool:
    """Set each individual's fitness, and leave the fittest one's tree in ``trees[1]``."""
    (track, pile, scan), (rival, winner) = room, trees
    K = track.K
    size, best = len(population.genes), 0
    for turn in range(size + 1):
        final = turn == size
        i, tree = (best, winner) if final else (turn, rival)
        if not final and size == 1:
            winner.size[N_NODES] = winner.size[N_LEVELS] = 0
            continue
        n = 0
        for column in range(len(table.values)):
            track.columns[n] = column
            n += population.genes[i, column]
        if not final or K[0] == 2:
            tree.size[N_NODES] = tree.size[N_LEVELS] = 0
        rows, weights = _part(track, ALL if final else GROWN)
        load(pile, rows, weights, 0)
        settings = Growth(
            growth.criterion, growth.alpha, growth.min_leaf_weight, growth.max_depth if final else int(K[7]), False, True,
            max(1, int((K[3] if final else K[8]) * math.sqrt(n) + 0.5)), growth.softness if final or K[4] else 0.0, 2,
        )
        attributes = track.columns[:n], population.roots[i : i + int(K[9])]
        if grow(table, settings, attributes, tree, pile, scan, state) != DONE:
            return False
        estimate(tree, K[5] if final else K[6], track.values, track.node_weights)
        if final:
            break
        rows, weights = _part(track, JUDGES)
        load(pile, rows, weights, 0)
        for j in range(len(rows)):
            pile.weights[j] = 1.0
        flat = tree.nodes, tree.levels, track.values
        if not pour(flat, table.values, pile, track.votes, track.votes[:0], 0):
            return False
        population.fitness[i] = fitness_of(track.votes, table.labels, rows, weights, True)
        if i == 0 or population.fitness[i] > population.fitness[best]:
            best = i
            for j in range(tree.size[N_NODES]):
                winner.nodes[j] = tree.nodes[j]
            for j in range(tree.size[N_LEVELS]):
                winner.levels[j] = tree.levels[j]
            winner.size[N_NODES], winner.size[N_LEVELS] = tree.size[N_NODES], tree.size[N_LEVELS]
    return True


@kernel
def drop_unused(tree: Tree, n_columns: int, directions: Directions, used: np.ndarray) -> None:
    """Forget the terms of constructed attributes that a tree does not test."""
    for slot in range(len(used)):
        used[slot] = False
    for i in range(tree.size[N_NODES]):
        if tree.nodes[i]["column"] >= n_columns:
            used[tree.nodes[i]["column"] - n_columns] = True
    n = 0
    for t in range(directions.size[0]):
        if used[directions.terms[t]["attribute"]]:
            directions.terms[n] = directions.terms[t]
            n += 1
    directions.size[0] = n
