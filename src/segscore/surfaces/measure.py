"""From two masks to their surface distances."""

import numpy as np

from segscore.base.errors import InputError
from segscore.base.threads import map_in_threads
from segscore.base.types import Floats
from segscore.masks.grid import Box, Grid
from segscore.masks.mask import Mask
from segscore.surfaces.convention import Convention
from segscore.surfaces.distances import Directed, Elements, SurfaceDistances
from segscore.surfaces.search import LatticePoints, Spacing

# Below this a thread costs more than it saves.
RUNS_PER_THREAD = 3000


class LatticeSurface:
    """Elements that all lie on one lattice, so that distances run from point to point."""

    def __init__(self, elements: Elements, spacing: Spacing) -> None:
        self.elements = elements
        self._points = LatticePoints(elements.keys, spacing)

    def distances_from(self, queries: Elements) -> Floats:
        return self._points.distances_from(queries.keys)


def measure(
    reference: Mask,
    prediction: Mask,
    grid: Grid,
    convention: Convention,
    unknown: Mask | None = None,
    jobs: int = 1,
) -> SurfaceDistances:
    """The one distance computation of a pair. Voxels in `unknown` are neither inside nor outside.

    Where a mask has no surface, the other's distances are infinite.
    """
    if grid.unit == "px" and grid.ndim == 3:
        raise InputError(
            "Distances in 3D need the voxel spacing, and the input has none. Give it in millimetres, in the "
            "array's own axis order: --spacing 3 0.8 0.8, or spacing=(3, 0.8, 0.8) in Python."
        )
    jobs = min(jobs, 1 + (len(reference.runs) + len(prediction.runs)) // RUNS_PER_THREAD)
    # Kept on the mask, so that a reference's surface serves every method.
    surfaces = map_in_threads(
        lambda mask: mask.derived(_surface, grid.box, grid.spacing, convention, unknown or None),
        [reference, prediction],
        jobs,
    )

    def directed(side: int) -> Directed:
        elements, target = surfaces[side].elements, surfaces[1 - side]
        if not len(target.elements.keys):
            return Directed(elements, np.full(len(elements.keys), np.inf), grid)
        return Directed(elements, target.distances_from(elements), grid)

    forward, backward = map_in_threads(directed, [0, 1], jobs)
    return SurfaceDistances(forward, backward, convention)


def _surface(mask: Mask, image: Box, spacing: Spacing, convention: Convention, unknown: Mask | None) -> LatticeSurface:
    ndim = 2 if image[1][0] == 1 else 3
    solid = mask if unknown is None else mask | unknown
    if convention.border == "open":
        solid = solid | (mask.dilated(ndim, 26) - Mask.filling(image))
    return LatticeSurface(Elements(mask.outline(ndim, convention.neighbours, solid).keys()), spacing)
