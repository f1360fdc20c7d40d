"""Contours that were traced through the centres of a mask's border voxels, as rt-utils does with OpenCV.

rt-utils, with which TotalSegmentator and many other models export, draws through the centres of a mask's border voxels.
Filled as polygons, such contours would lose half of those voxels, and every single pixel and line.

segscore knows the files of rt-utils by their header, and restores the mask exactly, with the note `traced-contours`.
That needs the grid on which they were traced. rt-utils misplaces its contours if the pixels are not square, the slices
are uneven or the gantry is tilted. Given the DICOM series, segscore undoes that too.

Any other file whose contours all run through voxel centres, along rows, columns and diagonals, could mean either. It is
refused until `reading.contours.through_centres` chooses.
"""

from typing import Literal

import numpy as np

from segscore.base.errors import InputError
from segscore.base.types import Floats, Ints
from segscore.kernels.keys import keys_of
from segscore.masks.contours import Contours, Polygons, filled, ranges
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask

ON_CENTRE_VOXELS = 0.02
MIN_COORDINATES_TO_SHOW_PIXELS = 4
Rule = Literal["auto", "voxels", "polygon"]
_AS_VOXELS = "`--set reading.contours.through_centres=voxels`"
_AS_POLYGONS = "`--set reading.contours.through_centres=polygon`"


def traced_masks(
    contours: Contours, grid: Grid, rule: Rule, *, is_scan: bool, is_own: bool, is_striped: bool
) -> dict[int, Mask]:
    """The masks of the ROIs that list their border voxels, by their place in the file.

    `is_own` says that the grid was made up for these contours, so that nothing lies on it but by design.
    """
    if rule == "polygon":
        return {}
    drawn = {place: roi for place, roi in enumerate(contours.rois) if roi.polygons or roi.specks}
    by_rt_utils = [place for place, roi in drawn.items() if roi.is_by_rt_utils]
    grids = [_as_rt_utils_sees(grid), grid] if by_rt_utils and is_scan and grid.frame_of_reference else [grid]
    masks: dict[int, Mask] = {}
    if by_rt_utils:
        chains = _on_one_of([drawn[place].outlines for place in by_rt_utils], grids)
        if chains is None or is_striped or (rule == "auto" and not is_scan and _skip_pixels(chains)):
            raise InputError(
                f"{contours.source} was written by rt-utils, whose contours run through the centres of a mask's "
                f"border voxels, but they do not fit these voxels ({grid}). Pass `--image=` with the DICOM series "
                f"that it was made for. If the contours were redrawn since, pass {_AS_POLYGONS}."
            )
        masks = dict(zip(by_rt_utils, map(_chain_mask, chains), strict=True))
    if is_striped:
        return masks
    if rule == "voxels":
        others = {place: _chain(roi.outlines, grid) for place, roi in drawn.items() if place not in masks}
        return masks | {place: _chain_mask(chain) for place, chain in others.items() if chain}
    is_doubtful = drawn and not (by_rt_utils or is_own) and all(_chain(roi.outlines, grid) for roi in drawn.values())
    if is_doubtful:
        raise InputError(
            f"Every contour of {contours.source} runs through the centres of voxels, which can mean two things. "
            f"If they were traced from a mask, as rt-utils and OpenCV do, pass {_AS_VOXELS} to count those voxels. "
            f"If they are the structure's edge, pass {_AS_POLYGONS}."
        )
    return masks


def _as_rt_utils_sees(scan: Grid) -> Grid:
    """rt-utils swaps the two sizes of a pixel, and takes every series as even and untilted."""
    normal, (_, between_rows, between_columns) = scan.normals[0], scan.spacing
    ends = scan.to_world(np.array([(0, 0, 0), (scan.shape[0] - 1, 0, 0)])) @ normal
    step = (ends[1] - ends[0]) / (scan.shape[0] - 1) if scan.shape[0] > 1 else 1.0
    affine = scan.affine.copy()
    affine[:3, :3] = np.column_stack([normal, *scan.directions.T[1:]]) * (step, between_columns, between_rows)
    return Grid(scan.shape, affine, scan.array_axes)


class _Chain(Polygons):
    """Polygons of whole storage indices, whose sides follow rows, columns or diagonals of slices."""

    @property
    def steps(self) -> Ints:
        return np.asarray(self.points[self.following()] - self.points, np.int64)


def _on_one_of(outlines: list[Polygons], grids: list[Grid]) -> list[_Chain] | None:
    for grid in grids:
        chains = [chain for polygons in outlines if (chain := _chain(polygons, grid))]
        if len(chains) == len(outlines):
            return chains
    return None


def _chain(polygons: Polygons, grid: Grid) -> _Chain | None:
    if not _are_centres(grid.to_indices(polygons.points[:8])):  # which settles it for nearly every file
        return None
    indices = grid.to_indices(polygons.points)
    if not _are_centres(indices):
        return None
    chain = _Chain(np.rint(indices), polygons.sizes)
    lengths = np.abs(chain.steps)
    is_straight = (lengths == 0) | (lengths == lengths.max(axis=1, keepdims=True))
    return chain if is_straight.all() and not lengths.any(axis=0).all() else None


def _are_centres(indices: Floats) -> bool:
    return bool(np.abs(indices - np.rint(indices)).max() <= ON_CENTRE_VOXELS)


def _skip_pixels(chains: list[_Chain]) -> bool:
    """Whether the contours come from larger pixels, whose centres are also centres here."""
    points = np.concatenate([chain.points for chain in chains]).astype(np.int64)
    is_in_plane = np.concatenate([chain.steps for chain in chains]).any(axis=0)
    used = [np.unique(points[:, axis]) for axis in np.flatnonzero(is_in_plane)]
    return any(len(at) > MIN_COORDINATES_TO_SHOW_PIXELS and np.gcd.reduce(np.diff(at)) > 1 for at in used)


def _chain_mask(chain: _Chain) -> Mask:
    """The voxels on the contours and inside them. A hole's contour, too, runs through the mask's own voxels."""
    steps, starts = chain.steps, chain.points.astype(np.int64)
    counts = np.maximum(np.abs(steps).max(axis=1), 1)
    taken = ranges(np.zeros_like(counts), counts)
    border = Mask.from_keys(np.repeat(keys_of(starts), counts) + taken * np.repeat(keys_of(np.sign(steps)), counts))
    across = int(steps.any(axis=0).argmin())
    order = [across, *(axis for axis in range(3) if axis != across)]
    inside = filled(Polygons(chain.points[:, order], chain.sizes), starts[chain.firsts, across])
    return border | inside.reoriented([order.index(axis) for axis in range(3)])
