"""Cases of one shape, laid one after the other along the slices, so that one mask holds a structure of all of them."""

import numpy as np
from msgspec import Struct

from segscore.base.types import Bools, Ints
from segscore.kernels import stacked_runs
from segscore.kernels.keys import SLICE
from segscore.masks.grid import Index
from segscore.masks.mask import Mask


class Stack(Struct, frozen=True):
    """Set operations on its masks keep the cases apart. Outlines do so only if each case is one slice."""

    case_count: int
    case_shape: Index

    @property
    def shape(self) -> Index:
        slices, rows, columns = self.case_shape
        return self.case_count * slices, rows, columns

    @property
    def case_step(self) -> int:
        """From a voxel's key to that of the same voxel in the next case."""
        return self.case_shape[0] * SLICE

    def case_of(self, mask: Mask, case: int) -> Mask:
        """One case's part, in that case's own indices."""
        return Mask(stacked_runs.runs_of_case(mask.runs, self.case_step, case) - case * self.case_step)

    def in_cases(self, mask: Mask, chosen: Bools) -> Mask:
        return Mask(np.compress(chosen[mask.runs[:, 0] // self.case_step], mask.runs, axis=0))

    def run_counts(self, mask: Mask) -> Ints:
        return stacked_runs.run_counts_by_case(mask.runs, self.case_step, self.case_count)

    def voxel_counts(self, first: Mask, second: Mask) -> Ints:
        """(case, 3): the voxels in the first mask, in the second, and in both."""
        return stacked_runs.counts_by_case(first.runs, second.runs, self.case_step, self.case_count)
