"""LightGBM, set to do the work that ``BoostedClassifier`` does."""

from typing import Self

import lightgbm
import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator

from ensembles import BoostedClassifier
from ensembles.boosting.binning import N_BINS
from ensembles.boosting.fitting import PATIENCE
from trees import sizes


class LightGBMOnFolds(BaseEstimator):
    """A chain for each inner fold, all stopped by their held-out loss; their mean logit predicts.

    The folds, leaves, bins, rate, penalty and shares of rows and columns are ours. It constructs no
    attributes, and measures no importances.
    """

    def __init__(self, n_jobs: int = 1, random_state: int = 0) -> None:
        self.n_jobs, self.random_state = n_jobs, random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Fit to two classes, 0 and 1."""
        ours, n_rare = BoostedClassifier(), int(np.bincount(y).min())
        n_leaves = n_rare // sizes.RARE_ROWS_PER_LEAF
        settings = {
            "objective": "binary",
            "learning_rate": ours.learning_rate,
            "num_leaves": int(np.clip(n_leaves, sizes.FEWEST_LEAVES, sizes.MOST_LEAVES)),
            "max_bin": N_BINS,
            "lambda_l2": ours.l2_regularization,
            "feature_fraction": ours.max_features,
            "bagging_fraction": ours.subsample,
            "bagging_freq": 1,
            "num_threads": self.n_jobs,
            "seed": self.random_state,
            "verbose": -1,
        }
        self.chains_ = lightgbm.cv(
            settings,
            lightgbm.Dataset(X, y),
            ours.max_rounds,
            nfold=10 if n_rare < sizes.TEN_FOLDS_BELOW else 5,
            callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
            return_cvbooster=True,
        )["cvbooster"]
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Return the risks of both classes."""
        logits = self.chains_.predict(X, raw_score=True, num_threads=self.n_jobs)
        risks = expit(np.mean(logits, axis=0))
        return np.column_stack([1 - risks, risks])
