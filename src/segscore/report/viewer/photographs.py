"""Colour photographs. The readers give every image one value for each pixel, which is all that scoring needs."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from segscore.cases.manifest import Source
from segscore.readers.registry import voxel_format_of
from segscore.readers.stream import parsing

_FORMATS = ("picture", "TIFF")
_COLOUR_MODES = ("RGB", "RGBA", "P", "CMYK", "YCbCr")


def colour_planes(source: Source, shape: tuple[int, ...]) -> list[Source]:
    """The red, green and blue of a picture file, or of an array that has them on its last axis. Else none."""
    if isinstance(source, Path) and (voxel_format := voxel_format_of(source)) and voxel_format.name in _FORMATS:
        source = _colours_in(source, shape)
    if isinstance(source, np.ndarray) and source.ndim == 3 and source.shape[2] in (3, 4):
        return [source[..., channel] for channel in range(3)]
    return []


def _colours_in(path: Path, shape: tuple[int, ...]) -> NDArray[np.uint8] | None:
    """Upright, as cameras mean it and as drawing tools show it, if that gives the masks' shape."""
    with parsing(path):
        try:
            picture = Image.open(path)
        except UnidentifiedImageError:  # such as a TIFF that only the readers know
            return None
        with picture:
            if picture.mode not in _COLOUR_MODES:
                return None
            upright = ImageOps.exif_transpose(picture)
            return np.asarray((upright if upright.size[::-1] == shape else picture).convert("RGB"))
