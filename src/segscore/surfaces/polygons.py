"""What marching cubes puts into a cell, derived from the cell's corners.

Corners are in the bit order of a cell's code. Positions are in voxels from the cell's last voxel.
"""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from math import hypot

import numpy as np

from segscore.base.types import Floats

Point = tuple[float, ...]
Polygon = tuple[Point, ...]

CORNERS = np.array([(bit >> 1 & 1, bit & 1, bit >> 2) for bit in range(8)])
_AXIS_BITS = (1, 2, 4)
_MIDPOINTS = ((CORNERS[:, None] + CORNERS) / 2 - 1).tolist()


@cache
def polygons(code: int) -> tuple[Polygon, ...]:
    """The loops through the midpoints of the edges that join an inside corner to an outside one.

    Inside corners that meet only across a face's diagonal are kept apart, so neighbouring cells fit. All loops
    run anticlockwise as seen from outside.
    """
    edges = [(corner, bit) for corner in range(8) for bit in _AXIS_BITS if code >> corner & ~code >> (corner ^ bit) & 1]
    loops = []
    while edges:
        corner, bit = edges[0]
        across = bit >> 1 if bit > 1 else 4
        if corner.bit_count() % 2:  # seen from such a corner, the cell is mirrored
            across ^= 7 ^ bit
        loop = []
        while (corner, bit) in edges:
            edges.remove((corner, bit))
            loop.append(tuple(_MIDPOINTS[corner][corner ^ bit]))
            # Cross the face spanned by `bit` and `across`, past its inside corners, and turn onto the next face.
            normal = 7 ^ bit ^ across
            while code >> (corner ^ across) & 1:
                corner, bit, across = corner ^ across, across, bit
            bit, across = across, normal
        loops.append(tuple(loop))
    return tuple(loops)


def segments(code: int) -> tuple[Polygon, ...]:
    """What marching squares puts into a cell. In 2D both its slices are the same, and each polygon is a wall."""
    slices_agree = code & 0x33 == code >> 2 & 0x33
    sides = (side for wall in polygons(code) for side in zip(wall, (*wall[1:], wall[0]), strict=True))
    return tuple((start, end) for start, end in sides if start[0] == end[0] == 0) if slices_agree else ()


def fanned(polygon: Polygon) -> list[Polygon]:
    """Triangles that meet in the polygon's centre. No corner is special, so no orientation is."""
    if len(polygon) == 3:
        return [polygon]
    centre = tuple(sum(axis) / len(polygon) for axis in zip(*polygon, strict=True))
    return [(polygon[index - 1], polygon[index], centre) for index in range(len(polygon))]


@cache
def widest(polygon: Polygon) -> tuple[float, tuple[Polygon, ...]]:
    """The triangulation of largest area in the unit cube, and that area."""
    if len(polygon) < 3:
        return 0.0, ()
    choices = []
    for apex in range(1, len(polygon) - 1):
        triangle = polygon[0], polygon[apex], polygon[-1]
        (left_area, left), (right_area, right) = widest(polygon[: apex + 1]), widest(polygon[apex:])
        choices.append((left_area + right_area + _area(triangle), (*left, *right, triangle)))
    return max(choices)


def _area(triangle: Polygon) -> float:
    a, b = ([end - start for start, end in zip(triangle[0], corner, strict=True)] for corner in triangle[1:])
    return hypot(*(a[i] * b[j] - a[j] * b[i] for i, j in combinations(range(3), 2))) / 2


def lorensen(code: int, axes: Sequence[int]) -> list[Polygon]:
    """The triangles of scikit-image's classic table, for an array whose axis n is storage axis `axes[n]`."""
    from skimage.measure import marching_cubes

    cell = np.zeros((2, 2, 2), np.float32)
    cell[tuple(CORNERS[:, list(axes)].T)] = code >> np.arange(8) & 1
    vertices, faces, _, _ = marching_cubes(cell, 0.5, method="lorensen")
    return [tuple(map(tuple, triangle)) for triangle in (vertices[:, np.argsort(axes)] - 1)[faces].tolist()]


def areas_of(triangles: Floats) -> Floats:
    """The areas of (n, 3, 3) triangles."""
    return lengths_of(np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])) / 2


def lengths_of(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt((vectors**2).sum(axis=1))
    return lengths
