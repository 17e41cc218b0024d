"""Working through many rows a block at a time, on several threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from joblib import effective_n_jobs, parallel_config

from trees.sizes import ROWS_PER_THREAD


def n_threads_for(n_jobs: int | None) -> int:
    """Return the threads that ``n_jobs`` asks for. A worker process may have threads too."""
    with parallel_config(backend="threading"):
        return int(effective_n_jobs(n_jobs))


def in_blocks(work: Callable[[slice], None], n_rows: int, size: int, n_jobs: int | None) -> None:
    """Call ``work`` on each run of ``size`` rows."""
    blocks = [slice(first, first + size) for first in range(0, n_rows, size)]
    n_threads = n_rows // ROWS_PER_THREAD
    if n_threads > 1 and (n_threads := min(n_threads, n_threads_for(n_jobs))) > 1:
        with ThreadPoolExecutor(n_threads) as threads:
            list(threads.map(work, blocks))
    else:
        for block in blocks:
            work(block)
