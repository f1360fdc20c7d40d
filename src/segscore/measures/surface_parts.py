"""The mean signed distance over each named part of a structure's surface.

`signed_distances.csv` has a row for each method, case, structure and `part`, with the part's mean `signed_mm` and its
`area_mm2`. The distance is positive where the prediction is too large. `unshifted_mm` is what is left once the shift is
taken away. Every run folder has this file. It takes about as long again as scoring, so other runs need
`signed_distances=True`. The parts are:

- `whole`: all of the surface. An image with no orientation has no sides and no shifts.
- `left`, `right`, `posterior`, `anterior`, `inferior`, `superior`: the surface that faces this way more than any other,
  wherever on the structure it lies.
- A region's name: the surface in that region.
- `inner curve`, `outer curve`: with `--task vessel` or a vessel's segments, the third of the trunk's wall that faces
  the centre of a bend, and the third that faces away. A bend counts if its radius is at most 6.7 times the vessel's.
- `shift right`, `shift anterior`, `shift superior`: the shift that, together with an even growth, fits all signed
  distances best. A shift along a straight tube cannot be seen, and counts as 0. A ball that is shifted by 2 mm is 1.66
  mm too thick on its leading side, because most of that side is slanted.

No rows are written if `slices.annotated_only` is on, or if a mask looks like noise: over a million separate lines of
voxels.
"""

from collections.abc import Callable, Mapping

import numpy as np

from segscore.base.types import Bools, Floats, Row
from segscore.masks.grid import HEADER_ROUNDING
from segscore.measures.pair import Pair
from segscore.measures.regions import WHOLE, region_pairs
from segscore.measures.walls import Walls, walls_of
from segscore.protocol.tasks import VESSEL_DIAMETERS

COLUMNS = ("part", "signed_mm", "unshifted_mm", "area_mm2")
# For each axis of RAS, the side that faces down it and the one that faces up it.
OPPOSITE_SIDES = (("left", "right"), ("posterior", "anterior"), ("inferior", "superior"))
SIDES = tuple(side for both in OPPOSITE_SIDES for side in both)
SHIFTS = tuple(f"shift {side}" for _, side in OPPOSITE_SIDES)
CURVES = ("inner curve", "outer curve")
MAX_RUNS = 1_000_000  # of a mask. More is noise, which has no wall, and would take 1 kB for each.
_LEAST_FACING = 0.02  # of the most; a shift along a direction that less of the surface faces cannot be seen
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


def _regions(pair: Pair, walls: Walls) -> Parts:
    """Such as a vessel's segments. A number, or the name of another part, is marked as a region's."""
    parts = {}
    for name, region in region_pairs(pair).items():
        is_unclear = name.isdecimal() or name in (*SIDES, *SHIFTS, *CURVES)
        parts[f"region {name}" if is_unclear else name] = region.reference.contains(walls.keys)
    return parts


def _is_vessel(pair: Pair) -> bool:
    return bool(pair.protocol.regions.segments) or VESSEL_DIAMETERS[0] in pair.protocol.metrics


def _curves(pair: Pair, walls: Walls) -> Parts:
    if not _is_vessel(pair):
        return {}
    from segscore.measures.vessels.of_pair import curve_sides

    return dict(zip(CURVES, curve_sides(pair, walls.keys), strict=True))


# The ways in which a surface is divided. Their parts have different names.
DIVISIONS: tuple[Callable[[Pair, Walls], Parts], ...] = (_whole, _sides, _regions, _curves)


def part_rows(pair: Pair) -> list[Row]:
    """A row for each part that has any surface, and for the shift along each axis that has both its sides."""
    is_sparse = pair.protocol.slices.annotated_only != "off" and pair.grid.ndim == 3
    is_noise = max(len(pair.reference.runs), len(pair.prediction.runs)) > MAX_RUNS
    if pair.status != "ok" or not pair.grid.has_lengths or is_sparse or is_noise:
        return []
    walls = _compared_walls(pair)
    parts = {name: _Part(walls, pieces) for divide in DIVISIONS for name, pieces in divide(pair, walls).items()}
    parts = {name: part for name, part in parts.items() if part.area > _LEAST_AREA}
    shift = _best_shift(walls) if pair.grid.placed and parts else np.zeros(3)
    unshifted = walls.signed_distances - np.einsum("a,an->n", shift, walls.normals)
    rows = [
        _row(name, part.mean(walls.signed_distances), part.mean(unshifted), part.area) for name, part in parts.items()
    ]
    for axis, (first, second) in enumerate(OPPOSITE_SIDES):
        if first in parts and second in parts:
            rows.append(_row(SHIFTS[axis], float(shift[axis]), 0.0, parts[first].area + parts[second].area))
    return rows


def _best_shift(walls: Walls) -> Floats:
    """With an even growth, it fits the signed distances best. A shift moves a piece as far as that faces its way."""
    shares = walls.areas / walls.areas.sum()
    normals = walls.normals - np.einsum("an,n->a", walls.normals, shares)[:, None]
    weighted = normals * shares
    facing, moved = np.einsum("an,bn->ab", weighted, normals), np.einsum("an,n->a", weighted, walls.signed_distances)
    return np.asarray(np.linalg.lstsq(facing, moved, rcond=_LEAST_FACING)[0], float)


def _compared_walls(pair: Pair) -> Walls:
    """The stump of a lost branch is no thin wall, although a line from there runs on through the reference."""
    walls = walls_of(pair)
    if not _is_vessel(pair):
        return walls
    from segscore.measures.vessels.of_pair import on_lost_branches

    kept = ~on_lost_branches(pair, walls.keys)
    return Walls(walls.keys[kept], walls.normals[:, kept], walls.areas[kept], walls.signed_distances[kept])


class _Part:
    def __init__(self, walls: Walls, pieces: Bools) -> None:
        self._pieces = np.flatnonzero(pieces)
        self._areas = walls.areas.take(self._pieces)
        self.area = float(self._areas.sum())

    def mean(self, values: Floats) -> float:
        return float((values.take(self._pieces) * self._areas).sum()) / (self.area or 1)


def _row(part: str, signed_distance: float, unshifted: float, area: float) -> Row:
    return {"part": part, "signed_mm": signed_distance, "unshifted_mm": unshifted, "area_mm2": area}
