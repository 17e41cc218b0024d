"""LEAT's fitted rules: what they predict, their figures, and their stored form."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ensembles.alpha.candidates import Premise, covered_by, least_share, row_weights, rows_per_case
from ensembles.alpha.selection import Chosen
from ensembles.decision.gains import as_shares
from trees.data.schema import Schema
from trees.data.training import Training
from trees.inspection.rules import Condition
from trees.model.storage import checked_array, checked_shares, require
from trees.typing import State

COLUMNS = [
    *("rule", "label", "support", "coverage", "precision", "lift"),
    *("held_out_support", "held_out_precision", "held_out_low", "held_out_high", "held_out_lift"),
]
FIGURES = COLUMNS[2:]
PRIOR_ROWS = 2.0  # at the classes' priors, which are added to a rule's rows for its shares


class RuleList(NamedTuple):
    """Rules in order. ``rule_classes`` and ``shares`` end with the rows that none covers."""

    premises: list[Premise]
    rule_classes: np.ndarray
    shares: np.ndarray
    figures: np.ndarray
    priors: np.ndarray
    importances: np.ndarray

    @classmethod
    def of(cls, chosen: list[Chosen], training: Training, folds: np.ndarray) -> Self:
        """Order the rules and measure them. The rows of fold −1 are held out, and order nothing."""
        labels, priors, is_test = training.labels, training.priors, folds < 0
        weights, importances = row_weights(training), np.zeros(len(training.schema.names))
        for (premise, _, _), gain in chosen:
            importances[[j for j, _ in premise]] += gain / len(premise)
        covers = {rule: covered_by(rule.premise, training.values) for rule, _ in chosen}
        figures = {
            rule: _figures(covered, labels == rule.c, training, is_test)
            for rule, covered in covers.items()
        }
        rules = sorted(covers, key=lambda rule: -figures[rule][FIGURES.index("lift")])
        first = _first_rules([rule.premise for rule in rules], training.values)
        counts = np.tile(PRIOR_ROWS * priors, (len(rules) + 1, 1))
        np.add.at(counts, (first, labels), weights)
        return cls(
            premises=[rule.premise for rule in rules],
            rule_classes=np.array(
                [*(rule.c for rule in rules), priors.round(12).argmax()], np.int64
            ),
            shares=counts / counts.sum(axis=1, keepdims=True),
            figures=np.reshape([figures[rule] for rule in rules], (len(rules), len(FIGURES))),
            priors=priors,
            importances=as_shares(importances),
        )

    def shares_of(self, values: np.ndarray) -> np.ndarray:
        """Return the class shares of the first rule that covers each encoded row."""
        return np.asarray(self.shares[_first_rules(self.premises, values)])

    def classes_of(self, values: np.ndarray) -> np.ndarray:
        """Return that rule's class."""
        return np.asarray(self.rule_classes[_first_rules(self.premises, values)])

    def table(self, schema: Schema, classes: np.ndarray) -> pd.DataFrame:
        """Return a row for each rule."""
        words = [
            " AND ".join(condition.words(j, schema) for j, condition in premise)
            for premise in self.premises
        ]
        table = pd.DataFrame(self.figures, columns=FIGURES)
        return table.assign(rule=words, label=classes[self.rule_classes[:-1]])[COLUMNS]

    def to_state(self) -> State:
        """Return what a model file holds of the rules."""
        premises = [[_dump_condition(*part) for part in premise] for premise in self.premises]
        return self._asdict() | {"premises": premises}

    @classmethod
    def restore(cls, stored: State, schema: Schema, n_classes: int) -> Self:
        """Undo ``to_state``, trusting none of it."""
        premises = [
            tuple(_restore_condition(part, schema) for part in each) for each in stored["premises"]
        ]
        classes = checked_array(stored["rule_classes"], np.int64, len(premises) + 1)
        shares = checked_array(stored["shares"], np.float64, len(classes), n_classes)
        require((classes >= 0) & (classes < n_classes), "a rule has a foreign class")
        require((shares >= 0) & (shares <= 1), "a rule's share is not in [0, 1]")
        figures = checked_array(stored["figures"], np.float64, len(premises), len(FIGURES))
        priors = checked_shares(stored["priors"], n_classes)
        importances = checked_shares(stored["importances"], len(schema.names))
        return cls(premises, classes, shares, figures, priors, importances)


def _first_rules(premises: list[Premise], values: np.ndarray) -> np.ndarray:
    """Return the place of the first rule that covers each row, or one past the last."""
    first = np.full(len(values), len(premises))
    for place, premise in reversed(list(enumerate(premises))):
        first[covered_by(premise, values)] = place
    return first


def _figures(
    covered: np.ndarray, is_class: np.ndarray, training: Training, is_test: np.ndarray
) -> list[float]:
    """Return a rule's ``FIGURES``. The interval is Wilson's of 95%."""
    support, coverage, precision, lift = _measured(covered, is_class, training.weights * ~is_test)
    held_out = _measured(covered, is_class, training.weights * is_test)
    n = np.sum(covered & is_test) / rows_per_case(training)
    low, high = (float(least_share(held_out[2] * n, n, z).clip(0, 1)) for z in (1.96, -1.96))
    return [support, coverage, precision, lift, held_out[0], held_out[2], low, high, held_out[3]]


def _measured(covered: np.ndarray, is_class: np.ndarray, weights: np.ndarray) -> list[float]:
    """Return the support, coverage, precision and lift; NaN where no row tells."""
    support, total = weights[covered].sum(), weights.sum()
    with np.errstate(invalid="ignore"):
        precision = weights[covered & is_class].sum() / support
        return [support, support / total, precision, precision * total / weights[is_class].sum()]


def _dump_condition(j: int, condition: Condition) -> list[Any]:
    low, high, allowed, barred, missing = condition
    return [j, low, high, None if allowed is None else sorted(allowed), sorted(barred), missing]


def _restore_condition(stored: list[Any], schema: Schema) -> tuple[int, Condition]:
    j, low, high, allowed, barred, missing = stored
    require(type(j) is int and 0 <= j < len(schema.names), "a rule tests no column")
    levels = range(schema.n_levels[j])
    require([each in levels for each in (*(allowed or ()), *barred)], "a level is out of range")
    allowed = None if allowed is None else frozenset(allowed)
    return j, Condition(float(low), float(high), allowed, frozenset(barred), bool(missing))
