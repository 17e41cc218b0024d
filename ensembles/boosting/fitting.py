"""Boosting a chain for each split until their held-out loss stops falling."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from ensembles.attributes.expressions import Expression
from ensembles.boosting.chain import Chain
from ensembles.boosting.features import Features
from ensembles.boosting.trees import BoostedTrees
from ensembles.decision.gains import Shuffled, rows_to_shuffle
from ensembles.decision.parts import as_logits
from ensembles.decision.splits import InnerSplits, draw_rows, most_drawn
from trees.data.training import Training
from trees.engine.boosting.records import BoostingSettings
from trees.engine.tree import STARTS, SUBSET, FlatTree, Forest
from trees.model.blocks import n_threads_for

PATIENCE = 20  # rounds without a lower loss, and a tenth more of those so far
MIN_FALL = 0.05  # in the summed held-out log loss, for it to count as lower
ROUNDS_AT_ONCE = 5
SHUFFLED_ROWS = 700  # for the columns' gains: few enough to cost little beside a fit


class Probe(NamedTuple):
    """The trees of the splits that hold rows out, and some such rows as their split saw them."""

    trees: BoostedTrees
    rows: np.ndarray
    features: np.ndarray
    voters: np.ndarray  # whether each tree's split held each row out
    n_chains: int

    def shuffled(self) -> Shuffled:
        """Return the rows' logits with each column shuffled."""
        logits = self.trees.shuffled_sums(self.features, self.voters)
        return Shuffled(self.rows, self.n_chains * logits)


class Boosted(NamedTuple):
    """The fitted trees, with their logits and their summed log loss on the scored rows."""

    trees: BoostedTrees
    logits: np.ndarray
    loss: float
    relevance: np.ndarray  # how much each split's trees use each column
    probe: Probe


