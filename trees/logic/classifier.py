"""The first-order logical decision tree, as a scikit-learn classifier."""

from dataclasses import field, replace
from numbers import Integral
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trees.data.schema import as_table
from trees.data.training import Training
from trees.estimators import parameters
from trees.estimators.base import Classifier
from trees.estimators.parameters import with_parameters
from trees.logic.examples import Examples, table_examples
from trees.logic.formats import prolog, storage, text
from trees.logic.formats.justification import Justification, justify
from trees.logic.language.literals import (
    PLAIN_TABLE,
)
from trees.logic.learn import pruning
from trees.logic.learn.growth import InductionSettings, LogicalTreeGrower
from trees.logic.learn.pruning import PruningFold
from trees.logic.learn.tree import DEFAULT_SMOOTHING, PRIORS, LogicalTree, Smoothing
from trees.logic.schemas import TableSchemas
from trees.model.storage import require
from trees.typing import ClassWeight, Label, Seed, State, TableLike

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
    "prune": parameters.one_of(True, False, "likelihood", "auroc").or_none(),
    "root_guided": parameters.FLAG,
}


@with_parameters
class LogicalTreeClassifier(Classifier):
    """A binary tree of first-order tests, for ``Examples`` or a plain table.

    An example goes left if the node's test and all successful tests above it have a solution
    together, so a test can refine a row that an earlier test found.

    Parameters
    ----------
    alpha : float, default=1.0
        The α of the split criterion, from -10 to 10; 1 is information gain.
    criterion : {"gain", "gain_ratio"}, default=None
        None takes an ACE file's ``heuristic``, and gain for tables.
    prune : bool, "likelihood" or "auroc", default=None
        "likelihood" keeps the tests that improve the probabilities enough, even if they change no
        verdict. True prunes by C4.5's estimate of the errors, and "auroc" by cross-validated AUROC.
        None is "likelihood" for tables, and follows an ACE file's ``pruning``, True by default.
    min_leaf_weight : float, default=None
        The least weight of a branch. None takes an ACE file's ``minimal_cases``, or 2.
    max_depth : int, default=None
        The most tests on a path. None sets no limit.
    max_candidates : int, float or "sqrt", default=None
        How many families of tests each node samples: a number, a share, or the square root of
        their number. None tries them all.
    root_guided : bool, default=False
        Whether to grow a tree below each of the best first tests, and keep the most accurate.
    class_weight : dict or "balanced", default=None
        A factor on each class.
    random_state : int, RandomState or Generator, default=None
        Seeds the sampling of families, and the folds of ``prune="auroc"``.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    pos_label_ : label
        The rarest class, the last on ties.
    tree_ : LogicalTree
        The tests, and each node's class weights.
    main_table_ : str or None
        The table whose rows are classified; None for a knowledge base.
    schema_ : Schema
        The columns. Only after a fit on a plain table.
    schemas_ : TableSchemas
        The columns of each linked table.
    importances_ : Series
        The share of the information gained that is due to each column, table or predicate.
    feature_importances_ : ndarray of shape (n_features,)
        The same in the order of the columns. Only after a fit on a plain table.

    Examples
    --------
    >>> import pandas as pd
    >>> from trees.logic import Examples, LogicalTreeClassifier
    >>> accounts = pd.DataFrame({"account": [1, 2, 3, 4], "fraud": [True, True, False, False]})
    >>> payments = pd.DataFrame({"account": [1, 1, 2, 3, 4], "amount": [5, 900, 800, 20, 10]})
    >>> X = Examples.from_frames(
    ...     {"accounts": accounts, "payments": payments},
    ...     examples="accounts",
    ...     target="fraud",
    ...     keys={"accounts": "account"},
    ...     links={"payments": {"account": "accounts"}},
    ... )
    >>> model = LogicalTreeClassifier().fit(X, accounts["fraud"])
    >>> print(model.to_text())
    B in payments of A (account) and B.amount > 410 ?
    yes: True [2/2, p=0.750]
    no:  False [2/2, p=0.750]
    """

    alpha: float = field(default=1.0, kw_only=False)
    criterion: str | None = None
    prune: bool | str | None = None
    min_leaf_weight: float | None = None
    max_depth: int | None = None
    max_candidates: int | float | str | None = None
    root_guided: bool = False
    class_weight: ClassWeight = None
    random_state: Seed = None

    @classmethod
    def for_ensemble(cls, **params: object) -> Self:
        """Return the member of beat-logical and ubeat-logical: unpruned, with sampled tests."""
        return cls(prune=False, max_candidates="sqrt").set_params(**params)

    def fit(
        self,
        X: TableLike | Examples,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Grow the tree. Where examples are held out for pruning, a group stays together."""
        parameters.check_parameters(self, _CONSTRAINTS)
        relational, by_auroc = isinstance(X, Examples), self.prune == "auroc"
        X = X if relational else as_table(X)
        training = Training.of(X, y, sample_weight, self.class_weight, groups if by_auroc else None)
        examples = training.given if relational else table_examples(training.schema, training.given)
        weights, schemas = training.growing_weights, examples.schemas()
        rng = np.random.default_rng(parameters.draw_seed(self.random_state))

        def grow(rows: slice | np.ndarray) -> LogicalTree:
            labels, n_classes = training.labels[rows], len(training.classes)
            return self._grow(examples[rows], labels, weights[rows], n_classes, rng)

        tree = grow(slice(None))
        if by_auroc:
            folds, tried = training.folds(slice(None), N_PRUNING_FOLDS, rng), []
            for held in (folds == fold for fold in np.unique(folds)):
                grown = grow(~held) if not held.all() else tree
                leaves = grown.apply(examples.store, examples.codes[held])
                tried.append(PruningFold(grown, leaves, training.labels[held], weights[held]))
            tree = pruning.prune_by_auroc(tree, tried)
        self._remember(training)
        self.tree_, self.main_table_ = tree, examples.store.main
        self.schemas_ = schemas
        return self

    def _grow(
        self,
        examples: Examples,
        labels: np.ndarray,
        weights: np.ndarray,
        n_classes: int,
        rng: np.random.Generator,
    ) -> LogicalTree:
        bias = examples.bias
        prune = bias.prune if self.prune is None else self.prune
        settings = InductionSettings(
            alpha=float(self.alpha),
            criterion=self.criterion or bias.criterion,
            min_leaf_weight=float(self.min_leaf_weight or bias.min_leaf_weight),
            max_depth=self.max_depth or np.inf,
            max_candidates=self.max_candidates,
            penalise_cuts=bool(prune),
        )
        grower = LogicalTreeGrower(
            examples.store, examples.codes, bias, labels, weights, n_classes, settings, rng
        )
        roots = grower.roots() if self.root_guided else []
        grown = [grower.grow(root) for root in roots] or [grower.grow()]
        if prune == "likelihood":
            grown = [pruning.prune_by_likelihood(tree) for tree in grown]
        elif prune and prune != "auroc":
            grown = [pruning.prune_by_errors(tree, bias.confidence) for tree in grown]
        return max(grown, key=_accuracy_then_size)

    def apply(self, X: TableLike | Examples) -> np.ndarray:
        """Return the number of each example's leaf."""
        examples = self._examples(X)
        return self.tree_.apply(examples.store, examples.codes)

    def predict_proba(self, X: TableLike | Examples) -> np.ndarray:
        """Return each example's smoothed class probabilities, in the order of ``classes_``."""
        leaves = self.apply(X)
        return self.tree_.probabilities[leaves]

    def predict(self, X: TableLike | Examples) -> np.ndarray:
        """Return each example's most probable class."""
        leaves = self.apply(X)
        return self.classes_[self.tree_.predictions[leaves]]

    def justify(self, X: TableLike | Examples) -> list[Justification]:
        """Return the conjunction behind each prediction, and the rows that witness it."""
        examples = self._examples(X)
        leaves = self.tree_.apply(examples.store, examples.codes).tolist()
        return [
            justify(self.tree_, leaf, examples.store, examples[i].codes, self.classes_)
            for i, leaf in enumerate(leaves)
        ]

    def to_text(self) -> str:
        """Return the tree as indented text."""
        self._check_fitted()
        return text.tree_text(self.tree_, self.classes_)

    def rules(self, label: Label | None = None) -> str:
        """Return a rule for each leaf, or only for the leaves that predict ``label``."""
        self._check_fitted()
        labels = self.classes_.tolist()
        if label is not None and label not in labels:
            raise ValueError(f"The label {label!r} is not one of the classes {labels}.")
        only = None if label is None else labels.index(label)
        return text.rules_text(self.tree_, self.classes_, only)

    def to_prolog(self, X: TableLike | Examples | None = None) -> str:
        """Return a program for ``predicted(Example, Class)``; given ``X``, with its facts."""
        self._check_fitted()
        program = prolog.program(self.tree_, self.main_table_, self.classes_)
        return program if X is None else f"{program}\n{self._examples(X).to_prolog()}"

    @property
    def importances_(self) -> pd.Series:
        """The share of the information gained that is due to each column, table or predicate."""
        self._check_fitted()
        gains, shares = pruning.gains(self.tree_), dict[str, float]()
        for node in self.tree_.inner:
            name = text.subject_of(self.tree_.passed(node + 1), qualified=self.schema_ is None)
            shares[name] = shares.get(name, 0.0) + gains[node] / gains.sum()
        return pd.Series(shares, dtype=float).sort_values(ascending=False)

    @property
    def feature_importances_(self) -> np.ndarray:
        """``importances_`` in the order of a plain table's columns."""
        if self.schema_ is None:
            raise AttributeError("Examples have no order of columns; see importances_.")
        return self.importances_.reindex(self.schema_.names, fill_value=0.0).to_numpy()

    def _examples(self, X: TableLike | Examples) -> Examples:
        self._check_fitted()
        if self.schema_ is not None and not isinstance(X, Examples):
            return table_examples(self.schema_, X)
        if self.schema_ is not None or not isinstance(X, Examples):
            wanted = "Examples" if self.schema_ is None else "a plain table"
            raise ValueError(f"The model was fitted on {wanted}, and needs {wanted} to predict.")
        return X.for_model(self.main_table_, self.schemas_)

    def _fitted_state(self) -> State:
        stored = super()._fitted_state() | {"main_table": self.main_table_}
        stored |= {"schemas": self.schemas_.to_state(), "smoothing": list(self.tree_.smoothing)}
        return stored | storage.dump_tree(self.tree_)

    def _restore(self, stored: State) -> None:
        try:
            super()._restore(stored)
            self.main_table_ = main = stored["main_table"]
            require(main is None or isinstance(main, str), "its table has no name")
            require(self.schema_ is None or main == PLAIN_TABLE, "its columns belong to no table")
            self.schemas_ = TableSchemas.from_state(stored.get("schemas"))
            prior, weight = stored.get("smoothing", DEFAULT_SMOOTHING)  # version 1 has none
            require(prior in PRIORS and 0 <= weight <= 1e9, "its smoothing is unknown")
            tree = storage.restore_tree(stored, len(self.classes_), main)
            self.tree_ = replace(tree, smoothing=Smoothing(prior, float(weight)))
        except (TypeError, LookupError) as error:
            raise ValueError(f"its logical tree is malformed: {error!r}") from error


def _accuracy_then_size(tree: LogicalTree) -> tuple[float, int]:
    """Training accuracy decides between roots, and then the smaller tree wins."""
    return round(float(tree.counts[list(tree.leaves())].max(axis=1).sum()), 9), -len(tree.tests)
