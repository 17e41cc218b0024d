"""The language of an ACE settings file: typed modes, constants and lookahead."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from trees.logic import families
from trees.logic.background import MACRO_VARIABLES, MODEL, Background, bound_after
from trees.logic.bindings import solve, summarise
from trees.logic.families import Block, Context, Family, Feature, holds
from trees.logic.literals import (
    EXAMPLE,
    ORDERINGS,
    Argument,
    Atom,
    Compare,
    Conjunction,
    Constant,
    Var,
    substitute,
    variables,
)
from trees.logic.paths import Path

MAX_FAMILIES = 20_000
HOLE = Var(-(10**9))  # stands for the constant in which a family's tests differ


class Slot(NamedTuple):
    """A variable of a mode. ``sign`` is +, -, +- or #; a # with no ``constants`` takes any."""

    sign: str
    type: str | None
    constants: tuple[Constant, ...] | None = None


class Mode(NamedTuple):
    """Literals with slots to fill. A lookahead has the ``trigger`` that it may follow."""

    literals: Conjunction
    slots: dict[Var, Slot]
    limit: float = np.inf
    trigger: Conjunction = ()


class _Draft(NamedTuple):
    """A candidate. ``last`` is what a lookahead may follow, and ``hole`` describes ``HOLE``."""

    literals: Conjunction
    last: Conjunction
    types: dict[Var, Any]
    hole: Slot | None


@dataclass(frozen=True)
class ModeBias:
    """Offers each way to fill a mode from the path's variables, alone and with its lookaheads."""

    head: str
    root_type: Any
    modes: tuple[Mode, ...]
    lookaheads: tuple[Mode, ...]
    max_lookahead: int
    background: Background
    criterion: str
    min_leaf_weight: float

    def families(self, context: Context) -> list[Family]:
        """Return the candidates, shortest first, so that a lookahead must gain something."""
        known = {var: kind for var, kind in context.types.items() if var in context.path.parts}
        level = _capped(
            (number, draft)
            for number, mode in enumerate(self.modes)
            if context.modes.count(number) < mode.limit
            for draft in _filled(mode, {}, _Draft((), (), {}, None), known)
        )
        drafts = list(level)
        for _ in range(self.max_lookahead):
            level = _capped((n, more) for n, draft in level for more in self._ahead(draft, known))
            drafts += level
        found = (self._family(context.path, number, draft) for number, draft in drafts)
        return [family for family in found if family]

    def _ahead(self, draft: _Draft, known: dict[Var, Any]) -> Iterator[_Draft]:
        for mode in self.lookaheads:
            if (values := _match(mode.trigger, draft.last)) is not None:
                yield from _filled(mode, values, draft, known)

    def _family(self, path: Path, mode: int, draft: _Draft) -> Family | None:
        """Families within one part of the path are answered once, for all nodes below."""
        parts = path.touched(variables(draft.literals)) or [path.parts[EXAMPLE]]
        key = mode, draft.literals, draft.hole
        if len(parts) == 1 and key in parts[0].memo:
            return parts[0].memo[key]
        body = self.background.expand(draft.literals)
        if bound_after(body, {*path.parts, HOLE}) is None:
            return None
        own = [var for var in variables(body) if var.number >= MACRO_VARIABLES]
        names = {var: Var(-1000 - i) for i, var in enumerate(own)}
        body, types = substitute(body, names), draft.types | dict.fromkeys(names.values())
        answer: Any = partial(_answer, path, body, draft.hole)
        if len(parts) > 1:
            return Family(answer, types, mode)
        family = Family(families.once(partial(answer, parts[0].examples)), types, mode)
        return parts[0].memo.setdefault(key, family)


def _capped(drafts: Iterator[tuple[int, _Draft]]) -> list[tuple[int, _Draft]]:
    found = list(itertools.islice(drafts, MAX_FAMILIES + 1))
    if len(found) > MAX_FAMILIES:
        raise ValueError(
            f"The modes give over {MAX_FAMILIES:,} candidates at one node. Declare types, limit "
            "the modes with rmode(N: ...), or lower max_lookahead or max_depth."
        )
    return found


def _match(pattern: Conjunction, literals: Conjunction) -> dict[Var, Argument] | None:
    """Return the values that make a pattern equal to the last of some literals."""
    values: dict[Var, Argument] = {}
    if len(pattern) > len(literals):
        return None
    tail = literals[-len(pattern) :]
    for general, specific in zip(pattern, tail, strict=True):
        for a, b in zip(getattr(general, "args", ()), getattr(specific, "args", ()), strict=False):
            if isinstance(a, Var):
                values.setdefault(a, b)
    return values if substitute(pattern, values) == tail else None


