import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from ensembles.eval.metrics.scoring import CALIBRATION, GRID, ROC, score_fold


def fold(seed, n_classes):
    random = np.random.default_rng(seed)
    n = random.integers(n_classes, 200)
    truth = random.permutation(np.append(np.arange(n_classes), random.integers(n_classes, size=n)))
    scores = random.integers(1, 8, size=(len(truth), n_classes)).astype(float)  # many ties
    weights = random.uniform(0.1, 3, len(truth)) if seed % 2 else np.ones(len(truth))
    decided = random.integers(n_classes, size=len(truth))
    return truth, weights, decided, scores / scores.sum(axis=1, keepdims=True)


@given(st.integers(0, 10**6))
def test_two_classes_match_scikit_learn(seed):
    truth, weights, decided, scores = fold(seed, 2)
    values, _ = score_fold(truth, weights, decided, scores, 1, True)
    by = {"sample_weight": weights}
    rate, recall, _ = metrics.roc_curve(truth, scores[:, 1], drop_intermediate=False, **by)
    assert values == pytest.approx(
        {
            "auroc": metrics.roc_auc_score(truth, scores[:, 1], **by),
            "average_precision": metrics.average_precision_score(truth, scores[:, 1], **by),
            "brier": metrics.brier_score_loss(truth, scores[:, 1], **by),
            "accuracy": metrics.accuracy_score(truth, decided, **by),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, decided, **by),
            "precision": metrics.precision_score(truth, decided, zero_division=0, **by),
            "recall": metrics.recall_score(truth, decided, **by),
            "f1": metrics.f1_score(truth, decided, **by),
            "mcc": metrics.matthews_corrcoef(truth, decided, **by),
            **{f"recall_at_{k}pct": recall[rate <= k / 100].max() for k in (0.1, 1, 5, 10)},
        }
    )


@given(st.integers(0, 10**6))
def test_many_classes_are_averaged_one_against_the_rest(seed):
    truth, weights, decided, scores = fold(seed, 4)
    values, _ = score_fold(truth, weights, decided, scores, None, True)
    by = {"sample_weight": weights}
    assert values["auroc"] == pytest.approx(
        metrics.roc_auc_score(truth, scores, multi_class="ovr", **by)
    )
    assert values["f1"] == pytest.approx(metrics.f1_score(truth, decided, average="macro", **by))
    assert values["mcc"] == pytest.approx(metrics.matthews_corrcoef(truth, decided, **by))


def test_curves_agree_with_the_figures():
    truth, weights, decided, scores = fold(4, 2)
    values, curves = score_fold(truth, weights, decided, scores, 1, True)
    assert np.trapezoid(curves[ROC], GRID) == pytest.approx(values["auroc"], abs=0.005)
    totals = curves[CALIBRATION].reshape(3, -1).sum(axis=1)
    assert totals == pytest.approx([len(truth), scores[:, 1].sum(), truth.sum()])


def test_a_fold_of_one_class_has_an_accuracy_and_no_auroc():
    values, _ = score_fold(np.array([0, 0]), np.ones(2), np.array([0, 1]), np.eye(2), 1, True)
    assert values["accuracy"] == 0.5
    assert np.isnan([values["auroc"], values["recall"]]).all()
