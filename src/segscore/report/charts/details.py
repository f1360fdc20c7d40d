"""Charts of the parts of structures: slices, diameters, lesions and doses."""

from itertools import groupby

import numpy as np

from segscore.base.types import Row, numbers_in
from segscore.base.wording import structure_title
from segscore.report.charts.chart import Axis, Chart, Mark, label, rectangle, strokes
from segscore.report.charts.marks import rule
from segscore.report.charts.scale import Scale
from segscore.report.colours import FAINT, REFERENCE, method_colour, method_symbol
from segscore.report.subject import Subject, region_title
from segscore.runs.scores import Contour, key_of

_MAX_REGION_NAMES = 12  # more would overlap
_LESION_LANES = {"missed": -0.14, "false": -0.3}
_LESION_SYMBOLS = {"missed": "x", "false": "circle-open"}


def contour_title(contour: Contour) -> str:
    return f"{contour.case}, {structure_title(contour.structure)}"


def slice_chart(subject: Subject, contour: Contour, metric: str) -> Chart:
    profiles = [subject.run.details_by_key("slices").get((method, *contour), []) for method in subject.methods]
    everything = [row for profile in profiles for row in profile]
    across = Scale("Slice in the reference file", numbers_in(everything, "slice"), even=True)
    up = Scale(f"{subject.heading(metric)} in the slice", numbers_in(everything, metric), include=[0, 1])
    marks = []
    for code, (method, profile) in enumerate(zip(subject.methods, profiles, strict=True)):
        x, y = numbers_in(profile, "slice"), up.place(numbers_in(profile, metric))
        colour = method_colour(code)
        texts = np.array([f"{method}, slice {row['slice']}: {subject.text(metric, row[metric])}" for row in profile])
        found = np.array([row["status"] == "ok" for row in profile], bool)
        gaps = np.flatnonzero(np.abs(np.diff(x)) > 1) + 1
        line_x, line_y = (np.insert(values, gaps, np.nan) for values in (x, np.where(found, y, np.nan)))
        marks.append(Mark("lines", line_x, line_y, colour, name=method, size=1.5))
        for own, symbol, size in ((~found, "x", 6), (found, method_symbol(code), 4)):
            own_texts = texts[own].tolist()
            marks.append(
                Mark(
                    "points",
                    x[own],
                    y[own],
                    colour,
                    name=method,
                    opacity=0.8,
                    size=size,
                    symbol=symbol,
                    texts=own_texts,
                )
            )
    caption = "A cross is a slice with a contour in only the reference, or only the prediction."
    title = f"{subject.heading(metric)} by slice: {contour_title(contour)}"
    return Chart(title, across.axis, up.axis, marks, caption=caption, height=360)


def diameter_chart(subject: Subject, contour: Contour, *, by_area: bool) -> Chart:
    profiles = [subject.run.details_by_key("diameters").get((method, *contour), []) for method in subject.methods]
    longest, unit, ending = max(profiles, key=len), subject.unit("hd"), "by_area_mm" if by_area else "mm"
    curves = [("reference", REFERENCE, "circle", longest, f"reference_{ending}")]
    for code, (method, profile) in enumerate(zip(subject.methods, profiles, strict=True)):
        if profile:
            curves.append((method, method_colour(code), method_symbol(code), profile, f"prediction_{ending}"))
    what = "Diameter by area" if by_area else "Largest diameter"
    across = Scale(f"Distance along the centreline ({unit})", numbers_in(longest, "along_mm"), include=[0], even=True)
    everything = np.concatenate([numbers_in(rows, column) for *_, rows, column in curves])
    up = Scale(f"{what} ({unit})", everything, even=True, levels=2)
    marks, peaks = _region_bands(longest, up), []
    places = numbers_in(longest, "along_mm")
    seams = [places[start - 1 : start + 1].mean() for start in _piece_starts(longest)]
    marks += [rule((seam, seam), up.limits) for seam in seams]
    for name, colour, symbol, rows, column in curves:
        x, y = numbers_in(rows, "along_mm"), numbers_in(rows, column)
        line_x, line_y = (np.insert(values, _piece_starts(rows), np.nan) for values in (x, y))
        # The reference is a broad band, so that it shows beneath the methods that agree with it.
        width, size = (7, 15) if colour == REFERENCE else (1.5, 8)
        marks.append(Mark("lines", line_x, line_y, colour, name=name, size=width))
        if y.any():
            widest = [y.argmax()]
            peaks.append(f"{name} {y.max():.1f} {unit} at {x[y.argmax()]:.0f} {unit}")
            point = Mark("points", x[widest], y[widest], colour, name=name, size=size, symbol=symbol, texts=peaks[-1:])
            marks.append(point)
        else:
            peaks.append(f"{name} has none, because it is empty here")
    caption = f"All masks are cut across the reference's centreline. Points are the widest places: {'; '.join(peaks)}."
    if seams:
        caption += " A dashed line separates pieces that are not joined."
    return Chart(f"{what} along the vessel: {contour_title(contour)}", across.axis, up.axis, marks, caption=caption)


