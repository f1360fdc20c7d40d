"""From dense voxels to runs."""

from typing import Any

import numpy as np

from segscore.base.types import Ints
from segscore.kernels.compile import inlined, kernel, trailing_zeros
from segscore.kernels.keys import ROW, SLICE
from segscore.kernels.raw_bytes import BLOCK_BYTES, Words, differing_bytes, prefetch

CHUNK_BYTES = 1 << 14  # room for its changes is made before a chunk is read
# The processor's own prefetching stops at the end of each page.
PREFETCH_BYTES = 1 << 11


@inlined
def _changed_bytes(words: Words, first: int, item_bytes: int) -> Any:
    """One bit for each byte of the block at `first`, set where the item before has another byte."""
    if first + BLOCK_BYTES <= 8 * len(words):
        return differing_bytes(words, first, first - item_bytes)
    changed = np.uint64(0)
    for byte in range(first, 8 * len(words)):
        differs = _byte(words, byte) != _byte(words, byte - item_bytes)
        changed |= np.uint64(differs) << np.uint64(byte - first)
    return changed


@inlined
def _byte(words: Words, byte: int) -> Any:
    return np.uint8(words[byte >> 3] >> np.uint64(8 * (byte & 7)))


@kernel
def find_changes(words: Words, item_bits: int) -> Ints:
    """Where each stretch of equal items starts.

    Items of 8, 16, 32 or 64 bits are compared as blocks of bytes, so one loop serves every data type.
    """
    item_bytes, byte_count = item_bits // 8, 8 * len(words)
    item_shift, item_mask = trailing_zeros(item_bytes), np.uint64((1 << item_bytes) - 1)
    positions, count = np.empty(min(byte_count, 4 * CHUNK_BYTES), np.int64), 1
    positions[0] = 0
    for chunk in range(item_bytes, byte_count, CHUNK_BYTES):
        chunk_stop = min(chunk + CHUNK_BYTES, byte_count)
        if count + chunk_stop - chunk > len(positions):
            filled, positions = positions, np.empty(4 * len(positions), np.int64)
            for index in range(count):
                positions[index] = filled[index]
        for first in range(chunk, chunk_stop, BLOCK_BYTES):
            prefetch(words, first + PREFETCH_BYTES)
            changed = _changed_bytes(words, first, item_bytes)
            while changed:
                byte = np.int64(trailing_zeros(changed)) & -item_bytes
                positions[np.uint64(count)] = first + byte >> item_shift
                count += 1
                changed &= ~(item_mask << np.uint64(byte))
    return positions[:count].copy()


@inlined
def _quotient(dividend: int, divisor: int) -> int:
    """Neither is negative, which saves the steps that round downwards."""
    return int(np.int64(np.uint64(dividend) // np.uint64(divisor)))


@kernel
def group_runs(
    positions: Ints, groups: Ints, group_count: int, voxel_count: int, rows: int, columns: int
) -> tuple[Ints, Ints]:
    """Cut stretches at the ends of rows and sort them by group. Group 0 is background.

    Returns the runs as (start key, stop key), and where each group's runs begin.
    """
    cursors = np.zeros(group_count + 1, np.int64)
    begins = np.zeros(group_count + 1, np.int64)
    runs = np.empty((0, 2), np.int64)
    for writing in range(2):
        index = 0
        while index < len(positions):
            group, start = np.uint64(groups[np.uint64(index)]), positions[np.uint64(index)]
            index += 1
            if not group:
                continue
            while index < len(positions) and np.uint64(groups[np.uint64(index)]) == group:
                index += 1
            stop = positions[np.uint64(index)] if index < len(positions) else voxel_count
            line = _quotient(start, columns)
            while start < stop:
                end = min(stop, (line + 1) * columns)
                if writing:
                    to_key = line * (ROW - columns) + _quotient(line, rows) * (SLICE - rows * ROW)
                    run = np.uint64(cursors[group])
                    runs[run, 0], runs[run, 1] = start + to_key, end + to_key
                cursors[group] += 1
                start, line = end, line + 1
        if not writing:
            for counted in range(group_count):
                begins[counted + 1] = begins[counted] + cursors[counted]
                cursors[counted] = begins[counted]
            runs = np.empty((begins[group_count], 2), np.int64)
    return runs, begins
