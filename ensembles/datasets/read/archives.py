"""A compressed file as the file inside it."""

import bz2
import gzip
import lzma
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import IO

from ensembles.datasets.dataset import listing
from ensembles.datasets.read.formats import COMPRESSED, TABLES, is_hidden
from ensembles.datasets.read.limits import MAX_TEXT_BYTES, check_bytes

_OPENERS: dict[str, Callable[[Path], BufferedIOBase]] = {
    ".gz": gzip.GzipFile,
    ".bz2": bz2.BZ2File,
    ".xz": lzma.LZMAFile,
}
# zipfile raises RuntimeError for a password, and for a method of compression that it lacks.
_DAMAGE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
_MAY_BE_A_TABLE = re.compile(r"(?i)(?!readme|licen[cs]e).*\.(txt|tab|data)")
_BYTES_AT_ONCE = 1 << 20


def content_name(path: Path) -> Path:
    """Return the name of the table in a compressed file, or any other file's own name."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with _explaining_damage(), zipfile.ZipFile(path) as archive:
            return Path(Path(_table_in(archive)).name)
    return Path(path.stem if suffix in COMPRESSED else path.name)


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """Yield a temporary copy of a compressed file's table, or any other file itself."""
    if path.suffix.lower() not in COMPRESSED:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "table").with_suffix(content_name(path).suffix)
        with copy.open("wb") as file:
            for block in _blocks(path):
                check_bytes(file.tell() + len(block), MAX_TEXT_BYTES)
                file.write(block)
        try:
            yield copy
        except ValueError as error:
            raise ValueError(str(error).replace(str(copy), str(path))) from None


def _blocks(path: Path) -> Iterator[bytes]:
    with _explaining_damage(), _open(path) as content:
        while block := content.read(_BYTES_AT_ONCE):
            yield block


def _open(path: Path) -> IO[bytes] | BufferedIOBase:
    if opener := _OPENERS.get(path.suffix.lower()):
        return opener(path)
    with zipfile.ZipFile(path) as archive:
        return archive.open(_table_in(archive))


def _table_in(archive: zipfile.ZipFile) -> str:
    """Return the only table of an archive, which may also hold a readme or a licence."""
    files = [name for name in archive.namelist() if not (name.endswith("/") or is_hidden(name))]
    tables = [name for name in files if PurePosixPath(name).suffix.lower() in TABLES] or files
    if len(tables) == 1:  # it may be the codebook of a larger text file
        size = archive.getinfo(tables[0]).file_size
        tables += [
            name
            for name in files
            if _MAY_BE_A_TABLE.fullmatch(PurePosixPath(name).name)
            and archive.getinfo(name).file_size > size
        ]
    if len(tables) != 1:
        raise ValueError(
            f"the archive must hold one table, but holds {listing(tables) or 'nothing'}. "
            "Unpack it, and name a file or the folder."
        )
    return tables[0]


@contextmanager
def _explaining_damage() -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, PermissionError):
        raise
    except _DAMAGE as error:
        raise ValueError(f"this compressed file cannot be unpacked ({error}).") from None
