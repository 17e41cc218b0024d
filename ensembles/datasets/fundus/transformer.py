"""Fundus photographs as rows of features."""

import os
from collections.abc import Iterable
from typing import Self, TypeAlias

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from ensembles.datasets.progress import with_progress

try:
    from PIL import Image

    import ensembles.datasets.fundus.retina as retina
except ImportError as error:
    raise ImportError(
        'Photographs need scikit-image: run pip install ".[images]" in the project\'s folder.'
    ) from error

Photograph: TypeAlias = str | os.PathLike[str] | np.ndarray
_NAMES = {"retina": retina.FEATURES, "colour": retina.COLOURS}


class FundusFeatures(TransformerMixin, BaseEstimator):
    """Describe each photograph of a retina by numbers. Nothing is learnt from the data.

    ``X`` is a sequence of file paths, or of RGB arrays.

    Parameters
    ----------
    features : {"retina", "colour"}, default="retina"
        Texture, vessel, lesion and optic disc features; or only the mean colour, as a control.
    n_jobs : int, default=None
        Threads; -1 is one per core.
    progress : bool, default=False
        Whether to show progress on standard error.

    Examples
    --------
    >>> import numpy as np
    >>> from ensembles.datasets.fundus import FundusFeatures
    >>> rows, columns = np.indices((300, 300))
    >>> photograph = (np.hypot(rows - 150, columns - 150) < 148)[..., None] * [0.6, 0.4, 0.2]
    >>> FundusFeatures("colour").fit_transform([photograph]).round().tolist()
    [[153.0, 102.0, 51.0]]
    """

    def __init__(
        self, features: str = "retina", *, n_jobs: int | None = None, progress: bool = False
    ) -> None:
        self.features = features
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Iterable[Photograph], y: ArrayLike | None = None) -> Self:
        """Check the parameters."""
        self.get_feature_names_out()
        return self

    def transform(self, X: Iterable[Photograph]) -> np.ndarray:
        """Return a row for each photograph."""
        width, images = len(self.get_feature_names_out()), list(X)
        rows = Parallel(self.n_jobs, prefer="threads", return_as="generator")(
            delayed(self._row)(image, i) for i, image in enumerate(images)
        )
        shown = with_progress(rows, len(images), "Photographs", self.progress)
        return np.array(list(shown), dtype=np.float64).reshape(-1, width)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the names of the columns that ``transform`` gives."""
        if self.features not in _NAMES:
            raise ValueError(f"features must be 'retina' or 'colour', not {self.features!r}.")
        return np.array(_NAMES[self.features], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags

    def _row(self, image: Photograph, position: int) -> list[float]:
        try:
            with retina.open_picture(image) as picture:
                colours, field = retina.field_of_view(picture)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            name = image if isinstance(image, str | os.PathLike) else f"Image {position}"
            raise ValueError(f"{name} cannot be read as a fundus photograph: {error}") from None
        describe = retina.describe if self.features == "retina" else retina.mean_colour
        return describe(colours, field)
