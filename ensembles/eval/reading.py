"""A cohort to validate on, as a fitted model reads it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ensembles.datasets import Dataset
from ensembles.datasets.labels import choose_positive, match_labels
from ensembles.datasets.roles import Roles
from ensembles.datasets.screening import checked_groups, first_spellings, labelled
from ensembles.decision.recalibration import deciding_model, original_model, positive_class
from trees.data.schema import Schema
from trees.logic import Examples
from trees.typing import Label


class Cohort(NamedTuple):
    """Rows to validate on, with notes on their reading, and the files of them and of the model."""

    name: str
    roles: Roles
    notes: Sequence[str] = ()
    files: Sequence[Path] = ()
    model_file: Path | None = None


def as_dataset(
    model: Any, cohort: Cohort, positive: Label | None, drop_unlabelled: bool
) -> tuple[Dataset, np.ndarray]:
    """Return the rows that count, with the model's own labels, and the codes of these."""
    classes = np.asarray(model.classes_)
    is_class = cohort.roles.y.isin(classes.tolist())  # as "NA" or "?" may be
    roles, notes = labelled(cohort.roles, drop_unlabelled, bool(is_class.all()))
    if roles.weights is not None:
        if not roles.weights.any():
            raise ValueError("sample_weight is 0 in every row that has a label.")
        roles = roles.only(np.flatnonzero(roles.weights))
    codes, respelt = match_labels(roles.y, classes)
    data = Dataset(
        cohort.name,
        _features(model, roles.X),
        classes[codes],
        _reported_class(model, codes, positive),
        groups=None if roles.groups is None else checked_groups(roles.groups),
        notes=(*cohort.notes, *notes, *respelt),
        weights=None if roles.weights is None else roles.weights.to_numpy(),
        rows=roles.y.index.to_numpy() - 1,
        group_names=None if roles.groups is None else first_spellings(roles.groups),
        by=roles.by,
        amount=roles.amount,
    )
    return data, codes


def _reported_class(model: Any, codes: np.ndarray, asked: Label | None) -> Label | None:
    """Return the positive class. Of three or more, there is one only if somebody named it."""
    classes = np.asarray(model.classes_)
    if asked is not None:
        return choose_positive(classes, asked)
    own = classes.tolist()[positive_class(model)]
    has_own = getattr(deciding_model(model), "pos_label_", None) is not None
    if len(classes) != 2:
        was_named = getattr(deciding_model(original_model(model)), "pos_label", None) is not None
        return own if has_own and was_named else None
    return own if has_own or len(set(codes)) < 2 else choose_positive(classes[codes], None)


def _features(model: Any, X: pd.DataFrame | Examples) -> pd.DataFrame | Examples:
    """Leave out the columns that the model does not read, as these may name people."""
    schema, names = getattr(model, "schema_", None), getattr(model, "feature_names_in_", None)
    if isinstance(X, Examples) or getattr(model, "flattening_", None) is not None:
        return X
    if isinstance(schema, Schema) and schema.named:
        return pd.DataFrame(schema.align(X)) if set(schema.names) != set(X.columns) else X
    if absent := [name for name in (() if names is None else names) if name not in X]:
        raise ValueError(f"Columns that the model was fitted on are missing: {absent[:10]}")
    return X if names is None else X[list(names)]
