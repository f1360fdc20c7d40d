"""Surfaces whose elements all lie on one lattice, so that distances run from point to point."""

from math import ceil
from typing import Self

import numpy as np

from segscore.base.errors import InputError
from segscore.base.threads import map_in_threads
from segscore.base.types import Floats, Ints
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.surfaces.distances import Elements
from segscore.surfaces.search_points import Points, nearest_from_outside
from segscore.surfaces.surface import Surface

MAX_FILLED_VOXELS = 300_000_000  # 16 bytes each
QUERIES_AT_ONCE = 1 << 19  # in all threads together; a far one takes about 100 bytes while it is searched


class LatticeSurface(Surface):
    """Distances start at `elements`, and end at the other surface's `targets`."""

    def __init__(self, elements: Elements, targets: Points) -> None:
        self.elements, self._targets = elements, targets

    def distances_to(self, other: Self, jobs: int) -> Floats:
        return other._distances_from(self.elements.keys, jobs)

    def _distances_from(self, queries: Ints, jobs: int) -> Floats:
        if not len(self._targets.keys):
            return np.full(len(queries), np.inf)
        batch_count = jobs * ceil(len(queries) / QUERIES_AT_ONCE)
        if batch_count <= 1:
            return self._targets.distances_from(queries)
        distances = np.empty(len(queries))

        def search(batch: int) -> None:
            own = slice(len(queries) * batch // batch_count, len(queries) * (batch + 1) // batch_count)
            distances[own] = self._targets.distances_from(queries[own])

        map_in_threads(search, range(batch_count), jobs)
        return distances


class FilledSurface(LatticeSurface):
    """Every voxel of a mask. Those inside the other mask are at distance 0."""

    def __init__(self, mask: Mask, grid: Grid) -> None:
        if mask.count > MAX_FILLED_VOXELS:
            raise InputError(
                f"A mask has {mask.count:,} voxels, and distances from every voxel (simpleitk, pymia) are limited to "
                f"{MAX_FILLED_VOXELS:,}. Use another convention."
            )
        super().__init__(Elements(mask.keys()), nearest_from_outside(mask, grid))
        self._runs = mask.runs  # not the mask, which keeps this surface: a cycle would outlive the case

    def distances_to(self, other: Self, jobs: int) -> Floats:
        outside = (Mask(self._runs) - Mask(other._runs)).keys()
        distances = np.zeros(len(self.elements.keys))
        distances[np.searchsorted(self.elements.keys, outside)] = other._distances_from(outside, jobs)
        return distances
