"""Sets of voxels as runs: (n, 2) arrays of start and stop keys, sorted, never touching."""

import numpy as np
from numpy.typing import NDArray

from segscore.base.types import Ints
from segscore.kernels.compile import inlined, kernel
from segscore.kernels.keys import FIELD, HALF, count_below, fields_of, index_of

# Truth tables for `combine`: bit 2·(inside a) + (inside b) says whether a voxel is kept.
INTERSECTION, UNION, DIFFERENCE = 0b1000, 0b1110, 0b0100
BEYOND = 1 << 62


@inlined
def first_ending_after(runs: Ints, key: int) -> int:
    return count_below(runs[:, 1], key + 1)


@kernel
def combine(a: Ints, b: Ints, truth_table: int) -> Ints:
    """A set operation on two flattened run arrays, flattened likewise."""
    edges = np.empty(len(a) + len(b) + 1, np.int64)
    i = j = count = 0
    while i < len(a) or j < len(b):
        edge_a = a[i] if i < len(a) else BEYOND
        edge_b = b[j] if j < len(b) else BEYOND
        i += edge_a <= edge_b
        j += edge_b <= edge_a
        edges[count] = min(edge_a, edge_b)
        count += (truth_table >> (2 * (i & 1) + (j & 1)) ^ count) & 1
    return edges[:count].copy()


@kernel
def count_shared(a: Ints, b: Ints) -> int:
    """The number of voxels in both."""
    i = j = shared = 0
    while i < len(a) and j < len(b):
        stop_a, stop_b = a[i, 1], b[j, 1]
        shared += max(0, min(stop_a, stop_b) - max(a[i, 0], b[j, 0]))
        i += stop_a <= stop_b
        j += stop_b <= stop_a
    return shared


@kernel
def count_voxels(runs: Ints) -> int:
    count = 0
    for run in range(len(runs)):
        count += runs[run, 1] - runs[run, 0]
    return count


@kernel
def bounds(runs: Ints) -> tuple[tuple[int, int, int], tuple[int, int, int]]:
    """The first index and the one past the last, on each axis. There is at least one run."""
    low_row = low_column = FIELD
    high_row = high_column = 0
    for run in range(len(runs)):
        _, row, start_column = fields_of(runs[run, 0])
        stop_column = fields_of(runs[run, 1])[2]
        low_row, high_row = min(low_row, row), max(high_row, row)
        low_column, high_column = min(low_column, start_column), max(high_column, stop_column)
    low_plane, high_plane = fields_of(runs[0, 0])[0], fields_of(runs[-1, 0])[0]
    return (low_plane, low_row - HALF, low_column - HALF), (high_plane + 1, high_row + 1 - HALF, high_column - HALF)


@kernel
def expand(runs: Ints) -> Ints:
    """The key of every voxel."""
    # Four keys are written whatever the run's length: most are short, and a branch costs more.
    keys = np.empty(count_voxels(runs) + 4, np.int64)
    count = 0
    for run in range(len(runs)):
        start, length = runs[run, 0], runs[run, 1] - runs[run, 0]
        for step in range(4):
            keys[count + step] = start + step
        for step in range(4, length):
            keys[count + step] = start + step
        count += length
    return keys[:count]


@kernel
def paint(runs: Ints, origin_key: int, dense: NDArray[np.bool_]) -> None:
    """Set the voxels of the runs in `dense`, whose first voxel has `origin_key`. The rest is cut off."""
    for run in range(len(runs)):
        plane, row, column = index_of(runs[run, 0] - origin_key)
        if 0 <= plane < dense.shape[0] and 0 <= row < dense.shape[1]:
            line = dense[plane, row, max(column, 0) : max(column + runs[run, 1] - runs[run, 0], 0)]
            for index in range(len(line)):
                line[index] = True


@inlined
def _with_sentinels(runs: Ints) -> Ints:
    """The runs and two more beyond all keys, at which cursors stop."""
    padded = np.empty((len(runs) + 2, 2), np.int64)
    for run in range(len(runs)):
        padded[run, 0], padded[run, 1] = runs[run, 0], runs[run, 1]
    for run in range(len(runs), len(padded)):
        padded[run, 0] = padded[run, 1] = BEYOND
    return padded


@kernel
def outline(runs: Ints, solid: Ints, neighbour_rows: Ints) -> Ints:
    """The voxels of `runs` with a neighbour outside `solid`.

    Each neighbour row is (key offset, reach): the voxels up to `reach` columns either side count. Offsets rise.
    """
    if not len(runs):
        return runs.copy()
    lowest, highest = runs[0, 0] + neighbour_rows[0, 0] - 1, runs[-1, 1] + neighbour_rows[-1, 0] + 1
    solid = _with_sentinels(solid[first_ending_after(solid, lowest) : first_ending_after(solid, highest) + 1])
    found = np.empty((len(runs) + len(solid) * len(neighbour_rows), 2), np.int64)
    cursors = np.zeros(len(neighbour_rows), np.uint64)
    one = np.uint64(1)
    count, found_stop = 0, -BEYOND
    for run in range(len(runs)):
        key, stop = runs[run, 0], runs[run, 1]
        while key < stop:
            # The next stretch that every neighbour row covers is interior.
            inner_start, inner_stop, next_cover = key, stop, stop
            for row in range(len(neighbour_rows)):
                offset, reach = neighbour_rows[row, 0], neighbour_rows[row, 1]
                cursor = cursors[row]
                while solid[cursor, 1] - reach - offset <= key:
                    cursor += one
                cursors[row] = cursor
                inner_start = max(inner_start, solid[cursor, 0] + reach - offset)
                inner_stop = min(inner_stop, solid[cursor, 1] - reach - offset)
                next_cover = min(next_cover, solid[cursor + one, 0] + reach - offset)
            inner_start = min(inner_start, stop)
            inner_stop = max(inner_start, inner_stop)
            # Unless a row covers the run again, the rest of it is outline.
            done = stop if next_cover == stop else inner_stop
            for start, end in (key, inner_start), (inner_stop, done):
                if end > start:
                    if start != found_stop:
                        found[np.uint64(count), 0] = start
                        count += 1
                    found[np.uint64(count - 1), 1] = found_stop = end
            key = done
    return found[:count].copy()


@kernel
def outline_keys(runs: Ints, solid: Ints, neighbour_rows: Ints) -> Ints:
    """The key of every voxel of the outline. Threads lose time at each return to Python."""
    return expand(outline(runs, solid, neighbour_rows))
