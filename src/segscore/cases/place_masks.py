"""Giving every mask of a case voxels: contours and meshes are filled, and omitted slices are put back."""

from collections.abc import Iterable
from typing import NamedTuple, TypeGuard

from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.cases.manifest import NO_FILE, Case
from segscore.cases.mesh_spaces import settled_space
from segscore.cases.read_case import Masks, ReadCase, Refusal, attempt, named
from segscore.masks.align import on_one_grid
from segscore.masks.contours import Contours
from segscore.masks.filling import with_voxels_for_all
from segscore.masks.grid import Grid
from segscore.masks.meshes import Meshes
from segscore.masks.segmentation import Segmentation
from segscore.protocol.schema import Protocol
from segscore.readers.placing import Placer

Readable = Segmentation | Contours | Meshes


class Sides(NamedTuple):
    """A reference and one prediction."""

    reference: Segmentation
    prediction: Segmentation


class CasePlacer:
    """Reads the scan's grid when it is first needed, and places the reference once for all methods."""

    def __init__(self, case: Case, read: ReadCase, protocol: Protocol) -> None:
        self._case, self._read, self._protocol = case, read, protocol
        scans = case.companions.image, case.companions.grid
        self._image = next((scan for scan in scans if scan is not None and scan is not NO_FILE), None)
        self._shared = Placer(protocol.reading, [case.reference], self._image)
        self._filled_reference: Segmentation | None = None

    def sides(self, prediction: Masks) -> Sides:
        """The reference and a prediction as voxels, each on its own grid."""
        given = _readable(self._read.reference)
        prediction = _readable(prediction)
        if _is_whole(given) and _is_whole(prediction):
            return Sides(given, prediction)
        method = self._method_of(prediction)
        placer = self._placer_for(method)
        given, prediction = self._in_ras(given, "reference", method), self._in_ras(prediction, "prediction", method)
        if isinstance(given, Meshes) and isinstance(prediction, Contours):  # only the contours have slices
            prediction = self._finished(placer.filled(prediction, None))
        if isinstance(prediction, Segmentation):
            prediction = placer.stacked(prediction, given)
        reference = self._placed_reference(placer, given, prediction)
        if isinstance(prediction, Contours):
            prediction = self._finished(placer.filled(prediction, reference, other_was_filled=reference.is_drawn))
        elif isinstance(prediction, Meshes):
            prediction = self._finished(placer.filled_meshes(prediction, reference, placer.scan))
        return Sides(self._uncropped(placer, reference, prediction), self._uncropped(placer, prediction, reference))

    def reference_alone(self) -> Sides:
        """The reference against itself. Contours and meshes may borrow the grid of any prediction."""
        lender = _first_readable(self._read.predictions.values())
        method = self._method_of(lender)
        given = self._in_ras(_readable(self._read.reference), "reference", method)
        reference = self._placed_reference(self._placer_for(method), given, lender)
        return Sides(reference, reference)

    def scan_grid(self) -> Grid | None:
        """Of `--image`, or of the series on which the reference was placed."""
        reference = self._read.reference
        if self._image is None and (isinstance(reference, Refusal) or _is_whole(reference)):
            return None
        scan = attempt(lambda: self._shared.scan)
        return scan.grid if isinstance(scan, Segmentation) else None

    def _method_of(self, prediction: Readable | None) -> str | None:
        return next((method for method, masks in self._read.predictions.items() if masks is prediction), None)

    def _in_ras(self, side: Readable, role: str, method: str | None) -> Readable:
        if not isinstance(side, Meshes) or side.is_ras:
            return side
        reading = self._protocol.reading.of_source(role, method if role == "prediction" else None)
        other = "the reference" if role == "prediction" else f"the method {method}" if method else "the other side"
        space = settled_space(side, role, other, self._read.mesh_fits.get(method or "", ()), reading)
        text = f"{side.source} was taken to be in {space.upper()}, since only then do reference and prediction fit."
        return replace(side.taken_as(space), findings=(*side.findings, Finding("mesh-space", "note", text)))

    def _noting_other_grids(self, filled: Segmentation) -> Segmentation:
        """Coarse voxels would flatter a method, since the reference loses the same detail."""
        predictions = [own for own in self._read.predictions.values() if isinstance(own, Segmentation)]
        if len({tuple(sorted(round(size, 3) for size in own.grid.spacing)) for own in predictions}) < 2:
            return filled
        text = (
            f"{filled.source} was filled on each method's own voxels, which differ in size, so coarse ones hide a "
            "method's errors. To compare the methods on one grid, pass `--image=` with the scan, and `--resample`."
        )
        return filled.noting(Finding("mesh-grids-differ", "warning", text))

    def _placer_for(self, method: str | None) -> Placer:
        """A series that lies beside one method's file serves that method alone."""
        if self._image is not None or method is None or self._shared.scan:
            return self._shared
        return Placer(self._protocol.reading, [self._case.reference, self._case.predictions[method]])

    def _placed_reference(self, placer: Placer, reference: Readable, other: Readable | None) -> Segmentation:
        if isinstance(reference, Segmentation):
            return placer.stacked(reference, other)
        if isinstance(reference, Meshes):
            voxels = other if isinstance(other, Segmentation) else None
            filled = self._finished(placer.filled_meshes(reference, placer.scan, voxels))
            return filled if placer.scan else self._noting_other_grids(filled)
        if placer is not self._shared:  # without a scan, each prediction may lend another grid
            return self._finished(placer.filled(reference, other))
        if self._filled_reference is None:
            self._filled_reference = self._finished(placer.filled(reference, other))
        return self._filled_reference

    def _finished(self, filled: Segmentation) -> Segmentation:
        if self._protocol.convention.is_on_contours:
            filled = with_voxels_for_all(filled)
        return named(filled, self._protocol, self._read.headers)

    def _uncropped(self, placer: Placer, side: Segmentation, other: Segmentation) -> Segmentation:
        """To be compared voxel by voxel, a file that leaves out empty slices gets them back from the scan."""
        by_index = self._protocol.reading.same_grid or not other.grid.placed
        lacks_voxels = side.cropped and side.grid.placed and side.grid.array_shape != other.grid.array_shape
        if by_index and lacks_voxels and not other.cropped and placer.scan:
            return on_one_grid([placer.scan, side])[1]
        return side


def _is_whole(masks: Readable) -> TypeGuard[Segmentation]:
    return isinstance(masks, Segmentation) and not masks.cropped


def _readable(masks: Masks) -> Readable:
    if isinstance(masks, Refusal):
        raise InputError(masks.text)
    return masks


def _first_readable(sides: Iterable[Masks]) -> Readable | None:
    return next((side for side in sides if not isinstance(side, Refusal)), None)
