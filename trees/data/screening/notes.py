"""What screening says. Each note tells how to overrule it, from the shell and from Python."""

from collections.abc import Iterable

_MOST_NAMED = 50
_KEEP = "--keep or keep="
_NO_GROUP = "--no-group or no_group=True"

COPIES = (
    "Rows look copied, so equal rows stay on one side of every split. "
    f"To split them freely, use {_NO_GROUP}."
)
COPIES_UNGROUPED = (
    "Rows look copied, but too few groups would be left to split if they stayed together, "
    "so held-out figures may flatter."
)


def listing(items: Iterable[object], most: int = 8) -> str:
    """Return the first few items, quoted, for a message."""
    items = list(items)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(repr, items[:most])) + rest


def identifiers(names: Iterable[str]) -> str:
    """Name the columns that were left out as identifiers."""
    return (
        f"Left out as identifiers: {listing(names, _MOST_NAMED)}. To use one, name it in {_KEEP}."
    )


def nothing_else(names: Iterable[str]) -> str:
    """Name identifiers that stay, since a model needs a column."""
    return (
        f"Used although they look like identifiers, as there is no other column: {listing(names)}."
    )


def grouped(name: str) -> str:
    """Say that a subject's rows stay together."""
    return (
        f"Rows with the same {name!r} stay on one side of every split. "
        f"If it is a category, name it in {_KEEP}; to split its rows freely, use {_NO_GROUP}."
    )


def ungrouped(name: str) -> str:
    """Say that a subject's rows could not stay together."""
    return (
        f"Rows with the same {name!r} look like one subject's, but too few groups would be left "
        "to split if they stayed together, so held-out figures may flatter. "
        "Choose the groups with --group or groups=."
    )


def returning(name: str) -> str:
    """Say that a subject's earlier rows train the model that scores its later ones."""
    return (
        f"All earlier rows train, even where their {name!r} returns later. "
        "To test on new ones only, name it in --group or groups=."
    )


def unordered(name: str) -> str:
    """Say that declared times cannot order the splits."""
    return (
        f"The splits ignore the declared time {name!r}, since there would not be two classes both "
        "to train on and to test later. So held-out figures may flatter on later rows."
    )


def categories(names: Iterable[str]) -> str:
    """Name the whole numbers that are read as codes."""
    return (
        f"Read as categories, since their numbers are codes: {listing(names, _MOST_NAMED)}. "
        f"To use one as a number, name it in {_KEEP}."
    )


def leaks(names: Iterable[str], auroc: float) -> str:
    """Name the columns that give the target away."""
    return (
        f"Alone enough to predict the target almost perfectly (AUROC of {auroc} or more): "
        f"{listing(names)}. If one is known only after the outcome, name it in --drop or drop=."
    )


def clocks(names: Iterable[str]) -> str:
    """Name the columns that are the time under another name."""
    return (
        f"Left out, since they only tell the time, which cannot carry forward: {listing(names)}. "
        f"To use one, name it in {_KEEP}."
    )


def lasting_label(name: str) -> str:
    """Say that a log's label belongs to an entity, rather than to a row."""
    return (
        f"The label never changes within a {name!r}, so its earlier rows and labels give it away, "
        "and held-out figures will flatter. If it is a final outcome, such as death, give no label "
        f"delay and name {name!r} in --group or groups=; or label each row by what followed it."
    )
