"""Signed distances, laid on the surfaces that are shown."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from segscore.base.types import Floats
from segscore.kernels.keys import ROW, SLICE, keys_of
from segscore.masks.mask import Mask
from segscore.measures.signs import signed_distances
from segscore.report.viewer.display_mesh import Mesh, surface_mesh
from segscore.report.viewer.view import Panel, View

_CELL_STEPS = [z + y + x for z in (0, SLICE) for y in (0, ROW) for x in (0, 1)]
_ROUND_LIMITS = np.outer(10.0 ** np.arange(-4, 5), [1, 2, 3, 5]).ravel()


class Samples(NamedTuple):
    """A surface's elements. A distance is positive where the prediction lies outside the reference."""

    indices: Floats
    distances: Floats


class Surface(NamedTuple):
    mesh: Mesh
    distances: Floats  # at each vertex


def signed_samples(panel: Panel) -> list[Samples]:
    """Those of the reference and of the prediction, as the run's metrics measured them."""
    sides = panel.pair.distances.reference_to_prediction, panel.pair.distances.prediction_to_reference
    signed = signed_distances(panel.pair)
    return [Samples(side.elements.indices, distances) for side, distances in zip(sides, signed, strict=True)]


def coloured_surfaces(panel: Panel, faces: int) -> list[Surface | None]:
    """The reference's surface and the prediction's; None for an empty mask."""
    grid = panel.pair.grid

    def coloured(mask: Mask, samples: Samples) -> Surface | None:
        if not len(samples.distances):
            return None
        mesh = mask.derived(surface_mesh, grid.spacing, faces)
        return Surface(mesh, _around_vertices(samples, mesh.vertices, grid.spacing))

    sides = zip((panel.reference, panel.prediction), signed_samples(panel), strict=True)
    return [coloured(mask, samples) for mask, samples in sides]


def _around_vertices(samples: Samples, vertices: Floats, spacing: tuple[float, float, float]) -> Floats:
    """The mean over the elements in the eight voxels around each vertex, so that colours do not flicker with the steps.

    A vertex without any takes the nearest element's distance.
    """
    voxels, voxel_of = np.unique(keys_of(np.rint(samples.indices).astype(np.int64)), return_inverse=True)
    voxel_sums, voxel_counts = np.bincount(voxel_of, samples.distances), np.bincount(voxel_of)
    corners = keys_of(np.floor(vertices).astype(np.int64))
    sums, counts = np.zeros(len(vertices)), np.zeros(len(vertices))
    for step in _CELL_STEPS:
        places = np.minimum(np.searchsorted(voxels, corners + step), len(voxels) - 1)
        is_found = voxels[places] == corners + step
        sums += np.where(is_found, voxel_sums[places], 0)
        counts += is_found * voxel_counts[places]
    if (is_alone := counts == 0).any():
        tree = KDTree(samples.indices * spacing, balanced_tree=False, compact_nodes=False)
        sums[is_alone] = samples.distances[tree.query(vertices[is_alone] * spacing)[1]]
    return sums / np.maximum(counts, 1)


def colour_limit(view: View, distances: list[Floats]) -> float:
    """A round distance at which the colours saturate, so that a wide error shows beside a far one."""
    finite = [np.abs(values[np.isfinite(values)]) for values in distances]
    typical = max((np.percentile(values, 75) for values in finite if len(values)), default=0)
    voxel = min(view.grid.spacing[3 - view.grid.ndim :])
    least = np.clip(typical, 2.5 * voxel, 20 * voxel)
    return float(_ROUND_LIMITS[min(np.searchsorted(_ROUND_LIMITS, least), len(_ROUND_LIMITS) - 1)])
