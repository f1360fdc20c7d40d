"""Bringing segmentations onto one grid without changing a voxel, or refusing to.

Two grids fit if their voxels coincide: no corner, and no slice, is more than 0.1 voxel off. Flips, axis swaps, crops
and padding are then undone without loss. Anything else is refused until an option says what to do:

- If spacing, direction, shear or origin differ, `--resample` takes the prediction to the reference's grid by nearest
  neighbour.
- A header has probably been lost if the shapes are equal, but one mask has an identity affine, exactly 1 mm or no
  position, or the two fields of view do not meet. `--same-grid` then compares voxel by voxel, with the reference's
  geometry. It takes the prediction's if the reference has 1 mm or no spacing, and the prediction another.
- If the DICOM frames of reference differ, `--same-grid` applies too.
- If neither mask has a position and their shapes differ, `--resample` resizes the prediction by nearest neighbour, as
  Pillow does.

A bare array or a picture takes the other mask's geometry if the shapes are equal, or are reversed and have three
different lengths. A shape that reads the same backwards needs `--same-grid`.

A SEG or a Slicer file may leave out its empty slices, so its voxel indices are not those of its scan. If its voxels
coincide with the other mask's, its coordinates decide where it goes, even with `--same-grid`. To compare it with a bare
array or a lost header, give the scan as `--image`, which puts the empty slices back.

An image with an axis of length one is 2D. `--spacing` also replaces a header's spacing of exactly 1 mm, and is refused
if it contradicts any other.
"""

from collections.abc import Sequence
from itertools import permutations
from math import isclose

import numpy as np
from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.limits import MAX_AXIS_VOXELS, MAX_VOXELS
from segscore.base.types import Floats
from segscore.base.wording import mid_sentence
from segscore.masks.grid import MAX_CORNER_SHIFT_VOXELS, Box, Grid, as_index, box_corners
from segscore.masks.resample import covering_box, resampled
from segscore.masks.restack import on_shared_slices
from segscore.masks.segmentation import Segmentation

_SAME_GRID = "If the voxels correspond one to one, pass `--same-grid` to use the header that is intact."


def align(
    reference: Segmentation, prediction: Segmentation, *, resample: bool = False, same_grid: bool = False
) -> tuple[Segmentation, Segmentation]:
    """Both on the reference's lattice, padded to hold either image. A length-one axis comes first."""
    if not _identical(reference.grid, prediction.grid):
        if _is_placeholder(prediction):
            prediction = replace(prediction, grid=reference.grid)
        elif _is_placeholder(reference):
            reference = replace(reference, grid=prediction.grid)
        elif resample and _differ_only_in_size(reference.grid, prediction.grid):
            prediction = _resized(prediction, reference.grid)
        elif not (reference.grid.placed and prediction.grid.placed):
            reference, prediction = _sharing_geometry(reference, prediction, same_grid)
        elif same_grid:
            if not _are_crops_of_one_image(reference, prediction):
                reference, prediction = _sharing_geometry(reference, prediction, same_grid)
        else:
            _refuse_unrelated(reference, prediction)
        reference, prediction = on_one_grid([reference, prediction], resample=resample)
    shape = reference.grid.shape
    if shape[0] > 1 and 1 in shape:
        order = sorted(range(3), key=lambda axis: shape[axis] > 1)
        flat = reference.grid.transposed(order)
        reference, prediction = (
            side.moved(flat, lambda mask: mask.reoriented(order)) for side in (reference, prediction)
        )
    if not reference.grid.is_regular:
        message = f"{reference.source} has {reference.grid.irregularity_text}. Each voxel is scored where it truly is."
        if reference.grid.is_uneven and reference.grid.drawn_planes:
            message += " The slices are inferred from the drawn planes; `--image=` with the scan would settle them."
        reference = reference.noting(Finding("irregular-grid", "note", message))
    return reference, prediction


