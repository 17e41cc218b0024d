"""The declarations above ``@data``."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from keel.syntax import MARK, QUOTED, LineError, mark, split

_KEYWORD = re.compile(r"@([a-z]+)\s*(.*)", re.IGNORECASE)
_ATTRIBUTE = re.compile(rf"({QUOTED}|[^\s{{]++)\s*+(.*)")
_NUMERIC = re.compile(r"(real|numeric|integer)\s*+(?:[\[(].*[\])])?", re.IGNORECASE)
_DATE = re.compile(r"date(?:\s++(.+))?", re.IGNORECASE)
_JAVA_DATE_FIELDS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"},
    **{"d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S"},
    **{"SSS": "%f", "a": "%p", "EEE": "%a", "EEEE": "%A", "Z": "%z", "X": "%z", "XXX": "%z"},
}


class Attribute(NamedTuple):
    """A declared column. ``kind`` is real, integer, nominal, string or date."""

    name: str
    kind: str
    levels: tuple[str, ...] = ()
    date_format: str = "ISO8601"


class Header(NamedTuple):
    """All the columns, and which of them are to be predicted from which."""

    attributes: list[Attribute]
    inputs: tuple[str, ...]
    target: str


def read_header(lines: Iterator[tuple[int, str]]) -> Header:
    """Consume numbered lines up to and including ``@data``."""
    attributes: dict[str, Attribute] = {}
    roles: dict[str, list[str]] = {}
    number = 1
    for number, line in lines:
        match = _KEYWORD.fullmatch(line)
        keyword = match[1].lower() if match else None
        rest = match[2] if match else ""
        if keyword == "attribute":
            attribute = _attribute(rest, number)
            if attributes.setdefault(attribute.name, attribute) is not attribute:
                raise LineError(number, f"attribute {attribute.name!r} is declared twice")
        elif keyword in ("input", "inputs", "output", "outputs"):
            roles[keyword.rstrip("s")] = _declared(rest, attributes, number)
        elif keyword == "data" and not rest:
            return _with_roles(attributes, roles, number)
        elif keyword != "relation":
            raise LineError(number, f"expected @relation, @attribute or @data, not {line[:40]!r}")
    raise LineError(number, "the file ends before @data")


def _texts(text: str, line: int) -> list[str]:
    cells = split(text, line)
    return [c[1:] if c.startswith(MARK) else c.strip() for c in cells if c.strip()]


def _declared(text: str, attributes: dict[str, Attribute], line: int) -> list[str]:
    names = _texts(text, line)
    for name in names:
        if name not in attributes:
            raise LineError(line, f"{name!r} is not a declared attribute")
    return names


def _with_roles(attributes: dict[str, Attribute], roles: dict[str, list[str]], line: int) -> Header:
    if not attributes:
        raise LineError(line, "no attribute is declared before @data")
    inputs = set(roles.get("input") or attributes)
    others = [name for name in attributes if name not in inputs]
    outputs = roles.get("output") or (others or list(attributes))[-1:]
    if len(outputs) > 1:
        raise LineError(line, f"@outputs names {len(outputs)} attributes; one is supported")
    inputs.discard(outputs[0])
    ordered = tuple(name for name in attributes if name in inputs)
    return Header(list(attributes.values()), ordered, outputs[0])


def _attribute(text: str, line: int) -> Attribute:
    match = _ATTRIBUTE.fullmatch(text)
    if not match:
        raise LineError(line, "@attribute needs a name and a type")
    name, kind = mark(match[1]).removeprefix(MARK), match[2]
    if kind.startswith("{") and kind.endswith("}"):
        return Attribute(name, "nominal", tuple(dict.fromkeys(_texts(kind[1:-1], line))))
    if numeric := _NUMERIC.fullmatch(kind):
        return Attribute(name, "integer" if numeric[1].lower() == "integer" else "real")
    if kind.lower() == "string":
        return Attribute(name, "string")
    if date := _DATE.fullmatch(kind):
        date_format = _strptime_format(date[1], line) if date[1] else "ISO8601"
        return Attribute(name, "date", date_format=date_format)
    raise LineError(
        line,
        f"attribute {name!r} has the type {kind[:40]!r}; "
        "supported are numeric, real, integer, string, date and {levels}",
    )


def _strptime_format(pattern: str, line: int) -> str:
    """Translate a pattern of Java's SimpleDateFormat, in which ARFF declares dates."""

    def translate(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0].strip("'").replace("%", "%%")
        if match[0] not in _JAVA_DATE_FIELDS:
            raise LineError(line, f"the date field {match[0]!r} is not supported")
        return _JAVA_DATE_FIELDS[match[0]]

    return re.sub(r"([A-Za-z])\1*|'[^']*'|%", translate, mark(pattern).removeprefix(MARK))
