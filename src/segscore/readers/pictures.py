"""PNG, JPEG, BMP and GIF. They have no spacing.

Pictures have no geometry, so distances are in pixels without `--spacing`. Grey levels and palette indices are the
labels, and colours are named like `#ff0000`. A grey palette is read by its levels in a GIF, and wherever its first
entry is not the darkest. A palette picture with a black border that is not entry 0 is read by its colours. Many shades
or opacities of one colour are a soft mask. A JPEG must be grey. A picture may have 178 million pixels.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from zlib import crc32

import numpy as np

from segscore.base.errors import InputError
from segscore.masks.grid import Grid
from segscore.protocol.reading import SourceReading
from segscore.readers.arrays import stored_array
from segscore.readers.colours import from_colours, from_greys, from_palette
from segscore.readers.stored import Piece, Stored
from segscore.readers.stream import damaged

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

FORMATS = ("PNG", "JPEG", "BMP", "GIF")
_PNG_MAGIC = b"\x89PNG\r\n\x1a\n"
MAX_JPEG_TINT = 48  # between a pixel's channels, where compression has tinted a grey picture


@contextmanager
def open_voxels(path: Path, reading: SourceReading | None) -> Iterator[Stored]:
    content = path.read_bytes()
    if content.startswith(_PNG_MAGIC):
        _verify_png(content, path)
    with _opened(content, path) as picture:
        if picture.format in ("PNG", "GIF") and (frames := getattr(picture, "n_frames", 1)) > 1:
            raise InputError(f"{path} is an animation of {frames} frames. Save one frame, or a stack as TIFF.")
        yield _stored(picture, str(path), reading)


def _verify_png(content: bytes, path: Path) -> None:
    """Pillow decodes without the checksums, and its own check of them costs as much as reading a small mask."""
    start, kind = len(_PNG_MAGIC), b""
    while kind != b"IEND":
        end = start + 8 + int.from_bytes(content[start : start + 4])  # after the length, the kind and the data
        kind = content[start + 4 : start + 8]
        if kind != b"IEND" and crc32(content[start + 4 : end]).to_bytes(4) != content[end : end + 4]:
            raise damaged(path, "a checksum in it is wrong" if end + 4 <= len(content) else "it ends too early")
        start = end + 4


def _opened(content: bytes, path: Path) -> "Picture":
    from PIL import Image, UnidentifiedImageError

    try:
        return Image.open(io.BytesIO(content), formats=FORMATS)
    except UnidentifiedImageError as error:
        raise InputError(f"{path} is damaged, or is not the picture that its ending says. Save it again.") from error
    except Image.DecompressionBombError as error:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0)
        raise InputError(
            f"{path} claims more than {limit:,} pixels, the limit for a picture. Save it as NIfTI."
        ) from error


def _stored(picture: "Picture", source: str, reading: SourceReading | None) -> Stored:
    has_bands, transparent = len(picture.getbands()) > 1, picture.info.get("transparency")
    if reading is None:
        grey = picture.convert("L") if has_bands or picture.mode == "P" else picture
        return stored_array(np.asarray(grey), source, None, None)
    if has_bands and reading.one_hot and reading.channel_axis is not None:
        return stored_array(np.asarray(picture), source, None, reading)
    if picture.format in ("JPEG", "MPO"):
        grid = Grid.bare((picture.height, picture.width), (0, 1), source)
        return Stored(source, grid, _jpeg_levels(picture, source), is_lossy=True)
    if picture.mode == "P":
        return from_palette(picture, source, reading)
    if has_bands:
        coloured = picture if picture.mode == "RGB" and transparent is None else picture.convert("RGBA")
        return from_colours([np.asarray(band) for band in coloured.split()], source, reading)
    return from_greys(np.asarray(picture), source, reading, transparent)


def _jpeg_levels(picture: "Picture", source: str) -> Iterator[Piece]:
    if picture.mode != "L":
        red, green, blue = (np.asarray(band, np.int16) for band in picture.convert("RGB").split())
        if max(np.abs(red - green).max(), np.abs(blue - green).max()) > MAX_JPEG_TINT:
            raise InputError(
                f"{source} is a JPEG in colour, whose compression has mixed the colours. If it is a mask, save it "
                "again as PNG from its source."
            )
    yield 0, np.asarray(picture.convert("L")).reshape(-1)
