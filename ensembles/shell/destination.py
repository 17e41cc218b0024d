"""Checks on the file to be written, made before any work is spent."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

_SCORE_COLUMNS = re.compile(r"\t(new_)*risk(_[^\t]*)?\t(new_)*prediction(\t(new_)*reasons)?$")


def check_destination(out: Path, inputs: Iterable[Path]) -> None:
    """Refuse a path that cannot be written, or that is one of ``inputs`` under any name."""
    if out.is_dir() or not out.parent.is_dir():
        raise ValueError(f"--out must name a file in a folder that exists, which {out} does not.")
    if out.exists() and any(each.exists() and out.samefile(each) for each in inputs):
        raise ValueError(f"{out} is an input of this command. Give --out another name.")


def check_holds_scores(out: Path) -> None:
    """Refuse to replace a file with anything in it but what ``predict`` writes."""
    if not out.is_file() or not out.stat().st_size:  # a pipe or a device loses nothing
        return
    with out.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        try:
            header = next(csv.reader(file), [])
        except csv.Error:
            header = []
    if not _SCORE_COLUMNS.search("\t" + "\t".join(header)):
        raise ValueError(f"{out} exists and is not a file of scores. Give --out another name.")
