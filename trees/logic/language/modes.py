"""Mode declarations: the literals that may be tested on Prolog facts, and their arguments."""

from typing import NamedTuple

import numpy as np

from trees.logic.language.literals import Conjunction, Constant, Var


class Slot(NamedTuple):
    """A variable of a mode. ``sign`` is +, -, +- or #; a # with no ``constants`` takes any."""

    sign: str
    type: str | None
    constants: tuple[Constant, ...] | None = None


class Mode(NamedTuple):
    """Literals with slots to fill. A lookahead has the ``trigger`` that it may follow.

    A lookahead without literals stands for every mode that uses one of its slots. Where predicates
    have several type declarations, ``other_typings`` are further versions of the slots.
    """

    literals: Conjunction
    slots: dict[Var, Slot]
    limit: float = np.inf
    trigger: Conjunction = ()
    other_typings: tuple[dict[Var, Slot], ...] = ()
