"""Skeletons of masks. Each piece is thinned alone, so that a far island does not make the crop large.

Thinning favours some directions, so a score takes its skeleton in a pose that does not depend on storage.
"""

import numpy as np

from segscore.base.types import Ints
from segscore.kernels.keys import indices_of
from segscore.kernels.runs import expand
from segscore.kernels.thinning import thin
from segscore.masks.components import cavities, components
from segscore.masks.grid import as_index
from segscore.masks.mask import Mask
from segscore.masks.pose import Pose


def without_cavities(mask: Mask, ndim: int) -> Mask:
    """In 2D a hole is a loop of the vessel, and stays."""
    filled = Mask.union([mask, *cavities(mask, ndim)]) if ndim == 3 and mask else mask
    return Mask(filled.runs)  # never the mask itself, which keeps this result: a cycle would outlive the case


def centreline(mask: Mask, ndim: int) -> Mask:
    """Curves through the middle of every part. Cavities are filled first: thinning would wrap each in a sheet."""
    lines = []
    for piece in components(mask.derived(without_cavities, ndim), ndim):
        box = as_index(np.subtract(piece.box[0], 1)), as_index(np.add(piece.box[1], 1))
        dense = piece.to_dense(box)
        thin(dense.reshape(-1), _by_parity(piece.shifted(np.negative(box[0])), dense.shape), *dense.shape[1:])
        lines.append(Mask.from_dense(dense, box[0]))
    return Mask.union(lines)


def _by_parity(mask: Mask, shape: tuple[int, ...]) -> Ints:
    """The voxels' places in a flattened image, grouped by the parity of their three indices."""
    starts, lengths = indices_of(mask.runs[:, 0]), mask.runs[:, 1] - mask.runs[:, 0]
    firsts = np.ravel_multi_index(tuple(starts.T), shape)
    places = expand(np.stack([firsts, firsts + lengths], axis=1))
    of_rows = np.repeat((starts[:, 0] & 1) * 4 + (starts[:, 1] & 1) * 2, lengths)
    grouped: Ints = places[(of_rows + (mask.keys() & 1)).astype(np.uint8).argsort(kind="stable")]
    return grouped


def centreline_in_pose(mask: Mask, pose: Pose, ndim: int) -> Mask:
    """The centreline that the mask has in a pose, in storage indices."""
    return mask.derived(Mask.in_pose, pose).derived(centreline, ndim).in_pose(pose.inverse)


def cldice_skeleton(mask: Mask, pose: Pose, ndim: int) -> Mask:
    """scikit-image's thinning, which defines clDice, of the mask in a pose; in storage indices.

    It erases a straight tube of even width altogether, and such a piece gets its centreline instead.
    """
    from skimage.morphology import skeletonize

    directions = tuple(slice(None, None, sign) for sign in pose.signs)
    skeletons = []
    for piece in components(mask, ndim):
        dense = piece.to_dense(piece.box).transpose(pose.order)[directions]
        thinned = skeletonize(np.ascontiguousarray(dense[0] if ndim == 2 else dense)).reshape(dense.shape)
        skeleton = Mask.from_dense(thinned[directions].transpose(pose.inverse.order), piece.box[0])
        skeletons.append(skeleton or centreline_in_pose(piece, pose, ndim))
    return Mask.union(skeletons)
