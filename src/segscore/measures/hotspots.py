"""Separate errors: clusters of surface elements that lie beyond a limit.

A hot spot is a connected patch of either surface that lies farther from the other than a limit. A wall in the wrong
place shows on both surfaces, and is listed once. So are splinters that peak just beside a worse patch. A missed or
spurious structure is one hot spot at its centre, infinitely far. `hotspots.csv` lists them, the worst first:

- `rank`: 1 for the worst of its method, case and structure.
- `kind`: `missing` or `excess`.
- `distance_mm`: the peak distance; that of rank 1 is the row's HD.
- `area_mm2`: the patch's area, or its length in 2D. Under `voxel` it is estimated from exposed faces: exact for a flat
  patch, 13% low for a sphere.
- `x_mm`, `y_mm`, `z_mm`: the peak's position.
- `i`, `j`, `k`: the peak's index in the reference file, from 0. For DICOM they are the scan's column, row and slice,
  with slices counted along their normal: from the feet in an axial CT.
- `direction`: where the peak lies, seen from the reference structure's centroid.
- `near`, `near_mm`: the nearest other structure of the reference. One that holds most of this structure, such as the
  body, does not count.
- `region`: the region at the peak, with `--regions`.
- `from_centre`, `to_edge_mm`: the offset from the image's centre in the axial plane (1 at the edge), and the distance
  to the image's nearest face.
- `description`: such as "18.3 mm excess, posterior-left, next to rectum"

`evaluate` also notes the rows whose HD is more than 10 mm above HD95, and three times as large.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from math import hypot, inf, isfinite

import numpy as np

from segscore.base.types import Floats, Row
from segscore.kernels.extent import exposed_faces
from segscore.kernels.keys import index_of, key_of, slice_of
from segscore.kernels.ties import level_of
from segscore.masks.grid import HEADER_ROUNDING, Grid
from segscore.masks.mask import Mask
from segscore.masks.pose import Pose
from segscore.masks.slabs import Slab, nearest_first
from segscore.measures.element_voxels import key_shift
from segscore.measures.pair import Pair
from segscore.measures.patches import Patches
from segscore.measures.places import (
    POSITION_COLUMNS,
    central_voxel,
    centroid,
    direction_words,
    nearest_of,
    nearest_structure,
    position_cells,
    region_at,
)
from segscore.measures.signs import inside_other
from segscore.surfaces.distances import Directed, Elements

COLUMNS = (
    *("rank", "kind", "distance_mm", "area_mm2", *POSITION_COLUMNS, "i", "j", "k"),
    *("direction", "near", "near_mm", "region", "from_centre", "to_edge_mm", "description"),
)
NEXT_TO_MM = 10
_DIGITS = 9  # of a length before it is put into words, so that its last bits do not decide how 1.25 is rounded


@dataclass
class _Cluster:
    on_reference: bool
    patches: Patches  # all of its surface
    patch: int
    peak: Elements  # one
    peak_key: int
    distance: float
    inside_other: bool

    @property
    def kind(self) -> str:
        return "excess" if self.on_reference == self.inside_other else "missing"

    def part(self, slab: Slab) -> Mask:
        return self.patches.part(self.patch, slab)


def hotspot_rows(pair: Pair) -> list[Row]:
    """The worst few errors of a pair. A missed or spurious structure is one error, infinitely far."""
    settings, grid = pair.protocol.hotspots, pair.grid
    if pair.status in ("absent", "error") or not grid.has_lengths:
        return []
    if pair.status != "ok":
        kind = "missing" if pair.reference else "excess"
        index = central_voxel(pair.reference or pair.prediction, grid, grid.upright)
        return [_row(pair, rank=1, kind=kind, distance=inf, area=None, index=index, key=key_of(index), direction="")]
    limit = pair.tolerance if settings.limit_mm is None else settings.limit_mm
    rows: list[Row] = []
    kept: list[_Cluster] = []
    for cluster in _clusters(pair, limit):
        if not any(_same_error(cluster, worse, limit, grid) for worse in kept):
            kept.append(cluster)
            rows.append(_cluster_row(pair, len(kept), cluster))
            if len(kept) == settings.per_row:
                break
    return rows


def _clusters(pair: Pair, limit: float) -> Iterator[_Cluster]:
    """The clusters of both surfaces, the farthest first. Among equals the reference's lead, in upright order."""
    distances, pose = pair.distances, pair.grid.upright
    ours = Patches(distances.reference_to_prediction, limit * HEADER_ROUNDING)
    theirs = Patches(distances.prediction_to_reference, limit * HEADER_ROUNDING)
    levels = np.concatenate([ours.peaks.levels, theirs.peaks.levels])
    places = np.concatenate([ours.peaks.places, theirs.peaks.places])
    our_count = len(ours.peaks.elements)
    on_prediction = np.arange(len(levels)) >= our_count
    for rank, position in enumerate(map(int, np.lexsort((places, on_prediction, -levels)))):
        if position >= our_count:
            patches, patch, own, other = theirs, position - our_count, pair.prediction, pair.reference
        else:
            patches, patch, own, other = ours, position, pair.reference, pair.prediction
        farthest = patches.peaks.elements.item(patch)
        peak = _peak_in_cell(patches.side, farthest, pose)
        # A peak that only ties with HD may differ from it in the last bits.
        distance = distances.percentile(100) if rank == 0 else float(patches.side.distances[farthest])
        yield _Cluster(
            on_reference=patches is ours,
            patches=patches,
            patch=patch,
            peak=peak,
            peak_key=int(peak.keys[0]),
            distance=distance,
            inside_other=bool(inside_other(peak, own, other)[0]),
        )


