"""Models by name: ours, the peers, and ``module:name`` for a user's own.

Nothing heavy is imported until a model is made, so that ``--help`` can list the names at once.
"""

import difflib
import pkgutil
from typing import Any

DEFAULT_MODELS = ("c45", "eat", "logical", "bagging", "underbagging", "beat", "ubeat", "brf")

# A name's class and the settings that differ from its defaults.
_SINGLE: dict[str, tuple[str, dict[str, Any]]] = {
    "c45": ("trees:C45Classifier", {}),
    "cart": ("trees:CARTClassifier", {}),
    "bft": ("trees:BFTClassifier", {}),
    "rep": ("trees:REPTreeClassifier", {}),
    "rgdt": ("trees:RGDTClassifier", {}),
    "ga-c45": ("trees:GARGDTClassifier", {"root_guided": False}),
    "ga-rgdt": ("trees:GARGDTClassifier", {}),
    "eat": ("ensembles:EATClassifier", {}),
    "leat": ("ensembles:LEATClassifier", {}),
    "logical": ("trees.logic:LogicalTreeClassifier", {}),
    "beat": ("ensembles:BEATClassifier", {}),
    "ubeat": ("ensembles:UBEATClassifier", {}),
}
# A name's ensemble, its member, its sampler, and whether α varies among the members.
_ALPHA_TREE = "trees:AlphaTreeClassifier"
_LOGICAL_TREE = "trees.logic:LogicalTreeClassifier.for_ensemble"
_BAGGED: dict[str, tuple[str, str, str | None, bool]] = {
    "bagging": ("beat", _ALPHA_TREE, None, False),
    "underbagging": ("ubeat", _ALPHA_TREE, None, False),
    "overbagging": ("beat", _ALPHA_TREE, "imblearn.over_sampling:RandomOverSampler", False),
    "smote-bagging": ("beat", _ALPHA_TREE, "imblearn.over_sampling:SMOTE", False),
    "beat-alpha": ("beat", _ALPHA_TREE, None, True),
    "ubeat-alpha": ("ubeat", _ALPHA_TREE, None, True),
    "beat-logical": ("beat", _LOGICAL_TREE, None, True),
    "ubeat-logical": ("ubeat", _LOGICAL_TREE, None, True),
}
# Peers keep their defaults, but for one thread, silence, and no files left behind.
_PEERS: dict[str, tuple[str, dict[str, Any]]] = {
    "brf": ("imblearn.ensemble:BalancedRandomForestClassifier", {}),
    "easy-ensemble": ("imblearn.ensemble:EasyEnsembleClassifier", {}),
    "extra-trees": ("sklearn.ensemble:ExtraTreesClassifier", {}),
    "random-forest": ("sklearn.ensemble:RandomForestClassifier", {}),
    "lightgbm": (
        "lightgbm:LGBMClassifier",
        {"class_weight": "balanced", "n_jobs": 1, "verbose": -1},
    ),
    "xgboost": ("xgboost:XGBClassifier", {"n_jobs": 1}),
    "catboost": (
        "catboost:CatBoostClassifier",
        {"thread_count": 1, "verbose": False, "allow_writing_files": False},
    ),
}

OUR_MODELS = (*_SINGLE, *_BAGGED)
PEERS = tuple(_PEERS)
RELATIONAL_MODELS = ("logical", "beat-logical", "ubeat-logical")


def make_model(name: str, seed: int = 0, **params: Any) -> Any:
    """Return the unfitted classifier called ``name``, seeded, with ``params`` set on it."""
    if name in _PEERS:
        return _peer(name, seed, params)
    if name in _SINGLE:
        path, settings = _SINGLE[name]
        model = pkgutil.resolve_name(path)(**settings)
    elif name in _BAGGED:
        model = _bagged(*_BAGGED[name], seed)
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


def seeded(model: Any, seed: int) -> Any:
    """Return a copy of ``model`` with every ``random_state`` that was left open set to ``seed``."""
    from sklearn.base import clone

    if not (hasattr(model, "fit") and hasattr(model, "get_params")) or isinstance(model, type):
        raise ValueError(f"{model!r} is not a scikit-learn classifier.")
    model = clone(model)
    params = model.get_params()
    unset = [key for key in params if key.split("__")[-1] == "random_state" and params[key] is None]
    return model.set_params(**dict.fromkeys(unset, seed))


def _bagged(ensemble: str, member: str, sampler: str | None, diverse: bool, seed: int) -> Any:
    model = make_model(ensemble, seed, estimator=pkgutil.resolve_name(member)())
    if sampler:
        model.set_params(sampler=pkgutil.resolve_name(sampler)())
    return model if diverse else model.set_params(alphas=(1,))


def _peer(name: str, seed: int, params: dict[str, Any]) -> Any:
    from ensembles.eval.peers import Encoded

    path, settings = _PEERS[name]
    try:
        peer = pkgutil.resolve_name(path)
    except ImportError as error:
        raise ValueError(
            f'{name} is not installed: run pip install ".[peers]" in the project\'s folder.'
        ) from error
    return Encoded(peer(**{**settings, "random_state": seed, **params}))


def _users_own(name: str) -> Any:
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
