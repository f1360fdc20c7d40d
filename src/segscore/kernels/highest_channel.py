"""The argmax over channels, in one read of the scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segscore.kernels.compile import kernel

BLOCK_VOXELS = 4096  # what is kept for each of them stays in the cache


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
        first_place, stop_place = -(-first // stride), -(-(first + len(block)) // stride)
        for index in range(len(block)):
            highest[index], magnitude[index], best[index] = -np.inf, 0, 0
        for channel in range(len(scores)):
            own, number = scores[channel][first : first + BLOCK_VOXELS], np.int32(channel)
            for index in range(len(own)):
                # Numbers rise, so the maximum stands in for a choice, which would compile to slow masked stores.
                best[index] = max(best[index], np.int32(number * (own[index] > highest[index])))
                highest[index] = max(own[index], highest[index])
                magnitude[index] += abs(own[index])
            sampled, places = own[first_place * stride - first :], sample[channel][first_place:stop_place]
            for place in range(len(places)):
                places[place] = sampled[np.uint64(place * stride)]
        for index in range(len(block)):
            block[index] = best[index]
            finite_count += magnitude[index] < np.inf
            one_hot_count += (highest[index] == 1) & (magnitude[index] == 1)
    return finite_count == len(winners), one_hot_count == len(winners)
