"""Whether a label lies all round an image, as a background does.

The background is 0, or black, or what a picture marks as transparent. `--background` names another value, or a colour
such as `#ffffff`. Then 0 is a label like any other, also as a channel.

References are refused if, in most of them, one other value fills 97% of the border along two axes. So are predictions
and arrays in which white or a colour does. If that value really is a structure, pass `--background reference=0`.
"""

from collections.abc import Sequence
from math import prod

from segscore.masks.grid import Grid, as_index
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Structure

MIN_FILLED_SHARE = 0.97  # of a face
MIN_AXIS_VOXELS = 12  # in a smaller image, nearly every voxel is on the border


def structure_on_border(structures: Sequence[Structure], grid: Grid) -> Structure | None:
    """The one that fills both faces of two axes. Across the third, as at a stack's ends, structures may be cut."""
    for structure in structures:
        runs = structure.mask.runs
        # Such a structure starts in the first row, and is large. That is quick to see, and rules out nearly all.
        is_candidate = len(runs) and runs[0, 0] < grid.shape[2] and structure.mask.count >= _least_count(grid)
        if is_candidate and len(runs) >= least_border_runs(grid) and _filled_axes(structure.mask, grid) >= 2:
            return structure
    return None


def least_border_runs(grid: Grid) -> float:
    """One of the two axes is not that of the rows, so one of the faces crosses all rows."""
    return MIN_FILLED_SHARE * grid.shape[1]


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
