"""Runs of a stack, in which case n has the keys from n · `case_step` on."""

import numpy as np

from segscore.base.types import Ints
from segscore.kernels.compile import kernel
from segscore.kernels.runs import bounds, count_shared, count_voxels, first_ending_after


@kernel
def runs_of_case(runs: Ints, case_step: int, case: int) -> Ints:
    return runs[first_ending_after(runs, case * case_step) : first_ending_after(runs, (case + 1) * case_step)]


@kernel
def extents_by_case(runs: Ints, case_step: int, case_count: int) -> Ints:
    """The size of each case's bounding box, which is 0 if it is empty."""
    extents = np.zeros((case_count, 3), np.int64)
    for case in range(case_count):
        own = runs_of_case(runs, case_step, case)
        if len(own):
            low, high = bounds(own)
            for axis in range(3):
                extents[case, axis] = high[axis] - low[axis]
    return extents


@kernel
def counts_by_case(a: Ints, b: Ints, case_step: int, case_count: int) -> Ints:
    """Each case's voxels in `a`, in `b` and in both."""
    counts = np.empty((case_count, 3), np.int64)
    for case in range(case_count):
        own_a, own_b = runs_of_case(a, case_step, case), runs_of_case(b, case_step, case)
        counts[case, 0], counts[case, 1] = count_voxels(own_a), count_voxels(own_b)
        counts[case, 2] = count_shared(own_a, own_b)
    return counts
