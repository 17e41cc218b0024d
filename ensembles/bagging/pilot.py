"""The pilot that sets the size of the default members' bags.

It reads the labels of all populations' rows, as early stopping does, but chooses only one number.
"""

from copy import copy

import numpy as np

from ensembles.bagging.bags import Bags
from ensembles.bagging.population import Plan
from trees import sizes
from trees.data.ranking import Ranking, mean_over_classes
from trees.model.predictor import Predictor

PILOT_TREES = 6  # on bags of each size
PILOT_FOLDS = 4  # of which one is held out
PILOT_ROWS = 6000  # that are scored at most, shared among the classes


def piloted(plan: Plan, alphas: np.ndarray, rng: np.random.Generator) -> Plan:
    """Return the plan with bags only as large as pays, going by a few trees on each size."""
    full, training = plan.bags, plan.bags.training
    few = max(sizes.FEW_DRAWS, sizes.LEAST_DRAWN_SHARE * len(full.order))
    small, counts = full.capped(few), np.bincount(training.labels[full.order])
    if (
        full.sampler is not None
        or counts.sum() - counts.max() < sizes.PILOT_RARE_ROWS
        or full.design.draws(counts).sum() < 2 * small.design.draws(counts).sum()
    ):
        return plan
    denied = np.zeros(len(training.labels), dtype=bool)
    denied[full.order] = training.folds(full.order, PILOT_FOLDS, rng) == 0
    rows = full.within(denied).first_rows(max(PILOT_ROWS // len(counts), 1))
    if not len(rows) or denied[full.order].all():  # a group holds them all
        return plan
    some, seed = np.resize(alphas, PILOT_TREES).tolist(), int(rng.integers(2**62))
    steady = copy(plan.estimator)  # its trees differ less, so that a few are enough
    steady.population_size, steady.root_guided = 1, False

    # With two classes the rarer is judged, wherever it stands.
    order = np.argsort(-training.class_counts, kind="stable")
    labels, weights = np.argsort(order)[training.labels[rows]], training.weights[rows]

    def typical_precision(bags: Bags) -> float:
        """Return the average precision of one tree, as a mean over a few."""
        forest, _ = plan._replace(estimator=steady, bags=bags).grow(~denied, some, seed)
        predictor, found = Predictor(forest, training.schema), []
        for t in range(PILOT_TREES):
            votes = predictor.summed_votes(training.matrix, rows, range(t, t + 1))[order].T
            found.append(mean_over_classes(Ranking.average_precision, votes, labels, weights))
        return float(np.mean(found))

    on_full, on_small = typical_precision(full), typical_precision(small)
    gain = (on_full - on_small) / (1 - on_small + 1e-9)
    if np.isnan(gain):  # the held-out groups are of one class
        return plan
    noise = float(np.interp(gain, sizes.PILOT_GAINS, (1.0, 0.0)))
    n_draws = round(few**noise * sizes.MAX_DRAWS ** (1 - noise))
    return plan._replace(bags=full.capped(n_draws), noise=noise)
