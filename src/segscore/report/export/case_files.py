"""The files of one method in one case.

`segscore export` writes a folder for each case and method. The input files must still be there, unchanged. An export is
not renewed when its run is made again.

- `errors.seg.nrrd`: the error map on the reference's grid, for 3D Slicer, and for ITK-SNAP as a segmentation. ITK-SNAP
  takes its names and colours from `itk-snap-labels.txt`, imported as label descriptions.
- `errors.vti`: the same map, cut to the masks, for ParaView and VTK, which do not turn an NRRD file by its directions.
- `NAME-reference.vtp`, `NAME-prediction.vtp`: each structure's surfaces, for 3D Slicer and ParaView.
- `worst-errors.mrk.json`: the hot spots as a point list for 3D Slicer, the worst first.

All coordinates are LPS millimetres, and the files say so. They hold the run's names of cases and structures, and
nothing of the scan or its header but the geometry. A 2D image has no surfaces, and a case with no position in space is
left out with a warning. Uneven slices and sheared grids are resampled onto regular voxels.

The surfaces have up to 400,000 triangles. They are smoothed for the eye, so measure nothing on them. At each point,
`signed_distance_mm` is the run's distance to the other surface, averaged over the elements around it. It is positive
where the prediction is too large, and NaN for a missed or spurious structure. `colour` runs from blue for too small to
orange for too large. In 3D Slicer, turn on the scalars of the model's display to see either.
"""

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
