"""A knowledge base as numeric columns: conjunctions that its modes allow, counted or summarised."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from trees.logic.attributes.query_choice import varied
from trees.logic.attributes.query_steps import Refiner, Step, Steps, literals_of, new_variables
from trees.logic.formats.storage import ON_FACTS, checked_scope, dump_term, restore_conjunction
from trees.logic.language.aggregates import summarise
from trees.logic.language.literals import EXAMPLE, Conjunction, Var, substitute, variables
from trees.logic.language.notation import describe, name_of
from trees.logic.learn.mode_bias import ModeBias
from trees.logic.query.bindings import Bindings
from trees.logic.query.errors import JoinTooLargeError
from trees.logic.query.factbase import FactBase
from trees.logic.query.factbase_solver import solve
from trees.model.storage import require

SUMMARIES = ("max", "min", "mean")
MAX_STARTING = 150
MAX_FOUNDERS = 300
MAX_STEPS = 6  # beyond the root
TRIED_BY_LENGTH = (300, 600, 300)  # the conjunctions of one, two and three steps that are surveyed
MAX_SURVEYED_EXAMPLES = 5000
MAX_SURVEYED_OF_A_LENGTH = 1200
# A search solves thousands of conjunctions, so each may have only so many solutions.
SOLUTIONS_PER_FACT, LEAST_SOLUTION_LIMIT = 20, 200_000
N_ATTEMPTS = 8
CHANGES = {"refine": 0.35, "shorten": 0.15, "constant": 0.15, "cross": 0.15, "function": 0.2}
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Query:
    """The "count" of a conjunction's distinct solutions, or a summary of a variable in them.

    ``steps`` say how the modes gave the literals. Only the search needs them; they are not stored.
    """

    literals: Conjunction
    function: str = "count"
    variable: Var | None = None
    steps: Steps = field(default=(), compare=False, repr=False)

    @property
    def size(self) -> int:
        """The number of literals."""
        return len(self.literals)

    def words(self) -> str:
        """Return the query as text, in which ``A`` is the example."""
        subject = "" if self.variable is None else f"{name_of(self.variable)}: "
        return f"{self.function}({subject}{describe(self.literals)})"


def query_values(store: FactBase, codes: np.ndarray, query: Query) -> np.ndarray:
    """Return a value for each example, or NaN. A batch whose join is too large is halved."""
    start = Bindings.start(codes, np.arange(len(codes), dtype=np.int32))
    try:
        return _summary(store, solve(store, start, query.literals), query, len(codes))
    except JoinTooLargeError:
        if len(codes) <= 1:
            raise
    return np.concatenate([query_values(store, half, query) for half in np.array_split(codes, 2)])


def _summary(store: FactBase, found: Bindings, query: Query, n: int) -> np.ndarray:
    found = found.project(found.columns)  # a fact may be stated twice
    if query.variable is None:
        return np.bincount(found.example, minlength=n).astype(np.float64)
    values = store.numbers[found.columns[query.variable]].astype(np.float64)
    if query.function == "mean":  # added in order of size, so the order of facts changes no bit
        values = values[np.lexsort((values, found.example))]
    return summarise(query.function, found.example, values, n)


def dump_query(query: Query) -> list:
    """Return a query as plain values."""
    return [query.function, dump_term(query.variable), dump_term(query.literals)]


def restore_query(stored: Any) -> Query:
    """Undo ``dump_query``. A ValueError says that this is no query."""
    fault = "a query is malformed"
    require(isinstance(stored, list) and len(stored) == 3, fault)
    function, number, conjunction = stored
    try:
        literals = restore_conjunction(conjunction, ON_FACTS)
    except (TypeError, ValueError, LookupError):
        raise ValueError(fault) from None
    bound = checked_scope(literals, {EXAMPLE: None})
    require(bool(literals), fault)
    if function == "count" and number is None:
        return Query(literals)
    require(function in SUMMARIES and type(number) is int, fault)
    require(number != EXAMPLE.number and Var(number) in bound, fault)
    return Query(literals, function, Var(number))


class QuerySpace:
    """The queries that the modes allow on some examples, for a genetic search. It sees no label."""

    def __init__(self, store: FactBase, codes: np.ndarray, bias: ModeBias) -> None:
        n_facts = sum(map(len, store.relations.values()))
        limit = max(LEAST_SOLUTION_LIMIT, SOLUTIONS_PER_FACT * n_facts)
        self._all = self._refiner = Refiner(store, codes, bias, limit)
        if len(codes) > MAX_SURVEYED_EXAMPLES:
            some = np.random.default_rng(0).choice(codes, MAX_SURVEYED_EXAMPLES, replace=False)
            self._refiner = Refiner(store, some, bias, limit * len(some) / len(codes))

    def values(self, query: Query) -> np.ndarray:
        """Return a value for each example; NaN throughout if the join is too large."""
        return _column(self._all, query)

    def starting(self) -> list[Query]:
        """Return short and varied queries, of which no two have much the same column."""
        first = self._survey[:MAX_STARTING]
        if self._refiner is self._all:
            return first
        return [query for query in first if not np.isnan(self.values(query)).all()]

    def founders(self, rng: np.random.Generator) -> list[Query]:
        """Return further queries: some that were surveyed but do not start, and mutants."""
        surveyed = self._survey
        found = _sample(surveyed[MAX_STARTING:], MAX_FOUNDERS * 2 // 3, rng)
        for _ in range(MAX_FOUNDERS - len(found) if surveyed else 0):
            parents = _pick(surveyed, rng), _pick(surveyed, rng)
            found += filter(None, [self.child(*parents, rng)])
        starting = set(surveyed[:MAX_STARTING])
        return [query for query in dict.fromkeys(found) if query not in starting]

    def child(self, mother: Query, father: Query, rng: np.random.Generator) -> Query | None:
        """Return a mutant of the mother or a cross of the two, or None if none is found."""
        steps = mother.steps or self._refiner.root
        for _ in range(N_ATTEMPTS):
            change = rng.choice(list(CHANGES), p=list(CHANGES.values()))
            if change == "refine":
                changed = self._refined(steps, rng)
            elif change == "shorten":
                changed = self._shortened(steps, rng)
            elif change == "constant":
                changed = self._with_another_constant(steps, rng)
            elif change == "cross":
                changed = self._crossed(steps, father.steps, rng)
            else:
                changed = steps
            options = [query for query in self._queries(changed) if query not in (mother, father)]
            if changed != steps:  # the function is kept where it can be
                alike = [query for query in options if query.function == mother.function]
                same = [query for query in alike if query.variable == mother.variable]
                options = same or alike or options
            if options:
                return _pick(options, rng)
        return None

    @cached_property
    def _survey(self) -> list[Query]:
        """Short queries whose columns vary and are unlike each other, the most wanted first."""
        rng, refiner = np.random.default_rng(0), self._refiner
        levels = [[refiner.root]]
        for n_tried in TRIED_BY_LENGTH:
            levels.append(self._longer(levels[-1], n_tried, rng))
        queries = []
        for level in levels:
            found = [query for steps in level for query in self._queries(steps)]
            queries += _sample(found, MAX_SURVEYED_OF_A_LENGTH, rng)
        columns = [_column(refiner, query) for query in queries]
        lengths = [len(query.steps) + 0.25 * (query.function != "count") for query in queries]
        shapes = list(map(_shape, queries))
        return [queries[i] for i in varied(columns, lengths, shapes, MAX_STARTING + MAX_FOUNDERS)]

    def _longer(self, level: list[Steps], n: int, rng: np.random.Generator) -> list[Steps]:
        """Return at most ``n`` conjunctions of one more step, with all kinds of step among them."""
        refiner = self._refiner
        opened = [
            (steps, step)
            for steps in _sample(level, n, rng)
            for step in refiner.following(steps)
            if len(steps) == 1 or _continues(steps, step)
        ]
        ranked = [
            (rank, (*steps, each))
            for steps, step in _sample(opened, n, rng)
            for rank, each in enumerate(refiner.completed(steps, step))
        ]
        chosen = np.sort(np.argsort([rank for rank, _ in ranked], kind="stable")[:n])
        return [ranked[i][1] for i in chosen]

    def _queries(self, steps: Steps) -> list[Query]:
        """Return the count of some steps and each summary, unless they have no solution."""
        found, literals = self._refiner.solutions(steps), literals_of(steps)
        if not literals or found is None or not len(found):
            return []
        summaries = [
            Query(literals, function, var, steps)
            for var in self._refiner.quantities(steps)
            for function in SUMMARIES
        ]
        return [Query(literals, steps=steps), *summaries]

    def _refined(self, steps: Steps, rng: np.random.Generator) -> Steps:
        """Add a step, and another if that one only binds variables."""
        for _ in range(rng.integers(1, 3)):
            options = self._refiner.following(steps) if len(steps) <= MAX_STEPS else []
            connected = [step for step in options if _continues(steps, step)]
            if options:
                steps = self._with(steps, _pick(connected or options, rng), rng)
            if not steps[-1].types:
                break
        return steps

    def _shortened(self, steps: Steps, rng: np.random.Generator) -> Steps:
        if len(steps) == 1:
            return steps
        i = rng.integers(1, len(steps))
        return self._grafted(steps[:i], steps[i + 1 :], rng)

    def _with_another_constant(self, steps: Steps, rng: np.random.Generator) -> Steps:
        if not (places := [i for i, step in enumerate(steps) if step.slot]):
            return steps
        i = _pick(places, rng)
        changed = self._with(steps[:i], steps[i]._replace(constant=None), rng)
        return self._grafted(changed, steps[i + 1 :], rng)

    def _crossed(self, steps: Steps, others: Steps, rng: np.random.Generator) -> Steps:
        if len(others) < 2:
            return steps
        start = steps[: rng.integers(min(2, len(steps)), len(steps) + 1)]
        return self._grafted(start, others[rng.integers(1, len(others)) :], rng)

    def _with(self, steps: Steps, step: Step, rng: np.random.Generator) -> Steps:
        """Add a step with its own constant if that fits here, and otherwise with any."""
        options = self._refiner.completed(steps, step._replace(constant=None))
        if not options:
            return steps
        return (*steps, step if step in options else _pick(options, rng))

    def _grafted(self, steps: Steps, others: Steps, rng: np.random.Generator) -> Steps:
        """Add the steps of another conjunction that the modes allow here, joined as they were."""
        names: dict[Var, Var] = {}
        for other in others[: MAX_STEPS + 1 - len(steps)]:
            options = [step for step in self._refiner.following(steps) if step.mode == other.mode]
            alike = [
                step
                for step in options
                if substitute(other.body, names | dict(_paired(other, step))) == step.body
            ]
            if options:
                step = _pick(alike or options, rng)
                steps = self._with(steps, step._replace(constant=other.constant), rng)
                names.update(_paired(other, step))
        return steps


def _column(refiner: Refiner, query: Query) -> np.ndarray:
    found, n = refiner.solutions(query.steps), len(refiner.codes)
    if not query.steps:  # it was stored, or written by hand
        found = refiner.extended(found, query.literals)
    return np.full(n, np.nan) if found is None else _summary(refiner.store, found, query, n)


def _continues(steps: Steps, step: Step) -> bool:
    """Tell whether a step speaks of something that the steps after the root have found."""
    return not new_variables(steps[1:]).keys().isdisjoint(variables(step.body))


def _paired(one: Step, other: Step) -> Iterator[tuple[Var, Var]]:
    return zip(dict(one.types), dict(other.types), strict=False)


def _shape(query: Query) -> Hashable:
    """Return what queries share if they differ only in their constants, or in their summary."""
    return tuple(step.body for step in query.steps), query.variable


def _pick(items: Sequence[_Item], rng: np.random.Generator) -> _Item:
    return items[int(rng.integers(len(items)))]


def _sample(items: Sequence[_Item], n: int, rng: np.random.Generator) -> list[_Item]:
    """Return at most ``n`` items, in their order."""
    return [items[i] for i in np.sort(rng.permutation(len(items))[:n])]
