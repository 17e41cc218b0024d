"""Folds on a Dask cluster."""

import logging
import pickle
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import groupby
from typing import Any

import cloudpickle

from ensembles.eval.run.keys import code_key, installation, modules_behind
from ensembles.eval.run.tasks import FoldedData, Outcome, Outcomes, Task, failure

CONNECT_SECONDS = 10
_loaded_code = cache(code_key)  # a worker keeps running what it first imported


def run_on_cluster(tasks: list[Task], address: str) -> Outcomes:
    """Yield each task's outcome as it finishes.

    A data set is itself a task, which its folds depend on. So it reaches a worker once, is rebuilt
    if every worker that held it dies, and leaves the cluster when this client does.
    """
    with _connect(address) as client:
        from distributed import as_completed

        if not client.nthreads():
            warnings.warn(f"The scheduler at {address} has no workers yet; waiting.", stacklevel=1)
        pending = _submit(client, tasks)
        for future in as_completed(pending, loop=client.loop):
            task = pending.pop(future)
            if future.status == "cancelled":
                raise OSError(
                    f"Lost the Dask scheduler at {address}. Run the same command again to resume."
                )
            try:
                outcome = future.result()
            except Exception as error:  # the fold killed its workers, or they lack our package
                outcome = failure(f"{type(error).__name__}: {error}")
            future.release()
            yield task, outcome


@contextmanager
def _connect(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
        from distributed.comm import get_address_host_port
        from distributed.utils import silence_logging_cmgr
    except ImportError as error:
        raise ValueError(
            '--scheduler needs Dask: run pip install ".[dask]" in the project\'s folder.'
        ) from error
    with silence_logging_cmgr(logging.CRITICAL):  # it logs a lost connection as a traceback
        try:
            get_address_host_port(address)  # a client with a malformed address hangs at exit
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise OSError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
        with client:
            yield client


def _submit(client: Any, tasks: list[Task]) -> dict[Any, Task]:
    pending: dict[Any, Task] = {}
    models = {task.model.key: task.model for task in tasks}
    # What a script or a notebook defines travels by value; the rest must match on the workers.
    modules = {key: modules_behind(each.estimator) - {"__main__"} for key, each in models.items()}
    expected = {key: (each, installation(), code_key(each)) for key, each in modules.items()}
    for _, group in groupby(tasks, lambda task: task.data.key):
        batch, name = list(group), uuid.uuid4().hex
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # scattered data can be lost
            data = client.submit(pickle.loads, pickle.dumps(batch[0].data), key=f"table-{name}")
        # As bytes, or a scheduler without the model's module would refuse the whole run.
        messages = [cloudpickle.dumps((t[1:], *expected[t.model.key])) for t in batch]
        futures = client.map(_run, messages, data=data, key=f"fold-{name}", pure=False)
        pending.update(zip(futures, batch, strict=True))
    return pending


def _run(message: bytes, data: FoldedData) -> Outcome:
    rest_of_task, modules, client_installation, client_code = pickle.loads(message)
    if installation() != client_installation or _loaded_code(modules) != client_code:
        return failure(
            "a worker's code or libraries differ from the client's: install the same versions "
            "everywhere and restart the workers"
        )
    return Task(data, *rest_of_task).run()
