"""The smooth surface: marching cubes whose vertices slide along their edges to where a smooth shape would cross them.

The true surface passes somewhere between each inside voxel and its outside neighbour. Marching cubes puts a vertex half
way. `smooth` slides that vertex along the line between the two voxels, to where a smooth shape would most likely cross:

1. The surface cuts the planes of the grid in contours, and each vertex lies on two of them.
2. On each contour, a circle is fitted to the vertices nearby. The ends of a step in the staircase count most, because
   they show best where the surface passes. Unlike an average, a fitted circle shrinks nothing.
3. The vertex moves to where its two circles agree best. This is done three times.

A vertex never reaches either voxel's centre. So the surface separates exactly the same voxels as the mask, and keeps
every piece, branch and hole. Corners are rounded only a little, and a part that shows in one slice only keeps that
slice's thickness. The result is the same however the image is flipped or transposed, and in 2D it is a smooth outline.
On a sheared or uneven grid the vertices slide as on a regular one, and are then put in their true places.

Distances run from the centre of each polygon, weighted by its area, to the exactly nearest point of the other surface.
Dice and volumes still count voxels.
"""

from functools import cache
from itertools import accumulate
from typing import Self

import numpy as np

from segscore.base.lazy import lazy
from segscore.base.types import Bools, Floats, Ints
from segscore.kernels.circle_fits import add_pulls, contour_rows, mark_thin
from segscore.kernels.crossings import NONE, CellPolygons, link_crossings, trace_contours
from segscore.kernels.keys import key_of
from segscore.kernels.patches import Patches
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.surfaces.cells import ALL_VOXELS, surface_cells
from segscore.surfaces.distances import Elements
from segscore.surfaces.patch_surface import Centres, PatchSurface
from segscore.surfaces.polygons import CORNERS, Point, lengths_of, polygons, segments

MAX_SMOOTH_CELLS = 20_000_000  # each takes about 500 bytes
ROUNDS = 3
FARTHEST_SLIDE = 0.49  # a voxel's centre is 0.5 away, and must stay on its own side
LEAST_FIRMNESS = 1e-6  # holds a crossing that no contour passes
_VOXELS = (CORNERS - 1).tolist()  # from a cell's last one


class SmoothSurface(PatchSurface):
    def __init__(self, mask: Mask, grid: Grid, unknown: Mask | None) -> None:
        cells = surface_cells(mask, grid.ndim, unknown, MAX_SMOOTH_CELLS)
        known = np.full(len(cells.keys), ALL_VOXELS, np.uint8) if cells.known is None else cells.known
        linked = link_crossings(cells.keys, cells.codes, known, *_cell_polygons(grid.ndim))
        vertices, axes, successors, patch_cells, corners, starts = linked
        slides = _slides(vertices, axes, successors, grid)
        if unknown:
            _continue_into_the_unknown(slides, axes, corners, starts)
        vertices[np.arange(len(axes)), axes] += slides
        super().__init__(cells, patch_cells, Patches(vertices, corners, starts), grid)
        self._voxels = Mask((mask - unknown if unknown else mask).runs)  # not the mask itself, which keeps its surface

    def elements_beside(self, other: Self) -> Elements:
        return _SidedCentres(self.elements, other.elements, other._voxels)


class _SidedCentres(Centres):
    """Two smooth surfaces differ within a cell, so voxels alone do not tell which is the outer one."""

    def __init__(self, own: Centres, other: Centres, other_voxels: Mask) -> None:
        super().__init__(own.keys, own.patches, own.weights)
        self._other, self._other_voxels = other, other_voxels

    @lazy
    def inside_other(self) -> Bools:
        """Behind the nearest patch that the other has in the same cell. A cell without one is all inside or outside."""
        other = self._other
        # Any of the cell's voxels may be unknown, so all are asked.
        inside: Bools = np.logical_or.reduce([self._other_voxels.contains(self.keys + key_of(at)) for at in _VOXELS])
        firsts, stops = (other.keys.searchsorted(self.keys, side) for side in ("left", "right"))
        normals, least = _outward_normals(other.patches), np.full(len(inside), np.inf)
        for step in range((stops - firsts).max(initial=0)):
            own = np.flatnonzero(firsts + step < stops)
            patches = firsts[own] + step
            gaps = self.offsets[own] - other.offsets[patches]
            lengths, is_behind = lengths_of(gaps), (gaps * normals[patches]).sum(axis=1) < 0
            inside[own] = np.where(lengths < least[own], is_behind, inside[own])
            least[own] = np.minimum(lengths, least[own])
        return inside


