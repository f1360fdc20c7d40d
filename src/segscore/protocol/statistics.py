"""The protocol's `[empty]` and `[statistics]` sections, which change summaries but no row of results."""

from collections.abc import Mapping
from math import isfinite
from typing import Annotated, Literal

from immutabledict import immutabledict
from msgspec import Meta

from segscore.protocol.section import Positive, Section

IntervalKind = Literal["bca-t", "bca", "percentile", "t", "bootstrap-t"]


class EmptyPolicy(Section, frozen=True):
    """How summaries and tests treat empty masks. No row of `results.csv` changes."""

    #: What stands for an infinite distance in a mean: the diagonal of the reference's image, the `penalty`, or nothing.
    #: `exclude` leaves it out of means and medians, which lets a miss improve a score. Rank tests always keep it,
    #: and a Dice of 0 always counts.
    failed: Literal["diagonal", "penalty", "exclude"] = "diagonal"
    #: The distance, with `failed = "penalty"`.
    penalty: Positive | None = None
    #: Whether a structure that neither mask holds is left out, or scores as perfect.
    absent: Literal["exclude", "perfect"] = "exclude"

    def validate(self) -> None:
        if (self.failed == "penalty") != (self.penalty is not None):
            raise ValueError('`failed = "penalty"` and `penalty`, a distance, must be given together')


class StatisticsSettings(Section, frozen=True):
    """How scores are summarised and compared.

    No row of `results.csv` changes, so `compare --set` can change these afterwards, all but the last two.
    """

    #: Summaries give the share of cases that are better than each of these, in the metric's unit.
    limits: Mapping[str, float] = immutabledict(hd95=2.0)
    #: The level of all intervals.
    confidence: Annotated[float, Meta(ge=0.5, le=0.999)] = 0.95
    #: The interval of a mean. `bca-t` is the BCa bootstrap, widened to hold Student's and kept within the range of the
    #: values; it needs 6 values. `bca` and `percentile` are those of `scipy.stats.bootstrap`, and `t` is Student's.
    #: `bootstrap-t` is the studentised bootstrap, widened to hold Student's, without the resamples that have no spread.
    #: These four need 2 values, and are cut only to the values that the metric can take.
    interval: IntervalKind = "bca-t"
    #: The number of bootstrap samples.
    resamples: Annotated[int, Meta(ge=200, le=100_000)] = 2000
    #: The seed of the bootstrap.
    seed: Annotated[int, Meta(ge=0)] = 0
    #: The paired test: Wilcoxon's signed-rank test, or Student's t.
    test: Literal["wilcoxon", "t"] = "wilcoxon"
    #: The level below which a corrected p is significant.
    alpha: Annotated[float, Meta(gt=0, le=0.5)] = 0.05
    #: The correction for multiple tests.
    correction: Literal["holm", "bonferroni", "benjamini-hochberg", "none"] = "holm"
    #: Which tests are corrected together. `metric`: all structures and pairs of one metric, so that adding a metric
    #: changes no other's p; segments and the mean over structures repeat the same data, and form families of their own.
    #: `structure`: the pairs of one structure and metric. `all`: every test.
    family: Literal["metric", "structure", "all"] = "metric"
    #: Whether methods are ranked by their mean rank in the `cases`, or by their `mean` score.
    rank_by: Literal["cases", "mean"] = "cases"
    #: The diameters, in mm or pixels, that divide lesions into groups by size. `[]` gives no groups.
    lesion_sizes: tuple[Positive, ...] = (10.0, 20.0)
    #: How the raters' masks become one.
    consensus: Literal["majority", "staple"] = "majority"
    #: The percentile of the distances between raters that becomes a structure's tolerance.
    tolerance_percentile: Annotated[float, Meta(gt=0, le=100)] = 95.0

    def validate(self) -> None:
        for name, limit in self.limits.items():
            if not isfinite(limit):
                raise ValueError(f"the limit of {name} must be a finite number")
