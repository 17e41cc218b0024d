"""What a run measures, and on which kind of folds."""

import re
from dataclasses import dataclass
from typing import Self

from ensembles.eval.metrics.names import METRICS


@dataclass(frozen=True)
class Protocol:
    """``repeats`` times ``folds``-fold cross-validation, ranked by ``metric``."""

    metric: str
    repeats: int
    folds: int
    seed: int

    @classmethod
    def parse(cls, metric: str, cv: str | int, seed: int) -> Self:
        """Check the settings as a user typed them."""
        name = metric.strip().lower().replace("-", "_")
        if name not in METRICS:
            raise ValueError(f"There is no metric {metric!r}. Choose from {', '.join(METRICS)}.")
        match = re.fullmatch(r"(?:([1-9]\d{0,2})[x×])?(\d+)", str(cv).strip().lower())
        if not match or int(match[2]) < 2:
            raise ValueError(
                f"cv must be 2 or more folds, as in 10, or repeats x folds, as in 5x2: got {cv!r}."
            )
        if not 0 <= seed < 2**32:
            raise ValueError(f"The seed must be between 0 and {2**32 - 1}: got {seed}.")
        return cls(name, int(match[1] or 1), int(match[2]), int(seed))

    @property
    def cv(self) -> str:
        """The folds as the command line writes them."""
        return f"{self.repeats}x{self.folds}" if self.repeats > 1 else str(self.folds)
