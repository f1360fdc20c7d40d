"""Nearest lattice points at any distance: a tree of boxes, searched by packets of neighbouring queries.

Positions are voxel indices held as floats. Differences are taken before scaling, so a distance does not depend on
where the grid starts.
"""

from typing import Any

import numpy as np

from segscore.base.types import Floats, Ints
from segscore.kernels.compile import inlined, kernel, subroutine, trailing_zeros
from segscore.kernels.keys import index_of
from segscore.kernels.lanes import WIDTH, Lanes, greater, less_bits, lesser, load, store
from segscore.kernels.tree import CHILD, FIRST, HIGH, MAX_DEPTH, STOP, Spacing, build_tree, node_boxes

# Tuned on abdominal and tumour masks. They change the time, never the answer.
STRIP_COLUMNS = 16  # a power of two
LEAF_STRIPS = 24
PACKET_POINTS = 64  # in groups of WIDTH, each with a bit in a word
# Where a packet's coordinates and least squared distances start in its one array.
Z, Y, X, LEAST = (part * PACKET_POINTS for part in range(4))


@kernel
def strip_tree(keys: Ints, spacing: Spacing) -> tuple[Floats, Ints, Floats]:
    """Sorted keys as short strips of a row: their boxes in the order of their tree, its nodes and their boxes."""
    firsts, lasts, count = np.empty(len(keys) + 1, np.int64), np.empty(len(keys), np.int64), 0
    before = keys[0]
    for index in range(len(keys)):
        key = firsts[np.uint64(count)] = keys[index]
        count += (key != before + 1) | (key & STRIP_COLUMNS - 1 == 0)
        lasts[np.uint64(count - 1)] = before = key
    order, nodes = build_tree(firsts[:count], spacing, np.int64(LEAF_STRIPS))
    strips = np.empty((count, 6))
    for strip in range(count):
        own = np.uint64(order[strip])
        plane, row, column = index_of(firsts[own])
        strips[strip, 0] = strips[strip, HIGH] = plane
        strips[strip, 1] = strips[strip, HIGH + 1] = row
        strips[strip, 2], strips[strip, HIGH + 2] = column, column + lasts[own] - firsts[own]
    return strips, nodes, node_boxes(strips, nodes)


@inlined
def _gap(boxes: Floats, box: Any, axis: int, at: Lanes) -> Lanes:
    return at - lesser(greater(at, boxes[box, axis]), boxes[box, HIGH + axis])


@inlined
def _square(z: Lanes, y: Lanes, x: Lanes, spacing: Spacing) -> Lanes:
    z, y, x = z * spacing[0], y * spacing[1], x * spacing[2]
    return z * z + y * y + x * x


@inlined
def _box_square(boxes: Floats, box: Any, packet: Floats, lane: int, spacing: Spacing) -> Lanes:
    z, y, x = load(packet, Z + lane), load(packet, Y + lane), load(packet, X + lane)
    return _square(_gap(boxes, box, 0, z), _gap(boxes, box, 1, y), _gap(boxes, box, 2, x), spacing)


@subroutine
def _search(
    packet: Floats, groups: int, strips: Floats, nodes: Ints, boxes: Floats, spacing: Spacing, stack: Ints
) -> None:
    """Walk the tree once for a packet. The stack holds nodes, each with the groups that may find something there."""
    stack[0, 0], stack[0, 1], depth = 0, groups, 1
    while depth:
        depth -= 1
        node, groups, hopeful = np.uint64(stack[depth, 0]), stack[depth, 1], 0
        while groups:
            group = trailing_zeros(groups)
            groups &= groups - 1
            squares = _box_square(boxes, node, packet, group * WIDTH, spacing)
            hopeful |= (less_bits(squares, load(packet, LEAST + group * WIDTH)) != 0) << group
        child = nodes[node, CHILD]
        if hopeful and child:
            lane = trailing_zeros(hopeful) * WIDTH
            to_first = _box_square(boxes, np.uint64(child), packet, lane, spacing)
            second_is_nearer = less_bits(_box_square(boxes, np.uint64(child + 1), packet, lane, spacing), to_first) & 1
            stack[depth, 0], stack[depth + 1, 0] = child + 1 - second_is_nearer, child + second_is_nearer
            stack[depth, 1] = stack[depth + 1, 1] = hopeful
            depth += 2
            continue
        while hopeful:
            lane = trailing_zeros(hopeful) * WIDTH
            hopeful &= hopeful - 1
            z, y, x = load(packet, Z + lane), load(packet, Y + lane), load(packet, X + lane)
            least = load(packet, LEAST + lane)
            for strip in range(np.uint64(nodes[node, FIRST]), np.uint64(nodes[node, STOP])):
                squares = _square(z - strips[strip, 0], y - strips[strip, 1], _gap(strips, strip, 2, x), spacing)
                least = lesser(least, squares)
            store(packet, LEAST + lane, least)


@kernel
def lower_squares(
    queries: Ints, strips: Floats, nodes: Ints, boxes: Floats, spacing: Spacing, squares: Floats
) -> float:
    """Lower each sorted key's squared distance in `squares` to that of its nearest strip, and return the largest."""
    order, packets = build_tree(queries, spacing, np.int64(PACKET_POINTS))
    packet, stack, largest = np.empty(4 * PACKET_POINTS), np.empty((MAX_DEPTH, 2), np.int64), 0.0
    for leaf in range(len(packets)):
        if packets[leaf, CHILD]:
            continue
        own = order[packets[leaf, FIRST] : packets[leaf, STOP]]
        group_count = (len(own) + WIDTH - 1) // WIDTH
        for lane in range(group_count * WIDTH):
            query = own[min(lane, len(own) - 1)]
            packet[Z + lane], packet[Y + lane], packet[X + lane] = index_of(queries[query])
            packet[LEAST + lane] = squares[query]
        _search(packet, (1 << group_count) - 1, strips, nodes, boxes, spacing, stack)
        for lane in range(len(own)):
            squares[own[lane]], largest = packet[LEAST + lane], max(largest, packet[LEAST + lane])
    return largest
