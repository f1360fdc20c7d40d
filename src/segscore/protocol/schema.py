"""The protocol: plain data that fixes everything that changes a number.

A field with a default is all that a new setting needs. It is then validated, saved and reachable by `--set`.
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
    """Changes made to the masks before scoring, in this order. All are off by default."""

    BY_STRUCTURE: ClassVar = ("reference_slices_only", "shared_slices_only", "ignore")

    isotropic_mm: Positive | None = None
    reference_slices_only: tuple[str, ...] = ()  # structures scored only within the reference's slice range
    shared_slices_only: tuple[str, ...] = ()  # and those scored only within the range that both sides share
    min_component_ml: Positive | None = None
    keep_largest: bool = False
    erode_mm: Positive | None = None
    apply_to: Literal["prediction", "both"] = "prediction"  # whom the three clean-up steps change
    ignore: tuple[str, ...] = ()  # reference structures or regions whose voxels are not scored

    @property
    def cleans(self) -> bool:
        """Whether any of the three clean-up steps is on."""
        return bool(self.min_component_ml or self.keep_largest or self.erode_mm)


class HotspotSettings(Section, frozen=True):
    limit_mm: NonNegative | None = None  # by default the structure's tolerance
    per_row: Annotated[int, Meta(ge=1)] = 3


class RegionSettings(Section, frozen=True):
    names: Mapping[str, str] = immutabledict()  # by label, for maps that carry no names
    segments: str | None = None  # "aorta" or "centreline:N", to find the regions from the reference itself

    def validate(self) -> None:
        if self.segments is not None and not re.fullmatch(r"aorta|centreline:([1-9][0-9]?|100)", self.segments):
            raise ValueError(f"segments cannot be {self.segments!r}. Write aorta, or centreline:N with N from 1 to 100")

    @property
    def segment_count(self) -> int | None:
        """The N of centreline:N."""
        count = (self.segments or "").partition(":")[2]
        return int(count) if count else None


class SliceSettings(Section, frozen=True):
    axis: Literal["axial", "coronal", "sagittal", 0, 1, 2] = "axial"  # a number is an axis of the array
    both_empty: Literal["skip", "one", "zero"] = "skip"
    # For sparse references: score, in 2D, the slices on which this structure or any of the case is drawn.
    annotated_only: Literal["off", "case", "structure"] = "off"


class TubeSettings(Section, frozen=True):
    min_branch_mm: NonNegative = 5.0
    min_found_share: Annotated[float, Meta(gt=0, le=1)] = 0.5
    neighbours: Literal[6, 26] = 26  # of the foreground; the background has the other
    # `published` thins the arrays as they lie, like clDice's own code, so flipping them changes the score.
    cldice: Literal["invariant", "published"] = "invariant"


class Protocol(Section, frozen=True, kw_only=True):
    """What is scored, and how. It cannot be changed: pass it as `protocol`, with the options that should differ."""

    challenge: str | None = None  # whose official scores are given too
    labels: tuple[Selection, ...] = ()
    metrics: Annotated[tuple[str, ...], Meta(min_length=1)] = DEFAULT_METRICS
    tolerance: NonNegative = 2.0
    scope: Scope = Scope()
    hotspots: HotspotSettings = HotspotSettings()
    regions: RegionSettings = RegionSettings()
    slices: SliceSettings = SliceSettings()
    lesions: LesionSettings = LesionSettings()
    tubes: TubeSettings = TubeSettings()
    clinical: ClinicalSettings = ClinicalSettings()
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
