"""The default members: trees from a few populations, each of which evolves from bag to bag."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any

import numpy as np
from sklearn.utils.parallel import delayed

from ensembles.bagging.bags import BagDesign, Bags
from ensembles.bagging.columns import population_columns
from ensembles.bagging.members.base import Batch
from ensembles.bagging.members.trees import TreeMember, TreeMembers
from ensembles.decision.held_out import VoteTally
from trees import BudgetedGARGDTClassifier, sizes
from trees.data.ranking import mean_auroc
from trees.model.forest import concatenate
from trees.model.predictor import Predictor

MAX_POPULATIONS = 10  # each holds out its own share of the rows
PILOT_TREES = 6  # of each size
PILOT_FOLDS = 4  # of which one is held out
PILOT_ROWS = 6000  # that are scored at most, shared among the classes


class EvolvedTrees(TreeMembers):
    """Every bag shapes the later ones' trees, so a population is denied some rows altogether."""

    def check(self, alphas: Sequence[float]) -> None:
        super().check(alphas)
        if self.estimator.n_generations != type(self.estimator).n_generations:
            raise ValueError(
                "In an ensemble each bag is a generation, so give it n_estimators in place of the "
                "estimator's n_generations."
            )

    def design(self, balanced: bool, resampled: bool) -> BagDesign:
        return BagDesign.budgeted(balanced, resampled)

    def _tasks(self, bags: Bags, alphas: np.ndarray, rng: np.random.Generator) -> Iterator[Any]:
        n_populations = min(max(len(alphas) // 4, 4), MAX_POPULATIONS)
        if (folds := bags.folds) is None:
            folds = bags.training.folds(slice(None), n_populations, rng)
        else:
            n_populations = int(folds.max()) + 1
        columns = population_columns(bags, folds, n_populations, rng)
        bags = self._sized(bags, alphas, columns[0], rng)
        for i, run in enumerate(np.array_split(alphas, n_populations)):
            if len(run):
                seed = int(rng.integers(2**62))
                yield delayed(self._evolve)(bags, folds == i, run.tolist(), columns[i], seed)

    def _sized(
        self, bags: Bags, alphas: np.ndarray, columns: np.ndarray, rng: np.random.Generator
    ) -> Bags:
        """Return bags only as large as pays, going by a few trees on small and on full ones."""
        training, few = (
            bags.training,
            max(sizes.FEW_DRAWS, sizes.LEAST_DRAWN_SHARE * len(bags.order)),
        )
        small, counts = bags.capped(few), np.bincount(training.labels[bags.order])
        if (
            bags.sampler is not None
            or counts.sum() - counts.max() < sizes.PILOT_RARE_ROWS
            or bags.design.draws(counts).sum() < 2 * small.design.draws(counts).sum()
        ):
            return bags
        denied = np.zeros(len(training.labels), dtype=bool)
        denied[bags.order] = training.folds(bags.order, PILOT_FOLDS, rng) == 0
        rows = bags.within(denied).first_rows(PILOT_ROWS // len(counts))
        labels, weights = training.labels[rows], training.weights[rows]
        some, seed = np.resize(alphas, PILOT_TREES).tolist(), int(rng.integers(2**62))
        steady = copy(self.estimator)  # its trees differ less, so that a few are enough
        steady.population_size, steady.root_guided = 1, False

        def typical_auroc(bags: Bags) -> float:
            forest = _grown(steady, bags.within(~denied), some, columns, seed).forest
            predictor = Predictor(forest, training.schema)
            each_alone = (range(t, t + 1) for t in range(PILOT_TREES))
            votes = (predictor.summed_votes(training.matrix, rows, one) for one in each_alone)
            return float(np.mean([mean_auroc(each.T, labels, weights) for each in votes]))

        gain = np.nan_to_num(typical_auroc(bags) - typical_auroc(small), nan=1.0)
        logs = np.interp(gain, sizes.PILOT_GAINS, np.log([few, sizes.MAX_DRAWS]))
        return bags.capped(round(np.exp(logs)))

    def _evolve(
        self, bags: Bags, denied: np.ndarray, alphas: list[float], columns: np.ndarray, seed: int
    ) -> Batch[TreeMember]:
        training, rows = bags.training, np.flatnonzero(denied)
        member = _grown(self.estimator, bags.within(~denied), alphas, columns, seed)
        predictor, tallies = Predictor(member.forest, training.schema), []
        for trees in (range(first, len(alphas), 2) for first in range(2)):
            votes = predictor.summed_votes(training.matrix, rows, trees)
            tallies.append(VoteTally(votes, np.full(len(rows), float(len(trees)))))
        return Batch([member], rows, tallies, denied[bags.watched][None].repeat(len(alphas), 0))


def _grown(
    estimator: BudgetedGARGDTClassifier,
    bags: Bags,
    alphas: list[float],
    columns: np.ndarray,
    seed: int,
) -> TreeMember:
    """Return one population's trees."""
    runs, n_levels = bags.draw_runs(alphas, seed), bags.training.schema.n_levels
    history = estimator.evolve(runs, n_levels, columns, seed + 1)
    forest = concatenate([each.forest for each in history])
    return TreeMember(forest, np.concatenate([each.supports for each in history]))
