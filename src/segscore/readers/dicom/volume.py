"""DICOM scans and doses: a series of slices, a multi-frame image, or RTDOSE.

`--image` and `--dose` take any of the image formats, a DICOM series (its folder, or one of its slices), and RTDOSE in
gray. A series with repeated slices is refused. So is one that lacks files, as its instance numbers show, or else a lone
gap of twice the usual size.
"""

from collections.abc import Iterator
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from segscore.base.errors import InputError
from segscore.base.types import Ints
from segscore.masks.grid import Grid
from segscore.masks.segmentation import Volume
from segscore.masks.stacking import gaps_text, lacks_slices
from segscore.readers.dicom.file import (
    MASK_MODALITIES,
    DicomHeader,
    Planes,
    frames_of,
    header_of,
    items,
    number,
    numbers,
    planes_of,
    read_dataset,
    text,
)
from segscore.readers.dicom.find_files import series_of
from segscore.readers.dicom.geometry import complete_stack, normal_of
from segscore.readers.stream import damaged

if TYPE_CHECKING:
    from pydicom import Dataset


def read_dicom_grid(path: Path, source: str) -> Grid:
    """The grid alone. One slice stands for its whole series."""
    header = header_of(path)
    if header and header.plane:
        return _series(header, source)[0]
    return _multi_frame(read_dataset(path, source), source)[0]


def read_dicom_volume(path: Path, source: str) -> Volume:
    """In the scan's own unit, such as HU, or in gray."""
    dataset = read_dataset(path, source)
    is_dose = text(dataset, "Modality") == "RTDOSE"
    dtype = np.float64 if is_dose else np.float32
    if not is_dose and (header := header_of(path)) and header.plane:
        grid, slices, members = _series(header, source)
        datasets: Iterator[Dataset] = (read_dataset(member.path, source) for member in members)
    else:
        grid, slices = _multi_frame(dataset, source)
        datasets = iter([dataset])
    frames = (pair for each in datasets for pair in zip(frames_of(each, source), _scalings(each, source), strict=True))
    values: NDArray[Any] | None = None
    for index, (pixels, (slope, intercept)) in zip(slices, frames, strict=True):
        if pixels.size != prod(grid.shape[1:]):
            raise InputError(
                f"{source} is in colour, but a scan or a dose has one number per voxel. Export it in grey."
            )
        if values is None:
            values = np.empty(grid.shape, dtype)
        np.multiply(pixels.reshape(grid.shape[1:]), slope, out=values[index], dtype=dtype)
        if intercept:
            values[index] += intercept
    if values is None:
        raise damaged(source, "it has no frames")
    return Volume(source, grid, values)


def _series(member: DicomHeader, source: str) -> tuple[Grid, Ints, list[DicomHeader]]:
    members = [other for other in series_of(member) if other.plane] or [member]
    planes = [other.plane for other in members if other.plane]
    if len({(plane.rows, plane.columns) for plane in planes}) > 1:
        raise InputError(f"{source} has slices of different sizes. Keep one stack of them in the folder.")
    stacked = planes[0]._replace(
        positions=np.concatenate([plane.positions for plane in planes]),
        orientations=np.concatenate([plane.orientations for plane in planes]),
        pixel_sizes=np.concatenate([plane.pixel_sizes for plane in planes]),
    )
    source = f"{source}, a series of {len(planes)} slices,"
    grid, slices = complete_stack(stacked, member.frame_of_reference, source)
    if grid.uneven:
        in_order = slices.argsort()
        heights = (stacked.positions @ normal_of(stacked))[in_order]
        if lacks_slices(heights, np.array([other.instance_number for other in members])[in_order]):
            raise InputError(
                f"{source} has unevenly spaced slices, {gaps_text(heights)}, and files are missing in the wider "
                "gaps. Add the missing slices."
            )
    return grid, slices, members


def _multi_frame(dataset: "Dataset", source: str) -> tuple[Grid, Ints]:
    modality = text(dataset, "Modality")
    if modality in MASK_MODALITIES or "Rows" not in dataset:
        raise InputError(f"{source} is DICOM {modality} without a scan or a dose in it. Give the series or the RTDOSE.")
    planes: Planes = planes_of(dataset, source)
    if len(offsets := numbers(dataset, "GridFrameOffsetVector")):
        # The offsets are relative, or else absolute heights that start at the first frame's own.
        planes = planes._replace(positions=planes.positions[0] + np.outer(offsets - offsets[0], normal_of(planes)))
    return complete_stack(planes, text(dataset, "FrameOfReferenceUID"), source)


def _scalings(dataset: "Dataset", source: str) -> list[tuple[float, float]]:
    count = int(number(dataset, "NumberOfFrames", 1))
    if text(dataset, "Modality") == "RTDOSE":
        if (unit := text(dataset, "DoseUnits").upper()) != "GY":
            raise InputError(f"{source} holds a dose in {unit or 'unknown'} units. Export the absolute dose, in Gy.")
        return [(number(dataset, "DoseGridScaling", 1), 0.0)] * count
    group = "PixelValueTransformationSequence"
    common = items(dataset, "SharedFunctionalGroupsSequence", group) or [dataset]
    holders = items(dataset, "PerFrameFunctionalGroupsSequence", group) or common[:1] * count
    return [(number(holder, "RescaleSlope", 1), number(holder, "RescaleIntercept")) for holder in holders]
