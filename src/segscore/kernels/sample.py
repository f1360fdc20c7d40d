"""Reading a volume on another grid at the voxels of a mask."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segscore.base.types import Floats, Ints
from segscore.kernels.compile import inlined, kernel


@inlined
def _between(position: float, size: int) -> tuple[np.uint64, np.uint64, float]:
    """The voxels on either side of a position, and its share of the way. The outer half voxels are flat."""
    position = min(max(position, 0.0), size - 1.0)
    low = int(position)
    return np.uint64(low), np.uint64(min(low + 1, size - 1)), position - low


@inlined
def _blend(low: float, high: float, share: float) -> float:
    return np.float64(low) + (np.float64(high) - np.float64(low)) * share


@kernel
def sample_runs(values: NDArray[Any], starts: Floats, lengths: Ints, step: Floats, slack: float, out: Floats) -> int:
    """Trilinear values along runs, written to `out`. Returns how many: those beyond the volume, or NaN, are left out.

    `starts` are fractional indices into `values`, and `step` leads from one voxel of a run to the next.
    """
    slices, rows, columns = values.shape
    reach = 0.5 + slack
    count = 0
    for run in range(len(lengths)):
        for voxel in range(lengths[run]):
            z, y, x = (
                starts[run, 0] + voxel * step[0],
                starts[run, 1] + voxel * step[1],
                starts[run, 2] + voxel * step[2],
            )
            if min(z, y, x) < -reach or max(z - slices, y - rows, x - columns) > reach - 1:
                continue
            (z0, z1, z_share), (y0, y1, y_share) = _between(z, slices), _between(y, rows)
            x0, x1, x_share = _between(x, columns)
            low = _blend(
                _blend(values[z0, y0, x0], values[z0, y0, x1], x_share),
                _blend(values[z0, y1, x0], values[z0, y1, x1], x_share),
                y_share,
            )
            high = _blend(
                _blend(values[z1, y0, x0], values[z1, y0, x1], x_share),
                _blend(values[z1, y1, x0], values[z1, y1, x1], x_share),
                y_share,
            )
            out[count] = value = _blend(low, high, z_share)
            count += value == value
    return count
