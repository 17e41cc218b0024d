"""The genetic search for numeric attributes: ratios, differences, products, norms and hours.

Each split evolves a population of its own, by the residuals of the folds that it trains on, so its
held-out rows have no say in its attributes. The founders are the fittest of all simple expressions.
Breeding then swaps operands between two parents, changes one, or adds a third column.
"""

from collections.abc import Sequence
from itertools import combinations, product

import numpy as np
from scipy.special import chdtri

from ensembles.attributes.expressions import (
    ARITHMETIC,
    CALENDAR,
    MAX_COLUMNS,
    Expression,
    calculate,
    column,
    median,
)
from ensembles.attributes.residuals import HeldOutRisks
from trees.data.schema import Schema
from trees.engine.searching.residuals import RIDGE, BinSums, ResidualRows, chi_squares

N_BINS = 12
N_FOR_EDGES = 192  # rows
FALSE_DISCOVERY = 0.02  # the chance that any of the expressions tried passes on pure noise
POPULATION_SIZE = 20
N_GENERATIONS = 5
MAX_KEPT = 6
MAX_PAIRED = 80  # numeric columns, those that a split's trees lean on most
MAX_NORMS = 100
THIRD_COLUMN_COST = 0.85  # a factor on fitness, so that of two alike the simpler wins


