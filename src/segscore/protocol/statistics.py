"""The protocol's `[empty]` and `[statistics]` sections, which change summaries but no row of results."""

from collections.abc import Mapping
from math import isfinite
from typing import Annotated, Literal

from immutabledict import immutabledict
from msgspec import Meta

from segscore.protocol.section import Positive, Section

IntervalKind = Literal["bca-t", "bca", "percentile", "t", "bootstrap-t"]


class EmptyPolicy(Section, frozen=True):
    """How summaries treat rows in which a mask is empty."""

    failed: Literal["diagonal", "penalty", "exclude"] = "diagonal"  # what stands for an infinite distance
    penalty: Positive | None = None
    absent: Literal["exclude", "perfect"] = "exclude"

    def validate(self) -> None:
        if (self.failed == "penalty") != (self.penalty is not None):
            raise ValueError('`failed = "penalty"` and `penalty`, a distance, must be given together')


class StatisticsSettings(Section, frozen=True):
    """What changes a summary or a comparison, but no row of results."""

    # Summaries give the share of cases that are better than each of these.
    limits: Mapping[str, float] = immutabledict(hd95=2.0)
    confidence: Annotated[float, Meta(ge=0.5, le=0.999)] = 0.95
    interval: IntervalKind = "bca-t"  # of a mean
    resamples: Annotated[int, Meta(ge=200, le=100_000)] = 2000
    seed: Annotated[int, Meta(ge=0)] = 0
    test: Literal["wilcoxon", "t"] = "wilcoxon"
    alpha: Annotated[float, Meta(gt=0, le=0.5)] = 0.05
    correction: Literal["holm", "bonferroni", "benjamini-hochberg", "none"] = "holm"
    family: Literal["metric", "structure", "all"] = "metric"  # which tests are corrected together
    rank_by: Literal["cases", "mean"] = "cases"
    lesion_sizes: tuple[Positive, ...] = (10.0, 20.0)  # the diameters that part the size groups of detection
    consensus: Literal["majority", "staple"] = "majority"  # of raters
    tolerance_percentile: Annotated[float, Meta(gt=0, le=100)] = 95.0  # of the distances between raters

    def validate(self) -> None:
        for name, limit in self.limits.items():
            if not isfinite(limit):
                raise ValueError(f"the limit of {name} must be a finite number")
