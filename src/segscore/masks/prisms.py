"""The solid that a drawing stands for: each polygon is a right prism, as thick as its slice.

Between two structure sets, `--convention contour` takes volumes, overlap, distances, hot spots and dose from the
polygons themselves. **Each polygon is a right prism, as thick as its slice,** whether the slices are even or not, axial
or oblique. With `--resample`, a structure set whose planes are no slices keeps its own, each reaching halfway to the
next. United labels are the union of their polygons. A gap below 0.02 mm is closed, so a keyhole's channel and the edge
between two touching pieces are no surface.

Volumes and overlap are exact for these prisms. Distances run from samples of one surface to the exactly nearest point
of the other, weighted by area. A small structure has about 40,000 samples, and a large one four to the mm². Every
corner is a sample too. A largest distance that lies elsewhere can be low by about the samples' spacing.

On nested cylinders, mean distances and NSD are within 0.3% of the analytic values, with pixels of 0.4 mm or of 3 mm.
But the prisms of a round organ form steps, and two stepped surfaces come nearer to each other than smooth ones would,
the more so on thick slices. A structure that covers no voxel centre is scored like any other; its voxels are those that
its outline crosses. The time follows the surface, so a body's outline takes seconds.
"""

from collections import defaultdict
from math import cos, fsum, inf, sin

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from segscore.base.lazy import Remembering, lazy
from segscore.base.types import Floats, Ints
from segscore.kernels.layered_edges import LayeredEdges, have_narrows
from segscore.masks.areas import NOTHING, SEAM_MM, Areas, areas_of, enclosed_area, without_seams
from segscore.masks.contours import Polygons, filled, plane_axes, ranges
from segscore.masks.drawing import Drawing
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.masks.thickness import slabs_at

HEIGHT_DECIMALS = 6  # so that slices which meet have one bound
STRETCH_EDGES = 16
# Samples lie on a lattice that is turned against the scan's, or a straight edge would meet whole rows of them at once.
LATTICE_RADIANS = 0.5535743589  # its tangent is the golden ratio's inverse
LATTICE_AXES = np.array([(cos(LATTICE_RADIANS), sin(LATTICE_RADIANS)), (-sin(LATTICE_RADIANS), cos(LATTICE_RADIANS))])
MAX_LATTICE_STEPS = 100_000  # across a structure


