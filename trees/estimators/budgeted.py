"""GA+RGDT on a budget: one generation for each bag, and one tree for each individual."""

from collections.abc import Iterable

import numpy as np

from trees import sizes
from trees.data.training import Bag, BagRun, Training
from trees.engine.rng import new_state
from trees.engine.searching.budgeted import Generations
from trees.engine.searching.evolution import Evolved
from trees.engine.searching.generation import BagRows, GenerationSettings
from trees.engine.searching.genetics import Rates
from trees.engine.tree import FlatTree
from trees.estimators.guided import GeneticTree
from trees.estimators.parameters import with_parameters
from trees.model.forest import trees_of
from trees.typing import Seed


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
        n_levels = training.schema.n_levels
        *_, last = history = self.evolve(
            map(BagRun.of, bags), n_levels, np.arange(len(n_levels)), seed
        )
        self.support_ = last.supports[0]
        self.fitness_history_ = np.concatenate([each.fitness for each in history]) / masses.sum()
        return next(trees_of(last.forest))

    def evolve(
        self,
        runs: Iterable[BagRun],
        n_levels: np.ndarray,
        columns: np.ndarray,
        seed: int,
        noise: float = 0.0,
    ) -> list[Evolved]:
        """Return the fittest tree of each bag, while one population evolves on some ``columns``.

        ``noise`` tells, from 0 to 1, how sure it is that small nodes only fit noise.
        """
        n_constructed = min(self.max_constructed, 3 * len(columns) // 4)
        rates = Rates(float(self.crossover_rate), float(self.mutation_rate))
        generations = Generations(
            n_levels, columns, n_constructed, self.population_size, rates, new_state(seed)
        )
        history: list[Evolved] = []
        for training, rows, draws, masses, alphas, starts in runs:
            bags = BagRows(rows, draws, starts, alphas, masses, training.labels, training.weights)
            n_drawn = np.bincount(training.labels[rows[: starts[1]]], draws[: starts[1]])
            settings = self._settings(int(starts[1]), n_drawn, masses, noise)
            history += generations.run(training.matrix, bags, settings)
        return history

    def _settings(
        self, n_rows: int, n_drawn: np.ndarray, masses: np.ndarray, noise: float
    ) -> GenerationSettings:
        """Return the settings for bags of so many rows, and so many draws of each class."""
        n_rare = n_drawn.sum() - n_drawn.max()
        most_soft = sizes.MAX_SOFT_ROWS[int(n_rare < sizes.SOFT_RARE_ROWS)]
        is_hard = n_rows > most_soft
        is_bold = is_hard and n_rare < sizes.PILOT_RARE_ROWS
        return GenerationSettings(
            min_leaf_weight=least_leaf_weight(int(n_drawn.sum()), masses),
            softness=float(self.softness),
            is_hard=is_hard,
            regrown_shrinkage=sizes.REGROWN_SHRINKAGE if is_bold else 1.0,
            leaf_per_shrinkage=float(noise**4 * sizes.LEAF_PER_SHRINKAGE),
            root_guided=bool(self.root_guided),
            shrinkage=float(self.shrinkage),
        )


def least_leaf_weight(n_drawn: int, masses: np.ndarray) -> float:
    """Return half the weight that a node needs to be split: none, unless the classes are many."""
    n_classes = len(masses)
    if n_classes <= sizes.SEVERAL_CLASSES:
        return 0.0
    by_classes = max((n_classes - sizes.MANY_CLASSES) / sizes.CLASSES_PER_LEAF_ROW, sizes.LEAF_ROWS)
    by_memory = n_drawn * n_classes / sizes.LEAF_SHARES
    return min(by_classes, by_memory) * float(masses.sum()) / n_drawn
