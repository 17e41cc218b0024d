"""Cutting a line of a KEEL or ARFF file into cells.

A quoted cell keeps one leading ``'`` as a mark, because ``'?'`` is a value and ``?`` is not.
"""

import re

MARK = "'"
MISSING = frozenset(["?", "<null>", ""])
QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""

_CELL = re.compile(rf"""\s*+({QUOTED}|(?!['"])[^,]*+)\s*+(,|\Z)""")
_TOKEN = re.compile(rf"{QUOTED}|[^\s,]++")
_WORD = re.compile(rf"{QUOTED}|\S++")
# A quote opens only at the start of a cell, so the one in O'Brien hides no comment.
_BEFORE_COMMENT = re.compile(rf"(?:(?<![^\s,{{])(?:{QUOTED}|['\"].*+)|[^%])*+")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class FormatError(ValueError):
    """A file is not valid KEEL or ARFF. The message names the file and the line.

    Examples
    --------
    >>> import keel
    >>> try:
    ...     keel.read(keel.path("iris0").with_name("CREDITS.md"))
    ... except keel.FormatError as error:
    ...     print("line 1: expected @relation" in str(error))
    True
    """


class LineError(ValueError):
    """A fault on a numbered line, to which the reader adds the file's name."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


def without_comment(line: str) -> str:
    """Return ``line`` up to a % outside quotes, stripped."""
    if "%" in line and (match := _BEFORE_COMMENT.match(line)):
        line = match[0]
    return line.strip()


def mark(word: str) -> str:
    """Return a word as a cell: with its quotes and escapes resolved, if it has any."""
    if not re.fullmatch(QUOTED, word):
        return word.strip()
    return MARK + re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), word[1:-1])


def value(cell: str) -> str | None:
    """Return the text of a cell, or None if it is missing."""
    if cell.startswith(MARK):
        return cell[1:]
    cell = cell.strip()
    return None if cell in MISSING else cell


def split(text: str, line: int) -> list[str]:
    """Return the cells of ``text``, which commas separate or, where it has none, blanks."""
    if "," not in text:
        return _words(text, line)
    if "'" not in text and '"' not in text:
        return text.split(",")
    cells: list[str] = []
    position = 0
    while match := _CELL.match(text, position):
        cells.append(mark(match[1]))
        if not match[2]:
            return cells
        position = match.end()
    if not cells:
        return _words(text, line)
    raise LineError(line, f"a quote is not closed, or text follows it: {text[position:][:40]!r}")


def split_as_weka(text: str, line: int) -> list[str]:
    """Return the cells of ``text``, where any run of commas and blanks is one separator."""
    return _words(text, line, _TOKEN)


def _words(text: str, line: int, pattern: re.Pattern[str] = _WORD) -> list[str]:
    words = pattern.findall(text)
    for word in words:
        if word[0] in "'\"" and not re.fullmatch(QUOTED, word):
            raise LineError(line, f"a quote is not closed: {word[:40]!r}")
    return [mark(word) for word in words]
