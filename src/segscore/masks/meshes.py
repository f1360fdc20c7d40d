"""Surface meshes, and the voxels that they enclose.

A mesh is filled, and then scored like any mask: a voxel is inside if its centre is. **Volumes and distances are those
of the filled voxels, and not of the triangles.** Detail that is finer than a voxel is lost.

- A predicted mesh is filled on the reference's grid, or on that of `--image` if the reference has no position.
- A reference mesh is filled on the grid of `--image`, or else on each prediction's own, with a warning if their voxels
  differ in size.
- If nothing has a grid, the voxels are cubes of 0.5 mm, halved until the reference is 128 of them long. `--spacing`
  sets another size.

Where a mesh reaches beyond the grid, the grid is extended with a warning, and that part counts as an error. A mesh that
lies wholly outside it is refused.

The direction of the normals does not matter. Equal points are merged, and quads, polygons and strips are read. A closed
piece that lies wholly within the others is a cavity, and pieces that only overlap are united. Where one piece passes
through itself, the part that it encloses twice is outside. An opening, such as the end of a vessel, gets a lid from its
rim to its centre, with a warning. A surface is refused if its lids would add more than a quarter to its area.
"""

from math import ceil, log2

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.limits import MAX_AXIS_VOXELS, MAX_CONTOUR_POINTS
from segscore.base.types import Floats, Ints
from segscore.base.wording import structure_title
from segscore.masks.contours import between_crossings, ranges, row_crossings
from segscore.masks.filling import holding_all
from segscore.masks.grid import LPS_TO_RAS, Grid, as_index
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Segmentation, Structure
from segscore.masks.shells import Shells

LARGEST_OWN_VOXEL_MM = 0.5
LEAST_OWN_VOXELS = 128  # along the longest side
# In RAS and in voxels, so that a centre that lies on a face falls to the same side however the grid is stored.
_TIE_BREAK = np.array([1.0, 1.3, 1.7]) * 1e-4


class Mesh(Struct, frozen=True):
    """One file's surface, in millimetres. It has a label or a name, and is empty if it has an error."""

    shells: Shells
    is_ras: bool = True  # False until it is known whether the points are RAS or LPS
    label: int | None = 1
    name: str | None = None
    error: str = ""

    def taken_as(self, space: str) -> "Mesh":
        if self.is_ras:
            return self
        points = self.shells.points * np.diag(LPS_TO_RAS)[:3] if space == "lps" else self.shells.points
        return replace(self, shells=self.shells._replace(points=points), is_ras=True)


class Meshes(Struct, frozen=True):
    """Structures that have no voxels yet. Meshes with one label and name are one structure."""

    source: str
    meshes: tuple[Mesh, ...]
    findings: tuple[Finding, ...] = ()

    @property
    def is_ras(self) -> bool:
        return all(mesh.is_ras for mesh in self.meshes)

    def taken_as(self, space: str) -> "Meshes":
        """In RAS, if those that do not say are in this space."""
        return replace(self, meshes=tuple(mesh.taken_as(space) for mesh in self.meshes))


def fill_meshes(meshes: Meshes, grid: Grid) -> Segmentation:
    """The voxels whose centres lie inside, on the grid's lattice, which is extended to hold them all."""
    structures: dict[tuple[int | None, str | None], Structure] = {}
    findings = meshes.findings
    for mesh in meshes.meshes:
        earlier = structures.get((mesh.label, mesh.name), Structure(Mask.empty()))
        mask = earlier.mask | _enclosed(mesh.shells, grid, meshes.source)
        structures[mesh.label, mesh.name] = Structure(mask, mesh.label, mesh.name, earlier.error or mesh.error)
        if len(mesh.shells.triangles) and not mask:
            title = structure_title(mesh.name or mesh.label)
            text = f"In {meshes.source}, {title} holds no voxel's centre, and so is empty."
            findings += (Finding("mesh-too-small", "warning", text),)
    return holding_all(Segmentation(meshes.source, grid, tuple(structures.values()), findings, cropped=True))