class Booster:
    """Boosts on one training set, with one set of constructed attributes after another."""

    def __init__(
        self,
        training: Training,
        inner: InnerSplits,
        settings: BoostingSettings,
        max_rounds: int,
        monotonic: np.ndarray,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> None:
        self.training, self.inner, self.settings = training, inner, settings
        self.max_rounds, self.monotonic = max_rounds, monotonic
        self.n_threads = min(n_threads_for(n_jobs), len(inner.splits))
        self.features = Features(training, inner, rng)
        self.seeds = rng.integers(2**62, size=len(inner.splits)).tolist()
        folds = inner.folds[inner.scored.rows]
        self.held_out = [np.flatnonzero(folds == fold) for fold in range(len(inner.splits))]
        self.shuffled_places = rows_to_shuffle(training, inner.scored.rows, SHUFFLED_ROWS)

    def fit(self, attributes: Sequence[Sequence[Expression]]) -> Boosted:
        """Boost with these attributes for each split, and keep the rounds that did best."""
        chains = [self._chain(split, each) for split, each in enumerate(attributes)]
        best_loss, best_rounds, best_logits, n_rounds = np.inf, 0, [], 0
        with ThreadPoolExecutor(self.n_threads) as threads:
            run = threads.map if self.n_threads > 1 else map
            while n_rounds < min(self.max_rounds, best_rounds * 1.1 + PATIENCE):
                step = min(ROUNDS_AT_ONCE if n_rounds else 1, self.max_rounds - n_rounds)
                loss = sum(run(Chain.extend, chains, [step] * len(chains)))
                n_rounds += step
                if loss < best_loss - MIN_FALL:
                    best_loss, best_rounds = loss, n_rounds
                    best_logits = [chain.held_out_logits() for chain in chains]
        logits = np.empty((len(self.inner.scored.rows), len(self.training.classes)))
        logits[np.concatenate(self.held_out)] = np.concatenate(best_logits)
        final = [chains[split] for split in self.inner.final]
        relevance = np.array([chain.relevance(len(self.monotonic)) for chain in chains])
        trees = self._averaged(final, best_rounds)
        if len(final) == len(chains):
            probe = self._probe(trees, chains)
        else:  # the final chain holds nothing out
            probe = self._probe(self._averaged(chains[:-1], best_rounds), chains[:-1])
        return Boosted(trees, logits, best_loss, relevance, probe)

    def _probe(self, trees: BoostedTrees, chains: list[Chain]) -> Probe:
        places = self.shuffled_places
        rows = self.inner.scored.rows[places]
        folds, features = self.inner.folds[rows], np.empty((len(trees.expressions), len(rows)))
        for fold, chain in enumerate(chains):
            own = self.held_out[fold].searchsorted(places[folds == fold])
            features[:, folds == fold] = chain.held_out_values(trees.expressions, own)
        n_rounds = trees.predictor.forest.n_trees // len(chains)
        voters = np.repeat(np.arange(len(chains))[:, None] == folds, n_rounds, axis=0)
        return Probe(trees, rows, features, voters, len(chains))

    def _chain(self, split: int, attributes: Sequence[Expression]) -> Chain:
        """Return a chain on its own draw of the common classes, so that time follows the rare."""
        training, inner, seed = self.training, self.inner, self.seeds[split]
        train, held_out = inner.splits[split].train, self.held_out[split]
        most = most_drawn(training)
        rng = np.random.default_rng(seed)
        drawn = draw_rows(np.flatnonzero(train), training.labels, inner.weights, most, rng)
        rows = np.append(drawn.rows, inner.scored.rows[held_out])
        weights = np.append(drawn.weights, inner.scored.weights[held_out])
        features, labels = self.features.of(attributes, train, rows), training.labels[rows]
        shape = len(drawn.rows), len(training.classes)
        return Chain(features, labels, weights, *shape, self.monotonic, self.settings, seed)

    def _averaged(self, chains: list[Chain], n_rounds: int) -> BoostedTrees:
        """Return the chains' first trees as one forest, which reads only what it tests."""
        places: dict[Expression, int] = {}
        nodes, values, weights, sizes = [], [], [], []
        for chain in chains:
            grown = [np.concatenate(parts)[:n_rounds] for parts in zip(*chain.batches, strict=True)]
            own_nodes, own_values, own_weights, n_nodes = grown
            used = np.arange(own_nodes.shape[1]) < n_nodes[:, None]
            nodes.append(own := own_nodes[used])
            place_of = np.zeros(len(chain.expressions), dtype=np.int32)
            for j in np.unique(own["column"]).tolist():
                place_of[j] = places.setdefault(chain.expressions[j], len(places))
            own["column"] = place_of[own["column"]]
            values.append(as_logits(own_values[used]) / len(chains))
            weights.append(own_weights[used])
            sizes.append(n_nodes)
        forest = _forest(*map(np.concatenate, (nodes, values, weights, sizes)))
        intercepts = np.mean([chain.intercepts for chain in chains], axis=0)
        return BoostedTrees(forest, list(places), intercepts, self.training.schema)


def _forest(
    nodes: np.ndarray, values: np.ndarray, weights: np.ndarray, sizes: np.ndarray
) -> Forest:
    """Lay trees end to end, and list the level of each test of text."""
    starts = np.zeros(len(sizes) + 1, dtype=STARTS)
    starts["nodes"][1:] = np.cumsum(sizes)
    is_text = nodes["kind"] == SUBSET
    n_before = np.append(0, np.cumsum(is_text))
    starts["levels"] = n_before[starts["nodes"]]
    nodes["levels_start"] = is_text * (n_before[:-1] - np.repeat(starts["levels"][:-1], sizes))
    nodes["levels_stop"] = nodes["levels_start"] + is_text
    levels = nodes["threshold"][is_text].astype(np.int32)
    nodes["threshold"][is_text] = 0.0
    return Forest(*FlatTree(nodes, values, weights, levels), starts)
