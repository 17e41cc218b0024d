"""Bytes to text, for every reader of users' files."""

import os
from pathlib import Path

import chardet


def read_text(file: str | os.PathLike[str]) -> str:
    """Return the text of a file, in whichever encoding it was saved."""
    data = Path(file).read_bytes()
    # DOS and old Mac code pages would win on the few odd bytes of a small file.
    found = chardet.detect(
        data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) + 1
    )
    encoding = found["encoding"] or "utf-8"
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        raise ValueError(f"{file} is not text in any known encoding: {error}") from None
