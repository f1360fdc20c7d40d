"""Bringing two segmentations onto one grid without changing a voxel, or refusing to."""

from dataclasses import replace
from itertools import permutations

import numpy as np

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.limits import MAX_AXIS_VOXELS
from segscore.masks.grid import Box, Grid, as_index, box_corners
from segscore.masks.resample import covering_box, resampled
from segscore.masks.segmentation import Segmentation

MAX_CORNER_SHIFT_VOXELS = 0.1
# Direction cosines rounded to three decimals stay below this; a gantry tilt of 0.12° does not.
MAX_SKEW_COSINE = 2e-3


def align(
    reference: Segmentation, prediction: Segmentation, *, resample: bool = False, same_grid: bool = False
) -> tuple[Segmentation, Segmentation]:
    """Both on the reference's lattice, padded to hold either image. A length-one axis comes first."""
    for side in (reference, prediction):
        _refuse_shear(side)
    if not _identical(reference.grid, prediction.grid):
        if same_grid or not (reference.grid.placed and prediction.grid.placed):
            reference, prediction = _sharing_geometry(reference, prediction, same_grid)
        else:
            _refuse_unrelated(reference, prediction)
        prediction, box = _on_lattice(reference, prediction, resample)
        low = np.minimum(box[0], 0)
        grid = reference.grid.with_box((as_index(low), as_index(np.maximum(box[1], reference.grid.shape))))
        if max(grid.shape) > MAX_AXIS_VOXELS:
            raise _mismatch(reference, prediction, "lie too far apart", "Check the origins in their headers.")
        reference, prediction = (side.moved(grid, lambda mask: mask.shifted(-low)) for side in (reference, prediction))
    shape = reference.grid.shape
    if shape[0] > 1 and 1 in shape:
        order = sorted(range(3), key=lambda axis: shape[axis] > 1)
        flat = reference.grid.transposed(order)
        reference, prediction = (
            side.moved(flat, lambda mask: mask.reoriented(order)) for side in (reference, prediction)
        )
    return reference, prediction


def on_grid(segmentation: Segmentation, grid: Grid, *, same_grid: bool = False) -> Segmentation:
    """A map that only says where things are, such as regions, brought onto an aligned grid's lattice."""
    target = Segmentation("the reference", grid, ())
    if same_grid or not (grid.placed and segmentation.grid.placed):
        target, segmentation = _sharing_geometry(target, segmentation, same_grid=True)
    else:
        _refuse_unrelated(target, segmentation)
    return _on_lattice(target, segmentation, resample=True)[0]


def _identical(a: Grid, b: Grid) -> bool:
    return (
        (a.shape, a.array_axes, a.unit, a.placed, a.frame_of_reference)
        == (b.shape, b.array_axes, b.unit, b.placed, b.frame_of_reference)
    ) and a.affine.tobytes() == b.affine.tobytes()


def _mismatch(reference: Segmentation, prediction: Segmentation, cause: str, remedy: str) -> InputError:
    return InputError(
        f"The grids of {reference.source} and {prediction.source} {cause}.\n"
        f"  reference:  {reference.grid}\n  prediction: {prediction.grid}\n{remedy}"
    )


def _refuse_shear(segmentation: Segmentation) -> None:
    if not segmentation.grid.placed:
        return
    directions = segmentation.grid.directions
    skew = float(np.abs(directions.T @ directions - np.eye(3)).max())
    if skew > MAX_SKEW_COSINE:
        raise InputError(
            f"{segmentation.source} has a sheared grid: its axes are {np.degrees(np.arcsin(min(skew, 1))):.2g}° "
            "from perpendicular, as after a gantry tilt, so distances on it would be wrong. "
            "Convert the scan with tilt correction, and the masks onto that grid."
        )


def _long_axes(grid: Grid) -> list[int]:
    return [axis for axis in grid.array_axes if grid.shape[axis] > 1]


