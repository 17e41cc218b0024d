"""What the tests say of the best model, in sentences."""

import pandas as pd

from ensembles.eval.report.statistics import LEVEL, Significance


def untestable(tests: Significance, best: str, rest: list[str]) -> list[str]:
    """Return the models that ``tests`` could not tell from the best, whatever their scores."""
    return [model for model in rest if frozenset((best, model)) in tests.powerless]


def on_tests(tests: Significance, best: str, rest: list[str]) -> list[str]:
    """Say which models differ from the best. A test without power is not said to find nothing."""
    untested = untestable(tests, best, rest)
    tested = [model for model in rest if model not in untested]
    tied = [model for model in tested if tests.p(best, model) >= LEVEL]
    ahead = [model for model in tested if _winner(tests, best, model) == model]
    beaten = [model for model in tested if model not in tied + ahead]
    overall = "" if tests.friedman is None else f" (Friedman p = {tests.friedman:.2g})"
    lines = [f"{tests.method}{overall}, at the {LEVEL:.0%} level:"]
    if beaten:
        lines.append(f"{best} is significantly better than {', '.join(beaten)}.")
    if ahead:
        lines.append(f"{best} has the best mean, yet the test favours {', '.join(ahead)}.")
    if tied:
        lines.append(f"{best} is not significantly different from {', '.join(tied)}.")
    if near := [model for model in tied if tests.pair(best, model)["p"] < LEVEL]:
        lines.append(f"Tested one pair at a time, uncorrected, it differs from {', '.join(near)}.")
    if untested:
        lines.append(
            f"There are too few scores to test {best} against {', '.join(untested)}: "
            "no result could be significant."
        )
    return lines


def on_each_set(each: list[Significance], best: str, others: list[str]) -> list[str]:
    """Count the data sets on which the best model wins or loses against each of ``others``."""
    each = [tests for tests in each if tests.has_power]
    if not each:
        return []
    methods = "; ".join(dict.fromkeys(tests.method for tests in each))
    lines = [f"So the report tests each set ({methods}):"]
    for model in others:
        winners = [_winner(tests, best, model) for tests in each]
        lines.append(
            f"{best} is significantly better than {model} on {winners.count(best)} of "
            f"{len(each)} sets, and worse on {winners.count(model)}."
        )
    return lines


def on_copies(plain: pd.DataFrame, together: pd.DataFrame, metric: str) -> str:
    """Give the ranking's means again, with ``together`` in place of the sets that it holds."""
    means = pd.concat([plain.drop(together.index), together]).mean(skipna=False).dropna()
    listed = ", ".join(f"{model} {score:.4f}" for model, score in means.items())
    where = together.index[0] if len(together) == 1 else f"{len(together)} sets"
    return (
        f"Copied rows fall on both sides of the folds of {where}, as in the literature. "
        f"With copies together, the mean {metric} is: {listed}."
    )


def _winner(tests: Significance, model: str, other: str) -> str | None:
    return tests.pair(model, other)["favours"] if tests.p(model, other) < LEVEL else None
