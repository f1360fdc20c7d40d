"""Loops over the voxels of a tube, given as points in millimetres."""

import numpy as np

from segscore.base.types import Floats, Ints
from segscore.kernels.compile import inlined, kernel, subroutine, trailing_zeros
from segscore.kernels.extent import Triple
from segscore.kernels.lanes import WIDTH, greater, less_bits, lesser, load, store

_GROUP = 16
_RADIUS = 3  # a group of balls has four rows: their z, y, x and radii
_ROUNDING_MM = 1e-7  # more than rounding can change a gap by


@inlined
def _distance(point: Triple, z: float, y: float, x: float) -> float:
    z, y, x = point[0] - z, point[1] - y, point[2] - x
    return float(np.sqrt(z * z + y * y + x * x))


@subroutine
def _grouped_balls(centres: Floats, radii: Floats, size: int | np.int64) -> Floats:
    """A ball around each `size` balls, about the middle one, in groups. The last group is filled up with far ones."""
    count = (len(centres) + size - 1) // size
    groups = np.full(((count + _GROUP - 1) // _GROUP, 4, _GROUP), np.inf)
    for outer in range(count):
        first, stop = outer * size, min((outer + 1) * size, len(centres))
        middle = min(first + size // 2, stop - 1)
        z, y, x = centres[middle, 0], centres[middle, 1], centres[middle, 2]
        reach = radii[middle]
        for ball in range(first, stop):
            reach = max(reach, _distance((centres[ball, 0], centres[ball, 1], centres[ball, 2]), z, y, x) + radii[ball])
        group, place = outer // _GROUP, outer % _GROUP
        groups[group, 0, place], groups[group, 1, place], groups[group, 2, place] = z, y, x
        groups[group, _RADIUS, place] = reach
    return groups


@inlined
def _gap(point: Triple, groups: Floats, ball: int) -> float:
    group, place = np.uint64(ball) // np.uint64(_GROUP), np.uint64(ball) % np.uint64(_GROUP)
    distance = _distance(point, groups[group, 0, place], groups[group, 1, place], groups[group, 2, place])
    return float(distance - groups[group, _RADIUS, place])


@subroutine
def _maybe_nearer(point: Triple, groups: Floats, group: int, least: float) -> int:
    """A bit for each ball of a group whose gap may be below `least`. Squares are compared, since roots are slow."""
    bits = 0
    for place in range(0, _GROUP, WIDTH):
        at = 4 * _GROUP * group + place
        z, y = load(groups, at) - point[0], load(groups, at + _GROUP) - point[1]
        x = load(groups, at + 2 * _GROUP) - point[2]
        reach = load(groups, at + _RADIUS * _GROUP) + (least + _ROUNDING_MM)
        bits |= less_bits(z * z + y * y + x * x, reach * abs(reach)) << place
    return bits


@kernel
def nearest_balls(points: Floats, centres: Floats, radii: Floats) -> tuple[Ints, Floats]:
    """For each point, the ball whose surface it is least far outside, and how far: negative within. There is a ball.

    It is quick where balls that follow each other lie close, and points too. A ball is laid around each 16, and
    around each 256, and those in a ball that is too far are passed over.
    """
    # For each plain constant, Numba would compile the grouping again.
    balls = _grouped_balls(centres, radii, np.int64(1))
    middle_balls = _grouped_balls(centres, radii, np.int64(_GROUP))
    outer_balls = _grouped_balls(centres, radii, np.int64(_GROUP * _GROUP))
    nearest, gaps = np.empty(len(points), np.int64), np.empty(len(points))
    best = 0
    for index in range(len(points)):
        point = points[index, 0], points[index, 1], points[index, 2]
        least = _gap(point, balls, best)
        for group in range(len(outer_balls)):
            outer_bits = _maybe_nearer(point, outer_balls, group, least)
            while outer_bits:
                outer, outer_bits = _GROUP * group + trailing_zeros(outer_bits), outer_bits & outer_bits - 1
                middle_bits = _maybe_nearer(point, middle_balls, outer, least)
                while middle_bits:
                    middle, middle_bits = _GROUP * outer + trailing_zeros(middle_bits), middle_bits & middle_bits - 1
                    bits = _maybe_nearer(point, balls, middle, least)
                    while bits:
                        ball, bits = _GROUP * middle + trailing_zeros(bits), bits & bits - 1
                        # The best so far always passes, and waiting for its root would hold up the next point.
                        gap = least if ball == best else _gap(point, balls, ball)
                        if gap < least:
                            best, least = ball, gap
        nearest[index], gaps[index] = best, least
    return nearest, gaps


@kernel
def mapped(points: Floats, matrix: Floats) -> Floats:
    """`points @ matrix` for three columns. Its bits are the same on every processor, which those of BLAS are not."""
    products = np.empty((len(points), 3))
    for point in range(len(points)):
        z, y, x = points[point, 0], points[point, 1], points[point, 2]
        for axis in range(3):
            products[point, axis] = z * matrix[0, axis] + y * matrix[1, axis] + x * matrix[2, axis]
    return products


@kernel
def add_to_sections(
    points: Floats,
    firsts: Ints,
    stops: Ints,
    centres: Floats,
    frames: Floats,
    layers: Floats,
    turns: Floats,
    sums: Floats,
    extents: Floats,
) -> None:
    """Add each point to those of the sections from its `first` to its `stop` whose planes pass near it.

    `frames` holds each section's normal, u and v, and `layers` the step between layers of voxels along that normal.
    A point's weight falls to 0 one layer from the plane, so each column of voxels through the plane weighs 1. `sums`
    gathers the weighted 1, u, v, u², uv and v². Points of the nearest layer also widen `extents`, the least and the
    most along each direction of `turns`, whose rows are cosines and sines, a multiple of WIDTH long.
    """
    turn_count = turns.shape[1]
    for point in range(len(points)):
        for section in range(np.uint64(firsts[point]), np.uint64(stops[point])):
            z, y = points[point, 0] - centres[section, 0], points[point, 1] - centres[section, 1]
            x = points[point, 2] - centres[section, 2]
            height = abs(z * frames[section, 0, 0] + y * frames[section, 0, 1] + x * frames[section, 0, 2])
            if height >= layers[section]:
                continue
            weight = 1 - height / layers[section]
            u = z * frames[section, 1, 0] + y * frames[section, 1, 1] + x * frames[section, 1, 2]
            v = z * frames[section, 2, 0] + y * frames[section, 2, 1] + x * frames[section, 2, 2]
            for index, term in enumerate((1.0, u, v, u * u, u * v, v * v)):
                sums[section, index] += weight * term
            if weight >= 0.5:
                for turn in range(0, turn_count, WIDTH):
                    along = load(turns, turn) * u + load(turns, turn_count + turn) * v
                    least = np.int64(section) * turn_count + turn
                    most = least + len(centres) * turn_count
                    store(extents, least, lesser(load(extents, least), along))
                    store(extents, most, greater(load(extents, most), along))
