"""One class for each kind of member, and the one place that chooses among them."""

from sklearn.base import BaseEstimator

from ensembles.bagging.members.base import Members
from ensembles.bagging.members.evolved import EvolvedTrees
from ensembles.bagging.members.logical import LogicalTrees
from ensembles.bagging.members.models import IndependentModels
from ensembles.bagging.members.trees import IndependentTrees
from trees import BudgetedGARGDTClassifier
from trees.estimators.single import TreeClassifier
from trees.logic import LogicalTreeClassifier


def members_for(estimator: BaseEstimator | None) -> Members:
    """Return the unfitted members that grow copies of ``estimator``."""
    if estimator is None:
        return EvolvedTrees(BudgetedGARGDTClassifier())
    if isinstance(estimator, BudgetedGARGDTClassifier):
        return EvolvedTrees(estimator)
    if isinstance(estimator, TreeClassifier):
        return IndependentTrees(estimator)
    if isinstance(estimator, LogicalTreeClassifier):
        return LogicalTrees(estimator)
    return IndependentModels(estimator)
