"""Choosing the few rules that hold on held-out rows, and of which each adds something."""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc, rel_entr

from ensembles.alpha.candidates import Candidate, covered_by, least_share, row_weights
from trees.data.training import Training

LEAST_PART = 0.01  # of its class's rows, which a rule must add to those caught already
FALSE_RULES = 1.0  # the most that are expected to hold by luck, however many are tried


class Chosen(NamedTuple):
    """A rule, and the information that it adds on the rows that judged it."""

    candidate: Candidate
    gain: float


def select_rules(
    candidates: list[Candidate],
    training: Training,
    folds: np.ndarray,
    targets: np.ndarray,
    most: int,
) -> list[Chosen]:
    """Take the best rule for the rows that are not yet covered, until none is good enough.

    A rule is judged on the rows of its own fold, which did not grow it. The rows that it adds there
    must be above its target, and further above the prior than luck allows. Rows of fold −1 are
    never read.
    """
    rows = np.flatnonzero(folds >= 0)
    values, labels = np.asfortranarray(training.values[rows]), training.labels[rows]
    folds, weights = folds[rows], row_weights(training)[rows]
    covers = [np.flatnonzero(covered_by(each.premise, values)) for each in candidates]
    classes = np.array([each.c for each in candidates], dtype=np.intp)
    priors, targets = training.priors[classes], targets[classes]
    totals = np.bincount(labels, weights, len(training.classes))[classes]
    # For each candidate's rows: 2 if they judge it, plus 1 if they are of its class.
    kinds = [
        2 * (folds[own] == each.fold) + (labels[own] == each.c)
        for own, each in zip(covers, candidates, strict=True)
    ]
    chosen: list[Chosen] = []
    while candidates and len(chosen) < most:
        tallies = np.array(
            [np.bincount(k, weights[own], 4) for own, k in zip(covers, kinds, strict=True)]
        )
        hits, n = tallies[:, 3], tallies[:, 2:].sum(axis=1)
        all_hits, all_n = hits + tallies[:, 1], tallies.sum(axis=1)
        by_luck = betainc(hits + 1e-9, np.abs(n - hits) + 1, priors)  # the binomial's upper tail
        holds = (hits > targets * n) & (by_luck < min(FALSE_RULES / len(candidates), 0.05))
        adds = (least_share(all_hits, all_n) > targets) & (all_hits >= LEAST_PART * totals)
        if not (holds & adds).any():
            break
        sure = np.sqrt(np.abs(least_share(hits, n) * least_share(all_hits, all_n)))
        best = int(np.argmax(np.where(holds & adds, (sure - priors) * np.sqrt(all_hits), -np.inf)))
        share, prior = hits[best] / n[best], priors[best]
        gain = n[best] * (rel_entr(share, prior) + rel_entr(1 - share, 1 - prior))
        chosen.append(Chosen(candidates[best], float(gain)))
        weights[covers[best]] = 0.0
    return chosen
