"""What scikit-learn asks of a classifier that takes users' columns as they are."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from trees.data.schema import Schema


class TabularClassifier(ClassifierMixin, BaseEstimator):
    """A classifier that has a ``schema_`` once it has been fitted on a table."""

    schema_: Schema

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    @property
    def n_features_in_(self) -> int:
        """The number of columns seen in ``fit``."""
        return len(self.schema_.names)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns seen in ``fit``, if it was given a DataFrame."""
        if not self.schema_.named:
            raise AttributeError("The model was fitted without column names.")
        return np.array(self.schema_.names, dtype=object)
