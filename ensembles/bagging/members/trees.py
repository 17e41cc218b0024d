"""Members that are trees of the engine, and so are kept as one forest."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone

from ensembles.bagging.bags import drawn_rows
from ensembles.bagging.members.base import (
    Explained,
    IndependentMembers,
    Members,
    takes_alpha,
)
from ensembles.decision.gains import Gains, Shuffled, rows_to_shuffle
from ensembles.decision.risks import FLOOR
from trees.data.training import Bag, Training
from trees.engine.inputs import Matrix
from trees.engine.tree import Forest
from trees.estimators.base import Classifier
from trees.inspection.importances import importances
from trees.inspection.log_odds import ForestLogOdds, with_first_class
from trees.inspection.shapley import shapley_values
from trees.model.forest import concatenate, join, trees_of
from trees.model.predictor import Predictor, column_switches
from trees.model.recovery import reference_from_trees
from trees.model.reference import Reference, restore_reference
from trees.model.storage import checked_shares, dump_forest, require, restore_forest
from trees.typing import State, TableLike

SHUFFLED_ROWS = 2000  # for the columns' gains: few enough to cost little beside a fit


class TreeMember(NamedTuple):
    """One or more trees, and the columns that a genetic search selected for each, if one did."""

    forest: Forest
    supports: np.ndarray | None


class TreeMembers(Members[TreeMember]):
    """Fitted trees as one forest."""

    predictor: Predictor
    reference: Reference | None = None  # a model of format version 1 has none

    def summarise(self, training: Training) -> None:
        self.reference = Reference.of(training, self.predictor.columns)

    def scores(self, X: TableLike, n_jobs: int | None) -> np.ndarray:
        return self.predictor.mean_votes(self.predictor.encode(X), n_jobs)

    def explain(
        self,
        X: TableLike,
        link: Callable[[np.ndarray], np.ndarray],
        priors: np.ndarray | None,
        n_jobs: int | None,
    ) -> Explained:
        """Return the mean votes, and the contributions to the log-odds that ``link`` gives them.

        ``priors`` are the classes' shares of the training rows, which the bags may not show.
        """
        self.reference = self.reference or reference_from_trees(self.predictor, priors)
        values, function = self.predictor.values_of(X), ForestLogOdds(self.predictor, link)
        votes = self.predictor.mean_votes(Matrix.of(values), n_jobs)
        parts = shapley_values(function, self.reference, values, n_jobs=n_jobs)
        return Explained(X, self.predictor.schema, votes, parts)

    def estimators(self, ensemble: Classifier, alphas: Sequence[float]) -> list[BaseEstimator]:
        fitted = []
        for i, tree in enumerate(trees_of(self.predictor.forest)):
            member = clone(self.estimator)._as_member_of(ensemble, join([tree]), self.reference)
            fitted.append(member)
            if takes_alpha(member):
                member.alpha = float(alphas[i % len(alphas)])
            if len(self.supports):
                member.support_, member.fitness_history_ = self.supports[i], np.empty(0)
        return fitted

    def importances(self) -> np.ndarray:
        if self.gains is not None:
            return self.gains.shares
        return importances(self.predictor.forest, len(self.predictor.schema.names))

    def to_state(self) -> State:
        return {
            "forest": dump_forest(self.predictor.forest),
            "supports": self.supports,
            "gains": self.gains and self.gains._asdict(),
            "reference": self.reference and self.reference._asdict(),
        }

    def restore(self, stored: State, ensemble: Classifier) -> None:
        if ensemble.schema_ is None:
            raise ValueError("it describes no columns")
        forest = restore_forest(stored["forest"], ensemble.schema_.n_levels, len(ensemble.classes_))
        self.predictor = Predictor(forest, ensemble.schema_, self.estimator.cuts_at_values)
        self.reference = restore_reference(stored, self.predictor)
        if gains := stored.get("gains"):
            n_columns = len(ensemble.schema_.names)
            self.gains = Gains(*(checked_shares(gains[name], n_columns) for name in Gains._fields))
        self.supports = np.array(stored["supports"], dtype=bool)
        require(len(self.supports) in (0, forest.n_trees), "its subsets do not match its trees")

    def check(self, alphas: Sequence[float]) -> None:
        self.estimator.check_parameters()
        if self.estimator.class_weight is not None:
            raise ValueError("Give class_weight to the ensemble, not to its estimator.")
        super().check(alphas)

    def _prepare(self, training: Training) -> None:
        _ = training.matrix

    def _summed_votes(self, training: Training, rows: np.ndarray) -> np.ndarray:
        return self.predictor.summed_votes(training.matrix, rows)

    def _to_shuffle(self, training: Training, held_out: np.ndarray) -> np.ndarray:
        return np.asarray(held_out[rows_to_shuffle(training, held_out, SHUFFLED_ROWS)])

    def _shuffled(self, training: Training, rows: np.ndarray, voters: np.ndarray) -> Shuffled:
        values = np.ascontiguousarray(training.values[rows].T, dtype=np.float64)
        switches = column_switches(np.arange(len(values)), values, shuffled=True)
        n_voters = voters.sum(axis=0)
        votes = self.predictor.switched_votes(values, switches, voters)[..., n_voters > 0]
        votes /= n_voters[n_voters > 0]
        logits = np.log(with_first_class(votes, 1 - votes.sum(axis=1)) + FLOOR)
        return Shuffled(rows[n_voters > 0], logits)

    def _keep(self, members: list[TreeMember], training: Training) -> None:
        forest = concatenate([member.forest for member in members])
        self.predictor = Predictor(forest, training.schema, self.estimator.cuts_at_values)
        supports = [member.supports for member in members if member.supports is not None]
        self.supports = np.concatenate(supports) if supports else np.empty(0, dtype=bool)


class IndependentTrees(TreeMembers, IndependentMembers[TreeMember]):
    """Trees that are each grown on one bag, by exhaustive search."""

    def _prepare(self, training: Training) -> None:
        super()._prepare(training)
        _ = training.table

    def _grow(self, estimator: BaseEstimator, bag: Bag, seed: int) -> TreeMember:
        tree = estimator.counted_tree(bag.training, *drawn_rows(bag), seed)
        support = getattr(estimator, "support_", None)
        return TreeMember(join([tree]), None if support is None else support[None])

    def _votes(self, member: TreeMember, training: Training, rows: np.ndarray) -> np.ndarray:
        return Predictor(member.forest, training.schema).summed_votes(training.matrix, rows)
