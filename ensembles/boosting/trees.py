"""Fitted boosted trees: a forest of logits on columns and constructed attributes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import Self

import numpy as np

from ensembles.attributes.expressions import Expression, ExpressionTable
from ensembles.attributes.storage import dump_expressions, restore_expressions
from trees.data.schema import Schema
from trees.engine.inputs import Matrix
from trees.engine.predicting.switching import Switches
from trees.engine.tree import Forest
from trees.inspection.importances import importances
from trees.inspection.log_odds import with_first_class
from trees.model.blocks import in_blocks
from trees.model.forest import columns_read
from trees.model.predictor import Predictor
from trees.model.storage import checked_array, dump_forest, require, restore_forest
from trees.sizes import BLOCK_ROWS
from trees.typing import State

BLOCKS_AT_ONCE = 4  # whose features are computed together, and stay in the cache


class BoostedTrees:
    """A row's logits are ``intercepts`` plus the values of its leaves. The first logit is 0.

    The forest's columns are ``expressions``.
    """

    def __init__(
        self, forest: Forest, expressions: list[Expression], intercepts: np.ndarray, schema: Schema
    ) -> None:
        self.predictor = Predictor(forest, schema)
        self.expressions, self.intercepts = expressions, intercepts

    def logits(self, values: np.ndarray, n_jobs: int | None = 1) -> np.ndarray:
        sums = np.empty((len(self.intercepts), len(values)))

        def score(rows: slice) -> None:
            features = Matrix.of(self._table.compute(np.asfortranarray(values[rows])).T)
            sums[:, rows] = self.predictor.summed_votes(features, np.arange(features.n_rows))

        in_blocks(score, len(values), BLOCKS_AT_ONCE * BLOCK_ROWS, n_jobs)
        sums[0] = 0.0
        return np.asarray(sums.T + self.intercepts)

    @cached_property
    def columns(self) -> np.ndarray:
        return np.array(sorted(self._readers), dtype=np.int64)

    def switched_logits(
        self, values: np.ndarray, others: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        features = self._table.compute(values.T)
        starts, readers = self._readers_of(columns)
        changed, sources = values.copy(), np.empty((len(readers), values.shape[1]))
        for j, run in zip(columns, pairwise(starts), strict=True):
            changed[j] = others[j]
            for place in range(*run):
                sources[place] = self.expressions[readers[place]].compute(changed.T)
            changed[j] = values[j]
        switches = Switches(starts, readers, np.arange(len(readers)), sources, shuffled=False)
        sums = self.predictor.switched_votes(features, switches)
        return np.asarray(with_first_class(sums, 0.0) + self.intercepts)

    def shuffled_sums(self, features: np.ndarray, voters: np.ndarray) -> np.ndarray:
        """Return the voters' summed logits, and then with all that reads each column shuffled."""
        starts, readers = self._readers_of(np.arange(len(self.predictor.schema.names)))
        switches = Switches(starts, readers, readers, features, shuffled=True)
        return with_first_class(self.predictor.switched_votes(features, switches, voters), 0.0)

    def attributes(self, names: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(attribute.words(names) for attribute in self.constructed()))

    def constructed(self) -> list[Expression]:
        """Return the attributes that the search made, the most useful first."""
        shares: Counter[Expression] = Counter()
        for expression, share in zip(self.expressions, self._by_expression(), strict=True):
            if expression.constructed:
                shares[expression.constructed] += share
        return [attribute for attribute, _ in shares.most_common()]

    def to_state(self) -> State:
        return {
            "forest": dump_forest(self.predictor.forest),
            "expressions": dump_expressions(self.expressions),
            "intercepts": self.intercepts,
        }

    @classmethod
    def restore(cls, stored: State, schema: Schema, n_classes: int) -> Self:
        """Undo ``to_state``, trusting none of it."""
        expressions = restore_expressions(stored["expressions"], schema.n_levels)
        n_levels = np.array([each.n_levels(schema.n_levels) for each in expressions], np.int32)
        require(n_levels <= schema.max_levels, "a tree tests a cross")
        forest = restore_forest(stored["forest"], n_levels, n_classes, shares=False)
        intercepts = checked_array(stored["intercepts"], np.float64, n_classes)
        require(np.isfinite(intercepts), "an intercept is not a number")
        return cls(forest, expressions, intercepts, schema)

    @cached_property
    def _readers(self) -> dict[int, list[int]]:
        """The tested expressions that read each column."""
        readers = defaultdict(list)
        for e in columns_read(self.predictor.forest, len(self.expressions)).tolist():
            for j in self.expressions[e].columns:
                readers[j].append(e)
        return dict(readers)

    def _readers_of(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return where each column's run starts, and the runs of expressions that read them."""
        runs = [self._readers.get(j, []) for j in columns.tolist()]
        return np.cumsum([0, *map(len, runs)]), np.fromiter(chain.from_iterable(runs), np.int64)

    def _by_expression(self) -> np.ndarray:
        return importances(self.predictor.forest, len(self.expressions))

    @cached_property
    def _table(self) -> ExpressionTable:
        return ExpressionTable(self.expressions)
