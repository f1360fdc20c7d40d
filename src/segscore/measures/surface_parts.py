"""The mean signed distance over each named part of a structure's surface."""

from collections.abc import Callable, Mapping

import numpy as np

from segscore.base.types import Bools, Floats, Row
from segscore.masks.grid import HEADER_ROUNDING
from segscore.measures.pair import Pair
from segscore.measures.regions import WHOLE
from segscore.measures.walls import Walls, walls_of

COLUMNS = ("part", "signed_mm", "area_mm2")
# For each axis of RAS, the side that faces down it and the one that faces up it.
OPPOSITE_SIDES = (("left", "right"), ("posterior", "anterior"), ("inferior", "superior"))
SIDES = tuple(side for both in OPPOSITE_SIDES for side in both)
SHIFTS = tuple(f"shift {side}" for _, side in OPPOSITE_SIDES)
MAX_RUNS = 1_000_000  # of a mask. More is noise, which has no wall, and would take 1 kB for each.
_LEAST_AREA = 1e-9  # above what rounding leaves of none

Parts = Mapping[str, Bools]  # by name, which pieces of the walls each part has


def _whole(pair: Pair, walls: Walls) -> Parts:
    return {WHOLE: np.ones(len(walls.keys), bool)}


def _sides(pair: Pair, walls: Walls) -> Parts:
    """A piece is on the side that it faces most. Between two it goes to the later axis, whatever the rounding."""
    if not pair.grid.placed:
        return {}
    shares = np.abs(walls.normals) * HEADER_ROUNDING ** np.arange(3)[:, None]
    is_most = shares == shares.max(axis=0)
    return {
        side: is_most[axis] & (sign * walls.normals[axis] > 0)
        for axis, both in enumerate(OPPOSITE_SIDES)
        for sign, side in zip((-1, 1), both, strict=True)
    }


# The ways in which a surface is divided. Their parts have different names.
DIVISIONS: tuple[Callable[[Pair, Walls], Parts], ...] = (_whole, _sides)


def part_rows(pair: Pair) -> list[Row]:
    """A row for each part that has any surface, and for the shift along each axis that has both its sides."""
    is_sparse = pair.protocol.slices.annotated_only != "off" and pair.grid.ndim == 3
    is_noise = max(len(pair.reference.runs), len(pair.prediction.runs)) > MAX_RUNS
    if pair.status != "ok" or not pair.grid.has_lengths or is_sparse or is_noise:
        return []
    walls = walls_of(pair)
    parts = {name: _Part(walls, pieces) for divide in DIVISIONS for name, pieces in divide(pair, walls).items()}
    parts = {name: part for name, part in parts.items() if part.area > _LEAST_AREA}
    rows = [_row(name, part.signed_distance, part.area) for name, part in parts.items()]
    for axis, (first, second) in enumerate(OPPOSITE_SIDES):
        if first in parts and second in parts:
            # A shift moves each piece by only as much as the piece faces that way.
            facing = parts[second].mean(walls.normals[axis]) - parts[first].mean(walls.normals[axis])
            shift = (parts[second].signed_distance - parts[first].signed_distance) / facing
            rows.append(_row(SHIFTS[axis], shift, parts[first].area + parts[second].area))
    return rows


class _Part:
    def __init__(self, walls: Walls, pieces: Bools) -> None:
        self._pieces = np.flatnonzero(pieces)
        self._areas = walls.areas.take(self._pieces)
        self.area = float(self._areas.sum())
        self.signed_distance = self.mean(walls.signed_distances)

    def mean(self, values: Floats) -> float:
        return float((values.take(self._pieces) * self._areas).sum()) / (self.area or 1)


def _row(part: str, signed_distance: float, area: float) -> Row:
    return {"part": part, "signed_mm": signed_distance, "area_mm2": area}
