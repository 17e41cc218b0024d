"""The base classes of the single trees."""

from __future__ import annotations

from abc import ABCMeta, abstractmethod
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from trees.data.schema import as_table
from trees.data.training import Training
from trees.engine.grower import NO_ROOT, Grower, Sample, finish, with_row_counts
from trees.engine.inputs import GAIN_RATIO, GrowthSettings
from trees.engine.predicting.constructed import MAX_CONSTRUCTED
from trees.engine.tree import LEAF, FlatTree
from trees.estimators.base import AveragingClassifier
from trees.estimators.parameters import (
    FLAG,
    Constraint,
    between,
    check_parameters,
    draw_seed,
    one_of,
    whole,
    with_parameters,
)
from trees.inspection.rules import rules_text
from trees.model.forest import join, trees_of
from trees.typing import ClassWeight, Seed, TableLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ALPHA = between(-10, 10)
CONSTRAINTS = {
    "alpha": ALPHA,
    "alphas": Constraint(
        lambda alphas: np.ndim(alphas) == 1 and len(alphas) > 0 and all(map(ALPHA.allows, alphas)),
        f"a list, each {ALPHA.words}",
    ),
    "confidence": between(1e-6, 0.5),
    "crossover_rate": between(0, 1),
    "fitness": one_of("brier", "accuracy", "training_accuracy"),
    "fitness_threshold": between(0, 1),
    "max_constructed": Constraint(
        lambda n: n in range(MAX_CONSTRUCTED + 1), f"0 to {MAX_CONSTRUCTED}"
    ),
    "max_depth": whole(1).or_none(),
    "max_leaves": whole(2).or_none(),
    "min_leaf_weight": between(0, np.inf, closed=False),
    "mutation_rate": between(0, 1),
    "n_folds": whole(2),
    "n_generations": whole(1),
    "population_size": whole(1),
    "prune": FLAG,
    "root_guided": FLAG,
    "shrinkage": between(0, np.inf),
    "softness": between(0, np.inf),
}


class TreeClassifier(AveragingClassifier, metaclass=ABCMeta):
    """One tree of the engine. The class attributes stand for parameters that a subclass lacks."""

    alpha: float = 1.0
    class_weight: ClassWeight = None
    random_state: Seed = None

    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Grow the tree. Where rows are held out on the way, a group's rows stay together."""
        self.check_parameters()
        training = Training.of(as_table(X), y, sample_weight, self.class_weight, groups)
        rows, seed = np.arange(len(training.labels)), draw_seed(self.random_state)
        tree = self.counted_tree(training, rows, training.growing_weights, seed)
        self._keep_fit(join([tree]), training)
        return self

    def check_parameters(self) -> None:
        """Raise a ValueError if a parameter is out of range."""
        check_parameters(self, CONSTRAINTS)

    @abstractmethod
    def grow_tree(
        self, training: Training, rows: np.ndarray, weights: np.ndarray, seed: int
    ) -> FlatTree:
        """Return a tree for some weighted rows. Ensembles call this, so that they encode once."""

    def counted_tree(
        self, training: Training, rows: np.ndarray, weights: np.ndarray, seed: int
    ) -> FlatTree:
        """Return ``grow_tree``, with the number of rows of each class at each node."""
        tree = self.grow_tree(training, rows, weights, seed)
        return tree if len(tree.counts) else with_row_counts(tree, training.table, rows)

    @property
    def tree_(self) -> FlatTree:
        """The fitted tree's arrays."""
        return next(trees_of(self.forest_))

    @property
    def n_leaves_(self) -> int:
        """The number of leaves, counting those of levels that no training row had."""
        return int(np.sum(self.tree_.nodes["kind"] == LEAF))

    @property
    def used_attributes_(self) -> list[str]:
        """The names of the columns that the tree reads."""
        tree = self.tree_
        used = {*tree.nodes["column"][tree.nodes["kind"] != LEAF], *tree.terms["column"]}
        return [name for j, name in enumerate(self.schema_.names) if j in used]

    def rules(self) -> str:
        """Return the tree as rules, one a leaf. ``print(model)`` shows the same."""
        return rules_text(self.tree_, self.schema_, self.classes_)

    def plot(self, max_depth: int = 4) -> Figure:
        """Draw the top of the tree."""
        from trees.inspection.drawing import draw

        return draw(self.tree_, self.schema_, self.classes_, max_depth)

    def __str__(self) -> str:
        return self.rules() if hasattr(self, "forest_") else repr(self)


class ExhaustiveTree(TreeClassifier):
    """A tree that tries every split at each node. A subclass chooses how, and what follows."""

    prune: bool
    confidence: float
    min_leaf_weight: float
    max_depth: int | None = None
    softness: float = 0.0
    shrinkage: float = 0.0

    def grow_tree(
        self, training: Training, rows: np.ndarray, weights: np.ndarray, seed: int
    ) -> FlatTree:
        grower = self._grower(training)
        return self._grow(grower, Sample(training.table, rows, weights), grower.all_columns)

    @property
    def cuts_at_values(self) -> bool:
        return self._splitting().criterion == GAIN_RATIO

    def _splitting(self) -> GrowthSettings:
        """Return the settings that this kind of tree fixes; by default, C4.5's."""
        return GrowthSettings()

    def _grower(self, training: Training, cached: bool = False) -> Grower:
        settings = self._splitting()._replace(
            alpha=float(self.alpha),
            min_leaf_weight=float(self.min_leaf_weight),
            max_depth=int(self.max_depth or GrowthSettings().max_depth),
            softness=float(self.softness),
            n_classes=len(training.declared_classes),
        )
        return Grower(training.table, len(training.classes), settings, cached)

    def _grow(
        self, grower: Grower, sample: Sample, columns: np.ndarray, root: np.ndarray = NO_ROOT
    ) -> FlatTree:
        grower.grow(sample, columns, root)
        self._cut_back(grower)
        if self.prune:
            grower.prune(sample, self.confidence)
        return finish(grower.tree, float(self.shrinkage))

    def _cut_back(self, grower: Grower) -> None:
        """Undo the splits that this kind of tree would not keep, pruned or not."""
        if grower.settings.criterion == GAIN_RATIO:
            grower.collapse()


@with_parameters
class PlainTree(ExhaustiveTree):
    """A tree with the parameters of ``C45Classifier``, unpruned by default."""

    prune: bool = False
    confidence: float = 0.25
    min_leaf_weight: float = 2
    max_depth: int | None = None
    class_weight: ClassWeight = None
