"""The metrics' names and properties. ``--help`` lists them, so nothing heavy is imported."""

LEVEL = 0.05  # of every test, and what every interval leaves out
FALSE_ALARM_RATES = {f"recall_at_{percent:g}pct": percent / 100 for percent in (0.1, 1, 5, 10)}
# Each column of scores.csv, with its label in reports.
METRICS = {
    "auroc": "AUROC",
    "average_precision": "average precision",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "mcc": "MCC",
    "brier": "Brier score",
    **{name: f"recall at {100 * p:g}% false alarms" for name, p in FALSE_ALARM_RATES.items()},
}
TIMINGS = ("fit_seconds", "predict_seconds", "encode_seconds", "cpu_seconds")
# The rest are undefined on a test fold without a positive row.
DEFINED_ON_ONE_CLASS = ("accuracy", "brier")
# The rest lie between 0 and 1.
RANGES = {"mcc": (-1, 1), "brier": (0, 2)}


def direction(metric: str) -> int:
    """Return 1 where higher is better, and −1 where lower is."""
    return -1 if metric == "brier" else 1
