"""A mask's contours, slice by slice, and how much of them another mask lacks."""

import numpy as np

from segscore.base.lazy import lazy
from segscore.base.types import Bools, Floats, Ints
from segscore.kernels.keys import ROW
from segscore.kernels.outline_lengths import OUTWARD, side_lengths
from segscore.kernels.tree import Spacing
from segscore.masks.grid import HEADER_ROUNDING
from segscore.masks.mask import Mask
from segscore.measures.slicing import axis_first
from segscore.surfaces.lattice_points import LatticePoints

_OUTWARD = np.array(OUTWARD)


class Outlines:
    """The contours of a mask in the slices across one storage axis, as the midpoints of pixel sides."""

    def __init__(self, mask: Mask, axis: int, spacing: Spacing, unknown: Mask | None) -> None:
        order = axis_first(axis)
        mask = mask.reoriented(order)
        self._pixel_size = spacing[order[1]], spacing[order[2]]
        above, below = ((mask - Mask(mask.runs - step)).keys() for step in (-ROW, ROW))
        pixels = [above, mask.runs[:, 1] - 1, below, mask.runs[:, 0]]
        sides = np.repeat(np.arange(4), [len(keys) for keys in pixels])
        midpoints = 2 * np.concatenate(pixels) + _OUTWARD[sides]
        rising = np.argsort(midpoints, kind="stable")
        self._midpoints, self._sides = midpoints[rising], sides[rising]
        # Where the mask meets voxels that are not scored, nobody drew a contour.
        self._drawn: Bools | slice = slice(None)
        if unknown:
            self._drawn = ~unknown.reoriented(order).contains((self._midpoints + _OUTWARD[self._sides]) // 2)
        self.points: Ints = self._midpoints[self._drawn]

    @lazy
    def lengths(self) -> Floats:
        """What each of the points stands for."""
        return side_lengths(self._midpoints, self._sides, *self._pixel_size)[self._drawn]

    @property
    def length(self) -> float:
        return float(self.lengths.sum())

    def length_beyond(self, other: "Outlines", tolerance: float) -> float:
        """The length that is farther than the tolerance from the other's contours in the same slice."""
        if not len(other.points):
            return self.length
        height, width = self._pixel_size
        out_of_reach = tolerance + 16 * max(height, width)  # keeps the search within each slice
        targets = LatticePoints(other.points, (out_of_reach, height / 2, width / 2))
        return float(self.lengths[targets.distances_from(self.points) > tolerance * HEADER_ROUNDING].sum())