def on_one_grid(sides: Sequence[Segmentation], *, resample: bool = False) -> list[Segmentation]:
    """All on the lattice of the first, padded to hold every image."""
    sides = on_shared_slices(list(sides))
    first = sides[0]
    placed = [
        (side, first.grid.box) if _identical(first.grid, side.grid) else _on_lattice(first, side, resample)
        for side in sides
    ]
    low, high = np.min([box[0] for _, box in placed], axis=0), np.max([box[1] for _, box in placed], axis=0)
    if max(high - low) > MAX_AXIS_VOXELS:
        farthest = max(zip(sides, placed, strict=True), key=lambda pair: np.abs(pair[1][1]).max())[0]
        raise _mismatch(first, farthest, "lie too far apart", "Check the units and origins in their headers.")
    grid, offset = first.grid.with_box((as_index(low), as_index(high))), as_index(-low)
    return [side.moved(grid, lambda mask: mask.shifted(offset)) for side, _ in placed]


def on_grid(segmentation: Segmentation, grid: Grid, *, same_grid: bool = False) -> Segmentation:
    """A map that only says where things are, such as regions, brought onto an aligned grid's lattice."""
    target = Segmentation("the reference", grid, ())
    if same_grid or not (grid.placed and segmentation.grid.placed):
        without_geometry = replace(segmentation.grid, unit="px", placed=False)
        target, segmentation = _sharing_geometry(target, replace(segmentation, grid=without_geometry), same_grid=True)
    else:
        _refuse_unrelated(target, segmentation)
        segmentation = on_shared_slices([replace(target, grid=replace(grid, drawn_planes=None)), segmentation])[1]
    return _on_lattice(target, segmentation, resample=True)[0]


def has_unit_spacing(grid: Grid) -> bool:
    return all(abs(size - 1) < 1e-6 for size in grid.array_spacing) and not grid.uneven


def has_identity_affine(grid: Grid) -> bool:
    """Whether the geometry is what a library writes when it has none, in RAS or in LPS."""
    columns = [*range(len(grid.array_axes)), 3]
    return has_unit_spacing(grid) and bool(
        np.allclose(np.abs(grid.affine[:3, [*grid.array_axes, 3]]), np.eye(3, 4)[:, columns])
    )


def frames_differ(first: str, second: str) -> bool:
    """Whether two DICOM frames of reference are both known and not the same."""
    return bool(first and second and first != second)


def _identical(a: Grid, b: Grid) -> bool:
    return a is b or (
        (a.shape, a.array_axes, a.unit, a.placed, a.frame_of_reference, a.uneven)
        == (b.shape, b.array_axes, b.unit, b.placed, b.frame_of_reference, b.uneven)
        and a.affine.tobytes() == b.affine.tobytes()
    )


def _is_placeholder(side: Segmentation) -> bool:
    """Slicer saves a segmentation that has no voxels on a grid of one."""
    return side.cropped and side.grid.shape == (1, 1, 1) and not any(s.mask for s in side.structures)


def _are_crops_of_one_image(reference: Segmentation, prediction: Segmentation) -> bool:
    """A file that leaves out empty slices starts at another voxel, so equal indices do not correspond."""
    ours, theirs = reference.grid, prediction.grid
    cropped = reference.cropped, prediction.cropped
    may_be_crops = all(cropped) if ours.array_shape == theirs.array_shape else any(cropped)
    if not may_be_crops:
        return False
    reference, prediction = on_shared_slices([reference, prediction])
    try:
        low, high = _on_lattice(reference, prediction, resample=False)[1]
    except InputError:
        return False
    shape = reference.grid.shape
    return sum(high[axis] > 0 and low[axis] < shape[axis] for axis in range(3)) >= 2  # slices need not meet


def _mismatch(reference: Segmentation, prediction: Segmentation, cause: str, remedy: str) -> InputError:
    return InputError(
        f"The grids of {mid_sentence(reference.source)} and {mid_sentence(prediction.source)} {cause}.\n"
        f"  first:  {reference.grid}\n  second: {prediction.grid}\n{remedy}"
    )


def _long_axes(grid: Grid) -> list[int]:
    return [axis for axis in grid.array_axes if grid.shape[axis] > 1]


def _differ_only_in_size(ours: Grid, theirs: Grid) -> bool:
    """Without positions, two images can only be meant to show the same view."""
    shape, other_shape = ([grid.shape[axis] for axis in _long_axes(grid)] for grid in (ours, theirs))
    has_other_size = len(shape) == len(other_shape) and other_shape not in (shape, shape[::-1])
    return has_other_size and not (ours.placed or theirs.placed)


