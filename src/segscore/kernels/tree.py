"""Binary trees over voxels in Morton order, which keeps neighbours together."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segscore.base.types import Ints
from segscore.kernels.compile import inlined, kernel, leading_zeros, subroutine
from segscore.kernels.keys import count_below, fields_of, plane_bounds, slice_of

Spacing = tuple[float, float, float]

INDEX_BITS = 33
INDEX_MASK = (1 << INDEX_BITS) - 1
MOST_CELLS = 1023  # along each axis
DIGIT_BITS = 11
MAX_DEPTH = 128
# A node holds the items from FIRST up to STOP. A leaf's CHILD is 0; otherwise its children are CHILD and CHILD + 1.
FIRST, STOP, CHILD = 0, 1, 2
HIGH = 3  # a box is its lowest corner, and from here on its highest


@subroutine
def _spread(offset: int, scale: float) -> Any:
    """The cell at an offset, with its bits three places apart."""
    cell = np.int32(np.float32(np.int32(offset)) * np.float32(scale))
    cell = np.int32((cell | cell << 16) & 0x030000FF)
    cell = np.int32((cell | cell << 8) & 0x0300F00F)
    cell = np.int32((cell | cell << 4) & 0x030C30C3)
    return np.int32((cell | cell << 2) & 0x09249249)


@subroutine
def _morton_codes(keys: Ints, spacing: Spacing) -> Ints:
    """Each sorted key's place on a Z-shaped curve through cubic cells, with its index in the low bits."""
    low_plane, (low_row, high_row, low_column, high_column) = slice_of(keys[0]), plane_bounds(keys)
    extent = max((high_row - low_row) * spacing[1], (high_column - low_column) * spacing[2])
    extent = max(extent, (slice_of(keys[-1]) - low_plane) * spacing[0])
    # Finer cells would only take longer to sort.
    side = max(extent / MOST_CELLS, 2 * min(spacing[0], spacing[1], spacing[2]))
    codes = np.empty(len(keys), np.int64)
    for index in range(len(keys)):
        plane, row, column = fields_of(keys[index])
        code = _spread(plane - low_plane, spacing[0] / side) << 2 | _spread(row - low_row, spacing[1] / side) << 1
        codes[index] = (code | _spread(column - low_column, spacing[2] / side)) << INDEX_BITS | index
    return codes


@subroutine
def _sorted_codes(codes: Ints) -> Ints:
    """A radix sort, which overwrites its input. The indices in the low bits are in order already."""
    used_bits = 0
    for index in range(len(codes)):
        used_bits |= codes[index]
    moved = np.empty(len(codes), np.int64)
    for shift in range(INDEX_BITS, 64 - leading_zeros(used_bits), DIGIT_BITS):
        digit_mask = (1 << min(DIGIT_BITS, 64 - leading_zeros(used_bits) - shift)) - 1
        places = np.zeros(digit_mask + 1, np.int64)
        for index in range(len(codes)):
            places[np.uint64(codes[index] >> shift & digit_mask)] += 1
        below = 0
        for digit in range(len(places)):
            below, places[digit] = below + places[digit], below
        for index in range(len(codes)):
            own = np.uint64(codes[index] >> shift & digit_mask)
            moved[np.uint64(places[own])] = codes[index]
            places[own] += 1
        codes, moved = moved, codes
    return codes


@kernel
def build_tree(keys: Ints, spacing: Spacing, leaf_size: int | np.int64) -> tuple[Ints, Ints]:
    """The indices of sorted keys in the order of their tree, and its nodes. There is at least one key.

    Kernels give the size as `np.int64`: for each plain constant, Numba would compile this again.
    """
    codes = _sorted_codes(_morton_codes(keys, spacing))
    nodes = np.empty((2 * len(codes), 3), np.int64)
    nodes[0, FIRST], nodes[0, STOP] = 0, len(codes)
    node, node_count = 0, 1
    while node < node_count:
        first, stop = nodes[node, FIRST], nodes[node, STOP]
        nodes[node, CHILD] = 0
        if stop - first > leaf_size:
            shift = 63 - leading_zeros(codes[first] ^ codes[stop - 1])
            middle = first + count_below(codes[first:stop], codes[stop - 1] >> shift << shift)
            nodes[node, CHILD] = node_count
            nodes[node_count, FIRST], nodes[node_count, STOP] = first, middle
            nodes[node_count + 1, FIRST], nodes[node_count + 1, STOP] = middle, stop
            node_count += 2
        node += 1
    for index in range(len(codes)):
        codes[index] &= INDEX_MASK
    return codes, nodes[:node_count].copy()


@subroutine
def _around(boxes: NDArray[Any], first: int, stop: int, around: NDArray[Any], node: int) -> None:
    z0, y0, x0, z1, y1, x1 = corners_of(boxes, first)
    for box in range(np.uint64(first + 1), np.uint64(stop)):
        z0, y0, x0 = min(z0, boxes[box, 0]), min(y0, boxes[box, 1]), min(x0, boxes[box, 2])
        z1, y1, x1 = max(z1, boxes[box, 3]), max(y1, boxes[box, 4]), max(x1, boxes[box, 5])
    around[node, 0], around[node, 1], around[node, 2] = z0, y0, x0
    around[node, 3], around[node, 4], around[node, 5] = z1, y1, x1


@inlined
def corners_of(boxes: NDArray[Any], box: Any) -> tuple[float, float, float, float, float, float]:
    return boxes[box, 0], boxes[box, 1], boxes[box, 2], boxes[box, 3], boxes[box, 4], boxes[box, 5]


@kernel
def node_boxes(item_boxes: NDArray[Any], nodes: Ints) -> NDArray[Any]:
    """The box around each node's items, whose own boxes are in the order of the tree."""
    boxes = np.empty((len(nodes), 6), item_boxes.dtype)
    for node in range(len(nodes) - 1, -1, -1):
        child = nodes[node, CHILD]
        if child:
            _around(boxes, child, child + 2, boxes, node)
        else:
            _around(item_boxes, nodes[node, FIRST], nodes[node, STOP], boxes, node)
    return boxes
