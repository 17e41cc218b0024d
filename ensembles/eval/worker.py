"""A worker process's loop. It imports little, so it is deaf to Ctrl-C almost from its start."""

import os
import pickle
import signal
import threading
from multiprocessing.connection import Connection


def serve(connection: Connection, lifeline: Connection) -> None:
    """Answer each (table, task, rehearsal) in turn. A table of None means the last one again."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers, and ends us
    threading.Thread(target=_follow, args=(lifeline,), daemon=True).start()
    from ensembles.eval.tasks import failure  # the slow imports

    table = None
    try:
        while True:
            new_table, message, rehearsal = connection.recv()
            table = table if new_table is None else new_table
            try:
                task = pickle.loads(message)
            except Exception as error:
                connection.send(failure(f"a worker cannot load the model: {error}"))
            else:
                connection.send(task.prepare(table) if rehearsal else task.run(table))
    except (EOFError, OSError):
        return  # the parent has gone


def _follow(lifeline: Connection) -> None:
    """End this process, even in mid-fit, once the parent's end of ``lifeline`` closes."""
    try:
        lifeline.poll(None)
    finally:
        os._exit(0)
