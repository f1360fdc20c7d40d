"""A voxel's three indices as one integer.

key = slice · SLICE + row · ROW + column. The map is linear, so moving a mask is one addition, and
it keeps the order of voxels in memory, negative indices included. Rows never touch.
"""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from segscore.base.types import Ints
from segscore.kernels.compile import also_in_kernels, subroutine

BITS = 21
ROW = 1 << BITS
SLICE = 1 << 2 * BITS
FIELD = ROW - 1
HALF = ROW // 2
# Added before the bit fields are read, so that a negative index does not borrow from its neighbour.
BIAS = HALF * ROW + HALF

OneOrMany = TypeVar("OneOrMany", int, Ints)


def key_of(index: Sequence[int]) -> int:
    return int(index[0]) * SLICE + int(index[1]) * ROW + int(index[2])


@also_in_kernels
def fields_of(key: OneOrMany) -> tuple[OneOrMany, OneOrMany, OneOrMany]:
    """The slice, the row + HALF and the column + HALF. Quicker than `index_of` where only differences matter."""
    biased = key + BIAS
    return biased >> 2 * BITS, biased >> BITS & FIELD, biased & FIELD


@also_in_kernels
def index_of(key: OneOrMany) -> tuple[OneOrMany, OneOrMany, OneOrMany]:
    """The slice, the row and the column."""
    plane, row, column = fields_of(key)
    row -= HALF
    column -= HALF
    return plane, row, column


@also_in_kernels
def slice_of(key: int) -> int:
    return key + BIAS >> 2 * BITS


@also_in_kernels
def least_key_in(plane: int) -> int:
    """The key that parts a slice from those before it."""
    return plane * SLICE - BIAS


@subroutine
def count_below(keys: Ints, key: int) -> int:
    """How many of the sorted keys are less than `key`."""
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) >> 1
        is_below = keys[np.uint64(middle)] < key
        low, high = middle + 1 if is_below else low, high if is_below else middle
    return low


@subroutine
def plane_bounds(keys: Ints) -> tuple[int, int, int, int]:
    """The least and the greatest row, then column, as `fields_of` gives them."""
    # As 32 bits, because their minimum can be taken in vector registers.
    low_row = low_column = np.int32(FIELD)
    high_row = high_column = np.int32(0)
    for index in range(len(keys)):
        _, row, column = fields_of(keys[index])
        low_row, high_row = min(low_row, np.int32(row)), max(high_row, np.int32(row))
        low_column, high_column = min(low_column, np.int32(column)), max(high_column, np.int32(column))
    return int(np.int64(low_row)), int(np.int64(high_row)), int(np.int64(low_column)), int(np.int64(high_column))


def keys_of(indices: Ints) -> Ints:
    """Keys of an (n, 3) array of indices."""
    keys: Ints = indices[:, 0] * SLICE + indices[:, 1] * ROW + indices[:, 2]
    return keys


def indices_of(keys: Ints) -> Ints:
    """The (n, 3) indices of keys."""
    return np.stack(index_of(keys), axis=1)
