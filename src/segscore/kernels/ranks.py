"""Order statistics of weighted values, without sorting."""

import numpy as np

from segscore.base.types import Floats
from segscore.kernels.compile import kernel

BINS = 256


@kernel
def weighted_rank(values: Floats, weights: Floats, largest: float, wanted_weight: float) -> float:
    """The smallest value at which the cumulative weight reaches `wanted_weight`. Values lie in 0 to `largest`."""
    low, high, count = 0.0, largest, len(values)
    kept_values, kept_weights = np.empty(count), np.empty(count)
    while low < high:
        # Neighbours often share a bin, so four histograms take turns and no sum waits for the last.
        sums = np.zeros((BINS + 1, 4))
        scale = BINS / (high - low)
        for index in range(count):
            sums[np.uint32((values[index] - low) * scale), index & 3] += weights[index]
        chosen, below, reached = 0, 0.0, 0.0
        for bin in range(BINS + 1):
            weight = sums[bin, 0] + sums[bin, 1] + sums[bin, 2] + sums[bin, 3]
            if weight > 0 and (reached < wanted_weight or reached == 0):
                chosen, below = bin, reached
                reached += weight
        wanted_weight -= below
        kept = 0
        for index in range(count):
            value = values[index]
            kept_values[np.uint64(kept)], kept_weights[np.uint64(kept)] = value, weights[index]
            kept += np.uint32((value - low) * scale) == chosen
        values, weights, count = kept_values, kept_weights, kept
        low = high = values[0]
        for index in range(count):
            low, high = min(low, values[index]), max(high, values[index])
    return low
