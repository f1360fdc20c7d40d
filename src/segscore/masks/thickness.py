"""The slab that a contour's plane stands for."""

import numpy as np

from segscore.base.types import Floats
from segscore.masks.grid import DrawnPlanes, Grid
from segscore.masks.restack import slices_at
from segscore.masks.stacking import SAME_PLANE_MM, slab_bounds


def slabs_at(heights: Floats, normal: Floats, grid: Grid, own_planes: DrawnPlanes | None) -> Floats:
    """(n, 2) bounds along the normal: halfway to the next slices of the grid, or of its own planes if it has any."""
    axis = grid.axis_across(normal)
    if own_planes is None:
        indices = np.rint(slices_at(grid, normal, heights))[:, None] + (-0.5, 0.5)
        return np.sort((grid.to_world(np.outer(indices, np.eye(3)[axis])) @ normal).reshape(-1, 2), axis=1)
    planes = own_planes.heights
    lone_step_mm = () if len(planes) > 1 else (grid.spacing[axis],)
    slabs = slab_bounds(DrawnPlanes(normal, planes, lone_step_mm))
    return slabs[np.searchsorted(planes, heights + SAME_PLANE_MM / 100, side="right") - 1]
