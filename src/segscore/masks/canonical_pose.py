"""The one pose that masks take however they are stored, chosen by their own shape.

No score depends on an array's memory order, on the orientation in which an image is stored, or on how instances are
numbered. Flipping both bare arrays changes no metric either.

Some steps have to favour a direction: thinning, matching lesions of equal IoU, assigning a surface element that lies
between two regions, and resampling to a point between two voxels. They work in one of the 48 ways to swap and flip the
axes, which the reference's shape picks, and not its header. If the reference is its own mirror image, the prediction
picks among the ways that remain. So the branches of a symmetric phantom may be listed mirrored for another method.

Lesions, branches, slices and equally far hot spots are listed from inferior to superior, then from posterior to
anterior, then from left to right. With no orientation they follow the array's axes. The columns `i`, `j`, `k` and
`slice` are indices in the reference file, so they change with it.

There are three exceptions. `tubes.cldice = "published"` and Lorensen's triangles, as in `meshmetrics`, copy another
library's dependence on orientation. A number as `slices.axis` means that axis of the array. And with `isotropic_mm`,
flipping bare arrays whose masks are all their own mirror images can change dose figures and the rows of regions.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from itertools import permutations, product
from typing import Any

import numpy as np

from segscore.kernels.keys import key_of
from segscore.kernels.ties import axis_profiles
from segscore.masks.grid import Box, Grid
from segscore.masks.mask import Mask
from segscore.masks.pose import Pose


def canonical_pose(mask: Mask, grid: Grid, others: Iterable[Sequence[Mask]]) -> Pose:
    """Of the 48 poses, or 8 in 2D, the one in which a mask that is not empty sorts first.

    A symmetric mask looks the same in several. Then the spacing decides, and then each group of `others` in turn,
    whatever the order within it. Poses that still tie give the same scores.
    """
    poses = mask.derived(_poses_of_shape, grid.ndim)
    poses = _least(poses, lambda pose: pose.turned(grid.spacing))
    for group in others:
        if len(poses) == 1:
            break
        poses = _least(poses, partial(_appearance, group, mask.box))
    return min(poses, key=partial(_seen_upright, grid.upright))


def _poses_of_shape(mask: Mask, ndim: int) -> list[Pose]:
    # Voxel counts along the axes settle nearly every real mask, and nothing has to be turned for them.
    profiles = axis_profiles(mask.runs, *mask.box)
    looks = {}
    for axis, (low, high) in enumerate(zip(*mask.box, strict=True)):
        counts = profiles[axis, : high - low].tolist()
        looks[axis, 1], looks[axis, -1] = (low - high, counts), (low - high, counts[::-1])
    poses = _least(_all_poses(ndim), lambda pose: [looks[end] for end in zip(pose.order, pose.signs, strict=True)])
    return _least(poses, partial(_appearance, [mask], mask.box))


@cache
def _all_poses(ndim: int) -> list[Pose]:
    poses = [Pose(order, signs) for order in permutations(range(3)) for signs in product((1, -1), repeat=3)]
    return poses if ndim == 3 else [pose for pose in poses if (pose.order[0], pose.signs[0]) == (0, 1)]


def _least(poses: list[Pose], rank_of: Callable[[Pose], Any]) -> list[Pose]:
    if len(poses) == 1:
        return poses
    ranks = [rank_of(pose) for pose in poses]
    least = min(ranks)
    return [pose for pose, rank in zip(poses, ranks, strict=True) if rank == least]


def _appearance(masks: Sequence[Mask], frame: Box, pose: Pose) -> list[bytes]:
    """The masks in a pose, measured from the frame's first corner. Big-endian, so that every machine sorts alike."""
    low, high = frame
    corner = [low[axis] if sign > 0 else 1 - high[axis] for axis, sign in zip(pose.order, pose.signs, strict=True)]
    return sorted(np.asarray(mask.in_pose(pose).runs - key_of(corner), ">i8").tobytes() for mask in masks)


def _seen_upright(upright: Pose, pose: Pose) -> list[tuple[int, int]]:
    back = upright.inverse
    return [(back.order[axis], -sign * back.signs[axis]) for axis, sign in zip(pose.order, pose.signs, strict=True)]
