"""From a stream of voxel values to the runs of each label."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segscore.base.errors import InputError
from segscore.base.limits import MAX_LABELS
from segscore.base.types import Ints
from segscore.masks.stretches import joined_runs, runs_by_label, stretch_starts
from segscore.readers.stored import UNSCALED, Piece
from segscore.readers.values.grey_levels import are_grey_levels

# Float labels drift by rounding. Header scaling adds up to half its step, allowed for separately.
MAX_LABEL_DRIFT = 1e-3
MAX_SCALED_DRIFT = 0.25
MAX_WAITING_STRETCHES = 1 << 21  # beyond this they become runs at once, which bounds the memory that noise takes
GLANCED_VALUES = 61
Runs = dict[int, Ints]  # by label


class NotLabels(Exception):
    """The values are fractions, negative, or grey levels."""


def checked_values(piece: NDArray[Any], scaling: tuple[float, float], source: str) -> NDArray[Any]:
    """The numbers that stored values stand for."""
    if scaling != UNSCALED:
        piece = piece * np.float64(scaling[0]) + scaling[1]
    if piece.dtype.kind == "f" and not np.isfinite(piece).all():
        raise InputError(
            f"{source} holds voxels that are NaN or infinite, which belong to no label. "
            "Find what made them, or set them to 0 if they are background."
        )
    return piece


def has_fractions(values: NDArray[Any]) -> bool:
    """Whether a glance at a few of these floats shows that they are no labels."""
    few = values.reshape(-1)[:: 1 + values.size // GLANCED_VALUES].tolist()
    return any(MAX_LABEL_DRIFT < value % 1 < 1 - MAX_LABEL_DRIFT for value in few)


def refuse_odd_type(piece: NDArray[Any], source: str) -> None:
    if piece.dtype.kind not in "biuf" or piece.itemsize > 8:
        held = "text" if piece.dtype.kind in "SU" else f"{piece.dtype} values"
        raise InputError(f"{source} holds {held}, not labels. Save it as integers.")


class LabelScanner:
    """Finds stretches on the stored bits, so that only one value per stretch is converted and checked."""

    def __init__(
        self,
        source: str,
        shape: Sequence[int],
        scaling: tuple[float, float] = UNSCALED,
        *,
        background: int = 0,
        ignore_label: int | None = None,
        are_labels: bool = False,
    ) -> None:
        """With `are_labels`, whole numbers are never taken for grey levels."""
        self._source, self._shape, self._scaling = source, shape, scaling
        self._background, self._are_labels = background, are_labels
        self._allowed_negative = background, ignore_label or 0
        self._voxel_count = self._waiting_count = 0
        self._waiting: list[tuple[Ints, Ints]] = []
        self._parts: list[Runs] = []
        self.largest_drift = 0.0

    def add(self, piece: NDArray[Any]) -> None:
        """Raises NotLabels as soon as that is certain."""
        refuse_odd_type(piece, self._source)
        # Soft values change at every voxel, which is slow to find out by scanning them.
        if piece.dtype.kind == "f" and self._scaling == UNSCALED and has_fractions(piece):
            raise NotLabels
        starts = stretch_starts(piece)
        self.add_stretches(starts, piece.take(starts), len(piece))

    def add_stretches(self, starts: Ints, stored_values: NDArray[Any], voxel_count: int) -> None:
        """The next piece, given as where each of its stretches starts and what it holds."""
        values = checked_values(stored_values, self._scaling, self._source)
        if values.dtype.kind == "f":
            values = self._rounded(values)
        if self._voxel_count:
            starts += self._voxel_count
        self._voxel_count += voxel_count
        self._waiting.append((starts, values.astype(np.int64)))
        self._waiting_count += len(starts)
        if self._waiting_count > MAX_WAITING_STRETCHES:
            self._make_runs()

    def _rounded(self, values: NDArray[Any]) -> NDArray[Any]:
        rounded: NDArray[Any] = np.rint(values)
        self.largest_drift = max(self.largest_drift, float(np.abs(values - rounded).max()))
        slope = self._scaling[0]
        allowed = 0 if slope == 1 else min(abs(slope) / 2, MAX_SCALED_DRIFT)
        if self.largest_drift > allowed + MAX_LABEL_DRIFT or float(np.abs(rounded).max()) >= 2.0**63:
            raise NotLabels
        return rounded

    def _make_runs(self) -> None:
        waiting, background = self._waiting, self._background
        self._waiting, self._waiting_count = [], 0
        starts, labels = waiting[0] if len(waiting) == 1 else map(np.concatenate, zip(*waiting, strict=True))
        if background:  # it trades places with 0, which is what runs leave out
            labels = np.select([labels == background, labels == 0], [0, background], labels)
        runs = runs_by_label(starts, labels, self._shape, self._voxel_count)
        if runs and min(runs) < 0 and any(label < 0 and label not in self._allowed_negative for label in runs):
            raise NotLabels
        if not (self._are_labels or self._parts) and are_grey_levels(starts, labels, runs.keys()):
            raise NotLabels
        if background in runs:
            runs[0] = runs.pop(background)
        self._parts.append(runs)

    def runs(self) -> Runs:
        """The runs of each label, once the pieces have filled the image."""
        if self._waiting:
            self._make_runs()
        runs = joined_runs(self._parts)
        if len(runs) > MAX_LABELS:
            raise InputError(f"{self._source} holds {len(runs):,} labels; the limit is {MAX_LABELS:,}. Split the file.")
        return runs


def scanned(pieces: Iterable[Piece], scanners: Sequence[LabelScanner]) -> list[Runs]:
    """The runs of each layer, given a scanner for each."""
    for layer, piece in pieces:
        scanners[layer].add(piece)
    return [scanner.runs() for scanner in scanners]
