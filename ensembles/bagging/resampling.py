"""Passing a bag through an imbalanced-learn sampler."""

from dataclasses import replace
from numbers import Integral

import numpy as np
import pandas as pd
from imblearn.combine import SMOTEENN, SMOTETomek
from imblearn.over_sampling import SMOTE, SMOTEN, SMOTENC, RandomOverSampler
from imblearn.under_sampling.base import BaseUnderSampler
from sklearn.base import BaseEstimator, clone

from trees.data.training import Bag, Training
from trees.typing import Label


def resample(bag: Bag, sampler: BaseEstimator, seed: int) -> Bag:
    """Return the bag with its drawn rows resampled. Its spare rows stay as they are."""
    source, encoder = bag.training, bag.training.numeric_encoder
    rows, spare = np.repeat(bag.rows, bag.draws), bag.rows[bag.draws == 0]
    sizes = np.bincount(source.labels[rows], minlength=len(source.classes))
    if np.count_nonzero(sizes) < 2:
        return bag
    sampler = _adapted(
        sampler, dict(zip(source.classes.tolist(), sizes.tolist(), strict=True)), seed
    )
    by_level = isinstance(sampler, SMOTEN | SMOTENC)  # these two want to see the levels
    given = _with_levels(source, rows) if by_level else encoder.expand(source.values[rows])
    made, made_labels = sampler.fit_resample(given, source.classes[source.labels[rows]])
    if len(np.unique(made_labels)) < np.count_nonzero(sizes):  # a cleaning step took a whole class
        return bag
    if hasattr(sampler, "sample_indices_") and getattr(sampler, "shrinkage", None) is None:
        rows, draws = np.unique(rows[sampler.sample_indices_], return_counts=True)
        training, rows = source, np.append(rows, spare)
    else:
        values = np.array(made, np.float64) if by_level else encoder.contract(made)
        values[(values < 0) & (source.schema.n_levels > 0)] = np.nan
        training = _with_new_rows(
            source, values, np.searchsorted(source.classes, made_labels), spare
        )
        if len(values) >= len(rows) and np.array_equal(np.asarray(made)[: len(rows)], given):
            training.values[: len(rows)] = source.values[rows]  # the real rows keep their gaps
            training.weights[: len(rows)] = source.weights[rows]
        rows, draws = np.arange(len(training.labels)), np.ones(len(values), dtype=np.int64)
    draws = np.append(draws, np.zeros(len(spare), dtype=np.int64))
    order = np.random.default_rng(seed).permutation(len(rows))
    order = order[np.argsort(training.labels[rows[order]], kind="stable")]
    sizes = np.bincount(training.labels[rows], draws, len(source.classes))
    return Bag(training, rows[order], draws[order], sizes * source.class_factors, bag.alpha)


def _adapted(sampler: BaseEstimator, sizes: dict[Label, int], seed: int) -> BaseEstimator:
    """Return a seeded copy that asks for no more rows or neighbours than a bag has."""
    sampler, n_rarest = clone(sampler), min(filter(None, sizes.values()))
    strategy = getattr(sampler, "sampling_strategy", None)
    if isinstance(strategy, dict):
        sampler.set_params(sampling_strategy=_feasible(strategy, sizes, sampler))
    if isinstance(sampler, SMOTEENN | SMOTETomek) and sampler.smote is None:
        sampler.set_params(smote=SMOTE(sampling_strategy=sampler.sampling_strategy))
    parameters = sampler.get_params()
    changes = {name: seed % 2**32 for name in parameters if name.endswith("random_state")}
    for name, value in parameters.items():
        if name.endswith(("k_neighbors", "n_neighbors")) and isinstance(value, Integral):
            if n_rarest < 2:  # nothing to interpolate with
                return RandomOverSampler(random_state=seed % 2**32)
            changes[name] = min(int(value), n_rarest - 1)
    return sampler.set_params(**changes)


def _feasible(
    asked: dict[Label, int], sizes: dict[Label, int], sampler: BaseEstimator
) -> dict[Label, int]:
    """Scale the counts that were asked of the whole table to a bag, keeping their proportions."""
    shares = [sizes[label] / count for label, count in asked.items() if sizes.get(label) and count]
    factor = (min if isinstance(sampler, BaseUnderSampler) else max)([1.0, *shares])
    return {
        label: max(round(count * factor), 1)
        for label, count in asked.items()
        if sizes.get(label, 1)
    }


def _with_levels(source: Training, rows: np.ndarray) -> pd.DataFrame:
    is_text = source.schema.n_levels > 0
    values = source.values[rows]
    values = np.where(
        np.isnan(values), np.where(is_text, -1, source.numeric_encoder.medians), values
    )
    frame = pd.DataFrame(values, columns=source.schema.names)
    return frame.astype(dict.fromkeys(frame.columns[is_text], "category"))


def _with_new_rows(
    source: Training, values: np.ndarray, labels: np.ndarray, spare: np.ndarray
) -> Training:
    """Return a training set of synthetic rows, followed by the spare ones."""
    typical = source.class_totals / np.bincount(source.labels)
    training = replace(
        source,
        given=None,
        labels=np.append(labels, source.labels[spare]).astype(np.int32),
        weights=np.append(typical[labels], source.weights[spare]),
        groups=None,
    )
    training.schema, training.values = source.schema, np.vstack([values, source.values[spare]])
    return training
