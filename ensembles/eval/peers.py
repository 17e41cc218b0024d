"""Lets a classifier that needs plain numbers take a table as it is."""

import inspect
import time
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from trees.data.numeric import NumericEncoder
from trees.data.schema import Schema
from trees.typing import TableLike


class Encoded(ClassifierMixin, BaseEstimator):
    """Fit a classifier on one-hot text columns, with each numeric gap filled by the median.

    The encoding is learnt from the training rows alone. In text, a gap is a level of its own, and
    only a column's 100 commonest levels get an indicator. The estimator sees neither column names
    nor labels, which some libraries restrict.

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

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the encoding, then fit the estimator."""
        start = time.perf_counter()
        self.schema_ = Schema.learn(X)
        self._is_text = np.array(self.schema_.kinds) == "text"
        values = self._encode(X)
        self.encoder_ = _learn_in_code_order(values, self._is_text)
        self.classes_, codes = np.unique(y, return_inverse=True)
        numbers = self.encoder_.expand(values)
        self.encode_seconds_ = time.perf_counter() - start
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        self.estimator_ = clone(self.estimator).fit(numbers, codes, **weights)
        return self

    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Return the estimator's class probabilities."""
        start = time.perf_counter()
        numbers = self.encoder_.expand(self._encode(X))
        predict = self.estimator_.predict_proba
        # CatBoost predicts on every core, whatever it was fitted with.
        threads = (
            {"thread_count": 1} if "thread_count" in inspect.signature(predict).parameters else {}
        )
        self.encode_seconds_ += time.perf_counter() - start
        return predict(numbers, **threads)

    def predict(self, X: TableLike) -> np.ndarray:
        """Return the likeliest class."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _encode(self, X: TableLike) -> np.ndarray:
        """Return the schema's encoding, with the code −1 for a gap in text."""
        values = self.schema_.encode(X)
        return np.where(self._is_text & np.isnan(values), -1, values)


def _learn_in_code_order(values: np.ndarray, is_text: np.ndarray) -> NumericEncoder:
    """Return an encoder whose indicators, and whose ties between levels, go by code."""
    values = values.copy()
    values[:, is_text] = np.sort(values[:, is_text], axis=0)
    encoder = NumericEncoder.learn(values, is_text)
    return encoder._replace(levels={j: np.sort(codes) for j, codes in encoder.levels.items()})
