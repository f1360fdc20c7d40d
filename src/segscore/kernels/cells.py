"""Cells: blocks of 2 × 2 × 2 voxels, known by the key of their last voxel.

A cell's code has one bit per voxel, set where that voxel is inside: bit 4·column + 2·slice + row,
each counted from the cell's first voxel.
"""

import numpy as np
from numpy.typing import NDArray

from segscore.base.types import Ints
from segscore.kernels.compile import kernel
from segscore.kernels.keys import ROW

Codes = NDArray[np.uint8]
BEYOND = 1 << 62


@kernel
def mixed_cells(edges: Ints, slice_step: int, room: int) -> tuple[Ints, Codes, int]:
    """The keys and codes of the cells that a mask partly fills, and their number.

    `edges` are the flattened runs. With a `slice_step` of 0 a cell sees its own slice twice, as 2D needs.
    If the number exceeds `room`, the arrays are incomplete.
    """
    keys, codes = np.empty(room + 1, np.int64), np.empty(room + 1, np.uint8)
    padded = np.empty(len(edges) + 1, np.int64)
    for index in range(len(edges)):
        padded[index] = edges[index]
    padded[len(edges)] = BEYOND
    # One cursor for each of the cell's four rows. An odd cursor is inside a run.
    a = b = c = d = np.uint64(0)
    count = before = after_key = 0
    while True:
        edge_a, edge_b, edge_c = padded[a] + slice_step + ROW, padded[b] + slice_step, padded[c] + ROW
        key = min(min(edge_a, edge_b), min(edge_c, padded[d]))
        if key >= BEYOND:
            return keys[: min(count, room)], codes[: min(count, room)], count
        between = key - after_key if 0 < before < 15 else 0
        for step in range(min(between, room - count)):
            keys[np.uint64(count + step)], codes[np.uint64(count + step)] = after_key + step, before * 17
        count += between
        a += np.uint64(edge_a == key)
        b += np.uint64(edge_b == key)
        c += np.uint64(edge_c == key)
        d += np.uint64(padded[d] == key)
        now = np.int64(a) & 1 | (np.int64(b) & 1) << 1 | (np.int64(c) & 1) << 2 | (np.int64(d) & 1) << 3
        keys[np.uint64(min(count, room))], codes[np.uint64(min(count, room))] = key, before | now << 4
        count, before, after_key = count + 1, now, key + 1
