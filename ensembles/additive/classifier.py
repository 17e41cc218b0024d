"""The additive model, as a classifier of its own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from ensembles.additive import effects
from ensembles.additive.fitting import fit_additive
from ensembles.additive.terms import AdditiveTerms, Term
from ensembles.decision.parts import FittedPart, Part
from ensembles.decision.splits import InnerSplits
from ensembles.logit_classifier import LogitClassifier
from trees.data.training import Training
from trees.typing import Label, State

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class AdditiveClassifier(LogitClassifier):
    """Penalised logistic regression on a smooth curve for each number, and on levels and gaps.

    The penalties are chosen on the inner folds. ``print(model)`` and ``terms`` give each column's
    effect, and ``plot`` draws it.

    Parameters
    ----------
    false_alarm_rate : float or None, default=None
        Set the threshold to alert on this share of the negative rows.
    recall : float or None, default=None
        Or set it to catch this share of the positive rows.
    cost_ratio : float or None, default=None
        Or set it for a miss that costs this many false alarms. 1 gives the likelier class.
    pos_label : class label or None, default=None
        The class to alert on; by default 1, true or yes, and otherwise the rarest.
    class_weight : dict, "balanced" or None, default=None
        A factor on each class's risk in ``predict``; the risks themselves stay real. None is
        "balanced" where one class has over 80% of the rows, and otherwise the likeliest class.
    monotonic_cst : dict, array-like or None, default=None
        1 for a column with which the risk of ``classes_[1]`` may only rise, -1 for one with which
        it may only fall, and 0 for no constraint. It holds exactly, and needs two classes.
    screen : bool, default=True
        Whether to leave out identifiers, and to keep a subject's rows and copied rows together.
    drop, keep, categorical : sequence of str, default=()
        Columns to leave out, to use whatever they look like, and to use as categories.
    no_group : bool, default=False
        Whether screening is to leave the rows ungrouped.
    drop_unlabelled : bool, default=False
        Whether to leave out rows without a label, which are otherwise an error.
    n_jobs : int or None, default=None
        Threads for fitting and predicting. The result does not depend on it.
    random_state : int, RandomState, Generator or None, default=None
        Fixes every random choice.

    Attributes
    ----------
    notes_ : tuple of str
        What screening left out, kept together or suspects.
    oob_score_ : float
        The AUROC of the inner folds' held-out predictions.
    threshold_ : float or None
        With two classes, the risk of ``pos_label_`` above which ``predict`` alerts.
    decision_weights_ : ndarray of shape (n_classes,)
        With more classes, ``predict`` takes the greatest risk times this weight.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    pos_label_ : class label
        The class to alert on.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the gain on held-out rows.

    Examples
    --------
    >>> import keel
    >>> from ensembles import AdditiveClassifier
    >>> X, y = keel.load("pima")
    >>> AdditiveClassifier(random_state=0).fit(X, y).terms()["column"][0]
    'Plas'
    """

    def terms(self, label: Label = None) -> pd.DataFrame:
        """Return each column's effects on the log-odds of a class, by default ``pos_label_``.

        There is a row for each knot, level or gap. The columns that matter most come first.
        """
        return effects.table(self._terms(label), self._table_schema)

    def plot(self, columns: Sequence[str] | None = None, label: Label = None) -> Figure:
        """Draw the effects of some columns, by default of the twelve that matter most."""
        terms, schema = self._terms(label), self._table_schema
        by_name = {schema.names[term.column]: term for term in terms}
        if columns is None:
            columns = list(by_name)[:12]
        names = [columns] if isinstance(columns, str) else columns
        if unknown := [name for name in names if str(name) not in by_name]:
            raise ValueError(f"The model has no term for the column {unknown[0]!r}.")
        shown = [by_name[str(name)] for name in names]
        return effects.draw(shown, schema, self.classes_[self._class_index(label)])

    def __str__(self) -> str:
        if not self.__sklearn_is_fitted__():
            return repr(self)
        [(slope, part)] = self._weighted()
        logits = slope * cast(AdditiveTerms, part).intercepts + self.combination_.offsets
        intercept = float(logits @ self._direction(None))
        return effects.text(self._terms(None), self._table_schema, self.pos_label_, intercept)

    def _terms(self, label: Label) -> list[Term]:
        """Return the terms of one class's log-odds, the strongest first."""
        direction, [(slope, part)] = self._direction(label), self._weighted()
        terms = [
            t._replace(effects=slope * t.effects @ direction)
            for t in cast(AdditiveTerms, part).terms
        ]
        return sorted(terms, key=lambda term: -term.shares @ term.effects**2)

    def _fit_parts(
        self,
        training: Training,
        inner: InnerSplits,
        monotonic: np.ndarray,
        rng: np.random.Generator,
    ) -> dict[str, FittedPart]:
        return {"additive": fit_additive(training, inner, monotonic, rng)}

    def _restore_part(self, name: str, stored: State) -> Part:
        return AdditiveTerms.restore(stored, self._table_schema, len(self.classes_))
