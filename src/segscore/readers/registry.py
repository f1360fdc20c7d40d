"""The voxel formats, each declared once, and telling a file's format.

Every reader is imported at start-up, so a reader imports its library within the function that needs it.
DICOM is not declared here: its files are known by their content, and may hold contours or part of a series.
Meshes hold no voxels, and all have one reader.
"""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from segscore.base.names import plain_name
from segscore.protocol.reading import SourceReading
from segscore.readers import metaimage, mgh, nifti, nrrd_file, numpy_files, pictures, tiff
from segscore.readers.stored import Stored


class OpenVoxels(Protocol):
    def __call__(self, path: Path, reading: SourceReading | None) -> AbstractContextManager[Stored]:
        """`reading` says what a file cannot, such as which axis holds channels. A scan or a dose has none."""


def _file_alone(path: Path) -> list[Path]:
    return [path]


@dataclass(frozen=True, kw_only=True)
class VoxelFormat:
    name: str
    endings: tuple[str, ...]  # in lower case
    open_voxels: OpenVoxels
    list_files: Callable[[Path], list[Path]] = _file_alone  # all that opening a path reads


VOXEL_FORMATS = (
    VoxelFormat(
        name="NIfTI",
        endings=(".nii.gz", ".nii", ".hdr", ".hdr.gz", ".img", ".img.gz"),
        open_voxels=nifti.open_voxels,
        list_files=nifti.list_files,
    ),
    VoxelFormat(name="MGH", endings=(".mgz", ".mgh"), open_voxels=mgh.open_voxels),
    VoxelFormat(
        name="NRRD",
        endings=(".seg.nrrd", ".seg.nhdr", ".nrrd", ".nhdr"),
        open_voxels=nrrd_file.open_voxels,
        list_files=nrrd_file.list_files,
    ),
    VoxelFormat(
        name="MetaImage",
        endings=(".mha", ".mhd"),
        open_voxels=metaimage.open_voxels,
        list_files=metaimage.list_files,
    ),
    VoxelFormat(name="NumPy", endings=(".npy", ".npz"), open_voxels=numpy_files.open_voxels),
    VoxelFormat(name="picture", endings=(".png", ".jpg", ".jpeg", ".bmp", ".gif"), open_voxels=pictures.open_voxels),
    VoxelFormat(name="TIFF", endings=(".tif", ".tiff"), open_voxels=tiff.open_voxels, list_files=tiff.list_files),
)

_FORMAT_BY_ENDING = {ending: voxel_format for voxel_format in VOXEL_FORMATS for ending in voxel_format.endings}
_DICOM_ENDINGS = (".dcm", ".dicom", ".ima")
_DICOM_MAGIC_OFFSET = 128
_MESH_ENDINGS = (".stl", ".ply", ".obj", ".vtk", ".vtp")
ENDINGS = (*_FORMAT_BY_ENDING, *_MESH_ENDINGS, *_DICOM_ENDINGS)
_ENDING = re.compile(f"(?:{'|'.join(map(re.escape, ENDINGS))})\\Z", re.IGNORECASE | re.ASCII)


def image_suffix(path: Path) -> str:
    """The ending that marks the file as an image, as spelt in its name; empty if it has none."""
    found = _ENDING.search(path.name)  # the leftmost, so .seg.nrrd and not .nrrd
    return found[0] if found else ""


def file_stem(path: Path) -> str:
    """The name that a file gives its case or structure."""
    return plain_name(path.name.removesuffix(image_suffix(path)))


def voxel_format_of(path: Path) -> VoxelFormat | None:
    """By the file's ending. None for DICOM, for a mesh, and for a file that is no image."""
    return _FORMAT_BY_ENDING.get(image_suffix(path).lower())


def is_mesh(path: Path) -> bool:
    return image_suffix(path).lower() in _MESH_ENDINGS


def is_dicom(path: Path) -> bool:
    """DICOM files often have no ending, so a file without a known one is looked into."""
    if suffix := image_suffix(path):
        return suffix.lower() in _DICOM_ENDINGS
    try:
        with path.open("rb") as raw:
            return raw.read(_DICOM_MAGIC_OFFSET + 4)[_DICOM_MAGIC_OFFSET:] == b"DICM"
    except OSError:
        return False
