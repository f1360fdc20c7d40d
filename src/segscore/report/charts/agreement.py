"""Charts of agreement: between volumes or diameters, and between raters."""

import numpy as np

from segscore.analysis.statistics.agreement import QUANTITIES
from segscore.base.types import Row, number_of, numbers_in
from segscore.base.wording import structure_title
from segscore.report.charts.chart import Chart, Mark, rectangle, strokes
from segscore.report.charts.marks import row_points, rule
from segscore.report.charts.scale import Groups, Scale
from segscore.report.colours import REFERENCE, method_colour, method_symbol
from segscore.report.subject import Subject
from segscore.runs.scores import is_whole


def bland_altman_chart(subject: Subject, structure: str, *, quantity: str) -> Chart:
    scores, metrics = subject.scores, QUANTITIES[quantity]
    reference, prediction = map(scores.numbers, metrics)
    own = scores.codes("structure") == subject.structures.index(structure)
    chosen = np.flatnonzero(own & scores.scored & np.isfinite(prediction - reference))
    means, differences = (reference + prediction)[chosen] / 2, (prediction - reference)[chosen]
    agreements = [
        row
        for row in subject.comparison.agreement.rows
        if (row["structure"], row["quantity"]) == (structure, quantity)
        and is_whole(row)
        and np.isfinite(number_of(row["lower_limit"]))
    ]
    unit = subject.unit(metrics[0])
    across = Scale(f"Mean of reference and prediction ({unit})", means, even=True)
    ends = [number_of(row[end]) for row in agreements for end in ("lower_limit", "upper_limit")]
    up = Scale(f"Prediction − reference ({unit})", differences, include=[0, *ends], even=True)
    marks = []
    caption = "Solid lines are the bias, and dashed lines the limits of agreement."
    for row in agreements:
        method = str(row["method"])
        colour = method_colour(subject.place_of(method))
        levels = {name: number_of(row[name]) for name in ("bias", "lower_limit", "upper_limit")}
        for name, level in levels.items():
            marks.append(rule(across.limits, (level, level), colour=colour, name=method, dashed=name != "bias"))
        bias, low, high = (subject.text(metrics[0], level) for level in levels.values())
        caption += f" {method}: bias {bias} {unit} ({low} to {high}), ICC {subject.text('dice', row['icc'])}."
    marks += row_points(subject, chosen, means, differences)
    title = f"Bland-Altman plot of {quantity.replace('_', ' ')}: {structure_title(structure)}"
    return Chart(title, across.axis, up.axis, marks, caption=caption, metrics=metrics)


def rater_chart(subject: Subject, metric: str) -> Chart:
    ranges = [row for row in subject.run.details["rater_range"].rows if row["metric"] == metric]
    bands = {row["structure"]: row for row in ranges}
    models = list(dict.fromkeys(str(row["model"]) for row in ranges if row["model"]))
    groups = Groups([structure_title(name) for name in bands], max(len(models), 1))
    values = np.concatenate([numbers_in(ranges, name) for name in ("raters_low", "raters_high", "model_median")])
    scale = Scale(subject.heading(metric), values[~np.isnan(values)])
    marks = _range_bands(list(bands.values()), scale)
    for slot, model in enumerate(models):
        own = [row for row in ranges if row["model"] == model and not np.isnan(number_of(row["model_median"]))]
        x = groups.place(np.array([list(bands).index(row["structure"]) for row in own]), slot)
        texts = [f"{model}: {subject.text(metric, row['model_median'])}, {row['verdict']}" for row in own]
        y = scale.place(numbers_in(own, "model_median"))
        code = subject.methods.index(model)
        colour, symbol = method_colour(code), method_symbol(code)
        marks.append(Mark("points", x, y, colour, name=model, opacity=1, size=11, symbol=symbol, texts=texts))
    caption = "The band runs from the 5th to the 95th percentile of the scores between pairs of raters."
    if models:
        caption += " A point is a model's median against the single raters."
    return groups.chart(f"{subject.heading(metric)} between raters", scale, marks, caption)


def _range_bands(ranges: list[Row], scale: Scale) -> list[Mark]:
    areas, medians = [], []
    for group, row in enumerate(ranges):
        if row["n"]:
            sides = group - 0.4, group + 0.4
            low, median, high = scale.place([number_of(row[f"raters_{name}"]) for name in ("low", "median", "high")])
            areas.append(rectangle(sides, (low, high)))
            medians.append((sides, (median, median)))
    return [
        Mark("areas", *strokes(areas), REFERENCE, name="raters’ range", opacity=0.3),
        Mark("lines", *strokes(medians), REFERENCE, name="raters’ median", size=3),
    ]
