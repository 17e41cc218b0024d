"""The one genetic algorithm. The full search and the budgeted one differ in how they validate."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trees.engine.compile import kernel
from trees.engine.rng import below, by_weight, new_state, uniform


class Population(NamedTuple):
    """Attribute subsets as bit strings."""

    genes: np.ndarray
    fitness: np.ndarray


class Rates(NamedTuple):
    """The chances of crossing a pair, and of flipping a bit."""

    crossover: float
    mutation: float


def evolve(n_genes: int, densities: np.ndarray, rates: Rates, seed: int) -> Iterator[Population]:
    """Yield one generation after another. The caller sets its ``fitness`` before the next.

    There is a founder for each of ``densities``, which holds each attribute with that chance.
    """
    size, state = len(densities), new_state(seed)
    draws = np.random.default_rng(seed).random((size, n_genes))
    genes = draws <= np.maximum(densities, draws.min(axis=1))[:, None]  # none is empty
    parents, children = Population(genes, np.zeros(size)), Population(genes.copy(), np.zeros(size))
    while True:
        yield parents
        breed(parents, children, rates, state)
        parents, children = children, parents


@kernel
def breed(parents: Population, children: Population, rates: Rates, state: np.ndarray) -> None:
    """Make the next generation. Its first member is the fittest parent, unchanged."""
    size, n_genes = parents.genes.shape
    best, least = 0, np.inf
    for i in range(size):
        best = i if parents.fitness[i] > parents.fitness[best] else best
        least = min(least, parents.fitness[i])
    # Fitnesses lie close together, so selection goes by the lead over the least fit.
    chances = children.fitness
    for i in range(size):
        chances[i] = parents.fitness[i] - least + 0.1 * (parents.fitness[best] - least) + 1e-12
    mother = father = best
    point = n_genes
    for i in range(size):
        if i % 2:
            mother, father = by_weight(state, chances), by_weight(state, chances)
            crossed = n_genes > 1 and uniform(state) < rates.crossover
            point = 1 + below(state, n_genes - 1) if crossed else n_genes
        else:
            mother, father = father, mother
        genes, empty = children.genes[i], True
        for j in range(n_genes):
            flipped = i > 0 and uniform(state) < rates.mutation
            genes[j] = parents.genes[mother if j < point else father, j] != flipped
            empty &= not genes[j]
        if empty:
            genes[below(state, n_genes)] = True


@kernel
def fitness_of(
    votes: np.ndarray, labels: np.ndarray, rows: np.ndarray, weights: np.ndarray, brier: bool
) -> float:
    """Return the weighted sum, over ``rows``, of 1 − Brier score / 2 or of being right.

    Their ``votes`` are cleared for the next tree.
    """
    fitness = 0.0
    for i in range(len(rows)):
        row, label = rows[i], labels[rows[i]]
        loss, choice, most = 0.0, 0, 0.0
        for c in range(len(votes)):
            vote, votes[c, row] = votes[c, row], 0.0
            loss += (vote - (c == label)) ** 2
            if vote > most:
                choice, most = c, vote
        fitness += weights[i] * (1.0 - 0.5 * loss if brier else choice == label)
    return fitness
