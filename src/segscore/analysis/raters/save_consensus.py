"""The raters' consensus as arrays and as mask files."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from segscore.analysis.raters.scoring import RatedCase
from segscore.base.names import without_device
from segscore.base.outputs import Outputs
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask

CONSENSUS = "consensus"
_SUFFIXES = (".nii.gz", ".png", ".npy")


def dense(mask: Mask, grid: Grid) -> NDArray[np.bool_]:
    """With the axes of the first rater's array."""
    voxels = mask.to_dense(grid.box)
    return voxels.transpose(_axes(grid)).reshape(grid.array_shape)


def _axes(grid: Grid) -> list[int]:
    return [*grid.array_axes, *(axis for axis in range(3) if axis not in grid.array_axes)]


def consensus_files(folder: Path) -> list[str]:
    """The masks that a run folder holds, by their names within it."""
    paths = (path for suffix in _SUFFIXES for path in folder.glob(f"{CONSENSUS}/*/*{suffix}"))
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def save_consensus(outputs: Outputs, cases: Mapping[str, RatedCase]) -> None:
    """One folder per case, with one binary file per structure, as structures may overlap."""
    outputs.discard(consensus_files(outputs.folder))  # an earlier run's masks would pass for this one's
    for case, rated in cases.items():
        for structure, mask in rated.consensus.items():
            assert rated.grid
            name = re.sub(r'[\x00-\x1f<>:"/\\|?*%]|^\.', lambda found: f"%{ord(found[0]):02X}", structure)
            _save_mask(outputs, f"{CONSENSUS}/{case}/{without_device(name)}", mask, rated.grid)


def _save_mask(outputs: Outputs, name: str, mask: Mask, grid: Grid) -> None:
    """NIfTI where the raters' files had a position that it can hold, and otherwise a format that claims none."""
    voxels, has_affine = dense(mask, grid), grid.placed and not grid.is_uneven
    suffix = ".nii.gz" if has_affine else ".png" if voxels.ndim == 2 else ".npy"

    def write(path: Path) -> None:
        if has_affine:
            import nibabel
            from zlib_ng import gzip_ng

            image = nibabel.Nifti1Image(voxels.view(np.uint8), grid.affine[:, [*_axes(grid), 3]])
            image.header.set_xyzt_units("mm")
            with gzip_ng.open(path, "wb", compresslevel=2) as stream:  # type: ignore[no-untyped-call]
                image.to_stream(stream)
        elif voxels.ndim == 2:
            from PIL import Image

            Image.fromarray(voxels).save(path)
        else:
            np.save(path, voxels)

    outputs.write(f"{name}{suffix}", write)
