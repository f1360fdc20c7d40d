"""Millimetres in a pose, so that nothing measured on a vessel depends on how its image is stored or where it starts."""

import numpy as np

from segscore.base.lazy import lazy
from segscore.base.types import Floats, Ints
from segscore.kernels.keys import indices_of, keys_of
from segscore.kernels.ties import key_in_pose
from segscore.kernels.tree import build_tree
from segscore.kernels.tubes import mapped
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.masks.placed_points import DECIMALS
from segscore.masks.pose import Pose


class Space:
    """Its keys and masks are those of the pose. Its points are measured from the corner of the mask that it is for."""

    def __init__(self, mask: Mask, pose: Pose, grid: Grid) -> None:
        self.pose, self.grid, self.ndim = pose, grid, grid.ndim
        self._corner = self._places(np.array([mask.derived(Mask.in_pose, pose).box[0]], float))

    @lazy
    def steps(self) -> Floats:
        """As rows, the step from a voxel to the next along each axis. A 2D image lies in the last two coordinates."""
        steps, kept = np.eye(3), slice(3 - self.ndim, 3)
        if self.grid.is_sheared:
            edges = (self.grid.affine[:3, list(self.pose.order)] * self.pose.signs).T[kept][::-1]
            steps[kept, kept] = np.linalg.cholesky(edges @ edges.T)[::-1, ::-1]
        else:
            steps[kept, kept] = np.diag(self.pose.turned(self.grid.spacing)[kept])
        return steps

    @lazy
    def widest_steps(self) -> Floats:
        """`steps`, with the widest gap between uneven slices."""
        steps = self.steps.copy()
        if uneven := self.grid.uneven:
            steps[self.pose.order.index(uneven.axis)] *= np.diff(uneven.places).max()
        return steps

    @property
    def finest_mm(self) -> float:
        return min(self.grid.spacing[3 - self.ndim :])

    def points(self, keys: Ints) -> Floats:
        return self.points_at(indices_of(keys).astype(float))

    def points_of_stored(self, keys: Ints) -> Floats:
        return self.points(key_in_pose(keys, self.pose.key_steps))

    def keys_at(self, points: Floats) -> Ints:
        return keys_of(np.floor(self._indices(points).round(DECIMALS) + 0.5).astype(np.int64))

    def stored_keys(self, keys: Ints) -> Ints:
        stored: Ints = key_in_pose(keys, self.pose.inverse.key_steps)
        return stored

    def stored_indices(self, points: Floats) -> Floats:
        back = self.pose.inverse
        return np.asarray(self._indices(points)[:, list(back.order)] * back.signs, float)

    def to_world(self, points: Floats) -> Floats:
        return self.grid.to_world(self.stored_indices(points))

    def neighbourly_order(self, keys: Ints) -> Ints:
        """An order in which voxels that follow each other lie close, as `nearest_balls` likes them."""
        by_key, spacing = np.argsort(keys, kind="stable"), tuple(np.linalg.norm(self.steps, axis=1).tolist())
        return by_key[build_tree(keys[by_key], spacing, len(keys))[0]]

    def points_around(self, mask: Mask) -> Floats:
        """The voxels just outside a mask."""
        keys = (mask.dilated(self.ndim) - mask).keys()
        return self.points(keys[self.neighbourly_order(keys)])

    def points_at(self, indices: Floats) -> Floats:
        """The points of fractional indices."""
        return mapped((self._places(indices) - self._corner).round(DECIMALS), self.steps)

    def _places(self, indices: Floats) -> Floats:
        if uneven := self.grid.uneven:
            axis = self.pose.order.index(uneven.axis)
            indices = indices.copy()
            indices[:, axis] = self.pose.signs[axis] * uneven.place_of(self.pose.signs[axis] * indices[:, axis])
        return indices

    def _indices(self, points: Floats) -> Floats:
        places: Floats = mapped(points, self._inverse_steps) + self._corner
        if uneven := self.grid.uneven:
            axis = self.pose.order.index(uneven.axis)
            places[:, axis] = self.pose.signs[axis] * uneven.index_at(self.pose.signs[axis] * places[:, axis])
        return places

    @lazy
    def _inverse_steps(self) -> Floats:
        return np.asarray(np.linalg.inv(self.steps), float)


def lengths_along(points: Floats) -> Floats:
    """From the first point of a line to each."""
    return np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())


def frames_across(directions: Floats) -> Floats:
    """For each direction its unit vector, and two more at right angles. In 2D the second lies in the image."""
    sizes = np.linalg.norm(directions, axis=1, keepdims=True)
    along = np.where(sizes > 0, directions, (0, 0, 1)) / np.where(sizes > 0, sizes, 1)
    across = _cross(along, np.eye(3)[np.abs(along).argmin(axis=1)])
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    return np.stack([along, across, _cross(along, across)], axis=1)


def _cross(first: Floats, second: Floats) -> Floats:
    """`np.cross` takes most of its time to prepare, and a tree calls it for every way."""
    after, before = (1, 2, 0), (2, 0, 1)
    return first.take(after, 1) * second.take(before, 1) - first.take(before, 1) * second.take(after, 1)
