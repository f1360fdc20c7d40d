"""The scan beneath a view's contours.

A CT opens in the window for soft tissue, lung or bone, according to what the structure is made of. There are also
presets for vessels, liver and brain. A scan counts as CT if it has values below −900. Any other scan opens in a window
that is fitted to the structure's edge, and a colour photograph as it is. A photograph is turned as its EXIF data say,
unless only the unturned one has the masks' shape.

If the run had a dose, the slices show lines of equal dose, and the viewer gives the dose at the cursor.

The file holds only the part of a scan around each structure. It is stored as JPEG in 256 levels, which in a CT lie 2 to
5 HU apart in soft tissue, and is thinned out above 3 million voxels. That is not for diagnosis, and a head scan can
show a face. A dose has 256 levels too, and is thinned out above 1 million voxels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import affine_transform, map_coordinates

from segscore.base.errors import InputError
from segscore.base.types import Floats, Ints
from segscore.kernels.keys import indices_of
from segscore.masks.grid import Box, Grid, Index
from segscore.masks.segmentation import Volume
from segscore.report.viewer.view import View

WINDOW_SAMPLES = 20_000
AIR_HU = -900  # a scan with values below this is taken for a CT
LUNG_HU, BONE_HU = -400, 200  # a structure's median value beyond these chooses that window


class Window(NamedTuple):
    width: float
    level: float

    @staticmethod
    def between(black: float, white: float) -> "Window":
        return Window(float(white - black) or 1.0, float(black + white) / 2)


CT_WINDOWS = {
    "Soft tissue": Window(400, 40),
    "Lung": Window(1500, -600),
    "Bone": Window(1800, 400),
    "Vessels": Window(700, 200),
    "Liver": Window(150, 60),
    "Brain": Window(80, 40),
}


class Scan:
    """A scan in a view's voxel indices, with the windows in which it can be shown."""

    def __init__(self, channels: Sequence[Volume], view: View) -> None:
        """Raises InputError if the scan does not lie where the masks do."""
        self._channels, self._view = channels, view
        edge = view.union.outline(view.grid.ndim).indices()
        edge = edge[:: 1 + len(edge) // WINDOW_SAMPLES]
        reach = np.rint(4 * min(view.grid.spacing) / np.array(view.grid.spacing)) * np.eye(3)
        steps = reach[3 - view.grid.ndim :]
        near_edge = self._values_at((edge[:, None] + np.concatenate([steps, -steps])).reshape(-1, 3))
        if not len(near_edge):
            raise InputError("The scan does not cover this structure.")
        self.low, self.high = _range_of(channels)
        self.is_colour = len(channels) > 1
        self.is_ct = not self.is_colour and self.low < AIR_HU
        whole = {"Whole range": Window.between(self.low, self.high)}
        fitted = {"Fitted to the edge": _fitted_window(near_edge)}
        # The first is the one to start with.
        self.windows = whole | fitted if self.is_colour else fitted | whole
        if self.is_ct:
            first = self._ct_window_name()
            self.windows = {first: CT_WINDOWS[first]} | CT_WINDOWS | self.windows

    def _values_at(self, indices: Floats | Ints) -> NDArray[np.float32]:
        """Of those that the scan covers."""
        volume = self._channels[0]
        at = volume.grid.to_indices(self._view.grid.to_world(indices))
        seen: NDArray[np.float32] = map_coordinates(
            volume.values, at.T, np.float32, order=0, mode="grid-constant", cval=np.nan
        )
        return seen[np.isfinite(seen)]

    def _ct_window_name(self) -> str:
        """By what the structure itself is made of, so that a tumour in the lung is shown as soft tissue."""
        runs = (self._view.panels[0].reference or self._view.union).runs
        runs = runs[:: 1 + len(runs) // WINDOW_SAMPLES]
        inside = self._values_at(indices_of((runs[:, 0] + runs[:, 1] - 1) // 2))
        median = np.median(inside) if len(inside) else 0
        return "Lung" if median < LUNG_HU else "Bone" if median > BONE_HU else "Soft tissue"

    def values(self, box: Box, steps: Index = (1, 1, 1)) -> NDArray[np.float32]:
        """A photograph has its colours on a fourth axis."""
        planes = [sampled(volume, self._view.grid, box, steps, outside=self.low) for volume in self._channels]
        return np.stack(planes, axis=-1) if self.is_colour else planes[0]

    def shades(self, box: Box) -> NDArray[np.uint8]:
        """The values in the first window."""
        width, level = next(iter(self.windows.values()))
        shades: NDArray[np.float32] = np.rint((self.values(box) - level) * (255 / width) + 127.5)
        return shades.clip(0, 255).astype(np.uint8)


def _range_of(channels: Sequence[Volume]) -> tuple[float, float]:
    """From a sample, and without the few values that lie far out."""
    if channels[0].values.dtype == np.uint8:
        return 0.0, 255.0
    count = channels[0].values.size
    places = np.random.default_rng(0).integers(count, size=10 * WINDOW_SAMPLES)
    sample = np.concatenate([volume.values.flat[places] for volume in channels]).astype(float)
    low, high = np.percentile(np.nan_to_num(sample, posinf=0, neginf=0), [0.005, 99.995])
    return float(low), float(high if high > low else low + 1)


def _fitted_window(near_edge: NDArray[np.float32]) -> Window:
    low, high = np.percentile(near_edge, [5, 98])
    widening = (high - low) / 4 or 1
    # The structure stays short of white, on which its outline would not show.
    return Window.between(max(low - widening, near_edge.min() - widening / 4), high + 2 * widening)


def sampled(volume: Volume, grid: Grid, box: Box, steps: Index, outside: float) -> NDArray[np.float32]:
    """One value for each block of `steps` voxels in a box of the grid, taken at the block's centre."""
    first = np.add(box[0], np.subtract(steps, 1) / 2)
    shape = tuple(-((low - high) // step) for low, high, step in zip(*box, steps, strict=True))
    linear = {"output": np.float32, "order": 1, "mode": "grid-constant", "cval": outside}
    if volume.grid.uneven:
        values = np.empty(shape, np.float32)
        centres = first + np.indices((1, *shape[1:])).reshape(3, -1).T * steps
        for index, plane in enumerate(values):
            at = volume.grid.to_indices(grid.to_world(centres + np.array([index * steps[0], 0, 0])))
            plane.flat = map_coordinates(volume.values, at.T, **linear)
    else:
        to_volume = np.linalg.inv(volume.grid.affine) @ grid.affine
        matrix, shift = to_volume[:3, :3], to_volume[:3, 3]
        values = affine_transform(volume.values, matrix * steps, matrix @ first + shift, shape, **linear)
    return np.nan_to_num(values, copy=False, nan=outside)
