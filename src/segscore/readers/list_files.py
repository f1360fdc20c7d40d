"""Listing a folder, and choosing the files in it that are images."""

import os
from pathlib import Path

from segscore.base.errors import InputError
from segscore.base.names import natural_order
from segscore.readers.registry import file_stem, image_suffix, is_mesh, voxel_format_of


def is_hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX"))


def visible(folder: Path) -> tuple[list[Path], list[Path]]:
    """A folder's files and its subfolders, less the hidden ones. A broken link counts as a file."""
    try:
        with os.scandir(folder) as found:
            entries = [entry for entry in found if not is_hidden(entry.name)]
        entries.sort(key=lambda entry: natural_order(entry.name))
        files = [folder / e.name for e in entries if e.is_file() or (e.is_symlink() and not e.is_dir())]
        return files, [folder / entry.name for entry in entries if entry.is_dir()]
    except OSError as error:
        raise InputError(f"Cannot list {folder}: {error.strerror}. Check the path and its permissions.") from error


def is_snapshot(path: Path) -> bool:
    """Whether the format is one in which programs also save previews of a volume."""
    return path.suffix.lower() in (".png", ".jpg", ".jpeg", ".bmp", ".gif")


def voxel_files(files: list[Path]) -> list[Path]:
    """The images other than DICOM and the meshes, each once: without a mask's .img, mesh, probabilities or preview."""
    images = [path for path in files if voxel_format_of(path) or is_mesh(path)]
    best: dict[str, int] = {}
    for path in images:
        best[file_stem(path)] = min(_rank(path), best.get(file_stem(path), _rank(path)))
    return [path for path in images if _rank(path) == best[file_stem(path)]]


def _rank(path: Path) -> int:
    """Among files of one name, the lowest is the mask. A JPEG beside a PNG is the photograph."""
    ending = image_suffix(path).lower()
    if ending in (".jpg", ".jpeg"):
        return 4
    if ending == ".npz":
        return 3
    if is_snapshot(path) or ending in (".img", ".img.gz"):
        return 2
    return int(is_mesh(path))