def _filled(
    mode: Mode, given: dict[Var, Argument], start: _Draft, known: dict[Var, Any]
) -> Iterator[_Draft]:
    """Yield ``start`` followed by each filling of a mode's open slots."""
    slots = {var: slot for var, slot in mode.slots.items() if var not in given}
    holes = [var for var, slot in slots.items() if slot.sign == "#"]
    hole = max(reversed(holes), key=lambda var: slots[var].constants is None, default=None)
    starts = [start]
    if hole and start.hole:  # only one constant can be left open; the other is listed
        if start.hole.constants is not None:
            fixed = (substitute(start.literals, {HOLE: c}) for c in start.hole.constants)
            starts = [start._replace(literals=literals, hole=None) for literals in fixed]
        elif slots[hole].constants is None:
            raise ValueError("A lookahead and its mode cannot both have a # without a list.")
        else:
            hole = None
    scope = known | start.types
    options = [[HOLE] if var == hole else _options(slot, scope) for var, slot in slots.items()]
    for i, before in enumerate(starts):
        fixed_hole = before.hole is None and start.hole and start.hole.constants
        shared = {v: fixed_hole[i] if fixed_hole and a == HOLE else a for v, a in given.items()}
        for choice in itertools.product(*options):
            types, values = dict(before.types), dict(shared)
            for (var, slot), value in zip(slots.items(), choice, strict=True):
                if value is None:
                    value = Var(-1 - len(types))
                    types[value] = slot.type
                values[var] = value
            added = substitute(mode.literals, values)
            yield _Draft(
                before.literals + added, added, types, slots[hole] if hole else before.hole
            )


def _options(slot: Slot, scope: dict[Var, Any]) -> list[Any]:
    """None stands for a new variable."""
    if slot.sign == "#":
        return list(slot.constants or ())
    fitting = [v for v, kind in scope.items() if kind is None or slot.type in (None, kind)]
    fitting = [v for v in fitting if scope[v] != MODEL]  # a model's key is ours, not the user's
    return [*(fitting if "+" in slot.sign else []), *([None] if "-" in slot.sign else [])]


def _answer(path: Path, body: Conjunction, hole: Slot | None, examples: np.ndarray) -> Block:
    start, n = path.product(variables(body), examples, narrow=True), len(examples)
    start = start.project(variables(body))

    def solved(literals: Conjunction) -> tuple[np.ndarray, dict[Var, np.ndarray]]:
        found = solve(path.store, start, literals)
        return np.searchsorted(examples, found.example), found.columns

    def tested(literals: Conjunction) -> Feature:
        return holds(np.bincount(solved(literals)[0], minlength=n), literals)

    if hole is None or HOLE not in variables(body):
        return Block([tested(body)], examples)
    use = next(each for each in body if HOLE in variables([each]))
    rest = tuple(each for each in body if each is not use)
    binds = isinstance(use, Atom) or (isinstance(use, Compare) and use.op == "=")
    if binds and bound_after(body, set(start.columns)) is not None:  # the query finds the constants
        owner, columns = solved(body)
        found = _by_constant(path.store, owner, columns[HOLE], hole, n)
        return Block([holds(flags, substitute(body, {HOLE: c})) for c, flags in found], examples)
    if hole.constants is not None:
        return Block([tested(substitute(body, {HOLE: c})) for c in hole.constants], examples)
    others = [var for var in variables([use]) if var != HOLE]
    if not (isinstance(use, Compare) and use.op in ORDERINGS and others) or HOLE in variables(rest):
        raise ValueError("A # without a list must be in a predicate, or be compared to a variable.")
    owner, columns = solved(rest)
    above = use.op.startswith(">") == (use.args[1] == HOLE)
    values = path.store.numbers[columns[others[0]]]

    def test(above: bool, threshold: float) -> Conjunction:
        return (*rest, Compare(">" if above else "=<", (others[0], threshold)))

    extreme = summarise("max" if above else "min", owner, values, n)
    return Block([Feature(extreme, families.ABOVE if above else families.BELOW, test)], examples)


def _by_constant(
    store: Any, owner: np.ndarray, codes: np.ndarray, hole: Slot, n: int
) -> Iterator[tuple[Constant, np.ndarray]]:
    if hole.constants is None:
        for code, counts in families.counts_by_constant(owner, codes, n):
            yield store.constants[code], counts
    else:
        present = set(np.unique(codes).tolist())
        for constant in hole.constants:
            if store.codes[constant] in present:
                yield constant, np.bincount(owner[codes == store.codes[constant]], minlength=n)
