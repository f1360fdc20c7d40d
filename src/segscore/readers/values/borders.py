"""Whether a label lies all round an image, as a background does."""

from collections.abc import Sequence
from math import prod

import numpy as np

from segscore.base.types import Bools, Ints
from segscore.masks.grid import Grid, as_index
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Structure

MIN_FILLED_SHARE = 0.97  # of a face
MIN_AXIS_VOXELS = 12  # in a smaller image, nearly every voxel is on the border


def structure_on_border(structures: Sequence[Structure], grid: Grid) -> Structure | None:
    """The one that fills both faces of two axes. Across the third, as at a stack's ends, structures may be cut."""
    for structure in structures:
        mask = structure.mask
        # Such a structure starts in the first row, and is large. That is quick to see, and rules out nearly all.
        is_candidate = mask and mask.runs[0, 0] < grid.shape[2] and mask.count >= _least_count(grid)
        if is_candidate and spans_two_axes(np.subtract(*mask.box[::-1]), grid) and _filled_axes(mask, grid) >= 2:
            return structure
    return None


def spans_two_axes(extents: Ints, grid: Grid) -> Bools:
    """Whether a bounding box is large enough for such a structure. The last axis of `extents` holds its size."""
    spanned = extents >= np.maximum(grid.shape, MIN_AXIS_VOXELS)
    return np.asarray(spanned.sum(-1) >= 2)


def _least_count(grid: Grid) -> int:
    """Three of the smallest faces: four, less their shared edges and the voxels that they may lack."""
    return 3 * prod(grid.shape) // max(grid.shape)


def _filled_axes(mask: Mask, grid: Grid) -> int:
    count = 0
    for axis, length in enumerate(grid.shape):
        if length >= MIN_AXIS_VOXELS:
            faces = (_face(grid, axis, 0), _face(grid, axis, length - 1))
            count += all(mask.contains(face.keys()).mean() >= MIN_FILLED_SHARE for face in faces)
    return count


def _face(grid: Grid, axis: int, index: int) -> Mask:
    low, high = map(list, grid.box)
    low[axis], high[axis] = index, index + 1
    return Mask.filling((as_index(low), as_index(high)))
