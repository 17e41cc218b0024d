"""What a run measures, and on which kind of folds."""

import copy
import re
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Self

from sklearn.model_selection import LeaveOneGroupOut, PredefinedSplit

from ensembles.eval.metrics.names import METRICS

LEAVE_ONE_OUT = "leave-one-group-out"
_LONGEST_NAME = 120


@dataclass(frozen=True)
class Protocol:
    """``repeats`` times ``folds``-fold cross-validation, ranked by ``metric``.

    A ``splitter``, which is scikit-learn's or a list of splits, takes the place of both numbers.
    """

    metric: str
    repeats: int
    folds: int
    seed: int
    splitter: Any = field(default=None, compare=False)

    @classmethod
    def parse(cls, metric: str, cv: Any, seed: int) -> Self:
        """Check the settings as a user typed them."""
        name = metric_name(metric)
        if not 0 <= seed < 2**32:
            raise ValueError(f"The seed must be between 0 and {2**32 - 1}: got {seed}.")
        if not isinstance(cv, str | Integral) and (splitter := _splitter(cv, seed)) is not None:
            return cls(name, 1, 0, int(seed), splitter)
        text = str(cv).strip().lower()
        if text in (LEAVE_ONE_OUT, "leave-one-site-out"):
            return cls(name, 1, 0, int(seed), LeaveOneGroupOut())
        match = re.fullmatch(r"(?:([1-9]\d{0,2})[x×])?(\d+)", text)
        if not match or int(match[2]) < 2:
            raise ValueError(
                "cv must be 2 or more folds, as in 10; repeats x folds, as in 5x2; "
                f"{LEAVE_ONE_OUT}; or in Python a splitter: got {cv!r}."
            )
        return cls(name, int(match[1] or 1), int(match[2]), int(seed))

    @property
    def cv(self) -> str:
        """The folds as the command line writes them, or the splitter without any data it holds."""
        if self.splitter is None:
            return f"{self.repeats}x{self.folds}" if self.repeats > 1 else str(self.folds)
        if isinstance(self.splitter, LeaveOneGroupOut):
            return LEAVE_ONE_OUT
        if self.lists_rows:
            return "predefined"
        text = " ".join(repr(self.splitter).split())
        is_plain = len(text) <= _LONGEST_NAME and not re.search(r"0x|\[", text)
        return text if is_plain else type(self.splitter).__name__

    @property
    def lists_rows(self) -> bool:
        """Whether the splits were written out, as positions among all the user's rows."""
        return isinstance(self.splitter, list | PredefinedSplit)

    def describe(self) -> str:
        """Return the kind of validation in a few words."""
        name = self.cv.partition("(")[0]
        return f"{name}{'-fold' * (self.splitter is None and self.repeats == 1)} cross-validation"


def metric_name(metric: str) -> str:
    """Return the column of the scores that a user means."""
    name = metric.strip().lower().replace("-", "_")
    if name not in METRICS:
        raise ValueError(f"There is no metric {metric!r}. Choose from {', '.join(METRICS)}.")
    return name


def _splitter(cv: Any, seed: int) -> Any:
    """Return a splitter that has a seed, or a list of splits; None for anything else."""
    if isinstance(cv, type):
        return None
    if not hasattr(cv, "split"):
        return list(cv) if hasattr(cv, "__iter__") else None
    splitter = copy.deepcopy(cv)
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        splitter.random_state = seed
    return splitter
