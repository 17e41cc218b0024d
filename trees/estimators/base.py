"""The base classes: of every classifier, and of those that are one forest."""

from functools import partial
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from trees.data.schema import Schema
from trees.data.target import class_index
from trees.data.training import Training
from trees.engine.inputs import Matrix
from trees.engine.tree import Forest
from trees.inspection.explanation import Explanation
from trees.inspection.importances import importances
from trees.inspection.log_odds import ForestLogOdds, log_odds_of_shares
from trees.inspection.shapley import shapley_values
from trees.model import storage
from trees.model.predictor import Predictor
from trees.model.recovery import reference_from_trees
from trees.model.reference import Reference, restore_reference
from trees.typing import Label, State, TableLike


class Classifier(ClassifierMixin, BaseEstimator):
    """What every classifier remembers of its training rows, and what scikit-learn asks of it."""

    classes_: np.ndarray
    pos_label_: Label
    schema_: Schema | None  # None after a fit on relational examples
    _precedence: np.ndarray  # the classes in the order that ``y`` declared, which settles ties

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "classes_" in vars(self)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")

    def _remember(self, training: Training, pos_label: Label = None) -> None:
        """Keep the classes and the columns."""
        self.pos_label_ = training.classes[training.positive(pos_label)]
        self.classes_, self._precedence = training.classes, training.precedence
        self._set_schema(training.schema if training.is_table else None)

    def _set_schema(self, schema: Schema | None) -> None:
        self.schema_ = schema
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        if schema is not None:
            self.n_features_in_ = len(schema.given_names)
            if schema.named:
                self.feature_names_in_ = np.array(schema.given_names, dtype=object)

    def _by_given_column(self, figures: np.ndarray) -> np.ndarray:
        """Return figures of the features with a 0 for each column that was left out."""
        return figures if self.schema_ is None else self.schema_.spread(figures)

    def _class_index(self, label: Label = None) -> int:
        """Return the place in ``classes_`` of a label, by default of ``pos_label_``."""
        self._check_fitted()
        return class_index(self.classes_, self.pos_label_ if label is None else label)

    def _fitted_state(self) -> State:
        """Return what a model file holds, besides the parameters."""
        return {
            "positive": self._class_index(),
            "classes": storage.dump_labels(self.classes_),
            "precedence": self._precedence,
            "schema": self.schema_ and self.schema_.to_state(),
        }

    def _restore(self, stored: State) -> None:
        """Undo ``_fitted_state``, trusting none of it."""
        self.classes_ = storage.restore_labels(stored["classes"])
        self.pos_label_ = self.classes_[int(stored["positive"])]
        in_order = np.arange(len(self.classes_))
        precedence = stored.get("precedence", in_order)
        self._precedence = storage.checked_array(precedence, np.int64, len(in_order))
        storage.require(np.sort(self._precedence) == in_order, "bad class order")
        schema = stored.get("schema")
        self._set_schema(None if schema is None else Schema.from_state(schema))


class ForestClassifier(Classifier):
    """A classifier whose whole fit is one or more flat trees on a table."""

    schema_: Schema
    _predictor: Predictor
    _reference: Reference | None  # None in a model of format version 1

    @property
    def forest_(self) -> Forest:
        """The fitted trees."""
        self._check_fitted()
        return self._predictor.forest

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the fall in Gini impurity, on the rows that grew the trees."""
        return self._by_given_column(importances(self.forest_, len(self.schema_.names)))

    @property
    def cuts_at_values(self) -> bool:
        """Whether each threshold is a training value, rather than a point between two."""
        return False

    def _set_forest(self, forest: Forest) -> None:
        self._predictor = Predictor(forest, self.schema_, self.cuts_at_values)

    def _keep_fit(self, forest: Forest, training: Training) -> None:
        """Keep the trees, and all that is needed of the rows that they were grown on."""
        self._remember(training)
        self._set_forest(forest)
        self._reference = Reference.of(training, self._predictor.columns)

    def _as_member_of(
        self, ensemble: Classifier, forest: Forest, reference: Reference | None
    ) -> Self:
        """Become a fitted model with these trees, and the ensemble's columns and classes."""
        self.classes_, self.pos_label_ = ensemble.classes_, ensemble.pos_label_
        self._precedence = ensemble._precedence
        self._set_schema(ensemble.schema_)
        self._set_forest(forest)
        self._reference = reference and reference.within(self._predictor.columns)
        return self

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {
            "forest": storage.dump_forest(self.forest_),
            "reference": self._reference and self._reference._asdict(),
        }

    def _restore(self, stored: State) -> None:
        super()._restore(stored)
        self._set_forest(
            storage.restore_forest(stored["forest"], self.schema_.n_levels, len(self.classes_))
        )
        self._reference = restore_reference(stored, self._predictor)


class AveragingClassifier(ForestClassifier):
    """A forest whose answer is the mean of its trees' class shares."""

    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Return each row's class probabilities, in the order of ``classes_``."""
        self._check_fitted()
        return self._predictor.mean_votes(self._predictor.encode(X))

    def predict(self, X: TableLike) -> np.ndarray:
        """Return each row's most probable class; on ties, the first that ``y`` declared."""
        probabilities = self.predict_proba(X)[:, self._precedence]
        return self.classes_[self._precedence[np.argmax(probabilities.round(12), axis=1)]]

    def explain(self, X: TableLike, label: Label = None) -> Explanation:
        """Split the log-odds of each row's risk of a class among the columns.

        The class is ``pos_label_`` unless ``label`` names another.
        """
        c = self._class_index(label)
        self._reference = self._reference or reference_from_trees(self._predictor)
        values = self._predictor.values_of(X)
        risks = self._predictor.mean_votes(Matrix.of(values))[:, c]
        function = ForestLogOdds(self._predictor, partial(log_odds_of_shares, c=c))
        parts = shapley_values(function, self._reference, values)
        return Explanation.of(X, self.schema_, self.classes_[c], risks, parts)
