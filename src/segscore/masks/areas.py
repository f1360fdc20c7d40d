"""The area that the contours of one plane enclose, by the rules that masks/nesting.py applies to voxels."""

from collections import defaultdict
from functools import reduce
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from segscore.base.types import Floats, Ints
from segscore.masks.nesting import solids_of

Areas = NDArray[Any]  # of shapely's polygons and multipolygons

NOTHING = shapely.Polygon()
SEAM_MM = 0.02  # a narrower gap is a keyhole's channel, or what rounding leaves between pieces that touch
SAME_OUTLINE_MM = 0.05
# A hole may cross its wall by this much, and with this share of the area that the wall is left with.
TOUCHING_MM, TOUCHING_SHARE = 0.25, 0.25


def areas_of(points: Floats, sizes: Ints) -> Areas:
    """What each contour of (n, 2) points encloses. A keyhole gives a hole."""
    rings = shapely.linearrings(points, indices=np.repeat(np.arange(len(sizes)), sizes))
    areas = np.asarray(shapely.polygons(rings))
    for number in np.flatnonzero(~shapely.is_valid(areas)).tolist():
        parts = shapely.get_parts(shapely.make_valid(areas[number]))
        areas[number] = shapely.union_all(parts[shapely.area(parts) > 0]) or NOTHING
    return areas


def enclosed_area(areas: Areas, is_xor: bool) -> BaseGeometry:
    """Of one ROI's contours on one plane."""
    if len(areas) == 1 or is_xor:
        whole: BaseGeometry = reduce(shapely.symmetric_difference, areas)
        return whole
    areas = areas[np.argsort(-shapely.area(areas), kind="stable")]
    around: dict[int, list[int]] = defaultdict(list)
    repeats = set()
    for outer, inner in shapely.STRtree(areas).query(areas, "intersects").T.tolist():
        if outer < inner and _repeats(areas[inner], areas[outer]):
            repeats.add(inner)
        elif outer < inner and _lies_in(areas[inner], areas[outer]):
            around[inner].append(outer)
    distinct = {number: area for number, area in enumerate(areas) if number not in repeats}
    return shapely.union_all(list(solids_of(distinct, around).values()))


def without_seams(areas: Areas) -> Areas:
    """Each area grown and shrunk again by half a seam."""
    grown = shapely.buffer(areas, SEAM_MM / 2, join_style="mitre")
    return np.asarray(shapely.buffer(grown, -SEAM_MM / 2, join_style="mitre"))


def _repeats(inner: BaseGeometry, outer: BaseGeometry) -> bool:
    if outer.area - inner.area > SAME_OUTLINE_MM * outer.length:
        return False
    return bool(outer.hausdorff_distance(inner) <= SAME_OUTLINE_MM)


def _lies_in(inner: BaseGeometry, outer: BaseGeometry) -> bool:
    if outer.covers(inner):
        return True
    # A copy that has slipped has as much outside as it leaves uncovered.
    outside = (inner - outer).area
    if outside > TOUCHING_SHARE * min(inner.area, outer.area - inner.area + outside):
        return False
    return bool(outer.buffer(TOUCHING_MM).covers(inner))
