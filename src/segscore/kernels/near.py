"""Nearest lattice points within a few voxels, found by looking through rows of bits."""

from typing import NamedTuple

import numpy as np

from segscore.base.types import Floats, Ints
from segscore.kernels.compile import inlined, kernel, leading_zeros, subroutine, trailing_zeros
from segscore.kernels.keys import BITS, ROW, count_below, least_key_in, plane_bounds, slice_of
from segscore.kernels.raw_bytes import Words, word_at

# One load of 64 bits shows a query this many columns on either side.
REACH_COLUMNS = 24
# A test between two steps would often be guessed wrong, which costs as much as several steps.
STEPS_AT_ONCE = 4
UNANSWERED = -1.0
MAX_WORDS_PER_POINT = 64
QUERY, BIT = 0, 1  # of a waiting query: its index, and its place in a slot


class _Ring(NamedTuple):
    """How the slices within reach are laid out as bits. Each takes the slot of one that is out of reach."""

    slots: int  # a power of two
    slot_words: int
    row_bytes: int
    corner: int  # the row and the column of a slot's first bit, as in a key


@subroutine
def _ring_around(queries: Ints, targets: Ints, reach_slices: int, reach_rows: int) -> _Ring:
    """Empty rows and columns surround the points, so that no load needs a check."""
    query_box, target_box = plane_bounds(queries), plane_bounds(targets)
    low_row, low_column = min(query_box[0], target_box[0]) - reach_rows - 1, min(query_box[2], target_box[2])
    row_count = max(query_box[1], target_box[1]) + reach_rows + 2 - low_row
    row_bytes = (max(query_box[3], target_box[3]) - low_column + REACH_COLUMNS >> 3) + 1
    slots = 1
    while slots <= 2 * reach_slices:
        slots *= 2
    return _Ring(slots, (row_count * row_bytes >> 3) + 2, row_bytes, low_row * ROW + low_column)


@inlined
def _first_word(ring: _Ring, plane: int) -> int:
    return (plane & ring.slots - 1) * ring.slot_words


@inlined
def _bit_of(key: int, plane: int, ring: _Ring) -> int:
    within = key - least_key_in(plane) - ring.corner
    return within - (within >> BITS) * (ROW - 8 * ring.row_bytes)


@subroutine
def _paint(bits: Words, ring: _Ring, plane: int, targets: Ints) -> None:
    """Make the slot of a slice hold its targets."""
    slot = bits[_first_word(ring, plane) :]
    for index in range(ring.slot_words):
        slot[index] = 0
    word, last_index = 0, -1
    for target in range(len(targets)):
        bit = _bit_of(targets[target], plane, ring)
        # The word is gathered here. If it were read back from memory, each target would wait for the one before.
        word = word * (bit >> 6 == last_index) | 1 << (bit & 63)
        last_index = bit >> 6
        slot[np.uint64(last_index)] = word


@subroutine
def _sift(bits: Words, ring: _Ring, plane: int, queries: Ints, waiting: Ints) -> int:
    """List the queries of a slice that are no targets themselves, and return their number."""
    slot, count = bits[_first_word(ring, plane) :], np.uint64(0)
    for query in range(len(queries)):
        bit = _bit_of(queries[query], plane, ring)
        waiting[count, QUERY], waiting[count, BIT] = query, bit
        count += ~slot[np.uint64(bit >> 6)] >> np.uint64(bit & 63) & np.uint64(1)
    return int(np.int64(count))


@subroutine
def _mirror(ring: _Ring, plane: int, steps: Ints, offsets: Ints) -> None:
    """For each step, the bytes from a query's place in a slot to the start of its window in each of four rows."""
    for step in range(len(steps)):
        below = 8 * _first_word(ring, plane - steps[step, 0]) - REACH_COLUMNS // 8
        above = 8 * _first_word(ring, plane + steps[step, 0]) - REACH_COLUMNS // 8
        aside = steps[step, 1] * ring.row_bytes
        offsets[4 * step], offsets[4 * step + 1] = below - aside, below + aside
        offsets[4 * step + 2], offsets[4 * step + 3] = above - aside, above + aside


@inlined
def _look(bits: Words, bit: int, offsets: Ints, first_step: int, step_squares: Floats, gap_squares: Floats) -> float:
    """The least squared distance to a target in the rows of some steps."""
    byte, own = bit >> 3, np.uint64((bit & 7) + REACH_COLUMNS)
    least = np.inf
    for taken in range(STEPS_AT_ONCE):
        step = first_step + taken
        # The four mirrored rows are equally far, so they are searched as one.
        word = np.uint64(0)
        for row in range(4):
            word |= word_at(bits, byte + offsets[np.uint64(4 * step + row)])
        gap = min(trailing_zeros(word >> own), leading_zeros(word << np.uint64(63) - own))
        least = min(least, step_squares[np.uint64(step)] + gap_squares[gap])
    return least