def _sharing_geometry(
    reference: Segmentation, prediction: Segmentation, same_grid: bool
) -> tuple[Segmentation, Segmentation]:
    """Pair voxels by their array index, and give both sides the geometry of the one that has it."""
    shape, other_shape = ([side.grid.shape[axis] for axis in _long_axes(side.grid)] for side in (reference, prediction))
    if shape != other_shape:
        hint = "One has its axes reversed: transpose it." if shape == other_shape[::-1] else ""
        raise _mismatch(
            reference,
            prediction,
            "differ in shape, so they cannot be compared voxel by voxel",
            hint or "Give both as files whose headers place them, or make their shapes equal.",
        )
    one_placed = reference.grid.placed != prediction.grid.placed
    if one_placed and not same_grid and shape == shape[::-1]:
        raise _mismatch(
            reference,
            prediction,
            "cannot be matched: one has no geometry, and its shape does not show its axis order",
            "If both have the same axis order, pass --same-grid.",
        )
    donor = prediction if one_placed and prediction.grid.placed else reference

    def with_geometry(side: Segmentation) -> Segmentation:
        own, given = (
            _long_axes(grid) + [axis for axis in range(3) if grid.shape[axis] == 1] for grid in (side.grid, donor.grid)
        )
        grid = donor.grid.transposed([given[own.index(axis)] for axis in range(3)])
        return replace(side, grid=grid)

    reference, prediction = with_geometry(reference), with_geometry(prediction)
    if one_placed or same_grid:
        message = f"The masks are compared voxel by voxel, on the geometry of {donor.source}."
        prediction = prediction.noting(Finding("same-grid", "note", message))
    return reference, prediction


def has_identity_affine(grid: Grid) -> bool:
    """Whether the geometry is what a library writes when it has none, in RAS or in LPS."""
    return bool(np.allclose(np.abs(grid.affine[:3, [*grid.array_axes, 3]]), np.eye(3, 4)[:, _columns(grid)]))


def _columns(grid: Grid) -> list[int]:
    return [*range(len(grid.array_axes)), 3]


def _refuse_unrelated(reference: Segmentation, prediction: Segmentation) -> None:
    ours, theirs = reference.grid, prediction.grid
    remedy = "If the voxels correspond one to one, pass --same-grid to use the reference's geometry."
    if len({ours.frame_of_reference, theirs.frame_of_reference} - {""}) > 1:
        cause = "have different DICOM frames of reference, so their coordinates are unrelated"
        raise _mismatch(reference, prediction, cause, f"Register them first. {remedy}")
    if ours.array_shape != theirs.array_shape:
        return
    low, high = covering_box(theirs.box, theirs, ours)
    if has_identity_affine(ours) != has_identity_affine(theirs):
        # A real 1 mm image may start at the origin; its flipped copy then covers exactly the same voxels.
        if (low, high) != ours.box:
            cause = "have equal shapes, but one has an identity affine: its header looks lost"
            raise _mismatch(reference, prediction, cause, remedy)
    elif min(high) <= 0 or any(first >= size for first, size in zip(low, ours.shape, strict=True)):
        cause = "have equal shapes, but their fields of view do not meet: a header looks lost"
        raise _mismatch(reference, prediction, cause, remedy)


def _on_lattice(reference: Segmentation, prediction: Segmentation, resample: bool) -> tuple[Segmentation, Box]:
    """The prediction in the reference's indices, and the box that its image covers there."""
    target, source = reference.grid, prediction.grid
    cosines = target.directions.T @ source.directions
    order = max(permutations(range(3)), key=lambda axes: np.abs(cosines[range(3), axes]).sum())
    signs = [1 if cosine > 0 else -1 for cosine in cosines[range(3), order]]
    corners = box_corners(source.box)
    exact = target.to_indices(source.to_world(corners))
    turned = corners[:, order] * signs
    offset = np.rint((exact - turned).mean(axis=0)).astype(np.int64)
    corner_shift = float(np.abs(exact - turned - offset).max())
    if corner_shift <= MAX_CORNER_SHIFT_VOXELS:
        box = as_index(turned.min(axis=0) + offset), as_index(turned.max(axis=0) + offset + 1)
        return prediction.moved(target, lambda mask: mask.reoriented(order, signs).shifted(offset)), box
    if not resample:
        raise _mismatch(
            reference,
            prediction,
            f"differ in spacing, direction or origin: a corner is {corner_shift:.2g} voxels off the "
            f"reference's lattice, and {MAX_CORNER_SHIFT_VOXELS} is allowed",
            "Pass --resample to resample the prediction onto the reference's grid (nearest neighbour).",
        )
    box = covering_box(source.box, source, target)
    if max(np.abs(box).ravel()) > MAX_AXIS_VOXELS:
        raise _mismatch(reference, prediction, "lie too far apart", "Check the units and origins in their headers.")
    note = Finding("resampled", "note", f"{prediction.source} was resampled from {source}.")
    return prediction.moved(target, lambda mask: resampled(mask, source, target)).noting(note), box
