"""Finished folds, each committed to an SQLite file as it arrives.

A run that resumes needs each fold's predictions and curves, which say something of single rows.
They are encrypted under a key that comes from the data's content, and is itself never stored.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ensembles.eval.run.cipher import decrypt, encrypt
from ensembles.eval.run.tasks import Outcome, Task

FORMAT = 2
STORE = "folds.sqlite"


class Store:
    """Outcomes by key. SQLite's log makes each write whole or absent, even on a full disk."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def get(self, task: Task) -> Outcome | None:
        """Return the stored outcome, if it is intact. Format 1 kept no predictions, so has none."""
        query = (
            "SELECT figures, curves, encrypted FROM folds NATURAL JOIN predictions WHERE key = ?"
        )
        row = self._connection.execute(query, (task.key,)).fetchone()
        if row is None:
            return None
        curves, content = (decrypt(each, _secret(task)) for each in row[1:])
        if curves is None or content is None:
            return None
        remarks, _, predictions = content.partition(b"\n")
        return Outcome(json.loads(row[0]), curves, None, predictions, *json.loads(remarks))

    def put(self, task: Task, outcome: Outcome) -> None:
        """Store a fold that has a score."""
        remarks = json.dumps([outcome.warnings, outcome.effects]).encode()
        encrypted = encrypt(remarks + b"\n" + outcome.predictions, _secret(task))
        execute = self._connection.execute
        with self._connection:
            execute("BEGIN")
            execute("INSERT OR REPLACE INTO predictions VALUES (?, ?)", (task.key, encrypted))
            row = (task.key, json.dumps(outcome.values), encrypt(outcome.curves, _secret(task)))
            execute("INSERT OR REPLACE INTO folds VALUES (?, ?, ?)", row)


def _secret(task: Task) -> str:
    return f"{task.data.secret} {task.key}"


@contextmanager
def open_store(folder: Path | None) -> Iterator[Store]:
    """Yield the store of ``folder``, or one in memory."""
    path = ":memory:" if folder is None else folder / STORE
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            # An exclusive log needs no shared memory, which network drives lack.
            connection.executescript(
                """PRAGMA locking_mode = EXCLUSIVE;
                PRAGMA journal_mode = WAL;
                PRAGMA synchronous = NORMAL;
                CREATE TABLE IF NOT EXISTS folds
                    (key TEXT PRIMARY KEY, figures TEXT, curves BLOB);
                CREATE TABLE IF NOT EXISTS predictions (key TEXT PRIMARY KEY, encrypted BLOB);"""
            )
            yield Store(connection)
    except sqlite3.OperationalError as error:
        raise OSError(
            f"Cannot write to {path}: {error}. If the disk is full, make room and run the same "
            "command again: finished folds are kept."
        ) from error
    except sqlite3.DatabaseError as error:
        raise OSError(
            f"{path} is damaged ({error}). Delete it to compute its folds anew."
        ) from error
