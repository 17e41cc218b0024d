"""The target column as classes, and which of them is positive."""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from ensembles.datasets.dataset import listing, refuse_gaps
from trees.typing import Label

MAX_CLASSES = 1000
_NO_LABEL = {"", "?", "n/a", "#n/a", "nan", "null", "<null>"}


def spelling_key(label: Label) -> Label:
    """Return what the ways of typing one label share: ``OK``, ``ok.`` and ``ok `` are ``ok``."""
    if not isinstance(label, str):
        return label
    text = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return text.removesuffix(".") or text


def clean_labels(column: pd.Series, *, declared: bool = False) -> tuple[np.ndarray, list[str]]:
    """Return the labels, and notes. Levels that a file ``declared`` are taken as they are."""
    name = "y" if column.name is None else column.name
    codes, found = pd.factorize(column)
    labels = found.tolist()
    notes: list[str] = []
    refuse_gaps(codes < 0, name, "label")
    if not declared:
        counts = np.bincount(codes)
        refuse_gaps(_unlabelled(labels, counts)[codes], name, "label")
        labels, notes = _merge_spellings(labels, counts)
    if all(isinstance(label, float) and label.is_integer() for label in labels):
        labels = [int(label) for label in labels]
    if len({isinstance(label, str) for label in labels}) > 1:
        labels = [str(label) for label in labels]
    _check_classes(list(dict.fromkeys(labels)), len(codes), name)
    return np.array(labels, dtype=object if isinstance(labels[0], str) else None)[codes], notes


def choose_positive(y: np.ndarray, wanted: Label | None) -> Label | None:
    """Return the label that the user meant, or else the rarer of two; of equals, the later."""
    counts = pd.Series(y).value_counts().sort_index(ascending=False).to_dict()
    if wanted is None:
        return min(counts, key=counts.__getitem__) if len(counts) == 2 else None
    for key in (str, lambda label: spelling_key(str(label)), _as_number):
        for label in counts:
            if key(label) == key(wanted):
                return label
    raise ValueError(f"the positive label {wanted!r} is not among the labels: {listing(counts)}.")


def _as_number(label: Any) -> float:
    try:
        return float(label)
    except (TypeError, ValueError):
        return np.nan


def _unlabelled(labels: list[Any], counts: np.ndarray) -> np.ndarray:
    """Mark placeholders. NA may be a region, unless it is the rare third beside two classes."""
    keys = [spelling_key(label) for label in labels]
    stray = len(set(keys)) == 3 and keys[counts.argmin()] == "na"
    return np.array([key in _NO_LABEL or (stray and key == "na") for key in keys], dtype=bool)


def _merge_spellings(labels: list[Any], counts: np.ndarray) -> tuple[list[Any], list[str]]:
    keys = [spelling_key(label) for label in labels]
    commonest: dict[Any, int] = {}
    for i in np.argsort(-counts, kind="stable"):
        commonest.setdefault(keys[i], i)
    # A slip is the rarer spelling. Among many classes, hid and hId may be two vowels.
    chosen = [
        i if len(commonest) != 2 and counts[i] > counts[commonest[key]] / 2 else commonest[key]
        for i, key in enumerate(keys)
    ]
    merged = [labels[i].strip() if isinstance(labels[i], str) else labels[i] for i in chosen]
    notes = [
        f"The label {old!r} is read as {new!r}."
        for old, new in zip(labels, merged, strict=True)
        if old != new
    ]
    return merged, notes


def _check_classes(classes: list[Any], n_rows: int, name: Any) -> None:
    if len(classes) < 2:
        raise ValueError(f"column {name!r} holds only one class: {listing(classes)}.")
    fractions = len(classes) > 2 and any(isinstance(label, float) for label in classes)
    if fractions or len(classes) > min(MAX_CLASSES, max(10, n_rows / 2)):
        raise ValueError(
            f"column {name!r} does not look like classes: it has {len(classes):,} different "
            f"values, such as {listing(classes[:3])}. Name the column to predict with --target."
        )
