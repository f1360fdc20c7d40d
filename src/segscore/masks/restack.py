"""Moving the planes of a file that leaves out empty slices onto slices that are better known. No voxel moves.

A SEG and a structure set list only the planes on which something is drawn. The first of these that is at hand says
which slices lie between and beside them:

1. The scan: `--image`, or the series that the file refers to, if that is in the same folder, a subfolder or a folder
   next to it.
2. The other mask's slices, if every plane lies on one of them and none is left as an empty stripe.
3. The planes of both masks. Gaps that repeat are the slice spacing. A lone gap holds empty slices if finer slices would
   fill it exactly, or if it is over 12 mm.

A SEG's `SpacingBetweenSlices` and `SliceThickness` count only where its frames show no spacing. So a SEG that is drawn
on every second slice needs its scan, unless it lists the scan's images in order, as highdicom's do. If a SEG's header
and frames agree on thicker slices than its scan has, it keeps them.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from segscore.base.types import Floats, Ints
from segscore.kernels.keys import index_of, keys_of
from segscore.masks.grid import MAX_CORNER_SHIFT_VOXELS, DrawnPlanes, Grid, as_index, box_corners
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Segmentation
from segscore.masks.stacking import (
    EXACT_STEP_VOXELS,
    SAME_PLANE_MM,
    WIDER,
    alike,
    distinct_heights,
    inferred_stack,
    neighbouring_planes,
)
from segscore.masks.uneven import UnevenSlices


class Restacking(NamedTuple):
    grid: Grid
    old_slices: Ints  # rising
    offsets: Ints  # (n, 3): what is added to the indices on each of them

    def applied_to(self, side: Segmentation) -> Segmentation:
        """Resampling may have put voxels between the drawn planes. Such a side keeps its slices."""
        used = (index_of(structure.mask.runs[:, 0])[0] for structure in side.structures)
        is_on_planes = all(np.isin(slices, self.old_slices).all() for slices in used)
        return side.moved(self.grid, self._moved) if is_on_planes else side

    def _moved(self, mask: Mask) -> Mask:
        slices = np.searchsorted(self.old_slices, index_of(mask.runs[:, 0])[0])
        return Mask(mask.runs + keys_of(self.offsets)[slices, None])


def on_slices_of_scan(side: Segmentation, scan: Grid) -> Segmentation:
    """The scan decides which slices exist, if the side's planes lie on them."""
    planes = side.grid.drawn_planes
    restacking = _restacking(side.grid, scan)
    if planes is None or restacking is None or _has_thick_slices_of_its_own(planes, scan):
        return side
    return restacking._replace(grid=replace(restacking.grid, drawn_planes=None)).applied_to(side)


def on_shared_slices(sides: list[Segmentation]) -> list[Segmentation]:
    """Sides whose slices are inferred take those of one that has them all, or else infer them together."""
    if not any(side.grid.drawn_planes for side in sides):
        return sides
    target = next((side.grid for side in sides if not side.grid.drawn_planes), sides[0].grid)
    for side in sides:
        if side.grid.drawn_planes and side.grid is not target:
            target = with_planes(target, side.grid.drawn_planes, side.grid)
    return [_borrowing(side, target) for side in sides]


def on_one_stack(parts: list[Segmentation]) -> list[Segmentation]:
    """The files of one case, one per structure, share their slices unless a header says otherwise."""
    grids = sorted((part.grid for part in parts), key=lambda grid: grid.shape[0], reverse=True)
    if (first := grids[0].drawn_planes) is None:
        return parts
    turned = [planes for grid in grids if (planes := _along(first.normal, grid.drawn_planes, grid))]
    if len(turned) < len(parts):
        return parts
    target = _inferred_grid(grids[0], reduce(_united, turned), _stacking_direction(grids, first.normal))
    restackings = [found for part in parts if (found := _restacking(part.grid, target))]
    if len(restackings) < len(parts) or any(_has_thick_slices_of_its_own(planes, target) for planes in turned):
        return parts
    return [restacking.applied_to(part) for restacking, part in zip(restackings, parts, strict=True)]


def _stacking_direction(grids: list[Grid], normal: Floats) -> Floats:
    """That of a grid with several planes. Files of one plane each show a tilt only together."""
    for grid in grids:
        if grid.drawn_planes and len(grid.drawn_planes.heights) > 1:
            return grid.affine[:3, 0]
    origins = np.array([grid.affine[:3, 3] for grid in grids])
    heights, sideways = origins @ normal, grids[0].to_indices(origins)[:, 1:]
    if np.ptp(heights) <= SAME_PLANE_MM or np.abs(sideways - np.rint(sideways)).max() <= EXACT_STEP_VOXELS:
        return grids[0].affine[:3, 0]
    return np.asarray(origins[heights.argmax()] - origins[heights.argmin()], float)


