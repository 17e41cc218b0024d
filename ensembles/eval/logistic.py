"""The linear peer: what a statistician would try first."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression

from trees.data.folds import deal_folds, is_mixed

STRENGTHS = np.logspace(-4, 2, 7)  # scikit-learn's C
N_FOLDS = 3


class TunedLogisticRegression(ClassifierMixin, BaseEstimator):
    """Ridge logistic regression on standardised numbers, with its penalty chosen by log loss.

    Indicators are left as they are. Unlike ``LogisticRegressionCV``, this takes a class of fewer
    rows than folds, and keeps a group on one side of its folds.
    """

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
    ) -> Self:
        """Choose the penalty on inner folds, then fit on all rows. ``y`` holds class codes."""
        is_indicator = np.isin(X, (0, 1)).all(axis=0)
        self.mean_, spread = X.mean(axis=0), X.std(axis=0)
        self.scale_ = np.where(is_indicator | (spread == 0), 1.0, spread)
        X, weights = (
            (X - self.mean_) / self.scale_,
            np.ones(len(y)) if sample_weight is None else sample_weight,
        )
        folds = deal_folds(y, groups, N_FOLDS, np.random.default_rng(self.random_state))
        losses = np.zeros(len(STRENGTHS))
        for test in (folds == fold for fold in np.unique(folds)):
            known = test & np.isin(y, y[~test])
            if known.any() and is_mixed(y[~test]):
                model = LogisticRegression(max_iter=2000, warm_start=True)
                for i, strength in enumerate(STRENGTHS):
                    model.set_params(C=strength).fit(X[~test], y[~test], weights[~test])
                    own = np.searchsorted(model.classes_, y[known])
                    risks = model.predict_proba(X[known])[np.arange(len(own)), own]
                    losses[i] -= weights[known] @ np.log(risks.clip(1e-15))
        self.model_ = LogisticRegression(C=STRENGTHS[losses.argmin()], max_iter=2000).fit(
            X, y, weights
        )
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Return each class's probability."""
        return np.asarray(self.model_.predict_proba((X - self.mean_) / self.scale_))
