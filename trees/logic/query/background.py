"""Non-recursive background rules, turned into facts once by the engine that answers tests."""

import graphlib
from collections.abc import Sized
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from trees.logic.language import literals as lang
from trees.logic.query.bindings import Bindings
from trees.logic.query.errors import Unsupported, located
from trees.logic.query.factbase import FactBase
from trees.logic.query.factbase_solver import solve

MAX_NESTING = 100
MAX_LITERALS = 100
MACRO_VARIABLES = 10**9  # a macro's own variables are numbered from here
MODEL = "$model"  # holds each model's key
BUILT_IN = {
    "member", "memberchk", "append", "length", "nth0", "nth1", "between", "succ", "plus", "call",
    "once", "forall", "assert", "asserta", "assertz", "retract", "var", "nonvar", "number",
    "integer", "float", "atomic", "atom_length", "atom_codes", "atom_chars", "atom_concat",
    "sub_atom", "functor", "arg", "sort", "msort", "reverse", "last", "select", "sum_list",
    "sumlist", "max_list", "min_list", "write", "writeln", "print", "nl", "dif", "compare",
    "ground", "is_list", "aggregate_all", "discretized", "threshold",
}  # fmt: skip


class BackgroundRule(NamedTuple):
    """One alternative of a clause."""

    head: lang.Atom
    body: lang.Conjunction
    where: str


def check_length(literals: Sized) -> None:
    """Refuse a conjunction that is too long to solve."""
    if len(literals) > MAX_LITERALS:
        raise Unsupported(f"a conjunction has over {MAX_LITERALS} literals")


