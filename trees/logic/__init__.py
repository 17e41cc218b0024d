"""First-order logical decision trees, and the relational examples that they learn from."""

from trees.logic.bindings import JoinTooLargeError
from trees.logic.classifier import LogicalTreeClassifier
from trees.logic.examples import Examples

__all__ = ["Examples", "JoinTooLargeError", "LogicalTreeClassifier"]
