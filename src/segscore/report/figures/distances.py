"""The distance heat map: each method's surface, coloured by how far and which way it errs."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize

from segscore.report.colours import DISTANCE_RAMP, INK
from segscore.report.figures.canvas import PAGE_WIDTH_INCHES, PaperFigure
from segscore.report.figures.contours import frame_slice, mark_pane
from segscore.report.viewer.heat import Samples, Surface, colour_limit, coloured_surfaces, signed_samples
from segscore.report.viewer.view import View

FACES = 40_000
MAX_COLUMNS = 4
_LIGHT = np.array([-0.25, 0.35, 1]) / np.linalg.norm([-0.25, 0.35, 1])


def heat_map_figure(view: View, azimuth: float, limit: float | None) -> PaperFigure:
    """Both surfaces are drawn, so the outer one shows: a lost branch is the reference's, an island the prediction's."""
    flat = view.grid.ndim == 2
    samples = [signed_samples(panel) for panel in view.panels]
    limit = limit or colour_limit(view, [side.distances for pair in samples for side in pair])
    scale = ScalarMappable(Normalize(-limit, limit), LinearSegmentedColormap.from_list("signed", DISTANCE_RAMP))
    columns = min(len(view.panels), MAX_COLUMNS)
    rows = -(-len(view.panels) // columns)
    figure = PaperFigure(min(PAGE_WIDTH_INCHES, 3.2 * columns + 1), 3.3 * rows)
    panes = [
        figure.add_subplot(rows, columns, place + 1, title=panel.method) for place, panel in enumerate(view.panels)
    ]
    for axes, panel, pair in zip(panes, view.panels, samples, strict=True):
        if flat:
            _draw_outlines(axes, view, pair, scale)
        else:
            _draw_surfaces(
                axes, view, [surface for surface in coloured_surfaces(panel, FACES) if surface], azimuth, scale
            )
    pane_height = (figure.get_figwidth() - 1) / columns * panes[0].get_data_ratio()
    figure.set_figheight((np.clip(pane_height, 1.5, 4) + 0.35) * rows)
    caption = f"Signed distance ({view.grid.unit})\nmissing < 0 < excess"
    figure.colorbar(scale, ax=panes, label=caption, extend="both", shrink=0.85 / rows, aspect=25)
    return figure.finished()


def _draw_outlines(axes: Axes, view: View, sides: list[Samples], scale: ScalarMappable) -> None:
    indices, distances = map(np.concatenate, zip(*sides, strict=True))
    worst_last = np.argsort(np.abs(distances))
    _, y, x = ((indices[worst_last] - view.box[0] + 0.5) * view.grid.spacing).T
    shape = np.subtract(view.box[1], view.box[0])
    colours = scale.to_rgba(np.nan_to_num(distances[worst_last]).clip(-1e9, 1e9))
    axes.scatter(x, y, max(200 / shape.max(), 0.6) ** 2, colours, marker="s", linewidths=0, rasterized=True)
    axes.set_facecolor("#3A424C")
    frame_slice(axes, view, 0, view.longest, shape // 2)


def _draw_surfaces(axes: Axes, view: View, surfaces: list[Surface], azimuth: float, scale: ScalarMappable) -> None:
    """An orthographic view. There is no depth buffer, so the triangles are painted from the back to the front."""
    sin, cos = np.sin(azimuth), np.cos(azimuth)
    to_screen = np.array([[0, sin, cos], [-1, 0, 0], [0, -cos, sin]]) * view.grid.spacing
    if surfaces:
        triangles = np.concatenate([(mesh.vertices @ to_screen.T)[mesh.faces] for mesh, _ in surfaces])
        distances = np.concatenate([values.clip(-1e9, 1e9)[mesh.faces].mean(axis=1) for mesh, values in surfaces])
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        light = 0.42 + 0.58 * np.abs(normals @ _LIGHT) / np.maximum(np.linalg.norm(normals, axis=1), 1e-12)
        colours = scale.to_rgba(distances)[:, :3] * light[:, None]
        order = np.argsort(triangles[:, :, 2].mean(axis=1))
        shown = PolyCollection(list(triangles[order, :, :2]), color=colours[order], linewidths=0.15, rasterized=True)
        axes.add_collection(shown)
    corners = view.union.outline(3).indices() @ to_screen[:2].T
    margin = 0.13 * np.ptp(corners, axis=0).max() + max(view.grid.spacing)
    low, high = corners.min(axis=0) - margin, corners.max(axis=0) + margin
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    vertical, depth, across = view.display.ends
    # Seen obliquely, each side of the pane lies between two sides of the patient.
    shares = [(ends, share) for ends, share in ((across, cos), (depth, sin)) if ends and abs(share) > 0.38]
    left, right = ("".join(ends[int((share > 0) == end)] for ends, share in shares) for end in (False, True))
    mark_pane(axes, [*vertical, left, right] if vertical else [], view.grid.unit, INK)
