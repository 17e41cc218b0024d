"""An ACE settings (.s) file."""

import itertools
import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from trees.logic.formats.ace import syntax
from trees.logic.formats.ace.clauses import NO_GENERATORS, plain_argument, to_literal
from trees.logic.formats.ace.inert import check_directive, is_inert
from trees.logic.formats.ace.syntax import Clause, Compound, Term, Variable, functor, is_a, show
from trees.logic.formats.ace.target import Predict
from trees.logic.language.literals import Argument, Conjunction, Constant, Predicate, Var
from trees.logic.language.modes import Mode, Slot
from trees.logic.learn.tree import Smoothing
from trees.logic.query.background import MAX_LITERALS
from trees.logic.query.errors import Unsupported, located

MAX_LOOKAHEAD = 5
MAX_TYPINGS = 100
_COUNTS = {
    "minimal_cases": 10**9,
    "max_lookahead": MAX_LOOKAHEAD,
    "exhaustive_lookahead": MAX_LOOKAHEAD,
}
_SHARES = ("confidence_level", "accuracy")
_CHOICES = {
    "heuristic": ("gain", "gainratio"),
    "typed_language": ("yes", "no"),
    "pruning": ("c45", "none"),
}
_LANGUAGE = ("predict", "rmode", "lookahead", "auto_lookahead", "root")
Types = tuple[str | None, ...]


@dataclass
class AceSettings:
    """What a settings file says. Modes come with the place where they were written."""

    classes: list[Constant] = field(default_factory=list)
    predict: Predict | None = None
    values: dict[str, Any] = field(default_factory=dict)
    types: dict[Predicate, list[Types]] = field(default_factory=dict)
    modes: list[tuple[Mode, str]] = field(default_factory=list)
    lookaheads: list[tuple[Mode, str]] = field(default_factory=list)
    roots: list[tuple[Mode, str]] = field(default_factory=list)  # one at most

    @classmethod
    def of(cls, clauses: list[Clause]) -> Self:
        """Interpret the clauses; the language comes last, since it needs the types."""
        settings = cls()
        for term, where in sorted(clauses, key=lambda c: getattr(c.term, "name", "") in _LANGUAGE):
            with located(where):
                settings._take(term, where)
        return settings

    @property
    def language(self) -> list[tuple[Mode, str]]:
        """Everything that can put a literal in a tree."""
        return self.roots + self.modes + self.lookaheads

    @property
    def typed(self) -> bool:
        """Whether variables are shared only between arguments of one type."""
        return self.values.get("typed_language") == "yes"

    def _take(self, term: Term, where: str) -> None:
        name, args = functor(term)
        if is_inert(name, args):
            return
        if name == ":-" and len(args) == 1:
            check_directive(args[0])
        elif name == ":-" and len(args) == 2:
            if not is_inert(*functor(args[0])):
                raise Unsupported(f"a rule for {functor(args[0])[0]} is not supported as a setting")
        elif name == "lookahead" and len(args) == 2:
            self.lookaheads.append((self._mode(args[1], trigger=args[0]), where))
        elif name == "auto_lookahead" and len(args) == 2:
            self.lookaheads.append((_automatic_lookahead(*args), where))
        elif len(args) != 1:
            raise Unsupported(f"the setting {name}/{len(args)} is not supported")
        elif name == "rmode":
            limit, body = args[0].args if is_a(args[0], ":", 2) else (None, args[0])
            most = np.inf if limit is None else _count("rmode's limit", limit, 10**9)
            self.modes.append((self._mode(body)._replace(limit=most), where))
        elif name == "root":
            if self.roots:
                raise Unsupported("there is a second root")
            self.roots.append((self._root(args[0]), where))
        elif name == "type":
            predicate, kinds = functor(args[0])
            named = tuple(None if isinstance(kind, Variable) else show(kind) for kind in kinds)
            self.types.setdefault((predicate, len(kinds)), []).append(named)
        elif name == "classes" and is_a(args[0], syntax.LIST):
            self.classes = [syntax.ground(label) for label in args[0].args]
        elif name == "predict":
            self.predict = Predict.of(args[0], self.types)
        else:
            self._take_value(name, args[0])

    def _take_value(self, name: str, value: Term) -> None:
        if name in _COUNTS:
            self.values[name] = _count(name, value, _COUNTS[name])
        elif name in _SHARES:
            if not (isinstance(value, float) and 0 < value <= 1):
                raise Unsupported(f"{name} must be above 0 and at most 1, not {show(value)[:40]}")
            self.values[name] = value
        elif name == "m_estimate":
            self.values[name] = _smoothing(value)
        elif value in _CHOICES.get(name, ()):
            self.values[name] = value
        else:
            raise Unsupported(f"the setting {name}({show(value)[:40]}) is not supported")

    def _mode(self, body: Term, trigger: Term | None = None) -> Mode:
        reader = _ModeReader()
        pattern = () if trigger is None else reader.literals(trigger)
        literals = reader.literals(body)
        first, *others = _typings(
            pattern + literals, reader.slots, self.types if self.typed else {}
        )
        return Mode(literals, first, trigger=pattern, other_typings=tuple(others))

    def _root(self, term: Term) -> Mode:
        root = self._mode(Compound(",", tuple(g for g in syntax.conjuncts(term) if g != "true")))
        if any(slot.sign == "#" for slot in root.slots.values()):
            raise Unsupported("a root cannot hold #")
        if root.other_typings:
            raise Unsupported("a predicate of the root has several types")
        return root._replace(slots={var: Slot("-", slot.type) for var, slot in root.slots.items()})


