"""A table with entities, as a log."""

from ensembles.datasets.dataset import Options
from ensembles.datasets.read.raw import RawTable
from ensembles.datasets.roles import Roles


def entity_columns(table: RawTable, entity: str) -> list[str]:
    """Return the file's names for the columns of an entity."""
    return [
        table.find(each) for each in ([entity] if entity in table.columns else entity.split("+"))
    ]


def as_log(roles: Roles, options: Options) -> Roles:
    """Return the rows as examples with a history, if the options ask for that."""
    return roles
