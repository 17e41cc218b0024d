"""Bytes to text, for every reader of users' files."""

import os
from pathlib import Path

import chardet

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


def read_text(file: str | os.PathLike[str]) -> str:
    """Return the text of a file saved as UTF-8, UTF-16 or Windows-1252."""
    data = Path(file).read_bytes()
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    try:
        return data.decode(found["encoding"] or "utf-8")
    except UnicodeDecodeError as error:
        raise ValueError(f"{file} is not text in UTF-8, UTF-16 or Windows-1252: {error}") from None
