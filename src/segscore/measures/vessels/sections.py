"""Cutting a vessel at right angles to a line.

On synthetic arches, aneurysms, branches and forks at random tilts, with slices of 1 to 5 mm, the largest diameter is
right within 0.8 of a pixel (`python benchmarks/vessel_diameters.py`). These are the limits:

- Sections that the vessel's end cuts short are left out, so the profile stops up to a diameter before a slanted end.
- A sac that points across thick slices loses its tip between two of them. In that benchmark it reads up to 3 pixels too
  small.
- Beside a branch's foot, a flat lumen can read up to 5 mm too narrow.
- Where branches merge with the wall, as on a real arch, the sections at their feet can be off by a few millimetres.
- A stump that is shorter than it is wide cannot be told from a sac, and counts to the diameter.
- A branch that lies on an aneurysm's wall, with no gap between them in the mask, counts to the aneurysm. A mesenteric
  artery on a 55 mm aneurysm makes it read 61 mm. If the branches have labels of their own, leave them out of `--labels`
  to avoid this.
- Where the scan cuts through a bent aneurysm, the centreline's direction is uncertain, and the diameter can be 2 pixels
  too large.
- What the prediction has beyond the reference's ends is not measured.
- A shape that is no longer than it is wide has no diameter, and nor has a vessel on uneven slices. A prediction with
  more than 5,000 loops is noise, and gets the diameter 0.
"""

from dataclasses import dataclass

import numpy as np

from segscore.base.lazy import lazy
from segscore.base.types import Floats, Ints
from segscore.kernels.tubes import add_to_sections, nearest_balls
from segscore.measures.vessels.space import frames_across, lengths_along

_ANGLES = np.arange(32) * np.pi / 32  # the longest chord lies within 3° of one, which costs at most 0.12% of it
_TURNS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])
_BEYOND_CENTRES = 0.25, 0.7  # in voxels, the least and the most by which a diameter exceeds the chord


@dataclass(eq=False)
class Line:
    """Points at even steps through the middle of a vessel, and about how far each lies from the wall."""

    centres: Floats
    radii: Floats

    @lazy
    def places(self) -> Floats:
        return lengths_along(self.centres)

    @property
    def step_mm(self) -> float:
        return float(self.places[-1] / (len(self.centres) - 1))

    @lazy
    def frames(self) -> Floats:
        return frames_across(np.gradient(self.centres, axis=0))

    def project(self, points: Floats) -> tuple[Ints, Floats]:
        """For each point, the centre in whose plane it lies, and its place along the line, also beyond the ends."""
        nearest, _ = nearest_balls(points, self.centres, self.radii)
        for _ in range(3):  # the nearest ball may be that of an aneurysm a little farther along
            offsets = points - self.centres.take(nearest, axis=0)
            beyond_mm = np.einsum("ni,ni->n", offsets, self.frames[:, 0].take(nearest, axis=0))
            places = self.places[nearest] + beyond_mm
            nearest = np.clip(np.round(places / self.step_mm), 0, len(self.centres) - 1).astype(np.int64)
        return nearest, places


class Sections:
    """The section at each point of a line, through voxels that lie on a lattice with these `steps`."""

    def __init__(self, line: Line, voxels: Floats, steps: Floats, ndim: int) -> None:
        self._line, self._ndim, self._finest_mm = line, ndim, np.linalg.norm(steps, axis=1).min()
        count = len(line.centres)
        layers = np.abs(line.frames[:, 0] @ steps.T).max(axis=1)
        if ndim == 2:  # a single line of pixels is too few to measure a slanted width
            layers *= 2
        # A voxel counts only near its own part of the line, so a plane that meets the vessel twice cuts it once.
        nearest, gaps = nearest_balls(voxels, line.centres, line.radii)
        reaches = np.full(len(voxels), -1)  # a line that has shrunk to a point has no direction, and cuts nothing
        if line.step_mm:
            reaches = np.ceil((gaps + line.radii[nearest] + 2 * layers.max()) / line.step_mm).astype(np.int64)
        firsts, stops = np.maximum(nearest - reaches, 0), np.minimum(nearest + reaches + 1, count)
        sums, self._extents = np.zeros((count, 6)), np.full((2, count, len(_ANGLES)), np.inf)
        self._extents[1] = -np.inf
        add_to_sections(voxels, firsts, stops, line.centres, line.frames, layers, _TURNS, sums, self._extents)
        self.areas: Floats = sums[:, 0] * abs(np.linalg.det(steps)) / layers  # widths in 2D
        self._means = sums[:, 1:] / np.where(sums[:, :1] > 0, sums[:, :1], 1)

    @lazy
    def largest_diameters(self) -> Floats:
        """From the longest chord between voxel centres, which lie inside the true wall however thick the slices are.

        The wall lies a little farther out, and more so in a thin vessel. No shape is narrower than its area's circle.
        """
        if self._ndim == 2:
            return self.areas
        chords = (self._extents[1] - self._extents[0]).max(axis=1)
        least, most = (chords + share * self._finest_mm for share in _BEYOND_CENTRES)
        diameters: Floats = np.maximum(np.clip(np.sqrt(self.areas * 4 / np.pi), least, most), 0)
        return diameters

    @lazy
    def area_diameters(self) -> Floats:
        """Those of circles with the same areas."""
        return np.minimum(np.sqrt(self.areas * 4 / np.pi), self.largest_diameters) if self._ndim == 3 else self.areas

    @property
    def centroids(self) -> Floats:
        centroids: Floats = self._line.centres + np.einsum("ni,nij->nj", self._means[:, :2], self._line.frames[:, 1:])
        return centroids

    @property
    def elongations(self) -> Floats:
        """0 for a circle, and 1 for a stroke."""
        u, v, uu, uv, vv = self._means.T
        spread_u, spread_v = uu - u * u, vv - v * v
        return np.asarray(np.hypot(spread_u - spread_v, 2 * (uv - u * v)) / np.maximum(spread_u + spread_v, 1e-9))
