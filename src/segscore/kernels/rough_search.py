"""Ruling out the cells of a mesh that are surely too far from a packet of samples, with single floats.

A packet has ROUGH_WIDTH groups of WIDTH samples. Lanes first hold all groups, to find leaves of the tree, and then
all cells of a leaf. Boxes and bounds have room for rounding, so the nearest cell is never ruled out.
"""

from typing import Any

import numpy as np

from segscore.base.types import Ints
from segscore.kernels.compile import inlined, subroutine, trailing_zeros
from segscore.kernels.lanes import (
    ROUGH_WIDTH,
    WIDTH,
    Lanes,
    greater,
    least_everywhere,
    less_bits,
    lesser,
    load,
    store,
    where_less,
)
from segscore.kernels.mesh_cells import CellTree, Rough
from segscore.kernels.tree import CHILD, FIRST, HIGH, MAX_DEPTH, STOP, corners_of

PACKET_SAMPLES = WIDTH * ROUGH_WIDTH
LEAST = 3  # a rough packet has a row for each coordinate, and this one for the least squared distances so far
MARGIN = 1 + 1e-5  # on squared distances
# A meeting is a cell and the first sample of a group, as one integer.
SAMPLE_BITS = 8
SAMPLE_MASK = (1 << SAMPLE_BITS) - 1

Boxes = tuple[Any, Any, Any, Any, Any, Any]  # the corners of one box, or lanes of them


@inlined
def _boxes_from(columns: Rough, first: int) -> Boxes:
    """Lanes of boxes, from an array with one box per column."""
    step = columns.shape[1]
    z, y, x = load(columns, first), load(columns, first + step), load(columns, first + 2 * step)
    return z, y, x, load(columns, first + 3 * step), load(columns, first + 4 * step), load(columns, first + 5 * step)


@inlined
def _square(z: Lanes, y: Lanes, x: Lanes) -> Lanes:
    return z * z + y * y + x * x


@inlined
def _gap(a: Boxes, b: Boxes, axis: int) -> Lanes:
    return greater(greater(a[axis] - b[HIGH + axis], b[axis] - a[HIGH + axis]), 0.0)


@inlined
def _nearest_square(a: Boxes, b: Boxes) -> Lanes:
    return _square(_gap(a, b, 0), _gap(a, b, 1), _gap(a, b, 2))


@inlined
def _farthest_square(a: Boxes, b: Boxes) -> Lanes:
    z, y, x = greater(a[3] - b[0], b[3] - a[0]), greater(a[4] - b[1], b[4] - a[1]), greater(a[5] - b[2], b[5] - a[2])
    return _square(z, y, x)


@inlined
def _point_square(a: Boxes, z: float, y: float, x: float) -> Lanes:
    dz, dy = z - lesser(greater(a[0], z), a[3]), y - lesser(greater(a[1], y), a[4])
    return _square(dz, dy, x - lesser(greater(a[2], x), a[5]))


@inlined
def _largest_in_group(packet: Rough, row: int, group: int, sign: float) -> float:
    largest = np.float32(-np.inf)
    for step in range(WIDTH):
        largest = max(largest, np.float32(sign) * packet[row, np.uint64(WIDTH * group + step)])
    return float(largest)


@subroutine
def group_boxes(packet: Rough) -> Rough:
    """The box around each group's samples, in columns."""
    boxes = np.empty((6, ROUGH_WIDTH), np.float32)
    for axis in range(3):
        for group in range(ROUGH_WIDTH):
            boxes[axis, group] = -_largest_in_group(packet, axis, group, -1.0)
            boxes[HIGH + axis, group] = _largest_in_group(packet, axis, group, 1.0)
    return boxes


