"""The base of the single-tree classifiers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from trees.data.schema import as_table
from trees.data.training import Training
from trees.engine.growing.grower import NO_ROOT, Grower, Sample, finish
from trees.engine.records import GAIN_RATIO, LEAF, Growth
from trees.estimators.forest_base import ForestClassifier
from trees.estimators.parameters import (
    FLAG,
    Constraint,
    between,
    check_parameters,
    draw_seed,
    one_of,
    whole,
)
from trees.inspection.rules import rules_text
from trees.model.forest import MAX_CONSTRUCTED, FlatTree, join, members

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CONSTRAINTS = {
    "alpha": between(-10, 10),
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


class TreeClassifier(ForestClassifier):
    """One tree of the engine. A subclass chooses its settings, and what follows growth."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow the tree. Where rows are held out on the way, a group's rows stay together."""
        self.check_parameters()
        training = Training.of(
            as_table(X), y, sample_weight, vars(self).get("class_weight"), groups
        )
        weights = training.weights * training.class_factors[training.labels]
        seed = draw_seed(vars(self).get("random_state"))
        self.forest_ = join([self.plant(training, np.arange(len(weights)), weights, seed)])
        self.schema_ = training.schema
        self._note_classes(training)
        return self

    def check_parameters(self) -> None:
        """Raise a ValueError if a parameter is out of range."""
        check_parameters(self, CONSTRAINTS)

    def plant(
        self, training: Training, rows: np.ndarray, weights: np.ndarray, seed: int
    ) -> FlatTree:
        """Return a tree for some weighted rows. Ensembles call this, so that they encode once."""
        grower = Grower(training.table, len(training.classes), self._growth(training))
        return self._grow(grower, Sample(training.table, rows, weights), grower.all_columns)

    def _growth(self, training: Training, **settings: Any) -> Growth:
        """Return the engine's settings: C4.5's, but for the parameters and ``settings``."""
        own = vars(self)
        return Growth(
            alpha=float(own.get("alpha", 1.0)),
            min_leaf_weight=float(own["min_leaf_weight"]),
            max_depth=int(own.get("max_depth") or Growth().max_depth),
            softness=float(own.get("softness", 0.0)),
            n_classes=len(training.declared_classes),
            **settings,
        )

    def _grow(
        self, grower: Grower, sample: Sample, columns: np.ndarray, root: np.ndarray = NO_ROOT
    ) -> FlatTree:
        own = vars(self)
        grower.grow(sample, columns, root)
        self._cut_back(grower)
        if own["prune"]:
            grower.prune(sample, own["confidence"])
        return finish(grower.tree, float(own.get("shrinkage", 0.0)))

    def _cut_back(self, grower: Grower) -> None:
        """Undo the splits that this kind of tree would not keep, pruned or not."""
        if grower.growth.criterion == GAIN_RATIO:
            grower.collapse()

    @property
    def tree_(self) -> FlatTree:
        """The fitted tree's arrays."""
        return next(members(self._flat_trees()))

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


class PlainTree(TreeClassifier):
    """A tree with the parameters of ``C45Classifier``, unpruned by default."""

    def __init__(
        self,
        *,
        prune: bool = False,
        confidence: float = 0.25,
        min_leaf_weight: float = 2,
        max_depth: int | None = None,
        class_weight: Any = None,
    ) -> None:
        self.prune = prune
        self.confidence = confidence
        self.min_leaf_weight = min_leaf_weight
        self.max_depth = max_depth
        self.class_weight = class_weight
