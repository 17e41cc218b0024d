"""How variables, constants and literals are written: in Prolog's syntax, or in words."""

import re
from collections.abc import Sequence

from trees.logic.language import literals as lang
from trees.logic.language.measure_words import limit, words


def plain(value: lang.Constant) -> lang.Constant:
    """Return a whole float as an integer, as a knowledge base writes it."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return int(value)
    return value


def name_of(var: lang.Var) -> str:
    """Return A, B, ... Z, A1, ..."""
    lap, letter = divmod(var.number, 26)
    return f"{chr(ord('A') + letter)}{lap or ''}"


def constant(value: object) -> str:
    """Return a number exactly, and anything else as a quoted atom in plain ASCII."""
    if isinstance(value, float):
        digits, e, exponent = repr(float(value)).partition("e")
        return f"{digits if '.' in digits else digits + '.0'}{e}{exponent}"
    if type(value) is int:
        return str(value)
    return "'" + re.sub(r"[^ -&(-\[\]-~]", lambda c: f"\\x{ord(c[0]):x}\\", str(value)) + "'"


def fact(name: str, args: Sequence[lang.Argument]) -> str:
    """Return a fact or a goal of a knowledge base."""
    return compound(name, [argument(arg) for arg in args])


def compound(name: str, args: list[str]) -> str:
    """Return a functor applied to arguments that are text already."""
    return _symbol(name) + (f"({', '.join(args)})" if args else "")


def argument(arg: lang.Argument, prefix: str = "") -> str:
    """Return a variable or a constant of a knowledge base."""
    if isinstance(arg, lang.Var):
        return name_of(arg) if arg == lang.EXAMPLE else prefix + name_of(arg)
    return _symbol(arg) if isinstance(arg, str) else constant(plain(arg))


def _symbol(text: str) -> str:
    return text if re.fullmatch(r"[a-z][A-Za-z0-9_]*", text) else constant(text)


def describe(test: lang.Conjunction) -> str:
    """Return a conjunction in words."""
    return " and ".join(map(_literal, test)) or "true"


def _literal(literal: lang.Literal) -> str:
    if isinstance(literal, lang.Link):
        old, new = name_of(literal.old), name_of(literal.new)
        how = f"of {old}" if literal.down else f"named by {old}"
        return f"{new} in {literal.table} {how} ({literal.column})"
    if isinstance(literal, lang.Attribute):
        flat = literal.table == lang.PLAIN_TABLE and literal.row == lang.EXAMPLE
        cell = literal.column if flat else f"{name_of(literal.row)}.{literal.column}"
        if literal.op == "missing":
            return f"{cell} is missing"
        if literal.kind == "flag":
            return f"{cell} is {literal.op == '>'}"
        return f"{cell} = {literal.value!r}" if literal.op == "=" else f"{cell} {_limit(literal)}"
    if isinstance(literal, lang.Aggregate):
        what = name_of(literal.row) + ("" if literal.function == "count" else f".{literal.column}")
        return f"{literal.function}({what}: {describe(literal.goal)}) {_limit(literal)}"
    if isinstance(literal, lang.Measured):
        return f"{words(literal.measure)} {limit('number', literal.op, literal.value)}"
    if isinstance(literal, lang.Call):
        return "not " * isinstance(literal, lang.Absent) + fact(literal.name, literal.args)
    return f" {literal.op} ".join(map(argument, literal.args))


def _limit(test: lang.Attribute | lang.Aggregate) -> str:
    return limit(test.kind, test.op, float(test.value))
