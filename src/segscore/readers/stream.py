"""Voxels straight from a file, in pieces, with damage reported as such."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from zlib_ng import gzip_ng, zlib_ng  # several times as fast on masks as zlib or ISA-L

from segscore.base.errors import InputError
from segscore.base.limits import MAX_LABELS
from segscore.readers.stored import Piece

PIECE_BYTES = 1 << 21
MAX_HEADER_BYTES = 1 << 26
# Deflate cannot shrink anything further, so a header that claims more is wrong.
MAX_DEFLATE_RATIO = 1032
GZIP_MAGIC = b"\x1f\x8b"


def damaged(source: object, cause: object) -> InputError:
    return InputError(f"{source} is damaged or truncated: {cause}. Copy or export it again.")


@contextmanager
def parsing(source: object) -> Iterator[None]:
    """Report what goes wrong while a file is parsed. Libraries raise every kind of exception on damage."""
    try:
        with np.errstate(all="ignore"):  # a header's NaN is refused where it is used
            yield
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"Cannot read {source}: {error.strerror}. Check the path and its permissions.") from error
        if isinstance(error, MemoryError):
            raise InputError(
                f"{source} does not fit in memory. Crop it, or export it again if it is damaged."
            ) from error
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")[:200]
        raise damaged(source, cause or "it ends too early") from error


class VoxelStream:
    """The rest of an open file, unpacked: `packing` is raw, gzip, zlib or bzip2."""

    def __init__(self, raw: io.BufferedReader, packing: str, source: object) -> None:
        self.source, self.packed = source, packing != "raw"
        self._capacity: float = os.fstat(raw.fileno()).st_size - raw.tell()
        self._bytes: Any = raw
        if packing == "bzip2":
            import bz2

            self._bytes, self._capacity = bz2.BZ2File(raw), float("inf")
        elif self.packed:
            self._bytes = gzip_ng.GzipNGFile(fileobj=raw, mode="rb") if packing == "gzip" else _Inflating(raw)  # type: ignore[no-untyped-call]
            self._capacity *= MAX_DEFLATE_RATIO

    @staticmethod
    def sniffed(raw: io.BufferedReader, source: object) -> "VoxelStream":
        """For formats that may be gzipped as a whole, whatever their name says."""
        return VoxelStream(raw, "gzip" if raw.peek(2)[:2] == GZIP_MAGIC else "raw", source)

    def read(self, count: int) -> bytes:
        """Exactly `count` bytes of a header."""
        if not 0 <= count <= min(MAX_HEADER_BYTES, self._capacity) or len(block := self._bytes.read(count)) < count:
            raise damaged(self.source, "it ends within its header")
        return bytes(block)

    def pieces(
        self, dtype: np.dtype[Any], voxel_count: int, layer_count: int = 1, *, interleaved: bool = False
    ) -> Iterator[Piece]:
        """The voxels of each layer. Pieces may be read-only. The claim is checked at once."""
        if not 1 <= layer_count <= MAX_LABELS:
            raise damaged(self.source, f"its header claims {layer_count:,} layers, and the limit is {MAX_LABELS:,}")
        if (promised := voxel_count * layer_count * dtype.itemsize) > self._capacity:
            raise damaged(self.source, f"its header promises {promised:,} bytes of voxels, more than the file holds")
        if interleaved:
            return self._pieces(dtype, voxel_count, blocks=1, width=layer_count)
        return self._pieces(dtype, voxel_count, blocks=layer_count, width=1)

    def _pieces(self, dtype: np.dtype[Any], voxel_count: int, blocks: int, width: int) -> Iterator[Piece]:
        step = min(voxel_count, PIECE_BYTES // (dtype.itemsize * width))
        for block in range(blocks):
            for first in range(0, voxel_count, step):
                # Not `readinto`, which for packed files only copies what `read` gives.
                byte_count = min(step, voxel_count - first) * width * dtype.itemsize
                if len(unpacked := self._bytes.read(byte_count)) < byte_count:
                    raise damaged(self.source, "it ends before its last voxel")
                piece = np.frombuffer(unpacked, dtype).reshape(-1, width)
                for layer in range(width):
                    yield block + layer, np.ascontiguousarray(piece[:, layer])
        while self.packed and self._bytes.read(PIECE_BYTES):  # only at the end is the checksum verified
            pass


class _Inflating:
    """A zlib stream, for which the standard library has no file object."""

    def __init__(self, raw: io.BufferedReader) -> None:
        self._raw, self._inflater = raw, zlib_ng.decompressobj()

    def read(self, count: int) -> bytes:
        parts = []
        while count and not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._raw.read(1 << 16)
            parts.append(self._inflater.decompress(packed, count))
            if not (packed or parts[-1]):
                raise EOFError("it ends before the end of its compressed data")
            count -= len(parts[-1])
        return b"".join(parts)


def header_lines(raw: io.BufferedReader, source: object) -> Iterator[str]:
    """The lines of a text header, for as long as the caller asks."""
    while line := raw.readline(MAX_HEADER_BYTES):
        if raw.tell() > MAX_HEADER_BYTES:
            raise damaged(source, "its header does not end")
        yield line.decode("utf-8-sig", "replace").rstrip()


def detached_data(header_path: Path, name: str) -> Path:
    """The data file that a header names. A header from elsewhere must not point at just any file."""
    if name.split()[:1] == ["LIST"] or "%" in name:
        raise InputError(f"{header_path} spreads its voxels over several files. Save it as one file.")
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise InputError(f"{header_path} names a data file outside its own folder. Save it as one file.")
    if not (header_path.parent / name).is_file():
        raise InputError(f"{header_path} is only a header, and its data file is missing. Copy both files.")
    return header_path.parent / name
