"""Exact nearest-neighbour distances between sets of lattice points."""

from functools import lru_cache
from math import ceil, inf
from threading import Lock

import numpy as np

from segscore.base.lazy import lazy
from segscore.base.types import Floats, Ints
from segscore.kernels.far import lower_squares, strip_tree
from segscore.kernels.keys import slice_of
from segscore.kernels.near import REACH_COLUMNS, STEPS_AT_ONCE, near_distances
from segscore.kernels.tree import Spacing
from segscore.masks.slabs import Slab, nearest_first, slabs_of

StripTree = tuple[Floats, Ints, Floats]

# Tuned on abdominal and tumour masks. It changes the time, never the answer.
NEAR_STEPS = 48
# These bound the memory of the trees, and do not change the answer either.
SLAB_POINTS = 1 << 20
KEPT_TREES = 3


class LatticePoints:
    """Sorted voxel keys that can be searched. There is at least one."""

    def __init__(self, keys: Ints, spacing: Spacing) -> None:
        self.keys = keys
        self.spacing = spacing
        self._trees: dict[Slab, StripTree] = {}  # in the order of their last use
        self._tree_lock = Lock()

    def distances_from(self, queries: Ints) -> Floats:
        """The distance from each of the sorted keys to the nearest of these points."""
        if not len(queries):
            return np.empty(0)
        lowest, highest = min(queries.item(0), self.keys.item(0)), max(queries.item(-1), self.keys.item(-1))
        steps = _near_steps(self.spacing, is_flat=slice_of(lowest) == slice_of(highest))
        distances, far = near_distances(queries, self.keys, *steps)
        if len(far):
            distances[far] = self._far_distances(queries[far])
        return distances

    def _far_distances(self, queries: Ints) -> Floats:
        """The slabs are searched from the nearest on, until no farther one can hold a nearer point."""
        squares, largest_square = np.full(len(queries), inf), inf
        for gap_slices, slab in nearest_first(self._slabs, slice_of(queries.item(0)), slice_of(queries.item(-1))):
            gap = gap_slices * self.spacing[0]
            if gap * gap > largest_square:
                break
            largest_square = lower_squares(queries, *self._tree_of(slab), self.spacing, squares)
        distances: Floats = np.sqrt(squares)
        return distances

    @lazy
    def _slabs(self) -> list[Slab]:
        return slabs_of(self.keys, SLAB_POINTS)

    def _tree_of(self, slab: Slab) -> StripTree:
        """A tree takes up to seven times the memory of its keys, so only the last few are kept."""
        with self._tree_lock:
            found = self._trees.pop(slab, None)
            if found is None:
                found = strip_tree(self.keys[slab.first : slab.stop], self.spacing)
            self._trees[slab] = found
            if len(self._trees) > KEPT_TREES:
                del self._trees[next(iter(self._trees))]
            return found


@lru_cache(maxsize=64)
def _near_steps(spacing: Spacing, is_flat: bool) -> tuple[Ints, Floats, Floats]:
    """Within one slice, all steps go to rows, and so reach farther."""
    steps = np.indices((1 if is_flat else NEAR_STEPS + 1, NEAR_STEPS + 1)).reshape(2, -1).T
    squares = (steps[:, 0] * spacing[0]) ** 2 + (steps[:, 1] * spacing[1]) ** 2
    gap_squares = (np.arange(65) * spacing[2]) ** 2
    order = np.argsort(squares, kind="stable")
    radius_square = min(squares[order[NEAR_STEPS]], gap_squares[REACH_COLUMNS + 1])
    gap_squares[REACH_COLUMNS + 1 :] = np.inf
    # The steps that fill up the last group may lead beyond the radius.
    taken = order[: ceil(np.count_nonzero(squares < radius_square) / STEPS_AT_ONCE) * STEPS_AT_ONCE]
    return np.ascontiguousarray(steps[taken]), np.append(squares[taken], radius_square), gap_squares
