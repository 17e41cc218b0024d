"""Whether UBEAT's risks, thresholds and out-of-bag scores hold on new rows."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold

from ensembles import UBEATClassifier
from ensembles.eval.models import make_model
from ensembles.eval.peers import Encoded
from reports.peers import applied
from reports.publishing import Report, main

BUDGET, RECALL, N_REPEATS, N_SIMULATIONS = 0.05, 0.8, 2, 100


def build(report: Report) -> None:
    """Publish the checks of calibration, of thresholds and of the out-of-bag estimate."""
    halves = RepeatedStratifiedKFold(n_splits=2, n_repeats=N_REPEATS, random_state=0)
    rows = Parallel(-1)(
        delayed(_on_half)(each.name, each.X, each.y == each.positive, *half)
        for each in applied(report)
        for half in halves.split(each.X, each.y)
    )
    table = pd.DataFrame(rows).groupby("data set").mean()
    table.loc["mean"] = table.mean()
    report.text(
        "# Do risks and thresholds hold on new rows?",
        "The default UBEAT, fitted on half of each applied set and judged on the rest; means "
        f"of {2 * N_REPEATS} halves. The peer is BalancedRandomForest with isotonic "
        f"calibration. The thresholds were asked for {BUDGET:.0%} false alarms and, separately, "
        f"for a recall of {RECALL:.0%}.",
    )
    report.table(table, 4)
    runs = pd.DataFrame(Parallel(-1)(map(delayed(_simulate), range(N_SIMULATIONS))))
    report.text(
        "## The out-of-bag AUROC",
        f"Over {N_SIMULATIONS} simulated tables. Noise: 1,000 rows, 7% positive, 10 columns. "
        "Patients: 300, a fifth of them ill, each with four near-identical rows.",
    )
    report.table(
        pd.DataFrame({"mean": runs.mean(), "standard deviation": runs.std()}).rename_axis("AUROC"),
        3,
    )


def _on_half(name: str, X: pd.DataFrame, y: np.ndarray, old: np.ndarray, new: np.ndarray) -> dict:
    fitted, X, y, prevalence = (X.iloc[old], y[old]), X.iloc[new], y[new], y[old].mean()
    model = UBEATClassifier(false_alarm_rate=BUDGET, random_state=0).fit(*fitted)
    risks, alerts = model.predict_proba(X)[:, 1], model.predict(X)
    caught = model.set_params(false_alarm_rate=None, recall=RECALL).fit(*fitted).predict(X[y])
    peer = Encoded(CalibratedClassifierCV(make_model("brf").estimator, method="isotonic"))
    return {
        "data set": name,
        "mean risk over prevalence": risks.mean() / y.mean(),
        "Brier": brier_score_loss(y, risks),
        "peer's Brier": brier_score_loss(y, peer.fit(*fitted).predict_proba(X)[:, 1]),
        "a constant's Brier": np.mean((y - prevalence) ** 2),
        "false alarms": alerts[~y].mean(),
        "recall": caught.mean(),
    }


def _simulate(seed: int) -> dict[str, float]:
    rng, model = np.random.default_rng(seed), UBEATClassifier(random_state=seed)
    noise = model.fit(rng.normal(size=(1000, 10)), np.arange(1000) < 70).oob_score_
    patients, ill = rng.normal(size=(1300, 5)), rng.random(1300) < 0.2
    patients[:, 0] += ill
    groups = np.repeat(np.arange(1300), 4)
    X, y, old = patients[groups] + rng.normal(0, 0.05, (len(groups), 5)), ill[groups], groups < 300
    return {
        "noise, out of bag": noise,
        "patients, out of bag without groups": model.fit(X[old], y[old]).oob_score_,
        "patients, out of bag with groups": model.fit(
            X[old], y[old], groups=groups[old]
        ).oob_score_,
        "new patients": roc_auc_score(y[~old], model.predict_proba(X[~old])[:, 1]),
    }


if __name__ == "__main__":
    main("risks", build)
