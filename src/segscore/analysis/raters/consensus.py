"""One mask from several raters' masks.

Each structure has its own consensus. `majority` keeps what more than half of the raters mark, so that of two raters is
their intersection. `staple` keeps the voxels whose STAPLE probability is above 0.5, and equals SimpleITK's result. As
there, the prior is the raters' mean share of the whole image, so cropping the image can change it.
"""

# Both rules decide by which raters marked a voxel, so they work on stretches of equal votes and never on a volume.

from collections.abc import Sequence
from typing import Literal

import numpy as np

from segscore.base.types import Bools, Floats
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.masks.sizes import run_sizes

_MAX_ITERATIONS = 10_000
_SETTLED = 1e-7  # ITK's bound on the last change of a sensitivity or specificity


def consensus(
    masks: Sequence[Mask], rule: Literal["majority", "staple"], image_size: float, grid: Grid | None = None
) -> Mask:
    """The voxels that more than half of the raters mark, or that STAPLE finds more likely inside than not.

    As in ITK, STAPLE's prior is the raters' mean share of the image, whose size in voxels is `image_size`.
    With a `grid`, each voxel counts with its own size.
    """
    if len(masks) == 1 or not any(masks):
        return masks[0]
    edges = np.sort(np.concatenate([mask.runs.ravel() for mask in masks]), kind="stable")
    edges = edges[np.append(True, edges[1:] != edges[:-1])]
    votes = np.array([mask.contains(edges[:-1]) for mask in masks])
    marked = votes.any(0)
    stretches, votes = np.stack([edges[:-1], edges[1:]], axis=1)[marked], votes[:, marked]
    if rule == "majority":
        return Mask.from_runs(stretches[2 * votes.sum(0) > len(masks)])
    # Numbered one rater at a time, so that any number of raters fits an integer.
    pattern = np.zeros(len(stretches), np.int64)
    for vote in votes:
        pattern = 2 * pattern + vote
        pattern = (np.cumsum(np.bincount(pattern) > 0) - 1)[pattern]
    patterns = np.zeros((pattern.max() + 2, len(masks)), bool)  # the last is the background, which nobody marked
    patterns[pattern] = votes.T
    counts = np.bincount(pattern, run_sizes(stretches, grid) if grid else stretches[:, 1] - stretches[:, 0])
    inside = staple(patterns, np.append(counts, image_size - counts.sum())) > 0.5
    return Mask.from_runs(stretches[inside[pattern]])


def staple(patterns: Bools, counts: Floats) -> Floats:
    """The probability of being inside for each (pattern, rater) row of votes, of which `counts` voxels have each."""
    inside = patterns.mean(1)
    prior = counts @ inside / counts.sum()
    quality = np.full((2, patterns.shape[1]), np.inf)
    for _ in range(_MAX_ITERATIONS if 0 < prior < 1 else 0):
        fore, back = counts * inside, counts * (1 - inside)
        previous, quality = quality, np.array([fore @ patterns / fore.sum(), back @ ~patterns / back.sum()])
        sensitivity, specificity = quality.clip(0, 1)
        if_inside = prior * np.where(patterns, sensitivity, 1 - sensitivity).prod(1)
        if_outside = (1 - prior) * np.where(patterns, 1 - specificity, specificity).prod(1)
        inside = if_inside / np.maximum(if_inside + if_outside, np.finfo(float).tiny)
        if np.abs(quality - previous).max() <= _SETTLED:
            break
    return np.asarray(inside)
