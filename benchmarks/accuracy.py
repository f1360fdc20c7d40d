"""Each surface's error against continuous shapes: the table in docs/accuracy.md.

python benchmarks/accuracy.py [--seed N]
"""

import sys
from statistics import geometric_mean

import numpy as np
from harness import print_row
from shapes import continuous_scores, cylinder, ellipsoid, lumpy, random_pair, ring, rounded_box, voxel_masks

import segscore

SURFACES = ("voxel", "surfel", "mesh", "smooth")
METRICS = ("hd95", "assd", "nsd")
GRIDS = {"1 × 1 × 1": (1.0, 1.0, 1.0), "0.8 × 0.8 × 3": (0.8, 0.8, 3.0), "0.8 × 0.8 × 5": (0.8, 0.8, 5.0)}
# Each draws a shape. Sizes are in mm.
ORGAN_SIZED = {
    "Spheres, radius 10–20": lambda random: rounded_box((0, 0, 0), random.uniform(10, 20)),
    "Ellipsoids, radii 12–35": lambda random: ellipsoid(random.uniform(12, 35, 3)),
    "Lumpy, radii 18–30": lambda random: lumpy(ellipsoid(random.uniform(18, 30, 3)), random, 1.5, (20, 50)),
}
SMALL = {
    "Spheres, radius 4–6": lambda random: rounded_box((0, 0, 0), random.uniform(4, 6)),
    "Tubes, radius 2–3": lambda random: rounded_box((20, 0, 0), random.uniform(2, 3)),
    "Rings, 6–14 thick": lambda random: ring(random.uniform(12, 20), random.uniform(3, 7)),
    "Plates, 3–6 thick": lambda random: rounded_box((*random.uniform(8, 16, 2), 0), random.uniform(1.5, 3)),
    "Cylinders, radius 4–10": lambda random: cylinder(random.uniform(4, 10), random.uniform(3, 10)),
    "Boxes, sides 12–30": lambda random: rounded_box(random.uniform(6, 15, 3), 0),
}
PAIRS = 60
TOLERANCE_MM = 1.77


def errors(pair):
    """Measured less continuous, by grid, metric and surface. Undefined if a shape falls between two slices."""
    found = np.full((len(GRIDS), len(METRICS), len(SURFACES)), np.nan)
    for grid, spacing in enumerate(GRIDS.values()):
        masks, options = voxel_masks(pair, spacing), {"spacing": spacing, "metrics": METRICS, "tolerance": TOLERANCE_MM}
        if all(mask.any() for mask in masks):
            rows = [segscore.evaluate(*masks, convention=surface, **options).results.rows[0] for surface in SURFACES]
            found[grid] = [[row[metric] for row in rows] for metric in METRICS]
    return found - np.reshape(continuous_scores(pair, TOLERANCE_MM), (-1, 1))


def cell(by_surface, digits):
    """The smallest errors in bold."""
    texts = [f"{error:.{digits}f}" for error in by_surface]
    return " / ".join(f"**{text}**" if text == min(texts, key=float) else text for text in texts)


def main():
    seed = int(sys.argv[sys.argv.index("--seed") + 1]) if "--seed" in sys.argv else 0
    print_row("Shapes, mm", "Voxels, mm", "HD95, mm", "ASSD, mm", "NSD", heading=True)
    ratios = {}
    for name, draw in (ORGAN_SIZED | SMALL).items():
        random = np.random.default_rng(seed)
        means = np.nanmean(np.abs([errors(random_pair(random, draw(random))) for _ in range(PAIRS)]), axis=0)
        for grid, by_metric in zip(GRIDS, means, strict=True):
            print_row(name, grid, *map(cell, by_metric, (2, 3, 3)))
        ratios[name] = (means[..., SURFACES.index("smooth")] / means[..., SURFACES.index("mesh")]).ravel()
    print()
    print_row("Error of smooth over that of mesh", "Geometric mean", "Largest", heading=True)
    for title, names in {"All shapes": ratios, "Organ-sized": ORGAN_SIZED, **{name: [name] for name in ratios}}.items():
        chosen = np.concatenate([ratios[name] for name in names])
        print_row(title, geometric_mean(chosen), float(chosen.max()))


if __name__ == "__main__":
    main()
