"""Fundus photographs as rows of features."""

import os
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from tqdm import tqdm

try:
    from PIL import Image

    from ensembles.datasets import retina
except ImportError as error:
    raise ImportError(
        'Photographs need scikit-image: run pip install ".[images]" in the project\'s folder.'
    ) from error

_SETS = {
    "retina": (retina.FEATURES, retina.describe),
    "colour": (retina.COLOURS, retina.mean_colour),
}


class FundusFeatures(TransformerMixin, BaseEstimator):
    """Describe each photograph of a retina by numbers. Nothing is learnt from the data.

    ``X`` is a sequence of file paths, or of RGB arrays.

    Parameters
    ----------
    features : "retina" or "colour"
        Texture, vessel, lesion and optic disc features; or only the mean colour, as a control.
    n_jobs : int or None
        Threads; -1 is one per core.
    progress : bool
        Whether to show a progress bar.
    """

    def __init__(
        self, features: str = "retina", *, n_jobs: int | None = None, progress: bool = False
    ) -> None:
        self.features = features
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters."""
        self.get_feature_names_out()
        return self

    def transform(self, X: Iterable[Any]) -> np.ndarray:
        """Return a row for each photograph."""
        width, images = len(self.get_feature_names_out()), list(X)
        rows = Parallel(self.n_jobs, prefer="threads", return_as="generator")(
            delayed(self._row)(image, i) for i, image in enumerate(images)
        )
        shown = tqdm(rows, "Photographs", len(images), leave=False, disable=not self.progress)
        return np.array(list(shown), dtype=np.float64).reshape(-1, width)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns that ``transform`` gives."""
        if self.features not in _SETS:
            raise ValueError(f"features must be 'retina' or 'colour', not {self.features!r}.")
        return np.array(_SETS[self.features][0], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags

    def _row(self, image: Any, position: int) -> list[float]:
        is_file = isinstance(image, str | os.PathLike)
        try:
            with Image.open(image) if is_file else retina.from_array(image) as picture:
                colours, field = retina.field_of_view(picture)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            name = image if is_file else f"Image {position}"
            raise ValueError(f"{name} cannot be read as a fundus photograph: {error}") from None
        return _SETS[self.features][1](colours, field)
