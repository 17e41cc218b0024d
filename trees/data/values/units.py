"""The currencies and units that stand beside a number, and which of their spellings are one."""

import unicodedata

_CURRENCY_CODES = (
    "AED|ARS|AUD|BDT|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|GHS|HKD|HUF|IDR|ILS|INR|ISK|"
    "JPY|KES|KRW|KWD|LKR|MAD|MXN|MYR|NGN|NOK|NZD|PEN|PHP|PKR|PLN|QAR|RMB|RON|RSD|RUB|SAR|SEK|SGD|"
    "THB|TRY|TWD|TZS|UAH|UGX|USD|VND|XAF|XOF|ZAR"
)  # any other three letters before a number make a code, as in INV 1042
_CURRENCY_WORDS = f"{_CURRENCY_CODES}|RS|KR|FR|RP|ZŁ|KČ"
CURRENCY = rf"[A-Z]{{0,3}}\p{{Sc}}|(?i:{_CURRENCY_WORDS})\.?"

_REST_OF_UNIT = r"[\pL\d%°/^*.·() ]"
# Of single letters straight after a number, most make a code, as in 12B or 4G.
UNIT = (
    rf"\s*[%‰\p{{Sc}}]|\s*[\pL°/][\pL°/$.]{_REST_OF_UNIT}*|\s+\pL|[gmlLshdy]"
    rf"|\s+[x×*]? ?10[\^*Ee]?\d+/{_REST_OF_UNIT}+"
)
MULTIPLIERS = frozenset(["k", "m", "mn", "mio", "bn", "thousand", "million", "billion"])

_SYNONYMS = {
    "$": ("usd", "us$", "dollar"),
    "€": ("eur", "euro"),
    "£": ("gbp",),
    "¥": ("jpy",),
    "₹": ("inr", "rs"),
    "r$": ("brl",),
    "%": ("percent", "pct"),
    "kg": ("kilo", "kilogram"),
    "g": ("gram",),
    "year": ("yr", "y"),
    "day": ("d",),
    "hour": ("hr", "h"),
    "min": ("minute",),
}
_USUAL = {other: unit for unit, others in _SYNONYMS.items() for other in others}


def unit_key(unit: str) -> str:
    """Return what all spellings of a unit share, such as ``kg/m²`` and ``KG/m^2``."""
    key = unicodedata.normalize("NFKC", unit).casefold().replace(" ", "").replace("^", "")
    key = key.removesuffix(".").replace("μ", "u").replace("mcg", "ug")
    if len(key) > 2 and key.isalpha():
        key = key.removesuffix("s")
    return _USUAL.get(key, key)


def is_currency(key: str) -> bool:
    """Tell whether a ``unit_key`` is that of money."""
    has_sign = any(unicodedata.category(character) == "Sc" for character in key)
    return has_sign or key.upper() in _CURRENCY_WORDS.split("|")
