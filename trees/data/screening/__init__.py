"""Finding what would flatter a model: identifiers, recurring subjects, copied rows and leaks."""

from trees.data.screening.overrules import Overrules
from trees.data.screening.table import Screening, screen_table

__all__ = ["Overrules", "Screening", "screen_table"]
