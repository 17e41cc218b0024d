"""Writing a file so that it is either whole or untouched, and stays the kind of file it was."""

import os
import shutil
import stat
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file whose content goes to ``path`` once it has been written in full.

    A file keeps its permissions, a link is followed, and a pipe or a device is written to.
    """
    target = Path(path)
    try:
        old = target.stat() if target.exists() else None
        replaceable = old is None or (stat.S_ISREG(old.st_mode) and old.st_nlink == 1)
        with _replacing(target, old) if replaceable else _writing_into(target) as file:
            yield file
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(target)) from error


@contextmanager
def _replacing(path: Path, old: os.stat_result | None) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    # The draft of a private file must not be open to others even for a moment.
    opener = partial(os.open, mode=0o666 if old is None else 0o600)
    try:
        with open(draft, "xb", opener=opener) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if old is not None:
            _copy_access(old, draft)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _copy_access(old: os.stat_result, draft: Path) -> None:
    """Give the draft the old file's group, owner and mode, as far as the system lets us."""
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(draft, -1, old.st_gid)
            os.chown(draft, old.st_uid, -1)
    with suppress(OSError):
        draft.chmod(stat.S_IMODE(old.st_mode))


@contextmanager
def _writing_into(target: Path) -> Iterator[BinaryIO]:
    """Fill a pipe, a device or a file with several names, none of which a new file can replace."""
    with tempfile.TemporaryFile() as draft:
        yield draft
        draft.seek(0)
        with target.open("wb") as file:
            shutil.copyfileobj(draft, file)
