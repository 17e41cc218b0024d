"""The columns of linked tables that a model may test, as the user and screening choose them."""

from dataclasses import replace

from trees.data.screening import Overrules
from trees.logic.query.database import Database, Table, naming_table
from trees.logic.query.lineage import find_column


def overruled(database: Database, overrules: Overrules) -> Database:
    """Return the database with the user's choices applied, and kept for any later screening."""
    lists = overrules.drop, overrules.keep, overrules.categorical
    places = [[find_column(database, name) for name in each] for each in lists]
    if both := set(places[0]) & {*places[1], *places[2]}:
        raise ValueError(f"Column {'.'.join(min(both))!r} cannot be both dropped and used.")
    tables, choices = {}, {}
    for name, table in database.tables.items():
        new = [tuple(column for owner, column in each if owner == name) for each in places]
        old = database.overrules.get(name, Overrules())
        choices[name] = Overrules(
            drop=old.drop + new[0],
            keep=old.keep + new[1],
            categorical=old.categorical + new[2],
            no_group=old.no_group or overrules.no_group,
        )
        tables[name] = with_choices(name, table, choices[name], Overrules())
    return replace(database, tables=tables, overrules=choices)


def with_choices(name: str, table: Table, user: Overrules, screened: Overrules) -> Table:
    """Return a table with the columns that the user chose, and otherwise that screening did."""
    used = {*user.keep, *user.categorical}
    wanted = ((table.columns.keys() - screened.drop) | used).difference(user.drop)
    texts = {label for label, column in table.columns.items() if column.kind == "text"}
    categorical = wanted & {*user.categorical, *screened.categorical, *texts}
    if wanted == table.columns.keys() and categorical == texts:
        return table
    with naming_table(name):
        return table.showing([label for label in table.cells if label in wanted], categorical)
