"""Single decision trees, as scikit-learn classifiers."""

from trees.data.schema import UnfamiliarDataError, UnfamiliarDataWarning, allow_unfamiliar
from trees.estimators.budgeted import BudgetedGARGDTClassifier
from trees.estimators.classic import (
    AlphaTreeClassifier,
    BFTClassifier,
    C45Classifier,
    CARTClassifier,
    REPTreeClassifier,
)
from trees.estimators.guided import GARGDTClassifier, RGDTClassifier
from trees.logic import LogicalTreeClassifier

__all__ = [
    "AlphaTreeClassifier",
    "BFTClassifier",
    "BudgetedGARGDTClassifier",
    "C45Classifier",
    "CARTClassifier",
    "GARGDTClassifier",
    "LogicalTreeClassifier",
    "REPTreeClassifier",
    "RGDTClassifier",
    "UnfamiliarDataError",
    "UnfamiliarDataWarning",
    "allow_unfamiliar",
]
