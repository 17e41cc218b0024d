"""Lets a classifier that needs plain numbers take a table as it is."""

from __future__ import annotations

import inspect
import time
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from trees.data.schema import Schema

# Rarer levels share the all-zero code, so a column of 10,000 levels cannot exhaust memory.
MAX_LEVELS = 100


class Encoded(ClassifierMixin, BaseEstimator):
    """Fits ``estimator`` on one-hot text columns, with each numeric gap filled by the median.

    The encoding is learnt from the training rows alone. The estimator sees neither column names nor
    labels, which some libraries restrict. ``encode_seconds_`` adds up the time spent encoding, so
    that it need not be counted against the estimator.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Encoded:
        """Learn the encoding, then fit the estimator."""
        start = time.perf_counter()
        self.schema_ = Schema.learn(X)
        values = self.schema_.encode(X)
        is_text = [kind == "text" for kind in self.schema_.kinds]
        self.medians_ = {j: _median(values[:, j]) for j, text in enumerate(is_text) if not text}
        self.levels_ = {j: _commonest(values[:, j]) for j, text in enumerate(is_text) if text}
        self.classes_, codes = np.unique(y, return_inverse=True)
        numbers = self._numbers(values)
        self.encode_seconds_ = time.perf_counter() - start
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        self.estimator_ = clone(self.estimator).fit(numbers, codes, **weights)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the estimator's class probabilities."""
        start = time.perf_counter()
        numbers = self._numbers(self.schema_.encode(X))
        predict = self.estimator_.predict_proba
        # CatBoost predicts on every core, whatever it was fitted with.
        threads = (
            {"thread_count": 1} if "thread_count" in inspect.signature(predict).parameters else {}
        )
        self.encode_seconds_ += time.perf_counter() - start
        return predict(numbers, **threads)

    def predict(self, X: Any) -> np.ndarray:
        """Return the likeliest class."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _numbers(self, values: np.ndarray) -> np.ndarray:
        numeric = values[:, list(self.medians_)]
        filled = np.where(np.isnan(numeric), list(self.medians_.values()), numeric)
        flags = [_gap_as_level(values[:, [j]]) == levels for j, levels in self.levels_.items()]
        return np.hstack([filled, *flags])


def _median(column: np.ndarray) -> float:
    known = column[~np.isnan(column)]
    return float(np.median(known)) if len(known) else 0.0


def _gap_as_level(codes: np.ndarray) -> np.ndarray:
    return np.nan_to_num(codes, nan=-1)


def _commonest(codes: np.ndarray) -> np.ndarray:
    levels, counts = np.unique(_gap_as_level(codes), return_counts=True)
    return np.sort(levels[np.argsort(-counts, kind="stable")[:MAX_LEVELS]])
