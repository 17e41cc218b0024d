"""How one population of default members is grown."""

from typing import NamedTuple

import numpy as np

from ensembles.bagging.bags import Bags
from trees import BudgetedGARGDTClassifier
from trees.engine.tree import Forest
from trees.model.forest import concatenate


class Plan(NamedTuple):
    """A population's settings, bags and columns. ``noise`` is as its ``evolve`` describes."""

    estimator: BudgetedGARGDTClassifier
    bags: Bags
    columns: np.ndarray
    noise: float

    def grow(
        self, allowed: np.ndarray, alphas: list[float], seed: int
    ) -> tuple[Forest, np.ndarray]:
        """Return a tree for each α, on the rows that a mask allows, and each one's columns."""
        runs, schema = self.bags.within(allowed).draw_runs(alphas, seed), self.bags.training.schema
        history = self.estimator.evolve(runs, schema.n_levels, self.columns, seed + 1, self.noise)
        supports = np.concatenate([each.supports for each in history])
        return concatenate([each.forest for each in history]), supports
