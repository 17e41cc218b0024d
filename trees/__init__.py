"""Single decision trees, as scikit-learn classifiers."""

from trees.budgeted import BudgetedGARGDTClassifier
from trees.classic import (
    AlphaTreeClassifier,
    BFTClassifier,
    C45Classifier,
    CARTClassifier,
    REPTreeClassifier,
)
from trees.guided import GARGDTClassifier, RGDTClassifier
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
]
