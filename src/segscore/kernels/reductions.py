"""Sums and order statistics of distances. Where `weights` is empty, each distance counts once."""

import numpy as np

from segscore.base.types import Floats
from segscore.kernels.compile import kernel, subroutine
from segscore.kernels.lanes import WIDTH, greater, load, store, where_less

PIVOT_SAMPLES = 9


@kernel
def totals(values: Floats, weights: Floats, limit: float) -> tuple[float, float, float]:
    """The weight of the values up to `limit`, the weighted sum of all, and the largest."""
    lanes = np.zeros(3 * WIDTH)
    zero = within = total = largest = load(lanes, 0)
    whole = len(values) // WIDTH * WIDTH
    for index in range(0, whole, WIDTH):
        value = load(values, index)
        weight = load(weights, index) if len(weights) else zero + 1.0
        within = within + where_less(zero + limit, value, zero, weight)
        total, largest = total + value * weight, greater(largest, value)
    store(lanes, 0, within)
    store(lanes, WIDTH, total)
    store(lanes, 2 * WIDTH, largest)
    weight_within = weighted_sum = most = 0.0
    for lane in range(WIDTH):
        weight_within, weighted_sum = weight_within + lanes[lane], weighted_sum + lanes[WIDTH + lane]
        most = max(most, lanes[2 * WIDTH + lane])
    for index in range(whole, len(values)):
        last_weight = weights[index] if len(weights) else 1.0
        weight_within += last_weight * (values[index] <= limit)
        weighted_sum, most = weighted_sum + values[index] * last_weight, max(most, values[index])
    return weight_within, weighted_sum, most


@subroutine
def _pivot(values: Floats, share: float) -> float:
    """One of the values, with about that share of them below it. It errs towards the median, so few are left."""
    rank, step = int(1.5 + (PIVOT_SAMPLES - 3) * min(max(share, 0.0), 1.0)), len(values) / PIVOT_SAMPLES
    pivot = 0.0
    for sample in range(PIVOT_SAMPLES):
        value, below = values[np.uint64((sample + 0.5) * step)], 0
        for other in range(PIVOT_SAMPLES):
            below += values[np.uint64((other + 0.5) * step)] < value
        pivot = max(pivot, value * (below <= rank))
    return pivot


@kernel
def ranked(
    values: Floats, weights: Floats, total_weight: float, largest: float, wanted_weight: float
) -> tuple[float, float]:
    """The smallest value at which the cumulative weight reaches `wanted_weight`, and one unit of weight later.

    Each round keeps the values on one side of a pivot, so ties cost nothing. Values are finite, from 0 to `largest`.
    The second result holds for unweighted values only.
    """
    kept_values, kept_weights = np.empty(len(values)), np.empty(len(weights))
    left_values, left_weights, left_weight = values, weights, total_weight
    found, spare_weight = largest, 0.0
    while len(left_values):
        pivot = _pivot(left_values, wanted_weight / left_weight if left_weight > 0 else 0.0)
        within = totals(left_values, left_weights, pivot)[0]
        if within >= wanted_weight and within > 0:
            found, spare_weight, left_weight, side = pivot, within - wanted_weight, within, -1.0
        else:
            wanted_weight, left_weight, side = wanted_weight - within, left_weight - within, 1.0
        count = np.uint64(0)
        for index in range(len(left_values)):
            value = kept_values[count] = left_values[index]
            if len(weights):
                kept_weights[count] = left_weights[index]
            count += np.uint64(side * value > side * pivot)
        left_values, left_weights = kept_values[:count], kept_weights[:count]
    one_later = found if spare_weight >= 1 else largest
    if not len(weights) and one_later > found:
        for index in range(len(values)):
            one_later = min(one_later, values[index] if values[index] > found else largest)
    return found, one_later
