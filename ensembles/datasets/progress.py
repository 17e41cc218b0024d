"""Progress on standard error: a bar on a terminal, and a few plain lines in a log."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

LOG_LINES = 4

Item = TypeVar("Item")


def with_progress(items: Iterable[Item], total: int, label: str, shown: bool) -> Iterator[Item]:
    """Yield ``items`` and, if ``shown``, tell how many of ``total`` are done."""
    if shown and sys.stderr.isatty():
        # The delay lets a run that cannot start print its reason alone.
        yield from tqdm(items, label, total, smoothing=0, delay=0.1)
        return
    for done, item in enumerate(items, start=1):
        yield item
        if shown and done * LOG_LINES // total > (done - 1) * LOG_LINES // total:
            print(f"{label}: {done:,} of {total:,}", file=sys.stderr, flush=True)