@subroutine
def _look_close(
    bits: Words, waiting: Ints, offsets: Ints, step_squares: Floats, gap_squares: Floats, distances: Floats
) -> int:
    """Take the first steps, which answer most queries, without a branch. Returns how many still wait."""
    count = np.uint64(0)
    for at in range(len(waiting)):
        query, bit = waiting[at, QUERY], waiting[at, BIT]
        least = _look(bits, bit, offsets, 0, step_squares, gap_squares)
        distances[np.uint64(query)] = np.sqrt(least)
        waiting[count, QUERY], waiting[count, BIT] = query, bit
        count += np.uint64(least > step_squares[STEPS_AT_ONCE])
    return int(np.int64(count))


@subroutine
def _look_farther(
    bits: Words, waiting: Ints, offsets: Ints, step_squares: Floats, gap_squares: Floats, distances: Floats
) -> int:
    """Take steps until no farther row can be nearer. Returns how many queries still wait."""
    count, failed_bit = 0, -ROW
    for at in range(len(waiting)):
        query, bit, least = waiting[at, QUERY], waiting[at, BIT], np.inf
        # Beside a query that found nothing, looking again is rarely worth it.
        if bit - failed_bit > 2:
            for step in range(0, len(step_squares) - 1, STEPS_AT_ONCE):
                least = min(least, _look(bits, bit, offsets, step, step_squares, gap_squares))
                if least <= step_squares[np.uint64(step + STEPS_AT_ONCE)]:
                    break
        if least <= step_squares[-1]:
            distances[query] = np.sqrt(least)
        else:
            distances[query], waiting[count, QUERY] = UNANSWERED, query
            count, failed_bit = count + 1, bit
    return count


@kernel
def near_distances(
    queries: Ints, targets: Ints, steps: Ints, step_squares: Floats, gap_squares: Floats
) -> tuple[Floats, Ints]:
    """The distance from each query to its nearest target, and the indices of those left unanswered.

    Both are sorted keys. `steps` lists a multiple of STEPS_AT_ONCE (slices, rows) offsets without sign, by rising
    squared length `step_squares`, whose extra last entry is the square of the radius searched. `gap_squares[n]` is
    the squared length of n columns.
    """
    distances, unanswered = np.zeros(len(queries)), np.empty(len(queries), np.int64)
    reach_slices = reach_rows = 0
    for step in range(len(steps)):
        reach_slices, reach_rows = max(reach_slices, steps[step, 0]), max(reach_rows, steps[step, 1])
    unpainted = slice_of(queries[0]) - reach_slices
    first_target = count_below(targets, least_key_in(unpainted))
    targets = targets[first_target : count_below(targets, least_key_in(slice_of(queries[-1]) + reach_slices + 1))]
    ring = _ring_around(queries, targets, reach_slices, reach_rows)
    if ring.slots * ring.slot_words > MAX_WORDS_PER_POINT * (len(queries) + len(targets)):
        for query in range(len(queries)):
            distances[query], unanswered[query] = UNANSWERED, query
        return distances, unanswered

    bits, offsets = np.zeros(ring.slots * ring.slot_words, np.uint64), np.empty(4 * len(steps), np.int64)
    waiting = np.empty((len(queries), 2), np.int64)
    first = unanswered_count = 0
    while first < len(queries):
        plane = slice_of(queries[first])
        for painted in range(max(unpainted, plane - reach_slices), plane + reach_slices + 1):
            targets = targets[count_below(targets, least_key_in(painted)) :]
            _paint(bits, ring, painted, targets[: count_below(targets, least_key_in(painted + 1))])
        unpainted, stop = plane + reach_slices + 1, count_below(queries, least_key_in(plane + 1))
        count = _sift(bits, ring, plane, queries[first:stop], waiting)
        _mirror(ring, plane, steps[:STEPS_AT_ONCE], offsets)
        count = _look_close(bits, waiting[:count], offsets, step_squares, gap_squares, distances[first:])
        if count:
            _mirror(ring, plane, steps, offsets)
            for at in range(
                _look_farther(bits, waiting[:count], offsets, step_squares, gap_squares, distances[first:])
            ):
                unanswered[unanswered_count] = first + waiting[at, QUERY]
                unanswered_count += 1
        first = stop
    return distances, unanswered[:unanswered_count]
