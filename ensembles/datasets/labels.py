"""The target column as classes, and which of them is positive."""

import numpy as np
import pandas as pd

from ensembles.datasets.dataset import listing
from trees.data.training import OPPOSITES, conventional_positive
from trees.data.values.spelling import folded
from trees.typing import Label

MAX_CLASSES = 1000
_NO_LABEL = {"", ".", "?", "n/a", "#n/a", "nan", "null", "<null>"}


def _label_key(label: Label) -> Label:
    """Return what the ways of typing one label share: ``OK``, ``ok.`` and ``ok `` are ``ok``."""
    if not isinstance(label, str):
        return label
    text = folded(label)
    return text.removesuffix(".") or text


def find_unlabelled(column: pd.Series, *, declared: bool = False) -> np.ndarray:
    """Mark the rows without a label. Levels that a file ``declared`` are all labels."""
    codes, found = pd.factorize(column)
    if declared or not len(found):
        return codes < 0
    return np.append(_placeholders(found.tolist(), np.bincount(codes[codes >= 0])), True)[codes]


def clean_labels(column: pd.Series, *, declared: bool = False) -> tuple[np.ndarray, list[str]]:
    """Return the labels, and notes. Levels that a file ``declared`` are taken as they are."""
    codes, found = pd.factorize(column)
    labels = found.tolist()
    notes: list[str] = []
    if not declared:
        labels, notes = _merge_spellings(labels, np.bincount(codes))
    if all(isinstance(label, float) and label.is_integer() for label in labels):
        labels = [int(label) for label in labels]
    if len({isinstance(label, str) for label in labels}) > 1:
        labels = [str(label) for label in labels]
    _check_classes(list(dict.fromkeys(labels)), len(codes), column.name)
    return np.array(labels, dtype=object if isinstance(labels[0], str) else None)[codes], notes


def choose_positive(y: np.ndarray, wanted: Label | None, declared: bool = False) -> Label | None:
    """Return the label that the user meant; or 1, true or yes; or else the rarer of two.

    In a ``declared`` file "positive" is no guide: KEEL means the rarer by it, and may slip.
    """
    counts = pd.Series(y).value_counts().sort_index(ascending=False).to_dict()
    if wanted is None:
        usual = conventional_positive(list(counts))
        if usual is not None and not (declared and "positive" in counts):
            return list(counts)[usual]
        return min(counts, key=counts.__getitem__) if len(counts) == 2 else None
    for key in (str, lambda label: _label_key(str(label)), _as_number):
        for label in counts:
            if key(label) == key(wanted):
                return label
    raise ValueError(f"the positive label {wanted!r} is not among the labels: {listing(counts)}.")


def match_labels(column: pd.Series, classes: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Return the place of each label among a model's classes, however it is spelt, and notes."""
    codes, found = pd.factorize(column)
    known = classes.tolist()
    places = [_place_among(label, known) for label in found.tolist()]
    if unknown := [label for label, c in zip(found.tolist(), places, strict=True) if c is None]:
        raise ValueError(
            f"column {column.name!r} holds {listing(unknown)}, which the model does not know. "
            f"Its classes are {listing(known)}."
        )
    matched = np.array(places)
    notes = [
        f"The label {label!r} is read as {known[c]!r}."
        for label, c in zip(found.tolist(), matched, strict=True)
        if label != known[c] and str(label) != str(known[c])
    ]
    return matched[codes], notes


def _place_among(label: Label, classes: list[Label]) -> int | None:
    for key in (str, lambda each: _label_key(str(each)), _as_number):
        if matches := [c for c, each in enumerate(classes) if key(each) == key(label)]:
            return matches[0] if len(matches) == 1 else None
    # Yes is 1 and true, but -1 and 0 are two numbers.
    yes = conventional_positive(classes)
    if yes is None or not np.isnan(_as_number(label) + _as_number(classes[yes])):
        return None
    word = str(_label_key(label)).casefold().removesuffix(".0")
    answers = {each: place for pair in OPPOSITES for place, each in enumerate(pair)}
    return (yes, 1 - yes)[answers[word]] if word in answers else None


def _as_number(label: Label) -> float:
    try:
        return float(label)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return np.nan


def _placeholders(labels: list[Label], counts: np.ndarray) -> np.ndarray:
    """Mark what stands for no label. NA may be a region, but not as a third beside two classes."""
    keys = [_label_key(label) for label in labels]
    others = list(dict.fromkeys(key for key in keys if key not in _NO_LABEL and key != "na"))
    answers = conventional_positive(others) is not None
    stray = len(others) == 2 and (answers or keys[counts.argmin()] == "na")
    return np.array([key in _NO_LABEL or (stray and key == "na") for key in keys], dtype=bool)


def _merge_spellings(labels: list[Label], counts: np.ndarray) -> tuple[list[Label], list[str]]:
    keys = [_label_key(label) for label in labels]
    commonest: dict[Label, int] = {}
    for i in np.argsort(-counts, kind="stable"):
        commonest.setdefault(keys[i], i)
    # A slip is the rarer spelling. Among many classes, hid and hId may be two vowels.
    chosen = [
        i if len(commonest) != 2 and counts[i] > counts[commonest[key]] / 2 else commonest[key]
        for i, key in enumerate(keys)
    ]
    merged = [each.strip() if isinstance(each := labels[i], str) else each for i in chosen]
    notes = [
        f"The label {old!r} is read as {new!r}."
        for old, new in zip(labels, merged, strict=True)
        if old != new
    ]
    return merged, notes


def _check_classes(classes: list[Label], n_rows: int, name: Label) -> None:
    if len(classes) < 2:
        raise ValueError(f"column {name!r} holds only one class: {listing(classes)}.")
    fractions = len(classes) > 2 and any(isinstance(label, float) for label in classes)
    if fractions or len(classes) > max(10, n_rows / 2):
        raise ValueError(
            f"column {name!r} does not look like classes: it has {len(classes):,} different "
            f"values, such as {listing(classes[:3])}. Name the column to predict with --target."
        )
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"column {name!r} does not look like classes: it has {len(classes):,} different "
            f"values, and the limit is {MAX_CLASSES:,}. Is it the column to predict?"
        )
