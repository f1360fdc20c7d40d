"""Tensors and image objects. Their libraries are recognised by behaviour and never imported.

Python also takes NumPy arrays, PyTorch tensors, and images of nibabel, SimpleITK and ITK. Images bring their geometry.
So do MONAI's tensors, each case of a batch its own, unless the affine is the identity, cropped or not. For anything
else, `spacing` is in the array's own axis order, or one number for all axes.

Extra axes are never guessed, unless they have length one. `batched=True` says that the first axis counts cases, and
`one_hot` says which masks have channels.
"""

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from segscore.base.errors import InputError
from segscore.base.types import Floats
from segscore.masks.grid import LPS_TO_RAS
from segscore.protocol.reading import SourceReading
from segscore.readers.arrays import stored_array, stored_layers
from segscore.readers.nifti import label_table, with_voxel_sizes
from segscore.readers.stored import Stored
from segscore.readers.stream import parsing
from segscore.readers.tensor_geometry import affine_count, tensor_affine
from segscore.readers.tensors import Voxels, is_tensor, on_host, plain_voxels
from segscore.readers.units import mm_per


class BatchEntry(NamedTuple):
    """One case of an array or a tensor, with its geometry."""

    voxels: Voxels
    affine: Floats | None


def without_wrapping(batch: object) -> object:
    """A tensor that has no geometry, as what is quickest to take cases from."""
    return batch if hasattr(batch, "affine") else plain_voxels(batch)


def batch_entry(batch: Any, index: int) -> object:
    if not (count := affine_count(batch)):
        return batch[index]
    if count == len(batch):
        return BatchEntry(plain_voxels(batch)[index], tensor_affine(batch, index, f"Case {index} of the batch"))
    if count == 1 and "original_affine" in getattr(batch, "meta", {}):
        raise InputError(
            f"The batch has the affine of one file for {len(batch)} cases, as torch.stack and torch.cat leave it. "
            "Pass the cases as a list, or collate them with MONAI's DataLoader."
        )
    advice = f"for {len(batch)} cases. Give each case its own, or take .as_tensor() and give `--spacing=`."
    return BatchEntry(plain_voxels(batch)[index], _only_affine(batch, "The batch", advice))


def has_tensor_geometry(given: object) -> bool:
    """A model's output has the axis order of the tensor that it was computed from, which a picture need not have."""
    return given.affine is not None if isinstance(given, BatchEntry) else is_tensor(given) and hasattr(given, "affine")


def entry_of(tensor: Any, source: str) -> BatchEntry:
    """An array or a tensor that is one case."""
    if isinstance(tensor, BatchEntry):
        return tensor
    return BatchEntry(
        plain_voxels(tensor), _only_affine(tensor, source, "one for each of its cases. Pass batched=True.")
    )


def _only_affine(tensor: Any, source: str, advice: str) -> Floats | None:
    affines = [tensor_affine(tensor, case, source) for case in range(affine_count(tensor))]
    if any(not np.array_equal(np.asarray(affine), np.asarray(affines[0])) for affine in affines[1:]):
        raise InputError(f"{source} has {len(affines)} affines, {advice}")
    return affines[0] if affines else None


def stored_object(image: Any, source: str, reading: SourceReading | None = None) -> Stored:
    if type(image) is np.ndarray:
        return stored_array(image, source, None, reading)
    if hasattr(image, "GetLargestPossibleRegion"):
        return _from_itk(image, source)
    if hasattr(image, "GetDirection"):
        return _from_simpleitk(image, source)
    if hasattr(image, "dataobj"):
        return _from_nibabel(image, source)
    if image is None or isinstance(image, int | float | Mapping):
        given = "a dictionary" if isinstance(image, Mapping) else image
        raise InputError(f"{source} is {given}. Give a path, an array, a tensor or an image.")
    tensor, affine = entry_of(image, source)
    try:
        voxels = on_host(tensor)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{source} is not an array of numbers with one shape. For a list of cases, pass batched=True."
        ) from error
    if affine is not None and voxels.ndim == 3 and len(voxels) == 1:
        return stored_layers(voxels, source, affine)  # MONAI's one channel before two axes, and not one slice
    return stored_array(voxels, source, affine, reading)


def _with_layers_last(voxels: NDArray[Any], source: str, affine: Floats | None, spatial_axes: int) -> Stored:
    layers = np.moveaxis(voxels.reshape(*voxels.shape[:spatial_axes], -1), -1, 0)
    if layers.ndim < 3 or not layers.size:
        raise InputError(f"{source} has shape {voxels.shape}, but an image has two or three axes.")
    return stored_layers(layers, source, affine)


def _from_nibabel(image: Any, source: str) -> Stored:
    header, proxy, affine = image.header, image.dataobj, image.affine
    with parsing(source):
        if affine is not None and hasattr(header, "get_xyzt_units"):
            scale = mm_per(header.get_xyzt_units()[0]) or 1.0
            affine = np.diag([scale, scale, scale, 1]) @ with_voxel_sizes(affine, header["pixdim"][1:4].tolist())
        is_stored = hasattr(proxy, "slope")  # the step of a header's scaling says how far labels may drift
        voxels = np.asarray(proxy.get_unscaled() if is_stored else proxy)
        stored = _with_layers_last(voxels, source, affine, spatial_axes=3)
        stored.layers_are_frames = voxels.shape[3:4] == (stored.layer_count,)
        stored.label_names = label_table(extension.content for extension in getattr(header, "extensions", ()))
    if is_stored:
        stored.scaling = float(proxy.slope), float(proxy.inter)
        if hasattr(header, "get_sform") and not (header["sform_code"] or header["qform_code"]):
            stored.grid, stored.position_lost = replace(stored.grid, placed=False), True
    return stored


def _from_simpleitk(image: Any, source: str) -> Stored:
    voxels = sys.modules["SimpleITK"].GetArrayViewFromImage(image)
    return _from_itk_parts(voxels, image.GetDirection(), image.GetSpacing(), image.GetOrigin(), source)


def _from_itk(image: Any, source: str) -> Stored:
    itk = sys.modules["itk"]
    first_voxel = image.TransformIndexToPhysicalPoint(image.GetBufferedRegion().GetIndex())
    directions = itk.array_from_matrix(image.GetDirection())
    return _from_itk_parts(itk.array_view_from_image(image), directions, image.GetSpacing(), first_voxel, source)


def _from_itk_parts(view: Any, directions: Any, spacing: Any, origin: Any, source: str) -> Stored:
    """ITK's arrays have their axes reversed, with any channels last."""
    rank = len(spacing)
    used = min(rank, 3)
    affine = np.eye(4)
    affine[:used, :used] = (np.reshape(directions, (rank, rank)) * tuple(spacing))[:used, :used]
    affine[:used, 3] = tuple(origin)[:used]
    voxels = np.asarray(view).T
    has_channels = voxels.ndim > rank
    stored = _with_layers_last(
        np.moveaxis(voxels, 0, -1) if has_channels else voxels, source, LPS_TO_RAS @ affine, used
    )
    stored.layers_are_frames = not has_channels
    return stored