def own_mesh_grid(meshes: Meshes, spacing: tuple[float, ...]) -> Grid:
    """Voxels whose edges run through the origin, so that the lattice does not depend on where the meshes lie."""
    if len(spacing) not in (0, 1, 3):
        raise InputError("For meshes, `--spacing=` takes the size of a voxel: one value, or one each for x, y and z.")
    points = np.concatenate([mesh.shells.points for mesh in meshes.meshes])
    low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else (np.zeros(3), np.full(3, 100.0))
    finest = 2.0 ** -ceil(log2(LEAST_OWN_VOXELS / (high - low).max()))
    sizes = np.broadcast_to(spacing or (min(finest, LARGEST_OWN_VOXEL_MM),), 3)
    affine = np.diag([*sizes, 1.0])
    affine[:3, 3] = (np.floor(low / sizes) - 0.5) * sizes
    return Grid.from_array_order(as_index(np.ceil((high - low) / sizes) + 3), affine, (2, 1, 0), meshes.source)


def _enclosed(shells: Shells, grid: Grid, source: str) -> Mask:
    """A shell that lies wholly within the others is a cavity. Shells that only overlap are united."""
    if not len(shells.triangles):
        return Mask.empty()
    axis = grid.uneven.axis if grid.uneven else 0
    order = [axis, *(other for other in range(3) if other != axis)]
    # Between uneven slices, a straight edge is straight in their places, and not in their indices.
    places = replace(grid, uneven=None).to_indices(shells.points + _TIE_BREAK * min(grid.spacing))[:, order]
    if np.abs(places).max() > MAX_AXIS_VOXELS / 2:
        raise InputError(f"{source} lies impossibly far from the image. Check its unit, and give `--mesh-unit=`.")
    try:
        starts, ends, slices, triangles = _cuts(places, shells.triangles, grid)
        keys, cuts = row_crossings(starts, ends, slices)
    except InputError as error:
        raise InputError(f"In {source}, {error.text}") from error
    numbers = shells.numbers[triangles[cuts]]
    by_shell = np.argsort(numbers, kind="stable")
    insides = map(between_crossings, np.split(keys[by_shell], np.flatnonzero(np.diff(numbers[by_shell])) + 1))
    whole = Mask.empty()
    for inside in sorted(insides, key=lambda mask: -mask.count):
        whole = whole - inside if whole.shared_count(inside) == inside.count else whole | inside
    return whole.reoriented([order.index(axis) for axis in range(3)])


def _cuts(places: Floats, triangles: Ints, grid: Grid) -> tuple[Floats, Floats, Ints, Ints]:
    """Where slices cut triangles: the row and column of both ends of each cut, its slice and its triangle."""
    heights = places[:, 0]
    next_slices = np.ceil(grid.uneven.index_at(heights) if grid.uneven else heights).astype(np.int64)
    low, middle, high = np.take_along_axis(triangles, heights[triangles].argsort(axis=1), axis=1).T
    counts = next_slices[high] - next_slices[low]
    if counts.sum() > MAX_CONTOUR_POINTS:
        raise InputError(f"its triangles cross over {MAX_CONTOUR_POINTS:,} slices. Use larger voxels.")
    cut, slices = np.repeat(np.arange(len(triangles)), counts), ranges(next_slices[low], counts)
    low, middle, high = low[cut], middle[cut], high[cut]
    levels = grid.uneven.place_of(slices) if grid.uneven else slices

    def point_between(lower: Ints, upper: Ints) -> Floats:
        """From the lower end, so that the two triangles of an edge find exactly the same point."""
        shares = (levels - heights[lower]) / (heights[upper] - heights[lower])
        return np.asarray(places[lower, 1:] + shares[:, None] * (places[upper, 1:] - places[lower, 1:]))

    is_below = slices < next_slices[middle]
    on_short_edge = point_between(np.where(is_below, low, middle), np.where(is_below, middle, high))
    return point_between(low, high), on_short_edge, slices, cut
