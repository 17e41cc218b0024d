"""Bytes to text."""

import os
from pathlib import Path


def read_text(file: str | os.PathLike[str]) -> str:
    """Return a file's text."""
    return Path(file).read_text("utf-8-sig")