def _peak_in_cell(side: Directed, peak: int, pose: Pose) -> Elements:
    """A cell of a mesh holds several elements. Of those that are as far as its peak, the first in the pose."""
    elements = side.elements
    cell = np.arange(*np.searchsorted(elements.keys, [elements.keys[peak], elements.keys[peak] + 1]))
    tied = cell[level_of(side.distances[cell]) == level_of(side.distances[peak])] if len(cell) > 1 else cell
    if (offsets := elements[tied].offsets) is not None and offsets.ndim == 2:
        places = (offsets[:, pose.order] * pose.signs).round(_DIGITS).tolist()
        peak = tied[places.index(min(places))]
    return elements[np.array([peak])]


def _same_error(cluster: _Cluster, worse: _Cluster, limit: float, grid: Grid) -> bool:
    """A wall in the wrong place shows on both surfaces, and an error that hovers at the limit splinters."""
    if cluster.kind != worse.kind:
        return False
    step = max(limit, *_voxel_edges_mm(cluster.peak_key, grid))
    reach = step + (step if cluster.on_reference == worse.on_reference else cluster.distance)
    plane = slice_of(cluster.peak_key)
    for gap_slices, slab in nearest_first(worse.patches.slabs, plane, plane):
        if grid.is_regular and gap_slices * grid.spacing[0] > reach:
            break
        distance, nearest = nearest_of(worse.part(slab), cluster.peak_key, grid, reach, grid.upright)
        if distance < reach:
            return nearest != cluster.peak_key
    return False


def _voxel_edges_mm(key: int, grid: Grid) -> tuple[float, ...]:
    if not grid.is_uneven:
        return grid.spacing[3 - grid.ndim :]
    index, halves = np.array(index_of(key)), np.eye(3)[3 - grid.ndim :] / 2
    return tuple(np.linalg.norm(grid.to_world(index + halves) - grid.to_world(index - halves), axis=1).tolist())


def _cluster_row(pair: Pair, rank: int, cluster: _Cluster) -> Row:
    grid = pair.grid
    own = pair.reference if cluster.on_reference else pair.prediction
    key = cluster.peak_key + key_shift(cluster.peak, grid.upright)
    voxel = index_of(key)
    direction = direction_words(grid, pair.reference.derived(centroid, grid), voxel)
    elements = cluster.patches.side.elements
    if elements.weights is None:
        area = _voxel_area(cluster, own, grid) if grid.is_regular else None
    else:
        area = _weighted_area(cluster, elements.weights)
    index = voxel if cluster.peak.offsets is None else tuple(cluster.peak.indices[0].tolist())
    return _row(
        pair,
        rank=rank,
        kind=cluster.kind,
        distance=cluster.distance,
        area=area,
        index=index,
        key=key,
        direction=direction,
    )