class Prisms(Remembering):
    """Layers from the lowest up, in millimetres. The first, the last and those in a gap are empty."""

    def __init__(self, axes: Floats, bounds: Floats, areas: Areas) -> None:
        self.axes = axes  # as rows: the directions of x, y and height in RAS
        self.bounds = bounds  # one more than there are layers, from −∞ to ∞
        self.areas = areas

    def __bool__(self) -> bool:
        return self.volume_mm3 > 0

    @lazy
    def areas_mm2(self) -> Floats:
        return np.asarray(shapely.area(self.areas), float)

    @lazy
    def volume_mm3(self) -> float:
        return fsum(self.areas_mm2[1:-1] * np.diff(self.bounds[1:-1]))

    @property
    def height_range(self) -> tuple[float, float]:
        """It must not be empty."""
        drawn = np.flatnonzero(self.areas_mm2)
        return float(self.bounds[drawn[0]]), float(self.bounds[drawn[-1] + 1])

    def layers_at(self, heights: Floats) -> Ints:
        return np.searchsorted(self.bounds, heights, side="right") - 1

    def shared_mm3(self, other: "Prisms") -> float:
        bounds = np.union1d(self.bounds, other.bounds)[1:-1]
        ours, theirs = (side.areas[side.layers_at(bounds[:-1])] for side in (self, other))
        differ = ~shapely.equals_exact(ours, theirs)
        ours[differ] = shapely.intersection(ours[differ], theirs[differ])
        return min(fsum(shapely.area(ours) * np.diff(bounds)), self.volume_mm3, other.volume_mm3)

    @lazy
    def rings(self) -> Polygons:
        """Every outline, holes included, with its layer as the first coordinate. Each ends on its first point."""
        pieces, layers = shapely.get_parts(shapely.remove_repeated_points(self.areas), return_index=True)
        rings, owners = shapely.get_rings(pieces, return_index=True)
        sizes = shapely.get_num_coordinates(rings).astype(np.int64)
        return Polygons(np.column_stack([np.repeat(layers[owners], sizes), shapely.get_coordinates(rings)]), sizes)

    def outline_points(self, step_mm: float) -> Floats:
        """RAS points along the outlines, no farther apart than the step, and halfway up their layers."""
        points, layers = shapely.get_coordinates(shapely.segmentize(self.areas, step_mm), return_index=True)
        return np.asarray(np.column_stack([points, self.middles_of(layers)]) @ self.axes, float)

    def middles_of(self, layers: Ints) -> Floats:
        return np.asarray((self.bounds[layers] + self.bounds[layers + 1]) / 2, float)

    @lazy
    def edge_layers(self) -> Ints:
        return np.repeat(self._ring_layers, self.rings.sizes - 1)

    @lazy
    def edge_lengths(self) -> Floats:
        edges = self.outlines.edges
        return np.asarray(np.sqrt(((edges[:, 2:] - edges[:, :2]) ** 2).sum(axis=1)), float)

    @lazy
    def outlines(self) -> LayeredEdges:
        points, edge_counts = self.rings.points[:, 1:], self.rings.sizes - 1
        at = ranges(self.rings.firsts, edge_counts)
        starts, ends = points[at], points[at + 1]
        firsts = np.flatnonzero(ranges(np.zeros_like(edge_counts), edge_counts) % STRETCH_EDGES == 0)
        boxes = [extreme.reduceat(extreme(starts, ends), firsts) for extreme in (np.minimum, np.maximum)]
        return LayeredEdges(
            edges=np.hstack([starts, ends]),
            boxes=np.hstack(boxes),
            first_edges=np.append(firsts, len(at)),
            first_stretches=np.searchsorted(self.edge_layers[firsts], np.arange(len(self.bounds))),
        )

    @property
    def _ring_layers(self) -> Ints:
        return np.asarray(self.rings.points[self.rings.firsts, 0], np.int64)

    @property
    def least_step_mm(self) -> float:
        """Of a lattice whose indices must fit into keys."""
        return float(np.ptp(self.rings.points[:, 1:], axis=0).max()) / MAX_LATTICE_STEPS

    def on_lattice(self, step_mm: float, layers: Ints, slices: Ints) -> tuple[Mask, Floats]:
        """These layers filled, each on the slice given for it, and the x and y of the lattice's index 0.

        Two layers on one slice give what only one of them covers.
        """
        firsts, stops = (np.searchsorted(self._ring_layers, layers, side) for side in ("left", "right"))
        rings = self.rings.chosen(ranges(firsts, stops - firsts))
        origin = self.rings.points[:, 1:].min(axis=0)
        rings.points[:, 1:] = (rings.points[:, 1:] - origin) @ LATTICE_AXES.T / step_mm
        return filled(rings, np.repeat(slices, stops - firsts)), origin


def prisms_of(drawing: Drawing, grid: Grid, normal: tuple[float, ...]) -> Prisms:
    axes = plane_axes(np.array(normal))
    if not drawing:
        return Prisms(axes, np.array([-inf, inf]), np.array([NOTHING]))
    by_slab: dict[tuple[float, float], list[BaseGeometry]] = defaultdict(list)
    for roi in drawing.rois:
        assert roi.polygons
        areas = areas_of(roi.polygons.points @ axes[:2].T, roi.polygons.sizes)
        slabs, slab_numbers = np.unique(_slabs(roi.polygons, drawing, grid, axes[2]), axis=0, return_inverse=True)
        for number, (low, high) in enumerate(slabs.tolist()):
            if low < high:
                by_slab[low, high].append(enclosed_area(areas[slab_numbers == number], roi.is_xor))
    bounds = np.unique([-inf, *(bound for slab in by_slab for bound in slab), inf])
    layers = np.full(len(bounds) - 1, NOTHING)
    for (low, _), parts in by_slab.items():
        layers[bounds.searchsorted(low)] = parts[0] if len(parts) == 1 else shapely.union_all(parts)
    prisms = Prisms(axes, bounds, layers)
    has_seams = have_narrows(prisms.outlines, SEAM_MM)
    if not has_seams.any():
        return prisms
    layers[has_seams] = without_seams(layers[has_seams])
    return Prisms(axes, bounds, layers)


def _slabs(polygons: Polygons, drawing: Drawing, grid: Grid, normal: Floats) -> Floats:
    """Each polygon's lower and upper bound along the normal, which may differ from its own in sign and by rounding."""
    slabs = slabs_at(polygons.means(polygons.points @ drawing.normal), drawing.normal, grid, drawing.own_planes)
    sign = np.sign(normal @ drawing.normal)
    assert drawing.rois[0].polygons
    shift = drawing.rois[0].polygons.points[0] @ (normal - sign * drawing.normal)
    return np.asarray(np.sort(sign * slabs + shift, axis=1).round(HEIGHT_DECIMALS).clip(*drawing.heights_kept), float)
