"""What the kinds of member share: growing in batches, and counting held-out votes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.parallel import Parallel, delayed

from ensembles.bagging.bags import BagDesign, Bags, untouched_rows
from ensembles.decision.gains import Gains, Shuffled
from ensembles.decision.held_out import HeldOut, VoteTally
from trees.data.schema import Schema
from trees.data.training import Bag, Training
from trees.estimators.base import Classifier
from trees.inspection.shapley import Contributions
from trees.logic import Examples
from trees.typing import State, TableLike

BATCH_SIZE = 10  # independent members to a task; fixed, so that n_jobs changes no result

Member = TypeVar("Member")


class Batch(NamedTuple, Generic[Member]):
    """One task's members, and the votes on held-out ``rows`` of each interleaved half of them.

    ``voters`` tells for each member whether each of the bags' watched rows is held out from it.
    """

    members: list[Member]
    rows: np.ndarray | slice
    tallies: list[VoteTally]
    voters: np.ndarray


class Explained(NamedTuple):
    """Some rows as they are shown, with the members' mean votes and each column's contribution."""

    table: TableLike
    schema: Schema
    votes: np.ndarray
    parts: Contributions


class Members(ABC, Generic[Member]):
    """One way to grow, score and store an ensemble's members."""

    supports = np.empty(0, dtype=bool)  # each member's evolved subset of the columns, if it has one
    gains: Gains | None = None  # of the columns on held-out rows, if these members measure them

    def __init__(self, estimator: BaseEstimator) -> None:
        self.estimator = estimator

    @property
    def takes_examples(self) -> bool:
        """Whether these members can learn from relational examples."""
        return False

    def check(self, alphas: Sequence[float]) -> None:
        """Refuse a setting of the estimator that an ensemble would not use."""
        if (
            takes_alpha(self.estimator)
            and self.estimator.alpha != 1
            and {*alphas} != {self.estimator.alpha}
        ):
            raise ValueError(
                "The members take their α from the ensemble, so give it "
                f"alphas=[{self.estimator.alpha}] in place of the estimator's alpha."
            )

    def design(self, balanced: bool, resampled: bool) -> BagDesign:
        """Return what the bags of these members hold."""
        return BagDesign.classic(balanced, resampled)

    def fit(
        self,
        bags: Bags,
        alphas: np.ndarray,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> HeldOut:
        """Grow a member for each α. Every other member's held-out votes are also counted apart.

        Where the rows have times, the held-out votes come from further ensembles instead, each
        grown on the rows before a window and voting on that window.
        """
        training, shuffled = bags.training, []
        self._prepare(training)

        def grow(bags: Bags) -> HeldOut:
            tasks = list(self._tasks(bags, alphas, rng))
            batches: list[Batch[Member]] = Parallel(n_jobs, prefer="threads")(tasks)
            self._keep([member for batch in batches for member in batch.members], training)
            for batch in batches:
                batch.members.clear()  # or the trees would be held twice from here on
            if len(bags.watched):
                voters = np.concatenate([batch.voters for batch in batches])
                shuffled.append(self._shuffled(training, bags.watched, voters))
            full, half = (_tally(batches, each, training) for each in (slice(None), slice(1)))
            return HeldOut(full, half, len(alphas))

        if training.time is None:
            everything = np.arange(len(training.labels))
            held_out = grow(bags._replace(watched=self._to_shuffle(training, everything)))
            self.gains = Gains.of(shuffled, training) if shuffled else None
            return held_out
        windows = []
        for train, test in training.forward_splits:
            rows = np.flatnonzero(test)
            usual = _usual_vote(grow(bags.within(train)), train, training)
            windows.append((rows, self._summed_votes(training, rows) / usual[:, None]))
            if len(watched := self._to_shuffle(training, rows)):
                voters = np.ones((len(alphas), len(watched)), dtype=bool)
                shuffled.append(self._shuffled(training, watched, voters))
        self.gains = Gains.of(shuffled, training) if shuffled else None
        # With more rows, or more rare ones, the whole ensemble votes higher or lower throughout.
        usual = _usual_vote(grow(bags), np.ones(len(training.labels), dtype=bool), training)
        later = VoteTally.empty(len(training.classes), len(training.labels))
        for rows, relative in windows:
            votes = relative * usual[:, None]
            later.add(rows, len(alphas) * votes / votes.sum(axis=0), len(alphas))
        return HeldOut(later, None, len(alphas))

    def summarise(self, training: Training) -> None:
        """Keep what explanations need of the training rows, if these members explain."""

    @abstractmethod
    def scores(self, X: TableLike | Examples, n_jobs: int | None) -> np.ndarray:
        """Return the members' mean vote for each class."""

    @abstractmethod
    def estimators(self, ensemble: Classifier, alphas: Sequence[float]) -> list[BaseEstimator]:
        """Return the members as fitted classifiers."""

    @abstractmethod
    def importances(self) -> np.ndarray:
        """Return each column's mean importance to the members."""

    @abstractmethod
    def to_state(self) -> State:
        """Return what a model file holds of the members."""

    @abstractmethod
    def restore(self, stored: State, ensemble: Classifier) -> None:
        """Undo ``to_state``, trusting none of it."""

    def _to_shuffle(self, training: Training, held_out: np.ndarray) -> np.ndarray:
        """Return the rows on which to measure the columns' gains: by default, none."""
        return held_out[:0]

    def _shuffled(self, training: Training, rows: np.ndarray, voters: np.ndarray) -> Shuffled:
        """Return the logits that their ``voters`` give those rows, with each column shuffled."""
        raise NotImplementedError

    @abstractmethod
    def _prepare(self, training: Training) -> None:
        """Refuse what these members cannot take, and encode the rows once for all threads."""

    @abstractmethod
    def _tasks(self, bags: Bags, alphas: np.ndarray, rng: np.random.Generator) -> Iterable[Any]:
        """Return joblib's delayed calls, each of which gives a ``Batch``."""

    @abstractmethod
    def _summed_votes(self, training: Training, rows: np.ndarray) -> np.ndarray:
        """Return all members' summed votes on some training rows, with a row for each class."""

    @abstractmethod
    def _keep(self, members: list[Member], training: Training) -> None:
        """Take the grown members."""


class IndependentMembers(Members[Member]):
    """Members that each see one bag, so that the rows outside it are held out from them."""

    @abstractmethod
    def _grow(self, estimator: BaseEstimator, bag: Bag, seed: int) -> Member:
        """Return a member, from a copy of the estimator that has the bag's α."""

    @abstractmethod
    def _votes(self, member: Member, training: Training, rows: np.ndarray) -> np.ndarray:
        """Return a member's votes on some training rows, with a row for each class."""

    def _tasks(self, bags: Bags, alphas: np.ndarray, rng: np.random.Generator) -> Iterator[Any]:
        for run in np.array_split(alphas, -(-len(alphas) // BATCH_SIZE)):
            yield delayed(self._grow_batch)(bags, run.tolist(), int(rng.integers(2**62)))

    def _grow_batch(self, bags: Bags, alphas: list[float], seed: int) -> Batch[Member]:
        training, estimator, members = bags.training, clone(self.estimator), []
        shape = len(training.classes), len(training.labels)
        tallies = [VoteTally.empty(*shape) for _ in range(2)]
        voters = np.zeros((len(alphas), len(bags.watched)), dtype=bool)
        for i, bag in enumerate(bags.draw(alphas, seed)):
            if takes_alpha(estimator):
                estimator.alpha = bag.alpha
            members.append(self._grow(estimator, bags.resampled(bag, seed + i), seed + i))
            if len(outside := untouched_rows(bag)):
                tallies[i % 2].add(outside, self._votes(members[-1], training, outside), 1)
                voters[i] = (
                    outside.take(outside.searchsorted(bags.watched), mode="clip") == bags.watched
                )
        return Batch(members, slice(None), tallies, voters)


def _tally(batches: Sequence[Batch[Member]], halves: slice, training: Training) -> VoteTally:
    total = VoteTally.empty(len(training.classes), len(training.labels))
    for batch in batches:
        for half in batch.tallies[halves]:
            total.add(batch.rows, half.sums, half.n_voters)
    return total


def _usual_vote(held_out: HeldOut, trained_on: np.ndarray, training: Training) -> np.ndarray:
    """Return an ensemble's mean held-out vote on its own rows of the commonest class."""
    rows = trained_on & (training.labels == training.class_counts.argmax())
    return np.asarray((held_out.full.sums @ rows + 1) / (held_out.full.n_voters @ rows + 1))


def takes_alpha(estimator: BaseEstimator) -> bool:
    """Tell whether an estimator's ``alpha`` is ours; elsewhere that name means a penalty."""
    return isinstance(estimator, Classifier) and "alpha" in vars(estimator)
