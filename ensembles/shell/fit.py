"""``python -m ensembles fit``."""

import math
from argparse import Namespace
from dataclasses import fields
from pathlib import Path

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import has_fit_parameter

from ensembles import save
from ensembles.datasets import Dataset, Options, find_sources
from ensembles.eval.models import RELATIONAL_MODELS, make_model
from ensembles.logit_classifier import LogitClassifier
from ensembles.saving import is_model_file
from ensembles.shell.destination import check_destination
from trees.data.screening.notes import listing

_THRESHOLDS = ("false_alarm_rate", "recall", "cost_ratio")


def fit(options: Namespace) -> None:
    """Train on every row of a file, and save the model."""
    path, out = Path(options.data), Path(options.out)
    if path.is_dir():
        raise ValueError(f"{path} is a folder; fit takes one file.")
    check_destination(out, [path])
    if out.exists() and out.stat().st_size and not is_model_file(out):
        raise ValueError(f"{out} exists and is not a model. Give --out another name.")
    source, *others = find_sources([path])
    if others:
        raise ValueError(f"{path} is a suite of data sets; fit takes one file.")
    data = source.load(Options(**{each.name: vars(options)[each.name] for each in fields(Options)}))
    print(data.describe(), flush=True)
    name, model = _model(options, data)
    extra = {"sample_weight": data.weights, "groups": data.groups, "time": data.time}
    model.fit(data.X, data.y, **{k: v for k, v in extra.items() if has_fit_parameter(model, k)})
    if data.positive is not None:
        model.pos_label_ = data.positive  # single trees have no parameter for it
    model.notes_ = data.notes
    save(model, out)
    if not math.isnan(score := getattr(model, "oob_score_", math.nan)):
        print(_held_out_line(score, data.time is not None and has_fit_parameter(model, "time")))
    if getattr(model, "threshold_", None) is not None:
        print(f"It alerts where the risk of {data.positive!r} is above {model.threshold_:.4g}.")
    if attributes := getattr(model, "attributes_", None):
        print(f"It constructed {listing(attributes)}.")
    if (rules := getattr(model, "rules_", None)) is not None:
        print(f"Rules that held on held-out rows: {len(rules) or 'none, so it never alerts'}.")
    print(f"Saved {name} as {out}.")


def _held_out_line(score: float, timed: bool) -> str:
    if not timed:
        return f"Out-of-bag AUROC: {score:.3f}"
    return (
        f"AUROC on later rows: {score:.3f}. The risks and the threshold come from those rows too."
    )


def _model(options: Namespace, data: Dataset) -> tuple[str, BaseEstimator]:
    relational = not isinstance(data.X, pd.DataFrame)
    name = options.model or "blend"
    if relational and name not in RELATIONAL_MODELS:
        raise ValueError(f"relational data needs one of {', '.join(RELATIONAL_MODELS)}.")
    model = make_model(name, options.seed)
    known = model.get_params(deep=False)
    asked = {key: vars(options)[key] for key in _THRESHOLDS if vars(options)[key] is not None}
    if lacking := [key.replace("_", "-") for key in asked if key not in known]:
        raise ValueError(
            f"--{lacking[0]} needs a model with risks, such as blend or ubeat, not {name}."
        )
    usual = {"pos_label": data.positive, "n_jobs": options.jobs, "screen": False}
    if isinstance(model, LogitClassifier):  # the command alerts alike at any prevalence
        usual["class_weight"] = "balanced"
    return name, model.set_params(**asked, **{k: v for k, v in usual.items() if k in known})
