"""``python -m ensembles fit``, ``predict`` and ``validate``. Heavy imports come late."""

import argparse
import pkgutil
import shlex
import sys
from collections.abc import Sequence

from ensembles.eval.models import OUR_MODELS
from ensembles.eval.options import add_log_options, add_report_options, add_screening_options, share
from ensembles.shell.errors import run_command

_DATA = "a CSV, TSV, Excel, Parquet, KEEL or ARFF file, an ACE .kb file, or a database's .toml"


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command that ``arguments`` name."""
    parser = argparse.ArgumentParser(
        prog="python -m ensembles",
        description="Train a model and score new rows. To compare models: python -m ensembles.eval",
    )
    commands = parser.add_subparsers(dest="command", required=True)
    _add_fit(commands.add_parser("fit", help="train a model and save it"))
    _add_predict(commands.add_parser("predict", help="score rows with a saved model"))
    _add_validate(commands.add_parser("validate", help="report on a saved model in another cohort"))
    parser.set_defaults(typed=f"{parser.prog} {shlex.join(arguments or sys.argv[1:])}")
    options = parser.parse_args(arguments)
    command = pkgutil.resolve_name(f"ensembles.shell.{options.command}:{options.command}")
    command(options)


def _add_fit(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", help=_DATA)
    add("--out", required=True, metavar="MODEL", help="the file to save, such as model.zip")
    add(
        "--model",
        choices=OUR_MODELS,
        metavar="NAME",
        help="%(choices)s (default: blend)",
    )
    add("--target", metavar="COLUMN", help="the column to predict (default: the last)")
    add(
        "--positive",
        metavar="LABEL",
        help="the class to alert on (default: 1, true, yes or the rarer)",
    )
    add("--group", metavar="COLUMN", help="the patient or account of each row; not a feature")
    add(
        "--time",
        metavar="COLUMN",
        help="take the score, the risks and the threshold from later rows",
    )
    add("--seed", type=_count, default=0, metavar="N", help="default: 0")
    add("--jobs", type=int, default=-1, metavar="N", help="threads (default: one per core)")
    add_log_options(parser)
    add_screening_options(parser)
    parser.set_defaults(by=(), amount=None)  # the rest of ``Options``, which only a report reads
    threshold = parser.add_argument_group("when to alert (default: the class-balanced decision)")
    add = threshold.add_mutually_exclusive_group().add_argument
    add("--false-alarm-rate", type=share, metavar="P", help="on this share of the negative rows")
    add("--recall", type=share, metavar="P", help="on this share of the positive rows")
    add("--cost-ratio", type=float, metavar="R", help="as if a miss cost R false alarms")


def _add_predict(parser: argparse.ArgumentParser) -> None:
    _add_model_and_data(parser)
    add = parser.add_argument
    add("--out", metavar="CSV", help="the file to write (default: standard output)")
    add(
        "--id",
        action="append",
        metavar="COLUMN",
        help="a column to copy; may be repeated (default: all that the model does not use)",
    )
    add("--reasons", type=_count, default=0, metavar="K", help="add each alert's top K reasons")
    add("--allow-unfamiliar", action="store_true", help="score a new or empty column as missing")


def _add_validate(parser: argparse.ArgumentParser) -> None:
    _add_model_and_data(parser)
    add = parser.add_argument
    add("--target", metavar="COLUMN", help="the column of true labels (default: the last)")
    add("--positive", metavar="LABEL", help="the class to report on (default: the model's)")
    add("--group", metavar="COLUMN", help="the patient, account or site that intervals resample")
    add("--drop-unlabelled", action="store_true", help="leave out the rows that have no label")
    add("--recalibrate", metavar="MODEL", help="save the model, recalibrated on these rows, here")
    add("--seed", type=_count, default=0, metavar="N", help="for the resamples (default: 0)")
    add("--out", metavar="DIR", help="the results folder (default: one under results/)")
    add_report_options(parser)


def _add_model_and_data(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a file saved by fit, or by ensembles.save")
    add("data", help=_DATA)
    add("--history", metavar="FILE", help="the earlier rows of the log, for a model fitted on one")


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


if __name__ == "__main__":
    sys.exit(run_command(main))
