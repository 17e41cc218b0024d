"""The one genetic algorithm. The full search and the budgeted one differ in how they judge."""

from collections.abc import Iterator

import numpy as np

from trees.engine import chance
from trees.engine.genetics import Population, Rates, breed


def evolve(n_genes: int, size: int, rates: Rates, density: float, seed: int) -> Iterator[Population]:
    """Yield one generation after another. The caller sets its ``fitness`` before the next.

    Each attribute is in a founder's subset with the chance ``density``.
    """
    rng, state = np.random.default_rng(seed), chance.new_state(seed)
    genes, roots = rng.random((size, n_genes)) < density, rng.integers(n_genes, size=size)
    genes[np.arange(size), roots] = True
    parents = Population(genes, roots, np.zeros(size))
    children = Population(genes.copy(), roots.copy(), np.zeros(size))
    while True:
        yield parents
        breed(parents, children, rates, state)
        parents, children = children, parents
