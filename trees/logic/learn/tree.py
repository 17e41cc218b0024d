"""A fitted tree, flat, so that nothing done with it recurses."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trees.logic.language.literals import Conjunction
from trees.logic.query.errors import JoinTooLargeError
from trees.logic.query.paths import SolvedPath, Store

PRIORS = ("parent", "root", "uniform")


class Smoothing(NamedTuple):
    """Each node gets ``weight`` more examples, at its "parent"'s class shares or at the "root"'s.

    The latter is the m-estimate. With a "uniform" prior it gets that many of each class.
    """

    prior: str = "parent"
    weight: float = 2.0


DEFAULT_SMOOTHING = Smoothing()


@dataclass
class LogicalTree:
    """Nodes depth first, the successful branch first. A leaf's test is empty.

    Node ``i`` has the children ``i + 1`` and ``right[i]``, and the class weights ``counts[i]``.
    """

    tests: list[Conjunction]
    counts: np.ndarray
    smoothing: Smoothing = DEFAULT_SMOOTHING

    @cached_property
    def right(self) -> list[int]:
        """The child for a failed test; 0 at a leaf."""
        right, waiting = [0] * len(self.tests), []
        for node, test in enumerate(self.tests[:-1]):
            if test:
                waiting.append(node)
            else:
                right[waiting.pop()] = node + 1
        return right

    @cached_property
    def parents(self) -> list[int]:
        """Each node's parent; 0 at the root."""
        parents = [0] * len(self.tests)
        for node in self.inner:
            parents[node + 1] = parents[self.right[node]] = node
        return parents

    @cached_property
    def inner(self) -> list[int]:
        """The nodes that have a test, each before its children."""
        return [node for node, test in enumerate(self.tests) if test]

    @cached_property
    def probabilities(self) -> np.ndarray:
        """Each node's class shares, drawn towards the prior."""
        prior, weight = self.smoothing
        shares = self.counts / self.counts[0].sum()
        if prior != "parent":
            counts = self.counts + (weight * shares[0] if prior == "root" else weight)
            return counts / counts.sum(axis=1, keepdims=True)
        sizes = self.counts.sum(axis=1) + weight
        for node in range(1, len(shares)):
            shares[node] = (self.counts[node] + weight * shares[self.parents[node]]) / sizes[node]
        return shares

    @cached_property
    def predictions(self) -> np.ndarray:
        """Each node's most probable class, the first on ties."""
        return np.argmax(self.probabilities, axis=1)

    def steps(self, node: int) -> list[tuple[Conjunction, bool]]:
        """Return the tests above a node, each with whether it succeeded."""
        steps = []
        while node:
            parent = self.parents[node]
            steps.append((self.tests[parent], node == parent + 1))
            node = parent
        return steps[::-1]

    def passed(self, node: int) -> Conjunction:
        """Return the literals of the successful tests above a node."""
        return tuple(literal for test, held in self.steps(node) if held for literal in test)

    def leaves(self) -> Iterator[int]:
        """Yield the leaves in the order of the Prolog clauses."""
        return (node for node, test in enumerate(self.tests) if not test)

    def collapse(self, collapsed: np.ndarray) -> LogicalTree:
        """Return this tree with the marked nodes made leaves."""
        kept = np.flatnonzero(self.collapsed_into(collapsed) == np.arange(len(self.tests)))
        tests = [() if collapsed[i] else self.tests[i] for i in kept]
        return LogicalTree(tests, self.counts[kept], self.smoothing)

    def collapsed_into(self, collapsed: np.ndarray) -> np.ndarray:
        """Return each node's highest marked ancestor, or the node itself if it has none."""
        nodes = np.arange(len(self.tests))
        for node in self.inner:
            if collapsed[nodes[node]]:
                nodes[node + 1] = nodes[self.right[node]] = nodes[node]
        return nodes

    def apply(self, store: Store, keys: np.ndarray) -> np.ndarray:
        """Return each example's leaf. A batch whose joins are too large is halved."""
        leaves, batches = np.zeros(len(keys), dtype=np.intp), [(0, len(keys))]
        while batches:
            start, stop = batches.pop()
            try:
                leaves[start:stop] = self._descend(SolvedPath.start(store, keys[start:stop]))
            except JoinTooLargeError:
                if stop - start == 1:
                    raise
                batches += [((start + stop) // 2, stop), (start, (start + stop) // 2)]
        return leaves

    def _descend(self, root: SolvedPath) -> np.ndarray:
        reached = np.zeros(len(root.keys), dtype=np.intp)
        pending = [(0, np.arange(len(reached), dtype=np.int32), root)]
        while pending:
            node, examples, path = pending.pop()
            if len(examples) and self.tests[node]:
                passed, extended = path.extend(self.tests[node], examples)
                reached[examples], reached[passed] = self.right[node], node + 1
                pending.append((self.right[node], examples[reached[examples] != node + 1], path))
                pending.append((node + 1, passed, extended))
        return reached
