"""Crossings: the places where a surface passes between an inside voxel and an outside one beside it.

They are the vertices of marching cubes. Each lies in two planes of voxel centres, and so on two of the contours in
which those planes cut the surface.
"""

from typing import NamedTuple

import numpy as np

from segscore.base.types import Floats, Ints
from segscore.kernels.cells import Codes
from segscore.kernels.compile import kernel
from segscore.kernels.keys import ROW, SLICE, index_of

NONE = -1
# What is known of each corner of a cell's polygons. The corner lies on an edge along AXIS, between the cell's voxels
# in EDGE_BITS. The later of these is the last voxel of the cell that owns the crossing, which lies BACK_ROWS rows
# (with 2 for a slice) and BACK_COLUMNS columns before. The side to the next corner may lie in a face of the cell's last
# voxel. That face is then across the axis PLANE, and has the voxels in FACE_BITS.
AXIS, EDGE_BITS, BACK_ROWS, BACK_COLUMNS, PLANE, FACE_BITS = range(6)


class CellPolygons(NamedTuple):
    """The polygons of every cell code."""

    polygon_starts: Ints  # (257,)
    corner_starts: Ints  # of each polygon
    corners: Ints  # (n, 6)
    midpoints: Floats  # (n, 3), in voxels from the cell's last one


@kernel
def link_crossings(
    keys: Ints, codes: Codes, known: Codes, polygon_starts: Ints, corner_starts: Ints, table: Ints, offsets: Floats
) -> tuple[Floats, Ints, Ints, Ints, Ints, Ints]:
    """Each crossing's midpoint, its axis, and its successor in each plane; each polygon's cell, corners and start.

    Where a voxel is not `known`, cells may disagree. They share no crossing beside it, and no contour passes it.
    """
    polygon_count = corner_count = 0
    for code in codes:
        first, stop = polygon_starts[code], polygon_starts[code + 1]
        polygon_count += stop - first
        corner_count += corner_starts[stop] - corner_starts[first]
    cells, starts, corners = (
        np.empty(polygon_count, np.int64),
        np.zeros(polygon_count + 1, np.int64),
        np.empty(corner_count, np.int64),
    )
    midpoints, axes, successors = (
        np.empty((corner_count, 3)),
        np.empty(corner_count, np.int64),
        np.empty((corner_count, 3), np.int64),
    )
    owned, cursors = np.full((len(keys), 3), NONE, np.int32), np.zeros(4, np.int64)
    count = polygon = 0
    for cell in range(len(keys)):
        key, index = keys[cell], index_of(keys[cell])
        for row in range(4):
            while keys[cursors[row]] < key - (row >> 1) * SLICE - (row & 1) * ROW - 1:
                cursors[row] += 1
        for shape in range(polygon_starts[codes[cell]], polygon_starts[codes[cell] + 1]):
            first, size, start = corner_starts[shape], corner_starts[shape + 1] - corner_starts[shape], starts[polygon]
            for corner in range(size):
                axis, row = table[first + corner, AXIS], table[first + corner, BACK_ROWS]
                owner_key = key - (row >> 1) * SLICE - (row & 1) * ROW - table[first + corner, BACK_COLUMNS]
                owner = cursors[row] + (keys[cursors[row]] < owner_key)
                is_shared = not table[first + corner, EDGE_BITS] & ~known[cell]
                crossing = owned[owner, axis] if is_shared else NONE
                if crossing == NONE:
                    crossing, count = count, count + 1
                    axes[crossing] = axis
                    for each in range(3):
                        midpoints[crossing, each] = index[each] + offsets[first + corner, each]
                        successors[crossing, each] = NONE
                    if is_shared:
                        owned[owner, axis] = crossing
                corners[start + corner] = crossing
            for corner in range(size):
                plane = table[first + corner, PLANE]
                if plane != NONE and not table[first + corner, FACE_BITS] & ~known[cell]:
                    successors[corners[start + corner], plane] = corners[
                        start + (corner + 1 if corner + 1 < size else 0)
                    ]
            cells[polygon], starts[polygon + 1] = cell, start + size
            polygon += 1
    return midpoints[:count], axes[:count], successors[:count], cells, corners, starts


@kernel
def trace_contours(successors: Ints, plane: int) -> tuple[Ints, Ints, int]:
    """The crossings of one contour after the other, where each starts, and how many of the first are open."""
    following, is_followed = successors[:, plane].copy(), np.zeros(len(successors), np.bool_)
    for crossing in following:
        if crossing != NONE:
            is_followed[crossing] = True
    order, starts = np.empty(len(following), np.int64), np.zeros(len(following) + 1, np.int64)
    count = open_count = 0
    for are_open in (True, False):
        for first in range(len(following)):
            if following[first] == NONE or (are_open and is_followed[first]):
                continue
            crossing, size = first, starts[count]
            while size == starts[count] or (crossing != NONE and crossing != first):
                order[size], size = crossing, size + 1
                following[crossing], crossing = NONE, following[crossing]
            count, open_count = count + 1, open_count + are_open
            starts[count] = size
    return order[: starts[count]], starts[: count + 1], open_count
