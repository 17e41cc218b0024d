"""What a fitted model says of some rows, in one form for every kind of model."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

_LONGEST_WARNING = 300


class Prediction(NamedTuple):
    """A score for each row and class, and the code of the class that the model decided on."""

    scores: np.ndarray
    decided: np.ndarray
    is_risk: bool

    def reported(self, positive: int | None) -> Self:
        """Keep only the positive class's column, if there is such a class."""
        return self if positive is None else self._replace(scores=self.scores[:, [positive]])

    def to_bytes(self, positive: int | None) -> bytes:
        """Return what a report needs of these."""
        scores = self.reported(positive).scores.astype("<f8")
        return bytes([self.is_risk]) + self.decided.astype("<i2").tobytes() + scores.tobytes()

    @classmethod
    def from_bytes(cls, content: bytes, n_rows: int) -> Self:
        """Undo ``to_bytes``."""
        scores = np.frombuffer(content, "<f8", offset=1 + 2 * n_rows).reshape(n_rows, -1)
        return cls(scores, np.frombuffer(content, "<i2", n_rows, offset=1), bool(content[0]))


def judged_class(codes: np.ndarray, positive: int | None) -> int:
    """Return the class that a report sets against the rest: the positive one, or the rarest."""
    if positive is not None:
        return positive
    counts = np.bincount(codes)
    return int(np.where(counts, counts, len(codes) + 1).argmin())


def raw_output(model: Any, X: Any) -> np.ndarray:
    """Return the model's probabilities or, if it has none, its decision function."""
    method = model.predict_proba if hasattr(model, "predict_proba") else model.decision_function
    return np.asarray(method(X), dtype=float)


def class_codes(labels: ArrayLike, classes: np.ndarray) -> np.ndarray:
    """Return the place of each of a model's labels among ``classes``."""
    code_of = {label: code for code, label in enumerate(classes.tolist())}
    try:
        return np.array([code_of[label] for label in np.ravel(labels).tolist()])
    except KeyError as error:
        raise ValueError(f"the model gave {error}, which is not one of the classes") from None


def class_scores(model: Any, output: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return a column for every class: one that the training rows lacked ranks last."""
    is_risk = hasattr(model, "predict_proba")
    if not np.isfinite(output).all():
        raise ValueError("the model's scores hold NaN or infinity")
    if output.ndim == 1:
        output = np.column_stack([1 - output if is_risk else -output, output])
    scores = np.full((len(output), len(classes)), 0.0 if is_risk else output.min())
    scores[:, class_codes(model.classes_, classes)] = output
    return scores


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """Yield a list that at the end holds each different warning that was raised, in a line."""
    lines: list[str] = []
    with warnings.catch_warnings(record=True, action="always") as raised:
        warnings.simplefilter("ignore", ResourceWarning)  # of whatever is collected meanwhile
        yield lines
    texts = (" ".join(f"{each.category.__name__}: {each.message}".split()) for each in raised)
    lines += dict.fromkeys(text[:_LONGEST_WARNING] for text in texts)
