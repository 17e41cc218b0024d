"""Where a file that a run writes besides its results folder may go."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ensembles.datasets.read.tables import SUFFIXES
from ensembles.datasets.relational import RELATIONAL
from ensembles.decision.recalibration import original_model
from ensembles.eval.assessment.held_out import COLUMNS
from ensembles.eval.run import folder as folders
from ensembles.saving import is_model_file
from trees.estimators.base import Classifier


def check_extra_file(path: Path, option: str, inputs: Iterable[Path]) -> bool:
    """Refuse a path that cannot be written, or is an input. Tell whether it holds anything."""
    if path.is_dir() or not path.parent.is_dir():
        raise ValueError(f"{option} must name a file in a folder that exists, unlike {path}.")
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise ValueError(f"{path} is an input of this run. Give {option} another name.")
    return path.is_file() and path.stat().st_size > 0


def check_model_file(
    path: Path, model: Any, inputs: list[Path], predictions: Path | None, folder: Path | None
) -> None:
    """Refuse to save a recalibrated model over anything but an earlier model."""
    if not isinstance(original_model(model), Classifier):
        raise ValueError("Only this package's models can be saved: use recalibrate=True instead.")
    if predictions is not None and predictions.resolve() == path.resolve():
        raise ValueError("--recalibrate and --predictions name the same file.")
    if folder and path.parent.resolve() == folder.resolve():
        if path.name in (*folders.OUTPUTS, folders.MANIFEST):
            raise ValueError(f"{path} is one of the results. Give --recalibrate another name.")
        folder.mkdir(parents=True, exist_ok=True)
    if check_extra_file(path, "--recalibrate", inputs) and not is_model_file(path):
        raise ValueError(f"{path} exists and is not a model. Give --recalibrate another name.")


def check_predictions_file(path: Path, inputs: list[Path], results: list[Path | None]) -> None:
    """Refuse to replace anything but earlier predictions, or to put rows among the results."""
    advice, place = "Give --predictions another name.", path.resolve()
    if any(folder and place.is_relative_to(folder.resolve()) for folder in results):
        raise ValueError(f"{path} is in the results folder, which holds no row of data. {advice}")
    holds_something = check_extra_file(path, "--predictions", inputs)
    if any(each.is_dir() and place.parent == each.resolve() for each in inputs):
        raise ValueError(f"{path} would be read as a data set by the next run. {advice}")
    if path.suffix.lower() in {*SUFFIXES, *RELATIONAL, ".zip"} - {".csv"}:
        raise ValueError(f"Predictions are written as CSV, not as {path.suffix}. {advice}")
    if holds_something:
        header = ",".join(COLUMNS).encode()
        with path.open("rb") as file:
            if file.read(len(header) + 1).rstrip(b",\r\n") != header:
                raise ValueError(f"{path} exists and is not a file of predictions. {advice}")
