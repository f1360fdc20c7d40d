"""Patches: polygons that lie anywhere, each a fan of triangles around the mean of its corners.

A patch of two corners is a segment.
"""

from typing import NamedTuple

import numpy as np

from segscore.base.types import Floats, Ints
from segscore.kernels.compile import inlined, kernel, subroutine
from segscore.kernels.lanes import Lanes, greater, lesser, where_less
from segscore.kernels.mesh_cells import BOUNDS_COLUMNS
from segscore.kernels.pieces import DOUBT, HALF_LENGTH, HULL_MARGIN, Point
from segscore.kernels.tree import HIGH

Vector = tuple[float, float, float]


class Patches(NamedTuple):
    vertices: Floats  # (n, 3)
    corners: Ints  # the vertices of one patch after the other
    starts: Ints  # of each patch among the corners, and their end


@subroutine
def _dot(a: Point, b: Point) -> Lanes:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@subroutine
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@subroutine
def _moved(point: Point, step: Vector, times: Lanes) -> Point:
    return point[0] + times * step[0], point[1] + times * step[1], point[2] + times * step[2]


@subroutine
def _unit(a: Vector) -> Vector:
    """Zero for a vector of no length."""
    square = _dot(a, a)
    scale = 1 / np.sqrt(square) if square else 0.0
    return a[0] * scale, a[1] * scale, a[2] * scale


@inlined
def _row(rows: Floats, at: int) -> Vector:
    return rows[np.uint64(at), 0], rows[np.uint64(at), 1], rows[np.uint64(at), 2]


@inlined
def _spoke(patches: Patches, corner: int, centre: Vector) -> Vector:
    x, y, z = _row(patches.vertices, patches.corners[np.uint64(corner)])
    return x - centre[0], y - centre[1], z - centre[2]


@kernel
def centres_and_sizes(vertices: Floats, corners: Ints, starts: Ints) -> tuple[Floats, Floats]:
    """The size of a patch is its area, and that of a segment its length."""
    patches, centres, sizes = (
        Patches(vertices, corners, starts),
        np.empty((len(starts) - 1, 3)),
        np.empty(len(starts) - 1),
    )
    for patch in range(len(sizes)):
        first, stop = starts[patch], starts[patch + 1]
        centre = 0.0, 0.0, 0.0
        for corner in range(first, stop):
            centre = _moved(centre, _row(vertices, corners[corner]), 1.0)
        centre = centre[0] / (stop - first), centre[1] / (stop - first), centre[2] / (stop - first)
        before, area = _spoke(patches, stop - 1, centre), 0.0
        for corner in range(first, stop):
            spoke = _spoke(patches, corner, centre)
            normal = _cross(before, spoke)
            before, area = spoke, area + np.sqrt(_dot(normal, normal)) / 2
        centres[patch, 0], centres[patch, 1], centres[patch, 2] = centre
        sizes[patch] = area if stop - first > 2 else 2 * np.sqrt(_dot(before, before))
    return centres, sizes


@inlined
def _extent(patches: Patches, patch: int, centre: Vector, axis: Vector) -> tuple[float, float]:
    low = high = 0.0
    for corner in range(patches.starts[patch], patches.starts[patch + 1]):
        along = _dot(_spoke(patches, corner, centre), axis)
        low, high = min(low, along), max(high, along)
    return low, high


@kernel
def bounds_and_hulls(vertices: Floats, corners: Ints, starts: Ints, centres: Floats) -> tuple[Floats, Floats]:
    """Each patch's bounds, with its centre as the anchor, and its hull. Both are seen from its centre."""
    patches, bounds, hulls = (
        Patches(vertices, corners, starts),
        np.zeros((len(centres), BOUNDS_COLUMNS)),
        np.empty((len(centres), 16)),
    )
    for patch in range(len(centres)):
        centre, first, stop = _row(centres, patch), starts[patch], starts[patch + 1]
        before, normal = _spoke(patches, stop - 1, centre), (0.0, 0.0, 0.0)
        for corner in range(first, stop):
            spoke = _spoke(patches, corner, centre)
            before, normal = spoke, _moved(normal, _cross(before, spoke), 1.0)
            for axis in range(3):
                bounds[patch, axis] = min(bounds[patch, axis], spoke[axis])
                bounds[patch, HIGH + axis] = max(bounds[patch, HIGH + axis], spoke[axis])
        along = _unit(_moved(before, _spoke(patches, first, centre), -1.0))
        across = _unit(_cross(along, normal))
        margin = HULL_MARGIN * np.sqrt(_dot(before, before))
        for axis, direction in enumerate((along, across, _cross(along, across))):
            low, high = _extent(patches, patch, centre, direction)
            hulls[patch, 4 * axis], hulls[patch, 4 * axis + 1], hulls[patch, 4 * axis + 2] = direction
            hulls[patch, 4 * axis + 3], hulls[patch, HALF_LENGTH + axis] = (low + high) / 2, (high - low) / 2 + margin
        hulls[patch, DOUBT] = np.inf
    return bounds, hulls


@subroutine
def _segment_square(point: Point, segment: Vector) -> Lanes:
    """To a segment that starts at the origin. If that has no length, its share is not a number, and becomes 0."""
    share = lesser(greater(_dot(point, segment) * (1 / _dot(segment, segment)), 0.0), 1.0)
    gap = _moved(point, segment, 0.0 - share)
    return _dot(gap, gap)


@inlined
def patch_square(patches: Patches, patch: int, centre: Vector, point: Point, least: Lanes) -> Lanes:
    """The lesser of `least` and the squared distances to a patch, for points as seen from its centre."""
    first, stop = patches.starts[np.uint64(patch)], patches.starts[np.uint64(patch + 1)]
    a = _spoke(patches, stop - 1, centre)
    for corner in range(first, stop):
        b = _spoke(patches, corner, centre)
        least = lesser(
            least, lesser(_segment_square(point, a), _segment_square(_moved(point, a, -1.0), _moved(b, a, -1.0)))
        )
        aa, ab, bb, on_a, on_b = _dot(a, a), _dot(a, b), _dot(b, b), _dot(point, a), _dot(point, b)
        determinant = aa * bb - ab * ab
        if determinant > 0:
            # The point's foot in the triangle's plane is a·share_a + b·share_b.
            share_a, share_b = (on_a * bb - on_b * ab) * (1 / determinant), (on_b * aa - on_a * ab) * (1 / determinant)
            gap = _moved(_moved(point, a, 0.0 - share_a), b, 0.0 - share_b)
            outside = greater(0.0 - lesser(share_a, share_b), share_a + share_b - 1.0)
            least = where_less(outside, 0.0, lesser(least, _dot(gap, gap)), least)
        a = b
    return least
