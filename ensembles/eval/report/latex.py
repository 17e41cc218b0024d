"""Tables for pdflatex and booktabs that fit an article's page. Widths are estimates, in em."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ensembles.eval.report.tables import cells, numeric
from ensembles.eval.report.wording import split_interval

_PAGE_WIDTH, _PAGE_LINES, _GAP = 38.5, 42, 0.8
_WIDEST_WORD, _WIDEST_INTERVAL = 8.0, 10.0  # wider ones may be broken
# The columns that say what a row is about, which each part of a wide table repeats.
_KEYS = ("dataset", "by", "subgroup", "class", "model", "other", "value", "alerts by", "site")
_SYMBOLS = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # after a line break, these would be its options
    **{char: char for char in "–—‘’“”…°±²³µ£€§ßæÆœŒøØłŁı"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "−": "$-$",
    "×": r"$\times$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
}
_GREEK = (
    r"\alpha \beta \gamma \delta \epsilon \zeta \eta \theta \iota \kappa \lambda \mu \nu \xi o \pi "
    r"\rho \varsigma \sigma \tau \upsilon \phi \chi \psi \omega "
    r"A B \Gamma \Delta E Z H \Theta I K \Lambda M N \Xi O \Pi P \Sigma \Sigma T \Upsilon \Phi X "
    r"\Psi \Omega"
)
_SYMBOLS |= {
    chr(code): rf"$\mathrm{{{name}}}$" if name.isupper() else f"${name}$"
    for code, name in zip([*range(0x3B1, 0x3CA), *range(0x391, 0x3AA)], _GREEK.split(), strict=True)
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def to_latex(frame: pd.DataFrame) -> str:
    """Return one ``tabular`` or, if wrapping the cells is not enough for a page, several."""
    names, is_number = list(map(str, frame.columns)), numeric(frame)
    rows = [[_pieces(text) for text in row] for row in [names, *cells(frame)]]
    sizes = [[[_width(piece) for piece in cell] for cell in row] for row in rows]
    least = np.array([[max(cell, default=0) for cell in row] for row in sizes]).max(axis=0) + 0.1
    whole = np.array([list(map(sum, row)) for row in sizes])
    lines = [rf"{{\footnotesize\setlength{{\tabcolsep}}{{{_GAP / 2}em}}"]
    for part in _column_parts(names, least):
        widths = _widths(least[part], whole[1:, part].max(axis=0, initial=0))
        layout = "".join(f"p{{{width:.2f}em}}" for width in widths)
        head, *body = (
            " & ".join(_cell(row[j], is_number[j]) for j in part) + r" \tabularnewline"
            for row in rows
        )
        heights = [max(map(_n_lines, (row[j] for j in part), widths)) for row in sizes]
        pages = np.array(_fill(heights[1:], _PAGE_LINES - heights[0]))
        for page in np.unique(pages):
            lines += [rf"\noindent\begin{{tabular}}{{{layout}}}", r"\toprule", head, r"\midrule"]
            lines += [body[i] for i in np.flatnonzero(pages == page)]
            lines += [r"\bottomrule", r"\end{tabular}\par\medskip"]
    return "\n".join([*lines, "}", ""])


def _column_parts(names: list[str], least: np.ndarray) -> Iterator[list[int]]:
    """Yield as many columns at a time as fit across a page."""
    keys = [j for j, name in enumerate(names) if not j or name in _KEYS][:3]
    part = list(keys)
    for j in (j for j in range(len(names)) if j not in keys):
        if part != keys and (least[[*part, j]] + _GAP).sum() > _PAGE_WIDTH:
            yield sorted(part)
            part = list(keys)
        part.append(j)
    yield sorted(part)


def _widths(least: np.ndarray, unwrapped: np.ndarray) -> np.ndarray:
    """Share the spare width among the columns that would wrap, the least wanting first."""
    widths, wanted = least.copy(), np.maximum(unwrapped + 0.1 - least, 0)
    for place, j in enumerate(np.argsort(wanted)):
        spare = max(_PAGE_WIDTH - (widths + _GAP).sum(), 0)
        widths[j] += min(wanted[j], spare / (len(widths) - place))
    return widths


def _fill(sizes: Sequence[float], room: float) -> list[int]:
    """Return the line or the page on which each thing falls, if each holds as many as fit."""
    places, place, used = [], 0, 0.0
    for size in sizes:
        if used and used + size > room:
            place, used = place + 1, 0.0
        places.append(place)
        used += size
    return places


def _n_lines(pieces: list[float], width: float) -> int:
    return max(_fill(pieces, width), default=0) + 1


def _pieces(text: str) -> list[str]:
    """Cut a cell wherever a line may end."""
    value, interval = split_interval(unicodedata.normalize("NFC", " ".join(text.split())))
    if not 0 < _width(interval) <= _WIDEST_INTERVAL:
        value, interval = f"{value} {interval}".strip(), ""
    pieces = re.findall(r"\S+ ?", value + " " * bool(interval))
    for pattern in (r"[^/_]*[/_]+ ?|[^/_]+", r". ?"):
        pieces = [
            part
            for piece in pieces
            for part in (re.findall(pattern, piece) if _width(piece) > _WIDEST_WORD else [piece])
        ]
    return [*pieces, interval] if interval else pieces


def _cell(pieces: list[str], is_number: bool) -> str:
    text = "".join(
        "".join(map(_character, piece)) + r"\allowbreak{}" * (piece[-1] != " " and i < len(pieces))
        for i, piece in enumerate(pieces, 1)
    )
    if len(pieces) > 1 and pieces[-1].startswith("(") and " to " in pieces[-1]:
        start, _, interval = text.rpartition("(")
        text = f"{start}({interval.replace(' ', '~')}"
    return (r"\raggedleft " if is_number else r"\raggedright ") + text


def _character(char: str) -> str:
    """Return what sets a character; for one that pdflatex has no font for, its code point."""
    if char in _SYMBOLS or " " <= char <= "~":
        return _SYMBOLS.get(char, char)
    base, *marks = list(unicodedata.normalize("NFD", char))
    if marks and (base.isascii() or base in _SYMBOLS):
        accent = _ACCENTS.get(marks[0]) if base.isascii() else None
        return f"\\{accent}{{{base}}}" if accent else _character(base)
    return f"{{[}}U+{ord(char):04X}{{]}}"


def _width(text: str) -> float:
    return math.fsum(map(_character_width, text))


def _character_width(char: str) -> float:
    if char in " .,:;'!()[]ijlft":
        return 0.39 if char in "()t" else 0.34
    if char.isascii() and (char.isdigit() or char.islower()) and char not in "mw":
        return 0.5 if char in "0123456789acegorsz" else 0.56
    if _character(char).startswith("{[}U+"):
        return 5.5
    return 1.03 if char in "MWÆŒ—…" else 0.84
