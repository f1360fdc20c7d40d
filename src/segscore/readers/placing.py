"""Placing an input on a grid, which for a structure set or a mesh has to be chosen."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.lazy import lazy
from segscore.base.wording import mid_sentence
from segscore.masks.align import frames_differ
from segscore.masks.contours import Contours
from segscore.masks.filling import GridKind, fill_contours, own_grid
from segscore.masks.grid import Grid, as_index
from segscore.masks.meshes import Meshes, fill_meshes, own_mesh_grid
from segscore.masks.restack import on_slices_of_scan, with_planes
from segscore.masks.segmentation import Segmentation
from segscore.protocol.reading import Reading
from segscore.readers.dicom.find_files import series_beside
from segscore.readers.read_sources import mask_header, read_grid, read_masks
from segscore.readers.spacing import with_given_spacing
from segscore.readers.stream import parsing


def read_segmentation(source: object, reading: Reading, role: str, grid: Grid | None = None) -> Segmentation:
    """One input's structures as voxels. Meshes, and contours without their series, are filled on `grid`."""
    masks = read_masks(source, reading, role)
    if isinstance(masks, Segmentation):
        return with_given_spacing(masks, reading.spacing)
    other = Segmentation("the reference", grid, ()) if grid else None
    placer = Placer(reading, [Path(str(source))])
    if isinstance(masks, Contours):
        return placer.filled(masks, other)
    if not masks.is_ras:
        raise InputError(f"{masks.source} does not say whether it is in RAS or LPS. Say which with `--mesh-space=`.")
    return placer.filled_meshes(masks, other)


