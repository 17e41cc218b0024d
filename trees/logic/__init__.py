"""First-order logical decision trees, and the relational examples that they learn from.

Each part imports only those after it: ``classifier``, ``flattening``, ``examples``,
``screening``, ``schemas``, ``attributes``, ``formats``, ``learn``, ``query``, ``language``.
"""

from trees.logic.classifier import LogicalTreeClassifier
from trees.logic.examples import Examples, read_ace, read_database
from trees.logic.query.errors import JoinTooLargeError

__all__ = ["Examples", "JoinTooLargeError", "LogicalTreeClassifier", "read_ace", "read_database"]
