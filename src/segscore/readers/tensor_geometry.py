"""The affines of MONAI's MetaTensors and TorchIO's images."""

from itertools import permutations
from typing import Any

import numpy as np

from segscore.base.errors import InputError
from segscore.base.types import Floats
from segscore.masks.grid import LPS_TO_RAS

_IDENTITY = np.eye(4)


def affine_count(tensor: Any) -> int:
    """A batch may have one for each of its cases."""
    affines = getattr(tensor, "affine", None)
    if affines is None:
        return 0
    return len(affines) if len(np.shape(affines)) > 2 else 1


def tensor_affine(tensor: Any, case: int, source: str) -> Floats | None:
    """To RAS. These libraries hold the identity where they have no geometry."""
    affine, meta = _matrix(tensor.affine, case), getattr(tensor, "meta", {})
    original = _IDENTITY if meta.get("original_affine") is None else _matrix(meta["original_affine"], case)
    if np.array_equal(affine, _IDENTITY):
        return None
    # Cropping, padding or flipping the identity gives no voxel size.
    may_be_moved_identity = np.array_equal(original, _IDENTITY) and any(getattr(tensor, "applied_operations", ()))
    if may_be_moved_identity and np.allclose(np.linalg.norm(affine[:3, :3], axis=0), 1):
        return None
    if meta.get("spatial_shape") is not None and meta.get("original_affine") is not None:
        loaded_shapes = np.atleast_2d(_numbers(meta["spatial_shape"]))
        _refuse_permuted(tuple(tensor.shape), affine, loaded_shapes[case % len(loaded_shapes)], original, source)
    return LPS_TO_RAS @ affine if "LPS" in str(meta.get("space")) else affine


def _numbers(given: Any) -> Floats:
    return np.array(given.tolist() if hasattr(given, "tolist") else given, float)


def _matrix(affines: Any, case: int) -> Floats:
    """The case's own, or the one that all share, as 4 × 4."""
    if len(np.shape(affines)) > 2:
        affines = affines[case % len(affines)]
    matrix = _numbers(affines)
    if matrix.shape == (3, 3):
        return np.insert(np.insert(matrix, 2, 0, axis=0), 2, (0, 0, 1, 0), axis=1)
    return matrix


def _refuse_permuted(shape: tuple[int, ...], affine: Floats, loaded_shape: Floats, loaded: Floats, source: str) -> None:
    """`permute` keeps the affine. That shows where the image covers the box of its file only in another axis order."""
    axis_count = len(loaded_shape)
    if not 2 <= axis_count <= min(3, len(shape)):
        return
    file_box = _world_box(loaded, loaded_shape)
    slack = np.abs(affine[:3, :axis_count]).sum(1) + np.abs(loaded[:3, :axis_count]).sum(1) / 2
    orders = np.array(list(permutations(shape[-axis_count:])), float)  # the first is the order as it stands
    fits = (np.abs(_world_box(affine, orders) - file_box) <= slack).all((-2, -1))
    if fits.any() and not fits[0]:
        raise InputError(
            f"{source} has shape {shape}, but its affine is for the axes in another order, as after permute or "
            "transpose, which leave it as it was. Score it before that step, or take .as_tensor() and give "
            "`--spacing=` in the new order."
        )


def _world_box(affine: Floats, shapes: Floats) -> Floats:
    """(..., 2, 3): the lowest and the highest position in an image of each shape."""
    steps = affine[:3, : shapes.shape[-1]]
    centres, reaches = affine[:3, 3] + (shapes - 1) / 2 @ steps.T, shapes / 2 @ np.abs(steps).T
    return np.stack([centres - reaches, centres + reaches], axis=-2)
