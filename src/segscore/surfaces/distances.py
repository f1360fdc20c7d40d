"""The distances between two surfaces, from which every boundary metric is a short reduction."""

from dataclasses import dataclass

import numpy as np

from segscore.base.lazy import lazy
from segscore.base.types import Bools, Floats, Ints
from segscore.kernels.keys import indices_of
from segscore.masks.grid import Grid
from segscore.surfaces.convention import Convention

# Headers hold float32 spacings, so 3 × 0.8 must still count as 2.4.
HEADER_ROUNDING = 1 + 1e-6


@dataclass(frozen=True, eq=False)
class Elements:
    """Pieces of a surface: where they are and how much each counts."""

    keys: Ints  # a voxel at or beside each element, sorted
    offsets: Floats | None = None  # from that voxel's centre, in voxels: (3,) for all, or (n, 3)
    weights: Floats | None = None  # areas, or lengths in 2D; None where each counts once

    @property
    def indices(self) -> Floats:
        """(n, 3) fractional storage indices."""
        return indices_of(self.keys) + (0.0 if self.offsets is None else self.offsets)

    def __getitem__(self, chosen: Bools | Ints) -> "Elements":
        shared = self.offsets is None or self.offsets.ndim == 1
        return Elements(
            self.keys[chosen],
            self.offsets if shared or self.offsets is None else self.offsets[chosen],
            None if self.weights is None else self.weights[chosen],
        )


@dataclass(eq=False)
class Directed:
    """The distance from each element of one surface to the other surface."""

    elements: Elements
    distances: Floats
    grid: Grid

    @property
    def positions(self) -> Floats:
        """(n, 3) RAS positions."""
        return self.grid.to_world(self.elements.indices)

    @property
    def weights(self) -> Floats:
        return np.ones(len(self.distances)) if self.elements.weights is None else self.elements.weights

    @lazy
    def size(self) -> float:
        """The total weight."""
        return len(self.distances) if self.elements.weights is None else float(self.elements.weights.sum())

    @lazy
    def distance_sum(self) -> float:
        return self.weighted_sum(self.distances)

    def weighted_sum(self, values: Floats) -> float:
        return float(np.add.reduce(values if self.elements.weights is None else values * self.elements.weights))

    def size_within(self, tolerance: float) -> float:
        within = self.distances <= tolerance * HEADER_ROUNDING
        weights = self.elements.weights
        return int(np.count_nonzero(within)) if weights is None else float(weights[within].sum())

    def __getitem__(self, chosen: Bools | Ints) -> "Directed":
        return Directed(self.elements[chosen], self.distances[chosen], self.grid)


@dataclass(eq=False)
class SurfaceDistances:
    """Both directions of a pair. In a region one of them may hold no element."""

    reference_to_prediction: Directed
    prediction_to_reference: Directed
    convention: Convention

    @lazy
    def sides(self) -> tuple[Directed, ...]:
        """The directions that hold elements."""
        both = self.reference_to_prediction, self.prediction_to_reference
        return tuple(side for side in both if len(side.distances))

    def percentile(self, percent: float, sides: tuple[Directed, ...] | None = None) -> float:
        """A percentile of the distances under the convention's rules. 100 is always the largest."""
        sides = sides or self.sides
        if percent == 100:
            return max(float(np.maximum.reduce(side.distances)) for side in sides)
        if self.convention.directions == "pooled":
            return _linear_percentile(np.concatenate([side.distances for side in sides]), percent)
        values = [_linear_percentile(side.distances, percent) for side in sides]
        return max(values) if self.convention.directions == "max" else sum(values) / len(values)


def _linear_percentile(distances: Floats, percent: float) -> float:
    # NumPy's percentile gives the same, at ten times the cost on a small structure.
    position = (len(distances) - 1) * percent / 100
    above = min(int(position) + 1, len(distances) - 1)
    parted = distances.copy()
    parted.partition(above)
    high = float(parted[above])
    low = float(np.maximum.reduce(parted[: int(position) + 1]))
    return low + (high - low) * (position - int(position))
