"""Telling formats apart, without loading their readers."""

import os
from pathlib import Path

from segscore.base.errors import InputError
from segscore.base.names import natural_order

# The module that reads each ending. Longer endings come before those that they end with.
READERS = {
    **dict.fromkeys((".nii.gz", ".nii", ".hdr", ".hdr.gz", ".img", ".img.gz"), "nifti"),
    **dict.fromkeys((".mgz", ".mgh"), "mgh"),
    **dict.fromkeys((".seg.nrrd", ".seg.nhdr", ".nrrd", ".nhdr"), "nrrd_file"),
    **dict.fromkeys((".mha", ".mhd"), "metaimage"),
    **dict.fromkeys((".npy", ".npz"), "numpy_files"),
    **dict.fromkeys((".png", ".tif", ".tiff", ".bmp", ".gif"), "pictures"),
    **dict.fromkeys((".dcm", ".dicom", ".ima"), "dicom"),
}
_DICOM_MAGIC_OFFSET = 128


def image_suffix(path: Path) -> str:
    """The ending that marks the file as an image, as spelt in its name; empty if it has none."""
    name = path.name.lower()
    return next((path.name[-len(end) :] for end in READERS if name.endswith(end)), "")


def file_stem(path: Path) -> str:
    return path.name.removesuffix(image_suffix(path))


def reader_of(path: Path) -> str:
    """The format of a file; empty if it is no image. DICOM files often have no ending, so they are recognised."""
    if suffix := image_suffix(path):
        return READERS[suffix.lower()]
    try:
        with path.open("rb") as raw:
            return "dicom" if raw.read(_DICOM_MAGIC_OFFSET + 4)[_DICOM_MAGIC_OFFSET:] == b"DICM" else ""
    except OSError:
        return ""


def visible(folder: Path) -> tuple[list[Path], list[Path]]:
    """A folder's files and its subfolders, less the hidden ones. A broken link counts as a file."""
    try:
        with os.scandir(folder) as found:
            entries = [entry for entry in found if not entry.name.startswith((".", "__MACOSX"))]
        entries.sort(key=lambda entry: natural_order(entry.name))
        files = [folder / e.name for e in entries if e.is_file() or (e.is_symlink() and not e.is_dir())]
        return files, [folder / entry.name for entry in entries if entry.is_dir()]
    except OSError as error:
        raise InputError(f"Cannot list {folder}: {error.strerror}. Check the path and its permissions.") from error


def is_snapshot(path: Path) -> bool:
    """Whether the format is one in which programs also save previews of a volume."""
    return path.suffix.lower() in (".png", ".bmp", ".gif")


def voxel_files(files: list[Path]) -> list[Path]:
    """The images other than DICOM, each once: without a pair's .img, or a mask's probabilities or preview."""
    images = [path for path in files if READERS.get(image_suffix(path).lower(), "dicom") != "dicom"]
    secondary = {p for p in images if is_snapshot(p) or image_suffix(p).lower() in (".img", ".img.gz", ".npz")}
    stems = {file_stem(path) for path in images if path not in secondary}
    return [path for path in images if path not in secondary or file_stem(path) not in stems]
