"""TIFF, with the axes and spacing that ImageJ, OME or nnU-Net give it.

The spacing is that in nnU-Net's JSON file of the same name, or else that of ImageJ or OME. Pages are slices, unless
ImageJ or OME calls them channels or time points. A TIFF that shows 0 as white is read by its stored values.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from segscore.base.errors import InputError
from segscore.base.limits import MAX_VOXELS
from segscore.protocol.reading import SourceReading
from segscore.protocol.section import Positive
from segscore.readers.arrays import stored_array, stored_layers
from segscore.readers.colours import from_colours, from_greys
from segscore.readers.stored import Stored
from segscore.readers.stream import damaged
from segscore.readers.units import mm_per

if TYPE_CHECKING:
    from tifffile import TiffFile

MOST_COMPOSITE_CHANNELS = 7  # that ImageJ shows. tifffile calls the slices of a stack channels unless told otherwise.
TIFFFILE_AS_IMAGEJ = "1.11a"  # the version that it claims
UNCOMPRESSED, JPEG_COMPRESSIONS = 1, (6, 7)
MAX_TIFF_RATIO = 50_000  # more than any of its compressions reaches on an empty mask


class _Sidecar(msgspec.Struct):
    spacing: list[Positive] = []


def list_files(path: Path) -> list[Path]:
    """nnU-Net keeps a TIFF's spacing in a JSON file of the same name."""
    sidecar = path.with_suffix(".json")
    return [path, sidecar] if sidecar.is_file() else [path]


@contextmanager
def open_voxels(path: Path, reading: SourceReading | None) -> Iterator[Stored]:
    from tifffile import TiffFile

    with TiffFile(path) as tiff:
        voxels, axes = _voxels_and_axes(tiff, path)
        stored = _stored(voxels, _meant_axes(axes, voxels.shape, tiff, path, reading), str(path), reading)
        stored.is_lossy = tiff.pages.first.compression in JPEG_COMPRESSIONS
        spacing = _sidecar_spacing(path, stored) or _header_spacing(tiff)[-len(stored.grid.array_axes) :]
    if len(spacing) == len(stored.grid.array_axes):
        stored.grid = stored.grid.with_spacing(spacing)
    yield stored


def _voxels_and_axes(tiff: "TiffFile", path: Path) -> tuple[NDArray[Any], str]:
    """Pages that were appended one by one are each a series to tifffile."""
    if not tiff.series:
        raise damaged(path, "it holds no image")
    first, *others = tiff.series
    if any(tiff.is_ome or (other.shape, other.dtype) != (first.shape, first.dtype) for other in others):
        raise InputError(f"{path} has several images, or pages of different sizes or types. Save only the mask.")
    if prod(first.shape) * len(tiff.series) > MAX_VOXELS:
        raise InputError(f"{path} claims more than {MAX_VOXELS:,} voxels, which is the limit. Crop it.")
    promised = first.size * first.keyframe.bitspersample // 8
    if promised > tiff.filehandle.size * (1 if first.keyframe.compression == UNCOMPRESSED else MAX_TIFF_RATIO):
        raise damaged(path, f"its header promises {promised:,} bytes of voxels, more than the file holds")
    _refuse_lost_pages(tiff, path)
    voxels, axes = first.asarray(), first.axes
    if others:
        voxels, axes = np.stack([voxels, *(other.asarray() for other in others)]), f"Q{axes}"
    kept = [axis for axis, length in enumerate(voxels.shape) if length > 1 or axes[axis] in "YX"]
    return voxels.reshape([voxels.shape[axis] for axis in kept]), "".join(axes[axis] for axis in kept)


def _refuse_lost_pages(tiff: "TiffFile", path: Path) -> None:
    """tifffile reads what is left of a truncated file."""
    handle = tiff.filehandle
    handle.seek(tiff.pages.next_page_offset or 0)
    has_last_page = handle.read(tiff.tiff.offsetsize) == bytes(tiff.tiff.offsetsize)
    promised = (tiff.imagej_metadata or {}).get("images", 1) * tiff.pages.first.size
    if not has_last_page or prod(tiff.series[0].shape) < promised:
        raise damaged(path, "it ends before its last page")


