"""Squared distances from lanes of points to the rectangles and triangles of a mesh, and to slanted boxes.

Each is a row that starts with three axes, each a unit vector and the origin's coordinate on it. The first two span
the plane of a rectangle or triangle.
"""

from typing import Any

from segscore.base.types import Floats
from segscore.kernels.compile import inlined
from segscore.kernels.lanes import Lanes, greater, where_less

HALF_LENGTH, HALF_WIDTH = 12, 13
# A triangle's origin is the middle of one side, from which the second axis points outwards. Each other
# side has its outward normal in the plane, its middle's coordinates across and along, and half its length.
SIDES, SIDE_COLUMNS = 14, 5
# A hull is a box around a cell's mesh. Its DOUBT is 0 where it is that mesh, and else infinite.
HALF_HEIGHT, DOUBT = 14, 15
HULL_MARGIN = 1e-12  # of a cell's size, for rounding

Point = tuple[Lanes, Lanes, Lanes]
Index = Any  # unsigned where it matters: Numba then spends nothing on negative indices


@inlined
def _coordinate(rows: Floats, at: Index, axis: int, point: Point) -> Lanes:
    z, y, x = point
    return z * rows[at, 4 * axis] + y * rows[at, 4 * axis + 1] + (x * rows[at, 4 * axis + 2] - rows[at, 4 * axis + 3])


@inlined
def _outside_square(height: Lanes, along: Lanes, across: Lanes) -> Lanes:
    along, across = greater(along, 0.0), greater(across, 0.0)
    return height * height + along * along + across * across


@inlined
def piece_square(pieces: Floats, at: Index, is_triangle: bool, point: Point) -> Lanes:
    u, v = _coordinate(pieces, at, 0, point), _coordinate(pieces, at, 1, point)
    along, across = abs(u) - pieces[at, HALF_LENGTH], v
    if is_triangle:
        # The nearest point lies on the side whose line the sample is farthest outside of.
        for side in range(SIDES, SIDES + 2 * SIDE_COLUMNS, SIDE_COLUMNS):
            side_across = u * pieces[at, side] + v * pieces[at, side + 1] - pieces[at, side + 2]
            side_along = abs(v * pieces[at, side] - u * pieces[at, side + 1] - pieces[at, side + 3])
            along = where_less(across, side_across, side_along - pieces[at, side + 4], along)
            across = greater(across, side_across)
    else:
        across = abs(v) - pieces[at, HALF_WIDTH]
    return _outside_square(_coordinate(pieces, at, 2, point), along, across)


@inlined
def hull_square(hulls: Floats, at: Index, point: Point) -> Lanes:
    along = abs(_coordinate(hulls, at, 0, point)) - hulls[at, HALF_LENGTH]
    across = abs(_coordinate(hulls, at, 1, point)) - hulls[at, HALF_WIDTH]
    return _outside_square(greater(abs(_coordinate(hulls, at, 2, point)) - hulls[at, HALF_HEIGHT], 0.0), along, across)
