"""Logical trees as a forest of the engine, and their gains on held-out examples.

As a forest they are a function of a table, and so are explained like any other trees.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from trees.data.schema import Schema
from trees.engine.tree import CUT, MISSING, NO_COUNTS, NODE, SUBSET, FlatTree
from trees.logic.examples import Examples
from trees.logic.formats.text import closure, subject_of
from trees.logic.language.literals import EXAMPLE, Attribute, Conjunction, Measured
from trees.logic.language.measures import Cell, Measure, Property
from trees.logic.language.notation import describe
from trees.logic.learn.tree import LogicalTree
from trees.logic.query.database import Database
from trees.logic.query.measuring import Measurer
from trees.model.forest import join
from trees.model.predictor import Predictor

Answer = Measure | Conjunction
"""What a column holds: a number that tests cut, or whether a conjunction has a solution."""


class _Test(NamedTuple):
    """A logical test as the engine's. ``passes_left`` tells which child its success leads to."""

    kind: int
    column: int
    value: float
    passes_left: bool


class AnswerForest:
    """Logical trees as one forest, on the columns of a plain table or else on ``answers``.

    Several answers may have one of the ``subjects``, as all tests on a linked table's column do.
    """

    def __init__(self, trees: Sequence[LogicalTree], schema: Schema | None) -> None:
        self.schema = schema
        self.answers: dict[Answer, int] = {}
        self.subjects: list[str] = []
        forest = join([self._flat(tree) for tree in trees])
        n = max(len(self.answers), 1)
        numbers = Schema(tuple(map(str, range(n))), ("number",) * n, (None,) * n, named=False)
        self.predictor = Predictor(forest, schema or numbers)

    def values(self, X: Examples) -> np.ndarray:
        """Return each example's answers."""
        values = np.zeros((len(X), len(self.predictor.schema.names)), order="F")
        measurer = Measurer(X.store, X.codes) if isinstance(X.store, Database) else None
        for answer, j in self.answers.items():
            if isinstance(answer, tuple):
                stump = LogicalTree([answer, (), ()], np.ones((3, 1)))
                values[:, j] = stump.apply(X.store, X.codes) == 1
            else:
                values[:, j] = cast(Measurer, measurer).values(answer)
        return values

    def by_subject(self, values: np.ndarray, credit: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        """Return what to show of each subject, and its answers' summed credit.

        A subject shows its number or, in words, the answer that adds most in its own direction.
        """
        answers, shown, sums = list(self.answers), {}, []
        for subject, own in pd.Series(self.subjects).groupby(self.subjects).indices.items():
            sums.append(credit[:, own].sum(axis=1))
            leading = own[(credit[:, own] * np.sign(sums[-1])[:, None]).argmax(axis=1)]
            cells = values[np.arange(len(values)), leading].tolist()
            shown[subject] = list(map(_shown, (answers[j] for j in leading), cells))
        return pd.DataFrame(shown), np.reshape(sums, (len(shown), len(values))).T

    def _flat(self, tree: LogicalTree) -> FlatTree:
        nodes, order, levels = np.zeros(len(tree.tests), NODE), [0], list[int]()
        nodes["share"][0] = 1.0
        for place, node in enumerate(order):  # grows as it is read
            if not tree.tests[node]:
                continue
            kind, column, value, passes_left = self._test(tree, node)
            start, first = len(levels), len(order)
            levels += [int(value)] if kind == SUBSET else []
            threshold = 0.0 if kind == SUBSET else value
            nodes[place] = (
                kind,
                column,
                first,
                2,
                start,
                len(levels),
                threshold,
                0,
                nodes[place]["share"],
            )
            order += [node + 1, tree.right[node]][:: 1 if passes_left else -1]
            gaps_left = kind == CUT and not passes_left  # a gap fails every test but its own
            nodes["share"][first : first + 2] = gaps_left, not gaps_left
        values, weights = tree.probabilities[order], tree.counts[order].sum(axis=1)
        return FlatTree(nodes, values, weights, np.array(levels, np.int32), counts=NO_COUNTS)

    def _test(self, tree: LogicalTree, node: int) -> _Test:
        whole = closure(tree.passed(node), tree.tests[node])
        literal = whole[-1]
        if self.schema is not None:
            literal = cast(Attribute, literal)
            column = self.schema.names.index(literal.column)
            if literal.op == "=":
                return _Test(SUBSET, column, self.schema.columns[column].code(literal.value), True)
        elif isinstance(literal, Measured):
            column = self._column(literal.measure, whole)
        elif isinstance(literal, Attribute) and literal.row == EXAMPLE and literal.kind == "number":
            cell = Cell((), literal.table, literal.column, literal.kind)
            column = self._column(Property("value", cell), whole)
        else:
            return _Test(CUT, self._column(whole, tree.passed(node + 1)), 0.5, False)
        if literal.op == "missing":
            return _Test(MISSING, column, np.inf, False)
        return _Test(CUT, column, float(literal.value), literal.op != ">")

    def _column(self, answer: Answer, path: Conjunction) -> int:
        if answer not in self.answers:
            self.answers[answer] = len(self.subjects)
            self.subjects.append(subject_of(path, qualified=True))
        return self.answers[answer]


def _shown(answer: Answer, value: float) -> float | str:
    if not isinstance(answer, tuple):
        return value
    return f"({describe(answer)})" if value > 0.5 else f"not ({describe(answer)})"


def held_out_gains(
    tree: LogicalTree, leaves: np.ndarray, labels: np.ndarray, weights: np.ndarray, qualified: bool
) -> dict[str, float]:
    """Return by subject how well its tests' probabilities go with the labels of held-out examples.

    The figure is a covariance within each node, and so is 0 on average for a test of noise.
    """
    n_nodes, n_classes = tree.counts.shape
    counts = np.bincount(leaves * n_classes + labels, weights, n_nodes * n_classes)
    counts = counts.reshape(n_nodes, n_classes)
    counts *= tree.counts[0] / tree.counts[0].sum() / (counts.sum(axis=0) + 1e-300)
    gains: Counter[str] = Counter()
    for node in reversed(tree.inner):
        children = [node + 1, tree.right[node]]
        counts[node] = counts[children].sum(axis=0)
        expected = np.outer(counts[children].sum(axis=1), counts[node]) / (counts[node].sum() or 1)
        gain = ((counts[children] - expected) * tree.probabilities[children]).sum()
        gains[subject_of(tree.passed(node + 1), qualified=qualified)] += gain
    return dict(gains)