def _piece_starts(profile: list[Row]) -> list[int]:
    """The rows at which a further piece of the vessel starts."""
    pieces = [row.get("piece") for row in profile]
    return [number for number in range(1, len(pieces)) if pieces[number] != pieces[number - 1]]


def _region_bands(profile: list[Row], up: Scale) -> list[Mark]:
    """Each region's name above its stretch of a profile. Every other one is shaded, and its name stands lower."""
    stretches = [list(rows) for region, rows in groupby(profile, lambda row: row["region"]) if region]
    starts = numbers_in([*(rows[0] for rows in stretches), profile[-1]], "along_mm").tolist()
    bands = (rectangle(starts[number : number + 2], up.limits) for number in range(1, len(stretches), 2))
    names = [
        label(starts[number], up.above(1 - number % 2), region_title(rows[0]["region"]), FAINT, "bottom left")
        for number, rows in enumerate(stretches[:_MAX_REGION_NAMES])
    ]
    return [Mark("areas", *strokes(bands), FAINT, opacity=0.1), *(names if len(names) == len(stretches) else [])]


def lesion_chart(subject: Subject, structure: str) -> Chart:
    """Lesions without a match have no Dice, and stand in two lanes beneath the rest."""
    lesions = [row for row in subject.run.details["lesions"].rows if row["structure"] == structure]
    unit = subject.unit("hd")
    across = Scale(f"Lesion diameter ({unit})", numbers_in(lesions, "diameter_mm"))
    marks = []
    caption = "Each point is one lesion."
    for code, method in enumerate(subject.methods):
        counts: list[str] = []
        for status in ("false", "missed", "found"):
            own = [row for row in lesions if row["status"] == status and row["method"] == method]
            counts.insert(0, f"{len(own)} {status}")
            marks.append(_lesion_points(subject, own, across, code=code, status=status))
        caption += f" {method}: {', '.join(counts)}."
    lane_ticks = [(height, status) for status, height in _LESION_LANES.items()]
    dice_ticks = [(step / 5, f"{step / 5:g}") for step in range(6)]
    up = Axis("Dice of the lesion", (-0.4, 1.04), lane_ticks + dice_ticks)
    return Chart(f"Lesions by size: {structure_title(structure)}", across.axis, up, marks, caption=caption, height=460)


def _lesion_points(subject: Subject, lesions: list[Row], across: Scale, *, code: int, status: str) -> Mark:
    """The lesions of one method that have one status."""
    diameters, unit = numbers_in(lesions, "diameter_mm"), subject.unit("hd")
    if status in _LESION_LANES:
        in_lane = 0.12 * (0.5 - (code + 0.5) / len(subject.methods))
        y = np.full(len(lesions), _LESION_LANES[status] + in_lane)
    else:
        y = numbers_in(lesions, "dice")
    return Mark(
        "points",
        across.place(diameters),
        y,
        method_colour(code),
        name=subject.methods[code],
        opacity=0.85,
        size=8,
        symbol=_LESION_SYMBOLS.get(status, method_symbol(code)),
        texts=[f"{status} lesion, {diameter:.1f} {unit} across" for diameter in diameters],
        rows=np.array([subject.scores.position[key_of(lesion)] for lesion in lesions], np.int64),
    )


def dvh_chart(subject: Subject, contour: Contour) -> Chart:
    curves = [subject.run.details_by_key("dvh").get((method, *contour), []) for method in subject.methods]
    longest = max(curves, key=len)
    across = Scale(
        "Dose (Gy)", numbers_in([row for curve in curves for row in curve], "dose_gy"), include=[0], even=True
    )
    up = Scale("Volume with at least this dose (%)", np.array([0.0, 100.0]))
    doses, volumes = numbers_in(longest, "dose_gy"), numbers_in(longest, "reference_percent")
    marks = [Mark("lines", doses, volumes, REFERENCE, name="reference", size=4)]
    for code, (method, curve) in enumerate(zip(subject.methods, curves, strict=True)):
        if curve:
            doses, volumes = numbers_in(curve, "dose_gy"), numbers_in(curve, "prediction_percent")
            marks.append(Mark("lines", doses, volumes, method_colour(code), name=method, size=2, dashed=True))
    caption = (
        "The same dose under each contour. A contour that is empty, or that the dose does not cover, has no curve."
    )
    return Chart(f"Dose-volume histogram: {contour_title(contour)}", across.axis, up.axis, marks, caption=caption)
