"""Putting a structure set on a grid.

A voxel is inside a contour of a structure set (RTSTRUCT) if its centre is. Vertices are not moved to the grid. ROIs of
points or open lines get no row, and an ROI that cannot be filled gives one `error` row. On one slice:

- A contour inside another, or a keyhole, is a hole. One inside that is an island.
- The same contour twice, in either direction and from any start, counts once, with the note `repeated-contours`.
- A contour that returns to its start and runs on along itself, within 0.25 mm, encloses what its first lap does.
- Two that partly overlap are united, with the note `overlapping-contours`.
- `CLOSEDPLANAR_XOR` contours enclose what lies inside an odd number of them.

The grid is the first of these that exists. It is extended to hold every contour.

1. `--image`: the series, or any volume on its grid. For a cohort, a folder of them.
2. The series beside the structure set.
3. The other mask's voxels. If no contour meets that image, its header is taken to be lost, and the pair is refused.
4. `--spacing 1`, or `--spacing 0.8 1.2` for x and y: pixels of that size, on the planes of the contours.

Planes more than 0.1 voxel off the slices are refused. So are planes that lie farther apart than the slices of any grid
but the scan's, because they would leave stripes. With `--resample`, each slice takes its nearest contour instead.
"""

from collections.abc import Collection
from itertools import compress
from typing import Literal

import numpy as np
from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.limits import MAX_AXIS_VOXELS
from segscore.base.types import Floats, Ints
from segscore.base.wording import mid_sentence
from segscore.kernels.keys import keys_of
from segscore.masks.align import frames_differ
from segscore.masks.contours import Contours, Polygons, Roi, filled, plane_axes, ranges
from segscore.masks.drawing import PARALLEL_COSINE, Drawing
from segscore.masks.grid import MAX_CORNER_SHIFT_VOXELS, DrawnPlanes, Grid, as_index
from segscore.masks.laps import first_laps
from segscore.masks.mask import Mask
from segscore.masks.nesting import Enclosed, enclosed
from segscore.masks.resample import TIE_BREAK_VOXELS, resampled
from segscore.masks.restack import leaves_stripes, slices_at
from segscore.masks.segmentation import Segmentation, Structure
from segscore.masks.stacking import SAME_PLANE_MM, gaps_text, inferred_stack
from segscore.masks.thickness import slabs_at
from segscore.masks.tracing import Rule, traced_masks

# The scan itself, another mask's voxels, or pixels of a given size on the planes of contours.
GridKind = Literal["scan", "borrowed", "own"]
_RESAMPLE = "Pass `--resample` to give each slice its nearest contour, or `--image=` with the series it was drawn on."


def fill_contours(
    contours: Contours, target: Segmentation, kind: GridKind, *, resample: bool = False, rule: Rule = "auto"
) -> Segmentation:
    """The contours on the target's lattice, extended to hold them all.

    On the scan itself, a slice without a contour is empty. On any other grid it may only be finer than the scan.
    """
    grid, source, is_scan = target.grid, contours.source, kind == "scan"
    if frames_differ(contours.frame_of_reference, grid.frame_of_reference):
        raise InputError(
            f"{source} and {mid_sentence(target.source)} have different DICOM frames of reference, so their "
            "coordinates are unrelated. "
            "Give the series that the contours were drawn on, or pass `--same-grid` if only the UID changed."
        )
    striped = not is_scan and leaves_stripes(grid, contours.planes)
    traced = traced_masks(contours, grid, rule, is_scan=is_scan, is_own=kind == "own", is_striped=striped)
    if striped and not resample:
        raise InputError(
            f"The contour planes of {source} are {gaps_text(contours.plane_heights)}, so filling them on the "
            f"finer slices of {mid_sentence(target.source)} ({grid}) would leave stripes. {_RESAMPLE}"
        )
    off_slices = []

    def voxels_of(roi: Roi, polygons: Polygons) -> tuple[Enclosed, Drawing]:
        rois = (replace(roi, polygons=polygons),)
        axis = None if striped else _axis_across(polygons, grid)
        off_slices.append(axis is None)
        if axis is not None:
            return _on_slices(polygons, grid, axis, roi.is_xor), Drawing(rois, grid.normals[axis])
        if not resample:
            raise InputError(f"its contours lie off the slices of {mid_sentence(target.source)}. {_RESAMPLE}")
        return _by_nearest_plane(polygons, contours, grid, roi.is_xor), Drawing(rois, contours.normal, contours.planes)

    structures, fillings = [], []
    for place, roi in enumerate(contours.rois):
        filling, drawing, error = Enclosed(traced.get(place, Mask.empty())), None, roi.error
        if roi.polygons and place not in traced:
            try:
                filling, drawing = voxels_of(roi, first_laps(roi.polygons))
            except InputError as refusal:
                error = refusal.text
        if error:
            error = f"In {source}, {error}"
        structures.append(Structure(filling.mask, roi.label, roi.name, error, drawing))
        fillings.append(filling)
    if 2 * sum(off_slices) > len(off_slices) + len(traced) and not resample:
        raise InputError(
            f"The contour planes of {source} lie off the slices of {mid_sentence(target.source)} ({grid}). {_RESAMPLE}"
        )
    findings = contours.findings + _notes(contours, fillings, traced)
    if any(off_slices):
        findings += (Finding("resampled", "note", f"Each slice took the nearest contour of {source}."),)
    boxes = np.array([structure.mask.box for structure in structures if structure.mask]).reshape(-1, 2, 3)
    in_view = ((boxes[:, 0] < grid.shape) & (boxes[:, 1] > 0)).all(axis=1)
    if in_view.size and not (in_view.any() or kind != "borrowed" or target.cropped or 1 in grid.shape):
        raise InputError(
            f"All contours of {source} lie outside {mid_sentence(target.source)} ({grid}): a header looks lost, "
            "or they are of different scans. Pass `--image=` with the series that the contours were drawn on."
        )
    grid = replace(grid, frame_of_reference=grid.frame_of_reference or contours.frame_of_reference)
    return holding_all(Segmentation(source, grid, tuple(structures), findings, cropped=not is_scan, is_drawn=True))