def _listed_constants(term: Term) -> tuple[Variable, tuple[Constant, ...], Term]:
    """Read ``N*M*C: member(C, [a, b]), Test`` as ``C``, its first ``M`` values and the test."""
    generator, *test = syntax.conjuncts(term)
    if test and is_a(generator, ":", 2):
        counts, goal = generator.args
        if is_a(counts, "*", 2) and is_a(counts.args[0], "*", 2) and is_a(goal, "member", 2):
            var, listed = goal.args
            if isinstance(var, Variable) and var == counts.args[1] and is_a(listed, syntax.LIST):
                most = _count("the number of constants", counts.args[0].args[1], 10**9)
                constants = tuple(map(syntax.ground, listed.args[:most]))
                return var, constants, Compound(",", tuple(test))
    raise Unsupported(NO_GENERATORS)


def _automatic_lookahead(trigger: Term, listed: Term) -> Mode:
    reader = _ModeReader()
    pattern = reader.literals(trigger)
    if not is_a(listed, syntax.LIST) or not all(each in reader.names for each in listed.args):
        raise Unsupported("auto_lookahead needs a literal, and a list of some of its variables")
    inputs = {var: Slot("+", None) for name, var in reader.names.items() if name in listed.args}
    return Mode((), inputs, trigger=pattern)


def _typings(
    literals: Conjunction, slots: dict[Var, Slot], types: dict[Predicate, list[Types]]
) -> list[dict[Var, Slot]]:
    """Return the slots under each choice of one type declaration for each literal."""
    arguments, declared = [], []
    for literal in literals:
        args = getattr(literal, "args", ())
        name = getattr(literal, "name", None) or getattr(literal, "op", "")
        arguments.append(args)
        declared.append(list(dict.fromkeys(types.get((name, len(args)), [()]))))
    if math.prod(map(len, declared)) > MAX_TYPINGS:
        raise Unsupported(f"the types of a mode can be chosen in over {MAX_TYPINGS} ways")
    agreeing, clashing = list[dict[Var, Slot]](), list[dict[Var, Slot]]()
    for choice in itertools.product(*declared):
        kinds: dict[Argument, str] = {}
        agrees = True
        for args, named in zip(arguments, choice, strict=True):
            for arg, kind in zip(args, named, strict=False):
                if arg in slots and kind is not None:
                    agrees &= kinds.setdefault(arg, kind) == kind
        typed = {var: slot._replace(type=kinds.get(var)) for var, slot in slots.items()}
        (agreeing if agrees else clashing).append(typed)
    return agreeing or clashing[:1]


def _smoothing(value: Term) -> Smoothing:
    if value == "laplace":
        return Smoothing("uniform", 1.0)
    weight = value.args[0] if is_a(value, "m", 1) else 0.0 if value in ("none", "off") else value
    if not (isinstance(weight, float) and 0 <= weight <= 10**9):
        raise Unsupported(f"m_estimate must be m(M), laplace or none, not {show(value)[:40]}")
    return Smoothing("root", weight)


def _count(name: str, value: Term, most: int) -> int:
    if not (isinstance(value, float) and value.is_integer() and 0 <= value <= most):
        raise Unsupported(f"{name} must be an integer from 0 to {most}, not {show(value)}")
    return int(value)


class _ModeReader:
    """Turns the marked arguments of one mode into slots."""

    def __init__(self) -> None:
        self.slots: dict[Var, Slot] = {}
        self.names: dict[Variable, Var] = {}

    def literals(self, term: Term) -> Conjunction:
        if is_a(term, "#", 1):
            name, constants, term = _listed_constants(term.args[0])
            self.names[name] = self._slot(Slot("#", None, constants))
        literals = [to_literal(goal, self._argument) for goal in syntax.conjuncts(term)]
        if len(literals) > MAX_LITERALS or len(self.slots) > MAX_LITERALS:
            raise Unsupported(f"a mode has over {MAX_LITERALS} literals or variables")
        if sum(s.sign == "#" and s.constants is None for s in self.slots.values()) > 1:
            raise Unsupported("more than one # without a list is not supported")
        return tuple(literals)

    def _argument(self, term: Term) -> Argument:
        if term == "#":
            return self._slot(Slot("#", None))
        if is_a(term, "#", 1):
            if not is_a(term.args[0], syntax.LIST):
                raise Unsupported(NO_GENERATORS)
            return self._slot(Slot("#", None, tuple(map(syntax.ground, term.args[0].args))))
        sign = "-"
        if is_a(term, "+", 1) or is_a(term, "-", 1) or is_a(term, "+-", 1):
            sign, term = term.name, term.args[0]
            if not isinstance(term, Variable):
                raise Unsupported(f"{sign} must mark a variable, not {show(term)}")
        if not isinstance(term, Variable):
            return plain_argument(term)
        if term not in self.names:
            self.names[term] = self._slot(Slot(sign, None))
        return self.names[term]

    def _slot(self, slot: Slot) -> Var:
        var = Var(len(self.slots) + 1)
        self.slots[var] = slot
        return var