def _weighted_area(cluster: _Cluster, weights: Floats) -> float:
    keys, own_weights = cluster.patches.side.elements.keys, []
    for slab in cluster.patches.slabs:
        own = slice(slab.first, slab.stop)
        own_weights.append(weights[own][cluster.part(slab).contains(keys[own])])
    # One sum, whose rounding does not depend on the slabs.
    return float(np.concatenate(own_weights).sum())


def _voxel_area(cluster: _Cluster, mask: Mask, grid: Grid) -> float:
    """The root sum of squares of the areas seen along each axis: exact for a flat patch at any tilt."""
    parts = map(cluster.part, cluster.patches.slabs)
    faces = reduce(np.add, [exposed_faces(part.runs, mask.runs) for part in parts if part]).tolist()
    cell = grid.voxel_volume * (1000 if grid.ndim == 3 else 1)
    return hypot(*(faces[axis] * cell / grid.spacing[axis] for axis in range(3 - grid.ndim, 3)))


def _row(
    pair: Pair,
    *,
    rank: int,
    kind: str,
    distance: float,
    area: float | None,
    index: tuple[float, ...],
    key: int,
    direction: str,
) -> Row:
    grid, stored = pair.grid, pair.scene.reference_grid
    near, near_mm = nearest_structure(pair, key)
    region = region_at(pair.scene, key)
    words = [f"{round(distance, _DIGITS):.1f} {grid.unit} {kind}" if isfinite(distance) else f"all {kind}", direction]
    if region:
        words.append(f"in region {region}" if region.isdecimal() else f"in {region}")
    if near:
        gap = round(near_mm, _DIGITS)
        how_near = "next to" if gap <= NEXT_TO_MM else f"{gap:.0f} {grid.unit} from"
        words.append(f"{how_near} label {near}" if near.isdecimal() else f"{how_near} {near}")
    in_file = stored.index_at(grid.position_of(index))
    if any(at % 1 for at in index):
        in_file = _within_faces(in_file, stored)
    return {
        **dict.fromkeys(COLUMNS),
        **{"rank": rank, "kind": kind, "distance_mm": distance, "area_mm2": area},
        **position_cells(grid, index),
        **{name: in_file[axis] for name, axis in zip("ijk", stored.array_axes, strict=False)},
        **{"direction": direction, "near": near, "near_mm": near_mm if near else None, "region": region},
        **({} if pair.scene.cropped else _place_in_view(grid, index)),
        "description": ", ".join(filter(None, words)),
    }


def _within_faces(index: list[int], stored: Grid) -> list[int]:
    """A point on the image's face belongs to the voxel behind it."""
    return [min(max(at, 0), size - 1) if -1 <= at <= size else at for at, size in zip(index, stored.shape, strict=True)]


def _place_in_view(grid: Grid, index: tuple[float, ...]) -> Row:
    if not grid.is_regular:
        return _place_in_irregular_view(grid, index)
    offsets = [abs(index[axis] + 0.5 - grid.shape[axis] / 2) for axis in range(3)]
    return {
        "from_centre": max(2 * offsets[axis] / grid.shape[axis] for axis in range(3) if axis != grid.axial_axis),
        "to_edge_mm": min((grid.shape[a] / 2 - offsets[a]) * grid.spacing[a] for a in range(3 - grid.ndim, 3)),
    }


def _place_in_irregular_view(grid: Grid, index: tuple[float, ...]) -> Row:
    first, last = grid.to_world(np.array([np.zeros(3), grid.shape]) - 0.5)
    point = np.array(grid.position_of(index))
    before, after = np.abs(grid.normals @ (point - first)), np.abs(grid.normals @ (last - point))
    off_centre = np.abs(before - after) / (before + after)
    return {
        "from_centre": float(np.delete(off_centre, grid.axial_axis).max()),
        "to_edge_mm": float(np.minimum(before, after)[3 - grid.ndim :].min()),
    }
