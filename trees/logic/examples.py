"""Examples that each carry their own facts, and the ways to make them."""

from __future__ import annotations

import os
import warnings
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trees.data.schema import Schema
from trees.data.schema.familiarity import UnfamiliarDataWarning, is_allowed
from trees.data.screening import Overrules, Screening
from trees.logic.formats import prolog
from trees.logic.formats.ace.reader import AceReader
from trees.logic.formats.database_file import NamedTableReader, Request, TableReader, read_frames
from trees.logic.formats.frames import LinkedFrames, build_database
from trees.logic.formats.log import Entity, build_log
from trees.logic.formats.times import check_children_are_timed
from trees.logic.formats.utf8 import read_utf8
from trees.logic.language.durations import Duration, in_words
from trees.logic.language.literals import PLAIN_TABLE
from trees.logic.language.notation import plain
from trees.logic.learn.families import Bias
from trees.logic.learn.link_bias import MAX_LINKS, LinkBias, RowType
from trees.logic.log_checks import ScoredLog
from trees.logic.query.database import Database, Table, columns_of
from trees.logic.query.lineage import example_values
from trees.logic.query.paths import Store
from trees.logic.schemas import TableSchemas
from trees.logic.screening.choices import overruled
from trees.logic.screening.database import screen_database
from trees.typing import TableLike


