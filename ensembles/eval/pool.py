"""Folds on this machine's cores.

Each worker has a pipe of its own. So a table is sent to it once, a crash is pinned on the fold that
caused it, and Ctrl-C need not wait for a fit. A shared-queue executor offers none of the three.
"""

from __future__ import annotations

import contextlib
from collections import Counter, deque
from collections.abc import Generator
from multiprocessing.connection import wait

import cloudpickle
import psutil
from joblib.externals.loky.backend import get_context
from threadpoolctl import threadpool_limits

from ensembles.eval.tasks import Outcome, Table, Task, failure
from ensembles.eval.worker import serve

Outcomes = Generator[tuple[Task, Outcome], None, None]


class _Worker:
    def __init__(self) -> None:
        context = get_context("loky")  # unlike spawn, it does not run the user's script again
        self.connection, theirs = context.Pipe()
        lifeline, self._lifeline = context.Pipe(duplex=False)
        self._process = context.Process(target=serve, args=(theirs, lifeline))
        self._process.start()
        theirs.close()
        lifeline.close()
        self._table: str | None = None

    def send(self, task: Task, table: Table, rehearsal: bool = False) -> None:
        message = (None if self._table == table.key else table, cloudpickle.dumps(task), rehearsal)
        self._table = table.key
        with contextlib.suppress(OSError):  # it has died, which receive() will tell
            self.connection.send(message)

    def receive(self) -> Outcome | None:
        """Return the answer; raise ChildProcessError if the process has died."""
        try:
            return self.connection.recv()
        except (EOFError, OSError):
            self.stop()
            raise ChildProcessError(
                f"the worker process died with status {self._process.exitcode}: it crashed, or ran "
                "out of memory"
            ) from None

    def stop(self) -> None:
        if self.connection.closed:
            return
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self._process.pid)
            for each in (process, *process.children(recursive=True)):
                each.kill()
        self._process.join()
        self.connection.close()
        self._lifeline.close()


def run_here(tasks: list[Task], tables: dict[str, Table]) -> Outcomes:
    """Yield each task's outcome, computed in this process."""
    with threadpool_limits(1):
        for task in tasks:
            yield task, task.run(tables[task.table])


def run_in_processes(tasks: list[Task], tables: dict[str, Table], jobs: int) -> Outcomes:
    """Yield each task's outcome as it finishes. A fold whose worker dies gets one more try."""
    workers: list[_Worker] = []
    try:
        workers.extend(_Worker() for _ in range(min(jobs, len(tasks))))
        if len(workers) > 1 and not _compile(workers[0], tasks, tables):
            workers[0] = _Worker()
        waiting, idle = deque(tasks), list(workers)
        busy: dict[object, tuple[_Worker, Task]] = {}
        deaths: Counter[str] = Counter()
        while waiting or busy:
            while waiting and idle:
                worker, task = idle.pop(), waiting.popleft()
                worker.send(task, tables[task.table])
                busy[worker.connection] = worker, task
            for connection in wait([worker.connection for worker, _ in busy.values()]):
                worker, task = busy.pop(connection)
                try:
                    outcome = worker.receive()
                except ChildProcessError as death:
                    workers.append(worker := _Worker())
                    deaths[task.key] += 1
                    outcome = failure(str(death)) if deaths[task.key] > 1 else None
                idle.append(worker)
                if outcome is None:
                    waiting.appendleft(task)
                else:
                    yield task, outcome
    finally:
        for worker in workers:
            worker.stop()


def _compile(worker: _Worker, tasks: list[Task], tables: dict[str, Table]) -> bool:
    """Have one worker compile the kernels for all, which then find them on disk.

    The parent does not, because a compiling process is slow to answer Ctrl-C. Returns whether the
    worker survived.
    """
    ours = {
        (t.model.key, type(tables[t.table].X)): t for t in tasks[::-1] if t.model.origin == "ours"
    }
    try:
        for task in ours.values():
            worker.send(task, tables[task.table], rehearsal=True)
            worker.receive()
    except ChildProcessError:
        return False
    return True
