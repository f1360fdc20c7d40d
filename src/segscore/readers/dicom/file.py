"""One DICOM file: reading it whole, and the few facts of its header by which files are paired."""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np

from segscore.base.errors import InputError
from segscore.base.types import Floats
from segscore.readers.dicom.compression import decompressed_frames, is_compressed
from segscore.readers.stream import damaged, parsing

if TYPE_CHECKING:
    from pydicom import Dataset
    from pydicom.tag import BaseTag

MASK_MODALITIES = ("SEG", "RTSTRUCT")
UNDEFINED_LENGTH = 0xFFFFFFFF
_LAST_HEADER_TAG = 0x3006_0010  # the frames and series that a structure set refers to; the bulk comes later
_NAMES = ("PatientName", "PatientBirthName")
_IDS = ("PatientID", "OtherPatientIDs", "AccessionNumber")
_DATES = (
    "PatientBirthDate",
    "StudyDate",
    "SeriesDate",
    "AcquisitionDate",
    "ContentDate",
    "InstanceCreationDate",
    "StructureSetDate",
)


class Planes(NamedTuple):
    """Where a file's frames lie, in DICOM's own LPS millimetres."""

    positions: Floats  # (n, 3): the centre of each frame's first pixel
    orientations: Floats  # (n, 6): the directions along a row and along a column
    pixel_sizes: Floats  # (n, 2): between rows, and between columns
    rows: int
    columns: int
    stated_step: float  # between slices; 0 where not stated
    thickness: float


class DicomHeader(NamedTuple):
    path: Path
    modality: str
    series: str
    frame_of_reference: str
    referenced_series: frozenset[str]
    is_image: bool  # a scan's slice or volume: not a mask, a dose or a localiser
    plane: Planes | None  # of a file with one frame
    name_parts: tuple[str, ...]
    ids: tuple[str, ...]
    dates: tuple[str, ...]
    instance_number: int = 0
    instance: str = ""
    patient_id: str = ""

    @property
    def identity(self) -> object:
        """What the copies of a file share. Some writers give different files one UID."""
        return (self.instance, self.series, self.path.stat().st_size) if self.instance else self.path

    @property
    def scan(self) -> object:
        """What the masks of one scan share."""
        return self.referenced_series or self.frame_of_reference or self.path

    @property
    def scan_series(self) -> frozenset[str]:
        """The series of the scan that this file is, or was drawn on."""
        return frozenset([self.series]) if self.is_image else self.referenced_series


@cache
def _tag(keyword: str) -> "BaseTag":
    from pydicom.tag import Tag

    return Tag(keyword)


def text(dataset: "Dataset", keyword: str) -> str:
    """An ASCII value as stored. This skips pydicom's conversion, which is slow and warns about old files."""
    element: Any = dataset.get_item(_tag(keyword))
    value = b"" if element is None else element.value
    if isinstance(value, bytes):
        return value.decode("latin-1").strip("\0 ")
    return "" if value is None else str(value)


def numbers(dataset: "Dataset", keyword: str) -> Floats:
    """A decimal or integer string, which may be missing."""
    return decimals(text(dataset, keyword))


def decimals(stored: str) -> Floats:
    """Contours are millions of these, and a JSON parser reads them four times as fast as NumPy."""
    try:
        return np.array(msgspec.json.decode("[" + stored.replace("\\", ",") + "]", type=list[float]), float)
    except msgspec.DecodeError:  # DICOM also allows +1, .5 and 007
        return np.array(stored.split("\\"), float)


def number(dataset: "Dataset", keyword: str, default: float = 0.0) -> float:
    return float(text(dataset, keyword).partition("\\")[0] or default)


def items(dataset: "Dataset", *keywords: str) -> list["Dataset"]:
    """The items of nested sequences, any of which may be missing."""
    found = [dataset]
    for keyword in keywords:
        found = [item for parent in found for item in parent.get(keyword) or ()]
    return found


def read_dataset(path: Path, source: str) -> "Dataset":
    """The whole file. Call it within `parsing`, as pydicom converts values only when they are used."""
    from pydicom import dcmread

    dataset = dcmread(path, force=True)
    if "SOPClassUID" not in dataset and "Modality" not in dataset:
        raise damaged(source, "it is not a DICOM file")
    # pydicom accepts a value that ends early, and would then give half of the contours.
    element: Any = dataset.get_item(max(dataset.keys()))
    if element.is_raw and element.length != UNDEFINED_LENGTH and len(element.value or b"") < element.length:
        raise damaged(source, "it ends within its last element")
    return dataset


