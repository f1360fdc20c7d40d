"""What the contour convention needs: polygons on both sides, and no step that only voxels can take.

Under `--convention contour`, these stay on voxels, with the distances of `mesh`: `tp`, `fp`, `fn`, `tn`,
`boundary_iou`, diameters, margins, pieces, the metrics of tubes, lesions and slices, and the report's pictures.

A pair is refused if a mask is no structure set or has only one slice, and with resampling to cubes, clean-up steps,
ignored voxels, `slices.annotated_only`, `--regions` or `--instances`. `explain`, `raters` and a structure with over 10
m² of surface are refused too. Contours that were traced from a mask, or whose planes are not parallel to the other's,
give an `error` row.
"""

from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.wording import mid_sentence
from segscore.cases.place_masks import Sides
from segscore.measures.pair import Match, Scene
from segscore.protocol.schema import Protocol

_ON_VOXELS = "pass `--convention mesh` to measure on voxels"


def with_contours_required(scene: Scene, sides: Sides, protocol: Protocol) -> Scene:
    """Under the contour convention, refuse the pair or those of its structures whose polygons cannot be compared."""
    if not protocol.convention.is_on_contours:
        return scene
    for side in sides:
        if not side.is_drawn:
            raise InputError(
                "The contour convention measures the polygons of structure sets, "
                f"and {mid_sentence(side.source)} holds voxels or a mesh. Give two RTSTRUCT files, or {_ON_VOXELS}."
            )
    if scene.grid.ndim == 2:
        raise InputError(
            "The contour convention needs the thickness of the slices, and the image is a single one. "
            f"Pass `--image=` with the whole series, or {_ON_VOXELS}."
        )
    steps = protocol.preprocessing
    voxel_steps = {
        "preprocessing.isotropic_mm": steps.isotropic_mm,
        "preprocessing.min_component_ml": steps.min_component_ml,
        "preprocessing.keep_largest": steps.keep_largest,
        "preprocessing.erode_mm": steps.erode_mm,
        "preprocessing.ignore": steps.ignore,
        "`--ignore-label=`": protocol.reading.ignore_label is not None,
        "slices.annotated_only": protocol.slices.annotated_only != "off",
        "`--regions=`": scene.regions,
        "`--instances`": protocol.lesions.instances,
    }
    for setting, is_used in voxel_steps.items():
        if is_used:
            raise InputError(
                f"The contour convention measures polygons, and {setting} works on voxels. "
                f"Leave it out, or {_ON_VOXELS}."
            )
    return replace(scene, matches=tuple(map(_with_drawings_required, scene.matches)))


def _with_drawings_required(match: Match) -> Match:
    if match.drawings or match.error:
        return match
    return match._replace(
        error=f"The contours of {match.name} cannot be compared as polygons: they were traced from a mask, their "
        f"planes are not parallel, or they are to be cut to axial slices and are not axial. Instead, {_ON_VOXELS}."
    )
