"""NIfTI-1 and NIfTI-2."""

from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from nibabel.nifti1 import Nifti1Header
from nibabel.nifti2 import Nifti2Header
from nibabel.spatialimages import HeaderDataError

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.masks.grid import Grid
from segscore.masks.segmentation import Segmentation
from segscore.readers.options import Reading
from segscore.readers.stream import damaged, opened, voxel_pieces
from segscore.readers.voxels import segmentation_from_voxels

MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # metres and microns; anything else is millimetres


def read_nifti(path: Path, reading: Reading) -> Segmentation:
    with opened(path) as stream:
        header = _read_header(stream, path)
        try:
            grid, findings = header_grid(header, str(path))
            dtype, (slope, intercept) = header.get_data_dtype(), header.get_slope_inter()
        except (HeaderDataError, KeyError) as error:
            raise damaged(path, f"its header is not valid ({error})") from error
        stream.seek(max(header.get_data_offset(), header.single_vox_offset))
        pieces = voxel_pieces(stream, dtype, prod(grid.shape), path)
        scaling = slope or 1.0, intercept or 0.0
        return segmentation_from_voxels(pieces, grid, str(path), reading, scaling).noting(*findings)


def _read_header(stream: IO[bytes], path: Path) -> Any:
    block = stream.read(Nifti2Header.sizeof_hdr)
    for kind in (Nifti1Header, Nifti2Header):
        if kind.may_contain_header(block):
            return kind(block[: kind.sizeof_hdr], check=False)
    raise damaged(path, "it does not start with a NIfTI header")


def header_grid(header: Any, source: str) -> tuple[Grid, list[Finding]]:
    """The grid that a NIfTI header describes. The sform wins over the qform."""
    shape = header.get_data_shape()
    if len(shape) < 2 or prod(shape[3:]) != 1:
        raise InputError(
            f"{source} has shape {' × '.join(map(str, shape))}, but a label map has two or three axes. "
            "Save one time point, or take the argmax over its channels."
        )
    affine = np.diag([*[MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0)] * 3, 1]) @ header.get_best_affine()
    return Grid.from_array_order(shape[:3], affine, range(len(shape[:3]))[::-1], source), []
