"""DICOM SEG: binary, fractional and label map. Frames are placed by position, and omitted ones are background.

Binary, fractional and label-map SEGs are read, whatever the file's ending. Segments have names and may overlap. Frames
are placed by their positions, and those that the file leaves out are background.

A SEG of one slice is 3D, unless its scan or the other mask is a single image. The SEG of a radiograph has no position.
It is read like a picture, in millimetres if it gives a pixel spacing.
"""

from collections import defaultdict
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.types import Bools, Ints
from segscore.kernels.keys import key_of
from segscore.masks.grid import Grid
from segscore.masks.look import WHITE, Look, SoftLook
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Segmentation, Structure
from segscore.protocol.reading import SourceReading
from segscore.readers.dicom.file import frames_of, items, text
from segscore.readers.dicom.seg_geometry import is_slide, seg_grid
from segscore.readers.dicom.seg_phases import Place, seg_phases
from segscore.readers.values.labels import LabelScanner, Runs

if TYPE_CHECKING:
    from pydicom import Dataset

BACKGROUND_CODE = "125040"


def read_seg(dataset: "Dataset", source: str, reading: SourceReading) -> Segmentation:
    planes = frames_of(dataset, source)
    kind, names = text(dataset, "SegmentationType"), _segment_names(dataset)
    grid, starts = seg_grid(dataset, source)
    owners = _frame_segments(dataset, len(starts)) if kind != "LABELMAP" else [None] * len(starts)
    places = [(owner, key_of(start)) for owner, start in zip(owners, starts, strict=True)]
    phases = seg_phases(dataset, places, source)
    fractions = _Fractions(dataset.get("MaximumFractionalValue", WHITE), reading) if kind == "FRACTIONAL" else None
    drawn: dict[tuple[int, Place], Runs] = {}
    for pixels, place, phase in zip(planes, places, phases, strict=True):
        # A label map may use 0 for a real segment.
        background = -1 if kind == "LABELMAP" and 0 in names else 0
        scanner = LabelScanner(source, (1, dataset.Rows, dataset.Columns), background=background, are_labels=True)
        scanner.add((fractions.inside(pixels) if fractions else pixels).reshape(-1))
        _add_plane(drawn, (phase, place), scanner.runs(), source)

    parts: list[dict[int, list[Ints]]] = [defaultdict(list) for _ in range(max(phases, default=0) + 1)]
    for (phase, (owner, start_key)), plane in drawn.items():
        for value, runs in plane.items():
            parts[phase][value if owner is None else owner].append(runs + start_key)
    frames = tuple(_structures(dataset, own, names, grid) for own in parts)
    seg = Segmentation(source, grid, frames[0], cropped=True)
    if len(frames) > 1:
        seg = replace(seg, structures=(), frames=frames)
    return fractions.noted_in(seg) if fractions else seg


def _add_plane(drawn: dict[tuple[int, Place], Runs], key: tuple[int, Place], plane: Runs, source: str) -> None:
    earlier = drawn.get(key)
    if earlier and plane and not _are_equal(earlier, plane):
        raise InputError(
            f"{source} draws one segment twice at one position, and does not say that these are time points. "
            "Export it with a TemporalPositionIndex for each frame, or with one time point to a file."
        )
    drawn[key] = earlier or plane


def _are_equal(first: Runs, second: Runs) -> bool:
    return first.keys() == second.keys() and all(np.array_equal(first[value], second[value]) for value in first)


def _structures(
    dataset: "Dataset", parts: dict[int, list[Ints]], names: dict[int, str | None], grid: Grid
) -> tuple[Structure, ...]:
    structures = []
    for label in sorted((names.keys() | parts.keys()) - _background_labels(dataset)):
        mask = Mask.from_runs(np.concatenate(parts[label])) if label in parts else Mask.empty()
        if is_slide(dataset):
            mask &= Mask.filling(grid.box)
        structures.append(Structure(mask, label, names.get(label)))
    return tuple(structures)


class _Fractions:
    """Cuts the planes of a fractional SEG, which many programs write with nothing but 0 and the maximum."""

    def __init__(self, maximum: int, reading: SourceReading) -> None:
        self._maximum, self._is_soft = maximum, False
        self._threshold = reading.cut_at if reading.cut_at and 0 < reading.cut_at <= 1 else 0.5

    def inside(self, pixels: NDArray[Any]) -> Bools:
        self._is_soft = self._is_soft or bool(((pixels > 0) & (pixels < self._maximum)).any())
        return pixels >= ceil(self._threshold * self._maximum - 1e-9)

    def noted_in(self, seg: Segmentation) -> Segmentation:
        if not self._is_soft:
            return seg
        note = Finding("thresholded", "note", f"{seg.source} was cut at {self._threshold:g}.")
        return replace(seg.noting(note), look=Look(SoftLook(1, 0, 1, is_whole=False, has_middle=False)))


def _background_labels(dataset: "Dataset") -> set[int]:
    if text(dataset, "SegmentationType") != "LABELMAP":
        return set()
    labels = {
        segment.SegmentNumber
        for segment in dataset.SegmentSequence
        if BACKGROUND_CODE in (text(code, "CodeValue") for code in items(segment, "SegmentedPropertyTypeCodeSequence"))
        or (segment.SegmentNumber == 0 and str(segment.get("SegmentLabel")).casefold() == "background")
    }
    if "PixelPaddingValue" in dataset:
        labels.add(dataset.PixelPaddingValue)
    return labels


def _segment_names(dataset: "Dataset") -> dict[int, str | None]:
    names, background = {}, _background_labels(dataset)
    for segment in dataset.SegmentSequence:
        meanings = (code.get("CodeMeaning") for code in items(segment, "SegmentedPropertyTypeCodeSequence"))
        name = segment.get("SegmentLabel") or next(meanings, None)
        if segment.SegmentNumber not in background:
            names[int(segment.SegmentNumber)] = str(name or "").strip() or None
    return names


def _frame_segments(dataset: "Dataset", frame_count: int) -> list[int | None]:
    if text(dataset, "DimensionOrganizationType") == "TILED_FULL":  # all tiles of one segment, then the next
        labels = [segment.SegmentNumber for segment in dataset.SegmentSequence]
        return [label for label in labels for _ in range(frame_count // len(labels))]
    group = "SegmentIdentificationSequence"
    shared = items(dataset, "SharedFunctionalGroupsSequence", group) * frame_count
    return [
        int(item.ReferencedSegmentNumber)
        for item in items(dataset, "PerFrameFunctionalGroupsSequence", group) or shared
    ]
