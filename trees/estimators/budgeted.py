"""GA+RGDT on a budget: one generation for each bag, and one tree for each individual."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from trees import sizes
from trees.data.training import Bag, Training
from trees.engine.inputs import GAIN, GrowthSettings
from trees.engine.rng import new_state
from trees.engine.searching.budgeted import Generations
from trees.engine.searching.generation import BagRows, GenerationSettings, mutate_by_merit
from trees.engine.searching.genetics import Rates, evolve
from trees.engine.tree import FlatTree
from trees.estimators.guided import GeneticTree
from trees.estimators.parameters import with_parameters
from trees.typing import Seed

MAX_DEPTH = 64


class Fittest(NamedTuple):
    """A generation's fittest individual: its tree, its columns and its fitness."""

    tree: FlatTree
    support: np.ndarray
    fitness: float


@with_parameters
class BudgetedGARGDTClassifier(GeneticTree):
    """GA+RGDT at the cost of a few random trees: the default member of BEAT and UBEAT.

    In an ensemble each bag is one generation, whose fittest tree becomes a member. An individual
    grows one tree with random cuts, under a random root from its subset, and is judged by its Brier
    score on the bag's spare rows. Fitted alone, this keeps the fittest tree of its last generation.

    Parameters
    ----------
    population_size : int, default=5
        The attribute subsets in each generation. 1 switches the search off.
    n_generations : int, default=10
        The generations when fitted alone. In an ensemble there is one for each bag.
    crossover_rate : float, default=0.6
        The chance that two parents are crossed, at one point.
    mutation_rate : float, default=0.05
        The chance that each bit of a child is flipped.
    root_guided : bool, default=True
        If False, the root is chosen like any other test.
    max_constructed : int, default=6
        The most attributes to construct for a bag, never over three for every four columns. They
        are ridge directions and gaps between two columns, in turn.
    alpha : float, default=1.0
        The α of the split criterion. 1 is information gain; with two classes, 2 picks Gini's split.
    softness : float, default=0.85
        A row this many mean deviations from a threshold, or closer, takes both branches.
    shrinkage : float, default=1.0
        A factor on the shrinkage of class shares, which each generation sets from its trees' loss.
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
    >>> from trees import BudgetedGARGDTClassifier
    >>> X, y = keel.load("iris0")
    >>> model = BudgetedGARGDTClassifier(random_state=0).fit(X, y)
    >>> len(model.fitness_history_)
    10
    """

    population_size: int = 5
    n_generations: int = 10
    crossover_rate: float = 0.6
    mutation_rate: float = 0.05
    root_guided: bool = True
    max_constructed: int = 6
    alpha: float = 1.0
    softness: float = 0.85
    shrinkage: float = 1.0
    random_state: Seed = None

    def grow_tree(
        self, training: Training, rows: np.ndarray, weights: np.ndarray, seed: int
    ) -> FlatTree:
        rng = np.random.default_rng(seed)
        masses = np.bincount(training.labels[rows], weights, len(training.classes))
        rows = training.in_class_order(rng.permutation(rows))
        in_bag = (training.folds(rows, 3, rng) < 2 for _ in range(self.n_generations))
        bags = (Bag(training, rows, each.astype(np.int64), masses, self.alpha) for each in in_bag)
        history = list(self.evolve(bags, training.schema.n_levels, seed))
        self.support_ = history[-1].support
        self.fitness_history_ = np.array([fittest.fitness for fittest in history]) / masses.sum()
        return history[-1].tree

    def evolve(self, bags: Iterable[Bag], n_levels: np.ndarray, seed: int) -> Iterator[Fittest]:
        """Yield the fittest tree of each bag, while one population evolves from bag to bag."""
        n_columns = len(n_levels)
        n_constructed = min(self.max_constructed, 3 * n_columns // 4)
        n_levels = np.append(n_levels, np.zeros(n_constructed, np.int32))
        rates = Rates(float(self.crossover_rate), float(self.mutation_rate))
        search = evolve(len(n_levels), np.ones(self.population_size), rates, seed)
        state, merit, generations = new_state(seed + 1), np.zeros(n_columns), None
        settings = cache(self._settings)
        for bag, population in zip(bags, search, strict=False):
            training, rows, draws, masses, alpha = bag
            if generations is None or generations.n_rows < len(rows):
                generations = Generations(len(rows) * 5 // 4, n_levels, n_columns, len(masses))
            source = BagRows(rows, draws, masses, training.labels, training.weights)
            growth = settings(alpha, least_leaf_weight(draws, masses))
            best = generations.run(training.matrix, source, growth, population, state)
            support, fitness = population.genes[best, :n_columns].copy(), population.fitness[best]
            if self.population_size > 1:
                mutate_by_merit(population, generations.bag, generations.terms(), merit, state)
            yield Fittest(generations.fittest_tree(), support, fitness)

    def _settings(self, alpha: float, min_leaf_weight: float) -> GenerationSettings:
        plain = GrowthSettings(
            GAIN, float(alpha), min_leaf_weight=min_leaf_weight, max_depth=MAX_DEPTH
        )
        return GenerationSettings(
            candidates=plain,
            extended=plain._replace(softness=float(self.softness), breadth=2.0),
            regrown=plain._replace(softness=float(self.softness), breadth=3.0),
            root_guided=bool(self.root_guided),
            shrinkage=float(self.shrinkage),
        )


def least_leaf_weight(draws: np.ndarray, masses: np.ndarray) -> float:
    """Return half the weight that a node needs to be split: none, unless the classes are many."""
    n_classes = len(masses)
    if n_classes <= sizes.MANY_CLASSES:
        return 0.0
    n_drawn = int(draws.sum())
    by_classes = (n_classes - sizes.MANY_CLASSES) / sizes.CLASSES_PER_LEAF_ROW
    by_memory = n_drawn * n_classes / sizes.LEAF_SHARES
    return min(by_classes, by_memory) * float(masses.sum()) / n_drawn
