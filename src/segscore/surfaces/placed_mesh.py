"""The marching-cubes surface on a sheared or uneven grid, where each triangle is put in its true place."""

from typing import Self

import numpy as np

from segscore.base.threads import map_in_threads
from segscore.base.types import Floats
from segscore.kernels.keys import indices_of
from segscore.kernels.placed_triangles import triangle_distances
from segscore.kernels.tree import build_tree, node_boxes
from segscore.masks.contours import ranges
from segscore.masks.grid import Grid
from segscore.masks.placed_points import DECIMALS
from segscore.surfaces.cells import Cells
from segscore.surfaces.distances import Elements
from segscore.surfaces.mesh_shapes import LorensenAxes, unit_triangles
from segscore.surfaces.polygons import areas_of, lengths_of

LEAF_TRIANGLES = 6


class PlacedMesh:
    def __init__(self, cells: Cells, grid: Grid, lorensen_axes: LorensenAxes) -> None:
        starts, unit = unit_triangles(grid.ndim, lorensen_axes)
        counts = np.diff(starts)[cells.codes]
        keys, shapes = np.repeat(cells.keys, counts), unit[ranges(starts[cells.codes], counts)]
        indices = shapes + indices_of(keys)[:, None]
        corners = grid.to_world(indices.reshape(-1, 3)).reshape(indices.shape)
        areas = areas_of(corners) if grid.ndim == 3 else lengths_of(corners[:, 1] - corners[:, 0])
        if cells.known_shares is not None:
            areas *= np.repeat(cells.known_shares, counts)
        self.elements = Elements(keys, shapes.mean(axis=1), areas)
        self._samples = corners.mean(axis=1)
        if len(keys):
            order, self._nodes = build_tree(keys, grid.spacing, LEAF_TRIANGLES)
            self._triangles = np.ascontiguousarray(corners[order][:, [0, 1, -1]])
            self._boxes = node_boxes(np.hstack([self._triangles.min(axis=1), self._triangles.max(axis=1)]), self._nodes)

    def distances_to(self, other: Self, jobs: int) -> Floats:
        if not len(other._samples):
            return np.full(len(self._samples), np.inf)

        def search(samples: Floats) -> Floats:
            return triangle_distances(samples, other._triangles, other._nodes, other._boxes)

        return np.concatenate(map_in_threads(search, np.array_split(self._samples, jobs), jobs)).round(DECIMALS)
