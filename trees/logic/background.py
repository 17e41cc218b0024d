"""Non-recursive background rules, turned into facts once by the engine that answers tests."""

from __future__ import annotations

import graphlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from trees.logic.bindings import Bindings, JoinTooLargeError, solve
from trees.logic.literals import (
    COMPARISONS,
    EXAMPLE,
    Absent,
    Argument,
    Atom,
    Compare,
    Conjunction,
    Literal,
    Var,
    substitute,
    variables,
)
from trees.logic.stores import FactBase, Predicate
from trees.logic.syntax import Compound, Unsupported, Variable, ground, is_a, parts

MAX_NESTING = 100
MAX_ALTERNATIVES = 1000
MAX_LITERALS = 100
MACRO_VARIABLES = 10**9  # a macro's own variables are numbered from here
_SYNONYMS = {"==": "=", "=:=": "=", "\\==": "\\=", "=\\=": "\\="}


@contextmanager
def located(where: str) -> Iterator[None]:
    """Name the file and line in any refusal."""
    try:
        yield
    except (Unsupported, JoinTooLargeError) as error:
        raise ValueError(f"{where}: {str(error).removesuffix('.')}.") from None


class Rule(NamedTuple):
    """One alternative of a clause."""

    head: Atom
    body: Conjunction
    where: str


def predicate_of(atom: Atom | Absent) -> Predicate:
    """Return an atom's name and arity."""
    return atom.name, len(atom.args)


def calls(literals: Conjunction) -> list[Predicate]:
    """Return the predicates that some literals use."""
    return [predicate_of(each) for each in literals if isinstance(each, Atom | Absent)]


def to_literal(term: Any, argument: Callable[[Any], Argument]) -> Literal:
    """Return a goal as a literal, with ``argument`` applied to each of its arguments."""
    name, args = parts(term)
    if name in ("\\+", "not") and len(args) == 1:
        inner = to_literal(args[0], argument)
        if not isinstance(inner, Atom):
            raise Unsupported("negation (\\+) of anything but one predicate is not supported")
        return Absent(inner.name, inner.args)
    if name == "#":
        raise Unsupported("the constant generator #(...) is not supported; use # or #[...]")
    if name in ("is", "->", "!", ",", ";", ":", "findall", "aggregate", "setof", "bagof"):
        raise Unsupported(f"{name}/{len(args)} is not supported here")
    if _SYNONYMS.get(name, name) in COMPARISONS and len(args) == 2:
        return Compare(_SYNONYMS.get(name, name), tuple(map(argument, args)))
    return Atom(name, tuple(map(argument, args)))


def plain_argument(term: Any) -> str | float:
    """Return the constant in a rule or a mode."""
    if isinstance(term, Compound) and term.name != "[]":
        raise Unsupported(f"the nested term {term.name}/{len(term.args)} is not supported")
    return ground(term)


def to_rules(head: Any, body: Any, where: str) -> list[Rule]:
    """Return a rule for each alternative of a clause's body."""
    names: dict[Variable, Var] = {}

    def argument(term: Any) -> Argument:
        if isinstance(term, Variable):
            return names.setdefault(term, Var(len(names) + 2))  # 1 is kept for the model's key
        return plain_argument(term)

    atom = to_literal(head, argument)
    if not isinstance(atom, Atom):
        raise Unsupported("a rule cannot define a built-in predicate")
    return [
        Rule(atom, tuple(to_literal(goal, argument) for goal in goals), where)
        for goals in _alternatives(body)
    ]


def _alternatives(body: Any) -> list[list[Any]]:
    if not is_a(body, ";") and not is_a(body, ","):
        return [[] if body == "true" else [body]]
    found: list[list[Any]] = [] if body.name == ";" else [[]]
    for options in map(_alternatives, body.args):
        size = len(found) + len(options) if body.name == ";" else len(found) * len(options)
        if size > MAX_ALTERNATIVES:
            raise Unsupported(f"the rule has over {MAX_ALTERNATIVES} alternatives")
        found = found + options if body.name == ";" else [a + b for a in found for b in options]
        _check_length(max(found, key=len))
    return found


def _check_length(literals: Any) -> None:
    if len(literals) > MAX_LITERALS:
        raise Unsupported(f"a conjunction has over {MAX_LITERALS} literals")


def bound_after(literals: Conjunction, bound: set[Var]) -> set[Var] | None:
    """Return the variables that are bound at the end, or None if one is needed too early."""
    bound, negated = set(bound), set[Var]()
    for literal in literals:
        free = set(variables([literal])) - bound
        if isinstance(literal, Compare) and sum(a in free for a in literal.args) > (
            literal.op == "="
        ):
            return None
        if free & negated:
            return None
        (negated if isinstance(literal, Absent) else bound).update(free)
    return bound


