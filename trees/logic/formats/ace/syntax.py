"""Prolog text as terms. Nothing that is read is ever run."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard

from trees.logic.formats.utf8 import read_utf8
from trees.logic.language.literals import Constant
from trees.logic.language.notation import argument
from trees.logic.query.errors import Unsupported

MAX_TERM_DEPTH = 50
LIST = "[]"
OPEN_LIST = "[|]"
_GRAMMAR = r"""
start: clause*
clause: rule END
?rule: either | either NECK either -> infix | NECK goal -> prefix
?goal: either | DECLARATION either -> prefix
?either: implies | implies (";" implies)+ -> disjunction
?implies: both | both ARROW both -> infix
?both: counted | counted ("," counted)+ -> conjunction
?counted: negated | negated COLON negated -> infix
?negated: related | NOT negated -> prefix
?related: sum | sum RELATION sum -> infix
?sum: signed | sum (SIGN | TIMES) signed -> infix
?signed: primary | (SIGN | HASH) signed -> prefix | HASH -> symbol
?primary: NUMBER -> number | VARIABLE -> variable | (NAME | QUOTED) -> symbol
    | FUNCTOR counted ("," counted)* ")" -> compound
    | "(" rule ")"
    | "[" (counted ("," counted)*)? "]" -> items
    | "[" counted ("," counted)* "|" counted "]" -> open_list

END: /\.(?=\s|%|$)/
NECK.2: ":-"
DECLARATION.3: /(dynamic|discontiguous|multifile)(?=\s)/
ARROW.2: "->"
COLON: ":"
NOT.2: "\\+"
RELATION.1: /=\.\.|=:=|=\\=|\\==|\\=|==|=<|>=|@=<|@>=|@<|@>|<|>|=|is\b/
SIGN: /\+-|[-+\\]/
TIMES: /\*\*|\/\/|[*\/^]|mod\b/
HASH: "#"
NUMBER: /[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?/
VARIABLE: /[A-Z_]\w*/
FUNCTOR.3: (NAME | QUOTED) "("
NAME: /[^\W0-9A-Z_]\w*|[!?]/
QUOTED: /'(?:[^'\\\n]|''|\\x[0-9a-fA-F]+\\|\\[^x])*'|"(?:[^"\\\n]|""|\\[^x])*"/
COMMENT.4: /%[^\n]*|\/\*[\s\S]*?\*\//
%ignore COMMENT
%ignore /\s+/
"""
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


@dataclass(frozen=True)
class Variable:
    """A variable as written; each ``_`` has a name of its own."""

    name: str


@dataclass(frozen=True)
class Compound:
    """A functor with arguments. Conjunctions, disjunctions and lists are flat."""

    name: str
    args: tuple[Term, ...]
    depth: int = 1


Term = Compound | Variable | Constant


class Clause(NamedTuple):
    """A term, and where it ends."""

    term: Term
    where: str


def functor(term: Term) -> tuple[str, tuple[Term, ...]]:
    """Return a goal's name and arguments."""
    if isinstance(term, Compound):
        return term.name, term.args
    if not isinstance(term, str):
        raise Unsupported(f"{show(term)} stands where a predicate is expected")
    return term, ()


def is_a(term: Term, name: str, arity: int | None = None) -> TypeGuard[Compound]:
    """Tell whether a term is a compound with this functor."""
    return isinstance(term, Compound) and term.name == name and arity in (None, len(term.args))


def conjuncts(term: Term) -> Iterator[Term]:
    """Yield the goals of a conjunction."""
    if is_a(term, ","):
        for each in term.args:
            yield from conjuncts(each)
    else:
        yield term


def show(term: Term) -> str:
    """Return a term in functional notation."""
    if isinstance(term, Compound):
        inner = ",".join(map(show, term.args))
        return f"[{inner}]" if term.name == LIST else f"{term.name}({inner})"
    return term.name.partition(" ")[0] if isinstance(term, Variable) else argument(term)


