"""The nodes of some trees that lift a rare class, as rules with no needless condition."""

from collections.abc import Sequence
from functools import cache, reduce
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from trees.data.training import Training
from trees.engine.tree import FlatTree
from trees.inspection.rules import Condition, paths

MAX_CONDITIONS = 4
MOST_OF_A_TREE = 25  # nodes for each class, those with the most rows beyond the target
LEAST_EVIDENCE = 4.0  # nats, for a condition to stay: one of noise seldom has as much
Z = 1.645  # a one-sided bound of 95%

Premise = tuple[tuple[int, Condition], ...]
"""A condition on each of some columns."""


class Candidate(NamedTuple):
    """A rule for class ``c``, which the rows of ``fold`` played no part in making."""

    premise: Premise
    c: int
    fold: int


def lift_targets(priors: np.ndarray, lift: float) -> np.ndarray:
    """Return the share that a rule for each class must exceed; none can for the commonest."""
    targets = np.minimum(lift * priors, (1 + priors) / 2) + 1e-9
    targets[np.argmax(priors.round(12))] = np.inf
    return np.asarray(targets)


def covered_by(premise: Premise, values: np.ndarray) -> np.ndarray:
    """Tell which encoded rows meet every condition."""
    met = (condition.holds(values[:, j].astype(np.float64)) for j, condition in premise)
    return reduce(np.logical_and, met, np.ones(len(values), dtype=bool))


def least_share(hits: np.ndarray | float, n: np.ndarray | float, z: float = Z) -> np.ndarray:
    """Return Wilson's lower bound on a share or, for a negative ``z``, his upper bound."""
    spread = z * np.sqrt(np.maximum(hits * (n - hits), 0) / np.maximum(n, 1e-300) + z**2 / 4)
    return np.asarray((hits + z**2 / 2 - spread) / (n + z**2))


def row_weights(training: Training) -> np.ndarray:
    """Return the sample weights on a scale that counts independent cases, as a bound needs."""
    return np.asarray(training.weights / training.weights.mean() / rows_per_case(training))


def rows_per_case(training: Training) -> float:
    """Return the rare rows of a group that has any. They may tell no more than one row would."""
    if training.groups is None:
        return 1.0
    groups = training.groups[training.labels != training.class_counts.argmax()]
    return len(groups) / len(np.unique(groups))


def candidates_of(
    trees: Sequence[FlatTree],
    training: Training,
    rows: np.ndarray,
    factors: np.ndarray,
    targets: np.ndarray,
    fold: int,
) -> list[Candidate]:
    """Return the rules of some trees, which were grown on ``rows`` with class ``factors``."""
    values, weights = np.asfortranarray(training.values[rows]), row_weights(training)[rows]
    is_class = [weights * (training.labels[rows] == c) for c in range(len(targets))]
    meets = cache(lambda part: covered_by((part,), values))

    @cache
    def counts(premise: Premise, c: int) -> np.ndarray:
        covered = np.flatnonzero(reduce(np.logical_and, map(meets, premise)))
        return np.array([is_class[c][covered].sum(), weights[covered].sum()])

    def simplified(premise: Premise, c: int) -> Premise:
        """Drop the conditions whose worth may be luck, and those that are too many."""
        while len(premise) > 1:
            shorter = [premise[:i] + premise[i + 1 :] for i in range(len(premise))]
            losses = [_evidence(counts(premise, c), counts(each, c)) for each in shorter]
            if min(losses) > LEAST_EVIDENCE and len(premise) <= MAX_CONDITIONS:
                break
            premise = shorter[np.argmin(losses)]
        return premise

    found = []
    for tree in trees:
        premises = {node: tuple(sorted(path.items())) for node, path in paths(tree)}
        masses = tree.values * tree.weights[:, None] / factors
        for c in np.flatnonzero(targets < 1).tolist():
            excess = masses[:, c] - targets[c] * masses.sum(axis=1)
            for node in np.argsort(-excess, kind="stable")[:MOST_OF_A_TREE].tolist():
                if node and excess[node] > 0:
                    found.append(Candidate(simplified(premises[node], c), c, fold))
    return found


def information(hits: float, n: float, share: float) -> float:
    """Return how much likelier, in nats, some hits are at their own rate than at ``share``."""
    return float(rel_entr(hits, n * share) + rel_entr(max(n - hits, 0), n * max(1 - share, 1e-12)))


def _evidence(narrow: np.ndarray, wide: np.ndarray) -> float:
    """Return the information in a condition, from the hits and rows with it and without."""
    (hits, n), (other_hits, other_n) = narrow, (wide - narrow).clip(0)
    if hits * other_n <= other_hits * n:
        return 0.0
    share = wide[0] / wide[1]
    return information(hits, n, share) + information(other_hits, other_n, share)
