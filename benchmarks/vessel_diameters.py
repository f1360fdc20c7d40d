"""The error of the largest vessel diameter on tubes that are drawn from formulas, at random sizes and tilts.

python benchmarks/vessel_diameters.py [TRIALS]
"""

import sys
from pathlib import Path

import numpy as np

import segscore

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from vessel_support import Canvas, bend, course, swollen, turned

SPACINGS = [(1, 1, 1), (0.7, 0.7, 3), (0.7, 0.7, 5), (1.5, 1.5, 1.5), (0.8, 0.8, 2)]


def shapes(between):
    """Each one's name, parts, largest diameter and number of branches."""
    radius = between(8, 15)
    tube, arch = course((0, 0, 0, radius), (0, 0, 130, radius)), bend(between(35, 60), between(60, 180), radius)
    yield "arch", [bend(between(radius + 6, 50), between(90, 190), radius)], 2 * radius, 0
    wide = radius * between(1.3, 2.3)
    yield "fusiform aneurysm", [swollen(arch, between(0.2, 0.8), wide, wide * between(0.6, 1))], 2 * wide, 0
    yield "round aneurysm", [arch, [(*arch[int(len(arch) * between(0.25, 0.75)), :3], wide)]], 2 * wide, 0
    sac = radius * between(0.5, 1.4)
    offset = radius + sac * between(-0.3, 0.6)
    yield "sac", [tube, [(offset, 0, between(35, 95), sac)]], radius + offset + sac, 0
    thin, out = radius * between(0.2, 0.5), radius + between(25, 50)
    yield "branch", [tube, course((0, 0, 60, thin), (out, 0, 60 + out * between(-1.4, 1.4), thin))], 2 * radius, 1
    limb, apart = radius * between(0.55, 0.7), between(15, 35)
    yield "fork", [tube, *(course((0, 0, 0, limb), (x, 0, -70, limb)) for x in (-apart, apart))], 2 * radius, 2


def main(trials):
    errors, miscounts = {}, {}
    for trial in range(trials):
        random, spacing = np.random.default_rng(trial), SPACINGS[trial % len(SPACINGS)]
        for name, parts, diameter_mm, branches in shapes(random.uniform):
            balls = turned(np.concatenate(parts), random.uniform(0, 180, 3) if trial % 3 else (0, 0, 0))
            canvas = Canvas(balls, spacing, margin=random.uniform(3, 8))
            image = canvas.image(canvas.draw(balls))
            empty = canvas.image(np.zeros(canvas.shape))
            row = segscore.evaluate(image, empty, metrics="branches reference_vessel_diameter").results.rows[0]
            errors.setdefault(name, []).append((row["reference_vessel_diameter"] - diameter_mm) / spacing[0])
            miscounts[name] = miscounts.get(name, 0) + (row["branches"] != branches)
    print("| Shape | Least error (pixels) | Median | Most | Wrong counts of branches |\n|---|---|---|---|---|")
    for name, own in errors.items():
        print(f"| {name} | {min(own):+.2f} | {np.median(own):+.2f} | {max(own):+.2f} | {miscounts[name]} of {trials} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 30)
