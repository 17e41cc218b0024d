"""What runs in a worker process. It imports little, so it ignores Ctrl-C almost from its start."""

from __future__ import annotations

import os
import pickle
import signal
import threading
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ensembles.eval.run.tasks import FoldedData, Outcome

_data: FoldedData


def initialize(parent_pipe: Connection) -> None:
    """Leave Ctrl-C to the parent, and make sure that this process does not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=(parent_pipe,), daemon=True).start()
    import ensembles.eval.run.tasks  # noqa: F401  (slow, so done while another worker compiles)


def run(
    pickled_model: bytes, new_data: FoldedData | None, split: int | None, inspected: bool
) -> Outcome | None:
    """Score one fold or, without ``split``, only warm up. Without ``new_data``, use the last."""
    from ensembles.eval.run.tasks import Task, failure, warm_up

    global _data
    _data = new_data or _data
    try:
        model = pickle.loads(pickled_model)
    except Exception as error:
        return failure(f"a worker cannot load the model: {error}")
    warm_up(model, _data)
    return None if split is None else Task(_data, model, split, inspected).run()


def _exit_with_parent(parent_pipe: Connection) -> None:
    """End this process, even in mid-fit, once the parent's end of the pipe closes."""
    try:
        parent_pipe.poll(None)
    finally:
        os._exit(0)
