"""A grid turned the way that radiologists look at it."""

from itertools import permutations

import numpy as np
from msgspec.structs import replace

from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.masks.resample import covering_box, resampled

# The display's axes run to the feet, to the back and to the patient's left. Every plane is then drawn with
# the first of its two axes down the screen and the second across it.
_DOWN_BACK_LEFT = np.array([[0, 0, -1], [0, -1, 0], [-1, 0, 0]])
_PLANES = ("Axial", "Coronal", "Sagittal")
_ENDS = ("SI", "AP", "RL")


class Display:
    """The same voxels as a grid's, with the axes swapped and flipped.

    Only a sheared or uneven grid is resampled, because it cannot be drawn to scale as it is.
    """

    def __init__(self, stored: Grid) -> None:
        self._stored = stored
        self.irregularity = stored.irregularity_text
        if not stored.is_regular:
            squared = stored.squared()
            stored = squared.with_box(covering_box(stored.box, stored, squared))
        if stored.placed:
            cosines = _DOWN_BACK_LEFT @ stored.directions
            nearest = max(permutations(range(3)), key=lambda axes: np.abs(cosines[range(3), axes]).sum())
            # One slice stays first, which is how the other layers know that an image is 2D.
            anatomical = sorted(range(3), key=lambda axis: stored.ndim == 3 or nearest[axis] > 0)
            self._order = tuple(nearest[axis] for axis in anatomical)
            self._signs = tuple(1 if cosines[axis, nearest[axis]] > 0 else -1 for axis in anatomical)
            self.planes = [_PLANES[axis] for axis in anatomical]
            self.ends = [_ENDS[axis] for axis in anatomical]  # the side of the patient at each end of each axis
        else:
            self._order = tuple(sorted(range(3), key=lambda axis: axis != stored.axial_axis))
            self._signs = (1, 1, 1)
            self.planes = [
                f"Axis {stored.array_axes.index(axis)}" if stored.ndim == 3 else "Image" for axis in self._order
            ]
            self.ends = ["", "", ""]
        turned = stored.transposed(self._order)
        self._offset = tuple((size - 1) * (sign < 0) for size, sign in zip(turned.shape, self._signs, strict=True))
        flip = np.diag([*self._signs, 1.0])
        flip[:3, 3] = self._offset
        self.grid = replace(turned, affine=turned.affine @ flip)

    def mask(self, stored: Mask) -> Mask:
        """Always a new mask, so that the surfaces and meshes kept on it are freed with its view."""
        if not self._stored.is_regular:
            return Mask(resampled(stored, self._stored, self.grid).runs)
        return Mask(stored.reoriented(self._order, self._signs).shifted(self._offset).runs)
