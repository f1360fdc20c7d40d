"""From two masks to their surface distances."""

from segscore.base.threads import map_in_threads
from segscore.masks.grid import Box, Grid
from segscore.masks.mask import Mask
from segscore.protocol.convention import PRESETS, Convention
from segscore.surfaces.cells import surface_cells
from segscore.surfaces.distances import Directed, Elements, SurfaceDistances
from segscore.surfaces.lattice import FilledSurface, LatticeSurface
from segscore.surfaces.mesh_surface import MeshSurface
from segscore.surfaces.patch_surface import placed_mesh
from segscore.surfaces.search_points import searchable
from segscore.surfaces.smooth import SmoothSurface
from segscore.surfaces.surface import Surface
from segscore.surfaces.surfels import surfels

# Below this a thread costs more than it saves.
RUNS_PER_THREAD = {"voxel": 10_000, "surfel": 5000, "mesh": 300, "smooth": 150, "volume": 1000, "contour": 10_000}


class _Geometry:
    """A grid as the key of a surface. Regular grids give the same surface wherever they lie."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self._key = (grid.shape, grid.spacing, grid.array_axes) if grid.is_regular else id(grid)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Geometry) and self._key == other._key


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
    grid.require_spacing()
    run_count = len(reference.runs) + len(prediction.runs)
    jobs = min(jobs, 1 + run_count // RUNS_PER_THREAD[convention.surface])
    # Kept on the mask, so that a reference's surface serves every method.
    description = _Geometry(grid), convention, unknown or None
    first, second = map_in_threads(lambda mask: mask.derived(_surface, *description), [reference, prediction], jobs)

    def directed(ends: tuple[Mask, Surface, Surface]) -> Directed:
        mask, start, end = ends
        # A direction that is most of the work gets most of the threads.
        share = round(jobs * len(mask.runs) / (run_count or 1)) or 1
        return Directed(start.elements_beside(end), start.distances_to(end, share), grid)

    forward, backward = map_in_threads(directed, [(reference, first, second), (prediction, second, first)], jobs)
    volumes = None
    if convention.means == "volume":
        volumes = measure(reference, prediction, grid, PRESETS["simpleitk"], unknown=unknown, jobs=jobs)
    return SurfaceDistances(forward, backward, convention, volumes)


def _surface(mask: Mask, geometry: _Geometry, convention: Convention, unknown: Mask | None) -> Surface:
    grid = geometry.grid
    ndim, image = grid.ndim, grid.box
    if convention.border == "open" and reaches_border(mask, image, ndim):
        beyond = mask.dilated(ndim, 26) - Mask.filling(image)
        unknown = beyond | unknown if unknown else beyond
    if convention.surface == "voxel":
        solid = mask | unknown if unknown else mask
        keys = targets = mask.outline_keys(ndim, convention.neighbours, solid)
        if convention.target_neighbours != "same":
            targets = mask.outline_keys(ndim, convention.target_neighbours, solid)
        return LatticeSurface(Elements(keys), searchable(targets, grid))
    if convention.surface == "surfel":
        elements = surfels(mask, grid, unknown, as_slab=convention.flat == "slab")
        return LatticeSurface(elements, searchable(elements.keys, grid, elements.offsets))
    if convention.surface == "volume":
        return FilledSurface(mask - unknown if unknown else mask, grid)
    if convention.surface == "smooth":
        return SmoothSurface(mask, grid, unknown)
    # MeshMetrics reverses the array's axes before it meshes.
    axes = grid.array_axes[::-1] if convention.triangles == "lorensen" and ndim == 3 else None
    cells = surface_cells(mask, ndim, unknown)
    return MeshSurface(cells, ndim, grid.spacing, axes) if grid.is_regular else placed_mesh(cells, grid, axes)


def reaches_border(mask: Mask, image: Box, ndim: int) -> bool:
    (low, high), (image_low, image_high) = mask.box, image
    return any(low[axis] <= image_low[axis] or high[axis] >= image_high[axis] for axis in range(3 - ndim, 3))
