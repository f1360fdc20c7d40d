"""Thinning to curves that keep the topology and the ends of a shape.

A neighbourhood is 27 bits: bit 9·slice + 3·row + column, with the voxel itself at bit 13.
"""

import numpy as np
from numpy.typing import NDArray

from segscore.base.types import Ints
from segscore.kernels.compile import inlined, kernel, subroutine

_VERDICT_SLOTS = 4093  # a prime, so that all bits of a neighbourhood choose its slot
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


@subroutine
def _neighbours(voxels: NDArray[np.bool_], voxel: int, plane: int, columns: int) -> int:
    corner, around = voxel - plane - columns - 1, 0
    for bit in range(27):
        around |= voxels[np.uint64(corner + bit // 9 * plane + bit // 3 % 3 * columns + bit % 3)] << bit
    return around & ~(1 << 13)


@subroutine
def _is_joined(around: int) -> bool:
    """Whether the neighbours form at most one piece."""
    return _spread(around & -around, around, True) == around


@subroutine
def _is_removable(around: int) -> bool:
    """Not the end of a curve, and beside exactly one piece of the shape and one of the background."""
    background = ~around & FACES_AND_EDGES
    open_faces = background & FACES
    return (
        around & around - 1 != 0
        and _is_joined(around)
        and _spread(open_faces & -open_faces, background, False) & open_faces == open_faces
    )


@subroutine
def _recall_removable(around: int, verdicts: Ints) -> int:
    """A smooth wall has few different neighbourhoods. Each slot holds the last one, with its verdict as lowest bit."""
    slot = np.uint64(around) % np.uint64(_VERDICT_SLOTS)
    if verdicts[slot] >> 1 != around:
        verdicts[slot] = around << 1 | _is_removable(around)
    return int(verdicts[slot] & 1)


@kernel
def thin(voxels: NDArray[np.bool_], inside: Ints, rows: int, columns: int, sides: Ints, as_lee: bool) -> None:
    """Thin a flattened image in place. It has a margin of background, and `inside` lists its voxels in their turn.

    The `sides` lose a layer one after another. Each is twice its axis, and one more if it faces down that axis.
    With `as_lee`, a voxel that was removable before the sweep goes unless that would split the shape.
    """
    plane, count, idle_sides, turn = rows * columns, len(inside), 0, 0
    exposed, verdicts = np.empty(count, np.int64), np.zeros(_VERDICT_SLOTS, np.int64)
    while idle_sides < len(sides):
        side = sides[turn % len(sides)]
        step = (plane, columns, 1)[side // 2] * (1 - 2 * (side & 1))
        kept = exposed_count = removable_count = 0
        for voxel in inside[:count]:
            inside[np.uint64(kept)] = exposed[np.uint64(exposed_count)] = voxel
            is_left = voxels[np.uint64(voxel)]
            kept += is_left
            exposed_count += is_left > voxels[np.uint64(voxel + step)]
        count, turn, idle_sides = kept, turn + 1, idle_sides + 1
        # Judged before the sweep as well, so that it takes one layer and does not bite into a plate.
        for voxel in exposed[:exposed_count]:
            exposed[removable_count] = voxel
            removable_count += _recall_removable(_neighbours(voxels, voxel, plane, columns), verdicts)
        for voxel in exposed[:removable_count]:
            around = _neighbours(voxels, voxel, plane, columns)
            if _recall_removable(around, verdicts) or (as_lee and _is_joined(around)):
                voxels[voxel], idle_sides = False, 0
