"""From what a table holds to what a fit should do about it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from trees.data.identifiers import names_a_subject, names_an_id
from trees.data.schema import LeftOut, Schema, column_names
from trees.data.screening import notes
from trees.data.screening.columns import Columns
from trees.data.screening.findings import Findings, examine
from trees.data.screening.groups import kept_whole
from trees.data.screening.leaks import NEARLY_PERFECT, find_leaks
from trees.data.screening.overrules import Overrules
from trees.data.screening.subjects import subject_numbers
from trees.typing import CheckedTable


class EncodedTable(NamedTuple):
    """A table's schema, and the table as that encodes it."""

    schema: Schema
    values: np.ndarray


class Screening(NamedTuple):
    """What screening decided. ``groups`` joins the user's groups with those that it found."""

    left_out: tuple[LeftOut, ...]
    categorical: tuple[str, ...]
    groups: np.ndarray | None
    notes: tuple[str, ...]
    repeated_share: float = 0.0
    copies: np.ndarray | None = None  # a group for each row, if rows look copied
    encoded: EncodedTable | None = None  # if no column changed: a fit need not encode it again
    declared_time: np.ndarray | None = None  # linked tables' own times, if they order the splits


def screen_table(
    X: CheckedTable,
    classes: np.ndarray,
    groups: np.ndarray | None,
    timed: bool,
    overrules: Overrules,
    *,
    roles: Mapping[str, str] | None = None,
    subjects: np.ndarray | None = None,
    copy_tolerance: float = 0.0,
    group_copies: bool = True,
    may_leave_none: bool = False,
) -> Screening:
    """Screen a table whose rows have these class codes, and the user's groups if there are any.

    ``roles`` names the columns that are the group or the time: they are left out, and not judged.
    ``subjects`` numbers the rows' subjects, if they are known though no column holds them.
    Copies are passed over while they are at most the share ``copy_tolerance`` of each class. A
    table of nothing but identifiers keeps them, unless the caller ``may_leave_none``.
    """
    names = column_names(X)
    dropped = overrules.left_out(names, roles or {})
    if len(dropped) == len(names):
        if may_leave_none:
            return Screening(tuple(dropped), (), groups, ())
        raise ValueError("Every column is dropped, so there is none to learn from.")
    schema = Schema.learn(X, dropped, overrules.categorical)
    encoded = EncodedTable(schema, schema.encode_and_count(X, keep_float32=True).values)
    table = Columns.of(X, *encoded, classes)
    features = ~table.named(overrules.drop)
    doubtful = ~table.named(overrules.keep + overrules.categorical)
    found = examine(table, features, doubtful, groups if subjects is None else subjects)
    if found.repeats.stray_share <= copy_tolerance:
        found = found._replace(repeats=found.repeats._replace(copies=None))

    said = []
    unused = sorted(j for j in (*found.identifiers, *found.subjects) if features[j])
    if len(unused) == features.sum() and not may_leave_none:
        said.append(notes.nothing_else(table.names[j] for j in unused))
        return Screening(
            tuple(dropped), overrules.categorical, groups, tuple(said), encoded=encoded
        )
    if unused:
        said.append(notes.identifiers(table.names[j] for j in unused))
    if timed and groups is None:
        said += [notes.returning(table.names[j]) for j in found.subjects[-1:]]
    elif not overrules.no_group:
        copies = found.repeats.copies if group_copies else None
        groups = _grouped(table, found, copies, groups, said)
    codes = [table.names[j] for j in sorted(found.codes)]
    if codes:
        said.append(notes.categories(codes))
    features[unused] = False
    if leaks := find_leaks(table, np.flatnonzero(features)):
        said.append(notes.leaks([table.names[j] for j in leaks], NEARLY_PERFECT))
    left_out = [table.left_out(j, "group" if j in found.subjects else "identifier") for j in unused]
    return Screening(
        left_out=tuple(sorted(dropped + left_out)),
        categorical=(*overrules.categorical, *codes),
        groups=groups,
        notes=tuple(said),
        repeated_share=found.repeats.share,
        copies=found.repeats.copies,
        encoded=None if unused or codes else encoded,
    )


def _grouped(
    table: Columns,
    found: Findings,
    copies: np.ndarray | None,
    groups: np.ndarray | None,
    said: list[str],
) -> np.ndarray | None:
    """Return the groups with subjects and copies kept whole where they can be; add to ``said``."""
    # The widest subject comes first, since it may hold the others.
    kinds = [
        (subject_numbers(table, j), notes.grouped(table.names[j]), notes.ungrouped(table.names[j]))
        for j in found.subjects[::-1] or _recurring_identifiers(table, found.identifiers)
    ]
    if copies is not None:
        kinds.append((copies, notes.COPIES, notes.COPIES_UNGROUPED))
    for numbers, done, failed in kinds:
        groups = kept_whole(groups, numbers, table.classes, said, done, failed)
    return groups


def _recurring_identifiers(table: Columns, identifiers: list[int]) -> list[int]:
    """Return those whose few repeats, too few to judge by, may be one subject's."""
    return [
        j for j in identifiers if names_an_id(table.names[j]) or names_a_subject(table.names[j])
    ]
