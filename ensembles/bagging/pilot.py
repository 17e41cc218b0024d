"""The pilot that sets the size of the default members' bags.

It reads the labels of all populations' rows, as early stopping does, but chooses only one number.
"""

from copy import copy

import numpy as np

from ensembles.bagging.bags import Bags
from ensembles.bagging.population import Plan
from trees import sizes
from trees.data.ranking import mean_auroc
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
    labels, weights = training.labels[rows], training.weights[rows]
    some, seed = np.resize(alphas, PILOT_TREES).tolist(), int(rng.integers(2**62))
    steady = copy(plan.estimator)  # its trees differ less, so that a few are enough
    steady.population_size, steady.root_guided = 1, False

    def typical_auroc(bags: Bags) -> float:
        forest, _ = plan._replace(estimator=steady, bags=bags).grow(~denied, some, seed)
        predictor = Predictor(forest, training.schema)
        each_alone = (range(t, t + 1) for t in range(PILOT_TREES))
        votes = (predictor.summed_votes(training.matrix, rows, one) for one in each_alone)
        return float(np.mean([mean_auroc(each.T, labels, weights) for each in votes]))

    gain = typical_auroc(full) - typical_auroc(small)
    if np.isnan(gain):  # the held-out groups are of one class
        return plan
    noise = float(np.interp(gain, sizes.PILOT_GAINS, (1.0, 0.0)))
    n_draws = round(few**noise * sizes.MAX_DRAWS ** (1 - noise))
    return plan._replace(bags=full.capped(n_draws), noise=noise)
