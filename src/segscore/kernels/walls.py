"""Following two masks' walls along the lines of their grid."""

import numpy as np

from segscore.base.types import Floats, Ints
from segscore.kernels.compile import inlined, kernel, subroutine
from segscore.kernels.extent import Triple
from segscore.kernels.keys import count_below
from segscore.kernels.ties import Index

_CURSORS = 256  # nearly all walls lie within this many voxels of each other
_FAR_EDGES = 32  # beyond so many, searching is quicker than walking


@subroutine
def _place(edges: Ints, key: int, cursor: int) -> int:
    """How many edges of the flattened runs are at most the key. It is odd inside a run, and `cursor` or more."""
    if cursor + _FAR_EDGES < len(edges) and edges[np.uint64(cursor + _FAR_EDGES)] <= key:
        return count_below(edges, key + 1)
    while cursor < len(edges) and edges[np.uint64(cursor)] <= key:
        cursor += 1
    return cursor


@kernel
def wall_offsets(keys: Ints, step: int, reference: Ints, prediction: Ints) -> Floats:
    """From each last voxel that two flattened masks share, how many steps the prediction reaches beyond the reference.

    It is NaN where the shorter mask begins again, or ends where the other begins: that is a hole, and no wall.
    """
    offsets = np.empty(len(keys))
    # At each depth the keys rise, so each has cursors of its own. The last pair serves all greater depths.
    ours, theirs = np.zeros(_CURSORS + 1, np.int64), np.zeros(_CURSORS + 1, np.int64)
    for line in range(len(keys)):
        depth = lead = 0
        while True:
            key = keys[line] + (depth + 1) * step
            slot = np.uint64(min(depth, _CURSORS))
            ours[_CURSORS] = theirs[_CURSORS] = 0
            ours[slot], theirs[slot] = _place(reference, key, ours[slot]), _place(prediction, key, theirs[slot])
            in_reference, in_prediction = ours[slot] & 1, theirs[slot] & 1
            if depth == 0:
                lead = in_prediction - in_reference
            if lead == 0 or in_prediction - in_reference != lead:
                break
            depth += 1
        offsets[line] = np.nan if in_reference or in_prediction else lead * depth
    return offsets


@inlined
def _cell(places: Floats, point: int) -> tuple[Index, Triple]:
    """The cell of the lattice that holds a point, and how far into it the point lies."""
    plane, row, column = int(places[0, point]), int(places[1, point]), int(places[2, point])
    return (plane, row, column), (places[0, point] - plane, places[1, point] - row, places[2, point] - column)


@inlined
def _corner(cell: Index, shares: Triple, corner: int) -> tuple[tuple[np.uint64, np.uint64, np.uint64], float]:
    """One of a cell's eight nodes, and its trilinear weight."""
    up, back, right = corner & 1, corner >> 1 & 1, corner >> 2
    weight = (shares[0] if up else 1 - shares[0]) * (shares[1] if back else 1 - shares[1])
    node = np.uint64(cell[0] + up), np.uint64(cell[1] + back), np.uint64(cell[2] + right)
    return node, weight * (shares[2] if right else 1 - shares[2])


@kernel
def smooth_faces(places: Floats, faces: Floats, nodes: Floats) -> Floats:
    """(3, n) vectors that each lie along an axis, spread over a lattice and read back at their places in it.

    The lattice's `nodes` are zeros of shape (slices, rows, columns, 3).
    """
    for point in range(places.shape[1]):
        cell, shares = _cell(places, point)
        axis = 0 if faces[0, point] else 1 if faces[1, point] else 2
        size = faces[axis, point]
        for corner in range(8):
            (plane, row, column), weight = _corner(cell, shares, corner)
            nodes[plane, row, column, axis] += weight * size
    smoothed = np.empty(faces.shape)
    for point in range(places.shape[1]):
        cell, shares = _cell(places, point)
        first = second = third = 0.0
        for corner in range(8):
            (plane, row, column), weight = _corner(cell, shares, corner)
            first += weight * nodes[plane, row, column, 0]
            second += weight * nodes[plane, row, column, 1]
            third += weight * nodes[plane, row, column, 2]
        smoothed[0, point], smoothed[1, point], smoothed[2, point] = first, second, third
    return smoothed
