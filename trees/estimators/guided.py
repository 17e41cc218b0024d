"""Root guided trees, and the genetic search for their attributes."""

from itertools import islice
from typing import Any

import numpy as np

from trees.data.training import Training
from trees.engine.growing.grower import NO_ROOT, Grower, Sample
from trees.engine.records import Growth
from trees.engine.searching.evolution import evolve
from trees.engine.searching.genetics import Rates
from trees.estimators.single import PlainTree, TreeClassifier
from trees.model.forest import FlatTree
from trees.model.storage import checked_array

Trial = tuple[Sample, Sample]  # the rows that grow a tree, and those that judge it


class _RootGuided(TreeClassifier):
    def _best_root(
        self, grower: Grower, trials: list[Trial], columns: np.ndarray, guided: bool, brier: bool
    ) -> tuple[float, int, np.ndarray]:
        """Return the fitness, size and root of the fittest tree on ``columns``; ties go by size."""
        weight = sum(judges.weight for _, judges in trials)
        best = (-1.0, 0, NO_ROOT)
        for root in columns[:, None] if guided else [NO_ROOT]:
            fitness, size, unjudged = 0.0, 0, weight
            for growers, judges in trials:
                if (fitness + unjudged) / weight < best[0] - 1e-9:
                    break  # it cannot catch up
                tree = self._grow(grower, growers, columns, root)
                fitness += grower.judge(tree, judges, brier)
                size, unjudged = size + len(tree.nodes), unjudged - judges.weight
            fitness = round(fitness / weight, 10)
            if (fitness, -size) > (best[0], -best[1]):
                best = fitness, size, root
        return best

    @property
    def root_attribute_(self) -> str | None:
        """The name of the column tested at the root; None if the tree is one leaf."""
        nodes, names = self.tree_.nodes, self.schema_.names
        column = int(nodes[0]["column"])
        if len(nodes) == 1:
            return None
        return names[column] if column < len(names) else f"z{column - len(names) + 1}"


class RGDTClassifier(_RootGuided, PlainTree):
    """The root guided decision tree.

    One C4.5 tree is grown for each column, with that column forced at the root. The one with the
    best training accuracy is kept; on ties, the smaller. The parameters are ``C45Classifier``'s.
    """

    def plant(
        self, training: Training, rows: np.ndarray, weights: np.ndarray, seed: int
    ) -> FlatTree:
        grower = Grower(training.table, len(training.classes), self._growth(training))
        sample = Sample(training.table, rows, weights)
        *_, root = self._best_root(grower, [(sample, sample)], grower.all_columns, True, False)
        return self._grow(grower, sample, grower.all_columns, root)


class GARGDTClassifier(_RootGuided):
    """A root guided tree on the attribute subset that a genetic search finds fittest.

    Parameters
    ----------
    population_size, n_generations, crossover_rate, mutation_rate : the search; the defaults are the
        paper's, and Weka's mutation rate for each bit.
    fitness : "brier" (1 − Brier score / 2) or "accuracy", each by ``n_folds``-fold cross-validation
        within the training rows; or the paper's "training_accuracy", which rewards memorising.
    fitness_threshold : the search stops once a subset is this fit.
    root_guided : if False, the root is chosen like any other test, which gives GA+C4.5.
    prune, confidence, min_leaf_weight, class_weight : as for ``C45Classifier``.
    alpha : the α of the gain in the gain ratio.
    softness : a row this many mean deviations from a threshold, or closer, takes both branches.
    shrinkage : a split of a node of weight W moves its class shares by only W / (W + shrinkage).

    Attributes
    ----------
    support_, selected_attributes_ : the fittest subset, as a mask and by name.
    fitness_history_ : the best fitness in each generation. It chose the tree, so it is optimistic.
    """

    support_: np.ndarray
    fitness_history_: np.ndarray

    def __init__(
        self,
        *,
        population_size: int = 10,
        n_generations: int = 50,
        crossover_rate: float = 0.6,
        mutation_rate: float = 0.033,
        fitness: str = "brier",
        fitness_threshold: float = 1.0,
        n_folds: int = 3,
        root_guided: bool = True,
        prune: bool = True,
        confidence: float = 0.25,
        min_leaf_weight: float = 1,
        alpha: float = 1.0,
        softness: float = 0.0,
        shrinkage: float = 1.0,
        class_weight: Any = None,
        random_state: Any = None,
    ) -> None:
        self.population_size = population_size
        self.n_generations = n_generations
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.fitness = fitness
        self.fitness_threshold = fitness_threshold
        self.n_folds = n_folds
        self.root_guided = root_guided
        self.prune = prune
        self.confidence = confidence
        self.min_leaf_weight = min_leaf_weight
        self.alpha = alpha
        self.softness = softness
        self.shrinkage = shrinkage
        self.class_weight = class_weight
        self.random_state = random_state

    def plant(
        self, training: Training, rows: np.ndarray, weights: np.ndarray, seed: int
    ) -> FlatTree:
        grower = Grower(training.table, len(training.classes), self._growth(training), cached=True)
        everything = Sample(training.table, rows, weights)
        trials = self._trials(training, rows, weights, seed) or [(everything, everything)]
        rates = Rates(float(self.crossover_rate), float(self.mutation_rate))
        # Held-out fitness is noisy, so there the search starts from every attribute too.
        densities = np.linspace(0.5 if self._as_in_paper else 1.0, 0.5, self.population_size)
        search = evolve(len(grower.all_columns), densities, rates, seed)
        judged: dict[tuple[int, ...], tuple[float, int, np.ndarray]] = {}
        history: list[float] = []
        for population in islice(search, self.n_generations):
            for i, genes in enumerate(population.genes):
                columns = np.flatnonzero(genes)
                if (subset := tuple(columns.tolist())) not in judged:
                    brier = self.fitness == "brier"
                    judged[subset] = self._best_root(
                        grower, trials, columns, self.root_guided, brier
                    )
                population.fitness[i] = judged[subset][0]
            history.append(population.fitness.max())
            if history[-1] >= self.fitness_threshold:
                break
        best = max(judged, key=lambda subset: (judged[subset][0], -judged[subset][1], -len(subset)))
        self.support_, self.fitness_history_ = np.isin(grower.all_columns, best), np.array(history)
        return self._grow(grower, everything, np.array(best), judged[best][2])

    def _trials(
        self, training: Training, rows: np.ndarray, weights: np.ndarray, seed: int
    ) -> list[Trial]:
        if self._as_in_paper:
            return []
        folds = training.folds(rows, self.n_folds, np.random.default_rng(seed))
        return [
            (
                Sample(training.table, rows[~held], weights[~held], key=fold + 1),
                Sample(training.table, rows[held], weights[held]),
            )
            for fold in range(self.n_folds)
            if 0 < (held := folds == fold).sum() < len(rows)
        ]

    def _growth(self, training: Training, **settings: Any) -> Growth:
        return super()._growth(training, split_on_missing=not self._as_in_paper)

    @property
    def _as_in_paper(self) -> bool:
        return self.fitness == "training_accuracy"

    @property
    def selected_attributes_(self) -> list[str]:
        """The names of the columns in the fittest subset."""
        return [self.schema_.names[j] for j in np.flatnonzero(self.support_)]

    def _fitted_state(self) -> dict[str, Any]:
        return super()._fitted_state() | {
            "support": self.support_,
            "history": self.fitness_history_,
        }

    def _restore(self, stored: dict[str, Any]) -> None:
        super()._restore(stored)
        self.support_ = checked_array(stored["support"], bool, self.n_features_in_)
        self.fitness_history_ = checked_array(stored["history"], np.float64, None)
