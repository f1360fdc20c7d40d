"""Surfels: voxel corners on the surface, each weighted by the area that passes through its cell."""

from functools import cache, lru_cache
from itertools import permutations, product

import numpy as np

from segscore.base.types import Floats, Ints
from segscore.kernels.cells import Codes
from segscore.kernels.keys import ROW, SLICE, index_of
from segscore.kernels.tree import Spacing
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.surfaces.cells import surface_cells
from segscore.surfaces.distances import Elements
from segscore.surfaces.polygons import CORNERS, areas_of, polygons, widest

_CELL_CENTRE = {2: np.array([0, -0.5, -0.5]), 3: np.array([-0.5, -0.5, -0.5])}


def surfels(mask: Mask, grid: Grid, unknown: Mask | None, as_slab: bool = False) -> Elements:
    """With `as_slab`, a 2D mask is a plate one unit thick whose flat sides count too."""
    ndim, spacing = grid.ndim, grid.spacing
    as_slab = as_slab and ndim == 2
    if as_slab and unknown:
        unknown = unknown | unknown.shifted((-1, 0, 0))
    cells = surface_cells(mask, 3 if as_slab else ndim, unknown)
    keys, codes, known_shares = cells.keys, cells.codes, cells.known_shares
    if grid.is_regular:
        # In 2D a cell is a prism of height 1, so its area is a length.
        weights = surfel_areas(spacing if ndim == 3 else (1.0, *spacing[1:])).take(codes)
    else:
        weights = _placed_areas(keys, codes, grid)
    if known_shares is not None:
        weights *= known_shares
    if as_slab:
        # The two sides mirror each other, so one stands for both.
        one_side = np.searchsorted(keys, SLICE - ROW)
        keys, weights = keys[:one_side], 2 * weights[:one_side]
    return Elements(keys, _CELL_CENTRE[ndim], weights)


@lru_cache(maxsize=64)
def surfel_areas(spacing: Spacing) -> Floats:
    """The area of each of the 256 cell codes."""
    codes, triangles = _triangles()
    return np.bincount(codes, areas_of(triangles * spacing), 256).astype(float)


def _placed_areas(keys: Ints, codes: Codes, grid: Grid) -> Floats:
    """A cell lies between two slices, and is as tall as their gap."""
    edges = grid.affine[:3, :3].T.copy()
    if grid.ndim == 2:
        edges[0] = grid.normals[0]
    axis, gaps = 0, np.ones(len(keys))
    if grid.uneven and grid.is_uneven:
        axis, slices = grid.uneven.axis, index_of(keys)[grid.uneven.axis]
        gaps = grid.uneven.place_of(slices) - grid.uneven.place_of(slices - 1)
    distinct, kinds = np.unique(gaps.round(12), return_inverse=True)
    triangle_codes, triangles, shares = _triangles_of_all_poses()
    tables = np.empty((len(distinct), 256))
    for table, gap in zip(tables, distinct, strict=True):
        stretched = triangles * np.where(np.arange(3) == axis, gap, 1)
        table[:] = np.bincount(triangle_codes, areas_of(stretched @ edges) * shares, 256)
    return tables[kinds, codes]


@cache
def _triangles_of_all_poses() -> tuple[Ints, Floats, Floats]:
    """Each triangle that a cell has in any of its 48 poses, and in what share of them.

    Cuts that have one area in a box have several in a sheared cell, and storage order must not choose among them.
    """
    codes, triangles = _triangles()
    bits = codes[:, None] >> np.arange(8) & 1
    rows = []
    for order, signs in product(permutations(range(3)), product((1, -1), repeat=3)):
        corners = ((CORNERS - 0.5)[:, order] * signs > 0) @ (2, 1, 4)
        turned = (triangles + 0.5)[..., order] * signs
        rows.append(np.column_stack([bits @ (1 << corners), turned.reshape(-1, 9)]))
    distinct, counts = np.unique(np.concatenate(rows) + 0.0, axis=0, return_counts=True)
    return distinct[:, 0].astype(np.int64), distinct[:, 1:].reshape(-1, 3, 3), counts / len(rows)


@cache
def _triangles() -> tuple[Ints, Floats]:
    """DeepMind's rule: the polygons around the fewer corners, cut into triangles of the largest area."""
    found = [
        (code, triangle)
        for code in range(256)
        for polygon in polygons(code if code.bit_count() <= 4 else 255 - code)
        for triangle in widest(polygon)[1]
    ]
    return np.array([code for code, _ in found]), np.array([triangle for _, triangle in found])
