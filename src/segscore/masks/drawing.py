"""A structure as it was drawn: its polygons, which stay with its voxels for what is measured on them."""

from collections.abc import Iterable
from math import inf
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from segscore.base.lazy import Remembering
from segscore.base.types import Floats
from segscore.masks.contours import Roi
from segscore.masks.grid import DrawnPlanes, Grid

if TYPE_CHECKING:
    from segscore.masks.prisms import Prisms

PARALLEL_COSINE = 1 - 1e-7


class Drawing(Struct, Remembering, frozen=True, eq=False, dict=True):
    """The union of ROIs whose polygons lie on parallel planes. False if there are none."""

    rois: tuple[Roi, ...] = ()
    normal: Floats = field(default_factory=lambda: np.array([0.0, 0.0, 1.0]))
    own_planes: DrawnPlanes | None = None  # those of its file, where they are not slices of the grid
    heights_kept: tuple[float, float] = (-inf, inf)

    def __bool__(self) -> bool:
        return bool(self.rois)

    def prisms(self, grid: Grid, normal: Floats) -> "Prisms":
        """Each polygon as thick as its slice. Prisms that are to be compared must be given one normal."""
        from segscore.masks.prisms import prisms_of

        return self.derived(prisms_of, grid, tuple(normal.tolist()))

    def between(self, low: float, high: float) -> "Drawing":
        return replace(self, heights_kept=(low, high))


class Drawings(NamedTuple):
    """Of both sides, on parallel planes."""

    reference: Drawing
    prediction: Drawing

    @staticmethod
    def of(reference: Drawing | None, prediction: Drawing | None) -> "Drawings | None":
        if reference is None or prediction is None or not _are_parallel(reference, prediction):
            return None
        return Drawings(reference, prediction)

    @property
    def normal(self) -> Floats:
        return (self.reference or self.prediction).normal

    def prisms(self, grid: Grid) -> tuple["Prisms", "Prisms"]:
        return self.reference.prisms(grid, self.normal), self.prediction.prisms(grid, self.normal)


def united_drawing(drawings: Iterable[Drawing | None]) -> Drawing | None:
    """None if one of them is, or if they do not share their planes."""
    whole = Drawing()
    for drawing in drawings:
        if drawing is None:
            return None
        if not (whole and drawing):
            whole = whole or drawing
        elif _are_parallel(whole, drawing) and (whole.own_planes is None) == (drawing.own_planes is None):
            whole = replace(whole, rois=whole.rois + drawing.rois)
        else:
            return None
    return whole


def _are_parallel(first: Drawing, second: Drawing) -> bool:
    return not (first and second) or abs(float(first.normal @ second.normal)) >= PARALLEL_COSINE
