"""The one way in: choose a reader by what the source is."""

import os
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.masks.contours import Contours
from segscore.masks.grid import Grid
from segscore.masks.meshes import Meshes
from segscore.masks.segmentation import Segmentation, Volume
from segscore.protocol.reading import Reading, SourceReading
from segscore.readers.dicom import find_files as dicom_search
from segscore.readers.dicom.file import MASK_MODALITIES, DicomHeader, header_of, read_dataset, text
from segscore.readers.file_group import FileGroup, OnDisk
from segscore.readers.folders import mask_files, read_folder
from segscore.readers.mesh_files import read_mesh
from segscore.readers.objects import stored_object
from segscore.readers.read_group import read_group
from segscore.readers.registry import ENDINGS, VoxelFormat, is_dicom, is_mesh, voxel_format_of
from segscore.readers.stored import as_volume
from segscore.readers.stream import damaged, parsing
from segscore.readers.values.decode import OpenStored, decode


def read_masks(
    source: object,
    reading: Reading,
    role: str,
    jobs: int = 1,
    *,
    method: str | None = None,
    cut_labels_at: float | None = None,
    are_logits: bool | None = None,
) -> Segmentation | Contours | Meshes:
    """Read a file, a case's folder, an array, a tensor or an image object, with the settings of its role or method."""
    own = reading.of_source(role, method)
    if are_logits is not None:
        own = replace(own, are_logits=are_logits)

    def decoded(open_stored: OpenStored) -> Segmentation:
        return decode(open_stored, own, cut_labels_at)

    if not isinstance(source, str | os.PathLike | FileGroup):
        return decoded(lambda: nullcontext(stored_object(source, _title(role), own)))

    def read_file(path: Path, named: str) -> Segmentation | Contours | Meshes:
        with parsing(named):
            _refuse_empty(path, named)
            if is_dicom(path):
                return _read_dicom_masks(path, named, own)
            if is_mesh(path):
                return read_mesh(path, named, own)
            return decoded(partial(_known_format(path, named).open_voxels, path, own))

    if isinstance(source, FileGroup):
        return read_group(source, read_file, reading, jobs)
    path = Path(source)
    with parsing(path):
        return read_folder(path, read_file, reading, jobs) if path.is_dir() else read_file(path, str(path))


def read_volume(source: object, role: str, mask_source: object = None) -> Volume:
    """Read a scan (`role` is image) or a dose, in gray (dose). One DICOM slice stands for its whole series.

    If a folder holds several series, the one that `mask_source` refers to is read.
    """
    if isinstance(source, FileGroup):
        return _stacked_scan(source, role)
    if not isinstance(source, str | os.PathLike):
        return as_volume(stored_object(source, _title(role)))
    with parsing(source):
        path = _volume_file(Path(source), mask_source)
        _refuse_empty(path, str(source))
        if is_dicom(path):
            from segscore.readers.dicom.volume import read_dicom_volume

            return read_dicom_volume(path, str(source))
        with _known_format(path, str(source)).open_voxels(path, None) as stored:
            return as_volume(stored)


def _title(role: str) -> str:
    return "The region map" if role == "regions" else f"The {role}"


def _stacked_scan(group: FileGroup, role: str) -> Volume:
    members = sorted(group.members, key=lambda member: member.slice or 0)
    if is_dicom(members[0].path):
        return read_volume(members[0].path, role)
    planes = [read_volume(member.path, role).values for member in members]
    if len(group.slice_numbers) < len(members) or len({plane.shape for plane in planes}) > 1:
        raise InputError(f"{group} are not slices of one size. Give the {role} as one file.")
    return as_volume(stored_object(np.concatenate(planes), str(group)))


def read_grid(source: object, named: str, mask_source: object = None) -> Grid:
    """A scan's grid, without its voxels."""
    if isinstance(source, FileGroup):
        source = source.members[0].path
    if not isinstance(source, str | os.PathLike):
        return stored_object(source, named).grid
    with parsing(named):
        path = _volume_file(Path(source), mask_source)
        _refuse_empty(path, named)
        if is_dicom(path):
            from segscore.readers.dicom.volume import read_dicom_grid

            return read_dicom_grid(path, named)
        with _known_format(path, named).open_voxels(path, None) as stored:
            return stored.grid


def files_read(path: OnDisk) -> list[Path]:
    """Every file on which reading this input depends, for checksums."""
    if isinstance(path, FileGroup):
        return [file for member in path.members for file in files_read(member.path)]
    if path.is_dir():
        with suppress(InputError):
            parts = [part for file in mask_files(path) for part in files_read(file)]
            return list(dict.fromkeys([*parts, *dicom_search.dicom_files(path)]))
    if not path.is_file():
        return []
    with suppress(InputError), parsing(path):  # reading the case reports what is wrong
        if voxel_format := voxel_format_of(path):
            return voxel_format.list_files(path)
        if is_dicom(path):
            return list(dict.fromkeys([path, *_slices_read_with(path)]))
    return [path]


def _slices_read_with(path: Path) -> list[Path]:
    """The series that a DICOM file belongs to, or on whose slices a mask is placed."""
    member = header_of(path)
    if member and member.modality in MASK_MODALITIES and (beside := dicom_search.series_beside(path)):
        member = header_of(beside)
    if member is None:
        return []
    return [header.path for header in dicom_search.series_of(member)]


def mask_header(source: object) -> DicomHeader | None:
    """The DICOM header of a mask's file, or of the first mask in a case's folder."""
    if isinstance(source, FileGroup):
        source = source.members[0].path
    if not isinstance(source, Path):
        return None
    files = mask_files(source) if source.is_dir() else [source]
    return next(dicom_search.headers_in(files[0]), None) if files else None


def _refuse_empty(path: Path, named: str) -> None:
    if not path.stat().st_size:
        raise InputError(f"{named} is empty (0 bytes). Copy or export it again.")


def _known_format(path: Path, named: str) -> VoxelFormat:
    if voxel_format := voxel_format_of(path):
        return voxel_format
    if is_mesh(path):
        raise InputError(f"{named} is a mesh, and a scan or a dose has voxels. Give an image.")
    raise InputError(f"{named} is not in a known format. Use DICOM, or one of: {', '.join(ENDINGS)}.")


def _volume_file(path: Path, mask_source: object) -> Path:
    return dicom_search.chosen_series(path, mask_header(mask_source)) if path.is_dir() else path


def _read_dicom_masks(path: Path, named: str, reading: SourceReading) -> Segmentation | Contours:
    from segscore.readers.dicom.rtstruct import read_rtstruct
    from segscore.readers.dicom.seg import read_seg

    dataset = read_dataset(path, named)
    modality = text(dataset, "Modality")
    if modality == "RTSTRUCT":
        return read_rtstruct(dataset, named)
    if modality == "SEG":
        return read_seg(dataset, named, reading)
    if not modality:
        raise damaged(named, "it ends within its header")
    raise InputError(
        f"{named} is DICOM {modality[:16]}, and not a mask. Give a SEG or an RTSTRUCT; "
        "pass a scan's intensities with `--image=` and a dose with `--dose=`."
    )
