"""How far the prediction's wall lies outside the reference's, along the wall's normal.

The distance to the nearest point of a voxel surface is too short, the more so the thicker the slices. A count of voxels
has no such bias. So under every convention, each line of the grid that leaves both masks counts the voxels between
their walls. That length is projected onto the normal of the smoothed wall, and weighted by its area.

For a ball of 18 mm radius that is grown by 1 mm, the whole is right within 0.03 mm. Each side is right within 0.05 mm
on 1 mm voxels, 0.07 mm on 3 mm slices and 0.12 mm on 5 mm slices. These are means over the ball's position between the
slices, and one case on thick slices scatters more.

Only walls that both masks have are compared. An island, a hole, a missed structure or a lost branch moves no wall, and
shows among the hot spots instead. Nor is there a wall where the image's edge or ignored voxels cut the reference. Where
a thin structure lies wholly beside its reference, that stretch does not count, so a shift as large as its width reads
too small. So do the superior and inferior sides of a structure of one or two slices.
"""

from math import prod
from typing import NamedTuple

import numpy as np

from segscore.base.types import Bools, Floats, Ints
from segscore.kernels.keys import index_of, key_of
from segscore.kernels.walls import smooth_faces, wall_offsets
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.measures.pair import Pair

# The reach of the smoothing, in the geometric mean of an axis's step and the largest step. Less leaves the terraces of
# thick slices in the normals, and more bends those of small structures.
SMOOTHING_STEPS = 2.25
MAX_NODES = 1 << 22  # of the lattice that smooths; a larger box gets a coarser one


class Walls(NamedTuple):
    """Pieces of the surface halfway between two masks. The last axis of each array has the pieces."""

    keys: Ints  # the voxel behind each that both masks hold; not sorted
    normals: Floats  # (3, n), outward and in RAS
    areas: Floats  # or lengths in 2D
    signed_distances: Floats  # positive where the prediction is too large


class _Lines(NamedTuple):
    """The lines of a grid that leave both masks, in the coordinates that its affine maps to RAS."""

    keys: Ints
    middles: Floats  # (3, n), halfway between the two walls
    faces: Floats  # (3, n): each line's cross-section, pointing along it
    offsets: Floats  # (3, n), from the reference's wall to the prediction's


def walls_of(pair: Pair) -> Walls:
    """There are none where the masks do not overlap."""
    grid, shared = pair.grid, pair.reference & pair.prediction
    each_way = [_lines(pair, shared, axis, sign) for axis in range(3 - grid.ndim, 3) for sign in (-1, 1)]
    lines = _Lines(*(np.concatenate(field, axis=-1) for field in zip(*each_way, strict=True)))
    if not len(lines.keys):
        return Walls(lines.keys, np.empty((3, 0)), np.empty(0), np.empty(0))
    steps = grid.affine[:3, :3].copy()
    if grid.ndim == 2:  # a prism of height 1, so that its areas are lengths
        steps[:, 0] = grid.normals[0]
    gradients, inverse = _smoothed_faces(lines, grid), np.linalg.inv(steps)
    normals = np.einsum("aw,an->wn", inverse, gradients)
    # Opposite walls can cancel exactly. Such a piece has no normal, and gets no area.
    scales = 1 / np.maximum(np.sqrt(_dot(normals, normals)), 1e-9)
    normals *= scales
    facing = _dot(lines.faces, np.einsum("aw,wn->an", inverse, normals))
    areas = abs(np.linalg.det(steps)) * np.maximum(facing, 0)
    return Walls(lines.keys, normals, areas, _dot(lines.offsets, gradients) * scales)


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("an,an->n", first, second))


def _lines(pair: Pair, shared: Mask, axis: int, sign: int) -> _Lines:
    direction = sign * np.eye(3, dtype=np.int64)[axis]
    step, uneven = key_of(direction.tolist()), pair.grid.uneven
    keys = (shared - shared.shifted(-direction)).keys()
    voxels = wall_offsets(keys, step, pair.reference.runs.ravel(), pair.prediction.runs.ravel())
    beyond_reference = keys + step * (1 + np.fmax(-voxels, 0).astype(np.int64))
    is_wall = ~np.isnan(voxels) & _is_seen(beyond_reference, axis, pair)
    keys, voxels = keys[is_wall], voxels[is_wall]

    middles = np.array(index_of(keys), float)
    inner = middles[axis] + sign / 2
    outer = inner + sign * np.abs(voxels)
    faces, offsets = np.zeros(middles.shape), np.zeros(middles.shape)
    faces[axis] = sign
    if uneven and uneven.axis == axis:
        inner, outer = uneven.place_of(inner), uneven.place_of(outer)
    elif uneven:
        faces[axis] *= uneven.thickness_of(index_of(keys)[uneven.axis])
        middles[uneven.axis] = uneven.place_of(middles[uneven.axis])
    middles[axis], offsets[axis] = (inner + outer) / 2, (outer - inner) * np.sign(voxels)
    return _Lines(keys, middles, faces, offsets)


def _is_seen(keys: Ints, axis: int, pair: Pair) -> Bools:
    """Where the image ends, or is left out of scoring, the reference is cut off and has no wall."""
    scene = pair.scene
    is_seen = ~scene.unknown.contains(keys) if scene.unknown else np.ones(len(keys), bool)
    if not scene.cropped:
        (low, high), indices = scene.view or scene.grid.box, index_of(keys)[axis]
        is_seen &= (low[axis] <= indices) & (indices < high[axis])
    return is_seen


def _smoothed_faces(lines: _Lines, grid: Grid) -> Floats:
    """Nearby faces add up to the direction of the smooth wall that they are the staircase of."""
    gaps = np.ones(3)
    if grid.uneven:
        gaps[grid.uneven.axis] = np.median(np.diff(grid.uneven.places))
    steps_mm = gaps * grid.spacing
    pitches = SMOOTHING_STEPS * gaps * np.sqrt(steps_mm[3 - grid.ndim :].max() / steps_mm)
    low, high = lines.middles.min(axis=1), lines.middles.max(axis=1)
    while prod((high - low) / pitches + 4) > MAX_NODES:
        pitches *= 1.25
    # With a node at the centre, the lattice is the same however the image is stored.
    half_shape = np.ceil((high - low) / 2 / pitches) + 1
    places = (lines.middles - (low + high)[:, None] / 2) / pitches[:, None] + half_shape[:, None]
    return smooth_faces(places, lines.faces, np.zeros((*(2 * half_shape + 1).astype(int), 3)))
