"""The default members: trees from a few populations, each of which evolves from bag to bag."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.utils.parallel import delayed

from ensembles.bagging.bags import BagDesign, Bags
from ensembles.bagging.columns import chosen_columns
from ensembles.bagging.members.base import Batch
from ensembles.bagging.members.trees import TreeMember, TreeMembers
from ensembles.bagging.pilot import piloted
from ensembles.bagging.population import Plan
from ensembles.decision.held_out import VoteTally
from trees.model.predictor import Predictor

MAX_POPULATIONS = 10  # each holds out its own share of the rows


class EvolvedTrees(TreeMembers):
    """Every bag shapes the later ones' trees, so all of a population's bags lack the same rows."""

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
        is_used = np.zeros(len(folds), dtype=bool)
        is_used[bags.order] = True
        if np.ptp(folds[bags.order]) == 0:  # one group, which cannot be held out from itself
            folds = np.where(is_used, -1, folds)
        masks = is_used & (folds != np.arange(n_populations)[:, None])
        columns = chosen_columns(bags.training, masks, rng)
        plan = piloted(Plan(self.estimator, bags, columns[0], 0.0), alphas, rng)
        for i, run in enumerate(np.array_split(alphas, n_populations)):
            if len(run):
                own, seed = plan._replace(columns=columns[i]), int(rng.integers(2**62))
                yield delayed(self._evolve)(own, folds == i, run.tolist(), seed)

    def _evolve(
        self, plan: Plan, denied: np.ndarray, alphas: list[float], seed: int
    ) -> Batch[TreeMember]:
        training, rows = plan.bags.training, np.flatnonzero(denied)
        member = TreeMember(*plan.grow(~denied, alphas, seed))
        predictor, tallies = Predictor(member.forest, training.schema), []
        for trees in (range(first, len(alphas), 2) for first in range(2)):
            votes = predictor.summed_votes(training.matrix, rows, trees)
            tallies.append(VoteTally(votes, np.full(len(rows), float(len(trees)))))
        voters = denied[plan.bags.watched][None].repeat(len(alphas), axis=0)
        return Batch([member], rows, tallies, voters)
