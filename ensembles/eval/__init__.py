"""Comparing models by cross-validation, and validating a fitted one on another cohort."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ensembles.eval.comparing import compare
    from ensembles.eval.validating import validate

__all__ = ["compare", "validate"]

_MODULES = {"compare": "comparing", "validate": "validating"}


def __getattr__(name: str) -> Any:
    # On demand, so that --help need not wait for pandas and scikit-learn.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
