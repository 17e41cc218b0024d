"""Members that are logical trees."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ensembles.bagging.members.base import Explained
from ensembles.bagging.members.models import IndependentModels
from trees.data.schema import Schema, allow_unfamiliar
from trees.data.training import Training
from trees.engine.inputs import Matrix
from trees.estimators.base import Classifier
from trees.inspection.log_odds import ForestLogOdds
from trees.inspection.shapley import shapley_values
from trees.logic import Examples
from trees.logic.inspection import AnswerForest, held_out_gains
from trees.logic.learn.tree import LogicalTree
from trees.model.recovery import reference_from_trees
from trees.model.reference import Reference, restore_reference
from trees.model.storage import require
from trees.typing import State, TableLike


class LogicalTrees(IndependentModels):
    """Logical trees, with importances and reasons by column, summary or predicate."""

    reference: Reference | None = None  # for relational examples, the trees' counts stand in
    subject_gains: dict[str, float] | None = None  # a model of format version 1 has none

    def __getstate__(self) -> State:
        return {name: value for name, value in vars(self).items() if name != "forest"}

    @cached_property
    def forest(self) -> AnswerForest:
        """The members as one forest."""
        return AnswerForest([self._with_all_classes(each) for each in self.models], self.schema)

    def summarise(self, training: Training) -> None:
        gains = pd.DataFrame([vars(each).pop("_held_out_gains", {}) for each in self.models])
        self.subject_gains = {str(k): float(v) for k, v in gains.sum().clip(lower=0).items()}
        if training.is_table:
            self.reference = Reference.of(training, self.forest.predictor.columns)

    def importances(self) -> np.ndarray:
        if self.schema is None:
            raise AttributeError("Examples have no order of columns; see importances_.")
        return self.named_importances().reindex(self.schema.names, fill_value=0.0).to_numpy()

    def named_importances(self) -> pd.Series:
        """Return each subject's share of the held-out gain, the greatest first."""
        gains = pd.Series(self.subject_gains, dtype=float)
        if self.subject_gains is None:
            gains = pd.DataFrame([each.importances_ for each in self.models]).fillna(0.0).mean()
        elif gains.any():
            gains /= gains.sum()
        return gains.sort_values(ascending=False, kind="stable")

    def explain(
        self,
        X: TableLike | Examples,
        link: Callable[[np.ndarray], np.ndarray],
        priors: np.ndarray | None,
        n_jobs: int | None,
    ) -> Explained:
        """Do as ``TreeMembers.explain`` does. The columns of ``Examples`` are the subjects."""
        predictor = self.forest.predictor
        examples = None if self.schema is not None else self._examples(X)
        values = predictor.values_of(X) if examples is None else self.forest.values(examples)
        reference = self.reference or reference_from_trees(predictor, priors)
        parts = shapley_values(ForestLogOdds(predictor, link), reference, values, n_jobs=n_jobs)
        votes = predictor.mean_votes(Matrix.of(values), n_jobs)
        if examples is None:
            return Explained(X, predictor.schema, votes, parts)
        if not self.forest.answers:
            raise ValueError("No member has a test, so there is nothing to explain.")
        shown, credit = self.forest.by_subject(values, parts.credit)
        n = shown.shape[1]
        subjects = Schema(tuple(shown), ("number",) * n, (None,) * n, named=True)
        return Explained(
            shown.set_axis(examples.keys), subjects, votes, parts._replace(credit=credit)
        )

    def to_state(self) -> State:
        gains = None if self.subject_gains is None else [*map(list, self.subject_gains.items())]
        reference = self.reference and self.reference._asdict()
        return super().to_state() | {"subject_gains": gains, "reference": reference}

    def restore(self, stored: State, ensemble: Classifier) -> None:
        super().restore(stored, ensemble)
        if (gains := stored.get("subject_gains")) is not None:
            self.subject_gains = {str(name): float(gain) for name, gain in gains}
            require([0 <= gain < np.inf for gain in self.subject_gains.values()], "bad gains")
        if stored.get("reference") is not None:
            self.reference = restore_reference(stored, self.forest.predictor)

    def _votes(self, member: BaseEstimator, training: Training, rows: np.ndarray) -> np.ndarray:
        """The first rows that a member votes on are those outside its bag, and give its gains."""
        with allow_unfamiliar():  # a bag knows less than the ensemble does
            leaves, tree = member.apply(self._rows(training, rows)), self._with_all_classes(member)
        if "_held_out_gains" not in vars(member):
            held_out = leaves, training.labels[rows], training.weights[rows]
            member._held_out_gains = held_out_gains(tree, *held_out, not training.is_table)
        return tree.probabilities[leaves].T

    def _with_all_classes(self, member: BaseEstimator) -> LogicalTree:
        if len(member.classes_) == len(self.labels):
            return member.tree_
        counts = np.zeros((len(member.tree_.tests), len(self.labels)))
        counts[:, np.searchsorted(self.labels, member.classes_)] = member.tree_.counts
        return replace(member.tree_, counts=counts)
