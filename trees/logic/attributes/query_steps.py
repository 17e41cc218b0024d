"""The steps by which the modes let a conjunction grow, with constants taken from the facts."""

from collections.abc import Hashable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from trees.logic.language import literals as lang
from trees.logic.language.literals import EXAMPLE, Conjunction, Constant, Var, substitute, variables
from trees.logic.language.modes import Mode, Slot
from trees.logic.learn.mode_bias import NOTHING, OPEN, ModeBias, Refinement, fillings, match
from trees.logic.query.bindings import Bindings
from trees.logic.query.errors import JoinTooLargeError
from trees.logic.query.factbase import FactBase
from trees.logic.query.factbase_solver import solve

ROOT = -1  # in place of the number of a mode
MAX_CONSTANTS = 24
QUANTILES = (0.5, 0.25, 0.75, 0.1, 0.9)
N_SOLVED_KEPT = 32
LEAST_SERIAL_NUMBERS = 20


class Step(NamedTuple):
    """One filling of a mode. Lookaheads are numbered after the modes.

    ``written`` has the mode's own predicates, and ``body`` has their open rules written out. Both
    hold ``OPEN`` where the ``constant`` goes. ``depth`` counts the lookaheads in a row.
    """

    mode: int
    depth: int
    written: Conjunction
    body: Conjunction
    types: tuple[tuple[Var, Hashable], ...]  # of its new variables
    slot: Slot | None
    constant: Constant | None = None

    def filled(self, literals: Conjunction) -> Conjunction:
        """Return ``written`` or ``body`` with the constant."""
        return literals if self.constant is None else substitute(literals, {OPEN: self.constant})


Steps = tuple[Step, ...]


def literals_of(steps: Steps) -> Conjunction:
    """Return the conjunction that some steps make."""
    return tuple(literal for step in steps for literal in step.filled(step.body))


def new_variables(steps: Steps) -> dict[Var, Hashable]:
    """Return the variables that some steps introduce, with their types."""
    return {var: kind for step in steps for var, kind in step.types}


