"""Dice against the Hausdorff distance, which tells a local error from a poor contour."""

import numpy as np

from segscore.report.charts.chart import Chart, Mark, label, rectangle, strokes
from segscore.report.charts.marks import row_points, rule
from segscore.report.charts.scale import Scale
from segscore.report.colours import FAILURE, FAINT, INK
from segscore.report.subject import Subject


def overlap_distance_chart(subject: Subject, distance: str) -> Chart:
    scores, limits = subject.scores, subject.run.protocol.qa
    chosen = np.flatnonzero(scores.scored)
    dice, distances = scores.numbers("dice")[chosen], scores.numbers(distance)[chosen]
    judged = subject.unit(distance) == "mm"
    across = Scale("Dice", dice, include=[1, 0.85 * limits.min_dice] if judged else [1])
    up = Scale(subject.heading(distance), distances, include=[0, 1.3 * limits.max_hd] if judged else [0])
    marks = []
    caption = "Each point is one contour."
    if judged:
        marks += _qa_quadrants(across, up, limits.min_dice, limits.max_hd)
        caption += (
            f" The run's categories are divided at Dice {limits.min_dice:g} and HD {limits.max_hd:g} mm; a structure "
            "may have its own limits, and further rules may send a contour of any category to review."
        )
        if distance != "hd":
            caption += " QA uses the maximum HD, so a contour may be in a worse region than it appears here."
    # Failures all have the same two scores, and would hide each other.
    failed = scores.failed[chosen]
    spread = (np.cumsum(failed) - 1) * failed * min(0.012, 0.2 / max(failed.sum(), 1))
    if failed.sum() > 1:
        caption += " Failures have Dice 0, and are spread out so that each shows."
    marks += row_points(subject, chosen, across.place(dice) + spread, up.place(distances))
    title = f"Dice against {subject.heading(distance)}"
    return Chart(title, across.axis, up.axis, marks, caption=caption, height=460, metrics=["dice", distance])


def _qa_quadrants(across: Scale, up: Scale, min_dice: float, max_hd: float) -> list[Mark]:
    left, right = across.limits
    bottom, top = up.limits
    low_overlap = rectangle((left, min_dice), (bottom, max_hd))
    local_error = rectangle((min_dice, right), (max_hd, top))
    failed = rectangle((left, min_dice), (max_hd, top))
    return [
        Mark("areas", *strokes([low_overlap, local_error]), FAINT, opacity=0.1),
        Mark("areas", *strokes([failed]), FAILURE, opacity=0.08),
        rule((min_dice, min_dice), up.limits),
        rule(across.limits, (max_hd, max_hd)),
        label(min_dice, bottom, "pass", INK, "bottom left"),
        label(min_dice, bottom, "low overlap", INK, "bottom right"),
        label(min_dice, top, "local error", INK, "top left"),
        label(min_dice, top, "failed", INK, "top right"),
    ]
