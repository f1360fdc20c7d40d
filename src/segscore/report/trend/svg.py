"""A small chart as SVG. A page holds hundreds, for which matplotlib would take a minute."""

import numpy as np
from numpy.typing import ArrayLike

from segscore.base.types import Floats
from segscore.report.charts.chart import Axis, Chart, Mark
from segscore.report.markup import render

WIDTH = 320
LEFT, RIGHT, TOP, BOTTOM = 52, 6, 6, 58  # margins, in pixels


def chart_svg(chart: Chart) -> str:
    """Of its lines, areas and round points. What lies beyond an axis is drawn at its end."""
    across, up = (LEFT, WIDTH - RIGHT), (chart.height - BOTTOM, TOP)
    paths = [
        (mark, _path(mark, _pixels(mark.x, chart.x, across), _pixels(mark.y, chart.y, up))) for mark in chart.marks
    ]
    x_ticks, y_ticks = (
        [(float(_pixels(at, axis, ends)), text) for at, text in axis.ticks]
        for axis, ends in ((chart.x, across), (chart.y, up))
    )
    return render("chart", chart=chart, width=WIDTH, across=across, up=up, paths=paths, x=x_ticks, y=y_ticks)


def _pixels(values: ArrayLike, axis: Axis, ends: tuple[int, int]) -> Floats:
    warp = np.arcsinh if axis.compressed else np.positive
    return np.round(np.interp(warp(values), warp(axis.limits), ends), 1)


def _path(mark: Mark, xs: Floats, ys: Floats) -> str:
    """A point is a line of no length with round ends."""
    steps, is_joined = [], False
    for x, y in zip(xs.tolist(), ys.tolist(), strict=True):
        if np.isnan(x + y):
            is_joined = False
        elif mark.kind == "points":
            steps.append(f"M{x:g} {y:g}h0")
        else:
            steps.append(f"{'L' if is_joined else 'M'}{x:g} {y:g}")
            is_joined = True
    return "".join(steps)