def _resized(prediction: Segmentation, target: Grid) -> Segmentation:
    """The corners of both images meet, as in Pillow and scikit-image."""
    own = prediction.grid
    own_axes, axes = ([*_long_axes(grid), *(a for a in range(3) if grid.shape[a] == 1)] for grid in (own, target))
    to_target = np.diag([0.0, 0.0, 0.0, 1.0])
    for own_axis, axis in zip(own_axes, axes, strict=True):
        step = target.shape[axis] / own.shape[own_axis]
        to_target[axis, own_axis], to_target[axis, 3] = step, (step - 1) / 2
    stretched = replace(own, affine=target.affine @ to_target)
    note = Finding("resampled", "note", f"{prediction.source} was resized from {own}.")
    return prediction.moved(target, lambda mask: resampled(mask, stretched, target)).noting(note)


def _wholeness(grid: Grid) -> tuple[bool, ...]:
    """A library that loses a spacing writes 1 mm, and none makes up another."""
    return grid.unit == "mm" and not has_unit_spacing(grid), grid.placed, grid.unit == "mm"


def _sharing_geometry(
    reference: Segmentation, prediction: Segmentation, same_grid: bool
) -> tuple[Segmentation, Segmentation]:
    """Pair voxels by their array index, and give both sides the geometry of the one that has it."""
    ours, theirs = reference.grid, prediction.grid
    our_axes, their_axes = _long_axes(ours), _long_axes(theirs)
    shape, other_shape = [ours.shape[axis] for axis in our_axes], [theirs.shape[axis] for axis in their_axes]
    one_placed = ours.placed != theirs.placed
    # SimpleITK's arrays and pictures have a file's axes reversed. Lengths that all differ prove it.
    reverse = shape != other_shape and (same_grid or (one_placed and len(set(shape)) == len(shape)))
    if reverse:
        their_axes, other_shape = their_axes[::-1], other_shape[::-1]
    if shape != other_shape:
        if shape == other_shape[::-1]:
            remedy = "One seems to have its axes reversed: transpose it, or pass `--same-grid`."
        elif reference.cropped or prediction.cropped:
            remedy = "One may leave out empty slices: pass `--image=` with the scan that it was drawn on."
        else:
            remedy = "Give masks of equal shape, or files whose headers give their position."
        if _differ_only_in_size(ours, theirs):
            remedy = "If both show the same view, pass `--resample` to resize the second."
        raise _mismatch(reference, prediction, "differ in shape, so they cannot be compared voxel by voxel", remedy)
    if not same_grid:
        sizes = zip((ours.spacing[a] for a in our_axes), (theirs.spacing[a] for a in their_axes), strict=True)
        if ours.unit == theirs.unit and not all(isclose(*pair, rel_tol=1e-3) for pair in sizes):
            raise _mismatch(reference, prediction, "differ in spacing, and one has no position", _SAME_GRID)
        if one_placed and (reference.position_lost or prediction.position_lost):
            raise _mismatch(reference, prediction, "cannot be matched: one header has lost its position", _SAME_GRID)
        if one_placed and shape == shape[::-1]:
            cause = "cannot be matched: one has no geometry, and its shape does not show its axis order"
            remedy = (
                "If both have the same axis order, pass `--same-grid`. Pictures and SimpleITK's arrays "
                "have the axes of ITK's files reversed: transpose them first."
            )
            raise _mismatch(reference, prediction, cause, remedy)
    borrows = _wholeness(theirs) > _wholeness(ours)
    donor, donor_axes = (prediction, their_axes) if borrows else (reference, our_axes)

    def with_geometry(side: Segmentation, axes: list[int]) -> Segmentation:
        own, given = (long + [axis for axis in range(3) if axis not in long] for long in (axes, donor_axes))
        return replace(side, grid=donor.grid.transposed([given[own.index(axis)] for axis in range(3)]))

    reference, prediction = with_geometry(reference, our_axes), with_geometry(prediction, their_axes)
    if one_placed or same_grid:
        how = ", with the axes of one reversed" if reverse else ""
        message = f"The masks are compared voxel by voxel{how}, on the geometry of {mid_sentence(donor.source)}."
        prediction = prediction.noting(Finding("same-grid", "note", message))
    return reference, prediction


