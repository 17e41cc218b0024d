"""What the boosted trees test: columns, constructed attributes, and statistics of categories."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ensembles.attributes.expressions import Expression, codes_of, column
from ensembles.boosting.binning import BinnedColumn, bin_levels, bin_numbers
from ensembles.decision.splits import InnerSplits
from trees.data.training import Training

FEW_LEVELS = 4  # up to here, tests of one level are enough
MANY_LEVELS = 30  # from here, how common a level is tells something too
N_PARTS = 10  # of the training rows; each gets its rates from the others
PRIOR_HITS = 0.4  # added to a level's rows of a class, and to the number that is expected
MAX_RATED_CLASSES = 3


class Feature(NamedTuple):
    """An expression, and its bins on the rows of one chain."""

    expression: Expression
    binned: BinnedColumn


class Features:
    """Makes the features of each split. What does not depend on labels is binned only once."""

    def __init__(self, training: Training, inner: InnerSplits, rng: np.random.Generator) -> None:
        self.training, self.inner = training, inner
        self._binned: dict[Expression, list[Feature]] = {}
        self._codes: dict[Expression, np.ndarray] = {}
        self._rates: dict[Expression, list[Expression]] = {}
        self._parts = (
            training.folds(slice(None), N_PARTS, rng)
            if training.schema.max_levels > FEW_LEVELS
            else np.empty(0, dtype=np.int32)
        )
        # The commonest class's rate follows from the others'.
        self._rated = np.argsort(-training.class_counts, kind="stable")[1:][:MAX_RATED_CLASSES]

    def of(
        self, attributes: Sequence[Expression], train: np.ndarray, rows: np.ndarray
    ) -> list[Feature]:
        """Return the features of ``rows``, for a split that trains on the mask ``train``."""
        features = []
        for source in (*map(column, range(len(self.training.schema.names))), *attributes):
            if source not in self._binned:
                self._binned[source] = self._without_labels(source)
            for expression, binned in self._binned[source]:
                features.append(Feature(expression, binned._replace(bins=binned.bins[rows])))
            for rate in self._rates.get(source, ()):
                features.append(Feature(rate, bin_numbers(self._cross_fitted(rate, train, rows))))
        return features

    def _without_labels(self, source: Expression) -> list[Feature]:
        values = source.compute(self.training.values)
        n_levels = source.n_levels(self.training.schema.n_levels)
        if not n_levels:
            return [Feature(source, bin_numbers(values))]
        features = (
            [Feature(source, bin_levels(values, n_levels))] if source.operation == "column" else []
        )
        if n_levels > FEW_LEVELS:
            codes = self._codes[source] = codes_of(values) % (n_levels + 1)
            everything = np.ones(len(codes), dtype=bool)
            self._rates[source] = [
                Expression(
                    "rate", (source,), c, self._rate_tables(source, n_levels, c, everything)[-1]
                )
                for c in self._rated.tolist()
            ]
        # A count of all rows would tell an early row what is yet to come.
        if n_levels > MANY_LEVELS and self.training.time is None:
            features.append(self._count(source, n_levels))
        return features

    def _count(self, source: Expression, n_levels: int) -> Feature:
        """Count each level's rows. A new row is not among them, so none counts its own group."""
        codes, groups = self._codes[source], self.training.groups
        counts, own = np.bincount(codes, minlength=n_levels + 1).astype(np.float64), np.ones(1)
        counts[-1] = 0
        if groups is not None:
            cells = pd.factorize(groups.astype(np.int64) * (n_levels + 1) + codes)[0]
            own = np.bincount(cells)[cells]
        others = np.maximum(counts[codes] - own, 0)
        return Feature(Expression("count", (source,), table=counts), bin_numbers(others))

    def _cross_fitted(self, rate: Expression, train: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return rates from the training rows, less the part of them that a row itself lies in."""
        (source,) = rate.operands
        tables = self._rate_tables(source, len(rate.table) - 1, rate.index, train)
        return np.asarray(
            tables[np.where(train[rows], self._parts[rows], -1), self._codes[source][rows]]
        )

    def _rate_tables(
        self, source: Expression, n_levels: int, c: int, train: np.ndarray
    ) -> np.ndarray:
        """Return each level's lift of a class without each part of the rows, and last with all."""
        weights = self.inner.weights * train
        cells, shape = (
            self._parts * (n_levels + 1) + self._codes[source],
            (N_PARTS + 1, n_levels + 1),
        )
        hits, sizes = (
            np.bincount(cells, each, shape[0] * shape[1]).reshape(shape)
            for each in (weights * (self.training.labels == c), weights)
        )
        hits, sizes = hits.sum(axis=0) - hits, sizes.sum(axis=0) - sizes
        prior = hits.sum(axis=1, keepdims=True) / (sizes.sum(axis=1, keepdims=True) + 1e-300)
        return np.asarray((hits + PRIOR_HITS) / (sizes * prior + PRIOR_HITS))
