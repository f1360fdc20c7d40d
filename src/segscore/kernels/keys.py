"""A voxel's three indices as one integer.

key = slice · SLICE + row · ROW + column. The map is linear, so moving a mask is one addition, and
it keeps the order of voxels in memory, negative indices included. Rows never touch.
"""

from collections.abc import Sequence

import numpy as np

from segscore.base.types import Ints

BITS = 21
ROW = 1 << BITS
SLICE = 1 << 2 * BITS
FIELD = ROW - 1
HALF = ROW // 2
# Added before the bit fields are read, so that a negative index does not borrow from its neighbour.
BIAS = HALF * ROW + HALF


def key_of(index: Sequence[int]) -> int:
    return int(index[0]) * SLICE + int(index[1]) * ROW + int(index[2])


def index_of(key: int) -> tuple[int, int, int]:
    biased = key + BIAS
    return biased >> 2 * BITS, (biased >> BITS & FIELD) - HALF, (biased & FIELD) - HALF


def keys_of(indices: Ints) -> Ints:
    """Keys of an (n, 3) array of indices."""
    keys: Ints = indices[:, 0] * SLICE + indices[:, 1] * ROW + indices[:, 2]
    return keys


def indices_of(keys: Ints) -> Ints:
    """The (n, 3) indices of keys."""
    biased = keys + BIAS
    return np.stack([biased >> 2 * BITS, (biased >> BITS & FIELD) - HALF, (biased & FIELD) - HALF], axis=1)