def _meant_axes(axes: str, shape: tuple[int, ...], tiff: "TiffFile", path: Path, reading: SourceReading | None) -> str:
    """tifffile's letters, where Q is an axis of which the file says nothing."""
    if tiff.is_shaped and (axes.startswith("S") or tiff.pages.first.dtype != np.uint8):
        return axes.replace("S", "Q")  # tifffile took an axis of length 3 or 4 for colours
    if axes != "CYX" or (reading and reading.one_hot):
        return axes
    has_slices = shape[0] > MOST_COMPOSITE_CHANNELS or "spacing" in (tiff.imagej_metadata or {})
    if reading is None or reading.one_hot is False or has_slices:
        return "ZYX"
    raise InputError(
        f"{path} calls its {shape[0]} planes channels. If each is one label, pass {reading.channel_options()}. "
        "If they are slices, pass `--one-hot none`."
    )


def _stored(voxels: NDArray[Any], axes: str, source: str, reading: SourceReading | None) -> Stored:
    layered = [axis for axis in axes if axis in "CT"]
    if len(layered) + ("S" in axes) > 1:
        raise InputError(f"{source} has more than one of channels, colours and time points. Save it with one.")
    if layered:
        stored = stored_layers(np.moveaxis(voxels, axes.index(layered[0]), 0), source, None)
        return replace(stored, layers_are_frames=layered == ["T"])
    if "S" in axes and not (reading and reading.one_hot and reading.channel_axis is not None):
        bands = list(np.moveaxis(voxels, axes.index("S"), 0))
        if reading is None:
            return stored_array(np.mean(bands[:3], axis=0), source, None, None)
        if voxels.dtype != np.uint8:
            return stored_layers(np.array(bands), source, None)
        return from_colours(bands if len(bands) > 2 else [bands[0], bands[0], *bands], source, reading)
    if reading and not reading.one_hot and voxels.ndim < 4:
        return from_greys(voxels, source, reading)
    return stored_array(voxels, source, None, reading)


def _sidecar_spacing(path: Path, stored: Stored) -> list[float]:
    for sidecar in list_files(path)[1:]:
        try:
            spacing = msgspec.json.decode(sidecar.read_text("utf-8-sig"), type=_Sidecar).spacing
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InputError(f'{sidecar} cannot be read. Write it like {{"spacing": [5, 1, 1]}}.') from error
        axis_count = len(stored.grid.array_axes)
        if spacing and len(spacing) not in (axis_count, 3):
            raise InputError(f"{sidecar} has {len(spacing)} spacings, but {path.name} has {axis_count} axes.")
        return spacing[-axis_count:]
    return []


def _header_spacing(tiff: "TiffFile") -> list[float]:
    """In millimetres along Z, Y and X, or along the last two. A plain TIFF's resolution is for printing."""
    sizes: list[tuple[float, str]] = []
    if tiff.is_ome:
        from xml.etree import ElementTree

        pixels = next(ElementTree.fromstring(tiff.ome_metadata or "").iterfind(".//{*}Pixels")).attrib
        sizes = [(float(pixels.get(f"PhysicalSize{a}", 0)), pixels.get(f"PhysicalSize{a}Unit", "um")) for a in "ZYX"]
    elif imagej := tiff.imagej_metadata:
        per_x, per_y = tiff.pages.first.resolution
        # ImageJ leaves out a spacing of 1, and tifffile one that it was not told.
        usual_spacing = 0.0 if imagej.get("ImageJ") == TIFFFILE_AS_IMAGEJ else 1.0
        lengths = imagej.get("spacing", usual_spacing), 1 / per_y, 1 / per_x
        units = (str(imagej.get(key, imagej.get("unit", ""))) for key in ("zunit", "yunit", "unit"))
        sizes = list(zip(lengths, units, strict=True))
    spacing = [abs(length) * (mm_per(unit) or 0) for length, unit in sizes]
    return [size for size in spacing if size] if all(spacing[1:]) else []
