"""Finding DICOM files in folders, by what they hold and not by their names."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from segscore.base.errors import InputError
from segscore.readers.dicom.file import MASK_MODALITIES, DicomHeader, header_of
from segscore.readers.list_files import visible
from segscore.readers.registry import is_dicom

MAX_DEPTH = 4  # patient, study, series and one more
MAX_FOLDERS_BESIDE = 200


def dicom_files(folder: Path, depth: int = MAX_DEPTH) -> Iterator[Path]:
    """Those of the folder itself first, then those of its subfolders."""
    files, folders = visible(folder)
    yield from (path for path in files if is_dicom(path))
    if depth:
        for subfolder in folders:
            yield from dicom_files(subfolder, depth - 1)


def headers_in(path: Path, depth: int = MAX_DEPTH) -> Iterator[DicomHeader]:
    """The readable DICOM headers of a folder or of one file."""
    files: Iterable[Path] = []
    if path.is_dir():
        files = dicom_files(path, depth)
    elif is_dicom(path):
        files = [path]
    return filter(None, map(header_of, files))


def first_header(path: Path) -> DicomHeader | None:
    """A file's header, or one from a folder. Only the first subfolder of each level is looked into."""
    for _ in range(MAX_DEPTH):
        if not path.exists():
            break
        if header := next(headers_in(path, depth=0), None):
            return header
        folders = visible(path)[1] if path.is_dir() else []
        if not folders:
            break
        path = folders[0]
    return None


def masks_in(folder: Path, depth: int = MAX_DEPTH) -> list[DicomHeader]:
    return [header for header in headers_in(folder, depth) if header.modality in MASK_MODALITIES]


def volumes_among(headers: Iterable[DicomHeader], role: str) -> list[DicomHeader]:
    """Every dose, or one file for each image series."""
    if role == "dose":
        return [header for header in headers if header.modality == "RTDOSE"]
    images = [header for header in headers if header.is_image]
    first_of_series = {header.series: header for header in reversed(images)}
    return list(reversed(first_of_series.values()))


def linked(header: DicomHeader, others: Collection[DicomHeader]) -> list[DicomHeader]:
    """Those that belong to the same scan: by series, and failing that by frame of reference."""
    if by_series := [other for other in others if other.scan_series & header.scan_series]:
        return by_series
    frame = header.frame_of_reference
    return [other for other in others if frame and other.frame_of_reference == frame]


def chosen_series(folder: Path, mask: DicomHeader | None) -> Path:
    """A slice of the one series that a folder stands for. Among several, the mask's references decide."""
    found = volumes_among(headers_in(folder), "image")
    if len(found) > 1 and mask:
        found = linked(mask, found) or found
    if len(found) != 1:
        raise InputError(f"{folder} holds {len(found)} DICOM image series. Pass `--image=` with the folder of one.")
    return found[0].path


def _series_in(folder: Path) -> dict[str, list[DicomHeader]]:
    """A planning system exports a whole cohort into one folder, so its index is kept until a file there changes."""
    with os.scandir(folder) as found:
        state = hash(frozenset((e.name, e.stat().st_mtime_ns, e.stat().st_size) for e in found if e.is_file()))
    return _indexed(folder.absolute(), state)


@lru_cache(maxsize=16)
def _indexed(folder: Path, state: int) -> dict[str, list[DicomHeader]]:
    """A slice that was exported twice counts once."""
    series: dict[str, dict[object, DicomHeader]] = {}
    for header in headers_in(folder, depth=0):
        if header.is_image:
            place = header.plane.positions.tobytes() if header.plane else None
            series.setdefault(header.series, {}).setdefault((header.instance or header.path, place), header)
    return {uid: list(slices.values()) for uid, slices in series.items()}


def series_of(member: DicomHeader) -> list[DicomHeader]:
    """The slices in a file's folder that belong to its series."""
    return _series_in(member.path.parent).get(member.series, []) if member.is_image else []


def series_beside(path: Path) -> Path | None:
    """A slice of the series that a mask refers to: in its folder, a subfolder or a folder next to it."""
    header = header_of(path)
    if not header or not header.referenced_series:
        return None
    folder = path.resolve().parent
    own = _series_in(folder)
    if found := sorted(own.keys() & header.referenced_series):
        return own[found[0]][0].path
    for parent in (folder, folder.parent):
        with suppress(InputError):  # a folder that nobody asked for need not be readable
            for other in visible(parent)[1][:MAX_FOLDERS_BESIDE]:
                if other == folder or not os.access(other, os.R_OK):
                    continue
                first = next(headers_in(other, depth=0), None)
                if first and first.is_image and first.series in header.referenced_series:
                    return first.path
    return None
