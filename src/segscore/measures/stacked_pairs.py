"""One structure in all cases of a stack. Its pairs are counted together, and flat ones are measured together."""

from collections.abc import Sequence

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

    def __init__(self, whole: Pair, stack: Stack, case: int, counts: Sequence[int]) -> None:
        self._whole, self._stack, self.case = whole, stack, case
        self.match, self.grid, self.protocol = whole.match, whole.grid, whole.protocol
        self.convention, self.tolerance = whole.convention, whole.tolerance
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
        return self._whole.scene.derived(_unknown_alone, self._stack, self.case)


def _unknown_alone(scene: Scene, stack: Stack, case: int) -> Scene:
    unknown = stack.case_of(scene.unknown, case) if scene.unknown else None
    return Scene(scene.grid, (), scene.reference_grid, unknown=unknown or None)


def pairs_of(whole: Pair, stack: Stack, *, with_absent: bool) -> list[StackedPair]:
    counts = stack.voxel_counts(whole.reference, whole.prediction).tolist()
    return [StackedPair(whole, stack, case, own) for case, own in enumerate(counts) if with_absent or own[0] or own[1]]


def can_measure_together(stack: Stack, convention: Convention) -> bool:
    """Whether no case's surface depends on the cases beside it, or on its place among them."""
    is_on_lattice = convention.surface in ("voxel", "surfel") and convention.means == "surface"
    return stack.case_count > 1 and stack.case_shape[0] == 1 and is_on_lattice and convention.border == "closed"


def measure_together(whole: Pair, stack: Stack, pairs: Sequence[StackedPair]) -> None:
    """Give these pairs their distances, from one search."""
    chosen = np.zeros(stack.case_count, bool)
    chosen[[pair.case for pair in pairs]] = True
    reference, prediction = stack.in_cases(whole.reference, chosen), stack.in_cases(whole.prediction, chosen)
    apart = _with_slices_apart(whole.grid)
    both = measure(reference, prediction, apart, whole.convention, whole.scene.unknown)
    sides = both.reference_to_prediction, both.prediction_to_reference
    for side in sides:  # only where the other mask has no surface does a search end in another case
        side.distances[side.distances >= apart.spacing[0]] = np.inf
    forward, backward = (_by_case(side, pairs, stack) for side in sides)
    for pair, there, back in zip(pairs, forward, backward, strict=True):
        pair.distances = SurfaceDistances(there, back, whole.convention)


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
