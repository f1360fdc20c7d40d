"""A drawing's outlines, plane by plane, and how much of them another drawing lacks."""

from segscore.kernels.layered_edges import lengths_beyond
from segscore.masks.grid import HEADER_ROUNDING
from segscore.masks.prisms import Prisms

# Coordinates are often written with two decimals, so a contour that was only exported again may move this far.
LEAST_TOLERANCE_MM = 0.01


class DrawnOutlines:
    """What `Outlines` measures on pixels, measured exactly on polygons."""

    def __init__(self, prisms: Prisms) -> None:
        self._prisms = prisms

    @property
    def length(self) -> float:
        return float(self._prisms.edge_lengths.sum())

    def length_beyond(self, other: "DrawnOutlines", tolerance: float) -> float:
        """Where their planes differ, each of this one's meets the other's nearest."""
        ours, theirs = self._prisms, other._prisms
        layers = theirs.layers_at(ours.middles_of(ours.edge_layers))
        reach_mm = max(tolerance * HEADER_ROUNDING, LEAST_TOLERANCE_MM)
        return float(lengths_beyond(ours.outlines.edges, layers, theirs.outlines, reach_mm).sum())
