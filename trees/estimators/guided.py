"""Root guided trees, and the genetic search for their attributes."""

from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from trees.data.training import Training
from trees.engine.grower import NO_ROOT, Grower, Sample
from trees.engine.inputs import GrowthSettings
from trees.engine.searching.genetics import Rates, evolve
from trees.engine.tree import FlatTree
from trees.estimators.parameters import with_parameters
from trees.estimators.single import ExhaustiveTree, PlainTree, TreeClassifier
from trees.model.storage import checked_array
from trees.typing import ClassWeight, Seed, State


class _Fold(NamedTuple):
    growing: Sample
    validation: Sample


class _Candidate(NamedTuple):
    fitness: float
    size: int
    root: np.ndarray

    @property
    def merit(self) -> tuple[float, int]:
        """The fitter wins, and on ties the smaller."""
        return self.fitness, -self.size


class RootGuidedTree(TreeClassifier):
    """A tree whose root was chosen apart from its other tests."""

    @property
    def root_attribute_(self) -> str | None:
        """The name of the column tested at the root; None if the tree is one leaf."""
        nodes, names = self.tree_.nodes, self.schema_.names
        column = int(nodes[0]["column"])
        if len(nodes) == 1:
            return None
        return names[column] if column < len(names) else f"z{column - len(names) + 1}"


class GeneticTree(RootGuidedTree):
    """A tree on the columns that a genetic search selected."""

    support_: np.ndarray
    fitness_history_: np.ndarray

    @property
    def selected_attributes_(self) -> list[str]:
        """The names of the columns in the fittest subset."""
        return [self.schema_.names[j] for j in np.flatnonzero(self.support_)]

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {
            "support": self.support_,
            "history": self.fitness_history_,
        }

    def _restore(self, stored: State) -> None:
        super()._restore(stored)
        self.support_ = checked_array(stored["support"], bool, self.n_features_in_)
        self.fitness_history_ = checked_array(stored["history"], np.float64, None)


class _EveryRootTried(RootGuidedTree, ExhaustiveTree):
    def _best_root(
        self, grower: Grower, folds: list[_Fold], columns: np.ndarray, guided: bool, brier: bool
    ) -> _Candidate:
        """Return the best of the trees on ``columns``, one under each root."""
        weight = sum(fold.validation.weight for fold in folds)
        best = _Candidate(-1.0, 0, NO_ROOT)
        for root in columns[:, None] if guided else [NO_ROOT]:
            fitness, size, remaining = 0.0, 0, weight
            for growing, validation in folds:
                if (fitness + remaining) / weight < best.fitness - 1e-9:
                    break  # it cannot catch up
                tree = self._grow(grower, growing, columns, root)
                fitness += grower.fitness(tree, validation, brier)
                size += len(tree.nodes)
                remaining -= validation.weight
            candidate = _Candidate(round(fitness / weight, 10), size, root)
            if candidate.merit > best.merit:
                best = candidate
        return best


class RGDTClassifier(_EveryRootTried, PlainTree):
    """The root guided decision tree.

    One C4.5 tree is grown for each column, with that column forced at the root. The one with the
    best training accuracy is kept; on ties, the smaller.

    Parameters
    ----------
    prune : bool, default=False
        Whether to prune by C4.5's pessimistic error estimate, with subtree raising.
    confidence : float, default=0.25
        The confidence factor of the pruning estimate; a lower one prunes more.
    min_leaf_weight : float, default=2
        The least weight of rows in two of a split's branches.
    max_depth : int or None, default=None
        The most tests on a path.
    class_weight : dict, "balanced" or None, default=None
        A factor on the weight of each class's rows.

    Attributes
    ----------
    root_attribute_ : str or None
        The column tested at the root; None if the tree is one leaf.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    pos_label_ : class label
        The class that ``explain`` and the shell report on: 1, true or yes, or else the rarest.
    n_leaves_ : int
        The number of leaves.
    used_attributes_ : list of str
        The columns that the tree reads.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the fall in Gini impurity on the training rows.

    Examples
    --------
    >>> import keel
    >>> from trees import RGDTClassifier
    >>> X, y = keel.load("iris0")
    >>> model = RGDTClassifier().fit(X, y)
    >>> model.root_attribute_
    'PetalLength'
    """

    def grow_tree(
        self, training: Training, rows: np.ndarray, weights: np.ndarray, seed: int
    ) -> FlatTree:
        grower, sample = self._grower(training), Sample(training.table, rows, weights)
        best = self._best_root(grower, [_Fold(sample, sample)], grower.all_columns, True, False)
        return self._grow(grower, sample, grower.all_columns, best.root)


