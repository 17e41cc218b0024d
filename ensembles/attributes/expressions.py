"""A constructed attribute: a small expression that can be computed, printed and stored."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from trees.data.folds import stable_order
from trees.data.values.calendar import CALENDAR

ARITHMETIC = {"/": np.divide, "-": np.subtract, "*": np.multiply}
BY_LEVEL = ("median", "rate", "count")
MAX_COLUMNS = 3  # in one expression: three codes of 21 bits fill a key, and more are unreadable
MIN_NORM_ROWS = 5  # with fewer, a training row would be its own norm, as no new row is
_LARGEST = 1e300


@dataclass(frozen=True)
class Expression:
    """An operation on columns of the encoded table, and on other expressions.

    ========== ===================================================================================
    column     the column whose number is the operand
    / - *      arithmetic on two numbers
    hour       the hour of a date, and ``weekday`` its day from Monday
    median     a number's median within a category, which ``table`` holds by level
    cross      a level for each combination of some categories, whose keys ``table`` lists
    rate       how a category's level goes with a class, which ``table`` holds; ``count``, its rows
    ========== ===================================================================================

    The last entry of a table by level stands for a level that is missing or new.
    """

    operation: str
    operands: tuple[Expression, ...] = ()
    index: int = 0  # of the column, or of a rate's class
    table: np.ndarray = field(default_factory=lambda: np.empty(0), compare=False, repr=False)

    @cached_property
    def columns(self) -> tuple[int, ...]:
        """The columns that it reads, each once."""
        if self.operation == "column":
            return (self.index,)
        return tuple(sorted({j for operand in self.operands for j in operand.columns}))

    def compute(self, values: np.ndarray) -> np.ndarray:
        """Return its value for some encoded rows; NaN where it is undefined."""
        if self.operation == "column":
            return values[:, self.index].astype(np.float64, copy=False)
        if self.operation in BY_LEVEL:
            return np.asarray(self.table[self.operands[-1].codes(values)])
        if self.operation == "cross":
            codes = self.codes(values)
            return np.where(codes < 0, np.nan, codes)
        operands = [operand.compute(values) for operand in self.operands]
        if self.operation in CALENDAR:
            return CALENDAR[self.operation](*operands)
        return calculate(self.operation, *operands)

    def codes(self, values: np.ndarray) -> np.ndarray:
        """Return a category's levels as integers, with −1 for one that is missing or new."""
        if self.operation != "cross":
            return codes_of(self.compute(values))
        return self._keys.get_indexer(_combined([each.codes(values) for each in self.operands]))

    def can_solve_for(self, j: int) -> bool:
        """Tell whether column ``j`` occurs once, and only arithmetic is done on it."""
        if self.operation == "column":
            return self.index == j
        holders = [operand for operand in self.operands if j in operand.columns]
        return self.operation in ARITHMETIC and len(holders) == 1 and holders[0].can_solve_for(j)

    def solve_for(self, j: int, values: np.ndarray, results: np.ndarray) -> np.ndarray:
        """Return the values of column ``j`` with which some encoded rows would give ``results``."""
        if self.operation == "column":
            return results
        left, right = self.operands
        if j in left.columns:
            known = right.compute(values)
            undo = {"/": ("*", known), "-": ("-", -known), "*": ("/", known)}
            operation, operand = undo[self.operation]
            return left.solve_for(j, values, calculate(operation, results, operand))
        known = left.compute(values)
        if self.operation == "*":
            return right.solve_for(j, values, calculate("/", results, known))
        return right.solve_for(j, values, calculate(self.operation, known, results))

    def words(self, names: Sequence[str]) -> str:
        """Return it as text, in the user's column names."""
        if self.operation == "column":
            return names[self.index]
        parts = [
            f"({operand.words(names)})" if operand.operation in ARITHMETIC else operand.words(names)
            for operand in self.operands
        ]
        if self.operation == "median":
            return f"median {parts[0]} of its {parts[1]}"
        if self.operation == "cross":
            return " & ".join(parts)
        if self.operation in ARITHMETIC:
            return f" {self.operation} ".join(parts)
        return f"{self.operation} of {parts[0]}"

    def n_levels(self, column_levels: np.ndarray) -> int:
        """Return its number of levels, given each column's; 0 for a number."""
        if self.operation == "column":
            return int(column_levels[self.index])
        return len(self.table) if self.operation == "cross" else 0

    @property
    def constructed(self) -> Expression | None:
        """The attribute that the search made, if this is one or a statistic of one."""
        source = self.operands[0] if self.operation in ("rate", "count") else self
        return None if source.operation == "column" else source

    @cached_property
    def _keys(self) -> pd.Index:
        return pd.Index(self.table)


