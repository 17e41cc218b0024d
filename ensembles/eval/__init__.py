"""Comparing models by cross-validation: ``compare()`` and ``python -m ensembles.eval``."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ensembles.eval.comparing import compare

__all__ = ["compare"]


def __getattr__(name: str) -> Any:
    # On demand, so that --help need not wait for pandas and scikit-learn.
    if name == "compare":
        from ensembles.eval.comparing import compare

        return compare
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
