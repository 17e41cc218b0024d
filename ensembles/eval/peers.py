"""Lets a classifier that needs plain numbers take a table as it is."""

import inspect
import time
from contextlib import nullcontext
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import has_fit_parameter

from ensembles.aggregates.training import simple_flattening
from trees.data.numeric import NumericEncoder
from trees.data.schema import Schema, allow_unfamiliar
from trees.logic import Examples
from trees.typing import TableLike


class Encoded(ClassifierMixin, BaseEstimator):
    """Fit a classifier on one-hot text columns, with each numeric gap filled by the median.

    The encoding is learnt from the training rows alone. In text, a gap is a level of its own, and
    only a column's 100 commonest levels get an indicator. The estimator sees neither column names
    nor labels, which some libraries restrict. Of relational ``Examples`` it gets the simple
    aggregates that our own models start from.

    Parameters
    ----------
    estimator : classifier
        A scikit-learn classifier that has ``predict_proba``.

    Attributes
    ----------
    estimator_ : classifier
        The fitted copy of ``estimator``.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    schema_ : Schema
        The training columns.
    encoder_ : NumericEncoder
        The medians, and the levels that have an indicator.
    encode_seconds_ : float
        The time spent encoding so far, which need not be counted against the estimator.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.linear_model import LogisticRegression
    >>> from ensembles.eval.peers import Encoded
    >>> X = pd.DataFrame({"age": [30, None, 70, 80], "ward": ["a", "a", None, "b"]})
    >>> model = Encoded(LogisticRegression()).fit(X, ["well", "well", "ill", "ill"])
    >>> model.predict(X.tail(1)).tolist()
    ['ill']
    """

    def __init__(self, estimator: BaseEstimator) -> None:
        self.estimator = estimator

    def fit(
        self,
        X: TableLike | Examples,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn the encoding, then fit the estimator."""
        start = time.perf_counter()
        self._flattening = simple_flattening(X) if isinstance(X, Examples) else None
        X = self._table(X)
        self.schema_ = Schema.learn(X)
        self._is_text = np.array(self.schema_.kinds) == "text"
        values = self._encode(X)
        extra = self._learn(values)
        self.classes_, codes = np.unique(y, return_inverse=True)
        numbers = self._expand(values)
        self.encode_seconds_ = time.perf_counter() - start
        if sample_weight is not None:
            extra["sample_weight"] = np.asarray(sample_weight)
        if groups is not None and has_fit_parameter(self.estimator, "groups"):
            extra["groups"] = np.asarray(groups)
        self.estimator_ = clone(self.estimator).fit(numbers, codes, **extra)
        return self

    def predict_proba(self, X: TableLike | Examples) -> np.ndarray:
        """Return the estimator's class probabilities."""
        start = time.perf_counter()
        numbers = self._expand(self._encode(self._table(X)))
        predict = self.estimator_.predict_proba
        # CatBoost predicts on every core, whatever it was fitted with.
        threads = (
            {"thread_count": 1} if "thread_count" in inspect.signature(predict).parameters else {}
        )
        self.encode_seconds_ += time.perf_counter() - start
        return predict(numbers, **threads)

    def predict(self, X: TableLike | Examples) -> np.ndarray:
        """Return the likeliest class."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _table(self, X: TableLike | Examples) -> TableLike:
        return self._flattening.table(X) if self._flattening and isinstance(X, Examples) else X

    def _encode(self, X: TableLike) -> np.ndarray:
        """Return the schema's encoding, with the code −1 for a gap in text."""
        with allow_unfamiliar() if self._flattening else nullcontext():  # its tables were judged
            values = self.schema_.encode(X)
        return np.where(self._is_text & np.isnan(values), -1, values)

    def _learn(self, values: np.ndarray) -> dict[str, object]:
        """Learn the encoding, and return any further arguments of the estimator's ``fit``."""
        in_code_order = np.where(self._is_text, np.sort(values, axis=0), values)  # settles ties
        encoder = NumericEncoder.learn(in_code_order, self._is_text)
        levels = {j: np.sort(codes) for j, codes in encoder.levels.items()}
        self.encoder_ = encoder._replace(levels=levels)
        return {}

    def _expand(self, values: np.ndarray) -> np.ndarray | pd.DataFrame:
        return self.encoder_.expand(values)


class WithCategories(Encoded):
    """Fit a booster on gaps and categories as they are, which its ``fit`` takes as ``argument``."""

    def __init__(self, estimator: BaseEstimator, argument: str) -> None:
        self.estimator = estimator
        self.argument = argument

    def _learn(self, values: np.ndarray) -> dict[str, object]:
        return (
            {self.argument: np.flatnonzero(self._is_text).tolist()} if self._is_text.any() else {}
        )

    def _expand(self, values: np.ndarray) -> pd.DataFrame:
        frame = pd.DataFrame(values + self._is_text).add_prefix("x")  # a gap is the level 0
        return frame.astype(dict.fromkeys(frame.columns[self._is_text], np.int32))
