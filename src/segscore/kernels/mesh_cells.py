"""A marching-cubes mesh as a tree of cells, in physical coordinates.

What a cell holds is looked up by its code in `Shapes`, as positions from the cell's last voxel.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segscore.base.types import Bools, Floats, Ints
from segscore.kernels.cells import Codes
from segscore.kernels.compile import kernel
from segscore.kernels.keys import index_of
from segscore.kernels.lanes import ROUGH_WIDTH, WIDTH, load, store
from segscore.kernels.tree import FIRST, HIGH, STOP, Spacing, node_boxes

Rough = NDArray[np.float32]  # good enough to rule cells out, and twice as quick

MAX_CELL_SAMPLES = 8
ANCHOR, BOUNDS_COLUMNS = 6, 9  # a code's bounds are its box, and from here on a point of its mesh
# A share of a coordinate. It covers the rounding of two rough positions and of their difference.
ROUGH_ERROR = 1e-6


class Shapes(NamedTuple):
    """The mesh of every cell code on one spacing."""

    sample_starts: Ints  # (257,)
    samples: Floats  # (3, n), then padding
    piece_starts: Ints  # (513,): each code's rectangles, then its triangles
    pieces: Floats
    hulls: Floats  # (256, 16)
    bounds: Floats  # (256, 9)


class Queries(NamedTuple):
    """The cells whose samples are measured, in the order of their keys."""

    keys: Ints
    codes: Codes
    starts: Ints  # of each cell's samples among all
    skipped: Bools
    order: Ints  # of their tree
    spacing: Spacing


class CellTree(NamedTuple):
    """A mesh's cells in the order of its tree. A leaf has up to ROUGH_WIDTH."""

    codes: Codes | Ints  # each cell's row in the tables of shapes; a patch has a row of its own
    origins: Floats  # (n, 3): each cell's last voxel, or the centre of a patch
    cell_boxes: Rough  # (6, n + ROUGH_WIDTH)
    nodes: Ints
    boxes: Rough
    anchors: Rough  # for each node, a box around one point of its mesh
    rough_scale: float  # from physical to rough lengths, whose squares must not underflow in any unit


@kernel
def cell_origins(keys: Ints, order: Ints, spacing: Spacing) -> Floats:
    origins = np.empty((len(keys), 3))
    for cell in range(len(keys)):
        index = index_of(keys[np.uint64(order[cell])])
        for axis in range(3):
            origins[cell, axis] = index[axis] * spacing[axis]
    return origins


@kernel
def cell_tree(codes: Codes | Ints, origins: Floats, nodes: Ints, bounds: Floats, rough_scale: float) -> tuple[Any, ...]:
    """The fields of a CellTree. The cells come in the order of the tree."""
    cell_boxes = np.zeros((6, len(codes) + ROUGH_WIDTH), np.float32)
    for cell in range(len(codes)):
        code = np.uint64(codes[cell])
        for axis in range(3):
            low, high = origins[cell, axis] + bounds[code, axis], origins[cell, axis] + bounds[code, HIGH + axis]
            slack = (abs(low) + abs(high)) * ROUGH_ERROR
            cell_boxes[axis, cell], cell_boxes[HIGH + axis, cell] = (
                (low - slack) * rough_scale,
                (high + slack) * rough_scale,
            )
    anchors = np.empty((len(nodes), 6), np.float32)
    for node in range(len(nodes)):
        middle = np.uint64(nodes[node, FIRST] + nodes[node, STOP] >> 1)
        for axis in range(3):
            anchor = (origins[middle, axis] + bounds[codes[middle], ANCHOR + axis]) * rough_scale
            slack = abs(anchor) * ROUGH_ERROR
            anchors[node, axis], anchors[node, HIGH + axis] = anchor - slack, anchor + slack
    return codes, origins, cell_boxes, nodes, node_boxes(cell_boxes.T, nodes), anchors, rough_scale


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
