"""Checks on the file to be written, made before any work is spent."""

from collections.abc import Iterable
from pathlib import Path


def check_destination(out: Path, inputs: Iterable[Path]) -> None:
    """Refuse a path that cannot be written, or that is one of ``inputs`` under any name."""
    if out.is_dir() or not out.parent.is_dir():
        raise ValueError(f"--out must name a file in a folder that exists, which {out} does not.")
    if out.exists() and any(each.exists() and out.samefile(each) for each in inputs):
        raise ValueError(f"{out} is an input of this command. Give --out another name.")
