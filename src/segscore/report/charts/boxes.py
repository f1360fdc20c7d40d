"""Box plots in which every case is a point."""

from dataclasses import replace

import numpy as np

from segscore.analysis.statistics.cube import Part
from segscore.base.types import Floats, Ints, number_of
from segscore.measures.regions import WHOLE
from segscore.report.charts.chart import Chart, Mark, rectangle, strokes
from segscore.report.charts.marks import jitter, row_points
from segscore.report.charts.scale import Groups, Scale, fit_side_by_side, name_axis, turned
from segscore.report.charts.significance import brackets, wins_by_group
from segscore.report.colours import FAINT, method_colour
from segscore.report.subject import Subject
from segscore.report.tables.notes import test_note

MAX_PAIRED_POINTS = 3000  # beyond this the lines would hide the points
MIN_CASES_FOR_BOX = 3


def box_chart(subject: Subject, metric: str, *, by_region: bool = False) -> Chart:
    scores = subject.scores
    chosen = _shown_rows(subject, metric, by_region)
    values = scores.numbers(metric)[chosen]
    parts, group_of = _parts(subject, chosen, by_region)
    groups = Groups([subject.part_title(*part) for part in parts] or [""], len(subject.compared))
    wins = wins_by_group(subject, metric, parts)
    lane = "no value" if np.isnan(values).any() else "∞"
    scale = Scale(subject.heading(metric), values, lane=lane, levels=max(map(len, wins), default=0))
    method_of, case_of = subject.row_places[chosen], scores.codes("case")[chosen]
    x = groups.place(group_of, method_of) + 0.5 * groups.slot * jitter(case_of)
    y = scale.place(values)

    marks = []
    cube = subject.comparison.cube
    has_seeds = cube.has_seeds
    caption = (
        "Each point is one case under one seed; boxes and tests are of the seeds’ means."
        if has_seeds
        else "Each point is one case."
    )
    if len(subject.cases) >= MIN_CASES_FOR_BOX:
        of_what = " of the patients’ means" if cube.repeated else ""
        caption += f" Boxes show the median and quartiles{of_what}, failures included."
        caption += " Whiskers reach 1.5 box lengths at most."
        by_patient = cube.by_patient(cube.values(scores.metric(metric)).exact)
        for code, method in enumerate(subject.compared):
            boxes = _box_values(subject, method, metric, parts, by_patient[cube.methods.index(method)])
            marks += _boxes(groups, code, method, {group: scale.place(box) for group, box in boxes.items()})
    if len(subject.compared) > 1 and not has_seeds and len(chosen) <= MAX_PAIRED_POINTS:
        caption += " Lines join the same case."
        marks.append(_paired_lines(x, y, group_of * len(subject.cases) + case_of, method_of))
    if any(wins):
        caption += " A method with a star is significantly better than those marked on its bracket."
        caption += f" {test_note(subject.comparison)}"
        marks += brackets(subject, wins, groups, scale)
    marks += row_points(subject, chosen, x, y)

    grouped_by = _grouped_by(subject, by_region)
    chart = groups.chart(f"{subject.heading(metric)} by {grouped_by}", scale, marks, caption)
    is_upright = not chart.x.title
    if grouped_by == "method" and is_upright:
        names = list(subject.short_names.values())
        ticks = [(float(groups.place(0, code)), name) for code, name in name_axis(names).ticks]
        chart.x = replace(chart.x, ticks=ticks)
        if not fit_side_by_side(names):
            chart = turned(chart, 36)
    return replace(chart, metrics=[metric])


def _shown_rows(subject: Subject, metric: str, by_region: bool) -> Ints:
    """Those with a value, and the failures."""
    scores = subject.scores
    has_value = ~np.isnan(scores.numbers(metric))
    shown = scores.failed | ((scores.status == "ok") & has_value)
    if by_region:
        regions = scores.codes("region")
        return np.flatnonzero(shown & ~scores.whole & np.isin(regions, regions[has_value]))
    return np.flatnonzero(shown & scores.whole)


def _parts(subject: Subject, chosen: Ints, by_region: bool) -> tuple[list[tuple[str, str]], Ints]:
    """The structure and region of each group, and the group of each chosen row."""
    scores = subject.scores
    regions = scores.names("region") if by_region else [WHOLE]
    region_codes = scores.codes("region")[chosen] if by_region else 0
    codes, group_of = np.unique(scores.codes("structure")[chosen] * len(regions) + region_codes, return_inverse=True)
    return [(subject.structures[code // len(regions)], regions[code % len(regions)]) for code in codes], group_of


def _grouped_by(subject: Subject, by_region: bool) -> str:
    if by_region:
        return "region"
    return "structure" if len(subject.structures) > 1 else "method"


def _box_values(
    subject: Subject, method: str, metric: str, parts: list[tuple[str, str]], by_part: Floats
) -> dict[int, list[float]]:
    """By group, for those with enough cases: the lower whisker's end, the three quartiles, and the upper one's."""
    boxes, places = {}, {part: place for place, part in enumerate(subject.comparison.cube.parts)}
    for group, part in enumerate(parts):
        row = subject.summary.get((method, *part, metric))
        if not row or number_of(row["n"]) < MIN_CASES_FOR_BOX:
            continue
        low, median, high = (number_of(row[name]) for name in ("q1", "median", "q3"))
        values, reach = by_part[places[Part(*part)]], 1.5 * (high - low)
        near = values[np.isfinite(values) & (values >= low - reach) & (values <= high + reach)]
        boxes[group] = [near.min(initial=low), low, median, high, near.max(initial=high)]
    return boxes


def _boxes(groups: Groups, code: int, method: str, heights: dict[int, Floats]) -> list[Mark]:
    boxes, medians, whiskers = [], [], []
    for group, (least, low, median, high, most) in heights.items():
        centre = float(groups.place(group, code))
        sides = centre - 0.38 * groups.slot, centre + 0.38 * groups.slot
        boxes.append(rectangle(sides, (low, high)))
        medians.append((sides, (median, median)))
        whiskers += [((centre, centre), (low, least)), ((centre, centre), (high, most))]
    colour = method_colour(code)
    return [
        Mark("areas", *strokes(boxes), colour, name=method, opacity=0.14),
        Mark("lines", *strokes([*boxes, *whiskers]), colour, name=method),
        Mark("lines", *strokes(medians), colour, name=method, size=3),
    ]


def _paired_lines(x: Floats, y: Floats, line_of: Ints, method_of: Ints) -> Mark:
    order = np.lexsort((method_of, line_of))
    breaks = np.flatnonzero(np.diff(line_of[order])) + 1
    along_x, along_y = (np.insert(values[order], breaks, np.nan) for values in (x, y))
    return Mark("lines", along_x, along_y, FAINT, name="same case", opacity=0.45, size=0.8)
