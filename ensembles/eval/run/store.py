"""Finished folds, each committed to an SQLite file as it arrives."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ensembles.eval.run.tasks import Outcome

FORMAT = 1
STORE = "folds.sqlite"


class Store:
    """Outcomes by key. SQLite's log makes each write whole or absent, even on a full disk."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def get(self, key: str) -> Outcome | None:
        """Return the stored outcome, if there is one."""
        query = "SELECT figures, curves FROM folds WHERE key = ?"
        row = self._connection.execute(query, (key,)).fetchone()
        return None if row is None else Outcome(json.loads(row[0]), row[1])

    def put(self, key: str, outcome: Outcome) -> None:
        """Store a fold that has a score."""
        row = (key, json.dumps(outcome.values), outcome.curves)
        self._connection.execute("INSERT OR REPLACE INTO folds VALUES (?, ?, ?)", row)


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
                    (key TEXT PRIMARY KEY, figures TEXT, curves BLOB);"""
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
