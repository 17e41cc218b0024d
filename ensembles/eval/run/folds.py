"""Which rows train and which test: plain, by group, forward in time, or as a splitter says."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold

from ensembles.datasets import Dataset
from ensembles.eval.metrics.names import DEFINED_ON_ONE_CLASS, METRICS
from ensembles.eval.protocol import Protocol
from ensembles.eval.run import splitters
from trees.data.folds import deal_folds, forward_splits, is_mixed
from trees.logic import Examples

UNUSED, TRAIN, TEST = 0, 1, 2
_DRAWS = 30  # tries at a grouped partition that is new and has both classes in every fold


class Fold(NamedTuple):
    """One split. ``assignment`` holds a byte a row: UNUSED, TRAIN or TEST.

    ``fold`` is its number within the repeat, or the name of the one site that it tests.
    """

    repeat: int
    fold: int | str
    assignment: np.ndarray

    def train(self) -> np.ndarray:
        """Return the numbers of the training rows."""
        return np.flatnonzero(self.assignment == TRAIN)

    def test(self) -> np.ndarray:
        """Return the numbers of the test rows."""
        return np.flatnonzero(self.assignment == TEST)


def make_folds(data: Dataset, protocol: Protocol) -> tuple[list[Fold], list[str]]:
    """Return the folds, and notes on how they depart from scikit-learn's stratified ones."""
    codes = pd.factorize(data.y)[0]
    # The classes that the metric tells apart, which every test fold therefore needs.
    scored = codes if data.positive is None else (data.y == data.positive).astype(int)
    needed = None if protocol.metric in DEFINED_ON_ONE_CLASS else scored
    if protocol.splitter is not None:
        return _of_splitter(data, scored, protocol)
    if len(codes) < protocol.folds:
        raise ValueError(f"{len(codes)} rows are too few for {protocol.folds} folds.")
    if data.time is not None:
        gap = data.X.gap if isinstance(data.X, Examples) else 0.0
        return _forward(data.time, gap, data.groups, scored, needed is not None, protocol)
    if data.groups is not None:
        partitions, notes = _grouped(codes, data.groups, needed, protocol)
    else:
        partitions, notes = _stratified(data.y, codes, protocol)
    if not all(_scorable(each, needed, protocol.folds) for each in partitions):
        raise ValueError(_too_rare_message(data, protocol))
    return [
        Fold(repeat, fold, np.where(partition == fold, TEST, TRAIN).astype(np.int8))
        for repeat, partition in enumerate(partitions)
        for fold in range(protocol.folds)
    ], notes


def _of_splitter(
    data: Dataset, scored: np.ndarray, protocol: Protocol
) -> tuple[list[Fold], list[str]]:
    splits = splitters.make_splits(data, protocol)
    notes = splitters.check_splits(data, splits)
    if n_plain := sum(not is_mixed(scored[test]) for _, test in splits):
        notes.append(
            f"{n_plain:,} of the {len(splits):,} test folds hold one class. Their rows count in "
            "the pooled figures, but not in a mean over folds that needs two classes."
        )
    return [
        Fold(repeat, name, (train * TRAIN + test * TEST).astype(np.int8))
        for (repeat, name), (train, test) in zip(
            splitters.name_splits(data, splits), splits, strict=True
        )
    ], notes


def _stratified(
    y: np.ndarray, codes: np.ndarray, protocol: Protocol
) -> tuple[np.ndarray, list[str]]:
    partitions = np.empty((protocol.repeats, len(codes)), dtype=np.int32)
    counts = np.bincount(codes)
    if counts.min() >= protocol.folds:
        splitter = RepeatedStratifiedKFold(
            n_splits=protocol.folds, n_repeats=protocol.repeats, random_state=protocol.seed
        )
        for i, (_, test) in enumerate(splitter.split(codes, codes)):
            partitions[i // protocol.folds, test] = i % protocol.folds
        return partitions, []
    # scikit-learn warns of such classes, or refuses them. Its deal of the rows is kept: in turn,
    # class by class, then shuffled within each class.
    random = np.random.RandomState(protocol.seed)
    turns = np.arange(len(codes)) % protocol.folds
    for partition in partitions:
        for code, share in enumerate(np.split(turns, counts.cumsum()[:-1])):
            partition[codes == code] = random.permutation(np.sort(share))
    small = [f"{y[codes == c][0]} ({counts[c]})" for c in np.flatnonzero(counts < protocol.folds)]
    return partitions, [
        f"Classes with fewer rows than the {protocol.folds} folds are absent from some test "
        f"folds: {', '.join(small)}."
    ]


def _grouped(
    codes: np.ndarray, groups: np.ndarray, needed: np.ndarray | None, protocol: Protocol
) -> tuple[np.ndarray, list[str]]:
    n_groups = len(pd.unique(groups))
    if n_groups < protocol.folds:
        raise ValueError(f"{n_groups} groups are too few for {protocol.folds} folds.")
    random = np.random.default_rng(protocol.seed)
    partitions, seen = [], set()
    for _ in range(protocol.repeats):
        usable = None
        for _ in range(_DRAWS):
            drawn = pd.factorize(deal_folds(codes, groups, protocol.folds, random))[0]
            if _scorable(drawn, needed, protocol.folds):
                usable = drawn
                if drawn.tobytes() not in seen:
                    break
        partitions.append(drawn if usable is None else usable)
        seen.add(partitions[-1].tobytes())
    notes = [f"The folds keep each of {n_groups:,} groups of rows on one side."]
    if len(seen) < protocol.repeats:
        notes.append(
            f"So few groups gave only {len(seen)} different repeats of {protocol.repeats}."
        )
    return np.array(partitions), notes


def _forward(
    time: np.ndarray,
    gap: float,
    groups: np.ndarray | None,
    scored: np.ndarray,
    test_mixed: bool,
    protocol: Protocol,
) -> tuple[list[Fold], list[str]]:
    n_wanted = max(protocol.repeats, protocol.folds)
    splits = forward_splits(time, scored, groups, n_wanted, test_mixed, gap)
    windows = [(train * TRAIN + test * TEST).astype(np.int8) for train, test in splits]
    note = (
        f"Validated on later rows only: {len(windows)} windows, each after all its training rows."
    )
    if gap:
        note += " Rows within the label delay of a window are not trained on."
    if groups is not None:
        note += " Earlier rows of a tested group are not trained on."
    return [Fold(0, i, window) for i, window in enumerate(windows)], [note]


def _scorable(partition: np.ndarray, needed: np.ndarray | None, n_folds: int) -> bool:
    return needed is None or all(is_mixed(needed[partition == fold]) for fold in range(n_folds))


def _too_rare_message(data: Dataset, protocol: Protocol) -> str:
    counts = pd.Series(data.y).value_counts()
    label = counts.index[-1] if data.positive is None else data.positive
    found = f"{counts[label]} row{'s' * int(counts[label] != 1)}"
    if data.groups is not None:
        n_groups = len(np.unique(data.groups[data.y == label]))
        found += f" in {n_groups} group{'s' * (n_groups != 1)}"
    return (
        f"Class '{label}' has {found}, too few for each of {protocol.folds} test folds to hold two "
        f"classes, and without them {METRICS[protocol.metric]} is undefined. Use fewer folds, "
        "or accuracy."
    )