def _outward_normals(patches: Patches) -> Floats:
    """Not of unit length."""
    vertices, corners, starts = patches
    points, following = vertices[corners], vertices[_following(corners, starts)]
    if (np.diff(starts) == 2).all():  # segments, in 2D
        return np.cross((1.0, 0.0, 0.0), (following - points)[::2])
    return np.add.reduceat(np.cross(points, following), starts[:-1])


def _slides(midpoints: Floats, axes: Ints, successors: Ints, grid: Grid) -> Floats:
    """How far each crossing moves along its edge, in voxels: to where the circles of its two contours agree best."""
    contours, is_thin = [], np.zeros(len(axes), bool)
    for plane in range(3 if grid.ndim == 3 else 1):
        x_axis, y_axis = (plane + 1) % 3, (plane + 2) % 3
        order, starts, open_count = trace_contours(successors, plane)
        aspect = grid.spacing[x_axis] / grid.spacing[y_axis]
        rows = contour_rows(midpoints, axes, order, starts, open_count, x_axis, y_axis, aspect)
        contours.append((rows, order, starts, aspect))
        mark_thin(midpoints, axes, order, starts[open_count:], x_axis, y_axis, is_thin)
    slides = np.zeros(len(axes))
    for _ in range(ROUNDS):
        pulls, firmness = np.zeros(len(axes)), np.full(len(axes), LEAST_FIRMNESS)
        for contour in contours:
            add_pulls(*contour, slides, pulls, firmness)
        slides = np.clip(slides + pulls / firmness, -FARTHEST_SLIDE, FARTHEST_SLIDE)
    # What shows in one slice only may as well fill it as not. Rounding it off would open gaps in a thin vessel.
    slides[is_thin] = 0
    return slides


def _continue_into_the_unknown(slides: Floats, axes: Ints, corners: Ints, starts: Ints) -> None:
    """A crossing beside an unknown voxel belongs to one patch. It slides as its parallel neighbours there do."""
    is_known = np.bincount(corners) > 1
    following = _following(corners, starts)
    ends, neighbours = np.append(corners, following), np.append(following, corners)
    is_led = ~is_known[ends] & is_known[neighbours] & (axes[ends] == axes[neighbours])
    ends, neighbours = ends[is_led], neighbours[is_led]
    slides[ends] = np.bincount(ends, slides[neighbours])[ends] / np.bincount(ends)[ends]


def _following(corners: Ints, starts: Ints) -> Ints:
    """The next corner of the same patch."""
    following = np.roll(corners, -1)
    following[starts[1:] - 1] = corners[starts[:-1]]
    return following


@cache
def _cell_polygons(ndim: int) -> CellPolygons:
    by_code = [polygons(code) if ndim == 3 else segments(code) for code in range(256)]
    shapes = [shape for own in by_code for shape in own]
    rows: list[tuple[int, ...]] = []
    for shape in shapes:
        following = (*shape[1:], shape[0] if ndim == 3 else None)
        rows += map(_corner_row, shape, following)
    return CellPolygons(
        polygon_starts=np.array([0, *accumulate(map(len, by_code))]),
        corner_starts=np.array([0, *accumulate(map(len, shapes))]),
        corners=np.array(rows),
        midpoints=np.array([point for shape in shapes for point in shape]),
    )


def _corner_row(point: Point, following: Point | None) -> tuple[int, ...]:
    """As kernels/crossings.py lays it out."""
    axis = point.index(-0.5)
    back_slices, back_rows, back_columns = (int(-place) for place in point)
    planes = [plane for plane in range(3) if following and point[plane] == following[plane] == 0]
    plane = planes[0] if planes else NONE
    edge_bits = _bits({other: point[other] for other in range(3) if other != axis})
    return axis, edge_bits, 2 * back_slices + back_rows, back_columns, plane, _bits({plane: 0})


def _bits(places: dict[int, float]) -> int:
    """Of the cell's voxels that have these places on these axes."""
    return sum(1 << bit for bit, voxel in enumerate(_VOXELS) if all(voxel[axis] == places[axis] for axis in places))
