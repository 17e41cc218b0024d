"""The genetic search among first-order aggregates: their paths, conditions, windows and functions.

All parts of a model, and all its inner folds, share the columns that are found. So an aggregate's
fitness is the least that it shows with any one fold left out, and it must be beyond chance even so:
no fold's labels can bring in a column that the others would not have chosen.
"""

from typing import Any

import numpy as np

from ensembles.aggregates.spaces import Space
from ensembles.attributes.evolution import GeneticSearch
from ensembles.attributes.residuals import HeldOutRisks
from trees.engine.searching.residuals import ResidualRows
from trees.logic.flattening import Attribute

PART_COST = 0.93  # for each condition or match


class AggregateSearch(GeneticSearch[Attribute]):
    """``held_out.rows`` are positions among the examples of ``space``."""

    population_size, n_generations = 30, 8

    def __init__(self, held_out: HeldOutRisks, space: Space[Attribute]) -> None:
        super().__init__(held_out)
        self.space, self.examples = space, held_out.rows

    def run(
        self, founders: list[Attribute], known: list[Attribute], rng: np.random.Generator
    ) -> list[Attribute]:
        """Return the aggregates to add to those that are ``known``."""
        population = self._fittest(founders, 0)
        least = self._least_gain(len(founders) + self.population_size * self.n_generations)
        # Breeding may take a promising founder past the bar, but would only dress up noise.
        if not population or self.gains[population[0]][0] < least / 2:
            return []
        self._evolve(population, 0, rng)
        new = [each for each in self.gains if each not in known]
        new.sort(key=lambda each: -self.gains[each][0])
        return self._select(new[: 3 * self.population_size], 0, least)

    def _values(self, attribute: Attribute) -> np.ndarray:
        return np.asarray(self.space.values(attribute)[self.examples])

    def _cost(self, attribute: Any) -> float:
        return float(PART_COST ** (attribute.size - 1))

    def _children(
        self, parents: list[tuple[Attribute, Attribute]], split: int, rng: np.random.Generator
    ) -> list[Attribute]:
        children = (self.space.child(*pair, rng) for pair in parents)
        return [child for child in children if child is not None]

    def _measure(self, values: np.ndarray, rows: ResidualRows | None = None) -> np.ndarray:
        return np.asarray(super()._measure(values, rows).min(axis=1, keepdims=True))
