"""The options that both commands share: to overrule screening, and to read a log."""

import csv
from argparse import ArgumentParser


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


def _names(text: str) -> list[str]:
    return [name.strip() for name in next(csv.reader([text]), []) if name.strip()]
