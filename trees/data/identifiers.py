"""What a column's name hints at. Screening asks only where the values leave a doubt."""

import re
from collections.abc import Sequence

import numpy as np

_ENDS_IN_ID = re.compile(r"(?i:(.*[ _.-])?id)|.*[a-z](ID|Id)")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier", "mrn", "ssn", "iban"}
_NUMBER_WORDS = {"number", "no", "nr", "nbr", "num", "key", "ref", "code", "name"}
_ROW_WORDS = {"index", "idx", "row", "rownum", "serial", "unnamed"}
_SUBJECTS = {
    *("patient", "subject", "subj", "usubj", "participant", "person", "member"),
    *("account", "card", "customer", "client", "user"),
}
_CATEGORIES = {
    *("shop", "store", "merchant", "branch", "terminal", "product", "item", "sku"),
    *("postcode", "postal", "zip", "zipcode", "city", "county", "district", "region"),
}
_TIMES = {"date", "time", "timestamp", "day", "week", "month", "year"}
_ANY_HINT = re.compile("|".join(_ID_WORDS | _NUMBER_WORDS | _ROW_WORDS | _SUBJECTS))


def may_hint(names: Sequence[str]) -> np.ndarray:
    """Mark, in one pass over thousands, the names that may be an id's, a row's or a subject's."""
    lowered = [name.lower() for name in names]
    ends = np.cumsum([len(name) + 1 for name in lowered])
    places = [match.start() for match in _ANY_HINT.finditer(" ".join(lowered))]
    return np.bincount(np.searchsorted(ends, places, side="right"), minlength=len(names)) > 0


def names_an_id(name: object, *, strict: bool = False) -> bool:
    """Tell whether a column is called like an identifier.

    A name that ends in the word "id", as ``payment_id`` and ``paymentId`` do, always is. One that
    starts or ends with any word for an identifier is only a hint: ``id_client`` and ``ssn`` are
    identifiers, but ``id_checks_failed`` and ``has_ssn`` are measurements. A caller that does not
    go on to look at the values passes ``strict``, which takes no hints.
    """
    words = [] if strict else _words(name)
    return bool(_ID_WORDS & {*words[:1], *words[-1:]} or _ENDS_IN_ID.fullmatch(str(name)))


def names_a_row(name: object) -> bool:
    """Tell whether a column is called like ``claim_id``, ``PolicyNumber``, ``row`` or ``user``."""
    words = _words(name)
    numbered = bool(_NUMBER_WORDS.intersection(words[-1:]) or _ROW_WORDS.intersection(words[:1]))
    return numbered or names_an_id(name) or names_a_subject(name)


def names_a_subject(name: object) -> bool:
    """Tell whether a column is called like ``patient``, ``AccountNo``, ``USUBJID`` or ``id``."""
    words = _words(name)
    rest = [word for word in words if word not in _ID_WORDS | _NUMBER_WORDS]
    if not rest:
        return bool(_ID_WORDS.intersection(words))
    return len(rest) == 1 and rest[0].removesuffix("id") in _SUBJECTS


def names_a_numbered_subject(name: object) -> bool:
    """Tell ``SUBJID`` or ``patient_id``, which may hold 101.003, from ``account`` or ``card``."""
    return names_a_subject(name) and _words(name)[-1] not in _SUBJECTS


def names_a_category(name: object) -> bool:
    """Tell whether a column is called like a shop, a product or a place."""
    return any(word.removesuffix("id") in _CATEGORIES for word in _words(name))


def names_a_time(name: object) -> bool:
    """Tell whether a column is called like ``day``, ``visit_week`` or, as in trials, ``LBDY``."""
    return bool(_TIMES.intersection(_words(name)[-1:]) or re.fullmatch(r"[A-Z]{2,}DY", str(name)))


def _words(name: object) -> list[str]:
    return [word.lower() for word in _WORD.findall(str(name))]
