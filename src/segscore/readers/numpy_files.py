"""NumPy's .npy and .npz. Pickles are never loaded."""

from math import prod
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from segscore.base.errors import InputError
from segscore.readers.stream import MAX_DEFLATE_RATIO, damaged


def load_array(path: Path) -> NDArray[Any]:
    size = path.stat().st_size
    if path.suffix.lower() == ".npy":
        with path.open("rb") as stream:
            _checked_shape(stream, size, path)
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    with ZipFile(path) as archive:
        images = []
        for member in archive.infolist():
            with archive.open(member) as stream:
                if len(_checked_shape(stream, min(member.file_size, size * MAX_DEFLATE_RATIO), path)) > 1:
                    images.append(member.filename)
        if len(images) != 1:
            names = ", ".join(name.removesuffix(".npy") for name in images) or "none"
            raise InputError(f"{path} must hold one array of two or more axes, but holds: {names}. Save only the mask.")
        with archive.open(images[0]) as stream:
            voxels: NDArray[Any] = npy.read_array(stream, allow_pickle=False)
            stream.read(1)  # the checksum is verified at the member's end
            return voxels


def _checked_shape(stream: IO[bytes], capacity: int, path: Path) -> tuple[int, ...]:
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError(f"{path} holds pickled Python objects, which are never loaded. Save a plain array.")
    if (promised := prod(shape) * dtype.itemsize) > capacity - stream.tell():
        raise damaged(path, f"its header promises {promised:,} bytes of voxels, more than the file holds")
    return tuple(shape)