class Refiner:
    """Lists and solves the steps that may follow others, for some examples. It sees no label.

    Steps begin with ``root``, which has no literals unless the settings give some. A conjunction
    with more than ``limit`` solutions is given up.
    """

    def __init__(self, store: FactBase, codes: np.ndarray, bias: ModeBias, limit: float) -> None:
        self.store, self.codes, self.bias, self.limit = store, codes, bias, limit
        self.root: Steps = (self._step((), ROOT, 0, next(fillings(bias.root, {}, NOTHING, {}))),)
        self.solutions = lru_cache(N_SOLVED_KEPT)(self._solutions)

    def _solutions(self, steps: Steps) -> Bindings | None:
        """Return the solutions of some steps, or None if they are too many."""
        if not steps:
            return Bindings.start(self.codes, np.arange(len(self.codes), dtype=np.int32))
        return self.extended(self.solutions(steps[:-1]), literals_of(steps[-1:]))

    def extended(self, found: Bindings | None, literals: Conjunction) -> Bindings | None:
        """Return the extensions of some solutions, or None if either are too many."""
        try:
            found = None if found is None else solve(self.store, found, literals)
        except JoinTooLargeError:
            return None
        return found if found is not None and len(found) <= self.limit else None

    def following(self, steps: Steps) -> list[Step]:
        """Return the steps that may come next, with their constants still open."""
        found = self.solutions(steps)
        if found is None or not len(found):
            return []
        types = {EXAMPLE: self.bias.root_type} | new_variables(steps)
        known = {var: kind for var, kind in types.items() if var in found.columns}
        options = [
            self._step(steps, number, depth, filling)
            for number, depth, mode, given in self._modes_after(steps)
            for filling in fillings(mode, given, NOTHING, known)
        ]
        bound, present = {*found.columns, OPEN}, set(literals_of(steps))
        distinct = {
            (step.body, step.slot): step
            for step in reversed(options)
            if lang.bound_after(step.body, bound) is not None and not present.issuperset(step.body)
        }
        return list(distinct.values())[::-1]

    def _modes_after(self, steps: Steps) -> Iterator[tuple[int, int, Mode, dict]]:
        bias, last = self.bias, steps[-1]
        for number in bias.allowed_after([step.mode for step in steps]):
            yield number, 0, bias.modes[number], {}
        if last.mode != ROOT and last.depth < bias.max_lookahead:
            for number, mode in enumerate(bias.lookaheads, len(bias.modes)):
                given = match(mode.trigger, last.filled(last.written))
                if given is not None and mode.literals:
                    yield number, last.depth + 1, mode, given

    def _step(self, before: Steps, mode: int, depth: int, filling: Refinement) -> Step:
        """Number the new variables after those of the steps before."""
        body, taken = self.bias.background.expand(filling.literals), new_variables(before)
        new = [v for v in variables(filling.literals + body) if v not in (EXAMPLE, OPEN, *taken)]
        names = {var: Var(len(taken) + 1 + i) for i, var in enumerate(new)}
        types = tuple((names[var], filling.types.get(var)) for var in new)
        slot = filling.open_slot if OPEN in variables(body) else None
        written = substitute(filling.literals, names)
        return Step(mode, depth, written, substitute(body, names), types, slot)

    def completed(self, steps: Steps, step: Step) -> list[Step]:
        """Return a step with each constant that is worth trying, the commonest first."""
        if step.slot is None:
            return [step]
        present = set(literals_of(steps))
        found = (step._replace(constant=each) for each in self._constants(steps, step, step.slot))
        return [each for each in found if not present.issuperset(each.filled(each.body))]

    def _constants(self, steps: Steps, step: Step, slot: Slot) -> list[Constant]:
        start = self.solutions(steps)
        if start is None:
            return []
        bound = lang.bound_after(step.body, set(start.columns))
        if bound is not None and OPEN in bound:  # the query itself finds the constants
            found = self.extended(start, step.body)
            return [] if found is None else self._commonest(found.columns[OPEN], slot)
        if slot.constants is not None:
            return list(slot.constants)
        uses = [each for each in step.body if OPEN in variables([each])]
        compared = [var for var in variables(uses) if var != OPEN]
        if not isinstance(uses[0], lang.Compare) or len(compared) != 1:
            return []
        found = self.extended(start, tuple(each for each in step.body if each not in uses))
        values = np.empty(0) if found is None else self.store.numbers[found.columns[compared[0]]]
        if not len(values := values[~np.isnan(values)]):
            return []
        return list(dict.fromkeys(np.quantile(values, QUANTILES, method="lower").tolist()))

    def _commonest(self, codes: np.ndarray, slot: Slot) -> list[Constant]:
        seen, first, counts = np.unique(codes, return_index=True, return_counts=True)
        ranked = [self.store.constants[code] for code in seen[np.lexsort((first, -counts))]]
        if slot.constants is None:
            return ranked[:MAX_CONSTANTS]
        return [each for each in ranked if each in slot.constants]

    def quantities(self, steps: Steps) -> list[Var]:
        """Return the variables that hold amounts, and not names that happen to be numbers."""
        found, types = self.solutions(steps), new_variables(steps)
        if found is None or not len(found):
            return []
        return [
            var
            for var, kind in types.items()
            if var in found.columns and self._is_quantity(found.columns[var], kind, var, steps)
        ]

    def _is_quantity(self, codes: np.ndarray, kind: Hashable, var: Var, steps: Steps) -> bool:
        values = self.store.numbers[codes]
        if not len(values := values[~np.isnan(values)]):
            return False
        if (values % 1).any():
            return True
        if kind is not None and kind in self._named_types:
            return False
        places = [
            (literal.predicate, i)
            for literal in literals_of(steps)
            if isinstance(literal, lang.Atom)
            for i, arg in enumerate(literal.args)
            if arg == var
        ]
        return self._identifiers.isdisjoint(places)

    @cached_property
    def _named_places(self) -> list[tuple[tuple[lang.Predicate, int], Slot]]:
        """The arguments by which the modes look facts up: inputs, and constants."""
        return [
            ((literal.predicate, i), slots[arg])
            for mode in (*self.bias.modes, *self.bias.lookaheads)
            for slots in (mode.slots, *mode.other_typings)
            for literal in self.bias.background.expand(mode.literals)
            if isinstance(literal, lang.Atom)
            for i, arg in enumerate(literal.args)
            if isinstance(arg, Var) and arg in slots and slots[arg].sign != "-"
        ]

    @cached_property
    def _named_types(self) -> set[Hashable]:
        """The types of keys, of inputs and of what the modes test for equality."""
        equated = [
            mode.slots[var].type
            for mode in (*self.bias.modes, *self.bias.lookaheads)
            for literal in self.bias.background.expand(mode.literals)
            if isinstance(literal, lang.Compare) and literal.op == "="
            for var in variables([literal])
            if var in mode.slots
        ]
        return {self.bias.root_type, *equated, *(slot.type for _, slot in self._named_places)}

    @cached_property
    def _identifiers(self) -> set[tuple[lang.Predicate, int]]:
        """The arguments that hold serial numbers, or much the same values as an untyped input."""
        relation = self.store.relation
        untyped = {place for place, slot in self._named_places if slot.type is None}
        inputs = [np.unique(relation(predicate)[:, i]) for predicate, i in untyped]
        found = set()
        for predicate, facts in self.store.relations.items():
            for i in range(predicate[1]):
                own = np.unique(facts[:, i])
                once_each = len(own) == len(facts) >= LEAST_SERIAL_NUMBERS
                is_serial = once_each and np.ptp(self.store.numbers[own]) < 2 * len(own)
                if is_serial or any(_much_the_same(own, other) for other in inputs):
                    found.add((predicate, i))
        return found


def _much_the_same(one: np.ndarray, other: np.ndarray) -> bool:
    return 2 * len(np.intersect1d(one, other)) > len(np.union1d(one, other))