@dataclass
class Background:
    """The rules, by the predicate that they define.

    A rule such as ``equals(X, X)`` has no finite set of facts. It becomes a macro, which is
    written out wherever it is used.
    """

    rules: dict[Predicate, list[Rule]] = field(default_factory=dict)
    macros: dict[Predicate, Rule] = field(default_factory=dict)

    def add(self, rules: list[Rule]) -> None:
        """Take in more rules."""
        for rule in rules:
            self.rules.setdefault(predicate_of(rule.head), []).append(rule)

    def order(self) -> list[Predicate]:
        """Return the defined predicates, each after those that it calls."""
        graph = {p: [c for r in rules for c in calls(r.body)] for p, rules in self.rules.items()}
        try:
            order = [p for p in graphlib.TopologicalSorter(graph).static_order() if p in graph]
        except graphlib.CycleError as error:
            name, arity = cycle = error.args[1][0]
            where = self.rules[cycle][-1].where
            raise ValueError(f"{where}: recursion, in {name}/{arity}, is not supported.") from None
        depths: dict[Predicate, int] = {}
        for p in order:
            depths[p] = 1 + max((depths.get(called, 0) for called in graph[p]), default=0)
            if depths[p] > MAX_NESTING:
                where = self.rules[p][0].where
                raise ValueError(f"{where}: rules are nested over {MAX_NESTING} deep.")
        return order

    def needed(self, wanted: list[Predicate]) -> set[Predicate]:
        """Return these predicates, and all that they rest on."""
        found = set(wanted)
        for p in reversed(self.order()):
            if p in found:
                found.update(called for rule in self.rules[p] for called in calls(rule.body))
        return found

    def add_keys(self, local: set[Predicate]) -> None:
        """Give a first argument, the model's key, to whatever rests on a model's own facts."""
        keyed = Background()
        for p in self.order():
            if any(local.intersection(calls(rule.body)) for rule in self.rules[p]):
                local.add(p)
            for head, body, where in self.rules[p]:
                if p in local:
                    head = replace(head, args=(Var(1), *head.args))
                    body = (Atom(MODEL, (Var(1),)), *with_keys(body, local, Var(1)))
                keyed.add([Rule(head, body, where)])
        self.rules = keyed.rules

    def expand(self, literals: Conjunction) -> Conjunction:
        """Write out the macros."""
        result: list[Literal] = []
        for literal in literals:
            if isinstance(literal, Atom) and predicate_of(literal) in self.macros:
                taken = max((v.number for v in variables([*literals, *result])), default=0)
                fresh = max(taken + 1, MACRO_VARIABLES)
                result += self._inlined(self.macros[predicate_of(literal)], literal, fresh)
            elif isinstance(literal, Absent) and predicate_of(literal) in self.macros:
                raise Unsupported(f"negation of the open rule {literal.name} is not supported")
            else:
                result.append(literal)
            _check_length(result)
        return tuple(result)

    def _inlined(self, macro: Rule, call: Atom, fresh: int) -> Conjunction:
        values: dict[Var, Argument] = {}
        equations: list[Literal] = []
        for formal, actual in zip(macro.head.args, call.args, strict=True):
            if isinstance(formal, Var) and formal not in values:
                values[formal] = actual
            else:
                known = values[formal] if isinstance(formal, Var) else formal
                equations.append(Compare("=", (known, actual)))
        own = {var: Var(fresh + i) for i, var in enumerate(variables(macro.body))}
        return (*equations, *substitute(macro.body, own | values))

    def derive(self, store: FactBase, needed: set[Predicate]) -> None:
        """Add the facts that follow for the needed predicates, and note the macros."""
        for p in (p for p in self.order() if p in needed):
            for head, body, where in self.rules[p]:
                with located(where):
                    self._derive(store, Rule(head, body, where))

    def check_defined(self, store: FactBase, p: Predicate) -> None:
        """Refuse Prolog's built-ins. Any other unknown predicate simply has no facts."""
        built_in = p[0] in BUILT_IN or not p[0][:1].isalpha()
        if built_in and p not in store.relations and p not in self.rules:
            raise Unsupported(f"the built-in {p[0]}/{p[1]} is not supported")

    def _derive(self, store: FactBase, rule: Rule) -> None:
        p = predicate_of(rule.head)
        for called in calls(rule.body):
            self.check_defined(store, called)
        body = self.expand(rule.body)
        bound = bound_after(body, set())
        if bound is None or not bound.issuperset(variables([rule.head])):
            if len(self.rules[p]) > 1 or p in store.relations:
                raise Unsupported(
                    f"{p[0]}/{p[1]} has several clauses or alternatives, and this one leaves a "
                    "variable unbound, which is not supported"
                )
            self.macros[p] = rule._replace(body=body)
            return
        start = np.zeros(1, dtype=np.int32)
        found = solve(store, Bindings(start, {EXAMPLE: start}), body)
        facts = np.empty((len(found), p[1]), dtype=np.int32)
        for i, arg in enumerate(rule.head.args):
            facts[:, i] = found.columns[arg] if isinstance(arg, Var) else store.codes[arg]
        facts = np.vstack([store.relation(p), facts])
        first = np.unique(facts, axis=0, return_index=True)[1] if p[1] else np.arange(len(facts))
        store.relations[p] = facts[np.sort(first)]


MODEL = "$model"  # holds each model's key
BUILT_IN = {
    "member", "memberchk", "append", "length", "nth0", "nth1", "between", "succ", "plus", "call",
    "once", "forall", "assert", "asserta", "assertz", "retract", "var", "nonvar", "number",
    "integer", "float", "atomic", "atom_length", "atom_codes", "atom_chars", "atom_concat",
    "sub_atom", "functor", "arg", "sort", "msort", "reverse", "last", "select", "sum_list",
    "sumlist", "max_list", "min_list", "write", "writeln", "print", "nl", "dif", "compare",
    "ground", "is_list", "aggregate_all", "discretized",
}  # fmt: skip


def with_keys(literals: Conjunction, local: set[Predicate], key: Var) -> Conjunction:
    """Put the key in front of the arguments of each local predicate."""
    return tuple(
        replace(each, args=(key, *each.args))
        if isinstance(each, Atom | Absent) and predicate_of(each) in local
        else each
        for each in literals
    )
