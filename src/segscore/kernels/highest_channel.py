"""The argmax over channels, in one read of the scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segscore.kernels.compile import kernel

BLOCK_VOXELS = 2048  # what is kept for each of them stays in the fastest cache


@kernel
def highest_channels(
    scores: NDArray[Any], winners: NDArray[Any], sample: NDArray[Any], stride: int
) -> tuple[bool, bool]:
    """Write each voxel's highest channel, or of equal ones the first, and the scores of every `stride`-th voxel.

    `scores` are floats of shape (channel, voxel). Returns whether all are finite, and whether they are one-hot.
    """
    highest, magnitude = np.empty(BLOCK_VOXELS, scores.dtype), np.empty(BLOCK_VOXELS, scores.dtype)
    best = np.empty(BLOCK_VOXELS, np.int32)
    finite_count = one_hot_count = 0
    for first in range(0, len(winners), BLOCK_VOXELS):
        block = winners[first : first + BLOCK_VOXELS]
        for index in range(len(block)):
            highest[index], magnitude[index], best[index] = -np.inf, 0, 0
        for channel in range(len(scores)):
            own, number = scores[channel][first : first + BLOCK_VOXELS], np.int32(channel)
            for index in range(len(own)):
                score, leading, leader = own[index], highest[index], best[index]
                best[index] = number if score > leading else leader
                highest[index] = score if score > leading else leading
                magnitude[index] += abs(score)
            for place in range(-(-first // stride), -(-(first + len(own)) // stride)):
                sample[channel, place] = own[place * stride - first]
        for index in range(len(block)):
            block[index] = best[index]
            finite_count += magnitude[index] < np.inf
            one_hot_count += (highest[index] == 1) & (magnitude[index] == 1)
    return finite_count == len(winners), one_hot_count == len(winners)
