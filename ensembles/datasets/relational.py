"""Linked tables and knowledge bases as data sets."""

from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np
import pandas as pd

from ensembles.datasets.dataset import Dataset, Options
from ensembles.datasets.read.tables import read_table
from ensembles.datasets.roles import split_roles
from ensembles.datasets.screening import screen
from trees.logic import Examples, read_ace, read_database

RELATIONAL = (".kb", ".toml")


def load_relational(name: str, files: tuple[Path, ...], options: Options) -> Dataset:
    """Load an ACE knowledge base, or a database that a TOML file describes."""
    codes = [*options.drop, *options.categorical, *filter(None, [options.group])]
    examples, y = read_relational(files[0], labelled=True, target=options.target, codes=codes)
    if y is None:
        raise ValueError("it gives no target, so there is nothing to learn.")
    return screen(name, split_roles(examples, y, options.group, options.time), options)


def read_relational(
    path: Path,
    check: Callable[[Path], object] = id,
    *,
    labelled: bool,
    target: str | None = None,
    codes: Collection[str] = (),
) -> tuple[Examples, np.ndarray | None]:
    """Return the examples and labels of a .kb or .toml file; ``check`` sees each table's path."""
    if path.suffix.lower() == ".kb":
        if target:
            raise ValueError("--target names a column, but a knowledge base's settings give its own.")
        return read_ace(path)

    def read(table: Path, codes: list[str]) -> pd.DataFrame:
        check(table)
        return read_table(table, codes)

    return read_database(path, read, labelled=labelled, target=target, codes=codes)
