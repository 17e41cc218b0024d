"""EAT: one alpha tree for each α, on the same rows."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from trees import AlphaTreeClassifier
from trees.data.schema import as_table
from trees.data.training import Training
from trees.estimators.forest_base import ForestClassifier
from trees.estimators.parameters import Constraint, check_parameters
from trees.estimators.single import CONSTRAINTS
from trees.model.forest import FlatTree, join, members

ALPHAS = Constraint(
    lambda alphas: (
        np.ndim(alphas) == 1 and len(alphas) > 0 and all(map(CONSTRAINTS["alpha"].allows, alphas))
    ),
    f"a list, each {CONSTRAINTS['alpha'].words}",
)


class EATClassifier(ForestClassifier):
    """The ensemble of alpha trees: their class shares, averaged.

    Parameters
    ----------
    alphas : a tree is grown for each.
    prune, min_leaf_weight, max_depth, class_weight : as for ``AlphaTreeClassifier``.
    """

    def __init__(
        self,
        alphas: Sequence[float] = (0, 1, 2),
        *,
        prune: bool = False,
        min_leaf_weight: float = 2,
        max_depth: int | None = None,
        class_weight: Any = None,
    ) -> None:
        self.alphas = alphas
        self.prune = prune
        self.min_leaf_weight = min_leaf_weight
        self.max_depth = max_depth
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees."""
        check_parameters(self, {"alphas": ALPHAS, **CONSTRAINTS})
        training = Training.of(as_table(X), y, sample_weight, vars(self).get("class_weight"))
        self.forest_, self.schema_ = join(self._trees(training)), training.schema
        self._note_classes(training)
        return self

    def _trees(self, training: Training) -> list[FlatTree]:
        weights = training.weights * training.class_factors[training.labels]
        return [m.plant(training, np.arange(len(weights)), weights, 0) for m in self._members()]

    def _members(self) -> list[AlphaTreeClassifier]:
        names = {"prune", "min_leaf_weight", "max_depth"} & vars(self).keys()
        settings = {name: vars(self)[name] for name in names}
        return [AlphaTreeClassifier(alpha, **settings) for alpha in self.alphas]

    @property
    def estimators_(self) -> list[AlphaTreeClassifier]:
        """The fitted trees."""
        trees = zip(self._members(), members(self._flat_trees()), strict=False)
        return [member._adopt(join([tree]), self) for member, tree in trees]
