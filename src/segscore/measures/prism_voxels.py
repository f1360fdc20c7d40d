"""Voxels that are made for one structure's prisms, at which its dose is read whatever the scan's pixels are."""

from math import ceil, sqrt

import numpy as np

from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.masks.prisms import LATTICE_AXES, Prisms

VOXELS = 200_000  # of a small structure
MAX_PIXEL_MM = 1.0  # of a large one


def fine_voxels(prisms: Prisms) -> tuple[Mask, Grid]:
    """The prisms must not be empty. The thinnest layer is a whole number of slices."""
    low, high = prisms.height_range
    thinnest_mm = float(np.diff(prisms.bounds).min())
    slice_mm = thinnest_mm / ceil(thinnest_mm / (prisms.volume_mm3 / VOXELS) ** (1 / 3))
    pixel_mm = max(min(sqrt(prisms.volume_mm3 / VOXELS / slice_mm), MAX_PIXEL_MM), prisms.least_step_mm)
    slices = np.arange(round((high - low) / slice_mm))
    mask, origin = prisms.on_lattice(pixel_mm, prisms.layers_at(low + (slices + 0.5) * slice_mm), slices)
    affine = np.eye(4)
    affine[:3, 0] = slice_mm * prisms.axes[2]
    affine[:3, 1:3] = (pixel_mm * LATTICE_AXES @ prisms.axes[:2]).T
    affine[:3, 3] = np.append(origin, low + slice_mm / 2) @ prisms.axes
    return mask, Grid((2, 2, 2), affine, (0, 1, 2))
