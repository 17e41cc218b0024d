"""The labels and weights that ``fit`` is given, checked and encoded."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import column_or_1d
from sklearn.utils.class_weight import compute_class_weight

from trees.typing import ClassWeight, Label


class Target(NamedTuple):
    """Labels as codes into ``classes``. A row of weight 0 brings no class, and has the code −1.

    ``weights`` are the sample weights alone; ``class_factors`` are the class weights.
    """

    classes: np.ndarray
    codes: np.ndarray
    weights: np.ndarray
    class_factors: np.ndarray


def encode_target(
    y: ArrayLike, n_rows: int, sample_weight: ArrayLike | None, class_weight: ClassWeight
) -> Target:
    """Check the labels and weights of ``n_rows`` rows."""
    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    name = getattr(y, "name", None)
    labels = np.asarray(y, dtype=object if isinstance(y, list) else None)
    if labels.ndim != 1:
        labels = column_or_1d(np.asarray(y), warn=True)
    if len(labels) != n_rows:
        raise ValueError(f"X has {n_rows} rows but y has {len(labels)}: inconsistent numbers.")
    weights = _check_weights(sample_weight, n_rows)
    present = weights > 0
    codes = np.full(n_rows, -1, dtype=np.int32)
    codes[present], found = pd.factorize(labels[present])
    if len(unlabelled := np.flatnonzero(present & (codes < 0))):
        where = "y" if name is None else f"column {name!r}"
        raise ValueError(
            f"The label in {where} is missing (NaN) in row {unlabelled[0]}, counting from 0."
        )
    classes, order = _sorted_classes(found)
    codes[present] = order[codes[present]]
    factors = np.ones(len(classes))
    if class_weight is not None:
        factors = _class_factors(class_weight, classes, codes[present], weights[present])
    return Target(classes, codes, weights, factors)


def class_index(classes: np.ndarray, label: Label) -> int:
    """Return a label's place among the classes."""
    labels = classes.tolist()
    if label not in labels:
        raise ValueError(f"The label {label!r} is not one of the classes {labels}.")
    return int(labels.index(label))


def _check_weights(sample_weight: ArrayLike | None, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.array(np.asarray(sample_weight), dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, not ({n_rows},).")
    if len(bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))):
        raise ValueError(f"sample_weight is {weights[bad[0]]} in row {bad[0]}, counting from 0.")
    if not weights.any():
        raise ValueError("Every sample weight is zero; at least one must be positive.")
    # Weights count rows, and counts average 1 or more. Lighter weights are proportions, which would
    # leave a tree too little weight to split, so they are raised to that average.
    return weights / min(weights[weights > 0].mean(), 1.0)


def _sorted_classes(found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct labels in order, and where each of ``found`` went."""
    if found.dtype == object:
        texts = sum(isinstance(label, str) for label in found)
        if 0 < texts < len(found):
            raise ValueError(f"The labels mix text and numbers: {found[:10].tolist()}")
        if not texts:
            found = np.array(found.tolist())
    fractional = found.dtype.kind == "f" and not all(map(float.is_integer, found.tolist()))
    if fractional or found.dtype.kind == "c":
        raise ValueError("Unknown label type: y is continuous or infinite, not a set of classes.")
    if len(found) < 2:
        raise ValueError(f"y has only one class, {found.tolist()[0]!r}; two or more are needed.")
    classes, order = np.unique(found, return_inverse=True)
    return classes, order


def _class_factors(
    class_weight: ClassWeight, classes: np.ndarray, codes: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    if isinstance(class_weight, str) and class_weight == "balanced":
        return weights.sum() / (len(classes) * np.bincount(codes, weights))
    factors = compute_class_weight(class_weight, classes=classes, y=classes)
    if not (np.isfinite(factors) & (factors > 0)).all():
        raise ValueError(f"Every class weight must be a positive number, not {class_weight}.")
    return factors
