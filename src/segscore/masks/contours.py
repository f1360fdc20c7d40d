"""Planar contours, and the voxels that they enclose."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.lazy import lazy
from segscore.base.limits import MAX_CONTOUR_POINTS
from segscore.base.types import Floats, Ints
from segscore.kernels.keys import ROW, SLICE
from segscore.masks.grid import DrawnPlanes
from segscore.masks.mask import Mask
from segscore.masks.stacking import distinct_heights

# A voxel centre that lies exactly on an edge always falls to the same side, whatever the rounding.
TIE_BREAK_VOXELS = 1e-6
MAX_UNEVENNESS_MM = 0.1  # of a contour that counts as flat


class Polygons(NamedTuple):
    """Closed polygons, one after another."""

    points: Floats  # (n, 3)
    sizes: Ints  # how many points each has

    @property
    def firsts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    def following(self) -> Ints:
        """The index of each point's successor in its polygon."""
        successors = np.arange(1, len(self.points) + 1)
        successors[self.firsts + self.sizes - 1] = self.firsts
        return successors

    def means(self, values: Floats) -> Floats:
        """Each polygon's mean of a value per point."""
        return np.add.reduceat(values, self.firsts) / self.sizes

    def area_vectors(self) -> Floats:
        """Each polygon's normal, as long as its area."""
        centred = self.points - np.repeat(self.points[self.firsts], self.sizes, axis=0)
        return np.add.reduceat(np.cross(centred, centred[self.following()]), self.firsts) / 2

    def heights(self, normal: Floats) -> Floats | None:
        """Each polygon's height along the normal; None unless all are flat and perpendicular to it."""
        along = self.points @ normal
        heights = self.means(along)
        return heights if np.abs(along - np.repeat(heights, self.sizes)).max() <= MAX_UNEVENNESS_MM else None

    def chosen(self, numbers: Ints) -> "Polygons":
        sizes = self.sizes[numbers]
        return Polygons(self.points[ranges(self.firsts[numbers], sizes)], sizes)

    def repeated(self, counts: Ints) -> "Polygons":
        """Each polygon so many times over."""
        return self.chosen(np.repeat(np.arange(len(counts)), counts))


class Roi(Struct, frozen=True):
    """One structure's contours, in RAS millimetres. It has none if it is only declared, or has an error."""

    label: int
    name: str | None
    polygons: Polygons | None = None
    error: str = ""
    specks: Polygons | None = None  # closed contours of one or two points, which enclose nothing
    is_xor: bool = False  # its file says that contours cancel where they overlap
    is_by_rt_utils: bool = False

    @property
    def outlines(self) -> Polygons:
        """Polygons and specks together. It must have some."""
        parts = [part for part in (self.polygons, self.specks) if part]
        return Polygons(*map(np.concatenate, zip(*parts, strict=True)))


class Contours(Struct, frozen=True, dict=True):
    """A structure set that has no voxels yet."""

    source: str
    rois: tuple[Roi, ...]
    frame_of_reference: str = ""
    findings: tuple[Finding, ...] = ()

    @lazy
    def normal(self) -> Floats:
        """The direction of the largest contour's plane, refined by all that share it."""
        areas = np.concatenate([[(0, 0, 1e-9)], *(roi.polygons.area_vectors() for roi in self.rois if roi.polygons)])
        lengths = np.linalg.norm(areas, axis=1)
        along = areas @ areas[lengths.argmax()] / lengths.max()
        total = (areas * np.sign(along)[:, None])[np.abs(along) > 0.999 * lengths].sum(axis=0)
        return np.asarray(total / np.linalg.norm(total) * np.sign(total[np.abs(total).argmax()]), float)

    @lazy
    def plane_heights(self) -> Floats:
        """Along the normal, each once and in order."""
        found = (polygons.heights(self.normal) for polygons in self.drawn)
        heights = [each for each in found if each is not None]
        return distinct_heights(np.concatenate(heights)) if heights else np.empty(0)

    @property
    def planes(self) -> DrawnPlanes:
        return DrawnPlanes(self.normal, self.plane_heights)

    @property
    def drawn(self) -> list[Polygons]:
        """The contours of each ROI that may give voxels."""
        parts = (roi.outlines if roi.is_by_rt_utils and roi.specks else roi.polygons for roi in self.rois)
        return [part for part in parts if part]


def plane_axes(normal: Floats) -> Floats:
    """As rows: two directions within planes that have this normal, and then the normal."""
    is_sagittal = abs(normal[0]) > 0.9
    along_row = np.array([0.0, -1.0, 0.0] if is_sagittal else [-1.0, 0.0, 0.0])
    along_row -= normal * (along_row @ normal)
    along_row /= np.linalg.norm(along_row)
    return np.array([along_row, np.cross(normal, along_row), normal])


def ranges(firsts: Ints, counts: Ints) -> Ints:
    """`arange(first, first + count)` for each pair, joined."""
    return np.repeat(firsts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())


def filled(polygons: Polygons, slices: Ints) -> Mask:
    """The voxel centres inside an odd number of polygons. Points are storage indices, and are not snapped."""
    points = polygons.points[:, 1:] - TIE_BREAK_VOXELS
    keys, _ = row_crossings(points, points[polygons.following()], np.repeat(slices, polygons.sizes))
    return between_crossings(keys)


def row_crossings(starts: Floats, ends: Floats, slices: Ints) -> tuple[Ints, Ints]:
    """Where edges from (row, column) to (row, column) cross rows of voxels: the next voxel's key, and the edge."""
    # From the lower end, so that an edge and its reverse, as in a keyhole's channel, cancel exactly.
    rises = starts[:, :1] < ends[:, :1]
    (low_rows, low_columns), (high_rows, high_columns) = (
        np.where(rises, starts, ends).T,
        np.where(rises, ends, starts).T,
    )
    first_rows = np.ceil(low_rows).astype(np.int64)
    counts = np.ceil(high_rows).astype(np.int64) - first_rows
    if counts.sum() > MAX_CONTOUR_POINTS:
        raise InputError(f"its contours cross over {MAX_CONTOUR_POINTS:,} rows of voxels. Use larger voxels.")
    edge, row = np.repeat(np.arange(len(counts)), counts), ranges(first_rows, counts)
    shares = (row - low_rows[edge]) / (high_rows - low_rows)[edge]
    columns = low_columns[edge] + shares * (high_columns - low_columns)[edge]
    return slices[edge] * SLICE + row * ROW + np.ceil(columns).astype(np.int64), edge


def between_crossings(keys: Ints) -> Mask:
    """The voxels that lie after an odd number of the crossings of closed outlines."""
    runs = np.sort(keys).reshape(-1, 2)
    return Mask.from_runs(runs[runs[:, 0] < runs[:, 1]])
