"""A synthetic aorta, and three faulty segmentations of it. Positions are RAS millimetres."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from segscore.base.types import Floats

Field = NDArray[np.float32]

SHAPE, SPACING_MM, ORIGIN_MM = (140, 130, 176), (1.0, 1.0, 2.5), (-75.0, -65.0, -300.0)
THINNING_MM = 0.8
LOST_BRANCH = "left carotid"
REGION_MARGIN_MM = 4

# The points of each centreline, as (x, y, z, radius).
_SEGMENTS = {
    "ascending aorta": [(12, 30, -30, 16), (20, 33, -5, 16.5), (18, 30, 20, 15.5), (12, 22, 36, 14.5)],
    "arch": [(12, 22, 36, 14.5), (2, 10, 46, 14), (-10, -6, 48, 13.5), (-20, -22, 40, 13), (-25, -32, 22, 13)],
    "brachiocephalic trunk": [(9, 18, 41, 7), (17, 21, 72, 6.5), (30, 18, 108, 5.5)],
    LOST_BRANCH: [(-2, 6, 47, 4.5), (-6, 9, 78, 4), (-10, 10, 112, 3.8)],
    "left subclavian": [(-13, -10, 47, 5.5), (-23, -11, 78, 5), (-44, -6, 104, 4.5)],
    "descending aorta": [(-25, -32, 22, 13), (-24, -36, -30, 12.5), (-16, -32, -80, 12), (-8, -22, -120, 11.5)],
    "abdominal aorta": [(-8, -22, -120, 11.5), (-4, -14, -155, 10.5), (-3, -8, -195, 10), (-2, -6, -230, 9)],
    "coeliac trunk": [(-8, -21, -123, 4), (-6, 2, -129, 3.8), (-2, 16, -124, 3.5)],
    "superior mesenteric": [(-6, -18, -139, 4), (-4, 10, -146, 3.8), (0, 34, -164, 3.3)],
    "iliac arteries": [
        (36, -6, -285, 5.5),
        (17, -2, -255, 6),
        (-2, -6, -230, 7.5),
        (-20, -3, -255, 6),
        (-38, -8, -285, 5.5),
    ],
}
REGION_NAMES = dict(enumerate(_SEGMENTS, 1))


@dataclass
class Phantom:
    """Label maps in NIfTI's axis order."""

    reference: NDArray[np.uint8]
    regions: NDArray[np.uint8]
    predictions: dict[str, NDArray[np.uint8]]


def phantom_affine() -> Floats:
    affine = np.diag([*SPACING_MM, 1.0])
    affine[:3, 3] = ORIGIN_MM
    return affine


def aortic_phantom(seed: int) -> Phantom:
    """One case. The seed varies its size, its aneurysm, and each method's small errors."""
    random = np.random.default_rng(seed)
    depth, spared, regions = _vessels(random)
    faulty = {"thinned": depth + THINNING_MM, "lost-branch": spared, "island": _with_island(depth, random)}
    predictions = {name: (field < _ripple(random)).astype(np.uint8) for name, field in faulty.items()}
    return Phantom((depth < 0).astype(np.uint8), regions, predictions)


def _vessels(random: np.random.Generator) -> tuple[Field, Field, NDArray[np.uint8]]:
    """The signed distance to the wall, the same without the lost branch, and the map of regions."""
    scale = np.array([*random.uniform(0.9, 1.08, 2), random.uniform(0.92, 1), random.uniform(0.9, 1.1)])
    depth, spared = (np.full(SHAPE, 99, np.float32) for _ in range(2))
    regions = np.zeros(SHAPE, np.uint8)
    for label, name in REGION_NAMES.items():
        points = np.array(_SEGMENTS[name]) * scale
        tubes = list(pairwise(points))
        if name == "abdominal aorta":
            middle = np.array([*points[2, :3] + (2, 5, 4), random.uniform(17, 26)])
            tubes.append((middle + np.array([0, 0, 6, 0]), middle - np.array([0, 0, 6, 0])))
        for start, end in tubes:
            box, tube = _tube(start, end)
            regions[box][(tube < depth[box]) & (tube < REGION_MARGIN_MM)] = label
            np.minimum(depth[box], tube, out=depth[box])
            if name != LOST_BRANCH:
                np.minimum(spared[box], tube, out=spared[box])
    return depth, spared, regions


def _with_island(depth: Field, random: np.random.Generator) -> Field:
    stray = np.array(
        [random.uniform(30, 50), random.uniform(-45, -10), random.uniform(-150, -70), random.uniform(4, 6)]
    )
    box, island = _tube(stray, stray + np.array([0, 0, 3, 0]))
    with_island = depth.copy()
    with_island[box] = np.minimum(depth[box], island)
    return with_island


def _axes() -> list[Floats]:
    return [origin + step * np.arange(size) for origin, step, size in zip(ORIGIN_MM, SPACING_MM, SHAPE, strict=True)]


def _tube(start: Floats, end: Floats) -> tuple[tuple[slice, ...], Field]:
    """The box around a tapering tube with round ends, and the signed distance to its wall there."""
    reach = max(start[3], end[3]) + REGION_MARGIN_MM
    low, high = np.minimum(start, end) - reach, np.maximum(start, end) + reach
    box = tuple(slice(*np.searchsorted(axis, (low[n], high[n]))) for n, axis in enumerate(_axes()))
    offsets = np.ix_(*(axis[box[n]] - start[n] for n, axis in enumerate(_axes())))
    run = end - start
    along = np.clip(sum(offsets[n] * run[n] for n in range(3)) / (run[:3] ** 2).sum(), 0, 1)
    distance = np.sqrt(sum((offsets[n] - along * run[n]) ** 2 for n in range(3)))
    return box, (distance - start[3] - along * run[3]).astype(np.float32)


def _ripple(random: np.random.Generator) -> Field:
    """Smooth errors of under a millimetre, such as any method makes."""
    waves = [np.sin(axis / random.uniform(5, 12) + random.uniform(0, 7)).astype(np.float32) for axis in _axes()]
    x, y, z = np.ix_(*waves)
    ripple: Field = (x + y) * np.float32(random.uniform(0.2, 0.4)) * z
    return ripple
