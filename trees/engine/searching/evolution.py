"""The one genetic algorithm. The full search and the budgeted one differ in how they judge."""

from collections.abc import Iterator

import numpy as np

from trees.engine.rng import new_state
from trees.engine.searching.genetics import Population, Rates, breed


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