def ground(term: Term) -> Constant:
    """Return a constant. A list or a compound is one opaque constant, its text."""
    if isinstance(term, Variable):
        raise Unsupported(f"the variable {show(term)} stands where a constant is expected")
    if not isinstance(term, Compound):
        return term
    if term.name == OPEN_LIST:
        raise Unsupported("list patterns ([Head|Tail]) are not supported")
    for arg in term.args:
        ground(arg)
    return show(term)


def read_clauses(path: Path) -> list[Clause]:
    """Parse a file."""
    import lark  # only readers of ACE files pay for the import

    text = read_utf8(path)
    try:
        return [Clause(term, f"{path}, line {line}") for term, line in _parser().parse(text)]
    except lark.UnexpectedInput as error:
        near = text[error.pos_in_stream or 0 :][:30].partition("\n")[0]
        ended = getattr(getattr(error, "token", None), "type", "") == "$END"
        fault = "the last clause has no full stop" if ended else f"cannot read {near!r}"
        raise ValueError(f"{path}, line {error.line}: {fault}.") from None
    except Unsupported as error:
        raise ValueError(f"{path}, {error}.") from None


@cache
def _parser() -> Any:
    import lark

    return lark.Lark(_GRAMMAR, parser="lalr", transformer=_Builder())


def _compound(name: str, args: list[Term]) -> Compound:
    """A term that is too deep loses its content at once, and ``clause`` refuses it."""
    depth = 1 + max((arg.depth for arg in args if isinstance(arg, Compound)), default=0)
    return Compound(name, tuple(args) if depth <= MAX_TERM_DEPTH else (), depth)


def _unquoted(text: str) -> str:
    def unescape(match: re.Match[str]) -> str:
        if match[1]:
            return chr(min(int(match[1], 16), 0x10FFFF))
        return _ESCAPES.get(match[2], match[2]) if match[2] else text[0]

    if text[0] not in "'\"":
        return text
    return re.sub(rf"(?s)\\x([0-9a-fA-F]+)\\|\\(.)|{text[0] * 2}", unescape, text[1:-1])


class _Builder:
    """Builds terms as the parser reduces, so that no parse tree is walked."""

    def start(self, clauses: list[Any]) -> list[Any]:
        return clauses

    def clause(self, items: list[Any]) -> tuple[Any, int]:
        term, end = items
        if getattr(term, "depth", 0) > MAX_TERM_DEPTH:
            raise Unsupported(f"line {end.line}: terms are nested over {MAX_TERM_DEPTH} deep")
        return term, end.line

    def infix(self, items: list[Any]) -> Compound:
        return _compound(str(items[1]), items[::2])

    def prefix(self, items: list[Any]) -> Any:
        sign, term = items
        return 0.0 - term if sign == "-" and type(term) is float else _compound(str(sign), [term])

    def conjunction(self, items: list[Any]) -> Compound:
        return _compound(",", items)

    def disjunction(self, items: list[Any]) -> Compound:
        return _compound(";", items)

    def compound(self, items: list[Any]) -> Compound:
        return _compound(_unquoted(items[0][:-1]), items[1:])

    def items(self, items: list[Any]) -> Compound:
        return _compound(LIST, items)

    def open_list(self, items: list[Any]) -> Compound:
        return _compound(OPEN_LIST, items)

    def number(self, items: list[Any]) -> float | str:
        (token,) = items
        value = float(token)
        if token.isdigit() and value >= 2**53:  # a float would merge such keys
            return str(token)
        if not math.isfinite(value):
            raise Unsupported(f"line {token.line}: the number {token[:30]} is too large")
        return value

    def variable(self, items: list[Any]) -> Variable:
        (token,) = items
        return Variable(f"_ {token.start_pos}" if token == "_" else str(token))

    def symbol(self, items: list[Any]) -> str:
        return _unquoted(str(items[0]))
