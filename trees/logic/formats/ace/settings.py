"""An ACE settings (.s) file."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from trees.logic.formats.ace import syntax
from trees.logic.formats.ace.clauses import NO_GENERATORS, plain_argument, to_literal
from trees.logic.formats.ace.syntax import Clause, Compound, Term, Variable, functor, is_a, show
from trees.logic.language.literals import Argument, Conjunction, Constant, Predicate, Var
from trees.logic.language.modes import Mode, Slot
from trees.logic.query.background import MAX_LITERALS
from trees.logic.query.errors import Unsupported, located

MAX_LOOKAHEAD = 5
# These steer ACE's speed, its output or its other learners, and leave the tree as it is.
IGNORED = {
    "load", "talking", "use_packs", "resume", "output_options", "minfreq", "granularity", "huge",
    "outerloop", "random_seed", "write_predictions", "report_timings", "execute",
}  # fmt: skip
# These are read only with the value that means what we do.
FIXED = {
    "sampling_strategy": "none",
    "tilde_mode": "classify",
    "pruning": "c45",
    "confidence_level": 0.25,
    "accuracy": 1.0,
    "discretization": "none",
    "multiscore": "off",
}
_CHOICES = {"heuristic": ("gain", "gainratio"), "typed_language": ("yes", "no")}


class Predict(NamedTuple):
    """The predicate that gives the labels, the position of its key, and the key's type."""

    name: str
    key_position: int
    key_type: str


@dataclass
class AceSettings:
    """What a settings file says. Modes come with the place where they were written."""

    classes: list[Constant] = field(default_factory=list)
    predict: Predict | None = None
    values: dict[str, Any] = field(default_factory=dict)
    types: dict[Predicate, tuple[str | None, ...]] = field(default_factory=dict)
    modes: list[tuple[Mode, str]] = field(default_factory=list)
    lookaheads: list[tuple[Mode, str]] = field(default_factory=list)

    @classmethod
    def of(cls, clauses: list[Clause]) -> Self:
        """Interpret the clauses; modes come last, since they need the types."""
        settings = cls()
        late = ("rmode", "lookahead")
        for term, where in sorted(clauses, key=lambda c: getattr(c.term, "name", "") in late):
            with located(where):
                settings._take(term, where)
        return settings

    @property
    def typed(self) -> bool:
        """Whether variables are shared only between arguments of one type."""
        return self.values.get("typed_language") == "yes"

    def _take(self, term: Term, where: str) -> None:
        name, args = functor(term)
        if name in IGNORED:
            return
        if name == "lookahead" and len(args) == 2:
            self.lookaheads.append((self._mode(args[1], trigger=args[0]), where))
        elif len(args) != 1:
            raise Unsupported(f"the setting {name}/{len(args)} is not supported")
        elif name == "rmode":
            limit, body = args[0].args if is_a(args[0], ":", 2) else (None, args[0])
            most = np.inf if limit is None else _count("rmode's limit", limit, 10**9)
            self.modes.append((self._mode(body)._replace(limit=most), where))
        elif name == "type":
            predicate, kinds = functor(args[0])
            if (predicate, len(kinds)) in self.types:
                raise Unsupported(f"a second type for {predicate}/{len(kinds)} is not supported")
            named = (None if isinstance(kind, Variable) else show(kind) for kind in kinds)
            self.types[predicate, len(kinds)] = tuple(named)
        elif name == "classes" and is_a(args[0], syntax.LIST):
            self.classes = [syntax.ground(label) for label in args[0].args]
        elif name == "predict":
            predicate, marked = functor(args[0])
            signs = [arg.name if isinstance(arg, Compound) else "" for arg in marked]
            if sorted(signs) != ["+", "-"]:
                raise Unsupported("predict/1 is supported with one +key and one -class argument")
            _, key = functor(marked[signs.index("+")])
            self.predict = Predict(predicate, signs.index("+"), show(key[0]))
        else:
            self._take_value(name, args[0])

    def _take_value(self, name: str, value: Term) -> None:
        if name in ("minimal_cases", "max_lookahead"):
            self.values[name] = _count(name, value, MAX_LOOKAHEAD if "look" in name else 10**9)
        elif value in _CHOICES.get(name, ()) or FIXED.get(name) == value:
            self.values[name] = value
        else:
            raise Unsupported(f"the setting {name}({show(value)[:40]}) is not supported")

    def _mode(self, body: Term, trigger: Term | None = None) -> Mode:
        reader = _ModeReader(self.types if self.typed else {})
        pattern = () if trigger is None else reader.literals(trigger)
        return Mode(reader.literals(body), reader.slots, trigger=pattern)


def _count(name: str, value: Term, most: int) -> int:
    if not (isinstance(value, float) and value.is_integer() and 0 <= value <= most):
        raise Unsupported(f"{name} must be an integer from 0 to {most}, not {show(value)}")
    return int(value)


class _ModeReader:
    """Turns the marked arguments of one mode into slots."""

    def __init__(self, types: dict[Predicate, tuple[str | None, ...]]) -> None:
        self.types = types
        self.slots: dict[Var, Slot] = {}
        self.names: dict[Variable, Var] = {}

    def literals(self, term: Term) -> Conjunction:
        literals: list[Any] = [to_literal(goal, self._argument) for goal in syntax.conjuncts(term)]
        if len(literals) > MAX_LITERALS or len(self.slots) > MAX_LITERALS:
            raise Unsupported(f"a mode has over {MAX_LITERALS} literals or variables")
        for literal in literals:
            name = getattr(literal, "name", None) or getattr(literal, "op", "")
            kinds = self.types.get((name, len(literal.args)), ())
            for arg, kind in zip(literal.args, kinds, strict=False):
                if arg in self.slots and self.slots[arg].type is None:
                    self.slots[arg] = self.slots[arg]._replace(type=kind)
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
