"""The rules of a LEAT in a file of format version 1: every leaf that is above its target."""

from typing import Any

import numpy as np
import pandas as pd

from ensembles.alpha.candidates import lift_targets
from ensembles.alpha.rule_list import COLUMNS
from trees.data.schema import Schema
from trees.engine.inputs import Matrix
from trees.engine.tree import LEAF
from trees.inspection.importances import importances
from trees.inspection.rules import leaf_conditions
from trees.model.forest import join, trees_of
from trees.model.predictor import Predictor


class LeafRules:
    """It answers as a ``RuleList`` does, but has no held-out figures."""

    def __init__(self, predictor: Predictor, lift: float) -> None:
        self.forest, self.schema = predictor.forest, predictor.schema
        self.priors = self.forest.values[0]
        self.targets = lift_targets(self.priors, lift)

    @property
    def importances(self) -> np.ndarray:
        return importances(self.forest, len(self.schema.names))

    def shares_of(self, values: np.ndarray) -> np.ndarray:
        forest, matrix = self.forest, Matrix.of(values)
        is_rule = (forest.values > self.targets).any(axis=1) & (forest.weights > 0)
        others = (forest.nodes["kind"] == LEAF) & ~is_rule
        rest = forest.weights[others] @ forest.values[others] + 1e-9 * self.priors
        forest = forest._replace(
            values=np.where(is_rule[:, None], forest.values, rest / rest.sum())
        )
        rows, commonest = np.arange(matrix.n_rows), np.argmax(self.targets)
        predictors = (Predictor(join([tree]), self.schema) for tree in trees_of(forest))
        votes = np.array([predictor.summed_votes(matrix, rows) for predictor in predictors])
        return np.asarray(votes[votes[:, commonest].argmin(axis=0), :, rows])

    def classes_of(self, values: np.ndarray) -> np.ndarray:
        shares = self.shares_of(values)
        fired = shares > self.targets
        return np.where(
            fired.any(axis=1), np.argmax(shares * fired, axis=1), np.argmax(self.targets)
        )

    def table(self, schema: Schema, classes: np.ndarray) -> pd.DataFrame:
        found: dict[Any, tuple[Any, ...]] = {}
        for tree in trees_of(self.forest):
            for leaf, conditions in leaf_conditions(tree, schema):
                shares, weight = tree.values[leaf], tree.weights[leaf]
                for c in np.flatnonzero(shares > self.targets):
                    figures = (
                        weight,
                        weight / tree.weights[0],
                        shares[c],
                        shares[c] / self.priors[c],
                    )
                    row = " AND ".join(conditions), classes[c], *figures
                    found.setdefault((frozenset(conditions), c), row)
        table = pd.DataFrame(list(found.values()), columns=COLUMNS[:6]).reindex(columns=COLUMNS)
        return table.sort_values(["lift", "support"], ascending=False, ignore_index=True)

    def to_state(self) -> None:
        """The trees are all that it needs."""
