"""Folds on this machine's cores.

Each worker is a loky executor of one process. So a data set is sent to it once, and a crash is
pinned on the fold that caused it: an executor with a shared queue offers neither. Unlike the
standard library's executor, loky's can be killed in mid-fit, and does not run the user's script
again.
"""

import contextlib
import re
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, wait
from multiprocessing import Pipe, context
from unittest.mock import patch

import cloudpickle
import joblib  # noqa: F401  (before loky; see below)

from ensembles.eval.run import worker as remote
from ensembles.eval.run.tasks import Outcomes, Task, failure

# loky and joblib's copy of it both register a start method called "loky". It must stay joblib's, or
# the user's own parallel jobs would start under the wrong resource tracker.
with patch.dict(vars(context)["_concrete_contexts"]):
    from loky import BrokenProcessPool, ProcessPoolExecutor
    from loky.backend.context import LokyContext

# loky replaces a process whose memory has grown, and the new one would lack the data set.
_NEVER_REPLACE = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}


class _Worker:
    """One process, which is started again if it has died."""

    def __init__(self) -> None:
        self._child_pipe, self._parent_pipe = Pipe(duplex=False)
        self._start()

    def _start(self) -> None:
        self._data_key = ""
        self._executor = ProcessPoolExecutor(
            1,
            context=LokyContext(),
            initializer=remote.initialize,
            initargs=(self._child_pipe,),
            env=_NEVER_REPLACE,
        )
        self._executor.submit(int)  # loky starts the process with its first call

    def submit(self, task: Task, warm_up_only: bool = False) -> Future:
        model = cloudpickle.dumps(task.model)  # so that failing to load it breaks only its fold
        data = None if task.data.key == self._data_key else task.data
        split = None if warm_up_only else task.split
        try:
            future = self._executor.submit(remote.run, model, data, split, task.inspected)
        except BrokenProcessPool:
            self._start()
            future = self._executor.submit(remote.run, model, task.data, split, task.inspected)
        self._data_key = task.data.key
        return future

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)


def run_in_processes(tasks: list[Task], jobs: int) -> Outcomes:
    """Yield each task's outcome as it finishes. A fold whose worker dies gets one more try."""
    with contextlib.ExitStack() as stack:
        n_workers = min(jobs, len(tasks))
        idle = [stack.enter_context(contextlib.closing(_Worker())) for _ in range(n_workers)]
        if n_workers > 1:
            _compile_kernels(idle[0], tasks)
        waiting = deque(tasks)
        running: dict[Future, tuple[_Worker, Task]] = {}
        retried = set()
        while waiting or running:
            while waiting and idle:
                worker, task = idle.pop(), waiting.popleft()
                running[worker.submit(task)] = worker, task
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                worker, task = running.pop(future)
                idle.append(worker)
                if not isinstance(future.exception(), BrokenProcessPool):
                    yield task, future.result()
                elif task.key in retried:
                    yield task, failure(_describe_crash(future))
                else:
                    retried.add(task.key)
                    waiting.appendleft(task)


def _compile_kernels(worker: _Worker, tasks: list[Task]) -> None:
    """Have one worker compile the kernels for all, which then find them on disk.

    The parent does not, because a compiling process is slow to answer Ctrl-C.
    """
    ours = [task for task in reversed(tasks) if task.model.origin == "ours"]
    for task in {(task.model.key, type(task.data.X)): task for task in ours}.values():
        wait([worker.submit(task, warm_up_only=True)])


def _describe_crash(future: Future) -> str:
    code = re.search(r"\((-?\d+)\)", str(future.exception()))  # loky writes SIGKILL(-9)
    status = f" with status {code[1]}" if code else ""
    return f"the worker process died{status}: it crashed, or ran out of memory"
