"""One structure's two masks, with all that is measured on them computed once and on demand."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import TYPE_CHECKING, Literal, NamedTuple

from immutabledict import immutabledict
from msgspec import Struct
from msgspec.structs import replace

from segscore.base.findings import Finding
from segscore.base.lazy import Remembering, lazy
from segscore.masks.drawing import Drawings
from segscore.masks.grid import Box, Grid
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Structure, Volume
from segscore.masks.sizes import shared_size, size_of
from segscore.measures.slicing import distances_within_slices, plane_grid, slice_axis
from segscore.protocol.convention import PRESETS, Convention
from segscore.protocol.schema import Protocol
from segscore.surfaces.distances import SurfaceDistances
from segscore.surfaces.measure import measure

if TYPE_CHECKING:
    from segscore.masks.prisms import Prisms

Status = Literal["ok", "missed", "spurious", "absent", "unpaired", "not-drawn", "bad-reference", "error"]


def status_of(has_reference: bool, has_prediction: bool) -> Status:
    if has_reference:
        return "ok" if has_prediction else "missed"
    return "spurious" if has_prediction else "absent"


class Match(NamedTuple):
    """A structure of the reference beside the same structure of the prediction."""

    name: str
    label: int | None
    reference: Mask
    prediction: Mask
    undeclared: bool = False  # a predicted name that this case's reference does not know
    error: str = ""
    is_reference_faulty: bool = False  # whether the error is the reference's
    instances: tuple[tuple[Structure, ...], ...] | None = None  # where labels are IDs
    drawings: Drawings | None = None  # where both sides are polygons, and no step has changed their voxels alone
    uncut: "Match | None" = None  # on all its slices, where only some are scored

    def with_masks(self, reference: Mask, prediction: Mask) -> "Match":
        """With parts of its masks. Instances shrink with them, and the polygons no longer describe them."""
        instances = self.instances and tuple(
            tuple(replace(instance, mask=instance.mask & whole) for instance in side)
            for side, whole in zip(self.instances, (reference, prediction), strict=True)
        )
        return self._replace(reference=reference, prediction=prediction, instances=instances, drawings=None)


class Scene(Struct, Remembering, frozen=True, eq=False, dict=True):
    """One method's prediction for one case: aligned with the reference, matched and preprocessed."""

    grid: Grid
    matches: tuple[Match, ...]
    reference_grid: Grid  # as stored, for voxel indices that a viewer understands
    unknown: Mask | None = None  # voxels that are left out of scoring
    drawn: tuple[Structure, ...] = ()  # all structures of the reference, as they were before any clean-up
    anatomy: tuple[Match, ...] = ()  # every structure, selected or not, to say what lies nearby
    regions: Mapping[str, Mask] = immutabledict()  # by name; they do not overlap
    dose: Volume | None = None
    cropped: bool = False  # the grid is a box around the masks, and not the scan's field of view
    # The reference's image, where the grid reaches beyond it. Padding a prediction must change no score.
    view: Box | None = None

    @property
    def image_grid(self) -> Grid:
        return self.grid.with_box(self.view) if self.view else self.grid

    def image_voxels(self) -> Mask:
        """The voxels of the reference's image that are scored, background included."""
        return Mask.filling(self.view or self.grid.box) - (self.unknown or Mask.empty())


class Sizes(NamedTuple):
    """In units of the grid's `voxel_volume`. Those of masks on even slices are counts of voxels."""

    reference: float
    prediction: float
    shared: float

    @property
    def excess(self) -> float:
        return self.prediction - self.shared

    @property
    def missing(self) -> float:
        return self.reference - self.shared

    @property
    def union(self) -> float:
        return self.reference + self.excess


@dataclass(eq=False)
class Pair(Remembering):
    """What a metric is computed from."""

    match: Match
    scene: Scene
    convention: Convention
    tolerance: float
    protocol: Protocol
    jobs: int = 1

    @staticmethod
    def of(match: Match, scene: Scene, protocol: Protocol, jobs: int = 1) -> "Pair":
        """The pair as the protocol measures it."""
        tolerance = protocol.tolerance_for(match.name, match.label)
        return Pair(match, scene, protocol.convention, tolerance, protocol, jobs)

    def __post_init__(self) -> None:
        self.reference, self.prediction = self.match.reference, self.match.prediction
        self.grid = self.scene.grid
        self.findings: list[Finding] = []  # what metrics notice while they measure

    def uncut(self) -> "Pair":
        """The pair on all its slices, whichever are scored."""
        return Pair.of(self.match.uncut, self.scene, self.protocol, self.jobs) if self.match.uncut else self

    @lazy
    def prisms(self) -> "tuple[Prisms, Prisms] | None":
        """The reference's and the prediction's, if the convention measures those."""
        drawings = self.match.drawings
        return drawings.prisms(self.grid) if drawings and self.convention.is_on_contours else None

    @lazy
    def status(self) -> Status:
        if self.match.error:
            return "error"
        return status_of(bool(self.reference), bool(self.prediction))

    @lazy
    def shared_count(self) -> int:
        return self.reference.shared_count(self.prediction)

    @lazy
    def image_count(self) -> int:
        """The voxels that are scored: the reference's image, and whatever is predicted outside it."""
        if self.scene.view:
            return self.scored_voxels().count
        return prod(self.grid.shape) - (self.scene.unknown.count if self.scene.unknown else 0)

    def scored_voxels(self) -> Mask:
        return self.scene.derived(Scene.image_voxels) | self.reference | self.prediction

    @lazy
    def sizes(self) -> Sizes:
        if self.prisms:
            ours, theirs = self.prisms
            volumes_mm3 = ours.volume_mm3, theirs.volume_mm3, ours.shared_mm3(theirs)
            return Sizes(*(volume / 1000 / self.grid.voxel_volume for volume in volumes_mm3))
        if not self.grid.is_uneven:
            return Sizes(self.reference.count, self.prediction.count, self.shared_count)
        shared = shared_size(self.reference, self.prediction, self.grid)
        return Sizes(size_of(self.reference, self.grid), size_of(self.prediction, self.grid), shared)

    @lazy
    def image_size(self) -> float:
        return size_of(self.scored_voxels(), self.grid) if self.grid.is_uneven else self.image_count

    @lazy
    def distances(self) -> SurfaceDistances:
        if self.prisms:
            from segscore.surfaces.prism_surface import measure_prisms

            return measure_prisms(*self.prisms, self.grid, self.convention, self.jobs)
        # A lesion, a slice or a picture is made of voxels, whatever its structure was drawn with.
        convention = PRESETS["mesh"] if self.convention.is_on_contours else self.convention
        if self.protocol.slices.annotated_only != "off" and self.grid.ndim == 3:
            self.grid.require_spacing()
            axis = slice_axis(self.grid, self.protocol.slices)
            diagonal = plane_grid(self.scene.image_grid, axis).diagonal
            return distances_within_slices(
                self.reference,
                self.prediction,
                self.grid,
                axis=axis,
                convention=convention,
                unknown=self.scene.unknown,
                farthest=diagonal,
            )
        return measure(self.reference, self.prediction, self.grid, convention, self.scene.unknown, self.jobs)
