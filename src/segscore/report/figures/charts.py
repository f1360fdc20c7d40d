"""Drawing a chart with matplotlib."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from segscore.report.charts.chart import Chart, Mark
from segscore.report.figures.canvas import PAGE_WIDTH_INCHES, PaperFigure

POINTS_PER_PIXEL = 0.6
PIXELS_PER_INCH = 115
MAX_HEIGHT_INCHES = 60  # at 300 dpi, well within what matplotlib can draw
LEGEND_LETTERS = 108
_MARKERS = {
    "circle": "o",
    "square": "s",
    "diamond": "D",
    "triangle-up": "^",
    "triangle-down": "v",
    "x": "X",
    "star": "*",
}


def chart_figure(chart: Chart) -> PaperFigure:
    figure = PaperFigure(PAGE_WIDTH_INCHES, min(chart.height / PIXELS_PER_INCH, MAX_HEIGHT_INCHES))
    axes = figure.add_subplot(axisbelow=True)
    drawn = [_draw(axes, mark, layer) for layer, mark in enumerate(chart.marks, 2)]
    for letter, drawn_axis, axis in (("x", axes.xaxis, chart.x), ("y", axes.yaxis, chart.y)):
        axes.set(**{f"{letter}scale": "asinh" if axis.compressed else "linear"})
        drawn_axis.set_ticks([at for at, _ in axis.ticks], [text for _, text in axis.ticks])
        drawn_axis.set_ticks([], minor=True)
        axes.set(**{f"{letter}lim": axis.limits, f"{letter}label": axis.title})
        if axis.grid:
            drawn_axis.grid(color="#E4E7EB", linewidth=0.6)
    axes.spines[["top", "right"]].set_visible(False)
    if entries := {mark.name: artist for mark, artist in zip(chart.marks, drawn, strict=True) if mark.in_legend}:
        widths = [len(name) + 6 for name in entries]
        columns = len(entries) if sum(widths) <= LEGEND_LETTERS else max(1, LEGEND_LETTERS // max(widths))
        figure.legend(entries.values(), entries, loc="outside upper center", ncols=columns, frameon=False, fontsize=8)
    figure.caption = f"{chart.title}. {chart.caption}"
    return figure.finished()


def _draw(axes: Axes, mark: Mark, layer: int) -> Artist:
    size = np.multiply(mark.size, POINTS_PER_PIXEL)
    if mark.kind == "points":
        hollow = mark.symbol.endswith("-open")
        return axes.scatter(
            mark.x,
            mark.y,
            size**2,
            marker=_MARKERS[mark.symbol.removesuffix("-open")],
            facecolors="none" if hollow else mark.colour,
            edgecolors=mark.colour,
            linewidths=float(hollow),
            alpha=mark.opacity,
            zorder=layer,
        )
    if mark.kind == "lines":
        style = "--" if mark.dashed else "-"
        return axes.plot(mark.x, mark.y, style, color=mark.colour, lw=size, alpha=mark.opacity, zorder=layer)[0]
    if mark.kind == "areas":
        corners = np.stack([mark.x, mark.y], axis=1)
        areas = [area[:-1] for area in np.split(corners, np.flatnonzero(np.isnan(mark.x)) + 1)[:-1]]
        return axes.add_collection(PolyCollection(areas, facecolors=mark.colour, alpha=mark.opacity, zorder=layer))
    vertical, horizontal = mark.symbol.split()
    offset = 3 if horizontal == "left" else -3, 3 if vertical == "bottom" else -3
    at = mark.x[0], mark.y[0]
    return axes.annotate(
        mark.texts[0], at, offset, textcoords="offset points", ha=horizontal, va=vertical, color=mark.colour
    )
