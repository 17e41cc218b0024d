"""``validate``: the report of a fitted model on rows that it has never seen."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ensembles.datasets import Dataset
from ensembles.datasets.output import write_csv
from ensembles.datasets.roles import (
    Column,
    check_row_order,
    checked_weights,
    split_roles,
    with_reported,
)
from ensembles.decision.classifier import as_scored, decisions
from ensembles.decision.recalibration import (
    RecalibratedClassifier,
    deciding_model,
    original_model,
    positive_class,
)
from ensembles.eval.assessment.assessment import Assessment, check_threshold
from ensembles.eval.assessment.held_out import HeldOut, TestedFold
from ensembles.eval.assessment.shift import shift_table
from ensembles.eval.destinations import check_model_file, check_predictions_file
from ensembles.eval.metrics.effects import inspect_columns
from ensembles.eval.metrics.predictions import (
    Prediction,
    class_codes,
    class_scores,
    judged_class,
    raw_output,
    recorded_warnings,
)
from ensembles.eval.reading import Cohort, as_dataset
from ensembles.eval.recalibrating import recalibrated_apart
from ensembles.eval.report.page import write_outputs
from ensembles.eval.report.validation import RECALIBRATED, Validation
from ensembles.eval.run import folder as folders
from ensembles.eval.run import keys
from ensembles.saving import load, save
from trees.data.schema import allow_unfamiliar
from trees.logic import Examples
from trees.typing import Label, TableLike


class Settings(NamedTuple):
    """The arguments of ``validate`` that are no columns."""

    positive: Label | None = None
    drop_unlabelled: bool = False
    threshold: float | None = None
    recalibrate: str | os.PathLike[str] | bool = False
    predictions: str | os.PathLike[str] | None = None
    seed: int = 0
    out: str | os.PathLike[str] | bool = False
    command: str | None = None


def validate(
    model: Any,
    X: TableLike | Examples,
    y: Column,
    *,
    sample_weight: ArrayLike | None = None,
    groups: Column | None = None,
    by: Column | Sequence[str] | None = None,
    amount: Column | None = None,
    positive: Label | None = None,
    drop_unlabelled: bool = False,
    threshold: float | None = None,
    recalibrate: str | os.PathLike[str] | bool = False,
    predictions: str | os.PathLike[str] | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | bool = False,
) -> Validation:
    """Report on a fitted model in another cohort or a later month. The model is not changed.

    Parameters
    ----------
    model : classifier, str or path
        A fitted scikit-learn classifier, or the file of a saved one.
    X : DataFrame, array-like of shape (n_rows, n_columns), or Examples
        Rows that did not train the model. A DataFrame may hold other columns too.
    y : str or array-like of shape (n_rows,)
        The labels, or the name of their column. They may be spelt otherwise than in training.
    sample_weight : array-like of shape (n_rows,), default=None
        Each row's weight in the figures.
    groups : str or array-like of shape (n_rows,), default=None
        Each row's patient, account or site. Intervals then resample these.
    by : str, list of str or array-like of shape (n_rows,), default=None
        The columns whose values make subgroups.
    amount : str or array-like of shape (n_rows,), default=None
        The money at stake in each row.
    positive : label, default=None
        The class to report on. The default is the model's ``pos_label_``; for a model that has
        none, 1, true or yes, or else the rarest. With three classes or more, it is the
        ``pos_label`` that the model was given, or else each class has a line.
    drop_unlabelled : bool, default=False
        Whether to leave out the rows that have no label, which are otherwise an error.
    threshold : float, default=None
        The risk at which decisions are shown. The default is the model's ``threshold_``, or else
        the prevalence.
    recalibrate : bool, str or path, default=False
        Whether to make ``Validation.recalibrated``; a path also saves it.
    predictions : str or path, default=None
        A CSV file to write ``Validation.predictions`` to, outside the results folder.
    seed : int, default=0
        Seeds the resamples.
    out : str, path or bool, default=False
        The results folder, or True for one under ``results/``. With False, none is written.

    Returns
    -------
    Validation
        The figures with their intervals, and each column's shift against training.

    Examples
    --------
    >>> import keel
    >>> from ensembles import EATClassifier
    >>> from ensembles.eval import validate
    >>> X, y = keel.load("pima")
    >>> model = EATClassifier().fit(X[:400], y[:400])
    >>> heavier = X[400:].assign(Mass=X["Mass"] + 9)
    >>> validate(model, heavier, y[400:]).shift.loc[0, "column"]
    'Mass'
    """
    file, name = None, type(model).__name__
    if isinstance(model, str | os.PathLike):
        file, name, model = Path(model), Path(model).name, load(model)
    check_is_fitted(model)
    if not hasattr(model, "classes_"):
        raise ValueError(f"A {name} is not a classifier.")
    check_row_order(X, y=y, groups=groups, by=by, amount=amount, sample_weight=sample_weight)
    names = list(getattr(model, "feature_names_in_", ()))
    if isinstance(X, np.ndarray | list) and np.shape(X)[1:] == (len(names),):
        X = pd.DataFrame(X, columns=names).infer_objects()
    weights = checked_weights(sample_weight)
    keep = [*names, groups] if isinstance(X, Examples) and isinstance(groups, str) else names
    roles = with_reported(split_roles(X, y, groups, weights=weights, keep=keep), by, amount)
    recalibrate = recalibrate or False
    settings = Settings(positive, drop_unlabelled, threshold, recalibrate, predictions, seed, out)
    return validate_cohort(name, model, Cohort("data", roles, model_file=file), settings)


def validate_cohort(name: str, model: Any, cohort: Cohort, settings: Settings) -> Validation:
    """Do the work of ``validate``, and write what it is asked to."""
    check_threshold(settings.threshold)
    if name == RECALIBRATED:  # which is the report's name for a recalibration of it
        name = f"./{name}"
    data, codes = as_dataset(model, cohort, settings.positive, settings.drop_unlabelled)
    fingerprint = keys.digest(keys.data_key(data.X), codes, data.groups, data.weights)
    sources = [str(each.resolve()) for each in cohort.files]
    study = {"data": sources or [f"data.{fingerprint}"], "model": name}
    out = folders.default_folder(study) if settings.out is True else settings.out
    folder = Path(out) if out else None
    inputs = [*cohort.files, *filter(None, [cohort.model_file])]
    predictions = None if settings.predictions is None else Path(settings.predictions)
    if predictions:
        check_predictions_file(predictions, inputs, [folder])
    if not isinstance(settings.recalibrate, bool):
        check_model_file(Path(settings.recalibrate), model, inputs, predictions, folder)
    if folder:
        folders.check(folder, study)
    result = replace(_assess(name, model, data, codes, settings), folder=folder)
    if result.recalibrated is not None and not isinstance(settings.recalibrate, bool):
        save(result.recalibrated, settings.recalibrate)
    if settings.predictions is not None:
        write_csv(result.predictions, settings.predictions)
    if folder:
        said = [each.prediction for each in result.assessment.held_out.values()]
        asked = result.assessment.threshold, str(data.positive), settings.seed
        results_key = keys.digest(fingerprint, said, asked, keys.report_key(data))
        details = {"command": settings.command, "versions": result.versions}
        with folders.locked(folder):
            folders.record_study(folder, study)
            result = replace(result, earlier=folders.record_results(folder, results_key, details))
            write_outputs(result, folder, settings.command)
    return result


def _assess(
    name: str, model: Any, data: Dataset, codes: np.ndarray, settings: Settings
) -> Validation:
    classes, rows = np.asarray(model.classes_), np.arange(len(codes))
    weights = np.ones(len(codes)) if data.weights is None else data.weights
    positive = None if data.positive is None else classes.tolist().index(data.positive)
    judged, recalibrated = judged_class(codes, positive), None
    # New levels and other ranges are what a validation is to find, so they are no error.
    with allow_unfamiliar(), recorded_warnings() as raised:
        warnings.filterwarnings("ignore", "X has feature names")  # which were added here
        X = as_scored(model, data.X)
        prediction = _predict(model, X)
        effects = inspect_columns(model, X, codes == judged, weights, classes[judged], X)
        tested = TestedFold(0, 0, rows, prediction.reported(positive), effects)
        held_out = {name: HeldOut.of([tested])}
        if settings.recalibrate is not False:
            recalibrated = RecalibratedClassifier(original_model(model)).fit(X, data.y, weights)
            first = recalibrated.estimator
            before = prediction if first is model else _predict(first, X)
            fair = recalibrated_apart(first, before, codes, weights, data.groups, settings.seed)
            tested = TestedFold(0, 0, rows, fair.reported(positive))
            held_out[RECALIBRATED] = HeldOut.of([tested])._replace(ranks=False)
        shift = shift_table(model, data.X)
    threshold = settings.threshold
    if threshold is None and positive == positive_class(model):
        own = getattr(deciding_model(model), "threshold_", None)
        threshold = float(own) if isinstance(own, float) and 0 < own < 1 else None
    return Validation(
        Assessment(data, classes, held_out, threshold, settings.seed),
        shift,
        pd.DataFrame({"model": name, "warning": raised}),
        recalibrated,
        keys.versions() | keys.library_versions([model]),
    )


def _predict(model: Any, X: pd.DataFrame | Examples) -> Prediction:
    output = raw_output(model, X)
    scores = class_scores(model, output, model.classes_)
    decided = class_codes(decisions(model, X, output), model.classes_)
    return Prediction(scores, decided, hasattr(model, "predict_proba"))
