"""The marching-cubes surface: triangle centres weighted by area, measured to the nearest point of the other mesh."""

from math import ceil, log10
from typing import Self

import numpy as np

from segscore.base.lazy import lazy
from segscore.base.threads import map_in_threads
from segscore.base.types import Floats, Ints
from segscore.kernels.mesh_cells import CellTree, cell_tree, shared_cells, spread_weights
from segscore.kernels.tree import CHILD, STOP, Spacing
from segscore.kernels.triangle_search import mesh_distances
from segscore.surfaces.cells import Cells
from segscore.surfaces.distances import Elements
from segscore.surfaces.mesh_shapes import LorensenAxes, MeshTables, mesh_tables

PIECES_PER_THREAD = 4  # far cells cost more than near ones
# Distances are rounded to this many digits of a voxel, so that surfaces which coincide are exactly 0 apart.
DIGITS = 10


class _Samples(Elements):
    """Most metrics need only the weights, so positions are worked out on demand."""

    def __init__(self, cells: Cells, tables: MeshTables) -> None:
        self._cells, self._tables = cells, tables
        self.starts, self.weights = spread_weights(cells.codes, tables.shapes.sample_starts, tables.areas)
        if cells.known_shares is not None:
            self.weights *= np.repeat(cells.known_shares, np.diff(self.starts))

    @lazy
    def keys(self) -> Ints:
        return np.repeat(self._cells.keys, np.diff(self.starts))

    @lazy
    def offsets(self) -> Floats:
        shifts = self._tables.shapes.sample_starts[self._cells.codes] - self.starts[:-1]
        samples: Ints = np.repeat(shifts, np.diff(self.starts)) + np.arange(self.starts[-1])
        return self._tables.offsets.take(samples, axis=0)


class MeshSurface:
    def __init__(self, cells: Cells, ndim: int, spacing: Spacing, lorensen_axes: LorensenAxes) -> None:
        tables = mesh_tables(ndim, spacing, lorensen_axes)
        self.elements = _Samples(cells, tables)
        self._cells, self._shapes = cells, tables.shapes
        self._steps_per_unit = 10.0 ** (DIGITS - ceil(log10(max(spacing[-ndim:]))))
        self._tree = None
        if len(cells.keys):
            self._tree = CellTree(*cell_tree(cells.keys, cells.codes, spacing, tables.shapes.bounds))

    def distances_to(self, other: Self, jobs: int) -> Floats:
        queries, target, starts = self._tree, other._tree, self.elements.starts
        if queries is None or target is None:
            return np.full(starts[-1], np.inf)
        shared = shared_cells(self._cells.keys, self._cells.codes, other._cells.keys, other._cells.codes)
        distances = np.zeros(starts[-1])
        cuts = np.append(queries.nodes[queries.nodes[:, CHILD] == 0, STOP], 0)
        cuts.sort()

        def search(leaf_cuts: Ints) -> None:
            mesh_distances(
                query_fields=tuple(queries),
                leaf_cuts=leaf_cuts,
                skipped=shared,
                starts=starts,
                target_fields=tuple(target),
                shape_fields=tuple(self._shapes),
                steps_per_unit=self._steps_per_unit,
                distances=distances,
            )

        piece_count = jobs * PIECES_PER_THREAD if jobs > 1 else 1
        step = ceil(len(cuts) / piece_count)
        map_in_threads(search, [cuts[first : first + step + 1] for first in range(0, len(cuts), step)], jobs)
        return distances
