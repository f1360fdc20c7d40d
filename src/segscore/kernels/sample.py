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
    # Most runs stay in one row of the volume, which is then blended once. Any other is taken voxel by voxel.
    in_one_row = step[0] == 0 and step[1] == 0
    line = np.empty(columns, np.float64)
    count = 0
    for run in range(len(lengths)):
        stretch = lengths[run] if in_one_row else 1
        for first in range(0, lengths[run], stretch):
            z, y = starts[run, 0] + first * step[0], starts[run, 1] + first * step[1]
            if min(z, y) < -reach or max(z - slices, y - rows) > reach - 1:
                continue
            (z0, z1, z_share), (y0, y1, y_share) = _between(z, slices), _between(y, rows)
            x_start, x_step = starts[run, 2], step[2]
            ends = x_start + first * x_step, x_start + (first + stretch - 1) * x_step
            for x0 in range(_between(min(ends), columns)[0], _between(max(ends), columns)[1] + np.uint64(1)):
                low = _blend(values[z0, y0, x0], values[z0, y1, x0], y_share)
                line[x0] = _blend(low, _blend(values[z1, y0, x0], values[z1, y1, x0], y_share), z_share)
            for voxel in range(first, first + stretch):
                x = x_start + voxel * x_step
                if -reach <= x <= columns - 1 + reach:
                    left, right, x_share = _between(x, columns)
                    out[np.uint64(count)] = value = _blend(line[left], line[right], x_share)
                    count += value == value
    return count


@kernel
def count_from_levels(samples: Floats, step: float, levels: int) -> Ints:
    """How many samples are at least 0, `step`, 2 · `step`, and so on."""
    # Four tallies in turn, so that a stretch of equal samples does not wait on one counter.
    tallies, scale = np.zeros((4, levels + 1), np.int64), 1 / step
    for index in range(len(samples)):
        tallies[index & 3, np.uint64(min(max(samples[index] * scale + 1, 0.0), levels))] += 1
    counts, total = np.empty(levels, np.int64), 0
    for level in range(levels, 0, -1):
        total += tallies[0, level] + tallies[1, level] + tallies[2, level] + tallies[3, level]
        counts[level - 1] = total
    return counts
