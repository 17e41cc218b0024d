"""Ensembles of decision trees for rare events."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ensembles.additive.classifier import AdditiveClassifier
    from ensembles.alpha.eat import EATClassifier
    from ensembles.alpha.leat import LEATClassifier
    from ensembles.bagging.classifiers import BEATClassifier, UBEATClassifier
    from ensembles.blend import BlendClassifier
    from ensembles.boosted import BoostedClassifier
    from ensembles.decision.recalibration import RecalibratedClassifier
    from ensembles.saving import load, save

__all__ = [
    "AdditiveClassifier",
    "BEATClassifier",
    "BlendClassifier",
    "BoostedClassifier",
    "EATClassifier",
    "LEATClassifier",
    "RecalibratedClassifier",
    "UBEATClassifier",
    "load",
    "save",
]

_MODULES = {
    "BEATClassifier": "bagging.classifiers",
    "UBEATClassifier": "bagging.classifiers",
    "BlendClassifier": "blend",
    "BoostedClassifier": "boosted",
    "AdditiveClassifier": "additive.classifier",
    "EATClassifier": "alpha.eat",
    "LEATClassifier": "alpha.leat",
    "RecalibratedClassifier": "decision.recalibration",
    "load": "saving",
    "save": "saving",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that ``--help`` does not wait for scikit-learn."""
    if name not in _MODULES:
        raise AttributeError(f"module 'ensembles' has no attribute {name!r}")
    return getattr(import_module(f"ensembles.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