@subroutine
def find_leaves(groups: Rough, mesh: CellTree, leaves: Ints) -> tuple[int, Rough]:
    """List the leaves that may hold the point nearest to a sample. Returns their number, and each group's best."""
    nodes, boxes, anchors = mesh.nodes, mesh.boxes, mesh.anchors
    stack, best_leaves = np.empty(MAX_DEPTH, np.int64), np.zeros(ROUGH_WIDTH, np.float32)
    own, best = _boxes_from(groups, 0), load(best_leaves, 0)
    bound = best + np.inf
    stack[0], depth, count = 0, 1, 0
    while depth:
        depth -= 1
        node = np.uint64(stack[np.uint64(depth)])
        child = nodes[node, CHILD]
        if child:
            to_first = _nearest_square(own, corners_of(boxes, np.uint64(child)))
            to_second = _nearest_square(own, corners_of(boxes, np.uint64(child + 1)))
            in_first, in_second = less_bits(to_first, bound), less_bits(to_second, bound)
            hopeful = in_first | in_second
            # The first hopeful group decides which child comes first.
            second_is_nearer = less_bits(to_second, to_first) & hopeful & -hopeful != 0
            stack[np.uint64(depth)] = child + 1 - second_is_nearer
            depth += (in_first != 0) & (in_second != 0)
            stack[np.uint64(depth)] = child + second_is_nearer
            depth += hopeful != 0
        else:
            reach = _farthest_square(own, corners_of(anchors, node)) * MARGIN
            best, bound = where_less(reach, bound, np.float32(count), best), lesser(reach, bound)
            leaves[np.uint64(count)] = node
            count += 1
    store(best_leaves, 0, best)
    return count, best_leaves


@subroutine
def likely_meetings(groups: Rough, mesh: CellTree, leaves: Ints, best_leaves: Rough) -> Ints:
    """For each group, the cell of its best leaf whose centre is nearest to its own."""
    nodes, cell_boxes, last_cell = mesh.nodes, mesh.cell_boxes, len(mesh.codes) - 1
    meetings = np.empty(ROUGH_WIDTH, np.int64)
    for group in range(ROUGH_WIDTH):
        first = nodes[leaves[int(best_leaves[group])], FIRST]
        cells, own = _boxes_from(cell_boxes, first), corners_of(groups.T, group)
        z, y = cells[0] + cells[3] - (own[0] + own[3]), cells[1] + cells[4] - (own[1] + own[4])
        squares = _square(z, y, cells[2] + cells[5] - (own[2] + own[5]))
        nearest = trailing_zeros(~less_bits(least_everywhere(squares), squares))
        meetings[group] = min(first + nearest, last_cell) << SAMPLE_BITS | WIDTH * group
    return meetings


@subroutine
def hopeful_cells(packet: Rough, groups: Rough, mesh: CellTree, leaves: Ints) -> Ints:
    """Rows of a group's meeting with a leaf's first cell, and a bit for each cell that may be nearer to a sample."""
    nodes, boxes, cell_boxes = mesh.nodes, mesh.boxes, mesh.cell_boxes
    bounds, hopeful_groups = np.empty(ROUGH_WIDTH, np.float32), np.empty(len(leaves), np.int64)
    for group in range(ROUGH_WIDTH):
        bounds[group] = _largest_in_group(packet, LEAST, group, 1.0)
    for leaf in range(len(leaves)):
        squares = _nearest_square(_boxes_from(groups, 0), corners_of(boxes, np.uint64(leaves[leaf])))
        hopeful_groups[leaf] = less_bits(squares, load(bounds, 0))
    found, count = np.empty((len(leaves) * ROUGH_WIDTH, 2), np.int64), np.uint64(0)
    for leaf in range(len(leaves)):
        node, hopeful = np.uint64(leaves[leaf]), hopeful_groups[leaf]
        first, present = nodes[node, FIRST], (1 << nodes[node, STOP] - nodes[node, FIRST]) - 1
        own = _boxes_from(cell_boxes, first)
        while hopeful:
            first_sample, cells = trailing_zeros(hopeful) * WIDTH, 0
            hopeful &= hopeful - 1
            for step in range(WIDTH):
                at = np.uint64(first_sample + step)
                cells |= less_bits(_point_square(own, packet[0, at], packet[1, at], packet[2, at]), packet[LEAST, at])
            found[count, 0], found[count, 1] = first << SAMPLE_BITS | first_sample, cells & present
            count += np.uint64(cells & present != 0)
    return found[:count]


@subroutine
def meetings_of(found: Ints, done: Ints) -> Ints:
    """One meeting for each bit that `hopeful_cells` has set, but for each group's one that is `done`."""
    meetings, count = np.empty(len(found) * ROUGH_WIDTH + 1, np.int64), np.uint64(0)
    for row in range(len(found)):
        first, cells = found[row, 0], found[row, 1]
        skipped = done[np.uint64((first & SAMPLE_MASK) // WIDTH)]
        while cells:
            for _ in range(4):  # most have fewer, and a branch costs more
                meeting = meetings[count] = first + (trailing_zeros(cells) << SAMPLE_BITS)
                count += np.uint64((cells != 0) & (meeting != skipped))
                cells &= cells - 1
    return meetings[:count]
