"""Loops over the voxels of a tube, given as points in millimetres."""

import numpy as np

from segscore.base.types import Floats, Ints
from segscore.kernels.compile import inlined, kernel

_GROUP = 16


@inlined
def _distance(points: Floats, point: int, centres: Floats, centre: int) -> float:
    z, y = points[point, 0] - centres[centre, 0], points[point, 1] - centres[centre, 1]
    x = points[point, 2] - centres[centre, 2]
    return float(np.sqrt(z * z + y * y + x * x))


@kernel
def nearest_balls(points: Floats, centres: Floats, radii: Floats) -> tuple[Ints, Floats]:
    """For each point, the ball whose surface it is least far outside, and how far: negative within. There is a ball.

    It is quick where balls that follow each other lie close, and points too. A ball stands for its group of 16, and
    for its group of 256, so a group whose middle ball is too far is passed over.
    """
    count = len(centres)
    reaches = np.zeros((2, count // _GROUP + 1))
    for level, size in enumerate((_GROUP, _GROUP * _GROUP)):
        for ball in range(count):
            middle = min(ball // size * size + size // 2, count - 1)
            reach = _distance(centres, ball, centres, middle) + radii[ball]
            reaches[level, ball // size] = max(reaches[level, ball // size], reach)
    nearest, gaps = np.empty(len(points), np.int64), np.empty(len(points))
    best = 0
    for point in range(len(points)):
        least = _distance(points, point, centres, best) - radii[best]
        for first in range(0, count, _GROUP * _GROUP):
            middle = min(first + _GROUP * _GROUP // 2, count - 1)
            if _distance(points, point, centres, middle) - reaches[1, first // (_GROUP * _GROUP)] >= least:
                continue
            for start in range(first, min(first + _GROUP * _GROUP, count), _GROUP):
                middle = min(start + _GROUP // 2, count - 1)
                if _distance(points, point, centres, middle) - reaches[0, start // _GROUP] >= least:
                    continue
                for ball in range(start, min(start + _GROUP, count)):
                    gap = _distance(points, point, centres, ball) - radii[ball]
                    if gap < least:
                        best, least = ball, gap
        nearest[point], gaps[point] = best, least
    return nearest, gaps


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
    most along each direction of `turns`, whose rows are cosines and sines.
    """
    for point in range(len(points)):
        for section in range(firsts[point], stops[point]):
            z, y = points[point, 0] - centres[section, 0], points[point, 1] - centres[section, 1]
            x = points[point, 2] - centres[section, 2]
            height = z * frames[section, 0, 0] + y * frames[section, 0, 1] + x * frames[section, 0, 2]
            weight = 1 - abs(height) / layers[section]
            if weight <= 0:
                continue
            u = z * frames[section, 1, 0] + y * frames[section, 1, 1] + x * frames[section, 1, 2]
            v = z * frames[section, 2, 0] + y * frames[section, 2, 1] + x * frames[section, 2, 2]
            for index, term in enumerate((1.0, u, v, u * u, u * v, v * v)):
                sums[section, index] += weight * term
            if weight >= 0.5:
                for turn in range(turns.shape[1]):
                    along = u * turns[0, turn] + v * turns[1, turn]
                    extents[0, section, turn] = min(extents[0, section, turn], along)
                    extents[1, section, turn] = max(extents[1, section, turn], along)
