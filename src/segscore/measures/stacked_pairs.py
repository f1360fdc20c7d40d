"""One structure in all cases of a stack. Its pairs are counted together, and flat ones are measured together."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from msgspec.structs import replace

from segscore.base.lazy import lazy
from segscore.kernels.keys import SLICE
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.masks.stack import Stack
from segscore.measures.pair import Pair, Scene, Sizes, status_of
from segscore.protocol.convention import Convention
from segscore.surfaces.distances import Directed, Elements, SurfaceDistances
from segscore.surfaces.measure import measure


class StackedPair(Pair):
    """One case of a pair whose masks are stacks on a regular grid. It serves the metrics that declare `made_of`.

    Its sizes are given, and its own masks are cut out only if something asks for them.
    """

    def __init__(self, whole: Pair, stack: Stack, case: int, grid: Grid, counts: Sequence[int]) -> None:
        self._whole, self._stack, self.case, self.grid = whole, stack, case, grid
        self.match, self.convention, self.tolerance = whole.match, whole.convention, whole.tolerance
        self.sizes, self.shared_count = Sizes._make(counts), counts[2]
        self.status = status_of(counts[0] > 0, counts[1] > 0)

    @lazy
    def reference(self) -> Mask:
        return self._stack.case_of(self._whole.reference, self.case)

    @lazy
    def prediction(self) -> Mask:
        return self._stack.case_of(self._whole.prediction, self.case)

    @lazy
    def scene(self) -> Scene:
        return self._whole.scene.derived(_unknown_alone, self._stack, self.case, self.grid)

    def forget_surfaces(self) -> None:
        """Those of a whole batch of noise would not fit in memory."""
        for name in ("reference", "prediction", "distances"):
            vars(self).pop(name, None)


def _unknown_alone(scene: Scene, stack: Stack, case: int, grid: Grid) -> Scene:
    unknown = stack.case_of(scene.unknown, case) if scene.unknown else None
    return Scene(grid, (), grid, unknown=unknown or None)


def pairs_of(whole: Pair, stack: Stack, grids: Sequence[Grid], *, with_absent: bool) -> list[StackedPair]:
    """`grids` are by case."""
    return [
        StackedPair(whole, stack, case, grids[case], counts)
        for case, counts in enumerate(stack.voxel_counts(whole.reference, whole.prediction).tolist())
        if with_absent or counts[0] or counts[1]
    ]


def search_groups(pairs: Sequence[StackedPair], stack: Stack, convention: Convention) -> list[list[StackedPair]]:
    """One structure's pairs share a search if they are flat, on one grid, and have the same surface in any slice."""
    is_on_lattice = convention.surface in ("voxel", "surfel") and convention.means == "surface"
    if not (stack.case_shape[0] == 1 and is_on_lattice and convention.border == "closed"):
        return [[pair] for pair in pairs]
    by_grid: dict[Grid, list[StackedPair]] = {}
    for pair in pairs:
        by_grid.setdefault(pair.grid, []).append(pair)
    return list(by_grid.values())


def measure_group(whole: Pair, stack: Stack, pairs: Sequence[StackedPair], jobs: int) -> None:
    """Give these pairs their distances, from one search."""
    first = pairs[0]
    if len(pairs) == 1:
        unknown = first.scene.unknown
        first.distances = measure(first.reference, first.prediction, first.grid, first.convention, unknown, jobs)
        return
    chosen = np.zeros(stack.case_count, bool)
    chosen[[pair.case for pair in pairs]] = True
    reference, prediction = stack.in_cases(whole.reference, chosen), stack.in_cases(whole.prediction, chosen)
    apart = _with_slices_apart(first.grid)
    both = measure(reference, prediction, apart, whole.convention, whole.scene.unknown, jobs)
    sides = both.reference_to_prediction, both.prediction_to_reference
    for side in sides:  # only where the other mask has no surface does a search end in another case
        side.distances[side.distances >= apart.spacing[0]] = np.inf
    forward, backward = (_by_case(side, pairs, stack) for side in sides)
    for pair, there, back in zip(pairs, forward, backward, strict=True):
        pair.distances = SurfaceDistances(there, back, whole.convention)


@lru_cache(maxsize=64)
def _with_slices_apart(grid: Grid) -> Grid:
    """The flat grid, with its slices farther from each other than any two points within one."""
    affine = grid.affine.copy()
    affine[:3, 0] *= (grid.diagonal + 2 * max(grid.spacing[1:])) / grid.spacing[0]
    return replace(grid, affine=affine)


def _by_case(side: Directed, pairs: Sequence[StackedPair], stack: Stack) -> list[Directed]:
    keys, offsets, weights = side.elements.keys, side.elements.offsets, side.elements.weights
    # An element may lie before its case's first voxel, but not by half a slice.
    bounds = keys.searchsorted(np.arange(stack.case_count + 1) * SLICE - SLICE // 2).tolist()
    parts = []
    for pair in pairs:
        own = slice(bounds[pair.case], bounds[pair.case + 1])
        elements = Elements(keys[own], offsets, None if weights is None else weights[own])
        parts.append(Directed(elements, side.distances[own], pair.grid))
    return parts
