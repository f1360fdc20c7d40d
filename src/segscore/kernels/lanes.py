"""Values of several floats that the processor works on at once, for loops too short to be vectorised for us.

Lanes hold WIDTH doubles, or ROUGH_WIDTH single floats, as the array does that they are loaded from. They support
`+`, `-`, `*` and `abs`, also with one float on either side. LLVM picks the instructions, so the bits are the same on
every processor.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH, ROUGH_WIDTH = 4, 16
Lanes = Any  # exists only inside kernels
_INDEX = ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, vector: Any) -> None:
        super().__init__(f"Lanes({dtype})")
        self.dtype, self.vector = dtype, vector


_LANES = {
    types.float64: _LanesType(types.float64, ir.VectorType(ir.DoubleType(), WIDTH)),
    types.float32: _LanesType(types.float32, ir.VectorType(ir.FloatType(), ROUGH_WIDTH)),
}
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _shuffled(builder: Any, vector: Any, indices: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(indices))(indices))


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: _LanesType) -> Any:
    if kind == lanes:
        return value
    first = builder.insert_element(lanes.vector(None), context.cast(builder, value, kind, lanes.dtype), _INDEX(0))
    return _shuffled(builder, first, [0] * lanes.vector.count)


def _lanes_among(kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _LanesType)), None)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """`emit` takes the builder and whole vectors."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes, typed = _lanes_among(signature.args), zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, value, kind, lanes) for value, kind in typed))

    return lower


def _define_for_two(function: Any, emit: Callable[..., Any], result: Any = None) -> Any:
    """Teach Numba `function` for two lanes, or lanes and a float. It gives lanes, unless there is a `result`."""

    def typer(a: Any, b: Any) -> Any:
        lanes = _lanes_among((a, b))
        return lanes and (result or lanes)

    type_callable(function)(lambda context: typer)
    for form in (_LanesType, _LanesType), (_LanesType, types.Float), (types.Float, _LanesType):
        lower_builtin(function, *form)(_lowering(emit))
    return function


def _where_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _less_bits(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(a.type.count))
    return builder.zext(bits, ir.IntType(64))


def _call(instruction: str, builder: Any, a: Any) -> Any:
    name = f"llvm.{instruction}.v{a.type.count}{a.type.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, ir.FunctionType(a.type, [a.type]), name), [a])


def _least_everywhere(builder: Any, a: Any) -> Any:
    apart = a.type.count
    while apart := apart // 2:
        other = _shuffled(builder, a, [lane ^ apart for lane in range(a.type.count)])
        a = _where_less(builder, a, other, a, other)
    return a


_define_for_two(operator.add, lambda builder, a, b: builder.fadd(a, b))
_define_for_two(operator.sub, lambda builder, a, b: builder.fsub(a, b))
_define_for_two(operator.mul, lambda builder, a, b: builder.fmul(a, b))
type_callable(abs)(lambda context: lambda a: _lanes_among([a]))
lower_builtin(abs, _LanesType)(_lowering(partial(_call, "fabs")))
lesser = _define_for_two(lambda a, b: None, lambda builder, a, b: _where_less(builder, a, b, a, b))
greater = _define_for_two(lambda a, b: None, lambda builder, a, b: _where_less(builder, b, a, a, b))
less_bits = _define_for_two(lambda a, b: None, _less_bits, types.int64)  # one for each lane in which a < b
where_less = intrinsic(lambda typing, a, b, then, otherwise: (a(a, b, then, otherwise), _lowering(_where_less)))
least_everywhere = intrinsic(lambda typing, a: (a(a), _lowering(_least_everywhere)))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _LANES[kind.dtype].vector.as_pointer())


def _load(typing: Any, array: Any, index: Any) -> Any:
    """The floats of a contiguous array from `index` on, counted as if it were flat."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return _LANES[array.dtype](array, types.int64), emit


def _store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        # Without the fence, storing `lesser` where it was loaded becomes a masked store, which is very slow on AMD's.
        whole = _call("arithmetic.fence", builder, values[2])
        builder.store(whole, _address(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.int64, _LANES[array.dtype]), emit


load, store = intrinsic(_load), intrinsic(_store)
