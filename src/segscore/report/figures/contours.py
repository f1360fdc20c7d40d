"""The contour overlay: each method's slices through one spot."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from segscore.base.types import Bools, Floats, Ints
from segscore.report.charts.chart import strokes
from segscore.report.colours import BACKDROP, PREDICTION, REFERENCE, SHARED
from segscore.report.figures.canvas import PAGE_WIDTH_INCHES, PaperFigure
from segscore.report.viewer.scan_slices import Scan
from segscore.report.viewer.view import Panel, View


def overlay_figure(view: View, lead: Panel, scan: Scan | None, field: float | None) -> PaperFigure:
    """One row for each method and one column for each plane, through the worst spot of `lead`. In 2D, one row.

    Every pane is `field` wide and high. By default that is enough to show the spot, or in 2D every mask.
    """
    focus, flat = view.focus(lead), view.grid.ndim == 2
    field = field or (view.field_of(lead.hot_spots[0]) if lead.hot_spots and not flat else view.longest)
    cells = [[(panel, axis) for axis in view.axes] for panel in view.panels]
    if flat:
        cells = [[row[0] for row in cells]]
    pane_inches = (PAGE_WIDTH_INCHES - 0.3) / max(len(cells[0]), 2)
    figure = PaperFigure(pane_inches * len(cells[0]) + 0.3, pane_inches * len(cells) + 0.65)
    panes = figure.subplots(len(cells), len(cells[0]), squeeze=False)
    for (row, column), axes in np.ndenumerate(panes):
        panel, axis = cells[row][column]
        _draw_slice(axes, view, panel, axis, int(focus[axis]), scan, field)
        frame_slice(axes, view, axis, field, focus)
        axes.set_facecolor(BACKDROP)
        if flat:
            axes.set_title(panel.method)
            continue
        axes.set_title(f"{view.display.planes[axis]}, slice {view.slice_number(axis, focus)}" if row == 0 else "")
        axes.set_ylabel(panel.method if column == 0 else "")
    lines = [Line2D([], [], color=colour) for colour in (REFERENCE, PREDICTION)]
    figure.legend(lines, ["reference", "prediction"], loc="outside lower center", ncols=2, frameon=False, fontsize=8)
    return figure.finished()


def _draw_slice(axes: Axes, view: View, panel: Panel, axis: int, index: int, scan: Scan | None, field: float) -> None:
    """In millimetres from the corner of the view's box."""
    slab = view.slab(axis, index)
    reference, prediction = (mask.to_dense(slab).squeeze(axis) for mask in (panel.reference, panel.prediction))
    row_mm, column_mm = np.delete(view.grid.spacing, axis)
    extent = 0, reference.shape[1] * column_mm, reference.shape[0] * row_mm, 0
    if scan:
        axes.imshow(scan.shades(slab).squeeze(axis), "gray", vmin=0, vmax=255, extent=extent, interpolation="bilinear")
    strength, shared = (0.3, 0) if scan else (0.6, 0.22)
    tints = np.array(
        [(0, 0, 0, 0), to_rgba(REFERENCE, strength), to_rgba(PREDICTION, strength), to_rgba(SHARED, shared)]
    )
    axes.imshow(tints[reference + 2 * prediction], extent=extent, interpolation="nearest")
    weight = min(1.0, 250 * min(row_mm, column_mm) / field)
    for mask, colour, width in ((reference, REFERENCE, 1.1), (prediction, PREDICTION, 0.6)):
        x, y = pixel_edges(mask)
        axes.plot(x * column_mm, y * row_mm, color=colour, linewidth=width * weight)


def pixel_edges(mask: Bools) -> tuple[Floats, Floats]:
    padded = np.pad(mask, 1)
    level, upright = np.argwhere(np.diff(padded, axis=0)), np.argwhere(np.diff(padded, axis=1))
    return strokes(
        [((column - 1, column), (row, row)) for row, column in level]
        + [((column, column), (row - 1, row)) for row, column in upright]
    )


def frame_slice(axes: Axes, view: View, axis: int, field: float, focus: Ints) -> None:
    """Show a square as near around the focus as the view's box allows, with the patient's sides and a ruler."""
    half = np.minimum(view.sizes, field) / 2
    y, x = np.delete(np.clip((focus - view.box[0] + 0.5) * view.grid.spacing, half, view.sizes - half), axis)
    axes.set(xlim=(x - field / 2, x + field / 2), ylim=(y + field / 2, y - field / 2))
    vertical, horizontal = (ends for other, ends in enumerate(view.display.ends) if other != axis)
    mark_pane(axes, vertical + horizontal, view.grid.unit, "white")


def mark_pane(axes: Axes, sides: Sequence[str], unit: str, colour: str) -> None:
    """`sides` are the patient's at the top, bottom, left and right, or none."""
    axes.set(aspect="equal", xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    halo = [withStroke(linewidth=1.5, foreground="black")] if colour == "white" else []
    style: dict[str, Any] = {"transform": axes.transAxes, "color": colour, "path_effects": halo}
    places = (
        (0.5, 0.99, "center", "top"),
        (0.5, 0.01, "center", "bottom"),
        (0.01, 0.5, "left", "center"),
        (0.99, 0.5, "right", "center"),
    )
    for letter, (x, y, horizontal, vertical) in zip(sides, places, strict=False):
        axes.text(x, y, letter, ha=horizontal, va=vertical, **style)
    width = abs(float(np.diff(axes.get_xlim())[0]))
    length = float(np.diff(MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(0, width))[0])
    axes.plot([0.97 - length / width, 0.97], [0.025, 0.025], transform=axes.transAxes, color=colour, linewidth=1.2)
    axes.text(0.97, 0.04, f"{length:g} {unit}", ha="right", va="bottom", **style)
