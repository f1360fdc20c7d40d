"""Exact distances from the samples of one marching-cubes mesh to another.

For each packet of samples, a likely cell bounds the distances of each group. The rough search then rules out most
other cells, their hulls rule out most of the rest, and what remains is measured piece by piece.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from segscore.base.types import Floats, Ints
from segscore.kernels.compile import inlined, kernel, subroutine
from segscore.kernels.keys import index_of
from segscore.kernels.lanes import WIDTH, less_bits, lesser, load, store
from segscore.kernels.mesh_cells import MAX_CELL_SAMPLES, CellTree, Queries, Shapes
from segscore.kernels.pieces import DOUBT, Point, hull_square, piece_square
from segscore.kernels.rough_search import (
    LEAST,
    MARGIN,
    PACKET_SAMPLES,
    SAMPLE_BITS,
    SAMPLE_MASK,
    find_leaves,
    group_boxes,
    hopeful_cells,
    likely_meetings,
    meetings_of,
)

# Samples lie in one array, in parts of this length: each coordinate, and then the least squared distances so far.
ROOM = 2048 + 8  # not a power of two, or the parts would compete for the same lines of the cache
LEAVES_AT_ONCE = 48

# Lowers a packet's least squares to those of its meetings, by the shapes of the cells.
Measure = Callable[[Floats, Ints, CellTree, Any], None]


@inlined
def meet(packet: Floats, origins: Floats, meeting: int) -> tuple[Any, Point, int]:
    """The cell, the group's samples as seen from it, and where their least squares are."""
    cell, first = np.uint64(meeting >> SAMPLE_BITS), meeting & SAMPLE_MASK
    z, y, x = load(packet, first), load(packet, ROOM + first), load(packet, 2 * ROOM + first)
    return cell, (z - origins[cell, 0], y - origins[cell, 1], x - origins[cell, 2]), LEAST * ROOM + first


@subroutine
def _measure_hulls(packet: Floats, meetings: Ints, mesh: CellTree, hulls: Floats) -> Ints:
    """Measure the cells that are their own hulls, and keep the meetings with other cells that still matter."""
    codes, origins, squares = mesh.codes, mesh.origins, np.empty(WIDTH * len(meetings))
    for at in range(len(meetings)):
        cell, point, least = meet(packet, origins, meetings[at])
        code = codes[cell]
        to_hull = hull_square(hulls, code, point)
        store(packet, least, lesser(load(packet, least), to_hull + hulls[code, DOUBT]))
        store(squares, WIDTH * at, to_hull)
    count = np.uint64(0)
    for at in range(len(meetings)):
        meeting = meetings[count] = meetings[at]
        count += np.uint64(
            less_bits(load(squares, WIDTH * at), load(packet, LEAST * ROOM + (meeting & SAMPLE_MASK))) != 0
        )
    return meetings[:count]


@subroutine
def _measure_pieces(packet: Floats, meetings: Ints, mesh: CellTree, shapes: Shapes) -> None:
    codes, origins, piece_starts, pieces = mesh.codes, mesh.origins, shapes.piece_starts, shapes.pieces
    for at in range(len(meetings)):
        cell, point, least = meet(packet, origins, meetings[at])
        squares, row = load(packet, least), 2 * np.int64(codes[cell])
        first_triangle = piece_starts[row + 1]
        for piece in range(piece_starts[row], piece_starts[row + 2]):
            squares = lesser(squares, piece_square(pieces, np.uint64(piece), piece >= first_triangle, point))
        store(packet, least, squares)


@subroutine
def _search(packet: Floats, mesh: CellTree, hulls: Floats, shapes: Any, measure: Measure, leaves: Ints) -> None:
    """Find the least squares of the first PACKET_SAMPLES samples."""
    rough, scale = np.empty((LEAST + 1, PACKET_SAMPLES), np.float32), mesh.rough_scale
    for sample in range(PACKET_SAMPLES):
        packet[LEAST * ROOM + sample] = np.inf
    for axis in range(3):
        for sample in range(PACKET_SAMPLES):
            rough[axis, sample] = packet[axis * ROOM + sample] * scale
    groups = group_boxes(rough)
    leaf_count, best_leaves = find_leaves(groups, mesh, leaves)
    likely = likely_meetings(groups, mesh, leaves, best_leaves)
    measure(packet, likely, mesh, shapes)
    for first in range(0, leaf_count, LEAVES_AT_ONCE):
        for sample in range(PACKET_SAMPLES):
            rough[LEAST, sample] = packet[LEAST * ROOM + sample] * (scale * scale * MARGIN)
        found = hopeful_cells(rough, groups, mesh, leaves[first : min(first + LEAVES_AT_ONCE, leaf_count)])
        measure(packet, _measure_hulls(packet, meetings_of(found, likely), mesh, hulls), mesh, shapes)


