"""Cells: blocks of 2 × 2 × 2 voxels, known by the key of their last voxel.

A cell's code has one bit per voxel, set where that voxel is inside: bit 4·column + 2·slice + row,
each counted from the cell's first voxel.
"""

import numpy as np
from numpy.typing import NDArray

from segscore.base.types import Ints
from segscore.kernels.compile import kernel
from segscore.kernels.keys import ROW
from segscore.kernels.runs import BEYOND

Codes = NDArray[np.uint8]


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
    a = b = c = d = 0
    count = before = after_key = 0
    while True:
        edge_a, edge_b = padded[np.uint64(a)] + slice_step + ROW, padded[np.uint64(b)] + slice_step
        edge_c, edge_d = padded[np.uint64(c)] + ROW, padded[np.uint64(d)]
        key = min(min(edge_a, edge_b), min(edge_c, edge_d))
        if key >= BEYOND:
            return keys[: min(count, room)], codes[: min(count, room)], count
        between = key - after_key if 0 < before < 15 else 0
        for step in range(min(between, room - count)):
            keys[np.uint64(count + step)], codes[np.uint64(count + step)] = after_key + step, before * 17
        count += between
        a, b, c, d = a + (edge_a == key), b + (edge_b == key), c + (edge_c == key), d + (edge_d == key)
        now = a & 1 | (b & 1) << 1 | (c & 1) << 2 | (d & 1) << 3
        keys[np.uint64(min(count, room))], codes[np.uint64(min(count, room))] = key, before | now << 4
        count, before, after_key = count + 1, now, key + 1
