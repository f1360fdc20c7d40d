"""FreeSurfer's MGH and MGZ.

The geometry is the header's.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path

import numpy as np

from segscore.protocol.reading import SourceReading
from segscore.readers.stored import Stored, file_grid, unplaced_grid
from segscore.readers.stream import VoxelStream, damaged

PLACED_FLAG = slice(28, 30)


@contextmanager
def open_voxels(path: Path, reading: SourceReading | None) -> Iterator[Stored]:
    from nibabel.freesurfer.mghformat import DATA_OFFSET, MGHHeader

    with path.open("rb") as raw:
        stream = VoxelStream.sniffed(raw, path)
        block = stream.read(DATA_OFFSET)
        if (block[0], block[3]) != (0, 1):  # the version. Between them, FreeSurfer notes what the values are.
            raise damaged(path, "it does not start with an MGH header")
        header = MGHHeader(block, check=False)
        *shape, layer_count = header["dims"].tolist()
        if any(block[PLACED_FLAG]):
            # In float64: nibabel's own affine is rounded to float32.
            affine = np.eye(4)
            affine[:3, :3] = header["Mdc"].T.astype(float) * header["delta"]
            affine[:3, 3] = header["Pxyz_c"] - affine[:3, :3] @ shape / 2
            grid = file_grid(shape, affine, str(path))
        else:
            grid = unplaced_grid(shape, header["delta"].tolist(), str(path))
        pieces = stream.pieces(header.get_data_dtype(), prod(grid.shape), layer_count)
        yield Stored(str(path), grid, pieces, layer_count, position_lost=not grid.placed, layers_are_frames=True)
