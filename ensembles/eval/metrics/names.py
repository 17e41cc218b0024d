"""The metrics' names and properties. ``--help`` lists them, so nothing heavy is imported."""

FALSE_ALARM_RATES = {"recall_at_1pct": 0.01, "recall_at_5pct": 0.05, "recall_at_10pct": 0.10}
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
    **{name: f"recall at {rate:.0%} false alarms" for name, rate in FALSE_ALARM_RATES.items()},
}
TIMINGS = ("fit_seconds", "predict_seconds", "encode_seconds", "cpu_seconds")
# The rest are undefined on a test fold without a positive row.
DEFINED_ON_ONE_CLASS = ("accuracy", "brier")
# The rest lie between 0 and 1.
RANGES = {"mcc": (-1, 1), "brier": (0, 2)}


def direction(metric: str) -> int:
    """Return 1 where higher is better, and −1 where lower is."""
    return -1 if metric == "brier" else 1
