"""Whether meshes that do not say so are in RAS or in LPS: the two differ by a half turn about the head-foot axis.

Mesh formats do not say which way their axes point, and the wrong guess turns a mesh half round. segscore takes the
first of these that applies, and otherwise refuses the mesh:

1. The file says `SPACE=RAS` or `SPACE=LPS`, as 3D Slicer's do. An option that contradicts this is refused.
2. `--mesh-space` says it, for all meshes or as in `prediction=lps`.
3. The other mask shows it. A case counts as evidence if, in one space, two structures reach a Dice of 0.5 that is three
   times the best in the other. If all the evidence of a method agrees, all its cases are read that way, so a poor
   prediction is never turned round to score better. Two meshes of unknown space show nothing.
"""

from collections.abc import Sequence
from contextlib import suppress

from segscore.base.errors import InputError
from segscore.masks.contours import Contours
from segscore.masks.filling import fill_contours, own_grid
from segscore.masks.mask import Mask
from segscore.masks.meshes import Meshes, fill_meshes, own_mesh_grid
from segscore.masks.segmentation import Segmentation
from segscore.protocol.reading import SourceReading

SPACES = ("ras", "lps")
MIN_DICE = 0.5  # of the best couple of structures, in the space that is chosen
MIN_LEAD = 3  # how many times that is of the best in the other space
_TRIAL_PIXEL_MM = 1.0


def lacks_space(side: object) -> bool:
    return isinstance(side, Meshes) and not side.is_ras


def pair_fits(reference: object, prediction: object) -> tuple[str, ...] | None:
    """One fit, or none if the pair leaves a doubt. None if both sides say where they lie."""
    if not (lacks_space(reference) or lacks_space(prediction)):
        return None
    for role, own, other in (("reference", reference, prediction), ("prediction", prediction, reference)):
        with suppress(InputError):  # placing the pair says what is wrong with it
            if isinstance(own, Meshes) and not own.is_ras and (voxels := _as_voxels(other)):
                fits = sorted((_best_dice(own.taken_as(space), voxels), space) for space in SPACES)
                (worse, _), (better, space) = fits
                if better >= max(MIN_DICE, MIN_LEAD * worse):
                    return (f"{role} {space}",)
    return ()


def settled_space(meshes: Meshes, role: str, other: str, fits: Sequence[str], reading: SourceReading) -> str:
    """Raises InputError unless the fits of all the method's pairs name one space. `other` names the other side."""
    spaces = [space for space in SPACES if f"{role} {space}" in fits]
    if len(spaces) == 1:
        return spaces[0]
    doubt = "some cases fit the one and some the other" if spaces else f"{other} does not settle it"
    raise InputError(
        f"{meshes.source} does not say whether its coordinates are RAS or LPS, and {doubt}. "
        f"If it was made on DICOM's or ITK's coordinates, pass {reading.option('mesh-space', 'lps')}. "
        f"If on NIfTI's, pass {reading.option('mesh-space', 'ras')}."
    )


def _as_voxels(side: object) -> Segmentation | None:
    """None unless the side has a place."""
    if isinstance(side, Meshes) and side.is_ras:
        return fill_meshes(side, own_mesh_grid(side, ()))
    if isinstance(side, Contours) and (grid := own_grid(side, (_TRIAL_PIXEL_MM,))):
        return fill_contours(side, Segmentation(side.source, grid, ()), "own", resample=True)
    return side if isinstance(side, Segmentation) and side.grid.placed else None


def _best_dice(meshes: Meshes, other: Segmentation) -> float:
    """Of any two structures, since they have not been matched yet."""
    filled = fill_meshes(meshes, other.grid)
    offset = other.grid.index_at(filled.grid.position_of((0, 0, 0)))
    ours: list[Mask] = [structure.mask.shifted(offset) for structure in filled.structures if structure.mask]
    theirs = [structure.mask for structure in other.structures]
    return max((2 * a.shared_count(b) / (a.count + b.count) for a in ours for b in theirs), default=0)
