"""The surface of a drawing's prisms: samples weighted by area, measured to the nearest point of the other surface."""

from math import sqrt

import numpy as np

from segscore.base.errors import InputError
from segscore.base.threads import map_in_threads
from segscore.base.types import Floats
from segscore.kernels.keys import keys_of
from segscore.kernels.layered_edges import prism_distances
from segscore.masks.grid import Grid
from segscore.masks.placed_points import DECIMALS
from segscore.masks.prisms import LATTICE_AXES, Prisms
from segscore.protocol.convention import Convention
from segscore.surfaces.distances import Directed, Elements, SurfaceDistances

SAMPLES = 40_000  # of a small structure
MAX_STEP_MM = 0.5  # on a large one; finer than most pixels, so that a hot spot's samples lie in connected voxels
MAX_AREA_MM2 = 10e6  # a whole body has a fifth of it
GOLDEN_SHARE = (sqrt(5) - 1) / 2  # its multiples spread over a wall's height more evenly than any other's
ON_CENTRE_DECIMALS = 6


def measure_prisms(
    reference: Prisms, prediction: Prisms, grid: Grid, convention: Convention, jobs: int = 1
) -> SurfaceDistances:
    """The grid only says where each sample lies. Distances to an empty side are infinite."""

    def directed(start: Prisms, end: Prisms) -> Directed:
        points, areas_mm2 = _samples(start)
        outlines = end.outlines
        parts = map_in_threads(
            lambda part: prism_distances(part, outlines, end.bounds), np.array_split(points, jobs), jobs
        )
        distances, are_inside = (np.concatenate(columns) for columns in zip(*parts, strict=True))
        indices = grid.to_indices(points @ start.axes)
        voxels = np.ceil(indices.round(ON_CENTRE_DECIMALS)).astype(np.int64)
        elements = Elements(keys_of(voxels), indices - voxels, areas_mm2, inside_other=are_inside)
        return Directed(elements, distances.round(DECIMALS), grid)[elements.keys.argsort(kind="stable")]

    return SurfaceDistances(directed(reference, prediction), directed(prediction, reference), convention)


def _samples(prisms: Prisms) -> tuple[Floats, Floats]:
    """(n, 3) points, and the area that each stands for."""
    if not prisms:
        return np.empty((0, 3)), np.empty(0)
    lows, highs = prisms.bounds[prisms.edge_layers], prisms.bounds[prisms.edge_layers + 1]
    walls_mm2 = prisms.edge_lengths * (highs - lows)
    least_area_mm2 = walls_mm2.sum() + np.abs(np.diff(prisms.areas_mm2)).sum()
    if least_area_mm2 > MAX_AREA_MM2:
        raise InputError(
            f"A structure has over {MAX_AREA_MM2 / 1e6:g} m² of surface, the limit of the contour convention. "
            "Leave it out with `--labels=`, or pass `--convention mesh`."
        )
    step_mm = max(min(sqrt(least_area_mm2 / SAMPLES), MAX_STEP_MM), prisms.least_step_mm)
    on_walls = _on_walls(prisms, walls_mm2, step_mm)
    on_faces = _on_level_faces(prisms, step_mm)
    # The largest distance is often at a corner. Corners have no area, and so count for nothing else.
    corners = [np.column_stack([prisms.outlines.edges[:, :2], heights]) for heights in (lows, highs)]
    counts = len(on_walls), len(on_faces), 2 * len(lows)
    areas_mm2 = np.repeat([walls_mm2.sum() / len(on_walls), step_mm**2, 0.0], counts)
    return np.concatenate([on_walls, on_faces, *corners]), areas_mm2


def _on_walls(prisms: Prisms, walls_mm2: Floats, step_mm: float) -> Floats:
    """One point to each equal share of the walls' area, however densely the vertices lie."""
    ends_mm2 = np.cumsum(walls_mm2)
    numbers = np.arange(int(ends_mm2[-1] / step_mm**2) + 1) + 0.5
    places_mm2 = numbers * (ends_mm2[-1] / len(numbers))
    walls = ends_mm2.searchsorted(places_mm2)
    to_go = ((ends_mm2[walls] - places_mm2) / walls_mm2[walls])[:, None]
    edges, layers = prisms.outlines.edges[walls], prisms.edge_layers[walls]
    heights = prisms.bounds[layers] + numbers * GOLDEN_SHARE % 1 * np.diff(prisms.bounds)[layers]
    return np.column_stack([edges[:, 2:] + to_go * (edges[:, :2] - edges[:, 2:]), heights])


def _on_level_faces(prisms: Prisms, step_mm: float) -> Floats:
    """Where only one of the layers below and above a bound is filled."""
    above = np.arange(1, len(prisms.areas))
    faces, origin = prisms.on_lattice(step_mm, np.append(above - 1, above), np.append(above, above))
    indices = faces.indices()
    return np.column_stack([origin + step_mm * indices[:, 1:] @ LATTICE_AXES, prisms.bounds[indices[:, 0]]])
