"""NumPy's .npy and .npz. Pickles are never loaded.

These have no geometry, so give `--spacing`. `--array` chooses among several arrays. Pickles are never loaded.
"""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray
from zlib_ng import zlib_ng

from segscore.base.errors import InputError
from segscore.protocol.reading import SourceReading
from segscore.readers.arrays import stored_array
from segscore.readers.stored import Stored
from segscore.readers.stream import MAX_DEFLATE_RATIO, damaged

NAMES_OFFERED = 8
_ZIP_HEADER = struct.Struct("<26x2H")  # a member's own header, which ends with the lengths of two fields


@contextmanager
def open_voxels(path: Path, reading: SourceReading | None) -> Iterator[Stored]:
    yield stored_array(_load_array(path, reading), str(path), None, reading)


def _load_array(path: Path, reading: SourceReading | None) -> NDArray[Any]:
    size = path.stat().st_size
    if path.suffix.lower() == ".npy":
        with path.open("rb") as stream:
            _checked_header(stream, size, path)
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    with ZipFile(path) as archive:
        images = {}
        for member in archive.infolist():
            if member.file_size > size * MAX_DEFLATE_RATIO:
                raise damaged(path, f"it promises {member.file_size:,} bytes, more than the file holds")
            with archive.open(member) as stream:
                if len(_header(stream)[0]) > 1:
                    images[member.filename.removesuffix(".npy")] = member
        image = images[_chosen_array(list(images), path, reading)]
        content = _inflated(path, image) if image.compress_type == ZIP_DEFLATED else archive.read(image)
    start = io.BytesIO(content)
    shape, is_fortran, dtype = _checked_header(start, len(content), path)
    return np.frombuffer(content, dtype, prod(shape), start.tell()).reshape(shape, order="F" if is_fortran else "C")


def _chosen_array(names: list[str], path: Path, reading: SourceReading | None) -> str:
    wanted = reading and reading.array
    if wanted in names:
        return wanted
    if len(names) == 1:
        return names[0]
    if not (names and reading):
        raise InputError(f"{path} holds {len(names)} arrays of two or more axes. Save it with one.")
    cause = f"has no array {wanted!r}" if wanted else "holds several arrays"
    choices = " or ".join(reading.usual_option("array", name) for name in names[:NAMES_OFFERED])
    raise InputError(f"{path} {cause}. Say which is the mask: {choices}.")


def _inflated(path: Path, member: ZipInfo) -> bytes:
    """By zlib-ng, which is several times as fast as the zlib that `zipfile` uses."""
    with path.open("rb") as raw:
        raw.seek(member.header_offset)
        raw.seek(sum(_ZIP_HEADER.unpack(raw.read(_ZIP_HEADER.size))), io.SEEK_CUR)
        content = zlib_ng.decompress(raw.read(member.compress_size), -zlib_ng.MAX_WBITS, member.file_size + 1)
    if zlib_ng.crc32(content) != member.CRC:
        raise damaged(path, "its checksum is wrong")
    return content


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    return read_header(stream)


def _checked_header(stream: IO[bytes], capacity: int, path: Path) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    shape, is_fortran, dtype = _header(stream)
    if dtype.hasobject:
        raise InputError(f"{path} holds pickled Python objects, which are never loaded. Save a plain array.")
    if (promised := prod(shape) * dtype.itemsize) > capacity - stream.tell():
        raise damaged(path, f"its header promises {promised:,} bytes of voxels, more than the file holds")
    return shape, is_fortran, dtype
