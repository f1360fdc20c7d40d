"""Slices that are not evenly spaced.

A scan may have slices 5 mm apart and then 2.5 mm. A tilted gantry shears the grid, which counts once its axes are more
than 0.11° from perpendicular. Masks, regions and doses on such grids are scored where their voxels truly are, with the
note `irregular-grid`. Nothing is resampled, and distances take several times as long.

A slice stands for the slab halfway to its neighbours. The first and the last are as thick as their one gap. Volumes,
overlap and dose count each voxel with its own volume, while `tp`, `fp`, `fn` and `tn` remain counts. Distances,
lesions, diameters, branches, hot spots and clean-up steps use the true positions. The default convention still counts
each boundary voxel once, so thin slices weigh more; `--convention mesh` weighs by true area.

What has no exact meaning is left empty for every method, with the warning `not-exact`:

- on uneven slices: `cldice`, `centreline_found`, vessel diameters, and a metric of your own that uses the arrays
- on sheared grids: margins to another structure
- on both: a metric of your own that uses `pair.spacing`, and added path length in slices that are themselves uneven or
  sheared, such as the sagittal ones

Pictures of such a case are resampled, and hot spots have an area only under `surfel`, `mesh` and `smooth`. NIfTI cannot
hold uneven slices, so `raters` saves their consensus as `.npy`. `--set preprocessing.isotropic_mm=1` resamples both
masks to cubes, on which everything is available.
"""

import numpy as np
from msgspec import Struct

from segscore.base.types import Floats, Ints


class UnevenSlices(Struct, frozen=True, eq=False):
    """Where the slices of one axis lie, in steps of the grid's affine. Slice 0 lies at 0.

    A slice stands for the slab halfway to its neighbours. Beyond the known slices, the outermost gaps repeat.
    """

    axis: int
    places: Floats  # rising; there are at least two
    first: int = 0  # the index of the slice at `places[0]`

    def place_of(self, indices: Floats | Ints) -> Floats:
        return _interpolated(indices, self._indices, self.places)

    def index_at(self, places: Floats) -> Floats:
        """Fractional indices, which round to the slice whose slab holds the place."""
        return _interpolated(places, self.places, self._indices)

    def thickness_of(self, indices: Ints) -> Floats:
        return (self.place_of(indices + 1) - self.place_of(indices - 1)) / 2

    def starting_at(self, index: int) -> "UnevenSlices":
        """With `index` as slice 0. No slice is forgotten, so a crop leaves every thickness as it was."""
        return UnevenSlices(self.axis, self.places - self.place_of(np.array([index])), self.first - index)

    def mirrored(self) -> "UnevenSlices":
        """With slice n as slice −n."""
        return UnevenSlices(self.axis, -self.places[::-1], 1 - self.first - len(self.places))

    @property
    def _indices(self) -> Floats:
        return np.arange(self.first, self.first + len(self.places), dtype=float)


def _interpolated(at: Floats | Ints, known: Floats, values: Floats) -> Floats:
    slopes = np.diff(values) / np.diff(known)
    before, after = np.minimum(at - known[0], 0), np.maximum(at - known[-1], 0)
    return np.asarray(np.interp(at, known, values) + before * slopes[0] + after * slopes[-1], float)
