"""UBEAT as a part of a blend."""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple, Self, cast

import numpy as np

from ensembles.bagging.bags import Bags
from ensembles.bagging.classifiers import UBEATClassifier
from ensembles.bagging.members.evolved import EvolvedTrees
from ensembles.decision.gains import Gains
from ensembles.decision.held_out import VoteTally
from ensembles.decision.parts import FittedPart
from ensembles.decision.risks import RiskMap, fit_risk_map, for_whole_ensemble
from ensembles.decision.splits import InnerSplits
from trees import BudgetedGARGDTClassifier
from trees.data.schema import Schema
from trees.data.training import Training
from trees.engine.inputs import Matrix
from trees.engine.tree import NO_COUNTS
from trees.inspection.log_odds import switched_shares
from trees.model.predictor import Predictor
from trees.model.storage import dump_forest, restore_forest
from trees.typing import State


class BaggedTrees(NamedTuple):
    """UBEAT's trees, and the map from their mean vote to logits."""

    predictor: Predictor
    risk_map: RiskMap

    def logits(self, values: np.ndarray, n_jobs: int | None) -> np.ndarray:
        return self.risk_map.logits(self.predictor.mean_votes(Matrix.of(values), n_jobs))

    @property
    def columns(self) -> np.ndarray:
        return self.predictor.columns

    def switched_logits(
        self, values: np.ndarray, others: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        return self.risk_map.logits(switched_shares(self.predictor, values, others, columns))

    def attributes(self, names: Sequence[str]) -> list[str]:
        return []  # each tree has directions of its own, which are too many to read

    def to_state(self) -> State:
        forest = self.predictor.forest._replace(counts=NO_COUNTS)  # no rule of these is printed
        return {"forest": dump_forest(forest), "risk_map": self.risk_map._asdict()}

    @classmethod
    def restore(cls, stored: State, schema: Schema, n_classes: int) -> Self:
        """Undo ``to_state``, trusting none of it."""
        forest = restore_forest(stored["forest"], schema.n_levels, n_classes)
        return cls(Predictor(forest, schema), RiskMap.restore(stored["risk_map"], n_classes))


def fit_bagged(
    training: Training,
    inner: InnerSplits,
    n_trees: int,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> FittedPart:
    """Grow UBEAT's default members, with a population for each of the inner folds."""
    training = copy(training)  # its bags are balanced, whatever the decision is to be
    training.class_factors = np.ones(len(training.classes))
    members = EvolvedTrees(BudgetedGARGDTClassifier())
    bags = Bags.of(training, members.design(balanced=True, resampled=False), None, rng)
    if training.time is None:
        bags = bags._replace(folds=inner.folds)
    alphas = np.resize(np.array(UBEATClassifier.alphas, dtype=float), n_trees)
    held_out = members.fit(bags, alphas, rng, n_jobs)
    noisy = fit_risk_map(held_out.full.scored_rows(training), training.priors)
    rows = inner.scored.rows

    def logits(tally: VoteTally) -> np.ndarray:
        return noisy.logits((tally.sums[:, rows] / tally.n_voters[rows]).T)

    part = BaggedTrees(members.predictor, for_whole_ensemble(noisy, held_out, training))
    full, half, n_voters = held_out.full, held_out.half, int(held_out.full.n_voters[rows[0]])
    return FittedPart(
        part,
        cast(Gains, members.gains),
        logits(full),
        None if half is None else logits(half),
        n_voters,
        n_trees,
    )