def with_voxels_for_all(side: Segmentation) -> Segmentation:
    """A structure whose polygons cover no voxel centre gets the voxels that their outlines cross, and so a place."""

    def with_voxels(structure: Structure) -> Structure:
        if structure.mask or not structure.drawing:
            return structure
        prisms = structure.drawing.prisms(side.grid, structure.drawing.normal)
        points = prisms.outline_points(min(side.grid.spacing) / 2)
        voxels = np.rint(side.grid.to_indices(points)).astype(np.int64)
        return replace(structure, mask=Mask.from_keys(keys_of(voxels)))

    return holding_all(replace(side, structures=tuple(map(with_voxels, side.structures))))


def holding_all(side: Segmentation) -> Segmentation:
    """On its grid, padded wherever a structure reaches beyond it."""
    boxes = np.array([side.grid.box, *(structure.mask.box for structure in side.structures if structure.mask)])
    low, high = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
    return side.moved(side.grid.with_box((as_index(low), as_index(high))), lambda mask: mask.shifted(-low))


def _notes(contours: Contours, fillings: list[Enclosed], traced: Collection[int]) -> tuple[Finding, ...]:
    concerned = {
        ("repeated-contours", "hold the same contour twice, which counts once"): [f.has_repeats for f in fillings],
        ("overlapping-contours", "hold contours that overlap, which are united"): [f.has_overlaps for f in fillings],
        ("traced-contours", "run through the centres of their border voxels, which count as inside"): [
            place in traced for place in range(len(fillings))
        ],
    }
    notes = []
    for (code, what), applies in concerned.items():
        if names := [roi.name or str(roi.label) for roi in compress(contours.rois, applies)]:
            notes.append(Finding(code, "note", f"In {contours.source}, these ROIs {what}: {', '.join(names)}."))
    return tuple(notes)


def own_grid(contours: Contours, spacing: tuple[float, ...]) -> Grid | None:
    """Pixels of the given size, on the contours' planes. None if these do not show a slice spacing."""
    heights = contours.plane_heights
    if len(spacing) > 3:
        raise InputError("For contours, `--spacing=` takes the size of a pixel: one value, or one each for x and y.")
    planes_needed = 1 if len(spacing) == 3 else 2
    if len(heights) < planes_needed:
        return None
    planes = contours.planes if len(heights) > 1 else DrawnPlanes(contours.normal, heights, spacing[2:])
    stack = inferred_stack(planes)
    if len(spacing) == 3 and (stack.uneven or abs(spacing[2] - stack.step_mm) > SAME_PLANE_MM):
        raise InputError(
            f"The contour planes of {contours.source} give its slices, and are {gaps_text(heights)}. "
            "Pass `--spacing=` with only the size of a pixel: one value, or one each for x and y."
        )
    between_rows = spacing[1] if len(spacing) > 1 else spacing[0]
    grid = _grid_along(contours.normal, float(heights[0]), (stack.step_mm, between_rows, spacing[0]))
    points = np.concatenate([polygons.points[polygons.firsts] for polygons in contours.drawn])
    if any(roi.is_by_rt_utils for roi in contours.rois):  # each of its vertices is the centre of a pixel
        affine = grid.affine.copy()
        affine[:3, 3] += affine[:3, 1:3] @ grid.to_indices(points[:1])[0, 1:]
        grid = replace(grid, affine=affine)
    grid = replace(grid, uneven=stack.uneven, drawn_planes=planes)
    start = np.floor(np.median(grid.to_indices(points), axis=0))
    return grid.with_box((as_index(start), as_index(start + 2)))


