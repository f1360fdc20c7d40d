"""ATM22: how much of an airway tree is found, by its length and by its branches. Spacing is never used.

The scores are the tree length and the branches detected, Dice, precision, sensitivity and specificity, in percent. The
reference is its largest piece, with cavities filled. It is thinned and divided into branches in voxels, and a branch is
detected at 80% of its skeleton. The prediction is scored as it is. An empty one scores 0, but has a precision of 100.
With an empty reference the values are undefined.
"""

from math import nan
from typing import NamedTuple

import numpy as np

from segscore.base.types import Ints
from segscore.challenges.challenge import Caveat, Challenge, Ranking, Values
from segscore.challenges.measuring import array_order, with_masks
from segscore.kernels.keys import keys_of
from segscore.masks.components import components_in_order
from segscore.masks.grid import Index, as_index
from segscore.masks.mask import Mask
from segscore.masks.pose import Pose
from segscore.masks.skeletons import without_cavities
from segscore.measures.pair import Pair
from segscore.metrics.overlap import false_negatives, false_positives

SHARES = ("BD", "TD", "DSC", "precision", "sensitivity", "specificity")
SMOOTHING = 1e-5
MIN_STRETCH_VOXELS, MIN_FOUND_SHARE = 5, 0.8


class _Tree(NamedTuple):
    voxels: Mask
    skeleton: Ints  # the keys of its voxels
    branches: Ints  # for each of those, from 0. Empty if no stretch of the skeleton is long enough.


def _tree(reference: Mask, pose: Pose, image_shape: Index) -> _Tree:
    """Thinning and ties follow the order of the array's axes, which `pose` gives."""
    from scipy import ndimage
    from skimage.morphology import skeletonize

    largest = max(reversed(components_in_order(reference, pose, 3, 6)), key=lambda piece: piece.count)
    voxels = without_cavities(largest, 3)
    low, high = np.maximum(np.subtract(voxels.box[0], 1), 0), np.minimum(np.add(voxels.box[1], 1), image_shape)
    inside = np.ascontiguousarray(voxels.to_dense((as_index(low), as_index(high))).transpose(pose.order))
    skeleton, cube = skeletonize(inside) > 0, np.ones((3, 3, 3), np.uint8)
    keys = keys_of(np.argwhere(skeleton)[:, pose.inverse.order] + low)

    # With the voxel itself. The official code mirrors the skeleton at the image's border, as SciPy does by default.
    neighbours = ndimage.convolve(skeleton.astype(np.uint8), cube)
    stretches = ndimage.label(skeleton & (neighbours <= 3), cube)[0]
    is_long = np.bincount(stretches.ravel()) >= MIN_STRETCH_VOXELS
    is_long[0] = False
    if not is_long.any():
        return _Tree(voxels, keys, np.empty(0, np.int64))
    nearest = ndimage.distance_transform_edt(~is_long[stretches], return_distances=False, return_indices=True)
    territories = np.full(inside.shape, -1, np.int32)
    territories[inside] = (is_long.cumsum() - 1)[stretches[tuple(nearest[:, inside])]]
    branch_of = _merged(np.bincount(territories[inside]), _contacts(territories))
    return _Tree(voxels, keys, branch_of[territories[skeleton]])


def _contacts(territories: np.ndarray) -> Ints:
    """(n, 2): the territories that share a face."""
    found = []
    for axis in range(3):
        along = np.moveaxis(territories, axis, 0)
        first, second = along[:-1], along[1:]
        meet = (first != second) & (first >= 0) & (second >= 0)
        found.append(np.stack([first[meet], second[meet]], axis=1))
    return np.unique(np.concatenate(found), axis=0).astype(np.int64)


def _parents(contacts: Ints, root: int) -> dict[int, list[int]]:
    """Of each branch, the adjacent ones of the generation before, the lowest number first."""
    adjacent: dict[int, set[int]] = {root: set()}
    for first, second in contacts.tolist():
        adjacent.setdefault(first, set()).add(second)
        adjacent.setdefault(second, set()).add(first)
    parents: dict[int, list[int]] = {root: []}
    generation = {root}
    while generation:
        children = {child for branch in generation for child in adjacent[branch]} - parents.keys()
        parents |= {child: sorted(adjacent[child] & generation) for child in children}
        generation = children
    return dict(sorted(parents.items()))


def _merged(volumes: Ints, contacts: Ints) -> Ints:
    """The branch of each territory, once no branch has several parents or an only child."""
    branch_of = np.arange(len(volumes))
    while True:
        sizes = np.bincount(branch_of, volumes)
        parents = _parents(branch_of[contacts], root=int(np.flatnonzero(sizes == sizes.max())[-1]))
        is_gone = np.zeros(len(sizes), bool)
        children: dict[int, list[int]] = {branch: [] for branch in parents}
        for child, own in parents.items():
            for parent in own:
                children[parent].append(child)
            for other in own[1:]:
                branch_of[branch_of == other], is_gone[other] = own[0], True
        for parent, own in children.items():
            if len(own) == 1 and not (is_gone[parent] or is_gone[own[0]]):
                branch_of[branch_of == own[0]], is_gone[own[0]] = parent, True
        if not is_gone.any():
            return branch_of
        # What was merged into a branch that had gone before keeps its old number, as in the official code.
        renumbered = np.where(is_gone, np.arange(len(sizes)), (~is_gone).cumsum() - 1)
        branch_of = np.unique(renumbered[branch_of], return_inverse=True)[1]


def _percent(part: int, whole: int, decimals: int) -> float:
    return round(100 * (part + SMOOTHING) / (whole + SMOOTHING), decimals)


def _score(pair: Pair) -> Values:
    """The official code fails without a tree, and on one that has no branch."""
    if not pair.reference:
        return dict.fromkeys(("branches", "branches_detected", *SHARES), nan)
    tree = pair.reference.derived(_tree, array_order(pair.grid), pair.grid.shape)
    pair = with_masks(pair, tree.voxels, pair.prediction)
    is_found = pair.prediction.contains(tree.skeleton)
    shares = np.bincount(tree.branches, is_found) / np.bincount(tree.branches) if len(tree.branches) else np.empty(0)
    detected = int((shares >= MIN_FOUND_SHARE).sum())
    reference_count, prediction_count = pair.reference.count, pair.prediction.count
    return {
        "branches": len(shares),
        "branches_detected": detected,
        "BD": round(100 * detected / len(shares), 2) if len(shares) else nan,
        "TD": _percent(int(is_found.sum()), len(is_found), 2),
        "DSC": _percent(2 * pair.shared_count, reference_count + prediction_count, 2),
        "precision": _percent(pair.shared_count, prediction_count, 3),
        "sensitivity": round(100 - _percent(false_negatives(pair), reference_count, 3), 3),
        "specificity": round(100 - _percent(false_positives(pair), pair.image_count - reference_count, 3), 3),
    }


def _precision_of_a_miss(pair: Pair) -> Values:
    return {"precision": 0} if pair.status == "missed" else {}


CHALLENGES = (
    Challenge(
        "atm22",
        "ATM22",
        score=_score,
        worst=lambda pair: {"precision": 0, "specificity": 0} if pair.reference else {},
        ranking=Ranking(dict.fromkeys(("TD", "BD", "DSC", "precision"), "higher")),
        labels={"tree": "*"},
        settings={"metrics": ["dice", "sensitivity", "precision"]},
        caveats=(Caveat("official-missed", "an empty prediction has a precision of 100", _precision_of_a_miss),),
    ),
)
