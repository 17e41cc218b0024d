"""Top-down induction: at each node, answer the candidates, and keep the best."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trees.engine.splitting.criteria import TOLERANCE
from trees.logic.language.literals import EXAMPLE, Conjunction, Var, substitute, variables
from trees.logic.learn.cuts import NodeExamples, best_cuts
from trees.logic.learn.families import Bias, Family, FeatureBlock, PathContext
from trees.logic.learn.tree import LogicalTree
from trees.logic.query.errors import JoinTooLargeError
from trees.logic.query.paths import SolvedPath, Store
from trees.sizes import LARGE_NODE

MAX_ROOTS = 16
MIN_GAIN = 1e-9


class InductionSettings(NamedTuple):
    """How a tree grows. With ``penalise_cuts``, a threshold pays C4.5's price for being chosen."""

    alpha: float
    criterion: str
    min_leaf_weight: float
    max_depth: float
    max_candidates: float | str | None
    penalise_cuts: bool


class Candidate(NamedTuple):
    """A test, and which of a node's examples pass it."""

    family: Family
    test: Conjunction
    passes: np.ndarray


@dataclass
class LogicalTreeGrower:
    """Grows trees on one set of examples. The trees share the answers at the root."""

    store: Store
    keys: np.ndarray
    bias: Bias
    labels: np.ndarray
    weights: np.ndarray
    n_classes: int
    settings: InductionSettings
    rng: np.random.Generator

    def __post_init__(self) -> None:
        path = SolvedPath.start(self.store, self.keys)
        self._root = PathContext(path, {EXAMPLE: self.bias.root_type})
        self._all_examples = path.parts[EXAMPLE].examples
        self._too_large: set[Family] = set()

    def roots(self) -> list[Candidate]:
        """Return the best test of each of the best families at the root."""
        best: dict[Family, Candidate] = {}
        for split in self._splits(self._root, self._all_examples, self._node(self._all_examples)):
            best.setdefault(split.family, split)
            if len(best) == MAX_ROOTS:
                break
        return list(best.values())

    def grow(self, root: Candidate | None = None) -> LogicalTree:
        """Grow a whole tree, below a given first test if there is one."""
        tests: list[Conjunction] = []
        counts, pending = [], [(self._root, self._all_examples, 0)]
        while pending:
            context, examples, depth = pending.pop()
            node = self._node(examples)
            counts.append(node.totals)
            tests.append(())
            if not self._may_split(node.totals, depth):
                continue
            for split in [root] if root and not depth else self._splits(context, examples, node):
                try:
                    tests[-1], extended = _extended(context, split, examples[split.passes])
                except JoinTooLargeError as error:
                    self._leave_out(split.family, error)
                    continue
                pending.append((context, examples[~split.passes], depth + 1))
                pending.append((extended, examples[split.passes], depth + 1))
                break
        return LogicalTree(tests, np.array(counts), self.bias.smoothing)

    def _node(self, examples: np.ndarray) -> NodeExamples:
        labels, weights = self.labels[examples], self.weights[examples]
        totals = np.bincount(labels, weights, self.n_classes)
        settings = self.settings
        return NodeExamples(labels, weights, totals, settings.alpha, settings.min_leaf_weight)

    def _may_split(self, totals: np.ndarray, depth: int) -> bool:
        enough = totals.sum() >= 2 * self.settings.min_leaf_weight - TOLERANCE
        mixed = np.count_nonzero(totals) > 1
        if self.bias.enough_accuracy < 1:
            mixed = totals.max() < self.bias.enough_accuracy * totals.sum() - TOLERANCE
        return bool(enough and depth < self.settings.max_depth and mixed)

    def _splits(
        self, context: PathContext, examples: np.ndarray, node: NodeExamples
    ) -> Iterator[Candidate]:
        """Yield the useful tests of a sample of families, best first; then of another sample."""
        families = self.bias.families(context)
        size = max(1, _sample_size(self.settings.max_candidates, len(families)))
        if size < len(families):
            families = [families[i] for i in self.rng.permutation(len(families))]
        for start in range(0, len(families), size):
            answered = list(self._answers(families[start : start + size], examples))
            if answered:
                yield from self._ranked(answered, examples, node)

    def _answers(
        self, families: list[Family], examples: np.ndarray
    ) -> Iterator[tuple[Family, FeatureBlock]]:
        for family in families:
            try:
                if family not in self._too_large and (block := family.answer(examples)).tests:
                    yield family, block
            except JoinTooLargeError as error:
                self._leave_out(family, error)

    def _leave_out(self, family: Family, error: JoinTooLargeError) -> None:
        if not self._too_large:
            warnings.warn(f"{error} Tests that need such a join are left out.", stacklevel=2)
        self._too_large.add(family)

    def _ranked(
        self, answered: list[tuple[Family, FeatureBlock]], examples: np.ndarray, node: NodeExamples
    ) -> Iterator[Candidate]:
        values = _gather([block for _, block in answered], examples)
        sides = np.array([side for _, block in answered for side in block.sides])
        cuts = best_cuts(values, sides, node)
        scores = self._scores(cuts, node.totals.sum())
        tests = [(family, test) for family, block in answered for test in block.tests]
        for f in np.argsort(-scores, kind="stable"):
            if scores[f] <= 0:
                return
            family, test = tests[f]
            above, low, high = cuts["above"][f], cuts["low"][f], cuts["high"][f]
            if family not in self._too_large:
                middle = low / 2 + high / 2
                threshold = float(middle if low <= middle < high else low)
                passes = (values[f] > low) & (values[f] < np.inf) if above else values[f] <= low
                yield Candidate(family, test(bool(above), threshold), passes)

    def _scores(self, cuts: np.ndarray, weight: float) -> np.ndarray:
        gains = cuts["gain"]
        if self.settings.penalise_cuts:
            # Without the floor, a large node of pure noise is split again and again, only to be
            # pruned, and the time grows faster than the data.
            least = len(cuts) if weight >= LARGE_NODE else 1
            gains = gains - np.log(np.maximum(cuts["n_admissible"], least)) / weight
        gains = np.where(gains > MIN_GAIN, gains, 0.0)
        if self.settings.criterion == "gain_ratio":
            gains /= np.maximum(cuts["split_information"], MIN_GAIN)
        return gains.round(11)  # so that rounding noise breaks no tie


def _gather(blocks: list[FeatureBlock], examples: np.ndarray) -> np.ndarray:
    places: dict[int, np.ndarray] = {}
    for block in blocks:
        if id(block.examples) not in places:
            places[id(block.examples)] = np.searchsorted(block.examples, examples)
    return np.concatenate([b.values.take(places[id(b.examples)], axis=1) for b in blocks])


def _sample_size(wanted: float | str | None, n_families: int) -> int:
    if wanted is None:
        return n_families
    if wanted == "sqrt":
        return math.ceil(math.sqrt(n_families))
    return math.ceil(wanted * n_families) if isinstance(wanted, float) else int(wanted)


def _extended(
    context: PathContext, split: Candidate, passed: np.ndarray
) -> tuple[Conjunction, PathContext]:
    """Name the test's new variables, and return it with the context of its successful branch."""
    family, test = split.family, split.test
    names = {var: Var(len(context.types) + i) for i, var in enumerate(family.types)}
    if names:
        test = substitute(test, names)
    path = context.path
    if any(var != EXAMPLE for var in variables(test)):
        _, path = path.extend(test, passed)
    types = context.types | {names[var]: kind for var, kind in family.types.items()}
    modes = (*context.modes, family.mode) if family.mode >= 0 else context.modes
    return test, PathContext(path, types, modes)
