"""Exact distances from the centres of one surface's patches to those of another, by the search of cells."""

from typing import Any

import numpy as np

from segscore.base.types import Floats, Ints
from segscore.kernels.compile import kernel, subroutine
from segscore.kernels.lanes import WIDTH, less_bits, lesser, load, store
from segscore.kernels.mesh_cells import CellTree
from segscore.kernels.patches import Patches, patch_square
from segscore.kernels.pieces import hull_square
from segscore.kernels.rough_search import LEAST, PACKET_SAMPLES
from segscore.kernels.triangle_search import ROOM, filled_up, meet, search_samples


@subroutine
def _measure_patches(packet: Floats, meetings: Ints, mesh: CellTree, shapes: tuple[Patches, Floats]) -> None:
    (patches, hulls), numbers, centres = shapes, mesh.codes, mesh.origins
    # A patch is no farther than its centre.
    for at in range(len(meetings)):
        _, (z, y, x), least = meet(packet, centres, meetings[at])
        store(packet, least, lesser(load(packet, least), z * z + y * y + x * x))
    for at in range(len(meetings)):
        cell, point, least = meet(packet, centres, meetings[at])
        patch, squares = np.uint64(numbers[cell]), load(packet, least)
        if less_bits(hull_square(hulls, patch, point), squares):
            centre = centres[cell, 0], centres[cell, 1], centres[cell, 2]
            store(packet, least, patch_square(patches, numbers[cell], centre, point, squares))


@kernel
def patch_distances(
    centres: Floats,
    order: Ints,
    leaf_cuts: Ints,
    target_fields: tuple[Any, ...],
    patch_fields: tuple[Any, ...],
    hulls: Floats,
    steps_per_unit: float,
    distances: Floats,
) -> None:
    """Write the distance of each centre between the cuts of its tree's `order`, rounded to a step."""
    target, shapes = CellTree(*target_fields), (Patches(*patch_fields), hulls)
    samples, places = np.zeros((LEAST + 1) * ROOM), np.zeros(ROOM, np.int64)
    leaves, size = np.empty(len(target.nodes), np.int64), 0
    for leaf in range(len(leaf_cuts) - 1):
        for at in range(leaf_cuts[leaf], leaf_cuts[leaf + 1]):
            places[size] = order[at]
            for axis in range(3):
                samples[axis * ROOM + size] = centres[order[at], axis]
            size += 1
        # The next leaf may be far away, so a group ends here.
        size = filled_up(samples, places, size, WIDTH)
        if size + 3 * PACKET_SAMPLES > ROOM or leaf == len(leaf_cuts) - 2:
            size = filled_up(samples, places, size, PACKET_SAMPLES)
            search_samples(
                samples, places[:size], target, hulls, shapes, _measure_patches, leaves, steps_per_unit, distances
            )
            size = 0
