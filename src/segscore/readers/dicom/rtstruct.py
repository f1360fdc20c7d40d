"""DICOM RTSTRUCT. Its contours stay unfilled until a grid is chosen."""

import hashlib
from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.limits import MAX_CONTOUR_POINTS, MAX_LABELS
from segscore.masks.align import frames_differ
from segscore.masks.contours import Contours, Polygons, Roi
from segscore.readers.dicom.file import decimals, items, number, read_dataset, text
from segscore.readers.stream import damaged, parsing

if TYPE_CHECKING:
    from pydicom import Dataset

XOR = "CLOSEDPLANAR_XOR"
CLOSED = ("CLOSED_PLANAR", XOR, "INTERPOLATED_PLANAR")  # the last is Varian's own
OPEN = ("POINT", "OPEN_PLANAR", "OPEN_NONPLANAR")
MAX_COORDINATE_MM = 1e5
RT_UTILS_DESCRIPTION = "Type:Soft,Range:*/*,Fill:0,Opacity:0.0,Thickness:1,LineThickness:2"


class _Contour(NamedTuple):
    kind: str
    stated_points: str
    data: str
    value_count: int


def read_rtstruct(dataset: "Dataset", source: str) -> Contours:
    declared = items(dataset, "StructureSetROISequence")
    if "ROIContourSequence" not in dataset and "RTROIObservationsSequence" not in dataset:
        raise damaged(source, "it ends before its contours")
    if len(declared) > MAX_LABELS:
        raise InputError(f"{source} holds {len(declared):,} ROIs; the limit is {MAX_LABELS:,}. Split the file.")
    drawn: dict[int, list[_Contour]] = defaultdict(list)
    for item in items(dataset, "ROIContourSequence"):
        drawn[int(number(item, "ReferencedROINumber"))] += map(_contour, items(item, "ContourSequence"))
    if sum(contour.value_count for contours in drawn.values() for contour in contours) > 3 * MAX_CONTOUR_POINTS:
        raise InputError(f"{source} holds over {MAX_CONTOUR_POINTS:,} contour points, the limit. Split the file.")

    frames = [text(item, "ReferencedFrameOfReferenceUID") for item in declared]
    listed = [text(item, "FrameOfReferenceUID") for item in items(dataset, "ReferencedFrameOfReferenceSequence")]
    frame = listed[0] if len(listed) == 1 else Counter(frames or [""]).most_common(1)[0][0]
    labels = [int(number(item, "ROINumber")) for item in declared]
    uses = Counter(labels)
    names = [str(item.get("ROIName") or "").strip() or None for item in declared]
    described = [
        *zip(labels, names, frames, strict=True),
        *((label, None, frame) for label in drawn if label not in uses),
    ]
    rois, skipped, by_rt_utils = [], [], _written_by_rt_utils(dataset, labels)
    for label, name, own_frame in described:
        closed = [contour for contour in drawn[label] if contour.kind not in OPEN]
        if drawn[label] and not closed:
            skipped.append(repr(name) if name else str(label))
            continue
        try:
            if closed and len(listed) > 1 and frames_differ(own_frame, frame):
                raise InputError("it has another frame of reference than the other ROIs. Export it on their scan.")
            if closed and uses[label] > 1:
                raise InputError("another ROI has the same number, so its contours are not known. Export it again.")
            rois.append(
                Roi(
                    label,
                    name,
                    _polygons([contour for contour in closed if contour.value_count >= 3 * 3]),
                    specks=_polygons([contour for contour in closed if contour.value_count < 3 * 3]),
                    is_xor=any(contour.kind == XOR for contour in closed),
                    is_by_rt_utils=label in by_rt_utils,
                )
            )
        except InputError as error:
            rois.append(Roi(label, name, error=error.text))
    findings = []
    if skipped:
        message = f"In {source}, these ROIs are points or lines, enclose nothing and get no row: {', '.join(skipped)}."
        findings.append(Finding("open-contours", "note", message))
    return Contours(source, tuple(rois), frame, tuple(findings))


def drawing_digest(path: Path) -> bytes:
    """Of the ROIs' names and contours. A file that cannot be read is like no other."""
    try:
        with parsing(path):
            dataset = read_dataset(path, str(path))
            drawing = [
                (number(own, "ROINumber"), text(own, "ROIName")) for own in items(dataset, "StructureSetROISequence")
            ]
            for own in items(dataset, "ROIContourSequence"):
                drawing += [
                    (number(own, "ReferencedROINumber"), text(each, "ContourData"))
                    for each in items(own, "ContourSequence")
                ]
    except InputError:
        return bytes(path)
    return hashlib.sha256(ascii(drawing).encode()).digest()


def _contour(item: "Dataset") -> _Contour:
    data = text(item, "ContourData")
    return _Contour(
        kind=text(item, "ContourGeometricType"),
        stated_points=text(item, "NumberOfContourPoints"),
        data=data,
        value_count=data.count("\\") + 1 if data else 0,
    )


def _written_by_rt_utils(dataset: "Dataset", labels: list[int]) -> set[int]:
    """It signs the files that it starts, and describes each ROI that it adds to any file in the same words."""
    if text(dataset, "ManufacturerModelName") == "rt-utils":
        return set(labels)
    return {
        int(number(item, "ReferencedROINumber"))
        for item in items(dataset, "RTROIObservationsSequence")
        if text(item, "ROIObservationDescription").startswith(RT_UTILS_DESCRIPTION)
    }


def _polygons(contours: list[_Contour]) -> Polygons | None:
    for kind, stated_points, _, value_count in contours:
        if kind not in CLOSED:
            raise InputError(f"a contour has the unknown type {kind[:20]!r}. Export it as CLOSED_PLANAR.")
        if value_count % 3 or stated_points.lstrip("+0").removesuffix(".0") not in ("", str(value_count // 3)):
            raise InputError("a contour holds another number of points than it states. Export it again.")
    with_points = [contour for contour in contours if contour.value_count]
    if not with_points:
        return None
    try:
        points = decimals("\\".join(contour.data for contour in with_points)).reshape(-1, 3)
    except ValueError as error:
        raise InputError("a contour has a coordinate that is not a number. Export it again.") from error
    sizes = np.array([contour.value_count // 3 for contour in with_points])
    if len(points) != sizes.sum() or not np.abs(points).max() < MAX_COORDINATE_MM:
        raise InputError("a contour has a coordinate that is not a number, or impossibly large. Export it again.")
    return Polygons(points * (-1, -1, 1), sizes)
