"""NRRD, and 3D Slicer's segmentations in it.

The geometry comes from the space directions, or else from signed `spacings` and `axis mins`. An unknown unit counts as
no spacing. The segments of a Slicer file have names and may overlap. Early Slicer files without a `space` are RAS, and
start at `Segmentation_Extent`. The data file of an `.nhdr` must be in the header's folder or below it.
"""

import io
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.types import Floats
from segscore.masks.grid import LPS_TO_RAS, Grid
from segscore.protocol.reading import SourceReading
from segscore.readers.stored import Piece, Segment, Stored, file_grid, unplaced_grid
from segscore.readers.stream import VoxelStream, damaged, detached_data, header_lines
from segscore.readers.units import mm_per

_Header = dict[str, Any]
_PACKINGS = {"raw": "raw", "gzip": "gzip", "gz": "gzip", "bzip2": "bzip2", "bz2": "bzip2"}
_TEXT = ("ascii", "text", "txt")
_BITS = {"char": 8, "short": 16, "int": 32, "longlong": 64}
_TO_RAS = {"ras": (1, 1, 1), "las": (-1, 1, 1)}
_LPS = (-1, -1, 1)  # also for a space without anatomical meaning, as in ITK


def list_files(path: Path) -> list[Path]:
    with path.open("rb") as raw:
        return [path, *_detached(path, _read_header(raw, path))]


def _read_header(raw: io.BufferedReader, path: Path) -> _Header:
    import nrrd

    if raw.peek(4)[:4] != b"NRRD":
        raise damaged(path, "it does not start with an NRRD header")
    # pynrrd is given text, because from bytes it drops every letter outside ASCII.
    header: _Header = nrrd.read_header(list(takewhile(bool, header_lines(raw, path))))
    return header


def _detached(path: Path, header: _Header) -> list[Path]:
    return [detached_data(path, header[key]) for key in ("data file", "datafile") if key in header][:1]


@contextmanager
def open_voxels(path: Path, reading: SourceReading | None) -> Iterator[Stored]:
    with ExitStack() as stack:
        raw = stack.enter_context(path.open("rb"))
        header = _read_header(raw, path)
        for data_path in _detached(path, header):
            raw = stack.enter_context(data_path.open("rb"))
        sizes, spatial = header["sizes"].tolist(), _spatial_axes(header)
        before, after = prod(sizes[: spatial[0]]), prod(sizes[spatial[-1] + 1 :])
        if spatial[-1] - spatial[0] >= len(spatial) or min(before, after) > 1:
            raise InputError(f"{path} has layers between or around its spatial axes. Save it with them first or last.")
        grid = _grid(header, spatial, str(path))
        pieces = _pieces(raw, header, path, voxel_count=prod(grid.shape), before=before, after=after)
        yield Stored(
            str(path),
            grid,
            pieces,
            before * after,
            segments=_segments(header, path),
            position_lost=not grid.placed and grid.unit == "mm",
            layers_are_frames=_has_time_axis(header, spatial),
        )


def _has_time_axis(header: _Header, spatial: list[int]) -> bool:
    """Slicer's sequences are lists, as channels are, but say what they are indexed by."""
    kinds = header.get("kinds", ["domain"] * len(header["sizes"]))
    others = [axis for axis in range(len(kinds)) if axis not in spatial]
    return any(kinds[axis] in ("time", "domain", "space") or f"axis {axis} index type" in header for axis in others)


def _spatial_axes(header: _Header) -> list[int]:
    if "space directions" in header:
        spatial = [way is not None and not np.isnan(way).all() for way in header["space directions"]]
    else:
        kinds = header.get("kinds", ["domain"] * len(header["sizes"]))
        spatial = [kind in ("domain", "space", "???") for kind in kinds]
    return [axis for axis, is_spatial in enumerate(spatial) if is_spatial][:3]


def _grid(header: _Header, spatial: list[int], source: str) -> Grid:
    shape = [int(header["sizes"][axis]) for axis in spatial]
    if "space directions" in header:
        grid = _grid_in_space(header, spatial, shape, source)
    else:
        grid = _grid_of_axes(header, spatial, shape, source)
    return grid or replace(unplaced_grid(shape, (1, 1, 1), source), unit="px")


def _mm_per_unit(units: list[str]) -> Floats:
    """A length without a unit is in millimetres. NaN stands for a unit that is no known length."""
    return np.array([mm_per(unit or "mm") for unit in units], float)


