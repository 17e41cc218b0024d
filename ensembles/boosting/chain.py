"""One sequence of boosted trees, on one split."""

import numpy as np

from ensembles.attributes.expressions import Expression, hand_back
from ensembles.boosting.features import Feature
from ensembles.decision.parts import as_logits
from trees.engine.boosting.records import (
    LEAF_STATE,
    Bins,
    BoostingSettings,
    GrownTrees,
    Targets,
    TreeSpace,
)
from trees.engine.boosting.rounds import boost
from trees.engine.rng import new_state
from trees.engine.tree import NODE


class Chain:
    """Boosts on the first ``n_training`` of some rows, and measures the loss on the others."""

    def __init__(
        self,
        features: list[Feature],
        labels: np.ndarray,
        weights: np.ndarray,
        n_training: int,
        n_classes: int,
        monotonic: np.ndarray,
        settings: BoostingSettings,
        seed: int,
    ) -> None:
        self.expressions: list[Expression] = [feature.expression for feature in features]
        self.settings, self.state = settings, new_state(seed)
        self.bins = _bins(features, monotonic)
        # A class that this split lacks counts as a tenth of a row.
        sizes = np.maximum(np.bincount(labels[:n_training], weights[:n_training], n_classes), 0.1)
        self.intercepts = np.log(sizes / sizes[0])
        odds = np.exp(self.intercepts[1:] if n_classes == 2 else self.intercepts)
        self.targets = Targets(
            labels, weights, np.repeat(odds[:, None], len(labels), axis=1), n_training
        )
        self.space = _tree_space(self.bins, self.targets, settings.max_leaves)
        self.batches: list[GrownTrees] = []

    def extend(self, n_rounds: int) -> float:
        """Grow more trees, and return the held-out loss after them."""
        shape, odds = (n_rounds, 2 * self.settings.max_leaves - 1), self.targets.odds
        grown = GrownTrees(
            nodes=np.zeros(shape, dtype=NODE),
            values=np.zeros((*shape, len(odds))),
            weights=np.zeros(shape),
            n_nodes=np.empty(n_rounds, dtype=np.int64),
        )
        multiclass = True if len(odds) > 1 else None
        loss = boost(
            self.bins, self.targets, self.settings, self.space, grown, self.state, multiclass
        )
        self.batches.append(grown)
        return loss

    def relevance(self, n_columns: int) -> np.ndarray:
        """Return the weight of the nodes that test each column, in any form."""
        tested = np.concatenate([batch.nodes["column"].ravel() for batch in self.batches])
        weights = [(batch.weights * batch.nodes["n_children"]).ravel() for batch in self.batches]
        by_feature = np.bincount(tested, np.concatenate(weights), len(self.expressions))
        return hand_back(by_feature, self.expressions, n_columns)

    def held_out_logits(self) -> np.ndarray:
        """Return the held-out rows' logits under the trees so far, with a column for each class."""
        logits = np.log(self.targets.odds[:, self.targets.n_training :].T.clip(1e-300, 1e300))
        return as_logits(logits)

    def held_out_values(self, expressions: list[Expression], places: np.ndarray) -> np.ndarray:
        """Return a value in the bin of each expression, for some of the held-out rows.

        An expression that this chain lacks, and so never tests, gets any values.
        """
        place_of = {expression: j for j, expression in enumerate(self.expressions)}
        own = np.array([place_of.get(expression, 0) for expression in expressions])
        bins = self.bins.by_row[self.targets.n_training + places].T[own]
        return np.asarray(self.bins.edges[self.bins.starts[own, None] + bins])


def _bins(features: list[Feature], monotonic: np.ndarray) -> Bins:
    columns = [feature.binned for feature in features]
    by_column = np.array([each.bins for each in columns])
    signs = [monotonic[each.index] if each.operation == "column" else 0 for each, _ in features]
    return Bins(
        by_row=np.ascontiguousarray(by_column.T),
        by_column=by_column,
        starts=np.cumsum([0, *(len(each.edges) for each in columns)]).astype(np.uint64),
        edges=np.concatenate([each.edges for each in columns]),
        is_text=np.array([each.is_text for each in columns]),
        monotonic=np.array(signs, dtype=np.int8),
    )


def _tree_space(bins: Bins, targets: Targets, max_leaves: int) -> TreeSpace:
    n_training, n_outputs, n_nodes = targets.n_training, len(targets.odds), 2 * max_leaves - 1
    return TreeSpace(
        columns=np.arange(len(bins.by_column), dtype=np.uint32),
        chances=np.empty(n_training),
        rows=np.empty(n_training + 1, dtype=np.uint32),
        spare_rows=np.empty(n_training + 1, dtype=np.uint32),
        statistics=np.empty((n_training, 2 * n_outputs)),
        histograms=np.empty((max_leaves, len(bins.edges), 2 * n_outputs)),
        leaves=np.empty(n_nodes, dtype=LEAF_STATE),
        totals=np.empty((n_nodes, 2 * n_outputs)),
        places=np.empty(len(targets.labels), dtype=np.uint8),
        factors=np.empty((n_outputs, n_nodes)),
    )
