"""Compressed pixel data: what pydicom decodes, what it cannot yet, and what to install for the rest.

Deflate (of the file or of each frame), RLE (also of one bit), JPEG 2000, JPEG XL and baseline JPEG need nothing more.
Video and private transfer syntaxes are refused. The others need a decoder, which the message names:

- other JPEG: `pip install pylibjpeg pylibjpeg-libjpeg`
- JPEG-LS: `pip install pyjpegls`
- high-throughput JPEG 2000: `pip install pylibjpeg pylibjpeg-openjpeg`
"""

import struct
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from zlib_ng import zlib_ng

from segscore.base.errors import InputError

if TYPE_CHECKING:
    from pydicom import Dataset

_SYNTAX = "1.2.840.10008.1.2"
NATIVE = (_SYNTAX, f"{_SYNTAX}.1", f"{_SYNTAX}.1.99", f"{_SYNTAX}.2")
ENCAPSULATED_UNCOMPRESSED, RLE, DEFLATED_FRAMES = f"{_SYNTAX}.1.98", f"{_SYNTAX}.5", f"{_SYNTAX}.8.1"
JPEG_XL = tuple(f"{_SYNTAX}.4.{last}" for last in (110, 111, 112))
_PACKAGES = {
    **{f"{_SYNTAX}.4.{last}": "pylibjpeg pylibjpeg-libjpeg" for last in (50, 51, 57, 70)},
    **{f"{_SYNTAX}.4.{last}": "pyjpegls" for last in (80, 81)},
    **{f"{_SYNTAX}.4.{last}": "pylibjpeg pylibjpeg-openjpeg" for last in (90, 91, 201, 202, 203)},
}
RLE_HEADER_BYTES = 64


def is_compressed(syntax: str) -> bool:
    return syntax not in NATIVE


def decompressed_frames(dataset: "Dataset", count: int, source: str) -> Iterator[NDArray[Any]]:
    from pydicom.encaps import generate_frames

    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax in _PACKAGES or (syntax == RLE and dataset.BitsAllocated > 1):
        return _through_pydicom(dataset, source)
    decode = _own_decoder(syntax, source)
    return (decode(frame, dataset) for frame in generate_frames(dataset.PixelData, number_of_frames=count))


def _own_decoder(syntax: Any, source: str) -> Callable[[bytes, "Dataset"], NDArray[Any]]:
    if syntax in JPEG_XL:
        from imagecodecs import jpegxl_decode

        return lambda frame, _: np.asarray(jpegxl_decode(frame))
    decoders = {ENCAPSULATED_UNCOMPRESSED: _native, DEFLATED_FRAMES: _inflated, RLE: _one_bit_rle}
    if syntax not in decoders:
        raise InputError(
            f"{source} has the transfer syntax {syntax.name}, for which segscore has no decoder. "
            "Export it uncompressed, as Explicit VR Little Endian."
        )
    return decoders[syntax]


def _needs(source: str, compression: str, packages: str) -> InputError:
    return InputError(f"{source} is compressed as {compression}, which needs a decoder: pip install {packages}")


def _through_pydicom(dataset: "Dataset", source: str) -> Iterator[NDArray[Any]]:
    from pydicom.pixels.decoders.base import get_decoder
    from pydicom.pixels.utils import iter_pixels

    syntax = dataset.file_meta.TransferSyntaxUID
    decoder = get_decoder(syntax)
    # Pillow is always there, and takes on kinds of JPEG that it then cannot decode.
    is_beyond_pillow = dataset.BitsStored > 8 and "libjpeg" in _PACKAGES.get(syntax, "")
    if not decoder.is_available or (is_beyond_pillow and set(decoder.available_plugins) == {"pillow"}):
        raise _needs(source, syntax.name, _PACKAGES[syntax])
    # The codecs give a byte for each pixel of one bit, which pydicom 3.0 takes for eight pixels.
    options = {"bits_allocated": 8} if dataset.BitsAllocated == 1 else {}
    return iter_pixels(dataset, raw=True, **options)  # type: ignore[arg-type]


def _native(frame: bytes, dataset: "Dataset") -> NDArray[Any]:
    """One frame as an uncompressed file holds it, but from a byte's start. Padding may follow."""
    count, bits = dataset.Rows * dataset.Columns * dataset.SamplesPerPixel, dataset.BitsAllocated
    if 8 * len(frame) < count * bits:
        raise ValueError("a frame holds fewer pixels than its header promises")
    if bits == 1:
        return np.unpackbits(np.frombuffer(frame, np.uint8), count=count, bitorder="little")
    pixels = np.frombuffer(frame, f"<{'ui'[dataset.PixelRepresentation]}{bits // 8}", count)
    unused_bits = bits - dataset.BitsStored
    return np.asarray(pixels << unused_bits >> unused_bits)


def _inflated(frame: bytes, dataset: "Dataset") -> NDArray[Any]:
    """PS3.5 A.4.13: each frame is one raw Deflate stream."""
    frame_bytes = (dataset.Rows * dataset.Columns * dataset.SamplesPerPixel * dataset.BitsAllocated + 7) // 8
    return _native(zlib_ng.decompressobj(wbits=-zlib_ng.MAX_WBITS).decompress(frame, frame_bytes), dataset)


def _one_bit_rle(frame: bytes, dataset: "Dataset") -> NDArray[Any]:
    """PS3.5 G.3. Writers disagree on whether the one segment has a byte or a bit per pixel, and its length tells."""
    segment_count, position = struct.unpack_from("<2L", frame)
    if segment_count != 1 or position < RLE_HEADER_BYTES:
        raise ValueError("a frame of one bit per pixel does not hold one RLE segment")
    count, decoded = dataset.Rows * dataset.Columns, bytearray()
    while position < len(frame) and len(decoded) < count:
        code = frame[position]
        if code < 128:
            decoded += frame[position + 1 : position + code + 2]
            position += code + 2
        elif code > 128:
            decoded += frame[position + 1 : position + 2] * (257 - code)
            position += 2
        else:
            position += 1
    if len(decoded) >= count:
        return np.frombuffer(decoded, np.uint8, count) & 1
    if len(decoded) > (count + 7) // 8 + 1:
        raise ValueError("a frame holds fewer pixels than its header promises")
    return _native(bytes(decoded), dataset)
