"""A mask's contours, slice by slice, and how much of them another mask lacks.

A contour is the chain of pixel sides between inside and outside. Their midpoints lie on a lattice of half
voxels, on which a voxel's key is twice its usual one.
"""

import numpy as np

from segscore.base.lazy import lazy
from segscore.base.types import Bools, Floats, Ints
from segscore.kernels.keys import ROW
from segscore.masks.mask import Mask
from segscore.surfaces.distances import HEADER_ROUNDING
from segscore.surfaces.search import LatticePoints, Spacing

# A pixel's four sides in the order of a walk round it: the side's outward step, and the walk's step along it.
_OUTWARD = np.array([-ROW, 1, ROW, -1])
_ONWARD = np.array([1, ROW, -1, -ROW])


class Outlines:
    """The contours of a mask in the slices across one storage axis."""

    def __init__(self, mask: Mask, axis: int, spacing: Spacing, unknown: Mask | None) -> None:
        order = [axis, *(other for other in range(3) if other != axis)]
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
        """Each side's length along the contour's local direction. A staircase would be 27% too long on a circle."""
        following = self._following()
        preceding = np.empty_like(following)
        preceding[following] = np.arange(len(following))
        height, width = self._pixel_size
        own = np.array([0, height, 0, -height])[self._sides], np.array([width, 0, -width, 0])[self._sides]
        tangent = own
        for _ in range(2):
            rows, columns = (part + part[following] + part[preceding] for part in tangent)
            tangent = rows, columns
        along = own[0] * tangent[0] + own[1] * tangent[1]
        lengths: Floats = along / np.sqrt(tangent[0] ** 2 + tangent[1] ** 2)
        return lengths[self._drawn]

    def _following(self) -> Ints:
        """The next side of the walk: round the same pixel if it can, else straight on, else turning away."""
        midpoints, outward, onward = self._midpoints, _OUTWARD[self._sides], _ONWARD[self._sides]
        following, open_ends = np.empty_like(midpoints), np.arange(len(midpoints))
        for step in (onward - outward, 2 * onward, onward + outward):
            wanted = midpoints[open_ends] + step[open_ends]
            following[open_ends] = found = np.minimum(np.searchsorted(midpoints, wanted), len(midpoints) - 1)
            open_ends = open_ends[midpoints[found] != wanted]
        return following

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
