"""What several contours on one slice enclose together: one inside another is a hole, and any others unite."""

from collections import defaultdict
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np

from segscore.base.types import Bools, Floats, Ints
from segscore.kernels.keys import SLICE
from segscore.masks.contours import Polygons, filled, ranges
from segscore.masks.mask import Mask

# Rounding lets a hole that touches its wall cross it. By no more than this, it is still a hole.
TOUCHING_VOXELS = 0.25
SAME_OUTLINE_VOXELS = 0.05
ALIKE_AREA_SHARE, MIN_INSIDE_SHARE = 0.9, 0.75
_POINTS_AT_ONCE = 256


class Enclosed(NamedTuple):
    mask: Mask
    has_repeats: bool = False
    has_overlaps: bool = False


def enclosed(polygons: Polygons, slices: Ints) -> Enclosed:
    """Points are storage indices, and `slices` has each polygon's index on axis 0."""
    couples = _couples_that_may_meet(polygons, slices)
    if not len(couples):
        return Enclosed(filled(polygons, slices))
    involved, couples = np.unique(couples, return_inverse=True)
    shapes = _shapes(polygons.chosen(involved))
    around: dict[int, list[int]] = defaultdict(list)
    repeats, overlapping = set(), set()
    for first, second in couples.reshape(-1, 2).tolist():
        if not (shared := shapes[first].mask.shared_count(shapes[second].mask)):
            continue
        inner, outer = sorted((first, second), key=lambda number: (shapes[number].area, -number))
        if _repeats(shapes[inner], shapes[outer], shared):
            repeats.add(inner)
        elif _lies_in(shapes[inner], shapes[outer], shared):
            around[inner].append(outer)
        else:
            overlapping.add(int(slices[involved[first]]))

    # Where contours only nest, the even-odd rule gives the same, and all at once.
    is_tangled = np.isin(slices[involved], list(overlapping))
    is_plain = np.ones(len(slices), bool)
    is_plain[involved[is_tangled]] = is_plain[involved[list(repeats)]] = False
    parts = [filled(polygons.chosen(np.flatnonzero(is_plain)), slices[is_plain])] if is_plain.any() else []
    tangled = [number for number in np.flatnonzero(is_tangled).tolist() if number not in repeats]
    tangled.sort(key=lambda number: -shapes[number].area)
    for number, solid in solids_of({number: shapes[number].mask for number in tangled}, around).items():
        parts.append(solid.shifted((int(slices[involved[number]]), 0, 0)))
    return Enclosed(Mask.union(parts), bool(repeats), bool(overlapping))


class _Shape(NamedTuple):
    points: Floats  # (n, 2)
    area: float
    mask: Mask  # on slice 0


def _couples_that_may_meet(polygons: Polygons, slices: Ints) -> Ints:
    """(n, 2): the polygons of one slice whose boxes overlap."""
    if len(np.unique(slices)) == len(slices):
        return np.empty((0, 2), np.int64)
    low, high = (extreme.reduceat(polygons.points[:, 1:], polygons.firsts) for extreme in (np.minimum, np.maximum))
    slice_length = high[:, 0].max() - low[:, 0].min() + 1
    tops, bottoms = (slices * slice_length + ends[:, 0] for ends in (low, high))
    order = tops.argsort(kind="stable")
    following = np.arange(1, len(order) + 1)
    counts = np.searchsorted(tops[order], bottoms[order], side="right") - following
    first, second = np.repeat(order, counts), order[ranges(following, counts)]
    share_columns = (low[first, 1] <= high[second, 1]) & (low[second, 1] <= high[first, 1])
    return np.column_stack([first[share_columns], second[share_columns]])


def _shapes(polygons: Polygons) -> list[_Shape]:
    layers = np.arange(len(polygons.sizes))
    runs = filled(polygons, layers).runs
    cuts = np.searchsorted(runs[:, 0], np.arange(len(layers) + 1) * SLICE - SLICE // 2).tolist()
    areas = np.abs(polygons.area_vectors()[:, 0]).tolist()
    outlines = np.split(polygons.points[:, 1:], polygons.firsts[1:])
    return [
        _Shape(outlines[layer], areas[layer], Mask(runs[cuts[layer] : cuts[layer + 1]] - layer * SLICE))
        for layer in layers.tolist()
    ]


def _lies_in(inner: _Shape, outer: _Shape, shared_count: int) -> bool:
    if inner.area > ALIKE_AREA_SHARE * outer.area:
        # The voxels cannot tell a thin wall from a copy that has slipped, which lies half outside.
        sample = inner.points[:: 1 + len(inner.points) // _POINTS_AT_ONCE]
        if _are_inside(sample, outer.points).mean() < MIN_INSIDE_SHARE:
            return False
    if shared_count == inner.mask.count:
        return True
    outside = (inner.mask - outer.mask).indices()[:, 1:].astype(float)
    return len(outside) < shared_count and _are_near(outside, outer.points, TOUCHING_VOXELS)


def _repeats(inner: _Shape, outer: _Shape, shared_count: int) -> bool:
    """Whether both are one outline, in whatever direction, from whatever start and with whatever rounding."""
    if outer.mask.count - shared_count > 2 * len(outer.mask.runs):
        return False
    return all(_are_near(a.points, b.points, SAME_OUTLINE_VOXELS) for a, b in ((inner, outer), (outer, inner)))


def _are_inside(points: Floats, outline: Floats) -> Bools:
    """Points on the outline may fall to either side."""
    starts = outline - points[:, None]
    ends = np.roll(starts, -1, axis=1)
    turns = starts[..., 0] * ends[..., 1] - starts[..., 1] * ends[..., 0]
    rises = ends[..., 0] > 0
    crossings = ((starts[..., 0] > 0) != rises) & ((turns > 0) == rises)
    return np.asarray(crossings.sum(axis=1) % 2 == 1)


def _are_near(points: Floats, outline: Floats, limit: float) -> bool:
    sides = np.roll(outline, -1, axis=0) - outline
    squares = np.maximum((sides**2).sum(axis=1), 1e-30)
    for first in range(0, len(points), _POINTS_AT_ONCE):
        offsets = points[first : first + _POINTS_AT_ONCE, None] - outline
        along = ((offsets * sides).sum(axis=2) / squares).clip(0, 1)
        if ((offsets - along[..., None] * sides) ** 2).sum(axis=2).min(axis=1).max() > limit**2:
            return False
    return True


class _Subtractable(Protocol):
    def __sub__(self, other: Self, /) -> Self: ...


Filling = TypeVar("Filling", bound=_Subtractable)


def solids_of(fillings: dict[int, Filling], around: dict[int, list[int]]) -> dict[int, Filling]:
    """Each outer contour and island, less its own holes. The largest come first."""
    depths: dict[int, int] = {}
    solids: dict[int, Filling] = {}
    for number, filling in fillings.items():
        outers = [outer for outer in around[number] if outer in depths]
        depths[number] = depth = 1 + max((depths[outer] for outer in outers), default=-1)
        if depth % 2 == 0:
            solids[number] = filling
        for outer in outers if depth % 2 else ():
            if depths[outer] == depth - 1:
                solids[outer] -= filling
    return solids
