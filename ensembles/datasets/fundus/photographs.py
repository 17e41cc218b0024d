"""A folder of fundus photographs as a data set."""

import re
from dataclasses import replace
from pathlib import Path

from ensembles.datasets.dataset import Dataset, Options
from ensembles.datasets.roles import split_roles
from ensembles.datasets.screening import screen

CONTROL_SUFFIX = "-mean-colour"  # of the second data set that a folder gives
_HRF_NAME = re.compile(r"\d+_(h|g|dr)\.jpe?g", re.IGNORECASE)  # its masks and tracings are TIFF
_HRF_CLASSES = {"h": "healthy", "g": "glaucoma", "dr": "diabetic_retinopathy"}
_IMAGES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".ppm")


def hrf_files(folder: Path) -> dict[Path, str]:
    """Return the photographs named as HRF names them, with their classes."""
    # The site offers them in one archive and by class; a user may have unpacked both.
    found = {file.name.lower(): file for file in sorted([*folder.glob("*/*"), *folder.glob("*")])}
    return {
        found[name]: _HRF_CLASSES[match[1]]
        for name in sorted(found)
        if (match := _HRF_NAME.fullmatch(name))
    }


def labelled_files(folder: Path) -> dict[Path, str]:
    """Return the images in a folder's sub-folders, each with its sub-folder's name."""
    return {
        file: file.parent.name
        for file in sorted(folder.glob("[!.]*/[!.]*"))
        if file.suffix.lower() in _IMAGES
    }


def load_features(
    name: str, files: tuple[Path, ...], options: Options, features: str = "retina"
) -> Dataset:
    """Load the photographs in a folder as their texture, vessel, lesion and disc features."""
    from ensembles.datasets.fundus.transformer import FundusFeatures  # needs an optional extra

    if options.target or options.group or options.time:
        raise ValueError("photographs have no columns for --target, --group or --time to name.")
    labels = hrf_files(files[0]) or labelled_files(files[0])
    extractor = FundusFeatures(features, progress=True).set_output(transform="pandas")
    X = extractor.fit_transform(list(labels))
    return screen(name, split_roles(X, list(labels.values())), options)


def load_mean_colour(name: str, files: tuple[Path, ...], options: Options) -> Dataset:
    """Load the control: what exposure and colour balance alone give away."""
    dataset = load_features(name, files, options, "colour")
    note = "A control: mean colour alone, which may reflect the camera rather than the eye."
    return replace(dataset, notes=(*dataset.notes, note))
