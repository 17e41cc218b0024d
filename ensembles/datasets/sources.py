"""What a name on the command line stands for: a file, a folder or a bundled suite."""

import errno
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from joblib import parallel_config

from ensembles.datasets import loading, relational
from ensembles.datasets.dataset import Dataset, Options
from ensembles.datasets.fundus import photographs
from ensembles.datasets.read.archives import content_name, unpacked
from ensembles.datasets.read.formats import COMPRESSED, DECLARED, TABLES, is_hidden
from ensembles.datasets.read.tables import prefix_errors
from ensembles.datasets.suites import SUITES

_PARTITION = re.compile(r"(.+)-\d+(?:dobscv)?-\d+(?:tra|tst)\.dat")


@dataclass(frozen=True)
class Source:
    """A data set that has been found, but not read yet. ``find_sources`` makes them.

    Parameters
    ----------
    name : str
        What results call the data set.
    files : tuple of Path
        Its file or folder, or the two parts of a KEEL partition.
    loader : callable
        Takes ``name``, ``files`` and ``Options``, and returns a ``Dataset``.

    Examples
    --------
    >>> from ensembles.datasets import find_sources
    >>> source = find_sources(["uci"])[-1]
    >>> source.name, len(source.load().y)
    ('zoo', 101)
    """

    name: str
    files: tuple[Path, ...]
    loader: Callable[[str, tuple[Path, ...], Options], Dataset]

    def load(self, options: Options | None = None, n_jobs: int | None = -1) -> Dataset:
        """Read and screen the data. Errors are ValueError or OSError, and name the file.

        Parameters
        ----------
        options : Options, default=None
            The target, positive class, group and time, where they differ from the defaults.
        n_jobs : int or None, default=-1
            The threads that extract the features of photographs; -1 is one a core.
        """
        with prefix_errors(self.files[0]), parallel_config(n_jobs=n_jobs):
            return self.loader(self.name, self.files, options or Options())


def find_sources(names: Iterable[str | os.PathLike[str]]) -> list[Source]:
    """Return the data sets that ``names`` stand for, each once and under a name of its own.

    Parameters
    ----------
    names : iterable of str or path
        Files, folders, and the bundled suites ``"keel"`` and ``"uci"``.

    Returns
    -------
    list of Source
        The data sets, not yet read.

    Examples
    --------
    >>> from ensembles.datasets import find_sources
    >>> len(find_sources(["uci"]))
    14
    """
    sources = _join_partitions([source for name in names for source in _find(Path(name))])
    once = {(source.files[0].resolve(), source.loader): source for source in sources}
    return _named_apart(list(once.values()))


def _find(path: Path) -> list[Source]:
    if path.is_file():
        return [_file_source(path)]
    if path.is_dir() and (sources := _in_folder(path)):
        return sources
    if str(path) in SUITES:
        return _in_folder(SUITES[str(path)])
    if path.is_dir():
        raise ValueError(f"{path} holds no data files ({', '.join(TABLES)}, .kb) or photographs.")
    problem = f"No such file, folder or bundled suite ({', '.join(SUITES)})"
    raise FileNotFoundError(errno.ENOENT, problem, str(path))


def _file_source(path: Path) -> Source:
    if path.suffix.lower() in COMPRESSED:
        name = Path(path.stem)
        return Source(
            name.stem if name.suffix.lower() in TABLES else name.name, (path,), _load_compressed
        )
    loader = loading.load_table
    if path.suffix.lower() in DECLARED:
        loader = loading.load_declared
    elif path.suffix.lower() in relational.RELATIONAL:
        loader = relational.load_relational
    return Source(path.stem, (path,), loader)


def _load_compressed(name: str, files: tuple[Path, ...], options: Options) -> Dataset:
    with unpacked(files[0]) as file:
        return _file_source(file).loader(name, (file,), options)


def _in_folder(folder: Path) -> list[Source]:
    """Look for HRF's photographs, files, files one level down, and then photographs by class."""
    if not photographs.hrf_files(folder):
        for pattern in ("*", "*/*"):
            if files := [file for file in folder.glob(pattern) if _is_data(file, folder)]:
                return sorted(map(_file_source, files), key=lambda each: (each.name, each.files))
        if not photographs.labelled_files(folder):
            return []
    name = folder.resolve().name
    return [
        Source(name, (folder,), photographs.load_features),
        Source(name + photographs.CONTROL_SUFFIX, (folder,), photographs.load_mean_colour),
    ]


def _is_data(file: Path, folder: Path) -> bool:
    if is_hidden(file.relative_to(folder)) or file.is_dir():
        return False
    if file.suffix.lower() not in COMPRESSED:
        return file.suffix.lower() in (*TABLES, ".kb")
    try:
        content = content_name(file)
    except ValueError:  # an archive of other things, such as a saved model or photographs
        return False
    is_unpacked_too = (file.parent / content).exists()
    return content.suffix.lower() in TABLES and not is_unpacked_too


def _join_partitions(sources: list[Source]) -> list[Source]:
    """Count a KEEL download as one set: the whole file or, without it, one train and test pair."""
    files = {source.files[0] for source in sources}
    done = {file.stem for file in files if file.suffix == ".dat"}
    joined = []
    for source in sources:
        file = source.files[0]
        match = _PARTITION.fullmatch(file.name)
        pair = tuple(file.parent / f"{file.name[:-7]}{part}.dat" for part in ("tra", "tst"))
        if not match or (match[1] not in done and not files.issuperset(pair)):
            joined.append(source)
        elif match[1] not in done:
            done.add(match[1])
            joined.append(replace(source, name=match[1], files=pair))
    return joined


def _named_apart(sources: list[Source]) -> list[Source]:
    """Tell equal names apart by extension, then by folder, and at last by number."""
    for lengthen in (
        lambda source, _: source.name + source.files[0].suffix,
        lambda source, _: f"{source.files[0].resolve().parent.name}-{source.name}",
        lambda source, i: f"{source.name}-{i + 1}",
    ):
        counts = Counter(source.name for source in sources)
        sources = [
            replace(source, name=lengthen(source, i)) if counts[source.name] > 1 else source
            for i, source in enumerate(sources)
        ]
    return sources
