"""Voxels straight from a file, in pieces, with damage reported as such."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
from isal import igzip, isal_zlib
from numpy.typing import NDArray

from segscore.base.errors import InputError

PIECE_BYTES = 1 << 21
# Deflate cannot shrink anything further, so a header that claims more is wrong.
MAX_DEFLATE_RATIO = 1032


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is damaged or truncated: {cause}. Copy or export it again.")


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes, unpacked if it is gzip. It is read to its end, because only that checks the checksum."""
    try:
        with path.open("rb") as raw:
            if raw.peek(2)[:2] != b"\x1f\x8b":
                yield raw
                return
            with igzip.IGzipFile(fileobj=raw) as unpacked:  # type: ignore[no-untyped-call]
                yield cast(IO[bytes], unpacked)
                while unpacked.read(PIECE_BYTES):
                    pass
    except (EOFError, igzip.BadGzipFile, isal_zlib.error, zlib.error) as error:
        raise damaged(path, str(error).rstrip(".")) from error


def voxel_pieces(stream: IO[bytes], dtype: np.dtype[Any], voxel_count: int, path: Path) -> Iterator[NDArray[Any]]:
    """The next `voxel_count` voxels. Each piece is overwritten by the next."""
    remaining = voxel_count * dtype.itemsize
    if remaining > path.stat().st_size * MAX_DEFLATE_RATIO:
        raise damaged(path, f"its header promises {remaining:,} bytes of voxels, more than the file can hold")
    buffer = np.empty(min(remaining, PIECE_BYTES // dtype.itemsize * dtype.itemsize), np.uint8)
    while remaining:
        piece = buffer[:remaining]
        if stream.readinto(piece) < len(piece):  # type: ignore[attr-defined]
            raise damaged(path, "it ends before its last voxel")
        remaining -= len(piece)
        yield piece.view(dtype)
