"""A value of several floats that the processor works on at once, for loops too short to be vectorised for us.

Lanes support `+`, `-`, `*` and `abs`, also with a float on the right. LLVM picks the instructions,
so the bits are the same on every processor.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 4
Lanes = Any  # exists only inside kernels

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _spread(builder: Any, value: Any) -> Any:
    if value.type != ir.DoubleType():
        return value
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _define(function: Any, emit: Callable[..., Any], *forms: tuple[Any, ...], result: Any = _LANES) -> Any:
    """Teach Numba `function` for each form of arguments. `emit` takes the builder and whole vectors."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_spread(builder, value) for value in values))

    def typer(a: Any, b: Any = None, c: Any = None, d: Any = None) -> Any:
        return result if tuple(kind for kind in (a, b, c, d) if kind is not None) in forms else None

    arity = len(forms[0])
    by_arity = {1: lambda a: typer(a), 2: lambda a, b: typer(a, b), 4: lambda a, b, c, d: typer(a, b, c, d)}
    type_callable(function)(lambda context: by_arity[arity])
    for form in forms:
        lower_builtin(function, *form)(lower)
    return function


def _magnitude(builder: Any, a: Any) -> Any:
    fabs = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.fabs.v{WIDTH}f64")
    return builder.call(fabs, [a])


def _where_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _any_less(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


_TWO = (_LANES, _LANES), (_LANES, types.float64)
_define(operator.add, lambda builder, a, b: builder.fadd(a, b), *_TWO)
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b), *_TWO)
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b), *_TWO)
_define(abs, _magnitude, (_LANES,))
lesser = _define(lambda a, b: None, lambda builder, a, b: _where_less(builder, a, b, a, b), *_TWO)
greater = _define(lambda a, b: None, lambda builder, a, b: _where_less(builder, b, a, a, b), *_TWO)
where_less = _define(lambda a, b, then, otherwise: None, _where_less, (_LANES,) * 4)
any_less = _define(lambda a, b: None, _any_less, _TWO[0], result=types.boolean)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _VECTOR.as_pointer())


def _load(typing: Any, array: Any, index: Any) -> Any:
    """The floats of a contiguous array from `index` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=8)

    return _LANES(array, types.int64), emit


def _store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=8)

    return types.void(array, types.int64, _LANES), emit


load, store = intrinsic(_load), intrinsic(_store)
