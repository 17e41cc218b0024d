"""The options that commands share: to overrule screening, to read a log, and to shape a report."""

import csv
from argparse import ArgumentParser, ArgumentTypeError


def add_screening_options(parser: ArgumentParser) -> None:
    """Add the options, under the names that ``Options`` and ``compare`` give them."""
    add = parser.add_argument_group("overruling the screening").add_argument
    for name, meaning in {
        "--drop": "leave these columns out",
        "--keep": "use these columns as features, whatever they look like",
        "--categorical": "use these columns as categories, though they hold numbers",
    }.items():
        add(name, type=_names, action="extend", default=[], metavar="A,B", help=meaning)
    add("--no-group", action="store_true", help="do not keep subjects or copied rows together")
    add("--drop-unlabelled", action="store_true", help="leave out the rows that have no label")


def add_log_options(parser: ArgumentParser) -> None:
    """Add the options, under the names that ``Options`` and ``compare`` give them."""
    add = parser.add_argument_group("learning from a log's history (with --time)").add_argument
    add(
        "--entity",
        dest="entities",
        type=_names,
        action="extend",
        default=[],
        metavar="A,B",
        help="the columns with a history, such as card,shop; bank+account is one of two columns",
    )
    add(
        "--label-delay",
        metavar="7d",
        help="how long after a row its label is known (default: no earlier label is used)",
    )


def add_report_options(parser: ArgumentParser) -> None:
    """Add the options, under the names that ``compare`` and ``validate`` give them."""
    add = parser.add_argument_group("what the report shows").add_argument
    add(
        "--by",
        type=_names,
        action="extend",
        default=[],
        metavar="COLUMN",
        help="results by subgroup or site; several columns between commas",
    )
    add("--amount", metavar="COLUMN", help="the money at stake, to show how much the alerts catch")
    add(
        "--threshold",
        type=share,
        metavar="P",
        help="the risk at which sensitivity, specificity, PPV and NPV are given",
    )
    add("--predictions", metavar="FILE", help="write each row's held-out risk to this CSV file")


def share(text: str) -> float:
    """Read an option such as 0.05 or 5%."""
    try:
        value = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        value = 0
    if not 0 < value < 1:
        raise ArgumentTypeError(f"{text!r} is not a share such as 0.05 or 5%")
    return value


def _names(text: str) -> list[str]:
    return [name.strip() for name in next(csv.reader([text]), []) if name.strip()]
