"""The distances between two surfaces, from which every boundary metric is a short reduction."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, floor, inf

import numpy as np

from segscore.base.lazy import lazy
from segscore.base.types import Bools, Floats, Ints
from segscore.kernels.keys import indices_of
from segscore.kernels.ranks import weighted_rank
from segscore.masks.grid import Grid
from segscore.surfaces.convention import Convention

# Headers hold float32 spacings, so 3 × 0.8 must still count as 2.4.
HEADER_ROUNDING = 1 + 1e-6
# A sum of areas that reaches a percentile exactly must do so in whatever order it is added up.
SUM_ROUNDING = 1e-11


@dataclass(eq=False)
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
    def largest(self) -> float:
        return float(np.maximum.reduce(self.distances))

    @lazy
    def distance_sum(self) -> float:
        return self.weighted_sum(self.distances)

    def weighted_sum(self, values: Floats | Bools) -> float:
        return float(np.add.reduce(values if self.elements.weights is None else values * self.elements.weights))

    def size_within(self, tolerance: float) -> float:
        within = self.distances <= tolerance * HEADER_ROUNDING
        return int(np.count_nonzero(within)) if self.elements.weights is None else self.weighted_sum(within)

    def __getitem__(self, chosen: Bools | Ints) -> "Directed":
        return Directed(self.elements[chosen], self.distances[chosen], self.grid)


@dataclass(eq=False)
class SurfaceDistances:
    """Both directions of a pair. In a region one of them may hold no element."""

    reference_to_prediction: Directed
    prediction_to_reference: Directed
    convention: Convention
    volumes: "SurfaceDistances | None" = None  # of every voxel, where the convention takes its means over those

    @lazy
    def sides(self) -> tuple[Directed, ...]:
        """The directions that hold elements."""
        both = self.reference_to_prediction, self.prediction_to_reference
        return tuple(side for side in both if len(side.distances))

    @property
    def averaged(self) -> "SurfaceDistances":
        """The distances that means are taken over."""
        return self.volumes or self

    def part(self, choose: Callable[[Directed], Bools | Ints]) -> "SurfaceDistances":
        """The elements that `choose` picks from each direction, still measured to the whole other surface."""
        forward, backward = self.reference_to_prediction, self.prediction_to_reference
        volumes = self.volumes and self.volumes.part(choose)
        return SurfaceDistances(forward[choose(forward)], backward[choose(backward)], self.convention, volumes)

    def percentile(self, percent: float, sides: tuple[Directed, ...] | None = None) -> float:
        """A percentile of the distances under the convention's rules. 100 is always the largest."""
        sides = sides or self.sides
        if percent == 100:
            return max([side.largest for side in sides])
        rule, directions = self.convention.percentile, self.convention.directions
        if directions == "pooled":
            return _percentile(sides, percent, rule)
        values = [_percentile((side,), percent, rule) for side in sides]
        return max(values) if directions == "max" else sum(values) / len(values)


def _percentile(pooled: tuple[Directed, ...], percent: float, rule: str) -> float:
    if pooled[0].distances[0] == inf:  # the other mask has no surface
        return inf
    if pooled[0].elements.weights is not None:
        distances, weights = pooled[0].distances, pooled[0].weights
        if len(pooled) > 1:
            distances = np.concatenate([side.distances for side in pooled])
            weights = np.concatenate([side.weights for side in pooled])
        wanted = sum([side.size for side in pooled]) * percent / 100 * (1 - SUM_ROUNDING)
        return weighted_rank(distances, weights, max([side.largest for side in pooled]), wanted)
    distances = np.concatenate([side.distances for side in pooled])
    if rule == "linear":
        return _interpolated(distances, percent)
    share = round(len(distances) * percent / 100, 6)
    rank = max(1, ceil(share) if rule == "area" else floor(share + 0.5) if rule == "index" else floor(share))
    distances.partition(rank - 1)
    return float(distances[rank - 1])


def _interpolated(distances: Floats, percent: float) -> float:
    """Reorders `distances`. NumPy's percentile gives the same, at ten times the cost on a small structure."""
    position = (len(distances) - 1) * percent / 100
    above = min(int(position) + 1, len(distances) - 1)
    distances.partition(above)
    high = float(distances[above])
    low = float(np.maximum.reduce(distances[: int(position) + 1]))
    return low + (high - low) * (position - int(position))
