"""Fitted boosted trees: a forest of logits on columns and constructed attributes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from ensembles.attributes.expressions import Expression, hand_back
from ensembles.attributes.storage import dump_expressions, restore_expressions
from ensembles.decision.parts import Contributions
from trees.data.schema import Schema
from trees.engine.inputs import Matrix
from trees.engine.tree import Forest
from trees.inspection.importances import importances
from trees.model.predictor import Predictor
from trees.model.storage import checked_array, dump_forest, require, restore_forest
from trees.typing import State

CELLS_AT_ONCE = 4_000_000  # of features, which bounds the memory for scoring


class BoostedTrees:
    """A row's logits are ``intercepts`` plus the values of its leaves. The first logit is 0.

    The forest's columns are ``expressions``.
    """

    def __init__(
        self, forest: Forest, expressions: list[Expression], intercepts: np.ndarray, schema: Schema
    ) -> None:
        self.predictor = Predictor(forest, schema)
        self.expressions, self.intercepts = expressions, intercepts

    def logits(self, values: np.ndarray, n_jobs: int | None = 1) -> np.ndarray:
        sums = np.hstack([self.predictor.all_votes(X, n_jobs) for X in self._features(values)])
        sums[0] = 0.0
        return np.asarray(sums.T + self.intercepts)

    def contributions(self, values: np.ndarray, direction: np.ndarray) -> Contributions:
        forest, schema = self.predictor.forest, self.predictor.schema
        scores = forest.values @ direction
        predictor = Predictor(forest._replace(values=np.column_stack([scores, scores])), schema)
        blocks = []
        for X in self._features(values):
            credit = np.empty((X.n_rows, X.n_columns))
            predictor.summed_votes(X, np.arange(X.n_rows), credit, 1)
            blocks.append(hand_back(credit, self.expressions, values.shape[1]))
        baseline = self.intercepts @ direction + scores[forest.starts["nodes"][:-1]].sum()
        return Contributions(float(baseline), np.vstack(blocks))

    def importances(self) -> np.ndarray:
        return hand_back(self._by_expression(), self.expressions, len(self.predictor.schema.names))

    def attributes(self, names: Sequence[str]) -> list[str]:
        shares: Counter[str] = Counter()
        for expression, share in zip(self.expressions, self._by_expression(), strict=True):
            if expression.constructed:
                shares[expression.constructed.words(names)] += share
        return [words for words, _ in shares.most_common()]

    def to_state(self) -> State:
        return {
            "forest": dump_forest(self.predictor.forest),
            "expressions": dump_expressions(self.expressions),
            "intercepts": self.intercepts,
        }

    @classmethod
    def restore(cls, stored: State, schema: Schema, n_classes: int) -> Self:
        """Undo ``to_state``, trusting none of it."""
        expressions = restore_expressions(stored["expressions"], schema.n_levels)
        n_levels = np.array([each.n_levels(schema.n_levels) for each in expressions], np.int32)
        require(n_levels <= schema.max_levels, "a tree tests a cross")
        forest = restore_forest(stored["forest"], n_levels, n_classes, shares=False)
        intercepts = checked_array(stored["intercepts"], np.float64, n_classes)
        require(np.isfinite(intercepts), "an intercept is not a number")
        return cls(forest, expressions, intercepts, schema)

    def _by_expression(self) -> np.ndarray:
        return importances(self.predictor.forest, len(self.expressions))

    def _features(self, values: np.ndarray) -> Iterator[Matrix]:
        step = max(CELLS_AT_ONCE // len(self.expressions), 1)
        for first in range(0, len(values), step):
            some = np.asfortranarray(values[first : first + step])
            yield Matrix.of(np.array([each.compute(some) for each in self.expressions]).T)
