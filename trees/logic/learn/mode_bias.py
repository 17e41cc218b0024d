"""The language of an ACE settings file: typed modes, constants and lookahead."""

import itertools
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from trees.logic.language import literals as lang
from trees.logic.language.aggregates import summarise
from trees.logic.language.literals import Argument, Conjunction, Var, substitute, variables
from trees.logic.language.modes import Mode, Slot
from trees.logic.learn import families
from trees.logic.learn.families import Bias, Family, Feature, FeatureBlock, PathContext, holds
from trees.logic.query.background import MACRO_VARIABLES, MODEL, Background
from trees.logic.query.factbase import FactBase
from trees.logic.query.factbase_solver import solve
from trees.logic.query.paths import SolvedPath

MAX_FAMILIES = 20_000
OPEN = Var(-(10**9))  # the constant that is left open, in which a family's tests differ


class Refinement(NamedTuple):
    """Literals to add. A lookahead may follow ``last``, and ``open_slot`` describes ``OPEN``."""

    literals: Conjunction
    last: Conjunction
    types: dict[Var, Hashable]
    open_slot: Slot | None


NOTHING = Refinement((), (), {}, None)


@dataclass(frozen=True)
class ModeBias(Bias):
    """Offers each way to fill a mode from the path's variables, alone and with its lookaheads.

    ``root`` holds before any test does, so it begins each test that has no successful one above it.
    """

    modes: tuple[Mode, ...]
    lookaheads: tuple[Mode, ...]
    max_lookahead: int
    background: Background
    root: Mode
    exhaustive_lookahead: int

    def families(self, context: PathContext) -> list[Family]:
        """Return the candidates, shortest first, so that a lookahead must gain something."""
        known = {var: kind for var, kind in context.types.items() if var in context.path.parts}
        start = NOTHING if context.modes else next(fillings(self.root, {}, NOTHING, known))
        level = _capped(
            (number, step)
            for number in self.allowed_after(context.modes)
            for step in fillings(self.modes[number], {}, start, known)
        )
        candidates = list(level)
        for depth in range(max(self.max_lookahead, self.exhaustive_lookahead)):
            level = _capped(
                (number, longer)
                for number, step in level
                for longer in self._ahead(
                    step, depth, known | start.types, (*context.modes, number)
                )
            )
            candidates += level
        found = (self._family(context.path, number, step) for number, step in candidates)
        return [family for family in found if family]

    def allowed_after(self, used: Sequence[int]) -> list[int]:
        """Return the numbers of the modes that a path has not yet used as often as it may."""
        return [number for number, mode in enumerate(self.modes) if used.count(number) < mode.limit]

    def _ahead(
        self, step: Refinement, depth: int, known: dict[Var, Hashable], used: Sequence[int]
    ) -> Iterator[Refinement]:
        """Yield a step with each declared lookahead, and then with each mode that may follow it."""
        inputs: set[Argument] = set()
        if depth < self.exhaustive_lookahead:
            inputs.update(step.types.keys() - known.keys())
        for mode in self.lookaheads if depth < self.max_lookahead else ():
            if (values := match(mode.trigger, step.last)) is None:
                continue
            if mode.literals:
                yield from fillings(mode, values, step, known)
            else:
                inputs.update(values[var] for var in mode.slots if values[var] != OPEN)
        for number in self.allowed_after(used) if inputs else ():
            for longer in fillings(self.modes[number], {}, step, known):
                if inputs.intersection(variables(longer.last)) and longer.last != step.last:
                    yield longer

    def _family(self, path: SolvedPath, mode: int, step: Refinement) -> Family | None:
        """Families within one part of the path are answered once, for all nodes below."""
        parts = path.touched(variables(step.literals)) or [path.parts[lang.EXAMPLE]]
        key = mode, step.literals, step.open_slot
        if len(parts) == 1 and key in parts[0].cache:
            return parts[0].cache[key]
        body = self.background.expand(step.literals)
        if lang.bound_after(body, {*path.parts, OPEN}) is None:
            return None
        own = [var for var in variables(body) if var.number >= MACRO_VARIABLES]
        names = {var: Var(-1000 - i) for i, var in enumerate(own)}
        body, types = substitute(body, names), step.types | dict.fromkeys(names.values())
        features = partial(_features, path, body, step.open_slot)
        if len(parts) > 1:
            return Family(lambda examples: FeatureBlock(features(examples), examples), types, mode)
        examples = parts[0].examples
        family = Family(families.once(partial(features, examples), examples), types, mode)
        return parts[0].cache.setdefault(key, family)


def _capped(candidates: Iterator[tuple[int, Refinement]]) -> list[tuple[int, Refinement]]:
    found = list(itertools.islice(candidates, MAX_FAMILIES + 1))
    if len(found) > MAX_FAMILIES:
        raise ValueError(
            f"The modes give over {MAX_FAMILIES:,} candidates at one node. Declare types, limit "
            "the modes with rmode(N: ...), or lower max_lookahead or max_depth."
        )
    return found


def match(pattern: Conjunction, literals: Conjunction) -> dict[Var, Argument] | None:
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