@subroutine
def search_samples(
    samples: Floats,
    places: Ints,
    mesh: CellTree,
    hulls: Floats,
    shapes: Any,
    measure: Measure,
    leaves: Ints,
    steps_per_unit: float,
    distances: Floats,
) -> None:
    """Write the distances of whole packets of samples to their places. `leaves` is room for all nodes."""
    found = samples[LEAST * ROOM :]
    for first in range(0, len(places), PACKET_SAMPLES):
        _search(samples[first:], mesh, hulls, shapes, measure, leaves)
    for sample in range(len(places)):
        found[sample] = np.rint(np.sqrt(found[sample]) * steps_per_unit) / steps_per_unit
    for sample in range(len(places)):
        distances[np.uint64(places[sample])] = found[sample]


@inlined
def filled_up(samples: Floats, places: Ints, size: int, multiple: int) -> int:
    """Repeat the last sample until their number is a multiple of a power of two, and return it."""
    last = np.uint64(max(size - 1, 0))
    for step in range(multiple - 1):
        places[np.uint64(size + step)] = places[last]
        for axis in range(3):
            samples[np.uint64(axis * ROOM + size + step)] = samples[np.uint64(axis * ROOM) + last]
    return size + multiple - 1 & -multiple


@subroutine
def _gather(queries: Queries, shapes: Shapes, cuts: Ints, samples: Floats, places: Ints) -> tuple[int, int]:
    """Lay out the samples of as many leaves as fit, and each one's place in the result. Returns both numbers."""
    keys, codes, starts, skipped, order, spacing = queries
    sample_starts, offsets = shapes.sample_starts, shapes.samples
    leaf = size = 0
    while leaf < len(cuts) - 1 and size + MAX_CELL_SAMPLES * (cuts[leaf + 1] - cuts[leaf]) + 2 * PACKET_SAMPLES < ROOM:
        for cell in range(np.uint64(cuts[leaf]), np.uint64(cuts[leaf + 1])):
            own = np.uint64(order[cell])
            index, first, start = index_of(keys[own]), sample_starts[codes[own]], starts[own]
            # Every cell writes as many as the fullest, and the next overwrites what is too much.
            for step in range(0, MAX_CELL_SAMPLES, WIDTH):
                for axis in range(3):
                    moved = load(offsets, axis * offsets.shape[1] + first + step) + index[axis] * spacing[axis]
                    store(samples, axis * ROOM + size + step, moved)
            for step in range(MAX_CELL_SAMPLES):
                places[np.uint64(size + step)] = start + step
            size += (sample_starts[codes[own] + 1] - first) * (not skipped[own])
        # The next leaf may be far away, so a group ends here.
        leaf, size = leaf + 1, filled_up(samples, places, size, WIDTH)
    return leaf, filled_up(samples, places, size, PACKET_SAMPLES)


@kernel
def mesh_distances(
    query_fields: tuple[Any, ...],
    leaf_cuts: Ints,
    target_fields: tuple[Any, ...],
    shape_fields: tuple[Any, ...],
    steps_per_unit: float,
    distances: Floats,
) -> None:
    """Write the distance of each sample of the queries' cells between the cuts, rounded to a step.

    The Queries, the CellTree and the Shapes come as plain tuples: Numba is slow to tell the types of named ones.
    """
    queries, target, shapes = Queries(*query_fields), CellTree(*target_fields), Shapes(*shape_fields)
    samples, places = np.zeros((LEAST + 1) * ROOM), np.zeros(ROOM, np.int64)
    leaves = np.empty(len(target.nodes), np.int64)
    while len(leaf_cuts) > 1:
        leaf_count, size = _gather(queries, shapes, leaf_cuts, samples, places)
        leaf_cuts = leaf_cuts[leaf_count:]
        search_samples(
            samples, places[:size], target, shapes.hulls, shapes, _measure_pieces, leaves, steps_per_unit, distances
        )
