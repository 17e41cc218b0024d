"""First-order logical decision trees, and the relational examples that they learn from."""

from trees.logic.ace import read_ace
from trees.logic.bindings import JoinTooLargeError
from trees.logic.classifier import LogicalTreeClassifier
from trees.logic.database_file import read_database
from trees.logic.examples import Examples

__all__ = ["Examples", "JoinTooLargeError", "LogicalTreeClassifier", "read_ace", "read_database"]
