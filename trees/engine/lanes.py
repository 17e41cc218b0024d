"""Eight numbers that a kernel handles as one, so that it needs few instructions for them all.

numba makes vector instructions of long loops only. ``Lanes`` serves where eight values have to stay
in a register, as the sums of eight cuts do. They take the arithmetic operators, comparisons,
``max``, and ``sqrt``, ``log`` and ``expm1`` of ``math``; a plain number counts as eight equal ones.
LLVM uses the widest instructions that the processor has, and the results do not depend on which.
"""

import math
import operator
from collections.abc import Callable
from itertools import product
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8
_intrinsic: Callable[..., Callable[..., Any]] = intrinsic  # whose callers give no context

Lanes: TypeAlias = Any
Mask: TypeAlias = Any  # the outcome of a comparison in each lane

_FLOATS, _INTEGERS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(64), WIDTH)


class _LanesType(types.Type):
    pass


class _MaskType(types.Type):
    pass


_LANES, _MASK = _LanesType("lanes"), _MaskType("lane_mask")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))
register_model(_MaskType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.VectorType(ir.IntType(1), WIDTH))
)


def _vector_of(builder: ir.IRBuilder, numbers: list[ir.Value]) -> ir.Value:
    vector = ir.Constant(_FLOATS, ir.Undefined)
    for lane, number in enumerate(numbers):
        vector = builder.insert_element(vector, number, ir.IntType(32)(lane))
    return vector


