"""Dividing a vessel into segments by planes across its centreline."""

from typing import NamedTuple

import numpy as np

from segscore.base.types import Floats
from segscore.masks.mask import Mask
from segscore.measures.vessels.space import lengths_along
from segscore.measures.vessels.tree import TRUNK
from segscore.measures.vessels.vessel import Trunk


class Origin(NamedTuple):
    """A branch that arises from the trunk. Positions and directions are RAS."""

    limb: int
    along_mm: float
    radius_mm: float
    from_line_mm: float  # how far the origin lies from the centreline
    facing: Floats  # the unit vector from the centreline to the branch's first part
    course: Floats  # (n, 3), from the origin to the tip
    ends_trunk: bool


class Division(NamedTuple):
    """Where a vessel is cut, and what its parts are called."""

    cuts_mm: list[float]  # from the trunk's start
    names: list[str]  # of the trunk's parts
    branch_names: dict[int, str]  # by the limb of each origin
    notes: tuple[str, ...] = ()  # why there are fewer segments than usual


def origins_of(trunk: Trunk) -> list[Origin]:
    """From the trunk's start to its end."""
    tree, origins = trunk.tree, []
    for limb in tree.children_of(TRUNK):
        points = tree.skeleton.points[tree.limbs[limb].nodes]
        radius_mm = tree.radius_of(limb)
        clear = int(np.searchsorted(lengths_along(points)[:-1], 2 * radius_mm))  # a node that is clear of the wall
        nearest, places = trunk.line.project(points[[0, clear]])
        course = trunk.space.to_world(points)
        outwards = course[clear] - trunk.positions[nearest[1]]
        origin = Origin(
            limb,
            along_mm=float(trunk.from_start(places)[0]),
            radius_mm=radius_mm,
            from_line_mm=float(np.linalg.norm(course[0] - trunk.positions[nearest[0]])),
            facing=outwards / (np.linalg.norm(outwards) or 1),
            course=course,
            ends_trunk=tree.limbs[limb].ends_trunk,
        )
        origins.append(origin)
    return sorted(origins, key=lambda origin: origin.along_mm)


def equal_division(trunk: Trunk, count: int) -> Division:
    """Segments of one length. A branch belongs to the segment that it arises from."""
    cuts_mm = [trunk.length_mm * number / count for number in range(1, count)]
    names = [f"segment {number + 1}" for number in range(count)]
    of_branches = {own.limb: names[np.searchsorted(cuts_mm, own.along_mm)] for own in origins_of(trunk)}
    return Division(cuts_mm, names, of_branches)


def segment_masks(trunk: Trunk, division: Division) -> dict[str, Mask]:
    """In storage indices: the trunk's parts, and then the branches, each with all that hangs on it."""
    tree, voxels = trunk.tree, trunk.voxels_of(trunk.tree)
    names = list(dict.fromkeys([*division.names, *division.branch_names.values()]))
    segment_of_limb = np.full(len(tree.limbs), -1)
    for limb in range(len(tree.limbs)):
        for ancestor in division.branch_names.keys() & tree.lineage(limb):
            segment_of_limb[limb] = names.index(division.branch_names[ancestor])
    segments, in_trunk = segment_of_limb[voxels.limbs], voxels.limbs == TRUNK
    along_mm = trunk.from_start(trunk.line.project(voxels.points[in_trunk])[1])
    segments[in_trunk] = np.searchsorted(division.cuts_mm, along_mm)
    masks = {name: Mask.from_keys(voxels.keys[segments == number]) for number, name in enumerate(names)}
    return {name: mask.in_pose(trunk.space.pose.inverse) for name, mask in masks.items() if mask}
