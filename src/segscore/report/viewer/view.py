"""One structure of one case, with every method's prediction, ready to be drawn.

Each method has a card with its scores, its QA verdict and its hot spots. If it could not be scored, the reason stands
in place of its pictures. A region's row shows the rest of the structure in grey. The buttons for the next and previous
row follow the table's filter and order if you came from there, and otherwise go through one method's structures,
patient by patient. Sliders and pictures also answer to the arrow keys, and Escape or the browser's Back closes the
viewer.

- **Colours** mean the same in every picture. Blue is the reference, and what the prediction misses. Orange is the
  prediction, and its excess. Methods have other colours, each with a symbol. A red cross is a missed, spurious or
  unscored contour.
- **Slices** follow the radiological convention: the patient's right is on the left. Outlines follow the voxels' edges,
  at true aspect ratio. An oblique image is shown along its own axes, marked with the nearest directions. A file with no
  orientation is shown as stored, without marks. Tilted or unevenly spaced slices are resampled for the pictures.
- **Slice numbers** count from 0 in the reference file. An axial slice also has its z in millimetres, which for DICOM is
  the position that a planning system shows.
- **Signed distance** is positive where the prediction lies outside the reference. The page measures it between the
  centres of boundary voxels, as the default convention does, so under another it can differ from the scores by about a
  voxel. By default both surfaces are coloured and you see the outer one, because a lost branch is only on the reference
  and a stray island only on the prediction. You can show either alone, or both in two plain colours.
- **The 3D surfaces** are built by the page, after it has shown the slices. They are smoothed, large ones are
  simplified, and their colours are averaged over a few voxels. No island or thin branch is removed. A mask like noise,
  whose voxels have more than 2 million outer faces, gets no 3D view. No metric is computed from the surfaces.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from segscore.base.lazy import lazy
from segscore.base.types import Floats, Ints, Row
from segscore.kernels.keys import indices_of
from segscore.masks.grid import Box, Grid, as_index
from segscore.masks.mask import Mask
from segscore.measures.pair import Pair
from segscore.report.viewer.display import Display

# What is shown around the masks, as a share of their longest side.
MARGIN_SHARE = 0.12
MIN_MARGIN_VOXELS = 20
MIN_FIELD_VOXELS = 80
AZIMUTH_SAMPLES = 2000  # of runs


@dataclass(eq=False)
class Panel:
    """One method's two masks, on the view's grid."""

    method: str
    pair: Pair
    hot_spots: Sequence[Row]
    regions: Mapping[str, Mask]  # each region's share of the two masks

    def __post_init__(self) -> None:
        self.reference, self.prediction = self.pair.reference, self.pair.prediction


@dataclass(eq=False)
class View:
    case: str
    structure: str
    display: Display
    reference_grid: Grid  # as stored, for slice numbers that match the user's own viewer
    panels: list[Panel]

    @property
    def grid(self) -> Grid:
        return self.display.grid

    @property
    def axes(self) -> range:
        """The axes across which slices are shown."""
        return range(3 if self.grid.ndim == 3 else 1)

    @property
    def has_distances(self) -> bool:
        return self.grid.unit == "mm" or self.grid.ndim == 2

    @property
    def masks(self) -> list[Mask]:
        """Those that are not empty."""
        return [mask for panel in self.panels for mask in (panel.reference, panel.prediction) if mask]

    @lazy
    def union(self) -> Mask:
        return Mask.union(self.masks)

    @lazy
    def masks_box(self) -> Box:
        lows, highs = zip(*(mask.box for mask in self.masks), strict=True)
        return as_index(np.min(lows, axis=0)), as_index(np.max(highs, axis=0))

    @lazy
    def box(self) -> Box:
        """Every mask, with a margin that stays inside the image."""
        low, high = np.array(self.masks_box)
        spacing = np.array(self.grid.spacing)
        longest = ((high - low) * spacing)[3 - self.grid.ndim :].max()
        margin = np.ceil(max(MARGIN_SHARE * longest, MIN_MARGIN_VOXELS * spacing.min()) / spacing)
        return (
            as_index(np.minimum(low, np.maximum(low - margin, 0))),
            as_index(np.maximum(high, np.minimum(high + margin, self.grid.shape))),
        )

    @property
    def sizes(self) -> Floats:
        """The box's length along each axis."""
        return np.asarray(np.subtract(self.box[1], self.box[0]) * self.grid.spacing, float)

    @property
    def longest(self) -> float:
        return float(self.sizes[3 - self.grid.ndim :].max())

    def index_of(self, hot_spot: Row) -> Ints:
        position = np.array([[hot_spot[name] for name in ("x_mm", "y_mm", "z_mm")]], float)
        index: Ints = np.rint(self.grid.to_indices(position)[0]).astype(np.int64)
        return np.clip(index, self.box[0], np.subtract(self.box[1], 1))

    def field_of(self, hot_spot: Row) -> float:
        """The width of a picture that shows the error plainly, and what it should have been."""
        least = MIN_FIELD_VOXELS * min(self.grid.spacing[3 - self.grid.ndim :])
        field = max(3 * float(hot_spot["distance_mm"] or 0), least)
        # A slight zoom would only cut the structure off.
        return field if 2 * field < self.longest else self.longest

    def focus(self, panel: Panel) -> Ints:
        """Where to look first: the worst hot spot, or else the middle of the longest run of voxels."""
        if panel.hot_spots and panel.reference and panel.prediction:
            return self.index_of(panel.hot_spots[0])
        runs = (panel.prediction | panel.reference or self.union).runs
        lengths = runs[:, 1] - runs[:, 0]
        longest = runs[lengths == lengths.max()]
        middle: Ints = indices_of(longest[len(longest) // 2, :1] + (lengths.max() - 1) // 2)[0]
        return middle

    def slab(self, axis: int, index: int) -> Box:
        """One slice of the view's box."""
        low, high = map(list, self.box)
        low[axis], high[axis] = index, index + 1
        return as_index(low), as_index(high)

    def telling_azimuth(self, panel: Panel) -> float:
        """How far to turn from the front view, in radians, to see the structure at its widest and the focus too."""
        runs = (panel.reference | panel.prediction or self.union).runs
        level = indices_of(runs[:: 1 + len(runs) // AZIMUTH_SAMPLES].ravel())[:, 1:] * self.grid.spacing[1:]
        variances, directions = np.linalg.eigh(np.cov(level.T))
        back, left = directions[:, 1]
        azimuth = float(np.arctan(back / left)) if left and variances[1] > 2 * variances[0] else 0.0
        depths = (level - self.focus(panel)[1:] * self.grid.spacing[1:]) @ [-np.cos(azimuth), np.sin(azimuth)]
        return azimuth + np.pi * bool(depths.mean() > depths.std())

    def slice_numbering(self, axis: int) -> tuple[float, float]:
        """The first slice's index in a reference file with a regular grid, and what each further slice adds to it."""
        first, second = self.reference_grid.to_indices(self.grid.to_world(np.outer([0, 1], np.eye(3)[axis])))
        step: Floats = second - first
        stored_axis = int(np.abs(step).argmax())
        return float(first[stored_axis]), float(step[stored_axis])

    def slice_number(self, axis: int, voxel: Ints) -> int:
        """Of the reference file's slice that holds a voxel, on any grid."""
        stored_axis = self.reference_grid.axis_across(self.grid.directions[:, axis])
        return self.reference_grid.index_at(self.grid.position_of(voxel.tolist()))[stored_axis]
