"""Declaring an estimator's parameters, and checking them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator

from trees.typing import Seed

Estimator = TypeVar("Estimator", bound=BaseEstimator)


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
def with_parameters(cls: type[Estimator]) -> type[Estimator]:
    """Give an estimator the constructor that scikit-learn asks for, from its annotated defaults."""
    return dataclass(cls, kw_only=True, repr=False, eq=False)  # type: ignore[call-overload]


def draw_seed(random_state: Seed) -> int:
    """Return one seed for a whole fit, leaving numpy's global generator alone."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return int(np.random.default_rng(random_state).integers(2**62))


class Constraint(NamedTuple):
    """What a parameter may be, as a test and in words."""

    allows: Callable[[Any], bool]
    words: str

    def or_none(self) -> "Constraint":
        """Return this constraint, with None allowed too."""
        return Constraint(
            lambda value: value is None or self.allows(value), f"None or {self.words}"
        )


def whole(least: int) -> Constraint:
    """Allow integers from ``least`` up."""
    return Constraint(
        lambda v: isinstance(v, Integral) and int(v) >= least, f"an integer ≥ {least}"
    )


def between(low: float, high: float, *, closed: bool = True) -> Constraint:
    """Allow finite numbers in an interval."""

    def allows(value: Any) -> bool:
        if not isinstance(value, Real) or not np.isfinite(number := float(value)):
            return False
        return low <= number <= high if closed else low < number < high

    return Constraint(
        allows, f"a number in [{low}, {high}]" if closed else f"a number in ({low}, {high})"
    )


def one_of(*choices: object) -> Constraint:
    """Allow the listed values."""
    return Constraint(lambda v: np.ndim(v) == 0 and v in choices, f"one of {choices}")


FLAG = one_of(True, False)


def check_parameters(estimator: BaseEstimator, constraints: Mapping[str, Constraint]) -> None:
    """Raise a ValueError for the first of the estimator's parameters that breaks its constraint."""
    for name, constraint in constraints.items():
        if name in vars(estimator) and not constraint.allows(value := getattr(estimator, name)):
            raise ValueError(
                f"The {name!r} parameter of {type(estimator).__name__} must be {constraint.words}, "
                f"not {value!r}."
            )
