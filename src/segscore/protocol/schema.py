"""The protocol: plain data that fixes everything that changes a number.

A new setting needs only a field with a default, under a `#:` comment that says what it does. It is then validated,
saved, reachable by `--set` and listed in the manual.
"""

import re
from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal

from immutabledict import immutabledict
from msgspec import Meta

from segscore.base.by_structure import for_structure
from segscore.base.names import name_key
from segscore.protocol.clinical import ClinicalSettings
from segscore.protocol.convention import Convention
from segscore.protocol.labels import Selection, refuse_repeated_selections
from segscore.protocol.lesions import LesionSettings
from segscore.protocol.qa_limits import QaSettings
from segscore.protocol.reading import Reading
from segscore.protocol.scope import Scope
from segscore.protocol.section import NonNegative, Positive, Section
from segscore.protocol.statistics import EmptyPolicy, StatisticsSettings
from segscore.protocol.tasks import DEFAULT_METRICS


class Preprocessing(Section, frozen=True):
    """Changes made to the masks after alignment, in this order.

    All are off by default. The steps after resampling apply to each structure once its labels are united. A warning
    names any structure of the reference that they erase, and any name here that the run does not hold.
    """

    BY_STRUCTURE: ClassVar = ("reference_slices_only", "shared_slices_only", "ignore")

    #: Resample both masks to cubic voxels of this size, by nearest neighbour, centred on the reference's image.
    isotropic_mm: Positive | None = None
    #: Structures that are scored only from the reference's first axial slice to its last, such as a spinal cord. A
    #: prediction that ends too early still loses. Volumes are cut too, but dose is that of the whole contour.
    reference_slices_only: tuple[str, ...] = ()
    #: Structures that are scored only from the first to the last axial slice on which both masks are drawn. A slice
    #: that one skips in between still counts. This wins over `reference_slices_only`. Contours that share no slice are
    #: scored whole, with a warning, which also comes if less than half of the reference is left.
    shared_slices_only: tuple[str, ...] = ()
    #: Drop the pieces (of 26 neighbours) below this volume. In 2D it is an area in mm².
    min_component_ml: Positive | None = None
    #: Keep only the largest piece, or all that tie for largest.
    keep_largest: bool = False
    #: Remove the voxels whose centre is within this distance of a background voxel's.
    erode_mm: Positive | None = None
    #: Which masks the last three steps change. `raters` cleans all alike.
    apply_to: Literal["prediction", "both"] = "prediction"
    #: Structures or regions of the reference whose voxels are not scored. They count as neither inside nor outside, so
    #: no surface lies against them.
    ignore: tuple[str, ...] = ()

    @property
    def cleans(self) -> bool:
        """Whether any of the three clean-up steps is on."""
        return bool(self.min_component_ml or self.keep_largest or self.erode_mm)


class HotspotSettings(Section, frozen=True):
    """Which errors `hotspots.csv` lists."""

    #: The distance that an error must exceed. By default, the structure's tolerance.
    limit_mm: NonNegative | None = None
    #: The most errors that are listed for one method, case and structure.
    per_row: Annotated[int, Meta(ge=1)] = 3


class RegionSettings(Section, frozen=True):
    """How structures are divided into regions."""

    #: Names for the labels of a map of regions that has none, as in `{ 1 = "arch", 2 = "descending" }`.
    names: Mapping[str, str] = immutabledict()
    #: `"aorta"` or `"centreline:N"`, to find a vessel's segments from the reference itself.
    segments: str | None = None

    def validate(self) -> None:
        if self.segments is not None and not re.fullmatch(r"aorta|centreline:([1-9][0-9]?|100)", self.segments):
            raise ValueError(f"segments cannot be {self.segments!r}. Write aorta, or centreline:N with N from 1 to 100")

    @property
    def segment_count(self) -> int | None:
        """The N of centreline:N."""
        count = (self.segments or "").partition(":")[2]
        return int(count) if count else None


class SliceSettings(Section, frozen=True):
    """How masks are cut into 2D slices."""

    #: The plane, or an axis of the array. In an image with no orientation, axial is across the largest spacing, and
    #: among equal spacings across the array's first axis.
    axis: Literal["axial", "coronal", "sagittal", 0, 1, 2] = "axial"
    #: How a slice that is empty in both masks counts in `slice_dice`.
    both_empty: Literal["skip", "one", "zero"] = "skip"
    #: For references that are drawn on some slices only: score the slices on which any structure of the `case` is
    #: drawn, or this `structure`. Distances are then measured in 2D within each slice and pooled, so gaps make no false
    #: surface. A contour with no partner in its slice counts as that slice's diagonal away.
    annotated_only: Literal["off", "case", "structure"] = "off"


class TubeSettings(Section, frozen=True):
    """How branches, pieces and skeletons are found."""

    #: The length of the shortest branch.
    min_branch_mm: NonNegative = 5.0
    #: The share of a branch's length that must be found.
    min_found_share: Annotated[float, Meta(gt=0, le=1)] = 0.5
    #: The connectivity of pieces and Betti numbers. The background has the other. In 2D they are 4 and 8.
    neighbours: Literal[6, 26] = 26
    #: `published` thins the arrays as they are stored, like clDice's own code, so flipping them changes the score.
    cldice: Literal["invariant", "published"] = "invariant"


class Protocol(Section, frozen=True, kw_only=True):
    """What is scored, and how. It cannot be changed: pass it as `protocol`, with the options that should differ."""

    #: A benchmark whose official scores are given too, and which brings its labels and settings; or `"own"`.
    challenge: str | None = None
    #: The structures to score, written as for `--labels`. By default, all. Every comma separates two here, so write a
    #: name that holds one as `{ name = "Kidney, left", reference = ["1"] }`.
    labels: tuple[Selection, ...] = ()
    #: Names of metrics, of tasks or of groups. Both volumes are always included.
    metrics: Annotated[tuple[str, ...], Meta(min_length=1)] = DEFAULT_METRICS
    #: How far off a boundary may be, in mm: for NSD, boundary F1, added path length and hot spots.
    tolerance: NonNegative = 2.0
    scope: Scope = Scope()
    hotspots: HotspotSettings = HotspotSettings()
    regions: RegionSettings = RegionSettings()
    slices: SliceSettings = SliceSettings()
    lesions: LesionSettings = LesionSettings()
    tubes: TubeSettings = TubeSettings()
    clinical: ClinicalSettings = ClinicalSettings()
    #: The tolerances of single structures, as in `{ liver = 5 }`.
    tolerances: Mapping[str, NonNegative] = immutabledict()
    convention: Convention = Convention()
    reading: Reading = Reading()
    preprocessing: Preprocessing = Preprocessing()
    empty: EmptyPolicy = EmptyPolicy()
    statistics: StatisticsSettings = StatisticsSettings()
    qa: QaSettings = QaSettings()

    def validate(self) -> None:
        refuse_repeated_selections(self.labels)
        if self.lesions.instances and self.labels:
            raise ValueError("with `instances` the labels are IDs and are all scored together, so leave out `labels`")

    @property
    def scored_labels(self) -> tuple[Selection, ...]:
        """A selection whose name is ignored only says which labels that name stands for."""
        ignored = set(map(name_key, self.preprocessing.ignore))
        return tuple(own for own in self.labels if not (own.name and name_key(own.name) in ignored))

    def tolerance_for(self, structure: str, label: int | None) -> float:
        own = for_structure(self.tolerances, structure, label) if self.tolerances else None
        return self.tolerance if own is None else own
