"""The files of one method in one case."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb, to_rgba_array
from numpy.typing import NDArray

from segscore.base.types import Floats, number_of
from segscore.base.wording import structure_title
from segscore.masks.grid import LPS_TO_RAS
from segscore.measures.places import POSITION_COLUMNS
from segscore.report import colours
from segscore.report.export.vtk_xml import polydata_text
from segscore.report.viewer.heat import colour_limit, coloured_surfaces
from segscore.report.viewer.view import Panel, View

SURFACE_FACES = 400_000  # a larger surface is simplified
# 3D Slicer reads the version of the format from this name, and fetches nothing.
_MARKUPS_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.0.json#"
)


def surface_texts(view: View, panel: Panel) -> Iterator[tuple[str, str]]:
    """The role and the .vtp file of each mask that has a surface, with the report's distances and colours."""
    roles = zip(("reference", "prediction"), coloured_surfaces(panel, SURFACE_FACES), strict=True)
    surfaces = {role: surface for role, surface in roles if surface}
    limit = colour_limit(view, [surface.distances for surface in surfaces.values()])
    for role, (mesh, distances) in surfaces.items():
        points = view.grid.to_world(mesh.vertices)
        values: dict[str, NDArray[Any]] = {
            # An infinite value would spoil a viewer's range of colours.
            "signed_distance_mm": np.where(np.isfinite(distances), distances, np.nan).astype(np.float32),
            "colour": _ramp_colours(distances / limit).astype(np.uint8),
        }
        is_mirrored = np.linalg.det(view.grid.directions) < 0
        yield role, polydata_text(points, mesh.faces[:, ::-1] if is_mirrored else mesh.faces, values)


def _ramp_colours(shares: Floats) -> Floats:
    """From −1, far inside the reference, to 1."""
    ramp = 255 * to_rgba_array(colours.DISTANCE_RAMP)[:, :3]
    return np.column_stack([np.interp(shares, np.linspace(-1, 1, len(ramp)), channel) for channel in ramp.T]).round()


def markups_text(panels: Sequence[Panel]) -> str:
    """A point list of 3D Slicer, with the worst error first."""
    spots = [(structure_title(panel.pair.match.name), spot) for panel in panels for spot in panel.hot_spots]
    spots.sort(key=lambda found: -number_of(found[1]["distance_mm"]))
    points = [
        {
            "label": f"{structure}: {str(spot['description']).partition(',')[0]}",
            "description": spot["description"],
            "position": (np.diag(LPS_TO_RAS)[:3] * [number_of(spot[axis]) for axis in POSITION_COLUMNS]).tolist(),
            "locked": True,
        }
        for structure, spot in spots
    ]
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": points}
    display = {"selectedColor": to_rgb(colours.FAILURE)}
    return json.dumps({"@schema": _MARKUPS_SCHEMA, "markups": [{**markup, "display": display}]}, indent=1) + "\n"
