"""The user's word on what screening would otherwise decide."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from trees.data.schema import LeftOut
from trees.data.screening.notes import listing


class Overrules(NamedTuple):
    """Columns to leave out, to use as they are, or to use as categories. They go by name."""

    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    no_group: bool = False

    def left_out(self, names: Sequence[str], roles: Mapping[str, str]) -> list[LeftOut]:
        """Check the names, and return the columns that are dropped or have one of the ``roles``."""
        self.check(names)
        self._replace(drop=()).check([name for name in names if name not in roles])
        roles = dict.fromkeys(self.drop, "dropped") | dict(roles)
        return [LeftOut(j, name, roles[name]) for j, name in enumerate(names) if name in roles]

    def check(self, names: Collection[str]) -> None:
        """Raise if a name is not among these columns, or is both dropped and used."""
        for option in ("drop", "keep", "categorical"):
            for name in getattr(self, option):
                if name not in names:
                    raise ValueError(
                        f"{option} names {name!r}, which is not among the features: "
                        f"{listing(names, 40)}."
                    )
                if option != "drop" and name in self.drop:
                    raise ValueError(f"{name!r} is named in both drop and {option}; choose one.")
