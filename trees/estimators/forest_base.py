"""What all models made of flat trees share: scoring, explaining and storing."""

from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs
from sklearn.exceptions import NotFittedError

from trees.data.schema import Schema
from trees.data.training import Training
from trees.engine.records import Forest
from trees.estimators.base import TabularClassifier
from trees.inspection.explanation import Explanation, importances
from trees.model import storage as state
from trees.model.forest import Matrix, vote

ROWS_PER_THREAD = 10_000  # with fewer, starting a thread costs more than it saves


class ForestClassifier(TabularClassifier):
    """A classifier that averages the class shares of one or more flat trees."""

    forest_: Forest
    classes_: np.ndarray
    pos_label_: Any
    _precedence: np.ndarray

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each row's class probabilities, in the order of ``classes_``."""
        return self._votes(X)

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's most probable class; on ties, the first that ``y`` declared."""
        probabilities = self.predict_proba(X)[:, self._precedence]
        return self.classes_[self._precedence[np.argmax(probabilities.round(12), axis=1)]]

    def explain(self, X: Any, label: Any = None) -> Explanation:
        """Split each row's score for a class, by default ``pos_label_``, among the columns."""
        matrix, forest = self._matrix(X), self._flat_trees()
        c = self._class_index(self.pos_label_ if label is None else label)
        credit, n_trees = np.empty(matrix.shape), len(forest.starts) - 1
        votes = vote(forest, matrix, np.arange(len(credit)), self.schema_.max_levels, credit, c)
        credit /= n_trees
        index = X.index if isinstance(X, pd.DataFrame) else None
        return Explanation(
            label=self.classes_[c],
            baseline=float(forest.values[forest.starts[:-1, 0], c].mean()),
            contributions=pd.DataFrame(credit, index, self.schema_.names, copy=False),
            score=votes[c] / n_trees,
            data=pd.DataFrame(self.schema_.align(X)),
        )

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the fall in Gini impurity, on the rows that grew the trees."""
        return importances(self._flat_trees(), self.n_features_in_)

    def _check_fitted(self) -> None:
        if "classes_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")

    def _flat_trees(self) -> Forest:
        self._check_fitted()
        return self.forest_

    def _matrix(self, X: Any) -> Matrix:
        self._check_fitted()
        return Matrix.of(self.schema_.encode(X, keep_float32=True))

    def _votes(self, X: Any) -> np.ndarray:
        matrix, forest = self._matrix(X), self.forest_
        rows, max_levels = np.arange(matrix.shape[0]), self.schema_.max_levels
        n_jobs = len(rows) // ROWS_PER_THREAD
        if n_jobs > 1 and (n_jobs := min(n_jobs, effective_n_jobs(vars(self).get("n_jobs")))) > 1:
            parts = Parallel(n_jobs, require="sharedmem")(
                delayed(vote)(forest, matrix, part, max_levels)
                for part in np.array_split(rows, n_jobs)
            )
            votes = np.hstack(parts)
        else:
            votes = vote(forest, matrix, rows, max_levels)
        votes /= len(forest.starts) - 1
        return np.minimum(votes, 1.0, out=votes).T

    def _class_index(self, label: Any) -> int:
        labels = self.classes_.tolist()
        if label not in labels:
            raise ValueError(f"The label {label!r} is not one of the classes {labels}.")
        return int(labels.index(label))

    def _note_classes(self, training: Training) -> None:
        """Remember the classes, and the rarest (the last on ties) unless the user named another."""
        self.classes_ = training.classes
        place = {label: i for i, label in enumerate(training.declared_classes)}
        self._precedence = np.argsort(
            [place.get(label, 0) for label in self.classes_], kind="stable"
        )
        named = vars(self).get("pos_label")
        rarest = -1 - np.argmin(training.class_weights[::-1])
        self.pos_label_ = self.classes_[rarest if named is None else self._class_index(named)]

    def _adopt(self, forest: Forest, source: "ForestClassifier") -> Self:
        """Become a fitted model with these trees, and another model's columns and classes."""
        self.forest_, self.schema_ = forest, source.schema_
        self.classes_, self.pos_label_ = source.classes_, source.pos_label_
        self._precedence = source._precedence
        return self

    def _fitted_state(self) -> dict[str, Any]:
        self._check_fitted()
        stored: dict[str, Any] = {
            "classes": state.dump_labels(self.classes_),
            "precedence": self._precedence,
            "positive": self._class_index(self.pos_label_),
        }
        if hasattr(self, "schema_"):
            stored["schema"] = self.schema_.to_state()
        if hasattr(self, "forest_"):
            stored["forest"] = self.forest_._asdict()
        return stored

    def _restore(self, stored: dict[str, Any]) -> None:
        self.classes_ = state.restore_labels(stored["classes"])
        self.pos_label_ = self.classes_[int(stored["positive"])]
        self._precedence = state.checked_array(stored["precedence"], np.int64, len(self.classes_))
        state.require(np.sort(self._precedence) == np.arange(len(self.classes_)), "bad class order")
        if "schema" in stored:
            self.schema_ = Schema.from_state(stored["schema"])
        if "members" not in stored:
            self.forest_ = state.restore_forest(stored["forest"], self.schema_, len(self.classes_))
