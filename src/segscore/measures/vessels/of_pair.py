"""What is measured on a pair along its reference's trunk: diameters, lost branches and the sides of bends.

The centreline is a smooth line through the centroids of the reference's trunk. Both masks are cut by the same planes,
at right angles to it, about every 2 mm of an aorta. Branches are cut off at each mask's wall, and in the prediction
also wherever the reference has one. Predicted pieces that do not meet the reference are left out, and a gap has the
diameter 0. A region's row has the largest diameter within that region. `diameters.csv` has a row for each section:

- `along_mm`: the distance from the vessel's start. An arch starts with its anterior leg, and any other vessel at its
  superior, anterior or right end. With no orientation it starts at the lower index.
- `reference_mm`, `prediction_mm`: the section's longest chord, across both lumens of a dissection. In 2D it is the
  width.
- `reference_by_area_mm`, `prediction_by_area_mm`: the diameter of a circle with the section's area, to which a flap
  does not count.
- `widest`: `reference`, `prediction` or `both` in the row that gives that mask's largest diameter.
- `x_mm`, `y_mm`, `z_mm`, `region`: where the centreline is.
- `piece`: the number of the reference's piece, from 1 for the longest. `along_mm` runs on from one piece to the next,
  and leaves out the gap.

A scan that ends below the arch holds the ascending and the descending aorta as two pieces. A piece is measured if its
largest diameter is at least 0.6 of the longest piece's usual one. A 3D piece that is too short for a centreline is cut
across the straight line along which it looks narrowest.
"""

from typing import NamedTuple

import numpy as np

from segscore.base.findings import Finding
from segscore.base.types import Bools, Floats, Ints
from segscore.base.wording import structure_title
from segscore.masks.components import betti_numbers, component_labels
from segscore.masks.mask import Mask
from segscore.measures.pair import Pair
from segscore.measures.poses import pair_pose
from segscore.measures.regions import regions_at
from segscore.measures.vessels.tree import NO_LIMB, TRUNK
from segscore.measures.vessels.vessel import Trunk, Vessel

# A vessel is bent where its radius is at least this share of the bend's. For an aorta that is a bend of about 8 cm.
_BENT_SHARE = 0.15
_MAX_LOOPS = 5000  # a retina has about a hundred; the time that a tree takes grows with their square
_CURVE_COSINE = 0.5  # the inner and the outer curve are each a third of the circumference


class Profile(NamedTuple):
    """From the start of a piece of the vessel to its end."""

    along_mm: Floats
    positions: Floats  # (n, 3), in RAS
    regions: list[str]
    diameters: dict[str, Floats]  # by the name of their column


def vessel_of(pair: Pair, mask: Mask) -> Vessel:
    pair.grid.require_spacing()
    return mask.derived(Vessel, pair_pose(pair), pair.grid, pair.protocol.tubes.min_branch_mm)


def diameter_profiles(pair: Pair) -> list[Profile]:
    """One for each piece. Both masks are cut by the reference's planes or, if that is empty, by the prediction's."""
    name = structure_title(pair.match.name)
    if is_noise := pair.prediction.derived(betti_numbers, pair.grid.ndim, 26)[1] > _MAX_LOOPS:
        message = f"The prediction of {name} has over {_MAX_LOOPS:,} loops, as noise has, and gets a diameter of 0."
        pair.findings.append(Finding("no-tube", "warning", message))
    prediction = Mask.empty() if is_noise else pair.prediction
    if not (guide := pair.reference or prediction):
        return []
    trunks = vessel_of(pair, guide).trunks
    if not trunks:
        message = f"The shape of {name} is no longer than it is wide, so it has no vessel diameter."
        pair.findings.append(Finding("no-tube", "note", message))
    profiles, start_mm = [], 0.0
    for trunk in trunks:
        profiles.append(_profile_along(trunk, start_mm, pair, prediction))
        start_mm += trunk.length_mm
    return profiles


