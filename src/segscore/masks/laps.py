"""Contours that come back to their start and run on along themselves. Filled as they stand, they would cancel."""

import numpy as np

from segscore.base.types import Floats
from segscore.masks.contours import Polygons, ranges

# A second lap keeps this near the first: in millimetres, and as a share of the contour's width.
MAX_STRAY_MM, MAX_STRAY_SHARE = 0.25, 0.05


def first_laps(polygons: Polygons) -> Polygons:
    """Each polygon, ended where it only goes on to retrace itself, in either direction."""
    firsts, following = polygons.firsts, polygons.following()
    from_start = polygons.points - np.repeat(polygons.points[firsts], polygons.sizes, axis=0)
    misses_mm = _distances_to_edges(from_start, from_start[following])
    limits_mm = np.minimum(MAX_STRAY_SHARE * np.maximum.reduceat(misses_mm, firsts), MAX_STRAY_MM)
    is_at_start = misses_mm <= np.repeat(limits_mm, polygons.sizes)
    leaves_start = is_at_start & ~is_at_start[following]
    sizes = polygons.sizes.copy()
    for number in np.flatnonzero(np.add.reduceat(leaves_start, firsts) > 1).tolist():
        own = slice(firsts[number], firsts[number] + sizes[number])
        # The start is passed once between each departure and the next.
        passes = np.split(np.arange(sizes[number]), np.flatnonzero(leaves_start[own]) + 1)[1:-1]
        lap_sizes = (edges[misses_mm[own][edges].argmin()] + 1 for edges in passes)
        retraced = (size for size in lap_sizes if size > 2 and _retraces(from_start[own], size, limits_mm[number]))
        sizes[number] = next(retraced, sizes[number])
    return Polygons(polygons.points[ranges(firsts, sizes)], sizes)


def _retraces(points: Floats, lap_size: int, limit_mm: float) -> bool:
    """Whether every point after the first lap lies on it."""
    starts, ends = points[:lap_size], np.roll(points[:lap_size], -1, axis=0)
    return all(_distances_to_edges(starts - point, ends - point).min() <= limit_mm for point in points[lap_size:])


def _distances_to_edges(starts: Floats, ends: Floats) -> Floats:
    """From the origin."""
    sides = ends - starts
    shares = -np.vecdot(starts, sides) / np.maximum(np.vecdot(sides, sides), 1e-30)
    nearest = starts + shares.clip(0, 1)[:, None] * sides
    return np.asarray(np.sqrt(np.vecdot(nearest, nearest)), float)
