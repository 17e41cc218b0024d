"""A results folder: one run at a time, and nothing in it is ever written over by another run."""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from ensembles.eval.run.keys import digest
from ensembles.eval.run.store import FORMAT
from ensembles.files import atomic_write
from trees.typing import State

MANIFEST = "run.json"
OUTPUTS = ("scores.csv", "summary.csv", "report.html", "tables", "plots")
_ADVICE = "Choose another folder with --out."
_WAIT = "Wait for it, or choose another folder with --out."


def default_folder(study: State) -> Path:
    """Return the folder that the same data and folds always get, whatever the models."""
    stem = re.sub(r"[^\w-]+", "-", Path(study["data"][0]).stem).strip("-")[:40] or "data"
    return Path("results", f"{stem}-{digest(json.dumps(study))[:8]}")


@contextmanager
def locked(*folders: Path | None) -> Iterator[None]:
    """Keep other runs out of ``folders``. The system frees the locks if this process dies."""
    with ExitStack() as stack:
        for folder in {each.resolve(): each for each in folders if each}.values():
            folder.mkdir(parents=True, exist_ok=True)
            try:  # an open transaction is a lock that works on every platform
                lock = stack.enter_context(closing(sqlite3.connect(folder / ".lock", timeout=0)))
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE;")
            except sqlite3.Error as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise OSError(f"Cannot write to {folder}: {error}.") from None
                raise OSError(f"Another run is using {folder}. {_WAIT}") from None
        yield


def record_study(folder: Path, study: State) -> None:
    """Record that ``folder`` belongs to ``study``, unless it holds results of something else."""
    check(folder, study)
    if not (folder / MANIFEST).exists():
        _write(folder, {"format": FORMAT, "study": study})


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
    _write(folder, {**manifest, "results": results_key, **details})
    return earlier


def check(folder: Path, study: State) -> None:
    """Raise if ``folder`` holds anything that ``study`` must not replace."""
    if folder.exists() and not folder.is_dir():
        raise OSError(f"{folder} is a file, not a folder. {_ADVICE}")
    if (folder / MANIFEST).exists():
        theirs = _read(folder)["study"]
        if changed := [name for name in study if theirs.get(name) != study[name]]:
            how = "; ".join(f"{name} was {theirs.get(name)}" for name in changed)
            raise ValueError(f"{folder} holds another run's results ({how}). {_ADVICE}")
    elif taken := [name for name in OUTPUTS if (folder / name).exists()]:
        raise ValueError(f"{folder} already holds {taken[0]}, which a run would replace. {_ADVICE}")


def _read(folder: Path) -> State:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        version, manifest["study"] = manifest["format"], dict(manifest["study"])
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{path} does not describe a run. {_ADVICE}") from None
    if version != FORMAT:
        raise ValueError(f"{folder} is in results format {version}; this version reads {FORMAT}.")
    return manifest


def _write(folder: Path, manifest: State) -> None:
    with atomic_write(folder / MANIFEST) as file:
        file.write(json.dumps(manifest, indent=2).encode() + b"\n")
