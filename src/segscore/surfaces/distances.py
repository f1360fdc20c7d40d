"""The distances between two surfaces, from which every boundary metric is a short reduction."""

from collections.abc import Callable
from dataclasses import dataclass
from math import floor, inf

import numpy as np

from segscore.base.lazy import lazy
from segscore.base.types import Bools, Floats, Ints
from segscore.kernels.keys import indices_of
from segscore.kernels.reductions import ranked, totals
from segscore.masks.grid import HEADER_ROUNDING, Grid
from segscore.protocol.convention import Convention

# A sum of areas that reaches a percentile exactly must do so in whatever order it is added up.
SUM_ROUNDING = 1e-11
_UNWEIGHTED = np.empty(0)


@dataclass(eq=False)
class Elements:
    """Pieces of a surface: where they are and how much each counts."""

    keys: Ints  # a voxel at or beside each element, sorted
    offsets: Floats | None = None  # from that voxel's centre, in voxels: (3,) for all, or (n, 3)
    weights: Floats | None = None  # areas, or lengths in 2D; None where each counts once
    inside_other: Bools | None = None  # where the side of the other surface is known better than voxels show it

    @property
    def indices(self) -> Floats:
        """(n, 3) fractional storage indices."""
        return np.add(indices_of(self.keys), 0.0 if self.offsets is None else self.offsets, dtype=np.float64)

    def __getitem__(self, chosen: Bools | Ints) -> "Elements":
        offsets, weights = self.offsets, self.weights
        if offsets is not None and offsets.ndim > 1:
            offsets = offsets[chosen]
        if weights is not None:
            weights = weights[chosen]
        inside_other = None if self.inside_other is None else self.inside_other[chosen]
        return Elements(self.keys[chosen], offsets, weights, inside_other)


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
    def _totals(self) -> tuple[float, float, float]:
        return totals(self.distances, self._kernel_weights, inf)

    @property
    def _kernel_weights(self) -> Floats:
        return _UNWEIGHTED if self.elements.weights is None else self.elements.weights

    @property
    def size(self) -> float:
        """The total weight."""
        return self._totals[0]

    @property
    def distance_sum(self) -> float:
        return self._totals[1]

    @property
    def largest(self) -> float:
        return self._totals[2]

    def weighted_sum(self, values: Floats | Bools) -> float:
        return float(np.add.reduce(values if self.elements.weights is None else values * self.elements.weights))

    def size_within(self, tolerance: float) -> float:
        return totals(self.distances, self._kernel_weights, tolerance * HEADER_ROUNDING)[0]

    def __getitem__(self, chosen: Bools | Ints) -> "Directed":
        return Directed(self.elements[chosen], self.distances[chosen], self.grid)

    def __repr__(self) -> str:
        return f"<{len(self.distances):,} distances in {self.grid.unit}; see .distances, .positions and .weights>"


@dataclass(eq=False)
class SurfaceDistances:
    """The distances between two surfaces, in both directions.

    Attributes
    ----------
    reference_to_prediction, prediction_to_reference
        Each has the `positions` (RAS) of one surface's elements, their `distances` to the other surface, and the
        `weights` with which they count. In a region, one of them may hold no element.
    """

    reference_to_prediction: Directed
    prediction_to_reference: Directed
    convention: Convention
    volumes: "SurfaceDistances | None" = None  # of every voxel, where the convention takes its means over those

    def __repr__(self) -> str:
        forward, backward = self.reference_to_prediction, self.prediction_to_reference
        return (
            f"<segscore.SurfaceDistances under {self.convention.name}: {len(forward.distances):,} in "
            f".reference_to_prediction, {len(backward.distances):,} in .prediction_to_reference>"
        )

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
    side = pooled[0]
    distances, weights, (size, _, largest) = side.distances, side._kernel_weights, side._totals
    for side in pooled[1:]:
        distances, weights = np.append(distances, side.distances), np.append(weights, side._kernel_weights)
        size, largest = size + side.size, max(largest, side.largest)
    if largest == inf:  # the other mask has no surface
        return inf
    if rule == "linear":
        position = (size - 1) * percent / 100
        low, high = ranked(distances, weights, size, largest, floor(position) + 1.0)
        return low + (high - low) * (position - floor(position))
    share = size * percent / 100
    if rule == "area":
        return ranked(distances, weights, size, largest, share * (1 - SUM_ROUNDING))[0]
    rank = floor(share * (1 + SUM_ROUNDING) + (0.5 if rule == "index" else 0))
    return ranked(distances, weights, size, largest, float(rank))[0]
