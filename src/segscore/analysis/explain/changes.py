"""The usual mistakes that change the masks or their grid before anything is measured."""

import dataclasses
from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from segscore.masks.components import component_labels, component_sizes
from segscore.masks.grid import Grid, as_index
from segscore.masks.mask import Mask
from segscore.masks.resample import isotropic_grid, resampled
from segscore.measures.pair import Match, Pair, Scene
from segscore.measures.poses import scene_pose
from segscore.surfaces.measure import reaches_border

# Where a mask has components of more sizes than this, only these usual limits are tried, in voxels.
USUAL_LIMITS = (10, 20, 50, 64, 100, 200, 500, 1000)
# A grid that would grow beyond this was not resampled by anyone.
MAX_RESAMPLED_VOXELS = 2_000_000_000


class Change(NamedTuple):
    """A pair as a mistake leaves it."""

    mistake: str
    detail: str
    pair: Pair


def changed(pair: Pair, reference: Mask, prediction: Mask, scene: Scene | None = None) -> Pair:
    # New masks, so that the surfaces kept on them are freed with the pair.
    match = Match(pair.match.name, pair.match.label, Mask(reference.runs), Mask(prediction.runs))
    if reference is pair.reference and prediction is pair.prediction and scene is None:
        match = match._replace(drawings=pair.match.drawings)
    return dataclasses.replace(pair, match=match, scene=scene or pair.scene)


def plain_mistakes(pair: Pair) -> Iterator[Change]:
    """Those that can be made in one way only, where they make a difference on this grid."""
    spacing = pair.grid.array_spacing
    if ignored := spacing_ignored(pair):
        yield ignored
    if not pair.grid.is_regular:
        yield from _taken_as_regular(pair)
    if spacing != spacing[::-1]:
        sizes = " × ".join(f"{size:.4g}" for size in spacing[::-1])
        yield Change("spacing axes reversed", f"{sizes} mm", with_spacing(pair, spacing[::-1]))
    yield Change("arguments swapped", "", changed(pair, pair.prediction, pair.reference))


def _taken_as_regular(pair: Pair) -> Iterator[Change]:
    """Other tools know one spacing and right angles. Of uneven slices they take one gap, or else the mean."""
    grid = pair.grid
    scales = np.ones((1, 3))
    if grid.uneven and grid.is_uneven:
        gaps = np.diff(grid.uneven.places)
        choices = np.unique(np.round([gaps[0], gaps[-1], gaps.min(), gaps.mean()], 6))
        scales = np.where(np.arange(3) == grid.uneven.axis, choices[:, None], 1)
    for scale in scales:
        spacing = [grid.spacing[axis] * scale[axis] for axis in grid.array_axes]
        sizes = " × ".join(f"{size:.4g}" for size in spacing)
        yield Change("grid taken as regular", f"{sizes} mm", with_spacing(pair, spacing))


def spacing_ignored(pair: Pair) -> Change | None:
    if pair.grid.is_regular and all(abs(size - 1) < 1e-6 for size in pair.grid.spacing[-pair.grid.ndim :]):
        return None
    return Change("spacing ignored", "", with_spacing(pair, [1.0] * len(pair.grid.array_axes)))


def with_spacing(pair: Pair, array_spacing: Sequence[float]) -> Pair:
    scene = replace(pair.scene, grid=pair.grid.squared().with_spacing(array_spacing))
    return changed(pair, pair.reference, pair.prediction, scene)


def small_components_removed(pair: Pair, by_size: bool = True) -> Iterator[Change]:
    """All but the largest; and `by_size`, each limit that leaves other masks, since the true one is not known."""
    ndim, masks = pair.grid.ndim, (pair.reference, pair.prediction)
    seen = {tuple(mask.count for mask in masks)}
    for whose, sides in ("the prediction", (1,)), ("both masks", (0, 1)):
        for neighbours in 26, 6:
            labels = {side: masks[side].derived(component_labels, ndim, neighbours)[0] for side in sides}
            run_sizes = {side: component_sizes(masks[side], labels[side])[labels[side]] for side in sides}
            if not all(map(len, run_sizes.values())):
                continue
            largest = {side: int(sizes.max()) for side, sizes in run_sizes.items()}
            limits = np.unique(np.concatenate(list(run_sizes.values())))[:-1] + 1
            rules = {"all but the largest": largest} | {
                f"those under {limit:,} voxels": dict.fromkeys(sides, limit)
                for limit in (limits.tolist() if len(limits) <= len(USUAL_LIMITS) else USUAL_LIMITS)
                if by_size
            }
            for rule, least in rules.items():
                kept = [Mask(m.runs[run_sizes[n] >= least[n]]) if n in sides else m for n, m in enumerate(masks)]
                if all(kept) and (counts := tuple(mask.count for mask in kept)) not in seen:
                    seen.add(counts)
                    detail = f"{rule}, from {whose}" + (", joined by faces only" if neighbours == 6 else "")
                    yield Change("small components removed", detail, changed(pair, kept[0], kept[1]))


def resampled_to_1_mm(pair: Pair) -> Iterator[Change]:
    """Nearest-neighbour resampling, with the new voxels placed as the common tools place them."""
    grid = pair.grid
    if not grid.is_regular:  # each tool would first make it regular in a way of its own
        return
    if not spacing_ignored(pair) or prod(grid.shape) * prod(grid.spacing[-grid.ndim :]) > MAX_RESAMPLED_VOXELS:
        return
    ours = isotropic_grid(grid, 1.0, image=grid.box, pose=scene_pose(pair.scene))
    old, step = np.array(grid.shape), np.array(ours.spacing) / grid.spacing
    new = np.maximum(np.rint(old / step), np.minimum(old, 2))
    placements = {  # the old index of the first new voxel, and the step from one to the next
        "about the same centre, as segscore does": (grid.to_indices(ours.affine[None, :3, 3])[0], step),
        "from the same corner": ((step - 1) / 2, step),
        "from the same origin, as SimpleITK does": (np.zeros(3), step),
        "as scipy.ndimage.zoom does": (np.zeros(3), np.maximum(old - 1, 1) / np.maximum(new - 1, 1)),
        "as skimage.transform.resize does": ((old / new - 1) / 2, old / new),
        "as PyTorch's and OpenCV's nearest mode does": (np.full(3, -0.5), old / new),
    }
    for detail, (first, steps) in placements.items():
        new_to_old = np.diag([*steps, 1.0])
        new_to_old[:3, 3] = first
        # The other tools round a tie up, along the axes as they are stored.
        lean = ours.tie_direction if "segscore" in detail else grid.directions.sum(axis=1)
        sampled = replace(grid, affine=grid.affine @ new_to_old, tie_direction=lean)
        believed = ours if "segscore" in detail else replace(ours, shape=as_index(new))
        reference, prediction, unknown = (
            _within(resampled(mask, grid, sampled), believed)
            for mask in (pair.reference, pair.prediction, pair.scene.unknown or Mask.empty())
        )
        scene = replace(pair.scene, grid=believed, unknown=unknown or None)
        yield Change("resampled to 1 mm", detail, changed(pair, reference, prediction, scene))


def _within(mask: Mask, grid: Grid) -> Mask:
    return mask & Mask.filling(grid.box) if mask and reaches_border(mask, grid.box, grid.ndim) else mask
