"""The voxels of arrays and tensors. PyTorch is never imported here.

What lies in the host's memory is read in place by our kernels. A tensor on another device is reduced there by its own
operations, so that little has to cross.
"""

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segscore.base.threads import map_in_threads
from segscore.base.types import Ints
from segscore.kernels.highest_channel import highest_channels

Voxels = Any  # a NumPy array, or a plain tensor
DEVICE_PIECE_VOXELS = 1 << 26  # bounds what a comparison takes of the device's memory


class Highest(NamedTuple):
    """The argmax of several cases' scores."""

    winners: Voxels  # (case, voxel), where the scores lie
    samples: NDArray[Any]  # (case, channel, sampled voxel)
    are_finite: bool
    is_one_hot: list[bool]  # by case


def is_tensor(given: object) -> bool:
    """Whether it is PyTorch's."""
    return isinstance(given, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_on_device(voxels: Voxels) -> bool:
    """And can be reduced there: PyTorch has few operations for unsigned types of more than one byte."""
    if not is_tensor(voxels) or voxels.device.type == "cpu":
        return False
    return bool(voxels.is_signed() or voxels.element_size() == 1)


def plain_voxels(given: Any) -> Voxels:
    """A tensor's voxels without a copy, and without the gradient and the metadata that slow every operation."""
    if not is_tensor(given):
        return given
    tensor = (given.as_tensor() if hasattr(given, "as_tensor") else given).detach()
    is_half = tensor.is_floating_point() and tensor.element_size() < 4  # NumPy lacks these, or is slow with them
    return tensor if is_on_device(tensor) or is_half else tensor.cpu().numpy()


def on_host(voxels: Voxels) -> NDArray[Any]:
    """Also of other libraries' tensors that behave like PyTorch's."""
    if hasattr(voxels, "detach"):
        voxels = voxels.detach().cpu()
        voxels = (voxels.float() if "bfloat" in str(voxels.dtype) or "float8" in str(voxels.dtype) else voxels).numpy()
    return np.asarray(voxels)


def is_cheap_to_flatten(voxels: Voxels, first_axis: int) -> bool:
    """Whether the axes from this one on lie in memory in their own order. A device reorders them quickly."""
    strides = voxels.stride() if is_tensor(voxels) else voxels.strides
    steps = [abs(strides[axis]) for axis in range(first_axis, voxels.ndim) if voxels.shape[axis] > 1]
    return steps == sorted(steps, reverse=True) or is_on_device(voxels)


def with_axis_moved(voxels: Voxels, source: int, destination: int) -> Voxels:
    return (sys.modules["torch"] if is_tensor(voxels) else np).moveaxis(voxels, source, destination)


def stretches_on_device(tensor: Any) -> Iterator[tuple[Ints, NDArray[Any], int]]:
    """For each piece of the flattened tensor: where its stretches start, their values, and its length."""
    for piece in tensor.reshape(-1).split(DEVICE_PIECE_VOXELS):
        is_start = piece.new_ones(len(piece), dtype=bool)
        is_start[1:] = piece[1:] != piece[:-1]
        starts = is_start.nonzero()[:, 0]
        yield on_host(starts), on_host(piece[starts]), len(piece)


def highest_of(scores: Voxels, stride: int, jobs: int) -> Highest:
    """`scores` are (case, channel, voxel). The sample has every `stride`-th voxel."""
    if is_on_device(scores):
        return _highest_on_device(scores, stride)
    case_count, channel_count, voxel_count = scores.shape
    winners = np.empty((case_count, voxel_count), np.min_scalar_type(channel_count))
    float_type = np.float64 if scores.dtype.itemsize > 4 else np.float32
    samples = np.empty((case_count, channel_count, -(-voxel_count // stride)), float_type)

    def of_case(case: int) -> tuple[bool, bool]:
        given = on_host(scores[case].float()) if is_tensor(scores) else scores[case]
        own = given.astype(float_type, copy=False).view()
        own.flags.writeable = False  # one compiled version serves writable and read-only input
        return highest_channels(own, winners[case], samples[case], stride)

    is_finite, is_one_hot = zip(*map_in_threads(of_case, range(case_count), jobs), strict=True)
    return Highest(winners, samples, all(is_finite), list(is_one_hot))


def _highest_on_device(scores: Any, stride: int) -> Highest:
    highest, winners = scores.max(1)
    lowest = scores.min()
    is_one_hot = ((highest == 1) & (scores.sum(1) == 1)).all(1) & (lowest >= 0)
    are_finite = bool(highest.isfinite().all() & lowest.isfinite())
    return Highest(winners, on_host(scores[:, :, ::stride]), are_finite, is_one_hot.tolist())
