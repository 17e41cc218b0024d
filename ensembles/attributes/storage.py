"""Expressions as a model file holds them."""

from collections.abc import Sequence

import numpy as np

from ensembles.attributes.expressions import ARITHMETIC, MAX_COLUMNS, Expression
from trees.data.values.calendar import CALENDAR
from trees.model.storage import checked_array, require
from trees.typing import State


def dump_expressions(expressions: Sequence[Expression]) -> State:
    """Return some expressions as a list in which each, only once, follows its operands."""
    places: dict[tuple[Expression, tuple[int, ...], bytes], int] = {}
    listed: list[list[object]] = []

    def place_of(expression: Expression) -> int:
        operands = tuple(map(place_of, expression.operands))
        key = expression, operands, expression.table.tobytes()
        if key not in places:
            places[key] = len(listed)
            table = expression.table if len(expression.table) else None
            listed.append([expression.operation, list(operands), expression.index, table])
        return places[key]

    return {"used": list(map(place_of, expressions)), "listed": listed}


def restore_expressions(stored: State, n_levels: np.ndarray) -> list[Expression]:
    """Undo ``dump_expressions`` for columns of ``n_levels`` levels, trusting none of it."""
    listed: list[Expression] = []
    for operation, places, index, table in stored["listed"]:
        dtype = np.int64 if operation == "cross" else np.float64
        table = np.empty(0) if table is None else checked_array(table, dtype, None)
        listed.append(Expression(operation, tuple(listed[i] for i in places), int(index), table))
        require(_is_sound(listed[-1], n_levels), "a constructed attribute is malformed")
    return [listed[place] for place in stored["used"]]


def _is_sound(expression: Expression, n_levels: np.ndarray) -> bool:
    operation, table = expression.operation, expression.table
    levels = [operand.n_levels(n_levels) for operand in expression.operands]
    if operation == "column":
        return not levels and 0 <= expression.index < len(n_levels)
    if operation in ARITHMETIC:
        return levels == [0, 0] and _size(expression) <= 4 * MAX_COLUMNS
    on_columns = all(operand.operation == "column" for operand in expression.operands)
    if operation not in ("rate", "count") and not on_columns:
        return False
    if operation in CALENDAR:
        return levels == [0]
    if operation == "cross":
        return (
            2 <= len(levels) <= MAX_COLUMNS and all(levels) and len(np.unique(table)) == len(table)
        )
    arity = {"median": 2, "rate": 1, "count": 1}.get(operation)
    return len(levels) == arity and 1 < len(table) == levels[-1] + 1 and np.isfinite(table).all()


def _size(expression: Expression) -> int:
    return 1 + sum(map(_size, expression.operands))
