"""Skeletons of masks. Each piece is thinned alone, so that a far island does not make the crop large.

Thinning favours some directions, so a score takes its skeleton in a pose that does not depend on storage.
"""

import numpy as np

from segscore.base.types import Bools, Ints
from segscore.kernels.keys import indices_of
from segscore.kernels.runs import expand
from segscore.kernels.thinning import thin
from segscore.masks.components import cavities, components
from segscore.masks.grid import as_index
from segscore.masks.mask import Mask
from segscore.masks.pose import Pose

_SIDES, _LEE_SIDES = np.arange(6), np.array([3, 2, 4, 5, 0, 1])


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
        # Voxels of one parity never touch, so a ribbon cannot be eaten from its end.
        inside = _by_parity(piece.shifted(np.negative(box[0])), dense.shape)
        thin(dense.reshape(-1), inside, dense.shape[1], dense.shape[2], _SIDES, False)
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
    directions = tuple(slice(None, None, sign) for sign in pose.signs)
    skeletons = []
    for piece in components(mask, ndim):
        dense = piece.to_dense(piece.box).transpose(pose.order)[directions]
        thinned = _zhang_thinned(dense) if ndim == 2 else _lee_thinned(dense)
        skeleton = Mask.from_dense(thinned[directions].transpose(pose.inverse.order), piece.box[0])
        skeletons.append(skeleton or centreline_in_pose(piece, pose, ndim))
    return Mask.union(skeletons)


def _zhang_thinned(dense: Bools) -> Bools:
    from skimage.morphology import skeletonize

    return np.asarray(skeletonize(np.ascontiguousarray(dense[0])), bool)[None]


def _lee_thinned(dense: Bools) -> Bools:
    """The very voxels of scikit-image's `skeletonize`, which is slow because it sweeps the whole box for each layer."""
    padded = np.pad(np.ascontiguousarray(dense), 1)
    sides = _LEE_SIDES if len(dense) > 1 else _LEE_SIDES[:4]
    thin(padded.reshape(-1), np.flatnonzero(padded), padded.shape[1], padded.shape[2], sides, True)
    return padded[1:-1, 1:-1, 1:-1]
