"""Continuous shapes, pairs of them, and their true scores. Nothing here uses segscore."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from skimage.measure import marching_cubes

TRUTH_POINTS = 20_000  # about as many on each surface
ROUGH_STEPS = 20  # of the first lattice, which only finds the surface's area


@dataclass(frozen=True)
class Shape:
    """The points at which `level` is negative, in the shape's own frame. Near the surface it grows like a distance."""

    level: Callable
    reach: np.ndarray  # half the box around it, in its own frame
    rotation: np.ndarray
    centre: np.ndarray

    def holds(self, points):
        return self.level((points - self.centre) @ self.rotation) <= 0

    @cached_property
    def surface(self):
        """Points on the surface, their normals, and the area that each stands for."""
        _, rough_areas = self._triangles(self.reach.prod() ** (1 / 3) * 2 / ROUGH_STEPS)
        points, areas = self._triangles(np.sqrt(3 * rough_areas.sum() / TRUTH_POINTS))
        slopes = np.stack([self.level(points + step) - self.level(points - step) for step in 1e-3 * np.eye(3)], axis=1)
        steepness = np.linalg.norm(slopes, axis=1, keepdims=True)
        normals = slopes / steepness
        points = points - normals * self.level(points)[:, None] * 2e-3 / steepness  # Newton's step onto the surface
        return points @ self.rotation.T + self.centre, normals @ self.rotation.T, areas

    def _triangles(self, step):
        axes = [np.arange(-half - step, half + 2 * step, step) for half in self.reach]
        levels = self.level(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1))
        vertices, faces, _, _ = marching_cubes(levels, 0)
        a, b, c = (vertices * step - self.reach - step)[faces].transpose(1, 0, 2)
        return (a + b + c) / 3, np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2

    def distances_from(self, points):
        """To a small tangent disc at the nearest point of `surface`."""
        own, normals, areas = self.surface
        apart, nearest = KDTree(own, compact_nodes=False).query(points)
        above = ((points - own[nearest]) * normals[nearest]).sum(axis=1)
        beside = np.sqrt(np.maximum(apart**2 - above**2, 0))
        return length(above, np.maximum(beside - np.sqrt(2 * areas.mean()), 0))


def length(*parts):
    return np.sqrt(sum(part**2 for part in parts))


def rounded_box(halves, radius):
    """All points within `radius` of a box: a sphere if the box is a point, and a tube if it is a line."""

    def level(points):
        beyond = np.abs(points) - halves
        return np.linalg.norm(np.maximum(beyond, 0), axis=-1) + np.minimum(beyond.max(axis=-1), 0) - radius

    return level, np.add(halves, radius)


def cylinder(radius, half_height):
    def level(points):
        return np.maximum(length(points[..., 0], points[..., 1]) - radius, np.abs(points[..., 2]) - half_height)

    return level, np.array([radius, radius, half_height])


def ellipsoid(radii):
    return lambda points: (np.linalg.norm(points / radii, axis=-1) - 1) * min(radii), radii


def ring(ring_radius, radius):
    def level(points):
        return length(length(points[..., 0], points[..., 1]) - ring_radius, points[..., 2]) - radius

    return level, np.array([ring_radius, ring_radius, 0]) + radius


def lumpy(form, random, height, wavelengths):
    """With six waves through its surface, which together move it by `height` in the root mean square."""
    (level, reach), directions = form, Rotation.random(6, rng=random).as_matrix()[:, 0]
    waves, phases = 2 * np.pi * directions.T / random.uniform(*wavelengths, 6), random.uniform(0, 2 * np.pi, 6)
    wave_height = height / np.sqrt(3)

    def lumpy_level(points):
        return level(points) + wave_height * np.sin(points @ waves + phases).sum(axis=-1)

    return lumpy_level, reach * 1.1 + 6 * wave_height


def random_pair(random, form):
    """In any pose. The prediction is moved by 1 to 3 mm, and its surface lies up to 15% of the thinnest radius off."""
    level, reach = form
    reference = Shape(level, reach, Rotation.random(rng=random).as_matrix(), random.uniform(0, 15, 3))
    move = Rotation.random(rng=random).as_matrix()[0] * random.uniform(1, 3)
    growth = random.uniform(-0.15, 0.15) * min(*reach, 20)
    grown = replace(reference, level=lambda points: level(points) - growth, centre=reference.centre + move)
    return reference, replace(grown, reach=reach * (1 + max(growth, 0) / reach.min()))


def continuous_scores(pair, tolerance):
    """HD95, ASSD and NSD."""
    sides = [(other.distances_from(own.surface[0]), own.surface[2]) for own, other in (pair, pair[::-1])]
    distances, areas = np.concatenate(sides, axis=1)
    return (
        max(np.percentile(side, 95, weights=weights, method="inverted_cdf") for side, weights in sides),
        np.average(distances, weights=areas),
        np.average(distances <= tolerance, weights=areas),
    )


def voxel_masks(pair, spacing):
    points = np.concatenate([shape.surface[0] for shape in pair])
    low, high = np.floor(points.min(axis=0) / spacing), np.ceil(points.max(axis=0) / spacing)
    centres = np.stack(np.meshgrid(*map(np.arange, low, high + 1), indexing="ij"), axis=-1) * spacing
    return [shape.holds(centres) for shape in pair]