class Examples:
    """Relational examples, from ``from_log``, ``from_frames``, ``read_database`` or ``read_ace``.

    They can be indexed like an array, so cross-validation and bagging work on them. A subset
    shares the indexed facts, and costs only its row numbers.

    Parameters
    ----------
    store : Database or FactBase
        The indexed facts. The functions above supply this and the other arguments.
    codes : ndarray of shape (n_examples,)
        Each example's row in the main table, or the code of its key in a knowledge base.
    bias : Bias
        The tests that a tree may use.

    Attributes
    ----------
    keys : ndarray of shape (n_examples,)
        Each example's key, or its index label if its table has no key.
    shape : tuple of (int,)
        The number of examples.
    times : ndarray of shape (n_examples,) or None
        Each example's declared time, with dates in seconds; None unless some are later than others.
    notes : tuple of str
        How many rows of each table link to nothing.

    Examples
    --------
    >>> import pandas as pd
    >>> from trees.logic import Examples
    >>> people = pd.DataFrame({"name": ["Ann", "Bo", "Cy"], "age": [31, 58, 44]})
    >>> X = Examples.from_frames(
    ...     {"people": people}, examples="people", target=None, keys={"people": "name"}
    ... )
    >>> X[[2, 0]].keys.tolist()
    ['Cy', 'Ann']
    """

    def __init__(self, store: Store, codes: np.ndarray, bias: Bias) -> None:
        self.store, self.codes, self.bias = store, codes, bias

    @classmethod
    def from_frames(
        cls,
        tables: Mapping[str, pd.DataFrame],
        *,
        examples: str,
        target: str | None,
        keys: Mapping[str, str | Sequence[str]] | None = None,
        links: Mapping[str, Mapping[Any, str]] | None = None,
        times: Mapping[str, str] | None = None,
        timeless: Collection[str] = (),
        depth: int = 2,
    ) -> Examples:
        """Make an example of each row of one table, with the rows linked to it as its facts.

        Parameters
        ----------
        tables : mapping of str to DataFrame
            The tables, by name.
        examples : str
            The table whose rows are classified.
        target : str or None
            Its column of labels, which is hidden in every table; None if it has none.
        keys : mapping of str to str, default=None
            The key of each table that a link leads to: a column, or a tuple of columns.
        links : mapping of str to mapping of str to str, default=None
            Foreign keys, as ``{"payments": {"account_id": "accounts"}}``. A key of several
            columns is named by a tuple of as many.
        times : mapping of str to str, default=None
            Time columns, by table. An example sees no row later than its own time.
        timeless : collection of str, default=()
            Child tables that hold dates but whose rows were all known before any example.
        depth : int, default=2
            How many links one test may follow, from 1 to 4.

        Returns
        -------
        Examples
            One for each row of the table ``examples``, in its order.

        Examples
        --------
        >>> import pandas as pd
        >>> from trees.logic import Examples
        >>> accounts = pd.DataFrame({"account": [1, 2, 3, 4], "fraud": [True, True, False, False]})
        >>> payments = pd.DataFrame({"account": [1, 1, 2, 3, 4], "amount": [5, 900, 800, 20, 10]})
        >>> X = Examples.from_frames(
        ...     {"accounts": accounts, "payments": payments},
        ...     examples="accounts",
        ...     target="fraud",
        ...     keys={"accounts": "account"},
        ...     links={"payments": {"account": "accounts"}},
        ... )
        >>> X
        <4 Examples of accounts>
        """
        timeless = [timeless] if isinstance(timeless, str) else timeless
        roles = keys or {}, links or {}, times or {}, timeless
        return _linked_examples(LinkedFrames(tables, examples, target, *roles, ignored={}), depth)

    @classmethod
    def from_log(
        cls,
        frame: pd.DataFrame,
        *,
        time: str,
        entities: str | Sequence[Entity],
        target: str | None,
        label_delay: Duration | None = None,
    ) -> Examples:
        """Make an example of each row of a log, with the strictly earlier rows as its history.

        A subset such as ``X[test]`` keeps the whole log as its history.

        Parameters
        ----------
        frame : DataFrame
            The rows, in any order.
        time : str
            The column of times, which are dates or plain numbers.
        entities : list of str
            The columns that have a history, such as the card and the shop. A tuple of columns is
            one entity. A row with a gap there has no history of that entity.
        target : str or None
            The column of labels, which is empty where none is known yet; None if there is none.
        label_delay : str, timedelta or number, default=None
            How long after a row its label is known: ``"7d"`` or ``"36h"`` for dates, and a number
            for plain numbers. An example sees only labels that are older still. With None it sees
            none.

        Returns
        -------
        Examples
            One for each row of the frame, in its order.

        Examples
        --------
        >>> import pandas as pd
        >>> from trees.logic import Examples
        >>> frame = pd.DataFrame(
        ...     {"at": ["2024-01-01", "2024-01-09"], "card": 7, "paid": [5, 90], "fraud": [0, 1]}
        ... )
        >>> Examples.from_log(frame, time="at", entities=["card"], target="fraud", label_delay="7D")
        <2 Examples of log>
        """
        return _all_rows(build_log(frame, time, entities, target, label_delay), depth=2)

    @property
    def shape(self) -> tuple[int]:
        """``(len(self),)``; scikit-learn indexes whatever has a shape as an array."""
        return (len(self.codes),)

    @property
    def keys(self) -> np.ndarray:
        """Each example's key, or its index label if its table has no key."""
        if isinstance(self.store, Database):
            return self.store.tables[self.store.main].row_names[self.codes].to_numpy()
        return np.array([plain(self.store.constants[c]) for c in self.codes], dtype=object)

    @property
    def times(self) -> np.ndarray | None:
        """Each example's declared time, if some are later than others."""
        return self.store.times(self.codes) if isinstance(self.store, Database) else None

    @property
    def is_log(self) -> bool:
        """Whether the examples come from ``from_log``."""
        return isinstance(self.store, Database) and self.store.log is not None

    @property
    def gap(self) -> float:
        """The label delay on the scale of ``times``, which validation leaves out; 0 if none."""
        log = getattr(self.store, "log", None)
        return 0.0 if log is None else float(log.delay or 0.0)

    @property
    def notes(self) -> tuple[str, ...]:
        """How many rows of each table link to nothing."""
        return self.store.notes if isinstance(self.store, Database) else ()

    def before_any_label(self) -> np.ndarray:
        """Mark the examples that lie within the label delay of a log's first row."""
        if not self.gap:
            return np.zeros(len(self), dtype=bool)
        times = self._database().time(self._database().main)
        return np.asarray(times[self.codes] <= times.min() + self.gap)

    def describe(self) -> str:
        """Say in a few words what the examples are."""
        if not isinstance(self.store, Database) or (log := self.store.log) is None:
            return f"{len(self):,} relational examples"
        counts = ", ".join(
            f"{len(key.children.starts) - 1:,} of {name!r}"
            for (_, name), key in self.store.links.items()
        )
        seen = "no earlier label is used"
        if log.delay is not None:
            seen = f"a label is known after {in_words(log.delay, self.store.dated)}"
        return f"a log of {len(self):,} rows, with {counts}; {seen}"

    def column(self, name: str) -> pd.Series:
        """Return each example's value in a column of its table, or a parent's ``table.column``."""
        return example_values(self._database(), self.codes, name)

    def schemas(self) -> TableSchemas:
        """Return what a model stores of these tables, and later gives to ``conformed``."""
        if not isinstance(self.store, Database):
            return TableSchemas({}, {})
        return TableSchemas.of(self.store, self.codes)

    def conformed(self, schemas: TableSchemas) -> Examples:
        """Return these examples with their tables encoded by a model's schemas.

        The result has no schemas of its own, so an ensemble's members neither store nor apply any.
        """
        if not isinstance(self.store, Database) or self.store.conformed:
            return self
        return Examples(schemas.apply(self.store), self.codes, self.bias)

    def for_model(self, main: str | None, schemas: TableSchemas) -> Examples:
        """Return ``conformed`` examples, if they are of the kind that a model classifies."""
        if self.store.main != main:
            wanted = f"rows of {main!r}" if main else "a knowledge base"
            raise ValueError(f"The model classifies {wanted}, and these examples are not that.")
        conformed = self.conformed(schemas)
        if schemas.log is not None and len(self):
            scored = ScoredLog(schemas.log, conformed._database(), self.codes)
            scored.refuse_no_history()
            scored.refuse_faults(schemas.by_table.get(str(main)))
            if not is_allowed() and (doubt := scored.doubt()):
                warnings.warn(doubt, UnfamiliarDataWarning, stacklevel=2)
        return conformed

    def overruled(self, overrules: Overrules) -> Examples:
        """Return these examples with the user's choice of columns, and without any screening."""
        names_columns = overrules.drop or overrules.keep or overrules.categorical
        if not isinstance(self.store, Database) and not names_columns:
            return self
        return Examples(overruled(self._database(), overrules), self.codes, self.bias)

    def screened(
        self, classes: np.ndarray, groups: np.ndarray | None, timed: bool, overrules: Overrules
    ) -> tuple[Examples, Screening]:
        """Return these examples without what would flatter a model, and what was decided."""
        if not isinstance(self.store, Database) or self.store.conformed:
            return self.overruled(overrules), Screening((), (), groups, ())
        store, found = screen_database(self.store, self.codes, classes, groups, timed, overrules)
        return Examples(store, self.codes, self.bias), found

    def _database(self) -> Database:
        if not isinstance(self.store, Database):
            raise ValueError(
                "A knowledge base has no columns to name; its settings say what to use."
            )
        return self.store

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: int | slice | Sequence[int] | np.ndarray) -> Examples:
        return Examples(self.store, np.atleast_1d(self.codes[rows]), self.bias)

    def __repr__(self) -> str:
        return f"<{len(self):,} Examples of {self.bias.head}>"

    def to_prolog(self) -> str:
        """Return the store's facts, for an exported program; ``example/1`` lists these examples."""
        if isinstance(self.store, Database):
            self.store.check_readable()
        return prolog.facts(self.store, self.codes)