@with_parameters
class GARGDTClassifier(GeneticTree, _EveryRootTried):
    """A root guided tree on the attribute subset that a genetic search finds fittest.

    The search's defaults are the paper's, with Weka's mutation rate.

    Parameters
    ----------
    population_size : int, default=10
        The attribute subsets in each generation.
    n_generations : int, default=50
        The most generations.
    crossover_rate : float, default=0.6
        The chance that two parents are crossed, at one point.
    mutation_rate : float, default=0.033
        The chance that each bit of a child is flipped.
    fitness : {"brier", "accuracy", "training_accuracy"}, default="brier"
        What a subset is judged by: 1 − Brier score / 2, or accuracy, each by cross-validation
        within the training rows; or the paper's training accuracy, which rewards memorising.
    fitness_threshold : float, default=1.0
        The search stops once a subset is this fit.
    n_folds : int, default=3
        The folds of that cross-validation.
    root_guided : bool, default=True
        If False, the root is chosen like any other test, which gives GA+C4.5.
    prune : bool, default=True
        Whether to prune by C4.5's pessimistic error estimate, with subtree raising.
    confidence : float, default=0.25
        The confidence factor of the pruning estimate; a lower one prunes more.
    min_leaf_weight : float, default=1
        The least weight of rows in two of a split's branches.
    alpha : float, default=1.0
        The α of the gain in the gain ratio. 1 is information gain.
    softness : float, default=0.0
        A row this many mean deviations from a threshold, or closer, takes both branches.
    shrinkage : float, default=1.0
        A split of a node of weight W moves its class shares by only W / (W + shrinkage).
    class_weight : dict, "balanced" or None, default=None
        A factor on the weight of each class's rows.
    random_state : int, RandomState, Generator or None, default=None
        Fixes every random choice.

    Attributes
    ----------
    support_ : ndarray of shape (n_columns,)
        The fittest subset of the columns, as a mask.
    selected_attributes_ : list of str
        The fittest subset, by name.
    fitness_history_ : ndarray
        The best fitness in each generation. It chose the tree, so it is optimistic.
    root_attribute_ : str or None
        The column tested at the root; None if the tree is one leaf.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    pos_label_ : class label
        The class that ``explain`` and the shell report on: 1, true or yes, or else the rarest.
    n_leaves_ : int
        The number of leaves.
    used_attributes_ : list of str
        The columns that the tree reads.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the fall in Gini impurity on the training rows.

    Examples
    --------
    >>> import keel
    >>> from trees import GARGDTClassifier
    >>> X, y = keel.load("pima")
    >>> model = GARGDTClassifier(n_generations=3, random_state=0).fit(X, y)
    >>> "Plas" in model.selected_attributes_
    True
    """

    population_size: int = 10
    n_generations: int = 50
    crossover_rate: float = 0.6
    mutation_rate: float = 0.033
    fitness: Literal["brier", "accuracy", "training_accuracy"] = "brier"
    fitness_threshold: float = 1.0
    n_folds: int = 3
    root_guided: bool = True
    prune: bool = True
    confidence: float = 0.25
    min_leaf_weight: float = 1
    alpha: float = 1.0
    softness: float = 0.0
    shrinkage: float = 1.0
    class_weight: ClassWeight = None
    random_state: Seed = None

    def grow_tree(
        self, training: Training, rows: np.ndarray, weights: np.ndarray, seed: int
    ) -> FlatTree:
        grower = self._grower(training, cached=True)
        everything = Sample(training.table, rows, weights)
        folds = self._folds(training, rows, weights, seed) or [_Fold(everything, everything)]
        rates = Rates(float(self.crossover_rate), float(self.mutation_rate))
        # Held-out fitness is noisy, so there the search starts from every attribute too.
        densities = np.linspace(0.5 if self._as_in_paper else 1.0, 0.5, self.population_size)
        search = evolve(len(grower.all_columns), densities, rates, seed)
        seen: dict[tuple[int, ...], _Candidate] = {}
        history: list[float] = []
        brier = self.fitness == "brier"
        for population in islice(search, self.n_generations):
            for i, genes in enumerate(population.genes):
                columns = np.flatnonzero(genes)
                subset = tuple(columns.tolist())
                if subset not in seen:
                    seen[subset] = self._best_root(grower, folds, columns, self.root_guided, brier)
                population.fitness[i] = seen[subset].fitness
            history.append(population.fitness.max())
            if history[-1] >= self.fitness_threshold:
                break
        best = max(seen, key=lambda subset: (seen[subset].merit, -len(subset)))
        self.support_, self.fitness_history_ = np.isin(grower.all_columns, best), np.array(history)
        return self._grow(grower, everything, np.array(best), seen[best].root)

    def _folds(
        self, training: Training, rows: np.ndarray, weights: np.ndarray, seed: int
    ) -> list[_Fold]:
        if self._as_in_paper:
            return []
        folds = training.folds(rows, self.n_folds, np.random.default_rng(seed))
        return [
            _Fold(
                Sample(training.table, rows[~held], weights[~held], key=fold + 1),
                Sample(training.table, rows[held], weights[held]),
            )
            for fold in range(self.n_folds)
            if 0 < (held := folds == fold).sum() < len(rows)
        ]

    def _splitting(self) -> GrowthSettings:
        return GrowthSettings(split_on_missing=not self._as_in_paper)

    @property
    def _as_in_paper(self) -> bool:
        return self.fitness == "training_accuracy"
