"""Parsed Prolog terms as literals and background rules."""

from collections.abc import Callable

from trees.logic.formats.ace.syntax import (
    LIST,
    OPEN_LIST,
    Compound,
    Term,
    Variable,
    functor,
    ground,
    is_a,
)
from trees.logic.language import literals as lang
from trees.logic.query.background import BackgroundRule, check_length
from trees.logic.query.errors import Unsupported

MAX_ALTERNATIVES = 1000
_SYNONYMS = {"==": "=", "=:=": "=", "\\==": "\\=", "=\\=": "\\="}
NO_GENERATORS = "the constant generator #(...) is not supported; use # or #[...]"


def to_literal(term: Term, argument: Callable[[Term], lang.Argument]) -> lang.Literal:
    """Return a goal as a literal, with ``argument`` applied to each of its arguments."""
    name, args = functor(term)
    if name in ("\\+", "not") and len(args) == 1:
        inner = to_literal(args[0], argument)
        if not isinstance(inner, lang.Atom):
            raise Unsupported("negation (\\+) of anything but one predicate is not supported")
        return lang.Absent(inner.name, inner.args)
    if name == "#":
        raise Unsupported(NO_GENERATORS)
    if name in ("is", "->", "!", ",", ";", ":", "findall", "aggregate", "setof", "bagof"):
        raise Unsupported(f"{name}/{len(args)} is not supported here")
    if _SYNONYMS.get(name, name) in lang.COMPARISONS and len(args) == 2:
        return lang.Compare(_SYNONYMS.get(name, name), tuple(map(argument, args)))
    return lang.Atom(name, tuple(map(argument, args)))


def plain_argument(term: Term) -> lang.Constant:
    """Return the constant in a rule or a mode."""
    if isinstance(term, Compound) and term.name not in (LIST, OPEN_LIST):
        raise Unsupported(f"the nested term {term.name}/{len(term.args)} is not supported")
    return ground(term)


def to_rules(head: Term, body: Term, where: str) -> list[BackgroundRule]:
    """Return a rule for each alternative of a clause's body."""
    names: dict[Variable, lang.Var] = {}

    def argument(term: Term) -> lang.Argument:
        if isinstance(term, Variable):
            return names.setdefault(term, lang.Var(len(names) + 2))  # 1 is kept for the model's key
        return plain_argument(term)

    atom = to_literal(head, argument)
    if not isinstance(atom, lang.Atom):
        raise Unsupported("a rule cannot define a built-in predicate")
    return [
        BackgroundRule(atom, tuple(to_literal(goal, argument) for goal in goals), where)
        for goals in _alternatives(body)
    ]


def _alternatives(body: Term) -> list[list[Term]]:
    if not (is_a(body, ";") or is_a(body, ",")):
        return [[] if body == "true" else [body]]
    found: list[list[Term]] = [] if body.name == ";" else [[]]
    for options in map(_alternatives, body.args):
        size = len(found) + len(options) if body.name == ";" else len(found) * len(options)
        if size > MAX_ALTERNATIVES:
            raise Unsupported(f"the rule has over {MAX_ALTERNATIVES} alternatives")
        found = found + options if body.name == ";" else [a + b for a in found for b in options]
        check_length(max(found, key=len))
    return found
