"""The genetic search for attributes, whatever they are made of.

An attribute's fitness is the χ² of a model's held-out residuals over its bins. A parent wins a
tournament of two, and the fittest stay. What is kept is beyond chance, given all that were tried.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

import numpy as np
from scipy.special import chdtri

from ensembles.attributes.residuals import HeldOutRisks
from trees.engine.searching.residuals import RIDGE, BinSums, ResidualRows, chi_squares

N_BINS = 12
N_FOR_EDGES = 192  # rows
FALSE_DISCOVERY = 0.02  # the chance that any of the attributes tried passes on pure noise
MAX_KEPT = 6

Attribute = TypeVar("Attribute", bound=Hashable)


class GeneticSearch(ABC, Generic[Attribute]):
    """One search on one model's residuals. A split's gains come from its training folds."""

    population_size: int
    n_generations: int

    def __init__(self, held_out: HeldOutRisks) -> None:
        self.rows = ResidualRows(
            held_out.folds, held_out.residuals, held_out.variances, held_out.usable
        )
        sums = np.empty((2, len(held_out.usable), N_BINS + 1))
        self.sums = BinSums(np.empty(len(held_out.rows), np.uint8), *sums)
        self.gains: dict[Attribute, np.ndarray] = {}

    @abstractmethod
    def _values(self, attribute: Attribute) -> np.ndarray:
        """Return an attribute on the held-out rows."""

    @abstractmethod
    def _cost(self, attribute: Attribute) -> float:
        """Return a factor on an attribute's fitness, so that of two alike the simpler wins."""

    @abstractmethod
    def _children(
        self, parents: list[tuple[Attribute, Attribute]], split: int, rng: np.random.Generator
    ) -> list[Attribute]:
        """Return a child of each pair, if it is sound."""

    def _known_gain(self, attribute: Attribute, split: int) -> float:
        """Return the part of an attribute's gain that the model's own columns would give too."""
        return 0.0

    def _least_gain(self, n_tried: int) -> float:
        return float(chdtri(N_BINS, FALSE_DISCOVERY / max(n_tried, 10)) - N_BINS)

    def _fittest(self, attributes: Sequence[Attribute], split: int) -> list[Attribute]:
        for each in attributes:
            if each not in self.gains:
                self.gains[each] = self._cost(each) * self._measure(self._values(each)[None])[0]
        ranked = sorted(dict.fromkeys(attributes), key=lambda each: -self.gains[each][split])
        return ranked[: self.population_size]

    def _evolve(
        self, population: list[Attribute], split: int, rng: np.random.Generator
    ) -> list[Attribute]:
        """Return the last generation."""
        for _ in range(self.n_generations):
            drawn = rng.integers(len(population), size=(self.population_size, 2, 2)).min(axis=2)
            parents = [(population[a], population[b]) for a, b in drawn.tolist()]
            population = self._fittest(population + self._children(parents, split, rng), split)
        return population

    def _measure(self, values: np.ndarray, rows: ResidualRows | None = None) -> np.ndarray:
        """Return the gain of each row of ``values`` for each split."""
        values, gains = np.ascontiguousarray(values), np.empty((len(values), len(self.rows.usable)))
        chi_squares(values, np.sort(values[:, :N_FOR_EDGES]), rows or self.rows, self.sums, gains)
        return gains

    def _select(self, population: list[Attribute], split: int, least: float) -> list[Attribute]:
        """Keep the fittest in turn, while each accounts for residuals that those before it left."""
        kept: list[Attribute] = []
        rows, usable = self.rows, self.rows.usable[split]
        for each in population:
            gain, needed = self.gains[each][split], least * (0.5 if kept else 1)
            if gain < needed or len(kept) == MAX_KEPT:
                break
            if gain - self._known_gain(each, split) < needed / 2:
                continue
            if self._measure(self._values(each)[None], rows)[0, split] >= least / 3:
                kept.append(each)
                steps = usable @ self.sums.residuals / (usable @ self.sums.variances + RIDGE)
                rows = rows._replace(
                    residuals=rows.residuals - 0.5 * steps[self.sums.bins] * rows.variances
                )
        return kept
