"""Which charts a run has.

`segscore.chart(run, kind, of)` draws one chart. These are the kinds:

- `box`, of a metric: every case, with quartiles, significance, and up to 3,000 points joined between methods.
- `dice-distance`, of `hd` or `hd95`: Dice against that distance, over the QA categories.
- `regions`, of a metric: box plots by region.
- `differences`, of a metric: paired differences with intervals. It needs two methods and two cases.
- `ranking`, of a metric: how often each method takes each rank in the bootstrap. It needs the same.
- `bland-altman` and `diameter-agreement`, of a structure: the bias and limits of agreement of its volume, or of its
  vessel diameter. They need three cases.
- `lesions`, of a structure: each lesion's Dice by its size, with missed and false lesions.
- `slices`, of `CASE/STRUCTURE/dice` or `.../hd`: the score in each slice.
- `diameters`, of `CASE/STRUCTURE/largest` or `.../area`: the diameter along a vessel.
- `dvh`, of `CASE/STRUCTURE`: the dose-volume histogram under each contour.
- `raters`, of a metric: the raters' range, and each model.

An infinite distance stands in a lane marked ∞. If a few values are more than ten times the median, the axis is
compressed (asinh). The report holds `slices`, `diameters` and `dvh` for the first 40 structures that have pictures.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from segscore.analysis.statistics.agreement import QUANTITIES
from segscore.report.charts.agreement import bland_altman_chart, rater_chart
from segscore.report.charts.boxes import box_chart
from segscore.report.charts.chart import Chart, Topic
from segscore.report.charts.comparisons import difference_chart, ranking_chart
from segscore.report.charts.details import diameter_chart, dvh_chart, lesion_chart, slice_chart
from segscore.report.charts.overlap_distance import overlap_distance_chart
from segscore.report.subject import Subject
from segscore.runs.scores import Contour

MIN_CASES_FOR_AGREEMENT = 3


def topics(subject: Subject, contours: Sequence[Contour]) -> list[Topic]:
    """Every kind of chart that the run has data for. Those of single contours are made for `contours` only."""
    scores, details = subject.scores, subject.run.details
    metrics = list(dict.fromkeys(subject.headline + scores.metric_names))
    several_rows = scores.scored.sum() > 1
    has_rivals = min(len(subject.compared), len(subject.cases)) > 1 and not subject.of_raters
    boxed = metrics if several_rows else []
    compared = [name for name in metrics if name in subject.ranked] if has_rivals else []
    regional = [] if scores.whole.all() else [name for name in metrics if scores.metric(name).by_region]
    distances = [name for name in ("hd", "hd95") if name in boxed and "dice" in boxed]

    def values(sheet: str, column: str) -> list[str]:
        return list(dict.fromkeys(str(row[column]) for row in details[sheet].rows)) if sheet in details else []

    def having(sheet: str) -> list[Contour]:
        held = {key[1:] for key in subject.run.details_by_key(sheet)}
        return [contour for contour in contours if contour in held]

    def for_each(names: Sequence[str], make: Callable[[Subject, str], Chart]) -> dict[str, Callable[[], Chart]]:
        return {name: partial(make, subject, name) for name in names}

    def agreements(quantity: str) -> dict[str, Callable[[], Chart]]:
        if not set(QUANTITIES[quantity]) <= set(metrics) or len(subject.cases) < MIN_CASES_FOR_AGREEMENT:
            return {}
        is_measured = (scores.status == "ok") & np.isfinite(scores.numbers(QUANTITIES[quantity][0]))
        measured = [subject.structures[code] for code in np.unique(scores.codes("structure")[is_measured])]
        return for_each(measured, partial(bland_altman_chart, quantity=quantity))

    slices: dict[str, Callable[[], Chart]] = {
        "/".join([*contour, metric]): partial(slice_chart, subject, contour, metric)
        for contour in having("slices")
        for metric in ("dice", "hd")
    }
    diameters: dict[str, Callable[[], Chart]] = {
        "/".join([*contour, kind]): partial(diameter_chart, subject, contour, by_area=kind == "area")
        for contour in having("diameters")
        for kind in ("largest", "area")
    }
    doses: dict[str, Callable[[], Chart]] = {
        "/".join(contour): partial(dvh_chart, subject, contour) for contour in having("dvh")
    }
    found = [
        Topic("raters", "The raters’ range", "Metric", for_each(values("rater_range", "metric"), rater_chart)),
        Topic("box", "Every case", "Metric", for_each(boxed, box_chart)),
        Topic("dice-distance", "Overlap against distance", "Distance", for_each(distances, overlap_distance_chart)),
        Topic("regions", "Regions", "Metric", for_each(regional, partial(box_chart, by_region=True))),
        Topic("differences", "Differences between methods", "Metric", for_each(compared, difference_chart)),
        Topic("ranking", "Ranking", "Metric", for_each(compared, ranking_chart)),
        Topic("bland-altman", "Volume agreement", "Structure", agreements("volume")),
        Topic("diameter-agreement", "Diameter agreement", "Structure", agreements("vessel_diameter")),
        Topic("lesions", "Lesions", "Structure", for_each(values("lesions", "structure"), lesion_chart)),
        Topic("slices", "Slice by slice", "Contour", slices),
        Topic("diameters", "Diameter along the vessel", "Contour", diameters),
        Topic("dvh", "Dose", "Contour", doses),
    ]
    return [topic for topic in found if topic.charts]