@dataclass
class Background:
    """The rules, by the predicate that they define.

    A rule such as ``equals(X, X)`` has no finite set of facts. It becomes a macro, which is
    written out wherever it is used. ``faults`` say why a predicate's rules could not be read.
    """

    rules: dict[lang.Predicate, list[BackgroundRule]] = field(default_factory=dict)
    macros: dict[lang.Predicate, BackgroundRule] = field(default_factory=dict)
    faults: dict[lang.Predicate, str] = field(default_factory=dict)

    def add(self, rules: list[BackgroundRule]) -> None:
        """Take in more rules."""
        for rule in rules:
            self.rules.setdefault(rule.head.predicate, []).append(rule)

    def keep_only(self, wanted: list[lang.Predicate]) -> None:
        """Forget the rules that these predicates do not rest on, and refuse a fault in the rest."""
        reached, pending = set(wanted), list(wanted)
        while pending:
            p = pending.pop()
            if p in self.faults:
                raise ValueError(self.faults[p])
            if p in self.rules:
                pending += [called for called in self.called_by(p) if called not in reached]
                reached.update(self.called_by(p))
        self.rules = {p: rules for p, rules in self.rules.items() if p in reached}

    def called_by(self, p: lang.Predicate) -> list[lang.Predicate]:
        """Return the predicates in the bodies of a predicate's rules."""
        return [called for rule in self.rules[p] for called in lang.calls(rule.body)]

    def order(self) -> list[lang.Predicate]:
        """Return the defined predicates, each after those that it calls."""
        graph = {p: self.called_by(p) for p in self.rules}
        try:
            order = [p for p in graphlib.TopologicalSorter(graph).static_order() if p in graph]
        except graphlib.CycleError as error:
            name, arity = cycle = error.args[1][0]
            where = self.rules[cycle][-1].where
            raise ValueError(f"{where}: recursion, in {name}/{arity}, is not supported.") from None
        depths: dict[lang.Predicate, int] = {}
        for p in order:
            depths[p] = 1 + max((depths.get(called, 0) for called in graph[p]), default=0)
            if depths[p] > MAX_NESTING:
                where = self.rules[p][0].where
                raise ValueError(f"{where}: rules are nested over {MAX_NESTING} deep.")
        return order

    def needed(self, wanted: list[lang.Predicate]) -> set[lang.Predicate]:
        """Return these predicates, and all that they rest on."""
        found = set(wanted)
        for p in reversed(self.order()):
            if p in found:
                found.update(self.called_by(p))
        return found

    def add_keys(self, local: set[lang.Predicate]) -> None:
        """Give a first argument, the model's key, to whatever rests on a model's own facts."""
        keyed = Background()
        for p in self.order():
            if local.intersection(self.called_by(p)):
                local.add(p)
            for head, body, where in self.rules[p]:
                if p in local:
                    head = replace(head, args=(lang.Var(1), *head.args))
                    body = (lang.Atom(MODEL, (lang.Var(1),)), *with_keys(body, local, lang.Var(1)))
                keyed.add([BackgroundRule(head, body, where)])
        self.rules = keyed.rules

    def expand(self, literals: lang.Conjunction) -> lang.Conjunction:
        """Write out the macros."""
        result: list[lang.Literal] = []
        for literal in literals:
            if isinstance(literal, lang.Atom) and literal.predicate in self.macros:
                taken = max((v.number for v in lang.variables([*literals, *result])), default=0)
                fresh = max(taken + 1, MACRO_VARIABLES)
                result += self._inlined(self.macros[literal.predicate], literal, fresh)
            elif isinstance(literal, lang.Absent) and literal.predicate in self.macros:
                raise Unsupported(f"negation of the open rule {literal.name} is not supported")
            else:
                result.append(literal)
            check_length(result)
        return tuple(result)

    def _inlined(self, macro: BackgroundRule, call: lang.Atom, fresh: int) -> lang.Conjunction:
        values: dict[lang.Var, lang.Argument] = {}
        equations: list[lang.Literal] = []
        for formal, actual in zip(macro.head.args, call.args, strict=True):
            if isinstance(formal, lang.Var) and formal not in values:
                values[formal] = actual
            else:
                known = values[formal] if isinstance(formal, lang.Var) else formal
                equations.append(lang.Compare("=", (known, actual)))
        own = {var: lang.Var(fresh + i) for i, var in enumerate(lang.variables(macro.body))}
        return (*equations, *lang.substitute(macro.body, own | values))

    def derive(self, store: FactBase, needed: set[lang.Predicate]) -> None:
        """Add the facts that follow for the needed predicates, and note the macros."""
        for p in (p for p in self.order() if p in needed):
            for rule in self.rules[p]:
                with located(rule.where):
                    self._derive(store, rule)

    def check_defined(self, store: FactBase, p: lang.Predicate) -> None:
        """Refuse Prolog's built-ins. Any other unknown predicate simply has no facts."""
        built_in = p[0] in BUILT_IN or not p[0][:1].isalpha()
        if built_in and p not in store.relations and p not in self.rules:
            raise Unsupported(f"the built-in {p[0]}/{p[1]} is not supported")

    def _derive(self, store: FactBase, rule: BackgroundRule) -> None:
        p = rule.head.predicate
        for called in lang.calls(rule.body):
            self.check_defined(store, called)
        body = self.expand(rule.body)
        bound = lang.bound_after(body, set())
        if bound is None or not bound.issuperset(lang.variables([rule.head])):
            if len(self.rules[p]) > 1 or p in store.relations:
                raise Unsupported(
                    f"{p[0]}/{p[1]} has several clauses or alternatives, and this one leaves a "
                    "variable unbound, which is not supported"
                )
            self.macros[p] = rule._replace(body=body)
            return
        start = np.zeros(1, dtype=np.int32)
        found = solve(store, Bindings(start, {lang.EXAMPLE: start}), body)
        facts = np.empty((len(found), p[1]), dtype=np.int32)
        for i, arg in enumerate(rule.head.args):
            facts[:, i] = found.columns[arg] if isinstance(arg, lang.Var) else store.codes[arg]
        facts = np.vstack([store.relation(p), facts])
        first = np.unique(facts, axis=0, return_index=True)[1] if p[1] else np.arange(len(facts))
        store.relations[p] = facts[np.sort(first)]


def with_keys(
    literals: lang.Conjunction, local: set[lang.Predicate], key: lang.Var
) -> lang.Conjunction:
    """Put the key in front of the arguments of each local predicate."""
    return tuple(
        replace(each, args=(key, *each.args))
        if isinstance(each, lang.Call) and each.predicate in local
        else each
        for each in literals
    )
