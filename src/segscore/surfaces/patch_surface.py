"""A surface of patches that lie anywhere: their centres, weighted by area, measured to the nearest point of another."""

from typing import Self

import numpy as np

from segscore.base.lazy import lazy
from segscore.base.types import Floats, Ints
from segscore.kernels.keys import indices_of
from segscore.kernels.lanes import ROUGH_WIDTH
from segscore.kernels.mesh_cells import cell_tree
from segscore.kernels.patch_search import patch_distances
from segscore.kernels.patches import Patches, bounds_and_hulls, centres_and_sizes
from segscore.kernels.tree import build_tree
from segscore.masks.contours import ranges
from segscore.masks.grid import Grid
from segscore.surfaces.cells import Cells
from segscore.surfaces.distances import Elements
from segscore.surfaces.mesh_shapes import LorensenAxes, unit_triangles
from segscore.surfaces.mesh_surface import search_by_leaves, steps_per_unit
from segscore.surfaces.surface import Surface


class Centres(Elements):
    """Most metrics need only the weights, so positions are worked out on demand."""

    def __init__(self, keys: Ints, patches: Patches, weights: Floats | None) -> None:
        self.keys, self.weights, self.patches = keys, weights, patches

    @lazy
    def offsets(self) -> Floats:
        centres, _ = centres_and_sizes(*self.patches)
        return centres - indices_of(self.keys)


class PatchSurface(Surface):
    elements: Centres

    def __init__(self, cells: Cells, patch_cells: Ints, patches: Patches, grid: Grid) -> None:
        """The vertices of the patches are fractional storage indices. `patch_cells` says in which cell each lies."""
        placed = patches.vertices * grid.spacing if grid.is_regular else grid.to_world(patches.vertices)
        self._patches, keys = patches._replace(vertices=placed), cells.keys[patch_cells]
        self._centres, sizes = centres_and_sizes(*self._patches)
        if cells.known_shares is not None:
            sizes *= cells.known_shares[patch_cells]
        self.elements = Centres(keys, patches, sizes)
        self._voxel_size = max(grid.spacing[-grid.ndim :])
        if len(keys):
            self._order, self._nodes = build_tree(keys, grid.spacing, ROUGH_WIDTH)

    def distances_to(self, other: Self, jobs: int) -> Floats:
        distances = np.full(len(self._centres), np.inf)
        if not (len(self._centres) and len(other._centres)):
            return distances
        # Not kept, since they take more memory than all else of a surface and are quickly made.
        bounds, hulls = bounds_and_hulls(*other._patches, other._centres)
        target = cell_tree(other._order, other._centres[other._order], other._nodes, bounds, 1 / self._voxel_size)
        patches, steps = tuple(other._patches), steps_per_unit(self._voxel_size)

        def search(leaf_cuts: Ints) -> None:
            patch_distances(self._centres, self._order, leaf_cuts, target, patches, hulls, steps, distances)

        search_by_leaves(search, self._nodes, jobs)
        return distances


def placed_mesh(cells: Cells, grid: Grid, lorensen_axes: LorensenAxes) -> PatchSurface:
    """The marching-cubes surface on a sheared or uneven grid, where each triangle is put in its true place."""
    starts, unit = unit_triangles(grid.ndim, lorensen_axes)
    counts = np.diff(starts)[cells.codes]
    triangle_cells = np.repeat(np.arange(len(counts)), counts)
    triangles = unit[ranges(starts[cells.codes], counts)] + indices_of(cells.keys[triangle_cells])[:, None]
    vertices = triangles.reshape(-1, 3)
    patches = Patches(vertices, np.arange(len(vertices)), np.arange(len(triangles) + 1) * unit.shape[1])
    return PatchSurface(cells, triangle_cells, patches, grid)