def _grid_of_axes(header: _Header, spatial: list[int], shape: list[int], source: str) -> Grid | None:
    """From the fields that describe each axis by itself. As in ITK, the axes are LPS and samples are cells."""

    def per_axis(name: str, default: object) -> list[Any]:
        values = header.get(name, header.get(name.replace(" ", "")))
        return [default if values is None else values[axis] for axis in spatial]

    scales = _mm_per_unit(per_axis("units", ""))
    steps, lows, highs = (scales * per_axis(name, np.nan) for name in ("spacings", "axis mins", "axis maxs"))
    are_cells = np.array(per_axis("centers" if "centers" in header else "centerings", "cell")) != "node"
    steps = np.where(np.isnan(steps), (highs - lows) / np.add(shape, are_cells - 1), steps)
    if np.isnan(steps).any():
        return None
    if np.isnan(lows).all() and min(steps) > 0:
        return unplaced_grid(shape, steps.tolist(), source)
    affine = np.diag([*(*steps, 0)[:3], 1.0])
    affine[: len(shape), 3] = np.nan_to_num(lows + are_cells * steps / 2)
    return file_grid(shape, LPS_TO_RAS @ affine, source)


def _grid_in_space(header: _Header, spatial: list[int], shape: list[int], source: str) -> Grid | None:
    scales = _mm_per_unit([*header.get("space units", ()), "", "", ""][:3])
    if np.isnan(scales).any():
        return None
    affine = np.diag([0.0, 0.0, 0.0, 1.0])
    for column, axis in enumerate(spatial):
        affine[:3, column] = (*header["space directions"][axis], 0)[:3]
    affine[:3, 3] = (*header.get("space origin", ()), 0, 0, 0)[:3]
    # Early Slicer segmentations name no space, are RAS, and do not start at index 0.
    extent = header.get("Segmentation_Extent", "").split()
    if extent:
        affine[:, 3] = affine @ (*map(int, extent[::2]), 1)
    space = header.get("space", "ras" if extent else "").lower()
    initials = "".join(word[0] for word in space.split("-")) if "-" in space else space
    affine[:3] *= np.reshape(_TO_RAS.get(initials[:3], _LPS), (3, 1))
    affine[:3] *= scales[:, None]
    grid = file_grid(shape, affine, source)
    return grid if space or "space origin" in header else unplaced_grid(shape, grid.array_spacing, source)


def _dtype(header: _Header) -> np.dtype[Any]:
    name = header["type"].lower().replace(" ", "")
    order = ">" if header.get("endian") == "big" else "<"
    if name in ("float", "double"):
        return np.dtype(f"{order}{name[0]}")
    found = re.fullmatch(r"(u|unsigned|signed)?(?:int(8|16|32|64)(?:_t)?|(char|short|int|longlong)(?:int)?)", name)
    if not found:
        raise ValueError(f"its voxels have the unknown type {name!r}")
    kind = "u" if name.startswith("u") else "i"
    bits = int(found[2] or _BITS[found[3]])
    return np.dtype(f"{order}{kind}{bits // 8}")


def _pieces(
    raw: io.BufferedReader, header: _Header, path: Path, *, voxel_count: int, before: int, after: int
) -> Iterator[Piece]:
    """`before` and `after` count the layers on axes faster and slower than the spatial ones."""
    dtype, encoding = _dtype(header), header["encoding"].lower()
    for _ in range(header.get("line skip") or header.get("lineskip", 0)):
        if not raw.readline():
            break
    if encoding in _TEXT:
        layers = np.array(raw.read().split(), float).reshape(after, voxel_count, before)
        return enumerate(np.ascontiguousarray(layers.transpose(0, 2, 1)).reshape(-1, voxel_count))
    if encoding not in _PACKINGS:
        raise InputError(f"{path} has the encoding {encoding!r}. Save it as raw or gzip.")
    skip = header.get("byte skip") or header.get("byteskip", 0)
    if skip == -1 and encoding == "raw":  # the voxels are the last bytes
        raw.seek(-voxel_count * before * after * dtype.itemsize, io.SEEK_END)
        skip = 0
    stream = VoxelStream(raw, _PACKINGS[encoding], path)
    stream.read(skip)
    return stream.pieces(dtype, voxel_count, before * after, interleaved=before > 1)


def _segments(header: _Header, path: Path) -> tuple[Segment, ...]:
    """Segments share a layer and differ by value. Before Slicer 4.11 each had a layer to itself."""
    numbers = sorted({int(found[1]) for key in header if (found := re.fullmatch(r"Segment(\d+)_(?:ID|Name)", key))})
    segments = []
    for number in numbers:
        name, identifier, layer, value = (
            header.get(f"Segment{number}_{key}", "") for key in ("Name", "ID", "Layer", "LabelValue")
        )
        if value:
            segments.append(Segment(name or identifier, layer=int(layer or 0), value=int(value)))
        else:
            segments.append(Segment(name or identifier, layer=int(layer or number), value=None))
    if any("\ufffd" in segment.name for segment in segments):
        raise InputError(f"{path} has segment names that are not UTF-8. Save it again with Slicer 4.11 or newer.")
    return tuple(segments)
