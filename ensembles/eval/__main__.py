"""``python -m ensembles.eval``: compare models on data sets, and write a report."""

import argparse
import shlex
import sys

from ensembles.eval.metrics.names import METRICS
from ensembles.eval.models import (
    DEFAULT_MODELS,
    OUR_MODELS,
    PEERS,
    RELATIONAL_DEFAULT,
    SUITE_MODELS,
)
from ensembles.eval.options import add_log_options, add_report_options, add_screening_options
from ensembles.shell.errors import FAILED, run_command

PROGRAM = "python -m ensembles.eval"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=PROGRAM,
        description="Compare classifiers on the same cross-validation folds. Finished folds are "
        "stored at once: run the same command again to resume.",
        epilog=f"Models: {', '.join(OUR_MODELS)}. Peers: {', '.join(PEERS)}. "
        f"Your own: module:name. Metrics: {', '.join(METRICS)}.",
    )
    add = parser.add_argument
    add(
        "data",
        nargs="+",
        metavar="SOURCE",
        help="a table, a .kb or .toml file, a folder of them or of photographs, keel or uci",
    )
    add(
        "--models",
        metavar="A,B",
        help=f"default: {', '.join(DEFAULT_MODELS)}; on a suite, {', '.join(SUITE_MODELS)}; "
        f"on a log or linked tables, {RELATIONAL_DEFAULT}",
    )
    add("--metric", default="auroc", help="what ranks the models (default: auroc)")
    add(
        "--cv",
        default="5x2",
        help="folds, such as 10; repeats x folds; or leave-one-group-out, which tests each site "
        "of --group in turn (default: 5x2)",
    )
    add("--target", metavar="COLUMN", help="the column to predict")
    add(
        "--positive",
        metavar="LABEL",
        help="the positive class (default: 1, true, yes or the rarer)",
    )
    add("--group", metavar="COLUMN", help="keep rows that share this value on one side of a split")
    add("--time", metavar="COLUMN", help="validate on later rows only")
    add("--seed", type=int, default=0, metavar="N", help="for folds and models (default: 0)")
    add("--jobs", type=int, default=-1, metavar="N", help="worker processes (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="run the folds on this Dask cluster")
    add("--out", metavar="DIR", help="the results folder (default: one under results/)")
    add_report_options(parser)
    add_log_options(parser)
    add_screening_options(parser)
    return parser


def main() -> int:
    """Run the command; the status is not 0 if any data set or fold is left without a score."""
    options = vars(_parser().parse_intermixed_args())
    options["n_jobs"], options["groups"] = options.pop("jobs"), options.pop("group")
    options["out"] = options["out"] or True
    from ensembles.eval.comparing import compare

    result = compare(**options, verbose=True, command=f"{PROGRAM} {shlex.join(sys.argv[1:])}")
    print(f"\n{result}\n", *result.on_best(), sep="\n")
    print(f"\nThe results are in {result.folder}: open report.html there.", flush=True)
    for problem in result.problems:
        print(f"error: {problem}", file=sys.stderr)
    return FAILED if result.problems else 0


if __name__ == "__main__":
    sys.exit(run_command(main))