def with_planes(grid: Grid, planes: DrawnPlanes, their_grid: Grid | None = None) -> Grid:
    """An inferred grid, inferred again with further planes if it has no slices for them. Else the grid itself."""
    own = grid.drawn_planes
    if own is None or grid.axis_across(own.normal) != 0:
        return grid
    if (theirs := _along(own.normal, planes, their_grid or grid)) is None:
        return grid
    united = _united(*(replace(each, known_steps_mm=_steps_shown(each)) for each in (own, theirs)))
    # One plane does not show in which direction a tilted stack goes on.
    lender = grid if len(own.heights) > 1 or their_grid is None or not their_grid.is_sheared else their_grid
    if lender is grid and not grid.is_uneven and holds_planes(grid, theirs):
        steps_mm = np.full(len(united.heights) - 1, abs(grid.affine[:3, 0] @ own.normal))
        return replace(grid, drawn_planes=replace(united, known_steps_mm=steps_mm))
    inferred = _inferred_grid(grid, united, lender.affine[:3, lender.axis_across(own.normal)])
    return inferred if holds_planes(inferred, own) and holds_planes(inferred, theirs) else grid


def _along(normal: Floats, planes: DrawnPlanes | None, near: Grid) -> DrawnPlanes | None:
    """The planes with their heights along another normal. None unless there are some, and they are parallel."""
    if planes is None or not len(planes.heights) or abs(cosine := float(normal @ planes.normal)) < 1 - 1e-5:
        return None
    # Far from the origin, a normal's rounding would move the heights. So they are taken where the planes are.
    at, rising = near.affine[:3, 3], slice(None, None, int(np.sign(cosine)))
    heights = (planes.heights - at @ planes.normal) * np.sign(cosine) + at @ normal
    known = None if planes.known_steps_mm is None else planes.known_steps_mm[rising]
    return replace(planes, normal=normal, heights=heights[rising], known_steps_mm=known)


def _inferred_grid(grid: Grid, planes: DrawnPlanes, direction: Floats) -> Grid:
    """The grid's pixels, on the slices that these planes show."""
    stack, per_height = inferred_stack(planes), direction / (direction @ planes.normal)
    affine = grid.affine.copy()
    affine[:3, 0] = per_height * stack.step_mm
    affine[:3, 3] += per_height * (planes.heights[0] - affine[:3, 3] @ planes.normal)
    count = int(stack.indices_at(planes.heights[-1:] - planes.heights[0])[0]) + 1
    shape = max(count, min(grid.shape[0], 2)), *grid.shape[1:]
    return replace(grid, shape=shape, affine=affine, uneven=stack.uneven, drawn_planes=planes)


def holds_planes(grid: Grid, planes: DrawnPlanes) -> bool:
    """Whether each plane lies on a slice, and no slice between neighbouring planes would be left as a stripe."""
    slices = _slices_of(grid, planes)
    is_on_slices = np.abs(slices - np.rint(slices)).max() <= MAX_CORNER_SHIFT_VOXELS
    return bool(is_on_slices) and not leaves_stripes(grid, planes)


def leaves_stripes(grid: Grid, planes: DrawnPlanes) -> bool:
    return bool((np.abs(np.diff(_slices_of(grid, planes)))[neighbouring_planes(planes)] > WIDER).any())


def slices_at(grid: Grid, normal: Floats, heights: Floats) -> Floats:
    """The fractional indices of planes at these heights, on the axis that runs across them."""
    axis, origin = grid.axis_across(normal), grid.affine[:3, 3]
    steps = (heights - origin @ normal) / (grid.affine[:3, axis] @ normal)
    return grid.uneven.index_at(steps) if grid.uneven and grid.uneven.axis == axis else np.asarray(steps, float)


def _slices_of(grid: Grid, planes: DrawnPlanes) -> Floats:
    return slices_at(grid, planes.normal, planes.heights)


def _steps_shown(planes: DrawnPlanes) -> Floats:
    """For each gap, the step that the file proves or its planes show; else NaN."""
    known = np.nan if planes.known_steps_mm is None else planes.known_steps_mm
    return np.where(neighbouring_planes(planes), np.diff(planes.heights), known)


