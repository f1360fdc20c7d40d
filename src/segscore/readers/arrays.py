"""Arrays, tensors and image objects. Their libraries are recognised by behaviour and never imported."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segscore.base.errors import InputError
from segscore.base.types import Floats
from segscore.masks.grid import LPS_TO_RAS, Grid
from segscore.masks.scan import pieces_of
from segscore.masks.segmentation import Segmentation
from segscore.readers.options import Reading
from segscore.readers.voxels import segmentation_from_voxels


def read_object(image: Any, source: str, reading: Reading) -> Segmentation:
    if hasattr(image, "GetDirection"):
        return _read_simpleitk(image, source, reading)
    if hasattr(image, "dataobj"):
        return read_array(np.asanyarray(image.dataobj), source, reading, image.affine)
    if hasattr(image, "detach"):
        tensor = image.detach().cpu()
        image = (tensor.float() if "bfloat" in str(tensor.dtype) else tensor).numpy()
    return read_array(np.asarray(image), source, reading)


def read_array(voxels: NDArray[Any], source: str, reading: Reading, affine: Floats | None = None) -> Segmentation:
    """An array in any memory order. `affine` maps its own indices to RAS, where that is known."""
    while voxels.ndim > 3 and 1 in (voxels.shape[0], voxels.shape[-1]):
        voxels = voxels[0] if affine is None and voxels.shape[0] == 1 else voxels[..., 0]
    if voxels.ndim not in (2, 3) or not voxels.size:
        raise InputError(
            f"{source} has shape {voxels.shape}, but a label map has two or three axes. "
            "Give one case at a time, with the argmax taken over any channels."
        )
    memory_order = sorted(range(voxels.ndim), key=lambda axis: -abs(voxels.strides[axis]))
    if affine is None:
        grid = Grid.bare(voxels.shape, memory_order, source)
    else:
        grid = Grid.from_array_order(voxels.shape, affine, memory_order, source)
    return segmentation_from_voxels(pieces_of(voxels.transpose(memory_order)), grid, source, reading)


def _read_simpleitk(image: Any, source: str, reading: Reading) -> Segmentation:
    import sys

    ndim = image.GetDimension()
    if ndim > 3 or image.GetNumberOfComponentsPerPixel() > 1:
        raise InputError(f"{source} has several values per voxel. Give one 2D or 3D label map.")
    affine = np.eye(4)
    affine[:ndim, :ndim] = np.reshape(image.GetDirection(), (ndim, ndim)) * image.GetSpacing()
    affine[:ndim, 3] = image.GetOrigin()
    return read_array(sys.modules["SimpleITK"].GetArrayViewFromImage(image).T, source, reading, LPS_TO_RAS @ affine)


def with_given_spacing(segmentation: Segmentation, spacing: tuple[float, ...]) -> Segmentation:
    """Apply the user's spacing to an input that has none, or only the 1 mm of a lost header."""
    grid = segmentation.grid
    if not spacing:
        return segmentation
    axes = [axis for axis in grid.array_axes if len(spacing) == len(grid.array_axes) or grid.shape[axis] > 1]
    if len(spacing) != len(axes):
        raise InputError(
            f"{segmentation.source} has {len(axes)} axes, but the spacing has {len(spacing)} values. "
            "Give one per axis, in the array's own order."
        )
    given = dict(zip(axes, spacing, strict=True))
    sizes = [given.get(axis, grid.spacing[axis]) for axis in grid.array_axes]
    if grid.unit == "px" or np.allclose(grid.array_spacing, 1):
        return replace(segmentation, grid=grid.with_spacing(sizes))
    if not np.allclose(grid.array_spacing, sizes, rtol=1e-3):
        raise InputError(
            f"The spacing given, {' × '.join(f'{size:g}' for size in spacing)} mm, contradicts the header of "
            f"{segmentation.source} ({grid}). Leave out --spacing, or repair the header."
        )
    return segmentation
