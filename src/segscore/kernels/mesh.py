"""Exact distances from the samples of one marching-cubes mesh to another, in physical coordinates.

A mesh is a tree of cells. What a cell holds is looked up by its code in `Shapes`, as positions from
the cell's last voxel.
"""

from typing import NamedTuple

import numpy as np

from segscore.base.types import Bools, Floats, Ints
from segscore.kernels.cells import Codes
from segscore.kernels.compile import inlined, kernel, trailing_zeros
from segscore.kernels.lanes import WIDTH, Lanes, any_less, greater, lesser, load, store, where_less
from segscore.kernels.tree import CHILD, FIRST, MAX_DEPTH, STOP

# A piece is a rectangle or a triangle. Its row starts with three axes, each a unit vector and the
# origin's coordinate on it. The first two span the piece's plane.
HALF_LENGTH, HALF_WIDTH = 12, 13
# A triangle's origin is the middle of one side, from which the second axis points outwards. Each other
# side has its outward normal in the plane, its middle's coordinates across and along, and half its length.
SIDES, SIDE_COLUMNS = 14, 5
# A box is its centre and half its size. A cell's row adds a point on its mesh and its last voxel's position.
ANCHOR, ORIGIN = 6, 9
MAX_CELL_SAMPLES = 12
PACKET_CELLS = 16
PACKET_ROOM = PACKET_CELLS * MAX_CELL_SAMPLES + WIDTH
WAITING_ROOM = 1024


class Shapes(NamedTuple):
    """The mesh of every cell code on one spacing."""

    sample_starts: Ints  # (257,)
    samples: Floats  # (n, 3)
    piece_starts: Ints  # (513,): each code's rectangles, then its triangles
    pieces: Floats
    bounds: Floats  # (256, 9): box and anchor


class CellTree(NamedTuple):
    """A mesh's cells in the order of its tree."""

    order: Ints
    codes: Codes
    cells: Floats
    nodes: Ints
    boxes: Floats


@kernel
def place_cells(points: Floats, codes: Codes, nodes: Ints, spacing: Floats, bounds: Floats) -> tuple[Floats, Floats]:
    """Each cell's row, and a tight box around the mesh under each node."""
    cells, boxes = np.empty((len(codes), ORIGIN + 3)), np.empty((len(nodes), 6))
    for cell in range(len(codes)):
        code = codes[cell]
        for axis in range(3):
            origin = points[axis, cell] * spacing[axis]
            cells[cell, axis], cells[cell, axis + 3] = origin + bounds[code, axis], bounds[code, axis + 3]
            cells[cell, ANCHOR + axis], cells[cell, ORIGIN + axis] = origin + bounds[code, ANCHOR + axis], origin
    for node in range(len(nodes) - 1, -1, -1):
        child = nodes[node, CHILD]
        for axis in range(3):
            low, high = np.inf, -np.inf
            if child:
                for part in range(np.uint64(child), np.uint64(child + 2)):
                    low = min(low, boxes[part, axis] - boxes[part, axis + 3])
                    high = max(high, boxes[part, axis] + boxes[part, axis + 3])
            else:
                for part in range(np.uint64(nodes[node, FIRST]), np.uint64(nodes[node, STOP])):
                    low = min(low, cells[part, axis] - cells[part, axis + 3])
                    high = max(high, cells[part, axis] + cells[part, axis + 3])
            boxes[node, axis], boxes[node, axis + 3] = (low + high) / 2, (high - low) / 2
    return cells, boxes


@kernel
def spread_weights(codes: Codes, sample_starts: Ints, areas: Floats) -> tuple[Ints, Floats]:
    """Where each cell's samples start among all the mesh's samples, and the area of every sample."""
    starts = np.zeros(len(codes) + 1, np.int64)
    for cell in range(len(codes)):
        starts[cell + 1] = starts[cell] + sample_starts[codes[cell] + 1] - sample_starts[codes[cell]]
    # Every cell writes as many as the fullest, so `areas` ends with padding.
    weights = np.empty(starts[-1] + MAX_CELL_SAMPLES)
    for cell in range(len(codes)):
        for step in range(0, MAX_CELL_SAMPLES, WIDTH):
            store(weights, starts[cell] + step, load(areas, sample_starts[codes[cell]] + step))
    return starts, weights[: starts[-1]]


