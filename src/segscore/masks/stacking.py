"""Planes at known heights, as slices of an evenly spaced stack."""

from collections.abc import Iterable

import numpy as np

from segscore.base.types import Floats, Ints
from segscore.masks.align import MAX_CORNER_SHIFT_VOXELS

SAME_PLANE_MM = 0.011  # positions are often written with two decimals
EXACT_STEP_VOXELS = 0.02


def distinct_heights(heights: Floats) -> Floats:
    ordered = np.sort(heights)
    return np.compress(np.append(True, np.diff(ordered) > SAME_PLANE_MM), ordered)


def even_step(heights: Floats, stated_steps: Iterable[float] = ()) -> float | None:
    """The first stated step, or else the smallest gap, that puts every plane on a slice. Slices may be unused."""
    planes = distinct_heights(heights)
    gaps, above_first = np.diff(planes), planes - planes[0]
    stated = [step for step in stated_steps if step > SAME_PLANE_MM]
    if not len(gaps):
        return stated[0] if stated else None
    smallest = gaps[gaps < 1.5 * gaps.min()].mean()
    for step in (*stated, float(smallest)):
        slices = np.append(0, np.cumsum(np.rint(gaps / step)))
        if not np.diff(slices).all():
            continue
        if step in stated and np.abs(above_first / step - slices).max() <= EXACT_STEP_VOXELS:
            return step
        fitted = float(above_first[-1] / slices[-1])  # a stated step is rounded, and its error adds up
        if abs(fitted / step - 1) < 0.02 and np.abs(above_first / fitted - slices).max() <= MAX_CORNER_SHIFT_VOXELS:
            return fitted
    return None


def slice_indices(heights: Floats, step: float) -> Ints:
    return np.asarray(np.rint((heights - heights.min()) / step), np.int64)


def gaps_text(heights: Floats) -> str:
    gaps = np.diff(distinct_heights(heights))
    return " to ".join(dict.fromkeys(f"{gap:.4g}" for gap in (gaps.min(), gaps.max()))) + " mm apart"
