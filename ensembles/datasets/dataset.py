"""What a source becomes once it is read and screened."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api import types

from trees.data.screening.notes import listing
from trees.logic import Examples
from trees.logic.formats.log import Duration, Entity, entity_names
from trees.typing import Label


@dataclass(frozen=True)
class Options:
    """The user's choices: names of columns, and the label of the positive class.

    Parameters
    ----------
    target : str, default=None
        The column to predict. The default is a file's declared target, or else its last column.
    positive : label, default=None
        The positive class. The default is 1, true or yes, or else the rarer of two.
    group : str, default=None
        The column whose equal values keep rows on one side of every split.
    time : str, default=None
        The column that orders the rows in time.
    drop : list of str, default=()
        Columns to leave out.
    keep : list of str, default=()
        Columns to use as features, whatever screening makes of them.
    categorical : list of str, default=()
        Columns to use as categories, though they hold numbers.
    no_group : bool, default=False
        Whether to let the subjects and copied rows that screening finds fall on both sides.
    drop_unlabelled : bool, default=False
        Whether to leave out the rows that have no label, which are otherwise an error.
    entities : list of str, default=()
        The columns that have a history, which make the table a log. ``"bank+account"`` is one
        entity of two columns.
    label_delay : str, timedelta or number, default=None
        How long after a row of a log its label is known. With None, no earlier label is used.

    Examples
    --------
    >>> import keel
    >>> from ensembles.datasets import Options, find_sources
    >>> [source] = find_sources([keel.path("glass4")])
    >>> source.load(Options(positive="negative")).positive
    'negative'
    """

    target: str | None = None
    positive: Label | None = None
    group: str | None = None
    time: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    categorical: Sequence[str] = ()
    no_group: bool = False
    drop_unlabelled: bool = False
    entities: Sequence[Entity] = ()
    label_delay: Duration | None = None

    def __post_init__(self) -> None:
        for option in ("drop", "keep", "categorical"):
            names = getattr(self, option)
            names = [names] if isinstance(names, str) else () if names is None else names
            object.__setattr__(self, option, tuple(map(str, names)))
        object.__setattr__(self, "entities", entity_names(self.entities))


@dataclass(frozen=True)
class Dataset:
    """Features and labels, with all that an honest split must respect.

    ``from_frame`` and ``Source.load`` make one and screen it. Each parameter is also an attribute.

    Parameters
    ----------
    name : str
        What results call the data set.
    X : DataFrame or Examples
        The features.
    y : ndarray of shape (n_rows,)
        The labels.
    positive : label, default=None
        The positive class; None where there are over two classes and the user named none.
    groups : ndarray of shape (n_rows,), default=None
        Rows with the same number belong on one side of every split.
    time : ndarray of shape (n_rows,), default=None
        Each row's time, as a number or a date.
    notes : tuple of str, default=()
        What reading and screening left out, changed or suspect.
    repeated_share : float, default=0.0
        The share of rows that repeat an earlier one, whether copied or by nature.
    weights : ndarray of shape (n_rows,), default=None
        Each row's weight in fitting and in the metrics.
    copies : ndarray of shape (n_rows,), default=None
        On a benchmark that keeps its plain folds although rows look copied, the groups that would
        keep the copies together.
    screened : bool, default=False
        Whether it has been screened, so that a model in an evaluation need not do so again.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from ensembles.datasets import Dataset
    >>> X = pd.DataFrame({"age": [30, 41, 52, 70]})
    >>> print(Dataset("ward", X, np.array([0, 0, 0, 1]), positive=1).describe())
    ward: 4 rows, 1 columns (1 numeric), 0 missing values
      Positive class: 1, 1 rows (25.0%), against 0.
    """

    name: str
    X: pd.DataFrame | Examples
    y: np.ndarray
    positive: Label | None = None
    groups: np.ndarray | None = None
    time: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    repeated_share: float = 0.0
    weights: np.ndarray | None = None
    copies: np.ndarray | None = None
    screened: bool = False

    def describe(self) -> str:
        """Say what was read, so that a misreading shows before any score does."""
        lines = [f"{self.name}: {self._shape()}", self._classes()]
        if self.repeated_share:
            share = f"{self.repeated_share:.1%}" if self.repeated_share >= 0.001 else "Under 0.1%"
            lines.append(f"{share} of the rows repeat an earlier row.")
        return "\n  ".join([*lines, *self.notes])

    def _shape(self) -> str:
        if not isinstance(self.X, pd.DataFrame):
            return self.X.describe()
        kinds = Counter(map(_kind, self.X.dtypes))
        listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
        gaps = int(self.X.isna().to_numpy().sum())
        return (
            f"{len(self.y):,} rows, {self.X.shape[1]:,} columns ({listed}), {gaps:,} missing values"
        )

    def _classes(self) -> str:
        counts = pd.Series(self.y).value_counts()
        if self.positive is None:
            sizes = " to ".join(f"{n:,}" for n in sorted({counts.min(), counts.max()}))
            return f"{len(counts)} classes, with {sizes} rows each."
        count = counts.to_dict()[self.positive]
        return (
            f"Positive class: {self.positive!r}, {count:,} rows ({count / len(self.y):.1%}), "
            f"against {listing(label for label in counts.index if label != self.positive)}."
        )


def refuse_gaps(missing: np.ndarray, column: pd.Series, role: str, remedy: str) -> None:
    """Raise if a column that every row needs is missing in some. Its index numbers the rows."""
    if missing.any():
        raise ValueError(
            f"column {column.name!r} has no {role} in data row {column.index[missing.argmax()]} "
            f"({missing.sum():,} such rows in all). Fill them in, or {remedy}."
        )


def _kind(dtype: object) -> str:
    if types.is_bool_dtype(dtype):
        return "true/false"
    if types.is_numeric_dtype(dtype):
        return "numeric"
    return "date" if types.is_datetime64_any_dtype(dtype) else "text"
