"""Reading several bytes of a contiguous array at once, from any byte on. Nothing checks the bounds."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

Words = NDArray[np.uint64]

BLOCK_BYTES = 64
_BYTE, _INT, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_BLOCK = ir.VectorType(_BYTE, BLOCK_BYTES)


def _address(context: Any, builder: Any, kind: Any, array: Any, byte: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _BYTE.as_pointer()), [byte])


def _read(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)


def _word_at(typing: Any, array: Any, byte: Any) -> Any:
    """The 64 bits from `byte` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _read(builder, _address(context, builder, array, *values), _WORD)

    return types.uint64(array, types.int64), emit


def _differing_bytes(typing: Any, array: Any, byte: Any, other_byte: Any) -> Any:
    """One bit for each byte of two blocks, set where they differ."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        blocks = [_read(builder, _address(context, builder, array, values[0], first), _BLOCK) for first in values[1:]]
        return builder.bitcast(builder.icmp_unsigned("!=", *blocks), _WORD)

    return types.uint64(array, types.int64, types.int64), emit


def _prefetch(typing: Any, array: Any, byte: Any) -> Any:
    """Start to fetch a byte that will be read soon. It may lie beyond the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, array, *values)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        for_reading, into_nearest_cache, of_data = _INT(0), _INT(3), _INT(1)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, into_nearest_cache, of_data])

    return types.void(array, types.int64), emit


word_at, differing_bytes, prefetch = intrinsic(_word_at), intrinsic(_differing_bytes), intrinsic(_prefetch)
