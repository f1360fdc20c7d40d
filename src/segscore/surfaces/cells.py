"""The cells that a mask's surface passes through, which surfels and meshes are both made of."""

from typing import NamedTuple

import numpy as np

from segscore.base.errors import InputError
from segscore.base.types import Floats, Ints
from segscore.kernels.cells import Codes, mixed_cells
from segscore.kernels.keys import SLICE
from segscore.masks.mask import Mask
from segscore.surfaces.polygons import CORNERS

# Enough for nearly every mask. One that needs more is scanned again.
CELLS_PER_RUN = 24
MAX_CELLS = 50_000_000  # a mesh takes about 200 bytes for each
ALL_VOXELS = 255  # as the code of a cell
# A corner outvotes all that lie farther away.
_VOTES = 4 ** (3 - np.abs(CORNERS[:, None] - CORNERS).sum(axis=2))


class Cells(NamedTuple):
    keys: Ints
    codes: Codes
    known: Codes | None = None  # a bit for each voxel that is; None where all are

    @property
    def known_shares(self) -> Floats | None:
        return None if self.known is None else np.bitwise_count(self.known) / 8


def surface_cells(mask: Mask, ndim: int, unknown: Mask | None = None, most: int = MAX_CELLS) -> Cells:
    """The cells with voxels both inside and outside.

    An unknown voxel follows the nearest known ones of its cell, so the surface runs straight up to the
    unknown and does not close there.
    """
    if not unknown:
        return _mixed(mask, ndim, most)
    keys, codes, _ = _mixed(mask - unknown, ndim, most)
    beside = _mixed(unknown, ndim, most)
    _, touched, found = np.intersect1d(keys, beside.keys, assume_unique=True, return_indices=True)
    inside, known = (
        np.unpackbits(bits[:, None], axis=1, bitorder="little").astype(np.int8)
        for bits in (codes[touched], ~beside.codes[found])
    )
    codes[touched] = np.packbits((2 * inside - known) @ _VOTES >= 0, axis=1, bitorder="little")[:, 0]
    known_codes = np.full(len(keys), ALL_VOXELS, np.uint8)
    known_codes[touched] = ~beside.codes[found]
    kept = codes != ALL_VOXELS
    return Cells(keys[kept], codes[kept], known_codes[kept])


def _mixed(mask: Mask, ndim: int, most: int) -> Cells:
    edges = mask.runs.ravel()
    slice_step = SLICE if ndim == 3 else 0
    keys, codes, count = mixed_cells(edges, slice_step, min(CELLS_PER_RUN * len(mask.runs), most))
    if count > most:
        raise InputError(
            f"A mask has {count:,} surface cells, and this convention is limited to {most:,}. "
            "If it is noise, check its file and threshold; otherwise use `--convention voxel`."
        )
    if count > len(keys):
        keys, codes, _ = mixed_cells(edges, slice_step, count)
    return Cells(keys.copy(), codes.copy())  # without the room that was left over