def fillings(
    mode: Mode, given: dict[Var, Argument], start: Refinement, known: dict[Var, Hashable]
) -> Iterator[Refinement]:
    """Yield ``start`` followed by each filling of the slots of a mode that are not ``given``."""
    scope = known | start.types
    shared = {var: v for var, v in given.items() if var in mode.slots and isinstance(v, Var)}
    for slots in (mode.slots, *mode.other_typings):
        kinds = [(slots[var].type, scope.get(v)) for var, v in shared.items()]
        if not mode.other_typings or all(None in pair or pair[0] == pair[1] for pair in kinds):
            yield from _filled(mode._replace(slots=slots), given, start, scope)


def _filled(
    mode: Mode, given: dict[Var, Argument], start: Refinement, scope: dict[Var, Hashable]
) -> Iterator[Refinement]:
    slots = {var: slot for var, slot in mode.slots.items() if var not in given}
    constants = [var for var, slot in slots.items() if slot.sign == "#"]
    opened = max(reversed(constants), key=lambda var: slots[var].constants is None, default=None)
    starts = [start]
    if opened and start.open_slot:  # only one constant can be left open; the other is listed
        if start.open_slot.constants is not None:
            fixed = (substitute(start.literals, {OPEN: c}) for c in start.open_slot.constants)
            starts = [start._replace(literals=literals, open_slot=None) for literals in fixed]
        elif slots[opened].constants is None:
            raise ValueError("A lookahead and its mode cannot both have a # without a list.")
        else:
            opened = None
    options = [[OPEN] if var == opened else _options(slot, scope) for var, slot in slots.items()]
    for i, before in enumerate(starts):
        listed = before.open_slot is None and start.open_slot and start.open_slot.constants
        shared = {v: listed[i] if listed and a == OPEN else a for v, a in given.items()}
        for choice in itertools.product(*options):
            types, values = dict(before.types), dict(shared)
            for (var, slot), value in zip(slots.items(), choice, strict=True):
                if value is None:
                    value = Var(-1 - len(types))
                    types[value] = slot.type
                values[var] = value
            added = substitute(mode.literals, values)
            open_slot = slots[opened] if opened else before.open_slot
            yield Refinement(before.literals + added, added, types, open_slot)


def _options(slot: Slot, scope: dict[Var, Hashable]) -> list[Argument | None]:
    """None stands for a new variable."""
    if slot.sign == "#":
        return list(slot.constants or ())
    fitting = [v for v, kind in scope.items() if kind is None or slot.type in (None, kind)]
    fitting = [v for v in fitting if scope[v] != MODEL]  # a model's key is ours, not the user's
    return [*(fitting if "+" in slot.sign else []), *([None] if "-" in slot.sign else [])]


def _features(
    path: SolvedPath, body: Conjunction, slot: Slot | None, examples: np.ndarray
) -> list[Feature]:
    start, n = path.product(variables(body), examples, narrow=True), len(examples)
    start, store = start.project(variables(body)), cast(FactBase, path.store)

    def solved(literals: Conjunction) -> tuple[np.ndarray, dict[Var, np.ndarray]]:
        found = solve(store, start, literals)
        return np.searchsorted(examples, found.example), found.columns

    def tested(literals: Conjunction) -> Feature:
        owner, _ = solved(literals)
        return holds(np.bincount(owner, minlength=n), literals)

    if slot is None or OPEN not in variables(body):
        return [tested(body)]
    use = next(each for each in body if OPEN in variables([each]))
    rest = tuple(each for each in body if each is not use)
    # Where it can, the query itself finds the constants.
    binds = isinstance(use, lang.Atom) or (isinstance(use, lang.Compare) and use.op == "=")
    if binds and lang.bound_after(body, set(start.columns)) is not None:
        owner, columns = solved(body)
        found = _by_constant(store, owner, columns[OPEN], slot, n)
        return [holds(flags, substitute(body, {OPEN: c})) for c, flags in found]
    if slot.constants is not None:
        return [tested(substitute(body, {OPEN: c})) for c in slot.constants]
    others = [var for var in variables([use]) if var != OPEN]
    op = use.op if isinstance(use, lang.Compare) else ""
    if op not in lang.ORDERINGS or not others or OPEN in variables(rest):
        raise ValueError("A # without a list must be in a predicate, or be compared to a variable.")
    owner, columns = solved(rest)
    above = op.startswith(">") == (cast(lang.Compare, use).args[1] == OPEN)
    values = store.numbers[columns[others[0]]]

    def test(above: bool, threshold: float) -> Conjunction:
        return (*rest, lang.Compare(">" if above else "=<", (others[0], threshold)))

    extreme = summarise("max" if above else "min", owner, values, n)
    return [Feature(extreme, families.ABOVE if above else families.BELOW, test)]


def _by_constant(
    store: FactBase, owner: np.ndarray, codes: np.ndarray, slot: Slot, n: int
) -> Iterator[tuple[lang.Constant, np.ndarray]]:
    if slot.constants is None:
        for code, counts in families.counts_by_constant(owner, codes, n):
            yield store.constants[code], counts
    else:
        present = set(np.unique(codes).tolist())
        for constant in slot.constants:
            if store.codes[constant] in present:
                yield constant, np.bincount(owner[codes == store.codes[constant]], minlength=n)
