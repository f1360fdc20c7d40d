"""Runs of a stack, in which case n has the keys from n · `case_step` on."""

import numpy as np

from segscore.base.types import Ints
from segscore.kernels.compile import kernel
from segscore.kernels.runs import count_shared, count_voxels, first_ending_after


@kernel
def runs_of_case(runs: Ints, case_step: int, case: int) -> Ints:
    return runs[first_ending_after(runs, case * case_step) : first_ending_after(runs, (case + 1) * case_step)]


@kernel
def run_counts_by_case(runs: Ints, case_step: int, case_count: int) -> Ints:
    counts = np.empty(case_count, np.int64)
    for case in range(case_count):
        counts[case] = len(runs_of_case(runs, case_step, case))
    return counts


@kernel
def counts_by_case(a: Ints, b: Ints, case_step: int, case_count: int) -> Ints:
    """Each case's voxels in `a`, in `b` and in both."""
    counts = np.empty((case_count, 3), np.int64)
    for case in range(case_count):
        own_a, own_b = runs_of_case(a, case_step, case), runs_of_case(b, case_step, case)
        counts[case, 0], counts[case, 1] = count_voxels(own_a), count_voxels(own_b)
        counts[case, 2] = count_shared(own_a, own_b)
    return counts
