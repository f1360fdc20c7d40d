"""Thinning to curves that keep the topology and the ends of a shape.

A neighbourhood is 27 bits: bit 9·slice + 3·row + column, with the voxel itself at bit 13.
"""

import numpy as np
from numpy.typing import NDArray

from segscore.base.types import Ints
from segscore.kernels.compile import inlined, kernel

_PLACES = np.indices((3, 3, 3)).reshape(3, -1)


def _bits(chosen: NDArray[np.bool_]) -> int:
    return sum(1 << int(bit) for bit in np.flatnonzero(chosen))


_STEPS_AWAY = np.abs(_PLACES - 1).sum(axis=0)
FACES, FACES_AND_EDGES = _bits(_STEPS_AWAY == 1), _bits((_STEPS_AWAY == 1) | (_STEPS_AWAY == 2))
NOT_FIRST_ROW, NOT_LAST_ROW = _bits(_PLACES[1] > 0), _bits(_PLACES[1] < 2)
NOT_FIRST_COLUMN, NOT_LAST_COLUMN = _bits(_PLACES[2] > 0), _bits(_PLACES[2] < 2)


@inlined
def _spread(bits: int, within: int, diagonally: bool) -> int:
    """All of `within` that is connected to `bits`."""
    before = 0
    while bits != before:
        before = bits
        columns = bits | (bits & NOT_LAST_COLUMN) << 1 | (bits & NOT_FIRST_COLUMN) >> 1
        source = columns if diagonally else bits
        rows = columns | (source & NOT_LAST_ROW) << 3 | (source & NOT_FIRST_ROW) >> 3
        source = rows if diagonally else bits
        bits = (rows | source << 9 | source >> 9) & within
    return bits


@kernel
def _is_removable(voxels: NDArray[np.bool_], voxel: int, plane: int, columns: int) -> bool:
    """Not the end of a curve, and beside exactly one piece of the shape and one of the background."""
    corner, around = voxel - plane - columns - 1, 0
    for bit in range(27):
        around |= voxels[np.uint64(corner + bit // 9 * plane + bit // 3 % 3 * columns + bit % 3)] << bit
    around &= ~(1 << 13)
    background = ~around & FACES_AND_EDGES
    open_faces = background & FACES
    return (
        around & around - 1 != 0
        and _spread(around & -around, around, True) == around
        and _spread(open_faces & -open_faces, background, False) & open_faces == open_faces
    )


@kernel
def thin(voxels: NDArray[np.bool_], inside: Ints, rows: int, columns: int) -> None:
    """Thin a flattened image in place. It has a margin of background, and `inside` lists its voxels.

    The list is grouped by the parity of the three indices. Voxels of one group never touch, so a ribbon
    cannot be eaten from its end.
    """
    plane, count, idle_sides, side = rows * columns, len(inside), 0, 0
    exposed = np.empty(count, np.int64)
    while idle_sides < 6:
        step = (plane, columns, 1)[side // 2] * (1 - 2 * (side & 1))
        kept = exposed_count = 0
        for index in range(count):
            voxel = inside[index]
            inside[kept] = exposed[exposed_count] = voxel
            kept += voxels[voxel]
            # Judged before the sweep as well, so that it takes one layer and does not bite into a plate.
            if voxels[voxel] and not voxels[voxel + step]:
                exposed_count += _is_removable(voxels, voxel, plane, columns)
        count, side, idle_sides = kept, (side + 1) % 6, idle_sides + 1
        for index in range(exposed_count):
            if _is_removable(voxels, exposed[index], plane, columns):
                voxels[exposed[index]], idle_sides = False, 0
