"""The voxels of an array in any memory order, and which of its axes holds channels."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from segscore.base.errors import InputError
from segscore.base.types import Floats
from segscore.masks.grid import Grid
from segscore.masks.stretches import pieces_of
from segscore.protocol.reading import SourceReading
from segscore.readers.stored import Piece, Stored

_IF_LOGITS = " For a model's logits, pass `--activation softmax`."
_IF_SWAPPED = " If these are a model's outputs, swap the two arguments: the reference comes first."


def stored_array(voxels: NDArray[Any], source: str, affine: Floats | None, reading: SourceReading | None) -> Stored:
    """`affine` maps the spatial indices to RAS, where that is known. A scan has no `reading`."""
    has_channels = bool(reading and reading.one_hot)
    if reading and has_channels and reading.channel_axis is not None and voxels.ndim > 2:
        layers = _with_channels_first(voxels, reading.channel_axis, source)
    else:
        voxels = _without_outer_axes(voxels, most_axes=4 if has_channels else 3)
        layers = voxels if has_channels and voxels.ndim > 2 else voxels[None]
    if layers.ndim not in (3, 4) or not voxels.size:
        axes = "two or three axes beside its channels" if has_channels else "two or three axes"
        advice = f" If one axis holds channels, pass {reading.channel_options()}." if reading else ""
        if reading and voxels.dtype.kind == "f":
            advice += _IF_SWAPPED if reading.name == "reference" else _IF_LOGITS
        raise InputError(
            f"{source} has shape {voxels.shape}, but a label map has {axes}. "
            f"If its first axis holds cases, pass batched=True to evaluate.{'' if has_channels else advice}"
        )
    stored = stored_layers(layers, source, affine)
    if has_channels:
        stored.array_shape = voxels.shape
    return stored


def _without_outer_axes(voxels: NDArray[Any], most_axes: int) -> NDArray[Any]:
    while voxels.ndim > most_axes and 1 in (voxels.shape[0], voxels.shape[-1]):
        voxels = voxels[0] if voxels.shape[0] == 1 else voxels[..., 0]
    return voxels


def _with_channels_first(voxels: NDArray[Any], axis: int, source: str) -> NDArray[Any]:
    if not -voxels.ndim <= axis < voxels.ndim:
        raise InputError(f"{source} has shape {voxels.shape}, and so no axis {axis}. Correct `--channel-axis=`.")
    layers = np.moveaxis(voxels, axis, 0)
    return layers[:, 0] if layers.ndim > 3 and layers.shape[1] == 1 else layers


def stored_layers(layers: NDArray[Any], source: str, affine: Floats | None) -> Stored:
    """An array with its channels or time points on the first axis."""
    shape, strides = layers.shape[1:], layers.strides[1:]
    if layers.flags.c_contiguous:
        memory_order = tuple(range(len(shape)))
    else:
        memory_order = tuple(sorted(range(len(shape)), key=lambda axis: -abs(strides[axis])))
    if affine is None:
        grid = _bare_grid(shape, memory_order, source)
    else:
        grid = Grid.from_array_order(shape, affine, memory_order, source)
    return Stored(source, grid, _pieces(layers, memory_order), len(layers))


def _bare_grid(shape: tuple[int, ...], memory_order: tuple[int, ...], source: str) -> Grid:
    try:
        return _shared_bare_grid(shape, memory_order, "")
    except InputError:  # again, for a message that names the source
        return Grid.bare(shape, memory_order, source)


# Remembered, because a training loop or a folder of pictures gives the same shape thousands of times.
_shared_bare_grid = lru_cache(maxsize=64)(Grid.bare)


def _pieces(layers: NDArray[Any], memory_order: tuple[int, ...]) -> Iterator[Piece]:
    for layer in range(len(layers)):
        for piece in pieces_of(layers[layer].transpose(memory_order)):
            yield layer, piece


def with_declared_channels(stored: Stored, reading: SourceReading) -> Stored:
    """For a header that calls its channels slices or time points. The other axes take its geometry in their order."""
    grid, axis = stored.grid, reading.channel_axis
    if axis is None or not reading.one_hot or stored.array_shape or stored.segments:
        return stored
    if stored.layer_count > 1 and (not stored.layers_are_frames or axis in (-1, len(grid.array_axes))):
        return stored
    layers: list[list[NDArray[Any]]] = [[] for _ in range(stored.layer_count)]
    for layer, piece in stored.pieces:
        layers[layer].append(piece.copy())
    flat = [other for other in range(3) if other not in grid.array_axes]
    voxels = np.concatenate([piece for own in layers for piece in own]).reshape(-1, *grid.shape)
    voxels = voxels.transpose(*np.add([*flat, *grid.array_axes], 1), 0).reshape(*grid.array_shape, -1)
    affine = grid.affine[:, [*grid.array_axes, *flat, 3]] if grid.unit == "mm" else None
    found = stored_array(voxels if stored.layer_count > 1 else voxels[..., 0], stored.source, affine, reading)
    return replace(
        stored,
        grid=replace(found.grid, placed=grid.placed),
        pieces=found.pieces,
        layer_count=found.layer_count,
        layers_are_frames=False,
    )
