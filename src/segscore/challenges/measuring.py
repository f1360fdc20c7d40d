"""Measuring as official codes do: by array index, in voxel counts, and with the spacing of a NIfTI header."""

from collections.abc import Sequence
from dataclasses import replace
from math import hypot, prod
from typing import NamedTuple

import msgspec
import numpy as np

from segscore.base.types import Bools, Ints
from segscore.masks.components import component_labels, component_sizes
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.masks.pose import Pose, array_pose
from segscore.measures.pair import Match, Pair
from segscore.protocol.convention import PRESETS
from segscore.surfaces.distances import Directed, SurfaceDistances
from segscore.surfaces.measure import measure


def in_millimetres(pair: Pair) -> Pair:
    """The pair on right angles and one spacing, which a header holds as 32-bit floats."""
    pair.grid.require_spacing()
    return _with_spacing(pair, np.array(pair.grid.spacing, np.float32).tolist())


def in_voxels(pair: Pair) -> Pair:
    return _with_spacing(pair, [1.0, 1.0, 1.0])


def _with_spacing(pair: Pair, spacing: Sequence[float]) -> Pair:
    own = pair.grid
    if own.is_regular and own.has_lengths and own.spacing == tuple(spacing):
        return pair
    grid = Grid(own.shape, np.diag([*spacing, 1.0]), own.array_axes, placed=False)
    return replace(pair, scene=msgspec.structs.replace(pair.scene, grid=grid))


def with_masks(pair: Pair, reference: Mask, prediction: Mask) -> Pair:
    if reference is pair.reference and prediction is pair.prediction:
        return pair
    return replace(pair, match=Match(pair.match.name, pair.match.label, reference, prediction))


def distances(pair: Pair, convention: str) -> SurfaceDistances:
    """Under a preset convention, whatever the protocol's. Where they agree, the pair is measured only once."""
    if pair.convention == PRESETS[convention]:
        return pair.distances
    return pair.derived(_measured, convention)


def _measured(pair: Pair, convention: str) -> SurfaceDistances:
    return measure(pair.reference, pair.prediction, pair.grid, PRESETS[convention], pair.scene.unknown, pair.jobs)


def dice(pair: Pair, *, if_absent: float) -> float:
    total = pair.reference.count + pair.prediction.count
    return 2 * pair.shared_count / total if total else if_absent


def size_within(side: Directed, tolerance_mm: float) -> float:
    """With no slack for the rounding of a header."""
    return side.weighted_sum(side.distances <= tolerance_mm)


def surface_dice(pair: Pair, tolerance_mm: float) -> float:
    """DeepMind's. It is 1 if both masks are empty, and 0 if one is."""
    if pair.status != "ok":
        return float(pair.status == "absent")
    sides = distances(in_millimetres(pair), "deepmind").sides
    return sum(size_within(side, tolerance_mm) for side in sides) / sum(float(side.weights.sum()) for side in sides)


def voxel_mm3(pair: Pair) -> float:
    return prod(in_millimetres(pair).grid.spacing[-pair.grid.ndim :])


def diagonal_in_voxels(pair: Pair) -> float:
    return hypot(*pair.scene.image_grid.array_shape)


def array_order(grid: Grid) -> Pose:
    return array_pose(grid.array_axes, grid.ndim)


def third_axis(grid: Grid) -> int:
    """The storage axis that is the third of the file or array. A 2D image is one slice along it."""
    return grid.array_axes[2] if grid.ndim == 3 else 0


class Pieces(NamedTuple):
    """The connected pieces of one mask."""

    voxel_counts: Ints
    are_met: Bools  # whether each holds a voxel of the other mask

    @property
    def total(self) -> int:
        return len(self.are_met)

    @property
    def met(self) -> int:
        return int(self.are_met.sum())

    @property
    def unmet_voxels(self) -> int:
        return int(self.voxel_counts[~self.are_met].sum())


def pieces_of_both(pair: Pair, neighbours: int) -> tuple[Pieces, Pieces]:
    """Those of the reference, and those of the prediction."""
    shared_starts = (pair.reference & pair.prediction).runs[:, 0]

    def pieces(mask: Mask) -> Pieces:
        labels, count = mask.derived(component_labels, pair.grid.ndim, neighbours)
        met = labels[mask.runs[:, 0].searchsorted(shared_starts, side="right") - 1]
        return Pieces(component_sizes(mask, labels), np.bincount(met, minlength=count) > 0)

    return pieces(pair.reference), pieces(pair.prediction)