def _united(first: DrawnPlanes, second: DrawnPlanes) -> DrawnPlanes:
    heights = distinct_heights(np.concatenate([first.heights, second.heights]))
    gaps = np.diff(heights)
    known = np.full(len(gaps), np.nan)
    for planes in (second, first):
        if planes.known_steps_mm is not None:
            holding = np.searchsorted(planes.heights, heights[:-1] + gaps / 2)
            steps = np.pad(planes.known_steps_mm, 1, constant_values=np.nan)[holding]
            known = np.where(alike(gaps / np.maximum(np.rint(gaps / steps), 1), steps), steps, known)
    return DrawnPlanes(first.normal, heights, first.stated_steps_mm or second.stated_steps_mm, known)


def _header_agrees(planes: DrawnPlanes) -> bool:
    """Whether every step that the header states is the one between the nearest two planes."""
    gaps, stated = np.diff(planes.heights), planes.stated_steps_mm
    return bool(len(gaps) and stated) and np.allclose(stated, gaps.min(), rtol=0.02, atol=SAME_PLANE_MM)


def _has_thick_slices_of_its_own(planes: DrawnPlanes, scan: Grid) -> bool:
    """A mask may have been made on a coarser grid than its scan."""
    return _header_agrees(planes) and bool(np.abs(np.diff(_slices_of(scan, planes))).min() > WIDER)


def _borrowing(side: Segmentation, target: Grid) -> Segmentation:
    planes = side.grid.drawn_planes
    if planes is None or side.grid is target or not holds_planes(target, planes):
        return side
    if _contradicts_header(target, planes):
        return side
    restacking = _restacking(side.grid, target)
    return side if restacking is None else restacking.applied_to(side)


def _contradicts_header(target: Grid, planes: DrawnPlanes) -> bool:
    """Planes without a neighbour have only their header to say how thick they are."""
    stated = planes.stated_steps_mm
    if target.is_uneven or not stated or (np.abs(np.diff(_slices_of(target, planes))) < WIDER).any():
        return False
    # On a tilted stack, a header may give the step along the normal or along the table.
    axis = target.axis_across(planes.normal)
    steps = abs(target.affine[:3, axis] @ planes.normal), target.spacing[axis]
    return not any(np.isclose(stated, step, rtol=0.02).any() for step in steps)


def _restacking(grid: Grid, target: Grid) -> Restacking | None:
    """The grid's own pixels on the target's slices. None if its planes do not lie on those."""
    planes = grid.drawn_planes
    if planes is None or not target.placed or grid.axis_across(planes.normal) != 0:
        return None
    axis = target.axis_across(planes.normal)
    if target.uneven and target.uneven.axis != axis:
        return None
    exact_slices = _slices_of(grid, planes)  # an inferred slice may miss its plane a little
    old_slices, firsts = np.unique(np.rint(exact_slices).astype(np.int64), return_index=True)
    corners = box_corners(((0, 0, 0), (1, *grid.shape[1:])))
    points = grid.to_world((corners + exact_slices[firsts, None, None] * np.array([1, 0, 0])).reshape(-1, 3))
    at = target.to_indices(points)[:, axis].reshape(len(old_slices), -1)
    if np.abs(at - np.rint(at[:, :1])).max() > MAX_CORNER_SHIFT_VOXELS:
        return None

    step, uneven = target.affine[:3, axis], target.uneven
    if uneven:
        uneven = UnevenSlices(0, uneven.places, uneven.first).starting_at(round(at[0, 0]))
    if step @ planes.normal * (grid.affine[:3, 0] @ planes.normal) < 0:
        step, uneven = -step, uneven and uneven.mirrored()
    drawn_planes = target.drawn_planes or planes
    if not (uneven or grid.uneven) and np.allclose(step, grid.affine[:3, 0], rtol=0, atol=1e-4 * grid.spacing[0]):
        # The inference was right, and its grid stays to the last bit.
        return Restacking(replace(grid, drawn_planes=drawn_planes), old_slices, np.zeros((len(old_slices), 3), int))
    affine = grid.affine.copy()
    affine[:3, 0], affine[:3, 3] = step, points[0]
    stacked = replace(grid, affine=affine, uneven=uneven, drawn_planes=drawn_planes)
    exact = stacked.to_indices(points[:: len(corners)])
    starts = np.rint(exact).astype(np.int64)
    if np.abs(exact - starts).max() > 2 * MAX_CORNER_SHIFT_VOXELS or not np.diff(starts[:, 0]).all():
        return None
    low, high = starts.min(axis=0), np.add(starts.max(axis=0), (1, *grid.shape[1:]))
    high[0] = max(high[0], low[0] + min(grid.shape[0], 2))
    offsets = starts - low - old_slices[:, None] * np.array([1, 0, 0])
    return Restacking(stacked.with_box((as_index(low), as_index(high))), old_slices, offsets)
