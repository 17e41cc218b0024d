"""Members that are whole classifiers, such as those of other libraries."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from ensembles.bagging.bags import drawn_rows
from ensembles.bagging.members.base import IndependentMembers
from trees.data.numeric import NumericEncoder
from trees.data.schema import Schema, allow_unfamiliar
from trees.data.training import Bag, Training, take_rows
from trees.estimators.base import Classifier
from trees.logic import Examples
from trees.logic.schemas import TableSchemas
from trees.model.storage import require
from trees.typing import CheckedTable, Rows, State, TableLike


class IndependentModels(IndependentMembers[BaseEstimator]):
    """Classifiers that are each fitted on one bag. ``encoder`` is for those that need numbers."""

    models: list[BaseEstimator]
    schema: Schema | None
    schemas: TableSchemas  # of linked tables, applied here once for all members
    labels: np.ndarray  # what the members call each class
    encoder: NumericEncoder | None = None

    @property
    def takes_any_column(self) -> bool:
        """Whether the members are given the user's own columns, rather than plain numbers."""
        return isinstance(self.estimator, Pipeline) or get_tags(self.estimator).input_tags.string

    @property
    def takes_examples(self) -> bool:
        return self.takes_any_column

    def scores(self, X: TableLike | Examples, n_jobs: int | None) -> np.ndarray:
        if self.schema is not None:
            values = self.schema.encode(X)  # which judges the rows, once for all members
            if self.encoder is not None:
                X = self.encoder.expand(values)
            elif isinstance(self.estimator, Classifier):
                X = self.schema.decode(values)
            else:
                X = self.schema.align(X)
        else:
            X = self._examples(X)
        votes = Parallel(n_jobs, require="sharedmem", return_as="generator")(
            delayed(self._class_shares)(model, X) for model in self.models
        )
        return np.asarray(sum(votes) / len(self.models))

    def estimators(self, ensemble: Classifier, alphas: Sequence[float]) -> list[BaseEstimator]:
        return self.models

    def importances(self) -> np.ndarray:
        if self.encoder is not None:
            raise AttributeError("These members saw indicators and medians, not the columns.")
        return np.asarray(np.mean([model.feature_importances_ for model in self.models], axis=0))

    def to_state(self) -> State:
        return {
            "members": self.models,
            "labelled": not np.array_equal(self.labels, range(len(self.labels))),
            "schemas": self.schemas.to_state(),
            "supports": self.supports,
        }

    def restore(self, stored: State, ensemble: Classifier) -> None:
        self.models = list(stored["members"])
        self.schema, self.labels = ensemble.schema_, ensemble.classes_
        self.schemas = TableSchemas.from_state(stored.get("schemas"))
        if not stored.get("labelled"):  # in format version 1, members always know codes
            self.labels = np.arange(len(self.labels))
        require(self.models != [], "it has no members")
        for model in self.models:
            require(np.isin(model.classes_, self.labels), "a member has a foreign class")

    def _examples(self, X: TableLike | Examples) -> Examples:
        """Return examples as the members take them, judged once for all."""
        if not isinstance(X, Examples):
            raise ValueError("The model was fitted on Examples, and needs Examples to predict.")
        return X.for_model(getattr(self.models[0], "main_table_", X.store.main), self.schemas)

    def _prepare(self, training: Training) -> None:
        final = self.estimator[-1] if isinstance(self.estimator, Pipeline) else self.estimator
        needs_codes = type(final).__module__.startswith("xgboost")  # it takes no other labels
        self.labels = np.arange(len(training.classes)) if needs_codes else training.classes
        self.schema = training.schema if training.is_table else None
        self.schemas = TableSchemas({}, {}) if training.is_table else training.given.schemas()
        self.encoder = None if self.takes_any_column else training.numeric_encoder
        self._as_frame = isinstance(training.given, pd.DataFrame)

    def _summed_votes(self, training: Training, rows: np.ndarray) -> np.ndarray:
        return np.asarray(sum(self._votes(model, training, rows) for model in self.models))

    def _keep(self, members: list[BaseEstimator], training: Training) -> None:
        self.models = members

    def _grow(self, estimator: BaseEstimator, bag: Bag, seed: int) -> BaseEstimator:
        seeded = [name for name in estimator.get_params() if name.endswith("random_state")]
        model = clone(estimator).set_params(**dict.fromkeys(seeded, seed % 2**32))
        training, (rows, weights) = bag.training, drawn_rows(bag)
        extra = {}
        if has_fit_parameter(model, "sample_weight"):
            extra["sample_weight"] = weights
        else:  # repeat each row by its weight, rounded up or down at random
            chances = np.random.default_rng(seed).random(len(rows))
            rows = np.repeat(rows, (weights / min(weights.mean(), 1) + chances + 1e-9).astype(int))
        if training.groups is not None and has_fit_parameter(model, "groups"):
            extra["groups"] = training.groups[rows]
        return model.fit(self._rows(training, rows), self.labels[training.labels[rows]], **extra)

    def _votes(self, member: BaseEstimator, training: Training, rows: np.ndarray) -> np.ndarray:
        return self._class_shares(member, self._rows(training, rows)).T

    def _rows(self, training: Training, rows: np.ndarray) -> CheckedTable | Rows:
        """Return training rows in the form that the members take."""
        if self.encoder is not None:
            return self.encoder.expand(training.values[rows])
        if self.schema is not None and isinstance(self.estimator, Classifier):
            return self.schema.decode(training.values[rows])  # so that no bag reads text anew
        if training.given is None:  # a sampler made them
            frame = training.schema.decode(training.values[rows])
            return frame if self._as_frame else frame.to_numpy()
        if self.schema is None:
            return training.given.conformed(self.schemas)[rows]
        return self.schema.align(take_rows(training.given, rows))

    def _class_shares(self, model: BaseEstimator, X: CheckedTable | Rows) -> np.ndarray:
        """Return a member's class shares, or its hard votes if it has no others."""
        votes = np.zeros((len(X), len(self.labels)))
        with allow_unfamiliar():  # a bag knows less than the ensemble does
            if hasattr(model, "predict_proba"):
                votes[:, np.searchsorted(self.labels, model.classes_)] = model.predict_proba(X)
            else:
                votes[np.arange(len(X)), np.searchsorted(self.labels, model.predict(X))] = 1.0
        return votes
