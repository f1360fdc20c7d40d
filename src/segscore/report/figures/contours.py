"""The contour overlay: each method's slices through one spot."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from segscore.base.types import Bools, Floats
from segscore.report.charts.chart import strokes
from segscore.report.colours import BACKDROP, PREDICTION, REFERENCE, SHARED
from segscore.report.figures.canvas import PAGE_WIDTH_INCHES, PaperFigure
from segscore.report.viewer.scan import Scan
from segscore.report.viewer.view import Panel, View


def overlay_figure(view: View, lead: Panel, scan: Scan | None) -> PaperFigure:
    """One row for each method and one column for each plane, through the worst spot of `lead`. In 2D, one row."""
    focus, sizes = view.focus(lead), np.subtract(view.box[1], view.box[0]) * view.grid.spacing
    cells = [[(panel, axis) for axis in view.axes] for panel in view.panels]
    if view.grid.ndim == 2:
        cells = [[row[0] for row in cells]]
    # Every pane has the same size and scale.
    height, width = np.max([np.delete(sizes, axis) for axis in view.axes], axis=0)
    pane_inches = min(PAGE_WIDTH_INCHES / max(len(cells[0]), 2) / width, 3.2 / height)
    figure = PaperFigure(max(pane_inches * width * len(cells[0]) + 0.3, 3), pane_inches * height * len(cells) + 0.6)
    panes = figure.subplots(len(cells), len(cells[0]), squeeze=False)
    for (row, column), axes in np.ndenumerate(panes):
        panel, axis = cells[row][column]
        _draw_slice(axes, view, panel, axis, int(focus[axis]), scan)
        frame_slice(axes, view, axis, (height, width), "white")
        axes.set_facecolor(BACKDROP)
        if view.grid.ndim == 2:
            axes.set_title(panel.method)
            continue
        first, step = view.slice_numbering(axis)
        axes.set_title(f"{view.display.planes[axis]}, slice {first + step * focus[axis]:.0f}" if row == 0 else "")
        axes.set_ylabel(panel.method if column == 0 else "")
    lines = [Line2D([], [], color=colour) for colour in (REFERENCE, PREDICTION)]
    figure.legend(lines, ["reference", "prediction"], loc="outside lower center", ncols=2, frameon=False, fontsize=8)
    return figure.finished()


def _draw_slice(axes: Axes, view: View, panel: Panel, axis: int, index: int, scan: Scan | None) -> None:
    """In millimetres from the corner of the view's box."""
    slab = view.slab(axis, index)
    reference, prediction = (mask.to_dense(slab).squeeze(axis) for mask in (panel.reference, panel.prediction))
    row_mm, column_mm = np.delete(view.grid.spacing, axis)
    extent = 0, reference.shape[1] * column_mm, reference.shape[0] * row_mm, 0
    if scan:
        axes.imshow(scan.grey(slab).squeeze(axis), "gray", vmin=0, vmax=255, extent=extent, interpolation="bilinear")
    strength, shared = (0.3, 0) if scan else (0.6, 0.22)
    tints = np.array(
        [(0, 0, 0, 0), to_rgba(REFERENCE, strength), to_rgba(PREDICTION, strength), to_rgba(SHARED, shared)]
    )
    axes.imshow(tints[reference + 2 * prediction], extent=extent, interpolation="nearest")
    weight = min(1.0, 250 / max(reference.shape))
    for mask, colour, width in ((reference, REFERENCE, 1.1), (prediction, PREDICTION, 0.6)):
        x, y = _pixel_edges(mask)
        axes.plot(x * column_mm, y * row_mm, color=colour, linewidth=width * weight)


def _pixel_edges(mask: Bools) -> tuple[Floats, Floats]:
    padded = np.pad(mask, 1)
    level, upright = np.argwhere(np.diff(padded, axis=0)), np.argwhere(np.diff(padded, axis=1))
    return strokes(
        [((column - 1, column), (row, row)) for row, column in level]
        + [((column, column), (row - 1, row)) for row, column in upright]
    )


def frame_slice(axes: Axes, view: View, axis: int, size: tuple[float, float], colour: str) -> None:
    """Centre the view's box in a pane of this height and width, and add the patient's sides and a ruler."""
    middle_y, middle_x = np.delete(np.subtract(view.box[1], view.box[0]) * view.grid.spacing, axis) / 2
    height, width = size
    axes.set(xlim=(middle_x - width / 2, middle_x + width / 2), ylim=(middle_y + height / 2, middle_y - height / 2))
    vertical, horizontal = (ends for other, ends in enumerate(view.display.ends) if other != axis)
    mark_pane(axes, vertical + horizontal, view.grid.unit, colour)


def mark_pane(axes: Axes, sides: Sequence[str], unit: str, colour: str) -> None:
    """`sides` are the patient's at the top, bottom, left and right, or none."""
    axes.set(aspect="equal", xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    halo = [withStroke(linewidth=1.5, foreground="black")] if colour == "white" else []
    style = {"transform": axes.transAxes, "color": colour, "path_effects": halo}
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
