"""ITK's MetaImage: .mha, and .mhd with its data file.

The geometry is the header's. The data file of an `.mhd` must be in the header's folder or below it.
"""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from math import prod
from pathlib import Path

import numpy as np

from segscore.base.errors import InputError
from segscore.base.types import Floats
from segscore.masks.grid import LPS_TO_RAS
from segscore.protocol.reading import SourceReading
from segscore.readers.stored import Stored, file_grid
from segscore.readers.stream import GZIP_MAGIC, VoxelStream, damaged, detached_data, header_lines

_TYPES = {
    "CHAR": "i1", "UCHAR": "u1", "SHORT": "i2", "USHORT": "u2", "INT": "i4", "UINT": "u4", "LONG": "i4",
    "ULONG": "u4", "LONG_LONG": "i8", "ULONG_LONG": "u8", "FLOAT": "f4", "DOUBLE": "f8",
}  # fmt: skip


def list_files(path: Path) -> list[Path]:
    with path.open("rb") as raw:
        return [path, *_detached(path, _read_header(raw, path))]


def _read_header(raw: io.BufferedReader, path: Path) -> dict[str, str]:
    header = {}
    for line in header_lines(raw, path):
        key, _, value = line.partition("=")
        header[key.strip()] = value.strip()
        if "ElementDataFile" in header:  # always the last field
            return header
    raise damaged(path, "it has no complete MetaImage header")


def _detached(path: Path, header: dict[str, str]) -> list[Path]:
    name = header["ElementDataFile"]
    return [] if name.upper() == "LOCAL" else [detached_data(path, name)]


@contextmanager
def open_voxels(path: Path, reading: SourceReading | None) -> Iterator[Stored]:
    def is_set(*keys: str, default: str = "False") -> bool:
        return any(header.get(key, default)[:1] in ("T", "t", "1") for key in keys)

    with ExitStack() as stack:
        raw = stack.enter_context(path.open("rb"))
        header = _read_header(raw, path)
        sizes = [int(size) for size in header["DimSize"].split()]
        channels, times = int(header.get("ElementNumberOfChannels", 1)), prod(sizes[3:])
        kind = header["ElementType"].removeprefix("MET_").removesuffix("_ARRAY")
        if kind not in _TYPES or not is_set("BinaryData", default="True") or min(channels, times) > 1:
            raise InputError(f"{path} does not hold plain binary voxels. Save it as a 2D or 3D image of integers.")
        order = ">" if is_set("BinaryDataByteOrderMSB", "ElementByteOrderMSB") else "<"
        dtype = np.dtype(order + _TYPES[kind])
        grid = file_grid(sizes[:3], _affine(header, len(sizes)), str(path))
        for data_path in _detached(path, header):
            raw = stack.enter_context(data_path.open("rb"))
        if (skip := int(header.get("HeaderSize", 0))) == -1:  # the voxels are the last bytes
            raw.seek(-prod(sizes) * channels * dtype.itemsize, io.SEEK_END)
        elif skip:
            raw.seek(skip)
        packing = "raw"
        if is_set("CompressedData"):
            packing = "gzip" if raw.peek(2)[:2] == GZIP_MAGIC else "zlib"
        pieces = VoxelStream(raw, packing, path).pieces(
            dtype, prod(grid.shape), channels * times, interleaved=times == 1
        )
        yield Stored(str(path), grid, pieces, layer_count=channels * times, layers_are_frames=times > 1)


def _affine(header: dict[str, str], rank: int) -> Floats:
    def numbers(default: Floats, *synonyms: str) -> Floats:
        texts = [header[key].split() for key in synonyms if key in header]
        return np.array(texts[0][: default.size], float).reshape(default.shape) if texts else default

    if not 1 <= rank <= 7:
        raise ValueError(f"its header claims {rank} axes")
    directions = numbers(np.eye(rank), "TransformMatrix", "Orientation", "Rotation").T  # one axis after another
    steps = directions * numbers(np.ones(rank), "ElementSpacing", "ElementSize")
    affine, used = np.diag([0.0, 0.0, 0.0, 1.0]), min(rank, 3)
    affine[:used, :used] = steps[:used, :used]
    affine[:used, 3] = numbers(np.zeros(rank), "Offset", "Position", "Origin")[:used]
    return LPS_TO_RAS @ affine
