"""Matching foreign keys to the rows that they name. A key has one column or several."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from trees.data.values.dates import parse_times
from trees.data.values.spelling import as_text, spelling_key

FEW_EXAMPLES = 20  # so few may all be new, and have no linked rows yet
JOINER = "+"
KeyColumns = str | Sequence[str]


def parts_of(key: Any) -> list[str]:
    """Return the columns of a key or a link."""
    return list(key) if types.is_list_like(key) else [key]


def key_name(key: KeyColumns | pd.Index) -> str:
    """Return the name of a key or a link, such as ``patient+visit``."""
    return JOINER.join(map(str, parts_of(key)))


def key_index(key: pd.DataFrame) -> pd.Index:
    """Return each row's key: a value, or a tuple if there are several columns."""
    return pd.Index(key.iloc[:, 0]) if key.shape[1] == 1 else pd.MultiIndex.from_frame(key)


def key_texts(key: pd.DataFrame) -> pd.Series:
    """Return each row's key as one text, which is missing if any part is."""
    whole = key.notna().all(axis=1).to_numpy()
    texts = np.full(len(key), None, dtype=object)
    texts[whole] = list(map(JOINER.join, _spelt(key[whole], _text, key.columns).to_numpy()))
    return pd.Series(texts, index=key.index)


def parent_rows(foreign: pd.DataFrame, key: pd.DataFrame, parent: str) -> np.ndarray:
    """Return each foreign key's row, or −1. The columns of the two frames pair up in order.

    The keys 7, 7.0 and "007" are the same, and so are "AC7" and "ac7", unless the parent tells
    them apart. A foreign key with a gap in any part names no row.
    """
    name = key_name(key.columns)
    if key.isna().any(axis=None):
        raise ValueError(f"The key {name!r} of {parent!r} is missing in some rows.")
    codes, foreign = _distinct(foreign)
    complete = foreign.notna().all(axis=1).to_numpy()
    foreign, key = _with_dates_alike(foreign[complete], key, parent)
    written = [
        part
        for part in key
        if not (types.is_integer_dtype(key[part]) and types.is_integer_dtype(foreign[part]))
    ]
    foreign, key = _spelt(foreign, _text, written), _spelt(key, _text, written)
    known = key_index(key)
    if known.has_duplicates:
        twice = known[known.duplicated()].tolist()[0]
        raise ValueError(f"The key {name!r} of {parent!r} holds {twice!r} more than once.")
    found = known.get_indexer(key_index(foreign))
    if written and (found < 0).any():
        found[found < 0] = _respelt_rows(foreign[found < 0], key, written, parent)
    rows = np.full(len(complete), -1, dtype=np.int32)
    rows[complete] = found
    return rows[codes]


def may_match_nothing(foreign: pd.DataFrame, key: pd.DataFrame, n_examples: int) -> bool:
    """Tell whether new examples, rather than a fault, may explain a link without any match."""
    if not len(foreign) or n_examples <= 1:
        return True
    if n_examples >= FEW_EXAMPLES:
        return False
    pairs = ((foreign[own], key[other]) for own, other in zip(foreign, key, strict=True))
    return all(len({_is_digits(part) for part in pair if part.notna().any()}) < 2 for pair in pairs)


def _distinct(keys: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """Return each row's place among the distinct keys, and those keys."""
    codes = np.zeros(len(keys), dtype=np.int64)
    for part in keys:
        own, values = pd.factorize(keys[part])
        codes = pd.factorize(codes * (len(values) + 1) + own + 1)[0]
    return codes, keys[~pd.Index(codes).duplicated()]


def _is_digits(part: pd.Series) -> bool:
    return all(spelling_key(each).isdigit() for each in part.dropna().unique().tolist())


def _with_dates_alike(
    foreign: pd.DataFrame, key: pd.DataFrame, parent: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give both the key's column names, and read as dates what the other side holds as dates."""
    foreign, key = foreign.set_axis(key.columns, axis=1).copy(), key.copy()
    for part in key:
        for dated, other in ((foreign, key), (key, foreign)):
            if dated[part].dtype.kind == "M" and other[part].dtype.kind != "M" and len(other):
                try:
                    other[part] = parse_times(other[part]).array
                except ValueError as error:
                    raise ValueError(f"The key {part!r} of {parent!r} is a date: {error}") from None
    return foreign, key


def _respelt_rows(
    foreign: pd.DataFrame, key: pd.DataFrame, written: list[Hashable], parent: str
) -> np.ndarray:
    known, wanted = (key_index(_spelt(each, spelling_key, written)) for each in (key, foreign))
    shared = known.duplicated(keep=False)
    if len(unclear := np.flatnonzero(wanted.isin(known[shared]))):
        meant = key_index(key)[known.isin(wanted[unclear[:1]])].tolist()
        raise ValueError(
            f"The key {key_index(foreign)[unclear[:1]].tolist()[0]!r} could mean any of {meant} "
            f"in {parent!r}. Spell it as that table does."
        )
    return np.append(np.flatnonzero(~shared), -1)[known[~shared].get_indexer(wanted)]


def _text(value: object) -> str:
    return as_text(value).strip()


def _spelt(
    key: pd.DataFrame, spell: Callable[[object], str], parts: list[Hashable] | pd.Index
) -> pd.DataFrame:
    """Return keys without gaps with some parts as text. Each distinct value is spelt once."""
    key = key.reset_index(drop=True)
    for part in parts:
        codes, values = pd.factorize(key[part])
        texts = np.array([spell(value) for value in values.tolist()], dtype=object)
        key[part] = pd.Series(texts[codes], dtype=object)
    return key
