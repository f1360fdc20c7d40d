"""The control chart of one series."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from segscore.analysis.trend.changes import Change
from segscore.analysis.trend.history import History, known
from segscore.analysis.trend.levels import control_limits, level_of
from segscore.analysis.trend.quantities import UNEDITED
from segscore.base.types import Floats
from segscore.report.charts.chart import Axis, Chart, Mark, rectangle, strokes
from segscore.report.charts.marks import jitter, rule
from segscore.report.charts.scale import Scale
from segscore.report.colours import FAILURE, FAINT, INK, method_colour

LEVEL, BETTER, SOFTWARE = map(method_colour, range(3))
MAX_POINTS = 600  # in a chart; more would only darken it, and swell the page
MAX_LABELS = 13
MAX_LABEL_LETTERS = 14


def control_chart(history: History, series: int, changes: Sequence[Change]) -> Chart:
    method, _, quantity = history.series[series]
    factor = 1 if quantity.metric else 100
    values = [known(period.values[:, series]) * factor for period in history.periods]
    places = np.arange(len(values), dtype=float)
    levels = np.array([level_of(own, quantity) for own in values])
    usual = level_of(known(history.baseline[:, series]), quantity) * factor
    limits = np.array(control_limits(history, series)) * factor
    in_view = np.array([0.0, 100.0]) if quantity is UNEDITED else _in_view(np.concatenate(values), levels, limits)
    scale = Scale(quantity.unit, in_view, even=True)

    def band(first: int, last: int, colour: str, opacity: float) -> Mark:
        return Mark("areas", *strokes([rectangle((first - 0.5, last + 0.5), scale.limits)]), colour, opacity=opacity)

    marks = [band(place, place, FAINT, 0.13) for place, period in enumerate(history.periods) if period.is_baseline]
    # A version may be better than the baseline and worse than the one before. The worse shows.
    colours = {(own.periods[0], own.periods[-1]): BETTER for own in changes}
    colours |= {(own.periods[0], own.periods[-1]): FAILURE for own in changes if own.verdict != "better"}
    marks += [band(first, last, colour, 0.14) for (first, last), colour in colours.items()]
    edges = np.stack([places - 0.5, places + 0.5], axis=1).ravel()
    marks += [rule(edges, np.repeat(side, 2), colour=INK) for side in limits.T]
    if not np.isnan(usual):
        marks.append(rule(edges[[0, -1]], scale.place([usual, usual]), dashed=False))
    for place in history.new_software(method):
        marks.append(Mark("lines", *strokes([([place - 0.5] * 2, scale.limits)]), SOFTWARE, size=2))
    if quantity is not UNEDITED:
        marks += _patients(values, limits, scale)
    line = np.where(np.isnan(levels), np.nan, scale.place(levels))
    marks += [Mark("lines", places, line, LEVEL, size=1.5), Mark("points", places, line, LEVEL, size=6)]
    return Chart(quantity.title, _period_axis(history), scale.axis, marks, height=215)


def _in_view(values: Floats, levels: Floats, limits: Floats) -> Floats:
    """One missed organ would squeeze all other patients into a line."""
    frame = np.append(known(levels), known(limits))
    finite = frame[np.isfinite(frame)]
    if not len(known(limits)) or not (span := np.ptp(finite)):
        return values
    return np.append(frame, values[(values > finite.min() - span / 2) & (values < finite.max() + span / 2)])


def _patients(values: list[Floats], limits: Floats, scale: Scale) -> list[Mark]:
    """Placed by their values alone, so that nothing shows who came when."""
    most = max(3, MAX_POINTS // len(values))
    shown = [np.sort(own)[np.linspace(0, len(own) - 1, min(len(own), most)).round().astype(int)] for own in values]
    x = np.concatenate([place + 0.6 * jitter(np.arange(len(own))) for place, own in enumerate(shown)])
    y = np.concatenate(shown)
    lower, upper = np.repeat(limits, [len(own) for own in shown], axis=0).T
    outside = (y < lower) | (y > upper)
    return [
        Mark("points", x[~outside], scale.place(y[~outside]), FAINT, size=3.5, opacity=0.6),
        Mark("points", x[outside], scale.place(y[outside]), FAILURE, size=3.5),
    ]


def _period_axis(history: History) -> Axis:
    count = len(history.periods)
    ticks = []
    for place in range(0, count, ceil(count / MAX_LABELS)):
        label = history.periods[place].label
        # Labels differ in their ends, as dates and versions do.
        ticks.append((float(place), label if len(label) <= MAX_LABEL_LETTERS else f"…{label[1 - MAX_LABEL_LETTERS :]}"))
    return Axis("", (-0.5, count - 0.5), ticks, grid=False)
