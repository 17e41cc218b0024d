"""Matching foreign keys to the rows that they name."""

import numpy as np
import pandas as pd
from pandas.api import types

from trees.data.values.spelling import as_text, spelling_key

FEW_EXAMPLES = 20  # so few may all be new, and have no linked rows yet


def parent_rows(foreign: pd.Series, key: pd.Series, parent: str) -> np.ndarray:
    """Return each foreign key's row, or −1.

    The keys 7, 7.0 and "007" are the same, and so are "AC7" and "ac7", unless the parent tells
    them apart.
    """
    codes, wanted = pd.factorize(foreign)
    known = pd.Index(key)
    if known.hasnans:
        raise ValueError(f"The key {key.name!r} of {parent!r} is missing in some rows.")
    whole = types.is_integer_dtype(known) and types.is_integer_dtype(wanted)
    if not whole:
        known, wanted = _as_text(known), _as_text(wanted)
    if known.has_duplicates:
        twice = known[known.duplicated()].tolist()[0]
        raise ValueError(f"The key {key.name!r} of {parent!r} holds {twice!r} more than once.")
    rows = known.get_indexer(wanted)
    if not whole and (rows < 0).any():
        rows[rows < 0] = _respelt_rows(wanted[rows < 0], known, parent)
    return np.append(rows, -1).astype(np.int32)[codes]


def may_match_nothing(foreign: pd.Series, key: pd.Series, n_examples: int) -> bool:
    """Tell whether new examples, rather than a fault, may explain a link without any match."""
    if not len(foreign) or n_examples <= 1:
        return True
    if n_examples >= FEW_EXAMPLES:
        return False
    spellings = (_plain(pd.Index(each.dropna().unique())) for each in (foreign, key))
    return len({bool(each.str.isdigit().all()) for each in spellings if len(each)}) < 2


def _respelt_rows(wanted: pd.Index, known: pd.Index, parent: str) -> np.ndarray:
    plain_known, plain_wanted = _plain(known), _plain(wanted)
    shared = plain_known.duplicated(keep=False)
    if len(unclear := np.flatnonzero(plain_wanted.isin(plain_known[shared]))):
        meant = known[plain_known == plain_wanted[unclear[0]]].tolist()
        raise ValueError(
            f"The key {wanted[unclear[0]]!r} could mean any of {meant} in {parent!r}. "
            "Spell it as that table does."
        )
    return np.append(np.flatnonzero(~shared), -1)[plain_known[~shared].get_indexer(plain_wanted)]


def _as_text(keys: pd.Index) -> pd.Index:
    return pd.Index([as_text(key).strip() for key in keys.tolist()], dtype=object)


def _plain(keys: pd.Index) -> pd.Index:
    return pd.Index([spelling_key(key) for key in keys.tolist()], dtype=object)
