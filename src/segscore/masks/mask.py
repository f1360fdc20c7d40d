"""A set of voxels, held as runs so that cost follows its surface and not its volume."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segscore.base.lazy import Remembering, lazy
from segscore.base.memory import joined
from segscore.base.types import Bools, Ints
from segscore.kernels import runs as run_kernels
from segscore.kernels.keys import ROW, SLICE, indices_of, key_of
from segscore.kernels.ties import move_to_pose
from segscore.masks.grid import Box, as_index
from segscore.masks.pose import Pose
from segscore.masks.stretches import pieces_of, runs_by_label, stretch_starts

BATCH_RUNS = 1 << 20


class Mask(Remembering):
    """Immutable voxels in a grid's storage indices, which may be negative. False when empty."""

    def __init__(self, runs: Ints) -> None:
        self.runs = runs  # (n, 2) start and stop keys: sorted, and never touching

    @staticmethod
    def empty() -> "Mask":
        return Mask(np.empty((0, 2), np.int64))

    @staticmethod
    def from_dense(voxels: NDArray[Any], start: Sequence[int] = (0, 0, 0)) -> "Mask":
        """The non-zero voxels of a 3D array whose first voxel has index `start`."""
        if not voxels.size:
            return Mask.empty()
        starts, inside, offset = [], [], 0
        for piece in pieces_of(voxels):
            found = stretch_starts(piece)
            starts.append(found + offset)
            inside.append(piece[found] != 0)
            offset += len(piece)
        runs = runs_by_label(np.concatenate(starts), np.concatenate(inside).astype(np.int64), voxels.shape, offset)
        return Mask(runs[1] + key_of(start)) if runs else Mask.empty()

    @staticmethod
    def from_runs(runs: Ints) -> "Mask":
        """The union of runs in any order, which may touch or overlap."""
        if not len(runs):
            return Mask.empty()
        starts, stops = np.sort(runs[:, 0], kind="stable"), np.sort(runs[:, 1], kind="stable")
        gaps = starts[1:] > stops[:-1]
        return Mask(np.stack([starts[np.append(True, gaps)], stops[np.append(gaps, True)]], axis=1))

    @staticmethod
    def from_keys(keys: Ints) -> "Mask":
        return Mask.from_runs(np.stack([keys, keys + 1], axis=1))

    @staticmethod
    def filling(box: Box) -> "Mask":
        (low_slice, low_row, low_column), (high_slice, high_row, high_column) = box
        rows = np.add.outer(np.arange(low_slice, high_slice) * SLICE, np.arange(low_row, high_row) * ROW)
        return Mask(np.add.outer(rows.ravel(), [low_column, high_column]))

    @staticmethod
    def union(masks: Iterable["Mask"]) -> "Mask":
        parts = [mask for mask in masks if mask] or [Mask.empty()]
        return parts[0] if len(parts) == 1 else Mask.from_runs(np.concatenate([part.runs for part in parts]))

    def __bool__(self) -> bool:
        return len(self.runs) > 0

    def __and__(self, other: "Mask") -> "Mask":
        return self._combined(other, run_kernels.INTERSECTION)

    def __or__(self, other: "Mask") -> "Mask":
        return self._combined(other, run_kernels.UNION) if other else self

    def __sub__(self, other: "Mask") -> "Mask":
        return self._combined(other, run_kernels.DIFFERENCE) if other else self

    def _combined(self, other: "Mask", truth_table: int) -> "Mask":
        return Mask(run_kernels.combine(self.runs.ravel(), other.runs.ravel(), truth_table).reshape(-1, 2))

    @lazy
    def count(self) -> int:
        return run_kernels.count_voxels(self.runs)

    @lazy
    def box(self) -> Box:
        """The bounding box; of no size for an empty mask."""
        return run_kernels.bounds(self.runs) if self else ((0, 0, 0), (0, 0, 0))

    def shared_count(self, other: "Mask") -> int:
        return run_kernels.count_shared(self.runs, other.runs)

    def batches(self) -> list[Ints]:
        """The runs in one or more parts, for work that takes several times their memory."""
        if len(self.runs) <= BATCH_RUNS:
            return [self.runs]
        return [self.runs[first : first + BATCH_RUNS] for first in range(0, len(self.runs), BATCH_RUNS)]

    def keys(self) -> Ints:
        """The sorted key of every voxel."""
        return run_kernels.expand(self.runs)

    def indices(self) -> Ints:
        return indices_of(self.keys())

    def contains(self, keys: Ints) -> Bools:
        return (self.runs.ravel().searchsorted(keys, side="right") & 1).astype(bool)

    def to_dense(self, box: Box) -> Bools:
        """The part of the mask inside `box`."""
        dense = np.zeros(as_index(np.subtract(box[1], box[0])), bool)
        first, stop = np.searchsorted(self.runs[:, 0], [(box[0][0] - 1) * SLICE, (box[1][0] + 1) * SLICE])
        run_kernels.paint(self.runs[first:stop], key_of(box[0]), dense)
        return dense

    def shifted(self, offset: Sequence[int] | Ints) -> "Mask":
        key = key_of(as_index(offset))
        return Mask(self.runs + key) if key else self

    def outline(self, ndim: int, neighbours: int = 6, solid: "Mask | None" = None) -> "Mask":
        """The voxels with one of their 6, 18 or 26 neighbours outside `solid`, by default the mask itself."""
        solid_runs = self.runs if solid is None else solid.runs
        rows = neighbour_rows(ndim, neighbours)
        return Mask(joined([run_kernels.outline(runs, solid_runs, rows) for runs in self.batches()]))

    def outline_keys(self, ndim: int, neighbours: int = 6, solid: "Mask | None" = None) -> Ints:
        """The sorted keys of the `outline`."""
        solid_runs = self.runs if solid is None else solid.runs
        rows = neighbour_rows(ndim, neighbours)
        return joined([run_kernels.outline_keys(runs, solid_runs, rows) for runs in self.batches()])

    def dilated(self, ndim: int, neighbours: int = 6) -> "Mask":
        """The mask and its 6, 18 or 26 neighbours."""
        rows = neighbour_rows(ndim, neighbours)
        moves = np.stack([rows[:, 0] - rows[:, 1], rows[:, 0] + rows[:, 1]], axis=1)
        return Mask.from_runs((self.runs + moves[:, None]).reshape(-1, 2))

    def reoriented(self, order: Sequence[int], signs: Sequence[int] = (1, 1, 1)) -> "Mask":
        """The mask whose index on axis n is `signs[n]` times this one's on axis `order[n]`."""
        if not self or (tuple(order) == (0, 1, 2) and min(signs) > 0):
            return self
        if order[2] == 2:
            ends = [self.runs[:, 0].copy(), self.runs[:, 1] - 1]
        else:
            # The new runs end where the mask ends along the axis that becomes the last.
            step = np.eye(3, dtype=np.int64)[order[2]]
            ends = [(self - self.shifted(side * step)).keys() for side in (1, -1)]
        key_steps = Pose(as_index(order), as_index(signs)).key_steps
        for keys in ends:
            move_to_pose(keys, key_steps)
            keys.sort()
        firsts, lasts = ends[:: signs[2]]
        lasts += 1
        return Mask(np.stack([firsts, lasts], axis=1))

    def in_pose(self, pose: Pose) -> "Mask":
        """Never the mask itself, so that it can keep the result: a cycle would outlive the case."""
        return Mask(self.reoriented(pose.order, pose.signs).runs)


@cache
def neighbour_rows(ndim: int, neighbours: int) -> Ints:
    """Each row that holds neighbours: its key offset, and how many columns either side belong."""
    most_steps = {6: 1, 18: 2, 26: 3}[neighbours]
    offsets = product((-1, 0, 1) if ndim == 3 else (0,), (-1, 0, 1))
    steps = {key_of((plane, row, 0)): abs(plane) + abs(row) for plane, row in offsets}
    return np.array([(key, taken < most_steps) for key, taken in steps.items() if taken <= most_steps], np.int64)