def _refuse_unrelated(reference: Segmentation, prediction: Segmentation) -> None:
    ours, theirs = reference.grid, prediction.grid
    if frames_differ(ours.frame_of_reference, theirs.frame_of_reference):
        cause = "have different DICOM frames of reference, so their coordinates are unrelated"
        raise _mismatch(reference, prediction, cause, f"Register them first. {_SAME_GRID}")
    if ours.array_shape != theirs.array_shape:
        for whole, part in ((reference, prediction), (prediction, reference)):
            same_slices = whole.grid.array_shape[:2] == part.grid.array_shape[:2]
            if part.cropped and same_slices and has_identity_affine(whole.grid) and not has_unit_spacing(part.grid):
                cause = "have slices of equal shape, but one has an identity affine: a header looks lost"
                raise _mismatch(reference, prediction, cause, f"Pass `--image=` with the scan. {_SAME_GRID}")
        return
    low, high = covering_box(theirs.box, theirs, ours)
    lost = ""
    if has_identity_affine(ours) != has_identity_affine(theirs):
        # A real 1 mm image may start at the origin; its flipped copy then covers exactly the same voxels.
        if not (has_unit_spacing(ours) and has_unit_spacing(theirs) and (low, high) == ours.box):
            lost = "one has an identity affine"
    elif has_unit_spacing(ours) != has_unit_spacing(theirs) and not np.allclose(ours.spacing, theirs.spacing, 1e-3):
        lost = "one has a spacing of exactly 1 mm"
    elif min(high) <= 0 or any(first >= size for first, size in zip(low, ours.shape, strict=True)):
        # Files that are cropped to their structures may be equal in shape by chance, and miss each other.
        both_cropped = reference.cropped and prediction.cropped
        lost = "" if both_cropped else "their fields of view do not meet"
    if lost:
        raise _mismatch(reference, prediction, f"have equal shapes, but {lost}: a header looks lost", _SAME_GRID)


def _telling_voxels(grid: Grid, *, has_uneven_slices: bool) -> Floats:
    """If these lie on another lattice, all do. Uneven slices may agree at both ends and differ in between."""
    corners = box_corners(grid.box)
    if not has_uneven_slices:
        return corners
    edges = [np.outer(np.arange(size), np.eye(3)[axis]) for axis, size in enumerate(grid.shape)]
    return np.concatenate([corners, *edges])


def _on_lattice(reference: Segmentation, prediction: Segmentation, resample: bool) -> tuple[Segmentation, Box]:
    """The prediction in the reference's indices, and the box that its image covers there."""
    target, source = reference.grid, prediction.grid
    cosines = target.directions.T @ source.directions
    order = max(permutations(range(3)), key=lambda axes: np.abs(cosines[range(3), axes]).sum())
    signs = [1 if cosine > 0 else -1 for cosine in cosines[range(3), order]]
    corners = _telling_voxels(source, has_uneven_slices=bool(source.uneven or target.uneven))
    exact = target.to_indices(source.to_world(corners))
    if np.abs(exact).max() > MAX_AXIS_VOXELS:
        raise _mismatch(reference, prediction, "lie too far apart", "Check the units and origins in their headers.")
    turned = corners[:, order] * signs
    offset = np.rint((exact - turned).mean(axis=0)).astype(np.int64)
    corner_shift = float(np.abs(exact - turned - offset).max())
    if corner_shift <= MAX_CORNER_SHIFT_VOXELS:
        box = as_index(turned.min(axis=0) + offset), as_index(turned.max(axis=0) + offset + 1)
        return prediction.moved(target, lambda mask: mask.reoriented(order, signs).shifted(offset)), box
    if not resample:
        remedy = "Pass `--resample` to resample the second onto the first (nearest neighbour)."
        if source.drawn_planes or target.drawn_planes:
            remedy += " If both were drawn on one scan, pass `--image=` with that instead."
        raise _mismatch(
            reference,
            prediction,
            f"differ in spacing, direction or origin: a corner is {corner_shift:.2g} voxels off the "
            f"first one's grid, and {MAX_CORNER_SHIFT_VOXELS} is allowed",
            remedy,
        )
    box = covering_box(source.box, source, target)
    if max(np.abs(box).ravel()) > MAX_AXIS_VOXELS or np.prod(np.subtract(box[1], box[0]), dtype=float) > MAX_VOXELS:
        raise _mismatch(reference, prediction, "differ too much in size", "Check the units in their headers.")
    note = Finding("resampled", "note", f"{prediction.source} was resampled from {source}.")
    return prediction.moved(target, lambda mask: resampled(mask, source, target)).noting(note), box
