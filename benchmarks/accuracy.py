"""Each surface's error against continuous shapes: the table in docs/why-numbers-differ.md.

python benchmarks/accuracy.py
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

import segscore

SURFACES = ("voxel", "surfel", "mesh")
METRICS = ("hd95", "assd", "nsd")
GRIDS = {"1 × 1 × 1": (1.0, 1.0, 1.0), "0.8 × 0.8 × 3": (0.8, 0.8, 3.0), "0.8 × 0.8 × 5": (0.8, 0.8, 5.0)}
# The range of radii and the length of the axis, in mm. A sphere is a capsule of no length.
SHAPES = {
    "Spheres, radius 10–20 mm": (10, 20, 0),
    "Spheres, radius 4–6 mm": (4, 6, 0),
    "Tubes, radius 2–3 mm": (2, 3, 40),
}
PAIRS = 100
TOLERANCE_MM = 1.77
TRUTH_POINTS = 50_000


@dataclass
class Capsule:
    """All points within `radius` of a segment."""

    start: np.ndarray
    direction: np.ndarray
    length: float
    radius: float

    @property
    def area(self):
        return 2 * np.pi * self.radius * (self.length + 2 * self.radius)

    def signed_distances(self, points):
        along = np.clip((points - self.start) @ self.direction, 0, self.length)
        return np.linalg.norm(points - self.start - along[..., None] * self.direction, axis=-1) - self.radius

    def surface_points(self):
        """An even spiral: equal steps along the axis cover equal areas, on the caps as on the wall."""
        steps = np.arange(TRUTH_POINTS)
        along = (steps + 0.5) / TRUTH_POINTS * (self.length + 2 * self.radius) - self.radius
        ring = np.sqrt(self.radius**2 - (along - np.clip(along, 0, self.length)) ** 2)
        angle = steps * np.pi * (3 - np.sqrt(5))
        across = np.linalg.svd(self.direction[None])[2][1:]
        return self.start + np.outer(along, self.direction) + (ring * [np.cos(angle), np.sin(angle)]).T @ across


def random_pair(random, smallest, largest, length):
    """The prediction is moved by 1 to 3 mm, and its radius is up to 15% off."""
    direction, move = (vector / np.linalg.norm(vector) for vector in random.normal(size=(2, 3)))
    reference = Capsule(random.uniform(0, 15, 3), direction, length, random.uniform(smallest, largest))
    start, radius = reference.start + move * random.uniform(1, 3), reference.radius * random.uniform(0.85, 1.15)
    return reference, Capsule(start, direction, length, radius)


def continuous_scores(pair):
    sides = [np.abs(other.signed_distances(own.surface_points())) for own, other in (pair, pair[::-1])]
    areas = [capsule.area for capsule in pair]
    return (
        max(np.percentile(side, 95) for side in sides),
        np.average([side.mean() for side in sides], weights=areas),
        np.average([(side <= TOLERANCE_MM).mean() for side in sides], weights=areas),
    )


def voxel_masks(pair, spacing):
    ends = np.array([capsule.start + along * capsule.direction for capsule in pair for along in (0, capsule.length)])
    margin = max(capsule.radius for capsule in pair)
    low, high = np.floor((ends.min(axis=0) - margin) / spacing), np.ceil((ends.max(axis=0) + margin) / spacing)
    centres = np.stack(np.meshgrid(*map(np.arange, low, high + 1), indexing="ij"), axis=-1) * spacing
    return [capsule.signed_distances(centres) <= 0 for capsule in pair]


def errors(pair, spacing):
    """Measured less continuous, by surface and metric. Undefined if a shape falls between two slices."""
    masks, options = voxel_masks(pair, spacing), {"spacing": spacing, "metrics": METRICS, "tolerance": TOLERANCE_MM}
    if not all(mask.any() for mask in masks):
        return np.full((len(SURFACES), len(METRICS)), np.nan)
    rows = [segscore.evaluate(*masks, convention=surface, **options).results.rows[0] for surface in SURFACES]
    return np.subtract([[row[metric] for metric in METRICS] for row in rows], continuous_scores(pair))


def cell(by_surface, digits):
    """The smallest errors in bold."""
    texts = [f"{error:.{digits}f}" for error in by_surface]
    return " / ".join(f"**{text}**" if text == min(texts, key=float) else text for text in texts)


def main():
    print("| Shapes | Voxels, mm | HD95, mm | ASSD, mm | NSD |\n|---|---|---|---|---|")
    for (name, sizes), (grid, spacing) in product(SHAPES.items(), GRIDS.items()):
        random = np.random.default_rng(0)
        found = np.nanmean(np.abs([errors(random_pair(random, *sizes), spacing) for _ in range(PAIRS)]), axis=0)
        cells = map(cell, found.T, (2, 2, 3))
        print(f"| {name} | {grid} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