def frames_of(dataset: "Dataset", source: str) -> Any:
    """An iterator over the frames as stored, before any rescaling."""
    from pydicom.pixels.utils import iter_pixels
    from pydicom.uid import ImplicitVRLittleEndian

    if "PixelData" not in dataset:
        raise damaged(source, "it ends before its pixels")
    syntax = dataset.file_meta.setdefault("TransferSyntaxUID", ImplicitVRLittleEndian).value
    count, rows, columns = int(number(dataset, "NumberOfFrames", 1)), dataset.Rows, dataset.Columns
    if is_compressed(syntax):
        return decompressed_frames(dataset, count, source)
    if count * rows * columns * dataset.BitsAllocated > 8 * len(dataset.PixelData or b""):
        raise damaged(source, f"its header promises {count} frames of {rows} × {columns}, more than the file holds")
    if dataset.BitsAllocated > 1:
        if syntax.is_little_endian and dataset.SamplesPerPixel == 1 and dataset.BitsStored == dataset.BitsAllocated:
            dtype = f"<{'ui'[dataset.PixelRepresentation]}{dataset.BitsAllocated // 8}"  # there is nothing to decode
            return iter(np.frombuffer(dataset.PixelData, dtype, count * rows * columns).reshape(count, -1))
        return iter_pixels(dataset, raw=True)

    def unpacked(first_bit: int) -> Any:  # frames follow each other bit by bit, not byte by byte
        packed = np.frombuffer(dataset.PixelData, np.uint8)[first_bit // 8 : (first_bit + rows * columns + 7) // 8]
        return np.unpackbits(packed, bitorder="little")[first_bit % 8 :][: rows * columns]

    return map(unpacked, range(0, count * rows * columns, rows * columns))


def planes_of(dataset: "Dataset", source: str) -> Planes:
    """From the functional groups of a multi-frame file, or else from the file's own attributes."""
    frames = items(dataset, "PerFrameFunctionalGroupsSequence") or [dataset]
    shared = items(dataset, "SharedFunctionalGroupsSequence")

    def holders(group: str) -> list["Dataset"]:
        common = items(shared[0], group) if shared else []
        return common[:1] or [(items(frame, group) or [dataset])[0] for frame in frames]

    def values(group: str, keyword: str, width: int) -> Floats:
        found = [numbers(holder, keyword) for holder in holders(group)]
        if any(len(value) != width or not np.isfinite(value).all() for value in found):
            raise InputError(f"{source} has no valid {keyword}, so its pixels cannot be placed. Export it again.")
        return np.broadcast_to(found, (len(frames), width))

    measures = holders("PixelMeasuresSequence")[0]
    return Planes(
        positions=values("PlanePositionSequence", "ImagePositionPatient", 3),
        orientations=values("PlaneOrientationSequence", "ImageOrientationPatient", 6),
        pixel_sizes=values("PixelMeasuresSequence", "PixelSpacing", 2),
        rows=dataset.Rows,
        columns=dataset.Columns,
        stated_step=abs(number(measures, "SpacingBetweenSlices")),
        thickness=abs(number(measures, "SliceThickness")),
    )


def header_of(path: Path) -> DicomHeader | None:
    """None for a file that is too damaged to tell; reading it then says why."""
    try:
        status = path.stat()
        return _header(path, status.st_mtime_ns, status.st_size)
    except (OSError, InputError):
        return None


@lru_cache(maxsize=32768)  # pairing, checksums and reading all ask for the same headers
def _header(path: Path, modified_ns: int, size: int) -> DicomHeader:
    from pydicom.filereader import read_partial

    with parsing(path), path.open("rb") as raw:
        dataset = read_partial(raw, stop_when=lambda tag, *_: int(tag) > _LAST_HEADER_TAG, force=True)
        modality, frame = text(dataset, "Modality"), text(dataset, "FrameOfReferenceUID")
        if not modality and "DirectoryRecordSequence" not in dataset:
            raise damaged(path, "it has no modality")
        frames = items(dataset, "ReferencedFrameOfReferenceSequence")
        referenced = items(dataset, "ReferencedSeriesSequence")
        for item in frames:
            referenced += items(item, "RTReferencedStudySequence", "RTReferencedSeriesSequence")
        is_image = "Rows" in dataset and bool(frame) and modality not in (*MASK_MODALITIES, "RTDOSE", "RTIMAGE")
        is_image = is_image and "LOCALIZER" not in text(dataset, "ImageType")
        is_slice = is_image and "ImagePositionPatient" in dataset and number(dataset, "NumberOfFrames", 1) == 1
        name_parts = [part for keyword in _NAMES for part in re.findall(r"[^\s^=,]+", str(dataset.get(keyword) or ""))]
        other_ids = [text(item, "PatientID") for item in items(dataset, "OtherPatientIDsSequence")]
        ids = [part for keyword in _IDS for part in text(dataset, keyword).split("\\")] + other_ids
        return DicomHeader(
            path=path,
            modality=modality,
            series=text(dataset, "SeriesInstanceUID"),
            frame_of_reference=text(frames[0], "FrameOfReferenceUID") if frames else frame,
            referenced_series=frozenset(text(item, "SeriesInstanceUID") for item in referenced) - {""},
            is_image=is_image,
            plane=planes_of(dataset, str(path)) if is_slice else None,
            name_parts=tuple(name_parts),
            ids=tuple(filter(None, ids)),
            dates=tuple(date for keyword in _DATES if len(date := text(dataset, keyword)) >= len("YYYYMMDD")),
            patient_id=text(dataset, "PatientID"),
            instance=text(dataset, "SOPInstanceUID"),
            instance_number=int(instance) if (instance := text(dataset, "InstanceNumber")).isdecimal() else 0,
        )
