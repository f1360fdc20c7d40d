"""The length of contours that are chains of pixel sides.

A side is held as the key of its midpoint on a lattice of half voxels, where a voxel's key is twice its usual one.
"""

import numpy as np

from segscore.base.types import Floats, Ints
from segscore.kernels.compile import kernel
from segscore.kernels.keys import ROW

# A pixel's four sides in the order of a walk round it. The walk along one side goes outward of the next.
OUTWARD = -ROW, 1, ROW, -1
# Enough to bring a circle within about 1% of its length, while a right angle loses under half a pixel.
SMOOTHING_PASSES = 6


@kernel
def side_lengths(midpoints: Ints, sides: Ints, height: float, width: float) -> Floats:
    """Each side's length along its contour's local direction. A staircase would be 27% too long on a circle.

    `midpoints` is sorted and holds whole contours; `sides` indexes OUTWARD.
    """
    count = len(midpoints)
    following, preceding = np.empty(count, np.uint64), np.empty(count, np.uint64)
    cursors = np.zeros(12, np.int64)
    own = complex(width, 0), complex(0, height), complex(-width, 0), complex(0, -height)
    tangents, smoothed = np.empty(count, np.complex128), np.empty(count, np.complex128)
    for index in range(count):
        side = sides[index]
        outward, onward = OUTWARD[side], OUTWARD[side + 1 & 3]
        # The walk goes on round the same pixel if it can, else straight on, else turning away.
        for turn, step in enumerate((onward - outward, 2 * onward, onward + outward)):
            wanted, cursor = midpoints[index] + step, cursors[3 * side + turn]
            while cursor < count - 1 and midpoints[cursor] < wanted:
                cursor += 1
            cursors[3 * side + turn] = cursor
            if midpoints[cursor] == wanted:
                following[index], preceding[cursor] = cursor, index
                break
        tangents[index] = own[side]
    for _ in range(SMOOTHING_PASSES):
        for index in range(count):
            smoothed[index] = (
                tangents[index] + tangents[index] + (tangents[following[index]] + tangents[preceding[index]])
            )
        tangents, smoothed = smoothed, tangents
    lengths = np.empty(count, np.float64)
    for index in range(count):
        tangent, step_along = tangents[index], own[sides[index]]
        along = step_along.real * tangent.real + step_along.imag * tangent.imag
        size = np.sqrt(tangent.real * tangent.real + tangent.imag * tangent.imag)
        lengths[index] = abs(along) / size if size else abs(step_along.real + step_along.imag)
    return lengths