def calculate(operation: str, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the result of arithmetic. Infinity, as from a division by 0, becomes a huge number."""
    with np.errstate(all="ignore"):
        result = ARITHMETIC[operation](left, right)
    return np.asarray(result.clip(-_LARGEST, _LARGEST, out=result))


def column(j: int) -> Expression:
    """Return a column as it is."""
    return Expression("column", index=j)


def cross(columns: Sequence[int], values: np.ndarray) -> Expression:
    """Return the combinations of some text columns that occur in ``values``."""
    operands = tuple(map(column, sorted(columns)))
    keys = pd.unique(_combined([operand.codes(values) for operand in operands]))
    return Expression("cross", operands, table=keys)


def median(number: int, category: int, n_levels: int, values: np.ndarray) -> Expression:
    """Return a number's norm within a category. A level of few rows gets that of all."""
    known = ~np.isnan(values[:, number])
    numbers, codes = values[known, number], codes_of(values[known, category]) % (n_levels + 1)
    order, counts = np.argsort(numbers), np.bincount(codes, minlength=n_levels + 1)
    by_level = numbers[order[stable_order(codes[order])]]
    table = np.full(n_levels + 1, numbers[order[len(order) // 2]])
    enough = counts >= MIN_NORM_ROWS
    table[enough] = by_level[(counts.cumsum() - (counts + 1) // 2)[enough]]
    return Expression("median", (column(number), column(category)), table=table)


def codes_of(levels: np.ndarray) -> np.ndarray:
    """Return encoded levels as integers, with −1 for an unknown one."""
    return np.fmax(levels, -1).astype(np.int64)


def _combined(operands: list[np.ndarray]) -> np.ndarray:
    keys = operands[0] + 1
    for codes in operands[1:]:
        keys = (keys << 21) + codes + 1
    return keys


class ExpressionTable:
    """Computes many expressions at once: all columns in one step, and a category's codes once."""

    def __init__(self, expressions: Sequence[Expression]) -> None:
        self.columns = np.array([each.index * (each.operation == "column") for each in expressions])
        self.by_category: dict[Expression, list[tuple[int, np.ndarray]]] = {}
        self.others: list[tuple[int, Expression]] = []
        for place, each in enumerate(expressions):
            if each.operation in BY_LEVEL:
                self.by_category.setdefault(each.operands[-1], []).append((place, each.table))
            elif each.operation != "column":
                self.others.append((place, each))

    def compute(self, values: np.ndarray) -> np.ndarray:
        """Return a row for each expression."""
        found = values.T[self.columns].astype(np.float64, order="C", copy=False)
        for category, tables in self.by_category.items():
            codes = category.codes(values)
            for place, table in tables:
                table.take(codes, out=found[place], mode="wrap")
        for place, each in self.others:
            found[place] = each.compute(values)
        return found


def hand_back(credit: np.ndarray, expressions: Sequence[Expression], n_columns: int) -> np.ndarray:
    """Share each expression's credit, on the last axis, equally among its columns."""
    shares = np.zeros((*credit.shape[:-1], n_columns))
    for place, expression in enumerate(expressions):
        for j in expression.columns:
            shares[..., j] += credit[..., place] / len(expression.columns)
    return shares
