"""Choosing the few rules that hold on held-out rows, and of which each adds something."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import betainc

from ensembles.alpha.candidates import Candidate, covered_by, information, least_share, row_weights
from trees.data.training import Training

LEAST_PART = 0.01  # of its class's rows, which a rule must add to those caught already
FALSE_RULES = 2.0  # the most that are expected to beat the prior by luck, however many are tried
LUCK = 0.05  # the greatest chance of a rule's count, or of what it adds, that counts as evidence
LUCK_OF_A_CLASS = 0.02  # the same for the test of whether rules can find a class at all
LUCK_OF_A_FOUND_CLASS = 0.3  # and then for each of its rules, whose fold may have few rare rows


class Chosen(NamedTuple):
    """A rule, and the information that it adds on the rows that judged it."""

    candidate: Candidate
    gain: float


class _Counts(NamedTuple):
    """For each candidate, the weight of some rows that it covers, and of those of its class."""

    hits: np.ndarray
    n: np.ndarray

    def without(self, other: Self) -> Self:
        return type(self)(np.maximum(self.hits - other.hits, 0), np.maximum(self.n - other.n, 0))

    def above(self, shares: np.ndarray) -> np.ndarray:
        return np.asarray(self.hits > shares * self.n)

    def by_luck(self, shares: np.ndarray) -> np.ndarray:
        """Return the chance of as many hits among rows that have the class at these rates."""
        return np.asarray(betainc(self.hits + 1e-9, np.abs(self.n - self.hits) + 1, shares))

    @property
    def least_share(self) -> np.ndarray:
        return least_share(self.hits, self.n).clip(0)


def select_rules(
    candidates: list[Candidate],
    training: Training,
    folds: np.ndarray,
    targets: np.ndarray,
    most: int,
) -> list[Chosen]:
    """Take the best rule for the rows that are not yet covered, until none is good enough.

    A rule is judged on the rows of its own fold, which did not grow it. It must be above its target
    there, and the rows that it adds must be above the other uncovered rows. Rows of fold −1 are
    never read.
    """
    if not candidates:
        return []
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

    def counted() -> tuple[_Counts, _Counts]:
        """Count the rows that no chosen rule covers: in each candidate's own fold, and in all."""
        pairs = zip(covers, kinds, strict=True)
        tallies = np.array([np.bincount(kind, weights[own], 4) for own, kind in pairs])
        in_fold = _Counts(tallies[:, 3], tallies[:, 2:].sum(axis=1))
        return in_fold, _Counts(tallies[:, 1] + tallies[:, 3], tallies.sum(axis=1))

    holds = _hold(candidates, *counted(), priors, targets)
    chosen: list[Chosen] = []
    while len(chosen) < most and weights.any():
        in_fold, overall = counted()
        rest = np.bincount(labels, weights, len(training.classes))[classes] / weights.sum()
        adds = in_fold.above(rest) & overall.above((priors + targets) / 2)
        adds &= (overall.by_luck(rest) < LUCK) & (overall.hits >= LEAST_PART * totals)
        if not (holds & adds).any():
            break
        sure = np.sqrt(in_fold.least_share * overall.least_share)
        best = int(np.where(holds & adds, (sure - rest) * np.sqrt(overall.hits), -np.inf).argmax())
        gain = information(in_fold.hits[best], in_fold.n[best], max(rest[best], 1e-12))
        chosen.append(Chosen(candidates[best], gain))
        weights[covers[best]] = 0.0
    return chosen


def _hold(
    candidates: list[Candidate],
    in_fold: _Counts,
    overall: _Counts,
    priors: np.ndarray,
    targets: np.ndarray,
) -> np.ndarray:
    """Tell which candidates are above their target, and further above the prior than luck allows.

    One fold has too few rare rows to tell many real rules from the luckiest of all the candidates.
    So each fold's best rule on the rows that grew it is tried on that fold, and their counts make a
    single test with every rare row in it. A class that passes asks less of each rule.
    """
    grown = overall.without(in_fold)
    promise = (grown.least_share - priors) * np.sqrt(grown.hits)
    classes, folds = np.array([(each.c, each.fold) for each in candidates]).T
    allowed = np.full(len(candidates), min(FALSE_RULES / len(candidates), LUCK))
    for c in np.unique(classes):
        own = classes == c
        by_fold = (np.flatnonzero(own & (folds == fold)) for fold in np.unique(folds[own]))
        best = [some[promise[some].argmax()] for some in by_fold]
        pooled = _Counts(in_fold.hits[best].sum(), in_fold.n[best].sum())
        if pooled.by_luck(priors[best[0]]) < LUCK_OF_A_CLASS:
            allowed[own] = LUCK_OF_A_FOUND_CLASS
    is_above = in_fold.above(targets) & (overall.least_share > targets)
    return np.asarray(is_above & (in_fold.by_luck(priors) < allowed))
