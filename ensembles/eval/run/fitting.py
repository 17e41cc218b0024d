"""Fitting a model on a fold: each fact about the rows goes to the part that takes it."""

import inspect
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.model_selection import StratifiedGroupKFold, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from ensembles.eval.peers import Encoded
from trees.data.folds import can_split_forward
from trees.typing import Label

_GRIDS = ("param_grid", "param_distributions")
_STEP = "model"


class RowFacts(NamedTuple):
    """What is known of the training rows besides their features and labels."""

    sample_weight: np.ndarray | None
    groups: np.ndarray | None
    time: np.ndarray | None

    def usable(self, codes: np.ndarray) -> "RowFacts":
        """Drop the groups or times if the rows, whose classes are ``codes``, cannot be split so."""
        groups, time = self.groups, self.time
        if groups is not None and len(pd.unique(groups)) < 2:
            groups = None
        if time is not None and not can_split_forward(time, codes, groups):
            time = None
        return self._replace(groups=groups, time=time)


def final_model(model: BaseEstimator) -> BaseEstimator:
    """Return the classifier inside any pipelines and searches."""
    if isinstance(model, Pipeline):
        return final_model(model.steps[-1][1])
    return final_model(model.estimator) if _grid_name(model) else model


def configure(model: BaseEstimator, positive: Label | None, screened: bool) -> None:
    """Name the positive class if the model leaves it open, and spare it a second screening."""
    final = final_model(model)
    if not hasattr(final, "get_params"):  # a search may leave a step for its grid to fill
        return
    if positive is not None and final.get_params(deep=False).get("pos_label", 0) is None:
        final.set_params(pos_label=positive)
    if screened:  # at any depth, or an ensemble inside a vote would undo the user's overrules
        on = [name for name, value in model.get_params().items() if value is True]
        model.set_params(**{name: False for name in on if name.split("__")[-1] == "screen"})


def takes(model: BaseEstimator, fact: str) -> bool:
    """Tell whether one of the ``RowFacts`` can reach the classifier."""
    if isinstance(model, Pipeline):
        # After a sampler, the rows are no longer those that the fact describes.
        resamples = any(hasattr(step, "fit_resample") for _, step in model.steps[:-1])
        return not resamples and takes(model.steps[-1][1], fact)
    if _grid_name(model):
        return takes(model.estimator, fact)
    if isinstance(model, Encoded):
        return has_fit_parameter(model, fact) and has_fit_parameter(model.estimator, fact)
    if not hasattr(model, "fit"):
        return False
    passes_on = inspect.getfullargspec(inspect.unwrap(model.fit)).varkw is not None
    if fact == "sample_weight" and passes_on and not has_fit_parameter(model, fact):
        return all(takes(part, fact) for _, part in getattr(model, "estimators", []))
    return has_fit_parameter(model, fact)


def fit_arguments(model: BaseEstimator, facts: RowFacts) -> dict[str, np.ndarray]:
    """Return the keywords of ``model.fit``. A search is changed so that it hands them on."""
    given = {
        name: values
        for name, values in facts._asdict().items()
        if values is not None and takes(model, name)
    }
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        reaching = RowFacts(*(given.get(field) for field in RowFacts._fields))
        return {f"{name}__{key}": each for key, each in fit_arguments(last, reaching).items()}
    if grid_name := _grid_name(model):
        if "groups" in given and not isinstance(model.estimator, Pipeline):
            _search_over_pipeline(model, grid_name)
        return fit_arguments(model.estimator, facts) | _split_by_group(model, facts.groups)
    return given


def _grid_name(model: BaseEstimator) -> str | None:
    """Return the parameter that holds a search's candidates, or None for any other model."""
    is_search = hasattr(model, "estimator") and hasattr(model, "cv")
    return next((name for name in _GRIDS if is_search and hasattr(model, name)), None)


def _search_over_pipeline(search: BaseEstimator, grid_name: str) -> None:
    """Make the estimator a step: a search keeps ``groups``, but hands on ``step__groups``."""
    grids = getattr(search, grid_name)
    renamed = [
        {f"{_STEP}__{name}": values for name, values in grid.items()}
        for grid in ([grids] if isinstance(grids, dict) else grids)
    ]
    search.set_params(estimator=Pipeline([(_STEP, search.estimator)]), **{grid_name: renamed})
    if getattr(search, "resource", "n_samples") != "n_samples":  # successive halving
        search.set_params(resource=f"{_STEP}__{search.resource}")


def _split_by_group(search: BaseEstimator, groups: np.ndarray | None) -> dict[str, np.ndarray]:
    """Have a search's own folds keep groups together, unless the user chose other folds."""
    if groups is None:
        return {}
    if search.cv is None or isinstance(search.cv, int):
        n_folds = min(check_cv(search.cv).get_n_splits(), len(pd.unique(groups)))
        search.set_params(cv=StratifiedGroupKFold(n_folds))
    wanted = get_routing_for_object(search.cv).consumes("split", ["groups"])
    return {"groups": groups} if wanted else {}
