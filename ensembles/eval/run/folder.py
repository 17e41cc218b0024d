"""A results folder: one run at a time, and nothing in it is ever written over by another run."""

import itertools
import json
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PureWindowsPath

from filelock import FileLock, Timeout

from ensembles.eval.run.keys import digest
from ensembles.eval.run.store import FORMAT
from ensembles.files import atomic_write
from trees.typing import State

MANIFEST = "run.json"
OUTPUTS = (
    *("scores.csv", "summary.csv", "report.html", "tables", "plots"),
    *("figures.csv", "differences.csv", "subgroups.csv", "pooled.csv"),  # since format 2
)
_ADVICE = "Choose another folder with --out."
_WAIT = "Wait for it, or choose another folder with --out."


def default_folder(study: State) -> Path:
    """Return the folder that the same data and folds always get, whatever the models."""
    stem = re.sub(r"[^\w-]+", "-", Path(study["data"][0]).stem).strip("-")[:40] or "data"
    usual = Path("results", f"{stem}-{digest(json.dumps(study))[:8]}")
    # A folder that was moved with its data is named after the place where the data were.
    for folder in [usual, *sorted(usual.parent.glob(f"{stem}-*"))]:
        with suppress(OSError, ValueError):
            if not _differences(folder, study):
                return folder
    names = itertools.chain([usual], (Path(f"{usual}-{n}") for n in itertools.count(2)))
    return next(folder for folder in names if not (folder / MANIFEST).exists())


@contextmanager
def locked(*folders: Path | None) -> Iterator[None]:
    """Keep other runs out of ``folders``. The system frees the locks if this process dies."""
    with ExitStack() as stack:
        for folder in {each.resolve(): each for each in folders if each}.values():
            folder.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(folder / ".lock").acquire(blocking=False))
            except Timeout:
                raise OSError(f"Another run is using {folder}. {_WAIT}") from None
        yield


def record_study(folder: Path, study: State) -> None:
    """Record that ``folder`` belongs to ``study``, unless it holds results of something else."""
    check(folder, study)
    manifest = _read(folder) if (folder / MANIFEST).exists() else {"format": FORMAT}
    routes = [_route(folder, source) for source in study["data"]]
    _write(folder, {**manifest, "study": study, "data_from_here": routes})


def record_results(folder: Path, results_key: str, details: State) -> Path | None:
    """Record which results ``folder`` is to hold; return where it moved any earlier ones."""
    manifest = _read(folder)
    earlier = None
    if manifest.get("results", results_key) != results_key:
        taken = [int(path.name) for path in folder.glob("earlier/*") if path.name.isdigit()]
        earlier = folder / "earlier" / str(max(taken, default=0) + 1)
        earlier.mkdir(parents=True)
        _write(earlier, manifest)
        for name in OUTPUTS:
            if (folder / name).exists():
                (folder / name).rename(earlier / name)
    _write(folder, {**manifest, "format": FORMAT, "results": results_key, **details})
    return earlier


def check(folder: Path, study: State) -> None:
    """Raise if ``folder`` holds anything that ``study`` must not replace."""
    if folder.exists() and not folder.is_dir():
        raise OSError(f"{folder} is a file, not a folder. {_ADVICE}")
    if (folder / MANIFEST).exists():
        if changed := _differences(folder, study):
            how = "; ".join(f"{name} was {value}" for name, value in changed.items())
            raise ValueError(f"{folder} holds another run's results ({how}). {_ADVICE}")
    elif taken := [name for name in OUTPUTS if (folder / name).exists()]:
        raise ValueError(f"{folder} already holds {taken[0]}, which a run would replace. {_ADVICE}")


def _differences(folder: Path, study: State) -> State:
    """Return the settings of the folder's study in which ``study`` differs from it."""
    manifest = _read(folder)
    theirs = manifest["study"]
    changed = {
        name: theirs.get(name) for name in study | theirs if theirs.get(name) != study.get(name)
    }
    if isinstance(old := changed.get("data"), list) and len(old) == len(study["data"]):
        routes = [_route(folder, source) for source in study["data"]]
        if routes == manifest.get("data_from_here") or all(map(_has_moved, old, study["data"])):
            del changed["data"]
    return changed


def _route(folder: Path, source: str) -> str:
    """Return the way from the folder to a file, which stays the same when both are moved."""
    if not Path(source).is_absolute() or Path(source).drive != folder.resolve().drive:
        return source
    return Path(os.path.relpath(source, folder.resolve())).as_posix()


def _has_moved(old: object, new: str) -> bool:
    """Tell whether ``new`` is ``old``, or has the name of a file that is no longer at ``old``."""
    was = PureWindowsPath(str(old))  # which reads the paths of every system
    is_gone = bool(was.root) and not os.path.exists(str(old))
    return old == new or (is_gone and was.name == Path(new).name)


def _read(folder: Path) -> State:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        version, manifest["study"] = manifest["format"], dict(manifest["study"])
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{path} does not describe a run. {_ADVICE}") from None
    if version not in range(1, FORMAT + 1):
        raise ValueError(
            f"{folder} is in results format {version}; this version reads up to {FORMAT}."
        )
    return manifest


def _write(folder: Path, manifest: State) -> None:
    with atomic_write(folder / MANIFEST) as file:
        file.write(json.dumps(manifest, indent=2).encode() + b"\n")
