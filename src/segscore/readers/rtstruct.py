"""DICOM RTSTRUCT. Its contours stay unfilled until a grid is chosen."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.limits import MAX_CONTOUR_POINTS, MAX_LABELS
from segscore.masks.align import frames_differ
from segscore.masks.contours import Contours, Polygons, Roi
from segscore.readers.dicom_file import items, number, text
from segscore.readers.stream import damaged

if TYPE_CHECKING:
    from pydicom import Dataset

CLOSED = ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR", "INTERPOLATED_PLANAR")  # the last is Varian's own
OPEN = ("POINT", "OPEN_PLANAR", "OPEN_NONPLANAR")
MAX_COORDINATE_MM = 1e5


def read_rtstruct(dataset: "Dataset", source: str) -> Contours:
    declared = items(dataset, "StructureSetROISequence")
    if "ROIContourSequence" not in dataset and "RTROIObservationsSequence" not in dataset:
        raise damaged(source, "it ends before its contours")
    if len(declared) > MAX_LABELS:
        raise InputError(f"{source} holds {len(declared):,} ROIs; the limit is {MAX_LABELS:,}. Split the file.")
    drawn: dict[int, list[Dataset]] = defaultdict(list)
    for item in items(dataset, "ROIContourSequence"):
        drawn[int(number(item, "ReferencedROINumber"))] += items(item, "ContourSequence")
    values = sum(text(contour, "ContourData").count("\\") for contours in drawn.values() for contour in contours)
    if values > 3 * MAX_CONTOUR_POINTS:
        raise InputError(f"{source} holds over {MAX_CONTOUR_POINTS:,} contour points, the limit. Split the file.")

    frames = [text(item, "ReferencedFrameOfReferenceUID") for item in declared]
    listed = [text(item, "FrameOfReferenceUID") for item in items(dataset, "ReferencedFrameOfReferenceSequence")]
    frame = listed[0] if len(listed) == 1 else max(frames, key=frames.count, default="")
    labels = [int(number(item, "ROINumber")) for item in declared]
    names = [str(item.get("ROIName") or "").strip() or None for item in declared]
    described = [
        *zip(labels, names, frames, strict=True),
        *((label, None, frame) for label in drawn if label not in labels),
    ]
    rois, skipped, repeating = [], [], []
    for label, name, own_frame in described:
        closed = [contour for contour in drawn[label] if text(contour, "ContourGeometricType") not in OPEN]
        if drawn[label] and not closed:
            skipped.append(name or str(label))
            continue
        try:
            if closed and len(listed) > 1 and frames_differ(own_frame, frame):
                raise InputError("it has another frame of reference than the other ROIs. Export it on their scan.")
            if closed and labels.count(label) > 1:
                raise InputError("another ROI has the same number, so its contours are not known. Export it again.")
            distinct = _without_repeats(closed)
            rois.append(Roi(label, name, _polygons(distinct)))
            repeating += [name or str(label)] * (len(distinct) < len(closed))
        except InputError as error:
            rois.append(Roi(label, name, error=str(error)))
    findings = [
        Finding(code, "note", f"In {source}, {what}: {', '.join(which)}.")
        for code, what, which in (
            ("open-contours", "these ROIs are points or lines, enclose nothing and get no row", skipped),
            ("repeated-contours", "these ROIs hold the same contour twice, which counts once", repeating),
        )
        if which
    ]
    return Contours(source, tuple(rois), frame, tuple(findings))


def _without_repeats(contours: list["Dataset"]) -> list["Dataset"]:
    """Under the even-odd rule a contour that was exported twice would erase itself. Only XOR means that."""
    kinds = (text(contour, "ContourGeometricType") for contour in contours)
    if "CLOSEDPLANAR_XOR" in kinds:
        return contours
    return list({text(contour, "ContourData"): contour for contour in contours}.values())


def _polygons(contours: list["Dataset"]) -> Polygons | None:
    texts, sizes = [], []
    for contour in contours:
        if (kind := text(contour, "ContourGeometricType")) not in CLOSED:
            raise InputError(f"a contour has the unknown type {kind[:20]!r}. Export it as CLOSED_PLANAR.")
        stored = text(contour, "ContourData")
        size, rest = divmod(stored.count("\\") + bool(stored), 3)
        if rest or text(contour, "NumberOfContourPoints").lstrip("+0") not in ("", str(size)):
            raise InputError("a contour holds another number of points than it states. Export it again.")
        if size >= 3:  # fewer enclose nothing
            texts.append(stored)
            sizes.append(size)
    if not sizes:
        return None
    try:
        points = np.array("\\".join(texts).split("\\"), float).reshape(-1, 3)
    except ValueError as error:
        raise InputError("a contour has a coordinate that is not a number. Export it again.") from error
    if not np.abs(points).max() < MAX_COORDINATE_MM:
        raise InputError("a contour has a coordinate that is not a number, or impossibly large. Export it again.")
    return Polygons(points * (-1, -1, 1), np.array(sizes))
