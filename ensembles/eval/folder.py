"""A results folder: one run at a time, and nothing in it is ever written over by another run."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ensembles.eval.keys import digest
from ensembles.eval.store import FORMAT
from ensembles.files import atomic_write

MANIFEST = "run.json"
OUTPUTS = ("scores.csv", "summary.csv", "report.html", "tables", "plots")


def default_folder(label: str, study: dict[str, Any]) -> Path:
    """Return the folder that the same data and folds always get, whatever the models."""
    stem = re.sub(r"[^\w-]+", "-", label).strip("-")[:40] or "data"
    return Path("results", f"{stem}-{digest(json.dumps(study))[:8]}")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of ``folder``. The system frees the lock if this process dies."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise OSError(
            f"Another run is using {folder}. Wait for it, or choose another folder with --out."
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def claim(folder: Path, study: dict[str, Any]) -> Iterator[None]:
    """Take ``folder`` for ``study``, unless it holds results of something else."""
    with locked(folder):
        check(folder, study)
        if not (folder / MANIFEST).exists():
            _write(folder, {"format": FORMAT, "study": study})
        yield


def make_room(folder: Path, results: str, details: dict[str, Any]) -> Path | None:
    """Record that ``folder`` is to hold ``results``; return where it moved any earlier ones."""
    manifest = _read(folder)
    earlier = None
    if manifest.get("results", results) != results:
        stem = folder / "earlier"
        earlier = stem / str(
            1 + max((int(p.name) for p in stem.glob("*") if p.name.isdigit()), default=0)
        )
        earlier.mkdir(parents=True)
        _write(earlier, manifest)
        for name in OUTPUTS:
            if (folder / name).exists():
                (folder / name).rename(earlier / name)
    _write(folder, {**manifest, "results": results, **details})
    return earlier


def check(folder: Path, study: dict[str, Any]) -> None:
    """Raise if ``folder`` holds anything that ``study`` must not replace."""
    advice = "Choose another folder with --out."
    if folder.exists() and not folder.is_dir():
        raise OSError(f"{folder} is a file, not a folder. {advice}")
    if (folder / MANIFEST).exists():
        theirs = _read(folder)["study"]
        if changed := [name for name in study if theirs.get(name) != study[name]]:
            how = "; ".join(f"{name} was {theirs.get(name)}" for name in changed)
            raise ValueError(f"{folder} holds another run's results ({how}). {advice}")
    elif taken := [name for name in OUTPUTS if (folder / name).exists()]:
        raise ValueError(f"{folder} already holds {taken[0]}, which a run would replace. {advice}")


def _read(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        version, manifest["study"] = manifest["format"], dict(manifest["study"])
    except (ValueError, KeyError, TypeError):
        raise ValueError(
            f"{path} does not describe a run. Choose another folder with --out."
        ) from None
    if version != FORMAT:
        raise ValueError(f"{folder} is in results format {version}; this version reads {FORMAT}.")
    return manifest


def _write(folder: Path, manifest: dict[str, Any]) -> None:
    with atomic_write(folder / MANIFEST) as file:
        file.write(json.dumps(manifest, indent=2).encode() + b"\n")
