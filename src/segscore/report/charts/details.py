"""Charts of the parts of structures: slices, lesions and doses."""

import numpy as np

from segscore.base.types import Floats
from segscore.report.charts.chart import Chart, Mark
from segscore.report.charts.scale import Scale
from segscore.report.colours import FAILURE, REFERENCE, method_colour, method_symbol
from segscore.report.rows import Contour, key_of, numbers
from segscore.report.subject import Subject, number, structure_title


def contour_title(contour: Contour) -> str:
    return f"{contour.case}, {structure_title(contour.structure)}"


def slice_chart(subject: Subject, contour: Contour, metric: str) -> Chart:
    profiles = [subject.rows.details("slices").get((method, *contour), []) for method in subject.methods]
    everything = [row for profile in profiles for row in profile]
    across = Scale("Slice in the reference file", numbers(everything, "slice"))
    up = Scale(f"{subject.heading(metric)} in the slice", numbers(everything, metric), [0], lane="one side only")
    marks = []
    for code, (method, profile) in enumerate(zip(subject.methods, profiles, strict=True)):
        x, y = numbers(profile, "slice"), up.place(numbers(profile, metric))
        texts = [f"{method}, slice {row['slice']}: {subject.text(metric, row[metric])}" for row in profile]
        found = np.array([row["status"] == "ok" for row in profile], bool)
        gaps = np.flatnonzero(np.abs(np.diff(x)) > 1) + 1
        line = (np.insert(values, gaps, np.nan) for values in (x, np.where(found, y, np.nan)))
        marks.append(Mark("lines", *line, method_colour(code), method, size=1.5))  # type: ignore[arg-type]
        for own, symbol, size in ((found, method_symbol(code), 4), (~found, "x", 7)):
            chosen = [text for text, keep in zip(texts, own, strict=True) if keep]
            marks.append(Mark("points", x[own], y[own], method_colour(code), method, 1, size, symbol, texts=chosen))
    caption = "A cross is a slice that only the reference, or only the prediction, has a contour in."
    return Chart(
        f"{subject.heading(metric)} by slice: {contour_title(contour)}", across.axis, up.axis, marks, caption, 360
    )


def lesion_chart(subject: Subject, structure: str) -> Chart:
    lesions = [row for row in subject.run.details["lesions"].rows if row["structure"] == structure]
    unit = subject.unit("hd")
    diameters, dice = numbers(lesions, "diameter_mm"), np.nan_to_num(numbers(lesions, "dice"))
    across, up = Scale(f"Lesion diameter ({unit})", diameters, [0]), Scale("Dice of the lesion", dice, [0, 1])
    x, marks = across.place(diameters), []
    for status, symbol in (("found", ""), ("false", "circle-open"), ("missed", "x")):
        for code, method in enumerate(subject.methods):
            own = [i for i, row in enumerate(lesions) if row["status"] == status and row["method"] == method]
            # Lesions without a match all have Dice 0; each method's get a line of their own just beneath.
            y: Floats = dice[own] - (status != "found") * 0.035 * (code + 1) / len(subject.methods)
            texts = [f"{status} lesion, {number(lesions[i]['diameter_mm']):.1f} {unit} across" for i in own]
            rows = np.array([subject.rows.position[key_of(lesions[i])] for i in own], np.int64)
            colour = FAILURE if status == "missed" else method_colour(code)
            name = {"found": method, "false": f"false in {method}", "missed": "missed"}[status]
            mark = Mark(
                "points", x[own], y, colour, name, 0.85, 8, symbol or method_symbol(code), texts=texts, rows=rows
            )
            marks += [mark] * bool(own)
    counts = (
        f" {method}: "
        + ", ".join(
            f"{sum(row['method'] == method and row['status'] == status for row in lesions)} {status}"
            for status in ("found", "missed", "false")
        )
        + "."
        for method in subject.methods
    )
    caption = "Each point is one lesion." + "".join(counts)
    return Chart(f"Lesions by size: {structure_title(structure)}", across.axis, up.axis, marks, caption)


def dvh_chart(subject: Subject, contour: Contour) -> Chart:
    curves = [subject.rows.details("dvh").get((method, *contour), []) for method in subject.methods]
    longest = max(curves, key=len)
    across = Scale("Dose (Gy)", numbers([row for curve in curves for row in curve], "dose_gy"), [0])
    up = Scale("Volume with at least this dose (%)", np.array([0.0, 100.0]))
    marks = [
        Mark(
            "lines", numbers(longest, "dose_gy"), numbers(longest, "reference_percent"), REFERENCE, "reference", size=4
        )
    ]
    marks += [
        Mark(
            "lines",
            numbers(curve, "dose_gy"),
            numbers(curve, "prediction_percent"),
            method_colour(code),
            method,
            size=2,
            dashed=True,
        )
        for code, (method, curve) in enumerate(zip(subject.methods, curves, strict=True))
        if curve
    ]
    caption = (
        "The same dose under each contour. A contour that is empty, or that the dose does not cover, has no curve."
    )
    return Chart(f"Dose-volume histogram: {contour_title(contour)}", across.axis, up.axis, marks, caption)
