"""The genetic search for numeric attributes: ratios, differences, products, norms and hours.

Each split evolves a population of its own, by the residuals of the folds that it trains on, so its
held-out rows have no say in its attributes. The founders are the fittest of all simple expressions.
Breeding then swaps operands between two parents, changes one, or adds a third column.
"""

from itertools import combinations, product

import numpy as np

from ensembles.attributes.evolution import GeneticSearch
from ensembles.attributes.expressions import (
    ARITHMETIC,
    MAX_COLUMNS,
    Expression,
    calculate,
    column,
    median,
)
from ensembles.attributes.residuals import HeldOutRisks
from trees.data.schema import Schema
from trees.data.values.calendar import CALENDAR

MAX_PAIRED = 80  # numeric columns, those that a split's trees lean on most
MAX_NORMS = 100
THIRD_COLUMN_COST = 0.85


class ExpressionSearch(GeneticSearch[Expression]):
    """The search among expressions on a table's columns.

    ``relevance`` tells how much each split's trees use each column; NaN bars a column.
    """

    population_size, n_generations = 20, 5

    def __init__(self, held_out: HeldOutRisks, schema: Schema, relevance: np.ndarray) -> None:
        super().__init__(held_out)
        self.schema, self.relevance = schema, relevance
        self.values = np.asfortranarray(held_out.values[held_out.rows], dtype=np.float64)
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
        least = self._least_gain(self.n_tried)
        kept = []
        for split, numbers in enumerate(self.numbers):
            own = {*numbers, *self.dates, *self.categories}
            population = self._fittest([e for e in founders if own.issuperset(e.columns)], split)
            if numbers and population and self.gains[population[0]][split] >= least:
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
            for at in np.argsort(-table[:, split] * allowed)[: self.population_size].tolist():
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

    def _values(self, attribute: Expression) -> np.ndarray:
        return attribute.compute(self.values)

    def _cost(self, attribute: Expression) -> float:
        return THIRD_COLUMN_COST if len(attribute.columns) > 2 else 1.0

    def _known_gain(self, attribute: Expression, split: int) -> float:
        # Trees fit a plain column too timidly, and anything made from it would pass for news.
        return float(self._measure(self.values.T[list(attribute.columns)])[:, split].max())

    def _children(
        self, parents: list[tuple[Expression, Expression]], split: int, rng: np.random.Generator
    ) -> list[Expression]:
        new = rng.choice(self.numbers[split], len(parents)).tolist()
        children = [_child(*pair, column(j), rng) for pair, j in zip(parents, new, strict=True)]
        return [child for child in children if self._is_sound(child)]

    def _is_sound(self, child: Expression) -> bool:
        """Tell whether a child is short, reads no date, and keeps a norm beside its own number."""
        if len(child.columns) > MAX_COLUMNS or not set(child.columns).isdisjoint(self.dates):
            return False
        left, right = child.operands
        if right.operation == "median":
            return left == right.operands[0]
        return left.operation != "median" and set(left.columns).isdisjoint(right.columns)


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