def _grid_along(normal: Floats, height: float, sizes: tuple[float, float, float]) -> Grid:
    """Pixel edges run through the origin, so that the lattice does not depend on what was drawn."""
    affine = np.eye(4)
    affine[:3, :3] = plane_axes(normal)[::-1].T * sizes
    affine[:3, 3] = affine[:3, :3] @ (height / sizes[0], 0.5, 0.5)
    return Grid((2, 2, 2), affine, (2, 1, 0))


def _indices(polygons: Polygons, grid: Grid) -> Floats:
    indices = grid.to_indices(polygons.points)
    if np.abs(indices).max() > MAX_AXIS_VOXELS / 2:
        raise InputError("its contours lie impossibly far from the image. Export it again, or use larger voxels.")
    return indices


def _filled_along(axis: int, polygons: Polygons, slices: Ints, is_xor: bool) -> Enclosed:
    order = [axis, *(other for other in range(3) if other != axis)]
    turned = Polygons(polygons.points[:, order], polygons.sizes)
    filling = Enclosed(filled(turned, slices)) if is_xor else enclosed(turned, slices)
    return filling._replace(mask=filling.mask.reoriented([order.index(axis) for axis in range(3)]))


def _axis_across(polygons: Polygons, grid: Grid) -> int | None:
    """The axis on whose slices the contours lie, if there is one."""
    misses = [
        np.abs(indices - np.repeat(np.rint(polygons.means(indices)), polygons.sizes)).max()
        for indices in _indices(polygons, grid).T
    ]
    return int(np.argmin(misses)) if min(misses) <= MAX_CORNER_SHIFT_VOXELS else None


def _on_slices(polygons: Polygons, grid: Grid, axis: int, is_xor: bool) -> Enclosed:
    indices = _indices(polygons, grid)
    slices = np.rint(polygons.means(indices[:, axis])).astype(np.int64)
    return _filled_along(axis, Polygons(indices, polygons.sizes), slices, is_xor)


def _by_nearest_plane(polygons: Polygons, contours: Contours, grid: Grid, is_xor: bool) -> Enclosed:
    """Each plane stands for a slab, and each slice takes the slab that holds it."""
    normal, planes = contours.normal, contours.plane_heights
    heights = polygons.heights(normal)
    if heights is None:
        raise InputError("its contours are not flat, or not parallel to the others. Draw it again on the slices.")
    axis = grid.axis_across(normal)
    if abs(grid.normals[axis] @ normal) < PARALLEL_COSINE:
        fine = min(grid.spacing) / 2
        oblique = _grid_along(normal, float(planes[0]), (fine, fine, fine))
        filling = _by_nearest_plane(polygons, contours, oblique, is_xor)
        return filling._replace(mask=resampled(filling.mask, oblique, grid))
    ends = np.sort(slices_at(grid, normal, slabs_at(heights, normal, grid, contours.planes)), axis=1)
    first, stop = np.ceil(ends - TIE_BREAK_VOXELS).astype(np.int64).T
    copies, slices = polygons.repeated(stop - first), ranges(first, stop - first)
    if not len(slices):
        return Enclosed(Mask.empty())
    if grid.is_sheared:  # each slice has its pixels elsewhere, so a copy must be lifted to its own
        lifts = grid.to_world(np.outer(slices, np.eye(3)[axis])) @ normal - np.repeat(heights, stop - first)
        copies = Polygons(copies.points + np.outer(np.repeat(lifts, copies.sizes), normal), copies.sizes)
    return _filled_along(axis, Polygons(_indices(copies, grid), copies.sizes), slices, is_xor)
