"""The first-order logical decision tree, as a scikit-learn classifier."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from trees.data.schema import as_table
from trees.data.training import Training
from trees.estimators import parameters
from trees.estimators.base import Classifier
from trees.logic import printing, prolog, pruning, storage
from trees.logic.examples import ROW, Examples, table_examples
from trees.logic.growth import Grower, Settings
from trees.logic.literals import Aggregate, Attribute, Link, Literal
from trees.logic.stores import Database
from trees.logic.tree import Tree
from trees.model import storage as state

N_PRUNING_FOLDS = 3
_CONSTRAINTS = {
    "alpha": parameters.between(-10, 10),
    "criterion": parameters.one_of("gain", "gain_ratio").or_none(),
    "max_candidates": parameters.Constraint(
        lambda v: (
            (isinstance(v, str) and v == "sqrt")
            or (isinstance(v, Integral) and int(v) >= 1)
            or (isinstance(v, float) and 0 < v <= 1)
        ),
        "'sqrt', an integer ≥ 1 or a share in (0, 1]",
    ).or_none(),
    "max_depth": parameters.whole(1).or_none(),
    "min_leaf_weight": parameters.between(0, np.inf, closed=False).or_none(),
    "prune": parameters.one_of(True, False, "auroc"),
    "root_guided": parameters.FLAG,
}


class LogicalTreeClassifier(Classifier):
    """A binary tree of first-order tests, for ``Examples`` or a plain table.

    An example goes left if the node's test and all successful tests above it have a solution
    together, so a test can refine a row that an earlier test found.

    Parameters
    ----------
    alpha : the α of the split criterion; 1 is information gain.
    criterion : "gain" or "gain_ratio". None takes an ACE file's heuristic, and otherwise gain.
    prune : True for C4.5's estimate of the errors, "auroc" for cross-validated AUROC, or False.
    min_leaf_weight : the least weight of a branch. None takes an ACE file's minimal_cases, or 2.
    max_depth : the most tests on a path.
    max_candidates : how many families of tests each node samples: a number, a share or "sqrt".
    root_guided : grow a tree below each of the best first tests, and keep the most accurate.
    class_weight : a factor on each class, or "balanced".
    """

    tree_: Tree
    classes_: np.ndarray
    pos_label_: Any  # the rarest class, the last on ties
    main_table_: str | None

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        criterion: str | None = None,
        prune: bool | str = True,
        min_leaf_weight: float | None = None,
        max_depth: int | None = None,
        max_candidates: int | float | str | None = None,
        root_guided: bool = False,
        class_weight: Any = None,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.criterion = criterion
        self.prune = prune
        self.min_leaf_weight = min_leaf_weight
        self.max_depth = max_depth
        self.max_candidates = max_candidates
        self.root_guided = root_guided
        self.class_weight = class_weight
        self.random_state = random_state

    @classmethod
    def for_ensemble(cls, **params: Any) -> Self:
        """Return the member of beat-logical and ubeat-logical: unpruned, with sampled tests."""
        return cls(prune=False, max_candidates="sqrt").set_params(**params)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow the tree. Where examples are held out for pruning, a group stays together."""
        parameters.check_parameters(self, _CONSTRAINTS)
        relational, by_auroc = isinstance(X, Examples), self.prune == "auroc"
        X = X if relational else as_table(X)
        training = Training.of(X, y, sample_weight, self.class_weight, groups if by_auroc else None)
        examples = training.given if relational else table_examples(training.schema, training.given)
        weights = training.weights * training.class_factors[training.labels]
        rng = np.random.default_rng(parameters.draw_seed(self.random_state))

        def grow(rows: Any) -> Tree:
            labels, n_classes = training.labels[rows], len(training.classes)
            return self._grow(examples[rows], labels, weights[rows], n_classes, rng)

        tree = grow(slice(None))
        if by_auroc:
            folds, trials = training.folds(slice(None), N_PRUNING_FOLDS, rng), []
            for held in (folds == fold for fold in np.unique(folds)):
                trial = grow(~held) if not held.all() else tree
                leaves = trial.apply(examples.store, examples.codes[held])
                trials.append(pruning.Trial(trial, leaves, training.labels[held], weights[held]))
            tree = pruning.prune_by_auroc(tree, trials)
        self._remember(training)
        self.tree_, self.main_table_ = tree, _main_table(examples)
        return self

    def _grow(
        self,
        examples: Examples,
        labels: np.ndarray,
        weights: np.ndarray,
        n_classes: int,
        rng: np.random.Generator,
    ) -> Tree:
        bias = examples.bias
        settings = Settings(
            alpha=float(self.alpha),
            criterion=self.criterion or bias.criterion,
            min_leaf_weight=float(self.min_leaf_weight or bias.min_leaf_weight),
            max_depth=self.max_depth or np.inf,
            max_candidates=self.max_candidates,
            charge_cuts=bool(self.prune),
        )
        grower = Grower(
            examples.store, examples.codes, bias, labels, weights, n_classes, settings, rng
        )
        roots = grower.roots() if self.root_guided else []
        grown = [grower.grow(root) for root in roots] or [grower.grow()]
        if self.prune and self.prune != "auroc":
            grown = [pruning.prune_by_errors(tree) for tree in grown]
        return max(grown, key=_merit)

    def apply(self, X: Any) -> np.ndarray:
        """Return the number of each example's leaf."""
        examples = self._examples(X)
        return self.tree_.apply(examples.store, examples.codes)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each example's smoothed class probabilities, in the order of ``classes_``."""
        leaves = self.apply(X)
        return self.tree_.probabilities[leaves]

    def predict(self, X: Any) -> np.ndarray:
        """Return each example's most probable class."""
        leaves = self.apply(X)
        return self.classes_[self.tree_.verdicts[leaves]]

    def justify(self, X: Any) -> list[printing.Justification]:
        """Return the conjunction behind each prediction, and the rows that witness it."""
        examples = self._examples(X)
        leaves = self.tree_.apply(examples.store, examples.codes).tolist()
        return [
            printing.justify(self.tree_, leaf, examples[i], self.classes_)
            for i, leaf in enumerate(leaves)
        ]

    def to_text(self) -> str:
        """Return the tree as indented text."""
        check_is_fitted(self)
        return printing.tree_text(self.tree_, self.classes_)

    def rules(self, label: Any = None) -> str:
        """Return a rule for each leaf, or only for the leaves that predict ``label``."""
        check_is_fitted(self)
        labels = self.classes_.tolist()
        if label is not None and label not in labels:
            raise ValueError(f"The label {label!r} is not one of the classes {labels}.")
        only = None if label is None else labels.index(label)
        return printing.rules_text(self.tree_, self.classes_, only)

    def to_prolog(self, X: Any = None) -> str:
        """Return a program for ``predicted(Example, Class)``; given ``X``, with its facts."""
        check_is_fitted(self)
        program = prolog.program(self.tree_, self.main_table_, self.classes_)
        return program if X is None else f"{program}\n{self._examples(X).to_prolog()}"

    @property
    def importances_(self) -> pd.Series:
        """The share of the information gained that is due to each column, table or predicate."""
        check_is_fitted(self)
        gains, shares = pruning.gains(self.tree_), dict[str, float]()
        for node in self.tree_.inner:
            name = _subject(self.tree_.tests[node][-1], qualified=self.schema_ is None)
            shares[name] = shares.get(name, 0.0) + gains[node] / gains.sum()
        return pd.Series(shares, dtype=float).sort_values(ascending=False)

    @property
    def feature_importances_(self) -> np.ndarray:
        """``importances_`` in the order of a plain table's columns."""
        return self.importances_.reindex(self.schema_.names, fill_value=0.0).to_numpy()

    def _examples(self, X: Any) -> Examples:
        check_is_fitted(self)
        if (self.schema_ is not None) == isinstance(X, Examples):
            wanted = "a plain table" if isinstance(X, Examples) else "Examples"
            raise ValueError(f"The model was fitted on {wanted}, and needs {wanted} to predict.")
        if not isinstance(X, Examples):
            return table_examples(self.schema_, X)
        if _main_table(X) != self.main_table_:
            wanted = f"rows of {self.main_table_!r}" if self.main_table_ else "a knowledge base"
            raise ValueError(f"The model classifies {wanted}, and these examples are not that.")
        return X

    def _fitted_state(self) -> dict[str, Any]:
        return (
            super()._fitted_state()
            | storage.dump_tree(self.tree_)
            | {"main_table": self.main_table_}
        )

    def _restore(self, stored: dict[str, Any]) -> None:
        try:
            super()._restore(stored)
            self.main_table_ = main = stored["main_table"]
            state.require(main is None or isinstance(main, str), "its table has no name")
            state.require(self.schema_ is None or main == ROW, "its columns belong to no table")
            self.tree_ = storage.restore_tree(stored, len(self.classes_), main)
        except (TypeError, LookupError) as error:
            raise ValueError(f"its logical tree is malformed: {error!r}") from error


def _main_table(examples: Examples) -> str | None:
    return examples.store.main if isinstance(examples.store, Database) else None


def _merit(tree: Tree) -> tuple[float, int]:
    """Training accuracy decides between roots, and then the smaller tree wins."""
    return round(float(tree.counts[list(tree.leaves())].max(axis=1).sum()), 9), -len(tree.tests)


def _subject(literal: Literal, *, qualified: bool) -> str:
    if isinstance(literal, Aggregate) and literal.function == "count":
        literal = literal.goal[-1]
    if isinstance(literal, Attribute | Aggregate):
        return f"{literal.table}.{literal.column}" if qualified else literal.column
    return literal.table if isinstance(literal, Link) else getattr(literal, "name", "comparison")