@kernel
def shared_cells(keys: Ints, codes: Codes, other_keys: Ints, other_codes: Codes) -> Bools:
    """Which cells the other mesh holds too, with the same code."""
    shared = np.zeros(len(keys), np.bool_)
    cell = other = np.uint64(0)
    while cell < np.uint64(len(keys)) and other < np.uint64(len(other_keys)):
        key, other_key = keys[cell], other_keys[other]
        shared[cell] = (key == other_key) & (codes[cell] == other_codes[other])
        cell += np.uint64(key <= other_key)
        other += np.uint64(other_key <= key)
    return shared


@inlined
def _box_square(boxes: Floats, box: np.uint64, z: Lanes, y: Lanes, x: Lanes) -> Lanes:
    z = greater(abs(z - boxes[box, 0]) - boxes[box, 3], 0.0)
    y = greater(abs(y - boxes[box, 1]) - boxes[box, 4], 0.0)
    x = greater(abs(x - boxes[box, 2]) - boxes[box, 5], 0.0)
    return z * z + y * y + x * x


@inlined
def _piece_square(pieces: Floats, at: np.uint64, is_triangle: bool, z: Lanes, y: Lanes, x: Lanes) -> Lanes:
    u = z * pieces[at, 0] + y * pieces[at, 1] + (x * pieces[at, 2] - pieces[at, 3])
    v = z * pieces[at, 4] + y * pieces[at, 5] + (x * pieces[at, 6] - pieces[at, 7])
    height = z * pieces[at, 8] + y * pieces[at, 9] + (x * pieces[at, 10] - pieces[at, 11])
    along, across = abs(u) - pieces[at, HALF_LENGTH], v
    if is_triangle:
        # The nearest point lies on the side whose line the sample is farthest outside of.
        for side in range(SIDES, SIDES + 2 * SIDE_COLUMNS, SIDE_COLUMNS):
            side_across = u * pieces[at, side] + v * pieces[at, side + 1] - pieces[at, side + 2]
            side_along = abs(v * pieces[at, side] - u * pieces[at, side + 1] - pieces[at, side + 3])
            along = where_less(across, side_across, side_along - pieces[at, side + 4], along)
            across = greater(across, side_across)
    else:
        across = abs(v) - pieces[at, HALF_WIDTH]
    along, across = greater(along, 0.0), greater(across, 0.0)
    return height * height + along * along + across * across


