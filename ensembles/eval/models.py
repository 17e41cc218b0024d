"""Models by name: ours, the peers, and ``module:name`` for a user's own.

A new name is one line in ``_OURS``, ``_BAGGED`` or ``_PEERS``.
Nothing heavy is imported until a model is made, so that ``--help`` can list the names at once.
"""

from __future__ import annotations

import difflib
import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


class _Class(NamedTuple):
    """Where a classifier's class is, and the settings that differ from its defaults."""

    path: str
    settings: Mapping[str, object] = {}


class _Bagged(NamedTuple):
    """One of our ensembles with another member, or another way to draw its bags."""

    ensemble: str
    member: str = "trees:AlphaTreeClassifier"
    sampler: str | None = None
    varies_alpha: bool = False


class _Peer(NamedTuple):
    """Another library's classifier. ``categories`` names its argument for categories, if any."""

    path: str
    settings: Mapping[str, object] = {}
    categories: str | None = None


DEFAULT_MODELS = ("blend", "ubeat", "logistic", "brf")
SUITE_MODELS = ("c45", "eat", "logical", "bagging", "underbagging", "beat", "ubeat", "blend", "brf")
RELATIONAL_DEFAULT = "blend"

_OURS = {
    "c45": _Class("trees:C45Classifier"),
    "cart": _Class("trees:CARTClassifier"),
    "bft": _Class("trees:BFTClassifier"),
    "rep": _Class("trees:REPTreeClassifier"),
    "rgdt": _Class("trees:RGDTClassifier"),
    "ga-c45": _Class("trees:GARGDTClassifier", {"root_guided": False}),
    "ga-rgdt": _Class("trees:GARGDTClassifier"),
    "eat": _Class("ensembles:EATClassifier"),
    "leat": _Class("ensembles:LEATClassifier"),
    "logical": _Class("trees.logic:LogicalTreeClassifier"),
    "beat": _Class("ensembles:BEATClassifier"),
    "ubeat": _Class("ensembles:UBEATClassifier"),
    "blend": _Class("ensembles:BlendClassifier"),
    "boosted": _Class("ensembles:BoostedClassifier"),
    "additive": _Class("ensembles:AdditiveClassifier"),
}
_LOGICAL_TREE = "trees.logic:LogicalTreeClassifier.for_ensemble"
_BAGGED = {
    "bagging": _Bagged("beat"),
    "underbagging": _Bagged("ubeat"),
    "overbagging": _Bagged("beat", sampler="imblearn.over_sampling:RandomOverSampler"),
    "smote-bagging": _Bagged("beat", sampler="imblearn.over_sampling:SMOTE"),
    "beat-alpha": _Bagged("beat", varies_alpha=True),
    "ubeat-alpha": _Bagged("ubeat", varies_alpha=True),
    "beat-logical": _Bagged("beat", _LOGICAL_TREE, varies_alpha=True),
    "ubeat-logical": _Bagged("ubeat", _LOGICAL_TREE, varies_alpha=True),
}
# Peers keep their defaults, but for one thread, silence, and no files left behind.
_PEERS = {
    "logistic": _Peer("ensembles.eval.logistic:TunedLogisticRegression"),
    "brf": _Peer("imblearn.ensemble:BalancedRandomForestClassifier"),
    "easy-ensemble": _Peer("imblearn.ensemble:EasyEnsembleClassifier"),
    "extra-trees": _Peer("sklearn.ensemble:ExtraTreesClassifier"),
    "random-forest": _Peer("sklearn.ensemble:RandomForestClassifier"),
    "lightgbm": _Peer(
        "lightgbm:LGBMClassifier",
        {"class_weight": "balanced", "n_jobs": 1, "verbose": -1},
        "categorical_feature",
    ),
    "xgboost": _Peer("xgboost:XGBClassifier", {"n_jobs": 1}),
    "catboost": _Peer(
        "catboost:CatBoostClassifier",
        {"thread_count": 1, "verbose": False, "allow_writing_files": False},
        "cat_features",
    ),
}

OUR_MODELS = (*_OURS, *_BAGGED)
PEERS = tuple(_PEERS)
RELATIONAL_MODELS = ("blend", "boosted", "additive", "beat", "ubeat", "logical", *_BAGGED)
TABLE_MODELS = set(OUR_MODELS) - set(RELATIONAL_MODELS)


def make_model(name: str, seed: int = 0, **params: object) -> BaseEstimator:
    """Return the unfitted classifier called ``name``, seeded, with ``params`` set on it."""
    if name in _PEERS:
        return _peer(name, seed, params)
    if name in _OURS:
        path, settings = _OURS[name]
        model = pkgutil.resolve_name(path)(**settings)
    elif name in _BAGGED:
        model = _bagged(_BAGGED[name], seed)
    elif ":" in name:
        model = _users_own(name)
    else:
        known = (*OUR_MODELS, *PEERS)
        close = difflib.get_close_matches(name, known, n=1)
        hint = f"Did you mean {close[0]!r}? " if close else ""
        raise ValueError(
            f"There is no model {name!r}. {hint}Choose from {', '.join(known)}, or module:name."
        )
    return seeded(model.set_params(**params), seed)


def seeded(model: BaseEstimator, seed: int) -> BaseEstimator:
    """Return a copy of ``model`` with every ``random_state`` that was left open set to ``seed``."""
    from sklearn.base import clone

    if not (hasattr(model, "fit") and hasattr(model, "get_params")) or isinstance(model, type):
        raise ValueError(f"{model!r} is not a scikit-learn classifier.")
    model = clone(model)
    params = model.get_params()
    unset = [key for key in params if key.split("__")[-1] == "random_state" and params[key] is None]
    return model.set_params(**dict.fromkeys(unset, seed))


def _bagged(spec: _Bagged, seed: int) -> BaseEstimator:
    model = make_model(spec.ensemble, seed, estimator=pkgutil.resolve_name(spec.member)())
    if spec.sampler:
        model.set_params(sampler=pkgutil.resolve_name(spec.sampler)())
    return model if spec.varies_alpha else model.set_params(alphas=(1,))


def _peer(name: str, seed: int, params: dict[str, object]) -> BaseEstimator:
    from ensembles.eval.peers import Encoded, WithCategories

    path, settings, categories = _PEERS[name]
    try:
        peer = pkgutil.resolve_name(path)
    except ImportError as error:
        raise ValueError(
            f'{name} is not installed: run pip install ".[peers]" in the project\'s folder.'
        ) from error
    estimator = peer(**{**settings, "random_state": seed, **params})
    return WithCategories(estimator, categories) if categories else Encoded(estimator)


def _users_own(name: str) -> BaseEstimator:
    """Return the estimator that ``module:name`` is, or that calling it returns."""
    from sklearn.base import clone

    try:
        found = pkgutil.resolve_name(name)
        is_model = hasattr(found, "fit") and not isinstance(found, type)
        return clone(found if is_model else found())
    except Exception as error:  # the user's module may raise anything
        raise ValueError(
            f"Cannot make the model {name!r}: {type(error).__name__}: {error}"
        ) from error
