"""The reasons to refuse a query or a clause."""

from collections.abc import Iterator
from contextlib import contextmanager


class JoinTooLargeError(ValueError):
    """A conjunction has more solutions than may be held in memory."""


class Unsupported(ValueError):
    """A clause is outside the subset that we read. The reader adds its file and line."""


@contextmanager
def located(where: str) -> Iterator[None]:
    """Name the file and line in any refusal."""
    try:
        yield
    except (Unsupported, JoinTooLargeError) as error:
        raise ValueError(f"{where}: {str(error).removesuffix('.')}.") from None