def read_database(
    path: str | os.PathLike[str],
    read_table: TableReader,
    *,
    labelled: bool = True,
) -> tuple[Examples, np.ndarray | None]:
    """Read the linked tables that a TOML file describes.

    Parameters
    ----------
    path : str or path-like
        The TOML file. The tables' files are relative to it.
    read_table : callable
        Gets each table's path and the columns that may mix words and numbers, and returns a
        DataFrame, as ``ensembles.datasets.read_table`` does.
    labelled : bool, default=True
        Pass False for new examples to be scored, whose table may lack the target.

    Returns
    -------
    X : Examples
        One for each row of the table that the file names as ``examples``.
    y : ndarray of shape (n_examples,) or None
        The labels; None if the file names no target, or unlabelled examples lack it.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import pandas as pd
    >>> from trees.logic import read_database
    >>> layout = 'examples = "loans"\\ntarget = "bad"\\ntables.loans.file = "loans.csv"'
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "bank.toml")
    ...     _ = path.write_text(layout)
    ...     pd.DataFrame({"sum": [9, 2], "bad": [1, 0]}).to_csv(f"{folder}/loans.csv", index=False)
    ...     read_database(path, lambda file, mixed: pd.read_csv(file))
    (<2 Examples of loans>, array([1, 0]))
    """
    return read_linked(
        Path(path), lambda _, file, codes: read_table(file, codes), Request(labelled)
    )