def _profile_along(trunk: Trunk, start_mm: float, pair: Pair, prediction: Mask) -> Profile:
    guide = pair.reference or prediction
    piece = guide & trunk.tree.skeleton.solid.in_pose(trunk.space.pose.inverse)
    along_mm = start_mm + trunk.from_start(trunk.line.places)
    order, diameters = along_mm.argsort(), {}
    for side, mask in (("reference", pair.reference), ("prediction", prediction)):
        sections = trunk.own_sections if mask is guide else trunk.sections_of(_pieces_meeting(mask, piece, pair))
        diameters[f"{side}_mm"] = sections.largest_diameters[order]
        diameters[f"{side}_by_area_mm"] = sections.area_diameters[order]
    keys = trunk.space.stored_keys(trunk.space.keys_at(trunk.line.centres[order]))
    return Profile(along_mm[order], trunk.positions[order], regions_at(pair.scene, keys), diameters)


def _pieces_meeting(mask: Mask, other: Mask, pair: Pair) -> Mask:
    """Specks are no part of the vessel, and thinning thousands of them would take most of the time."""
    labels, _ = mask.derived(component_labels, pair.grid.ndim, 26)
    meeting = np.searchsorted(mask.runs[:, 0], (mask & other).runs[:, 0], side="right") - 1
    return Mask(mask.runs[np.isin(labels, labels[meeting])])


def on_lost_branches(pair: Pair, keys: Ints) -> Bools:
    """Which voxels lie on or at the foot of a branch that the prediction lacks."""
    vessel = vessel_of(pair, pair.reference)
    tree, reached = vessel.tree, pair.prediction.derived(Mask.dilated, pair.grid.ndim, 26)
    shares = [reached.contains(vessel.space.stored_keys(vessel.skeleton.keys[own.nodes])).mean() for own in tree.limbs]
    is_lost = np.less(shares, pair.protocol.tubes.min_found_share) & [own.parent != NO_LIMB for own in tree.limbs]
    if not is_lost.any():
        return np.zeros(len(keys), bool)
    return is_lost[tree.limbs_on_wall(vessel.space.points_of_stored(keys))]


def curve_sides(pair: Pair, keys: Ints) -> tuple[Bools, Bools]:
    """Which voxels lie on the inner curve of a bend of the reference's trunk, and which on the outer."""
    trunk = vessel_of(pair, pair.reference).trunk
    cosines = np.zeros(len(keys)) if trunk is None else _cosines_to_bend(trunk, keys)
    return cosines > _CURVE_COSINE, cosines < -_CURVE_COSINE


def _cosines_to_bend(trunk: Trunk, keys: Ints) -> Floats:
    """Between the ways from the line to each voxel and to the centre of its bend. 0 where it is straight."""
    line, points = trunk.line, trunk.space.points_of_stored(keys)
    # Over a diameter's length, so that the line's own small waves are no bends.
    reach, count = max(round(trunk.usual_radius_mm / line.step_mm), 1), len(line.centres)
    before, after = np.maximum(np.arange(count) - reach, 0), np.minimum(np.arange(count) + reach, count - 1)
    turns = (line.frames[after, 0] - line.frames[before, 0]) / (line.places[after] - line.places[before])[:, None]
    curvatures = np.linalg.norm(turns, axis=1)
    nearest, places = line.project(points)
    offsets = points - line.centres[nearest]
    sizes = np.maximum(np.linalg.norm(offsets, axis=1) * curvatures[nearest], 1e-9)
    is_beside = (places >= 0) & (places <= line.places[-1]) & (trunk.tree.limbs_at(points) == TRUNK)
    is_bent = curvatures[nearest] * trunk.usual_radius_mm >= _BENT_SHARE
    return np.where(is_beside & is_bent, np.einsum("ni,ni->n", offsets, turns[nearest]) / sizes, 0)
