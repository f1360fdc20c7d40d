"""The one way in: choose a reader by what the source is."""

import os
from pathlib import Path

from segscore.base.errors import InputError
from segscore.masks.segmentation import Segmentation, Volume
from segscore.readers.arrays import read_object, with_given_spacing
from segscore.readers.options import Reading

SUFFIXES = (".nii.gz", ".nii")


def image_suffix(path: Path) -> str:
    """The ending that marks the file as an image, as spelt in its name; empty if it has none."""
    return next((path.name[-len(end) :] for end in SUFFIXES if path.name.lower().endswith(end)), "")


def files_read(path: Path) -> list[Path]:
    """Every file on which reading this path depends, for checksums."""
    if path.is_dir():
        return sorted(file for file in path.rglob("*") if file.is_file() and not file.name.startswith("."))
    return [path] if path.is_file() else []


def read_segmentation(source: object, reading: Reading, role: str) -> Segmentation:
    """Read a path, an array, a tensor or an image object. `role` names an object in messages."""
    if isinstance(source, str | os.PathLike):
        segmentation = _read_file(Path(source), reading)
    else:
        segmentation = read_object(source, f"The {role}", reading)
    return with_given_spacing(segmentation, reading.spacing)


def _read_file(path: Path, reading: Reading) -> Segmentation:
    from segscore.readers.nifti import read_nifti

    try:
        if not path.stat().st_size:
            raise InputError(f"{path} is empty (0 bytes). Copy or export it again.")
        if not image_suffix(path):
            raise InputError(f"{path} is not in a known format. Use one of: {', '.join(SUFFIXES)}.")
        return read_nifti(path, reading)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from error


def read_volume(source: object, role: str) -> Volume:
    """Read a scan or a dose."""
    import nibabel
    import numpy as np

    from segscore.readers.nifti import header_grid

    image = nibabel.load(source)
    grid = header_grid(image.header, str(source))[0]
    return Volume(str(source), grid, np.asanyarray(image.dataobj).T.reshape(grid.shape))