def _operands(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> list[ir.Value]:
    """Return a call's arguments, each plain number as a vector."""
    return [
        _vector_of(builder, [context.cast(builder, value, kind, types.float64)] * WIDTH)
        if isinstance(kind, types.Number)
        else value
        for kind, value in zip(signature.args, values, strict=True)
    ]


def _define(
    function: Callable[..., Any], n_arguments: int, result: types.Type, emit: Callable[..., Any]
) -> None:
    """Let a function take lanes, beside numbers. ``emit`` gets the builder and the vectors."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return emit(builder, *_operands(context, builder, signature, values))

    def result_of(*kinds: types.Type) -> types.Type | None:
        are_numbers = all(isinstance(kind, _LanesType | types.Number) for kind in kinds)
        return result if are_numbers and _LANES in kinds else None

    typer = (lambda a: result_of(a)) if n_arguments == 1 else (lambda a, b: result_of(a, b))
    type_callable(function)(lambda context: typer)
    for kinds in product((_LanesType, types.Number), repeat=n_arguments):
        if _LanesType in kinds:
            lower_builtin(function, *kinds)(lower)


def _comparison(sign: str) -> Callable[..., ir.Value]:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


def _max(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _call(builder: ir.IRBuilder, name: str, argument: ir.Value) -> ir.Value:
    kind = ir.FunctionType(argument.type, [argument.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [argument])


def _expm1(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    numbers = [builder.extract_element(x, ir.IntType(32)(lane)) for lane in range(WIDTH)]
    return _vector_of(builder, [_call(builder, "expm1", number) for number in numbers])


def _log(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """Return the logarithms of positive, normal numbers, to about 12 digits.

    x is m·2ᵉ with m between √½ and √2, and ln m is twice the series of artanh((m − 1) / (m + 1)).
    """
    root_of_half, mantissa_bits = _INTEGERS(0x3FE6A09E667F3BCD), _INTEGERS(52)
    bits = builder.bitcast(x, _INTEGERS)
    exponent = builder.ashr(builder.sub(bits, root_of_half), mantissa_bits)
    m = builder.bitcast(builder.sub(bits, builder.shl(exponent, mantissa_bits)), _FLOATS)
    ratio = builder.fdiv(builder.fsub(m, _FLOATS(1.0)), builder.fadd(m, _FLOATS(1.0)))
    square, series = builder.fmul(ratio, ratio), _FLOATS(2 / 13)
    for power in 11, 9, 7, 5, 3, 1:
        series = builder.fadd(builder.fmul(series, square), _FLOATS(2 / power))
    whole = builder.fmul(builder.sitofp(exponent, _FLOATS), _FLOATS(math.log(2)))
    return builder.fadd(whole, builder.fmul(series, ratio))


for _function in operator.add, operator.iadd:
    _define(_function, 2, _LANES, ir.IRBuilder.fadd)
_define(operator.sub, 2, _LANES, ir.IRBuilder.fsub)
_define(operator.mul, 2, _LANES, ir.IRBuilder.fmul)
_define(operator.truediv, 2, _LANES, ir.IRBuilder.fdiv)
_define(operator.neg, 1, _LANES, ir.IRBuilder.fneg)
_define(operator.le, 2, _MASK, _comparison("<="))
_define(operator.gt, 2, _MASK, _comparison(">"))
_define(operator.eq, 2, _MASK, _comparison("=="))
_define(max, 2, _LANES, _max)
_define(math.sqrt, 1, _LANES, lambda builder, x: _call(builder, f"llvm.sqrt.v{WIDTH}f64", x))
_define(math.log, 1, _LANES, _log)
_define(math.expm1, 1, _LANES, _expm1)


def _instruction(result: types.Type, kinds: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """Return what an intrinsic does: its signature, and ``emit`` on its operands."""
    return result(*kinds), lambda context, builder, signature, values: emit(
        builder, *_operands(context, builder, signature, values)
    )


@_intrinsic
def repeated(context: Any, number: Any) -> Lanes:
    """Return a number in every lane."""
    return _instruction(_LANES, (number,), lambda builder, vector: vector)


@_intrinsic
def where(context: Any, mask: Mask, chosen: Lanes, other: Lanes) -> Lanes:
    """Return ``chosen`` in the mask's lanes, and ``other`` in the rest."""
    return _instruction(_LANES, (mask, chosen, other), ir.IRBuilder.select)


@_intrinsic
def both(context: Any, one: Mask, other: Mask) -> Mask:
    """Return the lanes that are in two masks."""
    return _instruction(_MASK, (one, other), ir.IRBuilder.and_)


@_intrinsic
def any_lane(context: Any, mask: Mask) -> Any:
    """Tell whether a mask holds a lane."""
    bits = ir.IntType(WIDTH)
    return _instruction(
        types.boolean,
        (mask,),
        lambda builder, mask: builder.icmp_unsigned("!=", builder.bitcast(mask, bits), bits(0)),
    )


def _cell(context: Any, builder: ir.IRBuilder, kind: Any, array: ir.Value, at: ir.Value) -> Any:
    """Return the address of a contiguous array's cell, counted through all its axes."""
    return builder.gep(context.make_array(kind)(context, builder, array).data, [at])


def _row(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    first = _cell(context, builder, signature.args[0], values[0], builder.mul(row, row.type(WIDTH)))
    return builder.bitcast(first, _FLOATS.as_pointer())


@_intrinsic
def read(context: Any, rows: Any, row: Any) -> Lanes:
    """Return a row of a float array that is ``WIDTH`` wide."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.load(_row(context, builder, signature, values), align=8)

    return _LANES(rows, row), emit


@_intrinsic
def write(context: Any, rows: Any, row: Any, lanes: Lanes) -> Any:
    """Set a row of a float array that is ``WIDTH`` wide."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        builder.store(values[2], _row(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    return types.none(rows, row, lanes), emit


@_intrinsic
def pick(context: Any, table: Any, starts: Any, place: Any) -> Lanes:
    """Return the cells of a contiguous float array that lie ``place`` after each of ``starts``."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        at, numbers = context.cast(builder, values[2], place, types.intp), []
        for lane in range(WIDTH):
            start = builder.load(_cell(context, builder, starts, values[1], at.type(lane)))
            first = _cell(context, builder, table, values[0], start)
            numbers.append(builder.load(builder.gep(first, [at])))
        return _vector_of(builder, numbers)

    return _LANES(table, starts, place), emit