class Placer:
    """Places a pair's masks: on their scan, else on the other side's voxels, else on `--spacing` pixels."""

    def __init__(self, reading: Reading, mask_sources: Sequence[object], image: object = None) -> None:
        self._reading, self._mask_sources, self._image = reading, mask_sources, image
        self._unusable_series: InputError | None = None

    @lazy
    def scan(self) -> Segmentation | None:
        """The grid of `--image`, or of the series that lies beside a DICOM mask."""
        if self._image is not None:
            named = str(self._image) if isinstance(self._image, Path) else "The image"
            grid = read_grid(self._image, named, self._mask_sources[0])
            if not grid.placed:
                raise InputError(
                    f"{named} has no position in space, so contours cannot be placed on it. Give the series."
                )
            return Segmentation(named, grid, ())
        for source in self._mask_sources:
            named = f"the image series beside {source}"
            try:
                with parsing(named):
                    header = mask_header(source)
                    if header and (member := series_beside(header.path)):
                        return Segmentation(named, read_grid(member, named), ())
            except InputError as error:
                self._unusable_series = error
        return None

    def stacked(self, side: Segmentation, other: object) -> Segmentation:
        """A file that leaves out empty slices, on those of its scan. One slice of a volume becomes 3D."""
        grid = side.grid
        if not (grid.drawn_planes or (side.cropped and grid.placed and grid.shape.count(1) == 1)):
            return side
        scan = self._scan_of(side)
        if scan:
            side = on_slices_of_scan(side, scan)
            is_volume = 1 not in scan.shape
        else:
            is_picture = isinstance(other, Segmentation) and 1 in other.grid.shape and not other.grid.drawn_planes
            is_volume = grid.drawn_planes is not None and not is_picture
        if is_volume and 1 in side.grid.shape:
            side = replace(side, grid=replace(side.grid, shape=as_index(np.maximum(side.grid.shape, 2))))
        return side

    def _scan_of(self, side: Segmentation) -> Grid | None:
        """Voxels have a grid of their own, so a scan that cannot be used refuses nothing."""
        try:
            scan = self.scan
        except InputError:
            return None
        if scan is None:
            return None
        is_another = frames_differ(side.grid.frame_of_reference, scan.grid.frame_of_reference)
        return None if is_another and not self._reading.same_grid else scan.grid

    def filled(self, contours: Contours, other: object, *, other_was_filled: bool = False) -> Segmentation:
        reading, scan = self._reading, self.scan
        if reading.same_grid:  # the coordinates are trusted, whatever the UIDs say
            contours = replace(contours, frame_of_reference="")
        kind: GridKind
        if scan:
            target, kind = scan, "borrowed" if 1 in scan.grid.shape else "scan"
        elif isinstance(other, Segmentation) and other.grid.placed:
            target = replace(other, grid=with_planes(other.grid, contours.planes))
            kind = "own" if other_was_filled else "borrowed"
        else:
            target, kind = Segmentation("the planes of the contours", self._own_grid(contours, other), ()), "own"
        filled = fill_contours(contours, target, kind, resample=reading.resample, rule=reading.contours.through_centres)
        if scan or other_was_filled:
            return filled
        why = f" The reason: {self._unusable_series.text}" if self._unusable_series else ""
        sizes = " × ".join(f"{size:.4g}" for size in filled.grid.array_spacing)
        message = (
            f"No `--image=` was given, so the contours of {contours.source} were filled on voxels of {sizes} mm.{why}"
        )
        return filled.noting(Finding("contour-grid", "note", message))

    def filled_meshes(self, meshes: Meshes, *lenders: Segmentation | None) -> Segmentation:
        """On the first of these grids that is a volume with a position. If none is given, on voxels of their own."""
        # Slicer saves an empty segmentation on a grid of one voxel.
        offered = [lender for lender in lenders if lender and lender.grid.shape != (1, 1, 1)]
        target = next((lender for lender in offered if lender.grid.placed and 1 not in lender.grid.shape), None)
        if offered and not target:
            raise InputError(
                f"{meshes.source} is a mesh, and {mid_sentence(offered[0].source)} is not a volume with a position in "
                "space that it could be filled on. Pass `--image=` with the scan."
            )
        if target:
            filled = replace(fill_meshes(meshes, target.grid), cropped=target is not self.scan)
            return filled if target.cropped else _checked_against_view(filled, target)
        grid = own_mesh_grid(meshes, self._reading.spacing)
        sizes = " × ".join(f"{size:.4g}" for size in grid.array_spacing)
        text = f"No image was given, so {meshes.source} was filled on voxels of {sizes} mm. `--spacing=` sets them."
        return fill_meshes(meshes, grid).noting(Finding("mesh-grid", "note", text))

    def _own_grid(self, contours: Contours, other: object) -> Grid:
        spacing = self._reading.spacing
        if not spacing:
            raise self._unusable_series or InputError(
                f"{contours.source} holds contours, which need a grid, and its image series is not beside it. "
                "Pass `--image=` with the series or any volume on its grid, or `--spacing 1` for pixels of 1 mm."
            )
        for side in (contours, other):
            if isinstance(side, Contours) and (grid := own_grid(side, spacing)):
                return with_planes(grid, contours.planes) if side is other else grid
        remedy = "Pass `--image=` with the series"
        if len(contours.plane_heights):
            remedy += ", or give the slice spacing as a third value, as in `--spacing 1 1 3`"
        raise InputError(
            f"{contours.source} has contours on fewer than two planes, which show no slice spacing. {remedy}."
        )


def _checked_against_view(filled: Segmentation, target: Segmentation) -> Segmentation:
    """Of meshes, whose grid is the target's, padded to hold them."""
    if filled.grid.shape == target.grid.shape:
        return filled
    start = np.array(filled.grid.index_at(target.grid.position_of((0, 0, 0))))
    boxes = np.array([structure.mask.box for structure in filled.structures if structure.mask]) - start
    if not ((boxes[:, 0] < target.grid.shape) & (boxes[:, 1] > 0)).all(axis=1).any():
        raise InputError(
            f"{filled.source} lies wholly outside {mid_sentence(target.source)} ({target.grid}). Check `--mesh-space=` "
            "and `--mesh-unit=`, and that the mesh was made with the scan's origin and directions."
        )
    text = (
        f"{filled.source} reaches beyond the image of {mid_sentence(target.source)}. "
        "What lies outside it counts as an error."
    )
    return filled.noting(Finding("mesh-beyond-view", "warning", text))
