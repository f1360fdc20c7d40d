"""The tables that the mesh kernels read: for each cell code, its samples and the pieces of its surface."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from segscore.base.types import Floats, Ints
from segscore.kernels.mesh_cells import BOUNDS_COLUMNS, MAX_CELL_SAMPLES, Shapes
from segscore.kernels.pieces import HALF_HEIGHT, HULL_MARGIN
from segscore.kernels.tree import Spacing
from segscore.surfaces.polygons import Polygon, areas_of, fanned, lengths_of, lorensen, polygons, segments

# The storage axes in the order in which scikit-image's table sees them; None for the symmetric mesh.
LorensenAxes = tuple[int, ...] | None


class MeshTables(NamedTuple):
    shapes: Shapes
    offsets: Floats  # of each sample, in voxels
    areas: Floats  # of each sample, then padding


class _UnitShapes(NamedTuple):
    sample_starts: Ints
    sampled: Floats  # (n, 3, 3) triangles, or (n, 2, 3) segments
    piece_starts: Ints
    pieces: Floats  # (n, 3, 3): a triangle, or three consecutive corners of a rectangle
    rectangles: Ints  # which pieces are
    bounds: Floats


@lru_cache(maxsize=32)
def mesh_tables(ndim: int, spacing: Spacing, lorensen_axes: LorensenAxes) -> MeshTables:
    unit = _unit_shapes(ndim, lorensen_axes)
    offsets, sampled = unit.sampled.mean(axis=1), unit.sampled * spacing
    areas = areas_of(sampled) if ndim == 3 else lengths_of(sampled[:, 1] - sampled[:, 0])
    pieces = _piece_rows(unit.pieces * spacing, unit.rectangles)
    shapes = Shapes(
        sample_starts=unit.sample_starts,
        samples=np.pad(offsets * spacing, [(0, MAX_CELL_SAMPLES), (0, 0)]).T.copy(),
        piece_starts=unit.piece_starts,
        pieces=pieces,
        hulls=_hull_rows(sampled, unit, pieces),
        bounds=unit.bounds * np.tile(spacing, 3),
    )
    return MeshTables(shapes, offsets, np.append(areas, np.zeros(MAX_CELL_SAMPLES)))


def unit_triangles(ndim: int, lorensen_axes: LorensenAxes) -> tuple[Ints, Floats]:
    """Where each cell code's triangles start, and all of them, in voxels. In 2D they are segments."""
    unit = _unit_shapes(ndim, lorensen_axes)
    return unit.sample_starts, unit.sampled


@cache
def _unit_shapes(ndim: int, lorensen_axes: LorensenAxes) -> _UnitShapes:
    sampled: list[Polygon] = []
    pieces: list[Polygon] = []
    sample_starts, piece_starts, bounds = [0], [0], np.zeros((256, BOUNDS_COLUMNS))
    for code in range(256):
        loops = polygons(code) if ndim == 3 or segments(code) else ()
        rectangles = [loop for loop in loops if len(loop) == 4]
        if ndim == 2:
            parts, triangles = list(segments(code)), []
        elif lorensen_axes and loops:
            parts = lorensen(code, lorensen_axes)
            triangles = [part for part in parts if not any(part[0] in rectangle for rectangle in rectangles)]
        else:
            parts = [triangle for loop in loops for triangle in fanned(loop)]
            triangles = [triangle for loop in loops if len(loop) != 4 for triangle in fanned(loop)]
        sampled += parts
        sample_starts.append(len(sampled))
        for group in rectangles, triangles:
            pieces += group
            piece_starts.append(len(pieces))
        if loops:
            points = np.array(parts)
            low, high = points.min(axis=(0, 1)), points.max(axis=(0, 1))
            on_mesh = np.concatenate([points.mean(axis=1), *points])
            anchor = on_mesh[lengths_of(on_mesh - points.mean(axis=(0, 1))).argmin()]
            bounds[code] = *low, *high, *anchor
    return _UnitShapes(
        sample_starts=np.array(sample_starts),
        sampled=np.array(sampled),
        piece_starts=np.array(piece_starts),
        pieces=np.array([piece[:3] for piece in pieces]),
        rectangles=np.flatnonzero([len(piece) == 4 for piece in pieces]),
        bounds=bounds,
    )


def _piece_rows(corners: Floats, rectangles: Ints) -> Floats:
    """Pieces as kernels/pieces.py lays them out."""
    a, b, c = corners.transpose(1, 0, 2)
    origin = (a + b) / 2
    origin[rectangles] = (a + c)[rectangles] / 2
    along, normal = _unit(b - a), _unit(np.cross(b - a, c - a))
    outward = np.cross(along, normal)
    columns = [np.column_stack([axis, _dot(axis, origin)]) for axis in (along, outward, normal)]
    columns += [lengths_of(b - a) / 2, lengths_of(c - b) / 2]
    for start, end in (b, c), (c, a):
        side_outward, middle = np.cross(_unit(end - start), normal), (start + end) / 2 - origin
        cosine, sine = _dot(side_outward, along), _dot(side_outward, outward)
        u, v = _dot(middle, along), _dot(middle, outward)
        columns += [cosine, sine, u * cosine + v * sine, v * cosine - u * sine, lengths_of(end - start) / 2]
    return np.column_stack(columns)


def _hull_rows(sampled: Floats, unit: _UnitShapes, pieces: Floats) -> Floats:
    """A slanted box around each code's mesh, along the axes of its spread. A lone rectangle is its own hull."""
    firsts, stops = unit.sample_starts[:-1, None], unit.sample_starts[1:, None]
    points = sampled[np.minimum(firsts + np.arange(MAX_CELL_SAMPLES), stops - 1)].reshape(256, -1, 3)
    spread = points - points.mean(axis=1, keepdims=True)
    axes = np.linalg.eigh(spread.transpose(0, 2, 1) @ spread)[1]
    coordinates = points @ axes
    low, high = coordinates.min(axis=1), coordinates.max(axis=1)
    frames = np.dstack([axes.transpose(0, 2, 1), (low + high) / 2]).reshape(256, -1)
    hulls = np.column_stack([frames, (high - low) / 2 + HULL_MARGIN * np.abs(points).max(), np.full(256, np.inf)])
    is_lone = (np.diff(unit.piece_starts).reshape(-1, 2) == (1, 0)).all(axis=1)
    hulls[is_lone] = np.pad(pieces[unit.piece_starts[:-1:2][is_lone], :HALF_HEIGHT], [(0, 0), (0, 2)])
    return hulls


def _unit(vectors: Floats) -> Floats:
    return vectors / lengths_of(vectors)[:, None]


def _dot(first: Floats, second: Floats) -> Floats:
    products: Floats = (first * second).sum(axis=1)
    return products
