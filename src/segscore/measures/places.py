"""Saying where a voxel is: coordinates, anatomical direction, region and neighbours."""

from math import floor, inf

import numpy as np

from segscore.base.organs.roles import is_helper
from segscore.base.types import Floats, Row
from segscore.kernels.extent import box_levels, index_sums, nearest_voxel
from segscore.kernels.keys import index_of, key_of
from segscore.kernels.ties import level_of
from segscore.masks.grid import HEADER_ROUNDING, Grid
from segscore.masks.mask import Mask
from segscore.masks.pose import Pose
from segscore.measures.pair import Match, Pair, Scene
from segscore.measures.placed_voxels import nearest_placed_voxel, placed_centroid

POSITION_COLUMNS = ("x_mm", "y_mm", "z_mm")
# In the order that they are spoken: RAS axis, and its two ends.
_DIRECTIONS = ((2, "inferior", "superior"), (1, "posterior", "anterior"), (0, "left", "right"))
_MIN_DIRECTION_SHARE = 0.5
_LEAST_STEP_MM = 1e-9  # above what rounding leaves of no step


def position_cells(grid: Grid, index: tuple[float, ...]) -> Row:
    return dict(zip(POSITION_COLUMNS, grid.position_of(index), strict=True))


def centroid(mask: Mask, grid: Grid) -> tuple[float, ...]:
    if grid.is_uneven:
        return placed_centroid(mask, grid)
    return tuple(total / mask.count for total in index_sums(mask.runs))


def central_voxel(mask: Mask, grid: Grid, pose: Pose) -> tuple[int, int, int]:
    """The mask's voxel nearest to its centroid, which a curved mask does not contain. The pose settles ties."""
    centre = zip(centroid(mask, grid), pose.inverse.signs, strict=True)
    key = key_of([sign * floor(sign * at + 0.5) for at, sign in centre])
    return index_of(nearest_of(mask, key, grid, inf, pose)[1])


def nearest_of(mask: Mask, key: int, grid: Grid, within: float, pose: Pose) -> tuple[float, int]:
    """The distance to a mask's voxel nearest to `key`, and that voxel; (within, key) if none is nearer."""
    if grid.is_regular:
        return nearest_voxel(mask.runs, key, grid.spacing, within, pose.key_steps)
    return nearest_placed_voxel(mask, key, grid, within, pose)


def distance_to(mask: Mask, key: int, grid: Grid, within: float = inf) -> float:
    """From a voxel to the nearest of a mask; `within` if none is nearer than that."""
    return nearest_of(mask, key, grid, within, grid.upright)[0]


def direction_words(grid: Grid, start: tuple[float, ...], end: tuple[float, ...]) -> str:
    """Such as `posterior-left`. Empty where the grid has no orientation."""
    step = [to - at for at, to in zip(grid.position_of(start), grid.position_of(end), strict=True)]
    least = _MIN_DIRECTION_SHARE * max(map(abs, step)) / HEADER_ROUNDING
    if not grid.placed or least < _LEAST_STEP_MM:
        return ""
    return "-".join(ends[step[axis] > 0] for axis, *ends in _DIRECTIONS if abs(step[axis]) >= least)


def _is_landmark(match: Match) -> bool:
    return bool(match.reference) and not is_helper(match.name)


def _anatomy_boxes(scene: Scene) -> Floats:
    nowhere = np.full((2, 3), inf)
    boxes = [match.reference.box if _is_landmark(match) else nowhere for match in scene.anatomy]
    return np.array(boxes, float)


def nearest_structure(pair: Pair, key: int) -> tuple[str, float]:
    """The nearest other structure of the reference, and its distance.

    One that holds this one is not another, and a planning aid such as a ring or the couch tells nobody where to look.
    """
    scene, name, least = pair.scene, "", inf
    if not scene.anatomy:
        return name, least
    levels, least_level = box_levels(scene.derived(_anatomy_boxes), key, scene.grid.spacing), inf
    if not scene.grid.is_regular:  # a box of indices bounds no distance there
        levels = np.zeros(len(levels))
    for candidate in levels.argsort(kind="stable").tolist():
        if levels[candidate] >= least_level:
            break
        other = scene.anatomy[candidate]
        if other.name != pair.match.name and _is_landmark(other):
            distance = distance_to(other.reference, key, scene.grid, within=least)
            if distance < least and not pair.derived(_lies_mostly_in, other.reference):
                name, least, least_level = other.name, distance, level_of(distance)
    return name, least


def _lies_mostly_in(pair: Pair, other: Mask) -> bool:
    mask = pair.reference
    return 2 * other.count > mask.count and 2 * mask.shared_count(other) > mask.count


def region_at(scene: Scene, key: int) -> str:
    """The region that holds a voxel or is nearest to it; on a tie the first."""
    levels = {name: level_of(distance_to(mask, key, scene.grid)) for name, mask in scene.regions.items()}
    return min(levels, key=levels.__getitem__, default="")
