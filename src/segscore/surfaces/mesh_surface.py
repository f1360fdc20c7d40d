"""The marching-cubes surface: triangle centres weighted by area, measured to the nearest point of the other mesh."""

from collections.abc import Callable
from math import ceil, log10
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from segscore.base.lazy import lazy
from segscore.base.threads import map_in_threads
from segscore.base.types import Bools, Floats, Ints
from segscore.kernels.lanes import ROUGH_WIDTH
from segscore.kernels.mesh_cells import Queries, cell_origins, cell_tree, shared_cells, spread_weights
from segscore.kernels.tree import CHILD, STOP, Spacing, build_tree
from segscore.kernels.triangle_search import mesh_distances
from segscore.surfaces.cells import Cells
from segscore.surfaces.distances import Elements
from segscore.surfaces.mesh_shapes import LorensenAxes, MeshTables, mesh_tables
from segscore.surfaces.surface import Surface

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
        return self._tables.offsets.take(self._table_rows, axis=0)

    @lazy
    def _table_rows(self) -> NDArray[np.int32]:
        shifts = self._tables.shapes.sample_starts[self._cells.codes] - self.starts[:-1]
        return np.repeat(shifts.astype(np.int32), np.diff(self.starts)) + np.arange(self.starts[-1], dtype=np.int32)

    def __getitem__(self, chosen: Bools | Ints) -> Elements:
        """Without working out the offsets of all the others."""
        weights = None if self.weights is None else self.weights[chosen]
        return Elements(self.keys[chosen], self._tables.offsets[self._table_rows[chosen]], weights)


class MeshSurface(Surface):
    elements: _Samples

    def __init__(self, cells: Cells, ndim: int, spacing: Spacing, lorensen_axes: LorensenAxes) -> None:
        tables = mesh_tables(ndim, spacing, lorensen_axes)
        self.elements = _Samples(cells, tables)
        self._keys, self._codes, self._shapes, self._spacing = cells.keys, cells.codes, tables.shapes, spacing
        self._voxel_size = max(spacing[-ndim:])
        if len(cells.keys):
            self._order, self._nodes = build_tree(cells.keys, spacing, ROUGH_WIDTH)

    def _cell_tree(self) -> tuple[Any, ...]:
        """Not kept, since it takes more memory than all else of a surface and is quickly made."""
        origins = cell_origins(self._keys, self._order, self._spacing)
        return cell_tree(self._codes[self._order], origins, self._nodes, self._shapes.bounds, 1 / self._voxel_size)

    def distances_to(self, other: Self, jobs: int) -> Floats:
        starts = self.elements.starts
        if not (len(self._keys) and len(other._keys)):
            return np.full(starts[-1], np.inf)
        shared = shared_cells(self._keys, self._codes, other._keys, other._codes)
        queries = Queries(self._keys, self._codes, starts, shared, self._order, self._spacing)
        target = other._cell_tree()
        distances, steps = np.zeros(starts[-1]), steps_per_unit(self._voxel_size)

        def search(leaf_cuts: Ints) -> None:
            mesh_distances(tuple(queries), leaf_cuts, target, tuple(self._shapes), steps, distances)

        search_by_leaves(search, self._nodes, jobs)
        return distances


def steps_per_unit(voxel_size: float) -> float:
    return float(10.0 ** (DIGITS - ceil(log10(voxel_size))))


def search_by_leaves(search: Callable[[Ints], None], nodes: Ints, jobs: int) -> None:
    """Share a tree's leaves among threads. Each call gets the places in the tree's order between which its own lie."""
    cuts = np.append(nodes[nodes[:, CHILD] == 0, STOP], 0)
    cuts.sort()
    piece_count = jobs * PIECES_PER_THREAD if jobs > 1 else 1
    step = ceil(len(cuts) / piece_count)
    map_in_threads(search, [cuts[first : first + step + 1] for first in range(0, len(cuts), step)], jobs)