def read_linked(
    path: Path, read: NamedTableReader, request: Request
) -> tuple[Examples, np.ndarray | None]:
    """Do the work of ``read_database``, with a reader that is also told each table's name."""
    text = read_utf8(path)
    try:
        given, depth = read_frames(text, path.parent, read, request)
        X = _linked_examples(given, depth, for_scoring=not request.labelled)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return X, None if given.target is None else given.frames[given.main][given.target].to_numpy()


def read_ace(path: str | os.PathLike[str]) -> tuple[Examples, np.ndarray | None]:
    """Read an ACE/TILDE knowledge base, in the keys form or the models form.

    Parameters
    ----------
    path : str or path-like
        The file ``x.kb``. The settings are in ``x.s`` and the background, if there is any, in
        ``x.bg``. Only what the settings' modes name can be tested.

    Returns
    -------
    X : Examples
        One for each model, or for each key of the target predicate.
    y : ndarray of shape (n_examples,) or None
        The labels, with None for an example that has no class; None if no example has one.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from trees.logic import read_ace
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "machines.kb")
    ...     _ = path.write_text("machine(m1, fix). worn(m1, gear). machine(m2, ok).")
    ...     settings = "predict(machine(+key, -class)). rmode(worn(+M, -Part))."
    ...     _ = path.with_suffix(".s").write_text(settings)
    ...     X, y = read_ace(path)
    >>> X.keys.tolist(), y.tolist()
    (['m1', 'm2'], ['fix', 'ok'])
    """
    files = AceReader(Path(path))
    return Examples(files.store, files.codes, files.bias), files.labels


def table_examples(schema: Schema, X: TableLike) -> Examples:
    """Return a plain table's rows as examples."""
    columns = columns_of(schema, X)
    n_rows = len(columns[schema.names[0]].values)
    row_names = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(n_rows)
    return _all_rows(Database(PLAIN_TABLE, {PLAIN_TABLE: Table(row_names, columns)}), depth=0)


def _linked_examples(given: LinkedFrames, depth: int, *, for_scoring: bool = False) -> Examples:
    if type(depth) is not int or not 1 <= depth <= MAX_LINKS:
        raise ValueError(f"depth must be an integer from 1 to {MAX_LINKS}, not {depth!r}.")
    database = build_database(given)
    if given.times and not for_scoring:  # a model knows which tables were timed, and checks that
        check_children_are_timed(database)
    return _all_rows(database, depth)


def _all_rows(store: Database, depth: int) -> Examples:
    rows = np.arange(len(store.tables[store.main].row_names), dtype=np.int32)
    return Examples(store, rows, LinkBias(depth, head=store.main, root_type=RowType(store.main)))
