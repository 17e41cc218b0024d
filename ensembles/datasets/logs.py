"""A table with entities, as a log: to train on, or to be scored against its history."""

import pandas as pd

from ensembles.datasets.dataset import Options, refuse_gaps
from ensembles.datasets.labels import find_unlabelled
from ensembles.datasets.read.raw import RawTable
from ensembles.datasets.roles import Roles
from trees.data.screening import Overrules
from trees.data.values.formats import attach_formats, formats_of
from trees.logic import Examples


def entity_columns(table: RawTable, entity: str) -> list[str]:
    """Return the file's names for the columns of an entity."""
    parts = [entity] if entity in table.columns else entity.split("+")
    return [table.find(each.strip()) for each in parts]


def as_log(roles: Roles, options: Options) -> Roles:
    """Return the rows as examples with a history, if the options ask for that.

    Rows without a label are history too, whether or not they are then left out as examples.
    """
    if not options.entities and options.label_delay is None:
        return roles
    if not isinstance(roles.X, pd.DataFrame):
        raise ValueError("--entity and --label-delay are for one table. Linked tables have links.")
    if not options.entities:
        raise ValueError(
            "--label-delay needs --entity, the columns whose history holds the labels."
        )
    if roles.time is None:
        raise ValueError("--entity needs --time, the column that orders each entity's history.")
    refuse_gaps(roles.time.isna().to_numpy(), roles.time, "time", "remove those rows")
    labels = roles.y.mask(find_unlabelled(roles.y))
    others = [each for each in (labels, roles.time, roles.groups) if each is not None]
    frame = roles.X.assign(**{str(each.name): each.array for each in others})
    attach_formats(frame, formats_of(roles.X))
    X = Examples.from_log(
        frame,
        time=str(roles.time.name),
        entities=options.entities,
        target=str(labels.name),
        label_delay=options.label_delay,
    )
    if roles.groups is not None and str(roles.groups.name) not in options.keep:
        X = X.overruled(Overrules(drop=(str(roles.groups.name),)))
    return roles._replace(X=X, time=None)