@kernel
def mesh_distances(
    queries: CellTree,
    skipped: Bools,
    starts: Ints,
    first_cell: int,
    stop_cell: int,
    target: CellTree,
    shapes: Shapes,
    steps_per_unit: float,
    distances: Floats,
) -> None:
    """Write the distance of each sample of the packets that start in a range of cells, rounded to a step.

    A packet is a node of up to PACKET_CELLS cells. It walks the target's tree once, in groups of WIDTH
    samples. Anchors bound the distances cheaply on the way, and only the cells that still matter at the
    end have their pieces measured.
    """
    order, query_codes, query_cells, packets, _ = queries
    _, codes, cells, nodes, boxes = target
    sample_starts, samples, piece_starts, pieces, _ = shapes
    qz, qy, qx, best = np.empty(PACKET_ROOM), np.empty(PACKET_ROOM), np.empty(PACKET_ROOM), np.empty(PACKET_ROOM)
    places = np.empty(PACKET_ROOM, np.uint64)
    pending, stack = np.zeros(MAX_DEPTH, np.uint64), np.empty((MAX_DEPTH, 2), np.uint64)
    waiting = np.empty((WAITING_ROOM + PACKET_ROOM * PACKET_CELLS, 2), np.uint64)
    one = np.uint64(1)
    pending_count = 1
    while pending_count:
        pending_count -= 1
        packet = pending[pending_count]
        first, stop = packets[packet, FIRST], packets[packet, STOP]
        if stop <= first_cell or first >= stop_cell:
            continue
        if stop - first > PACKET_CELLS:
            pending[pending_count], pending[pending_count + 1] = packets[packet, CHILD] + 1, packets[packet, CHILD]
            pending_count += 2
            continue
        size = np.uint64(0)
        for cell in range(np.uint64(first), np.uint64(stop if first >= first_cell else first)):
            if not skipped[np.uint64(order[cell])]:
                place, code = np.uint64(starts[np.uint64(order[cell])]), query_codes[cell]
                for sample in range(np.uint64(sample_starts[code]), np.uint64(sample_starts[code + 1])):
                    qz[size] = query_cells[cell, ORIGIN] + samples[sample, 0]
                    qy[size] = query_cells[cell, ORIGIN + 1] + samples[sample, 1]
                    qx[size] = query_cells[cell, ORIGIN + 2] + samples[sample, 2]
                    best[size], places[size] = np.inf, place
                    size, place = size + one, place + one
        if not size:
            continue
        for lane in range(size, size + np.uint64(WIDTH - 1)):
            qz[lane], qy[lane], qx[lane], best[lane] = qz[0], qy[0], qx[0], 0.0

        # The stack holds nodes, each with one bit per group that may still find something there.
        stack[0, 0], stack[0, 1] = 0, (1 << (np.int64(size) + WIDTH - 1) // WIDTH) - 1
        depth, waiting_count = 1, np.uint64(0)
        while depth or waiting_count:
            if not depth or waiting_count > WAITING_ROOM:
                for entry in range(waiting_count):
                    cell, lane = waiting[entry, 0], waiting[entry, 1]
                    z, y, x, least = load(qz, lane), load(qy, lane), load(qx, lane), load(best, lane)
                    if any_less(_box_square(cells, cell, z, y, x), least):
                        z, y, x = z - cells[cell, ORIGIN], y - cells[cell, ORIGIN + 1], x - cells[cell, ORIGIN + 2]
                        row = 2 * codes[cell]
                        for piece in range(np.uint64(piece_starts[row]), np.uint64(piece_starts[row + 2])):
                            is_triangle = piece >= np.uint64(piece_starts[row + 1])
                            least = lesser(least, _piece_square(pieces, piece, is_triangle, z, y, x))
                        store(best, lane, least)
                waiting_count = np.uint64(0)
                continue
            depth -= 1
            node, groups, hopeful = stack[depth, 0], stack[depth, 1], np.uint64(0)
            while groups:
                group = trailing_zeros(groups)
                groups &= groups - one
                lane = group * np.uint64(WIDTH)
                square = _box_square(boxes, node, load(qz, lane), load(qy, lane), load(qx, lane))
                hopeful |= np.uint64(any_less(square, load(best, lane))) << group
            if not hopeful:
                continue
            child = np.uint64(nodes[node, CHILD])
            if child:
                lane = trailing_zeros(hopeful) * np.uint64(WIDTH)
                z, y, x = load(qz, lane), load(qy, lane), load(qx, lane)
                nearer = np.uint64(
                    any_less(_box_square(boxes, child + one, z, y, x), _box_square(boxes, child, z, y, x))
                )
                stack[depth, 0], stack[depth + 1, 0] = child + one - nearer, child + nearer
                stack[depth, 1] = stack[depth + 1, 1] = hopeful
                depth += 2
                continue
            while hopeful:
                lane = trailing_zeros(hopeful) * np.uint64(WIDTH)
                hopeful &= hopeful - one
                z, y, x, least = load(qz, lane), load(qy, lane), load(qx, lane), load(best, lane)
                for cell in range(np.uint64(nodes[node, FIRST]), np.uint64(nodes[node, STOP])):
                    dz, dy, dx = z - cells[cell, ANCHOR], y - cells[cell, ANCHOR + 1], x - cells[cell, ANCHOR + 2]
                    least = lesser(least, dz * dz + dy * dy + dx * dx)
                    waiting[waiting_count, 0], waiting[waiting_count, 1] = cell, lane
                    waiting_count += np.uint64(any_less(_box_square(cells, cell, z, y, x), least))
                store(best, lane, least)
        for lane in range(size):
            distances[places[lane]] = np.rint(np.sqrt(best[lane]) * steps_per_unit) / steps_per_unit