class ExpressionSearch:
    """One search on one model's residuals.

    ``relevance`` tells how much each split's trees use each column; NaN bars a column.
    """

    def __init__(self, held_out: HeldOutRisks, schema: Schema, relevance: np.ndarray) -> None:
        self.schema, self.relevance = schema, relevance
        self.values = np.asfortranarray(held_out.values[held_out.rows], dtype=np.float64)
        self.rows = ResidualRows(
            held_out.folds, held_out.residuals, held_out.variances, held_out.usable
        )
        self.sums = BinSums(
            np.empty(len(self.values), np.uint8), *np.empty((2, len(relevance), N_BINS + 1))
        )
        self.gains: dict[Expression, np.ndarray] = {}
        self.n_tried = 0
        ordered = np.sort(self.values, axis=0)
        n_distinct = (ordered[1:] > ordered[:-1]).sum(axis=0) + 1
        kinds = np.where(np.isnan(relevance[0]), "barred", schema.kinds)
        self.dates = np.flatnonzero(kinds == "date").tolist()
        self.categories = np.flatnonzero((kinds == "text") & (n_distinct > 2)).tolist()
        numbers = np.flatnonzero((kinds == "number") & (n_distinct > 4))
        leading = np.argsort(-relevance[:, numbers], axis=1, kind="stable")[:, :MAX_PAIRED]
        self.numbers = [np.sort(numbers[each]).tolist() for each in leading]

    def run(self, seed: int) -> list[list[Expression]]:
        """Return the attributes that each split keeps."""
        founders = self._pairs() + self._others()
        least = chdtri(N_BINS, FALSE_DISCOVERY / max(self.n_tried, 10)) - N_BINS
        kept = []
        for split, numbers in enumerate(self.numbers):
            own = {*numbers, *self.dates, *self.categories}
            population = self._fittest([e for e in founders if own.issuperset(e.columns)], split)
            if population and self.gains[population[0]][split] >= least:
                population = self._evolve(population, split, np.random.default_rng(seed))
            kept.append(self._select(population, split, least))
        return kept

    def _pairs(self) -> list[Expression]:
        """Return each split's fittest arithmetic on two columns. All are measured, in bulk."""
        numbers = np.unique(np.array(self.numbers, dtype=int))
        if len(numbers) < 2:
            return []
        columns, gains = self.values.T[numbers], []
        for operation in ARITHMETIC:
            for i in range(len(numbers) - 1):
                gains.append(self._measure(calculate(operation, columns[i], columns[i + 1 :])))
        table, (left, right) = (
            np.concatenate(gains),
            numbers[np.array(np.triu_indices(len(numbers), 1))],
        )
        self.n_tried += len(table)
        pairs = []
        for split, own in enumerate(self.numbers):
            allowed = np.tile(np.isin(left, own) & np.isin(right, own), len(ARITHMETIC))
            for at in np.argsort(-table[:, split] * allowed)[:POPULATION_SIZE].tolist():
                operands = column(int(left[at % len(left)])), column(int(right[at % len(left)]))
                pairs.append(Expression([*ARITHMETIC][at // len(left)], operands))
                self.gains[pairs[-1]] = table[at]
        return pairs

    def _others(self) -> list[Expression]:
        """Return the parts of dates, the times between them, and numbers against their norms."""
        others = [Expression(part, (column(j),)) for j, part in product(self.dates, CALENDAR)]
        others += [_arithmetic("-", column(a), column(b)) for a, b in combinations(self.dates, 2)]
        norms = set()
        for relevance, numbers in zip(self.relevance, self.numbers, strict=True):
            pairs = sorted(
                product(numbers, self.categories),
                key=lambda pair: -relevance[pair[0]] * relevance[pair[1]],
            )
            norms |= set(pairs[:MAX_NORMS])
        for j, by in sorted(norms):
            norm = median(j, by, self.schema.n_levels[by], self.values)
            others.append(_arithmetic("/" if (norm.table > 0).all() else "-", column(j), norm))
        self.n_tried += len(others)
        return others

    def _fittest(self, expressions: Sequence[Expression], split: int) -> list[Expression]:
        for expression in expressions:
            if expression not in self.gains:
                cost = THIRD_COLUMN_COST if len(expression.columns) > 2 else 1.0
                self.gains[expression] = (
                    cost * self._measure(expression.compute(self.values)[None])[0]
                )
        ranked = sorted(dict.fromkeys(expressions), key=lambda each: -self.gains[each][split])
        return ranked[:POPULATION_SIZE]

    def _evolve(
        self, population: list[Expression], split: int, rng: np.random.Generator
    ) -> list[Expression]:
        """Return the last generation. A parent wins a tournament of two, and the fittest stay."""
        for _ in range(N_GENERATIONS if self.numbers[split] else 0):
            parents = rng.integers(len(population), size=(POPULATION_SIZE, 2, 2)).min(axis=2)
            new = rng.choice(self.numbers[split], POPULATION_SIZE).tolist()
            children = [
                _child(population[mother], population[father], column(j), rng)
                for (mother, father), j in zip(parents.tolist(), new, strict=True)
            ]
            population = self._fittest(
                population + [c for c in children if self._is_sound(c)], split
            )
        return population

    def _is_sound(self, child: Expression) -> bool:
        """Tell whether a child is short, reads no date, and keeps a norm beside its own number."""
        if len(child.columns) > MAX_COLUMNS or not set(child.columns).isdisjoint(self.dates):
            return False
        left, right = child.operands
        if right.operation == "median":
            return left == right.operands[0]
        return left.operation != "median" and set(left.columns).isdisjoint(right.columns)

    def _measure(self, values: np.ndarray, rows: ResidualRows | None = None) -> np.ndarray:
        """Return the gain of each row of ``values`` for each split."""
        values, gains = np.ascontiguousarray(values), np.empty((len(values), len(self.numbers)))
        chi_squares(values, np.sort(values[:, :N_FOR_EDGES]), rows or self.rows, self.sums, gains)
        return gains

    def _select(self, population: list[Expression], split: int, least: float) -> list[Expression]:
        """Keep the fittest in turn, while each accounts for residuals that those before it left."""
        kept: list[Expression] = []
        rows, usable = self.rows, self.rows.usable[split]
        for expression in population:
            gain, needed = self.gains[expression][split], least * (0.5 if kept else 1)
            if gain < needed or len(kept) == MAX_KEPT:
                break
            # Trees fit a plain column too timidly, and anything made from it would pass for news.
            plain = self._measure(self.values.T[list(expression.columns)])[:, split].max()
            if gain - plain < needed / 2:
                continue
            if self._measure(expression.compute(self.values)[None], rows)[0, split] >= least / 3:
                kept.append(expression)
                steps = usable @ self.sums.residuals / (usable @ self.sums.variances + RIDGE)
                rows = rows._replace(
                    residuals=rows.residuals - 0.5 * steps[self.sums.bins] * rows.variances
                )
        return kept


def _child(
    mother: Expression, father: Expression, new: Expression, rng: np.random.Generator
) -> Expression:
    """Return the mother with another operation, an operand of the father's, or a ``new`` column."""
    operation, chance = [*ARITHMETIC][rng.integers(len(ARITHMETIC))], rng.random()
    own, donated = (each.operands[rng.integers(len(each.operands))] for each in (mother, father))
    if chance < 0.15:
        return _arithmetic(operation, mother.operands[0], mother.operands[-1])
    if chance < 0.4:
        return _arithmetic(operation, own, donated)
    return _arithmetic(operation, own if chance < 0.55 else mother, new)


def _arithmetic(operation: str, left: Expression, right: Expression) -> Expression:
    """Return one spelling of two that a tree cannot tell apart, as a − b and b − a."""
    if left.operation == right.operation == "column" and left.index > right.index:
        left, right = right, left
    return Expression(operation, (left, right))
