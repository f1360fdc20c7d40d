"""From a stream of voxel values to structures. Every format's voxels pass through here."""

from collections.abc import Iterable
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.limits import MAX_LABELS
from segscore.base.types import Ints
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.masks.scan import runs_by_label, stretch_starts
from segscore.masks.segmentation import Segmentation, Structure
from segscore.readers.options import Reading

# Float labels drift by rounding. Header scaling adds up to half its step, allowed for separately.
MAX_LABEL_DRIFT = 1e-3
MAX_SCALED_DRIFT = 0.25
# A scan has many values, and most voxels differ from their neighbour.
INTENSITY_VALUES = 100
INTENSITY_CHANGE_SHARE = 0.5
INTENSITY_SAMPLE = 10_000


def segmentation_from_voxels(
    pieces: Iterable[NDArray[Any]],
    grid: Grid,
    source: str,
    reading: Reading,
    scaling: tuple[float, float] = (1.0, 0.0),
) -> Segmentation:
    """Read flat pieces that together fill the grid in storage order. `scaling` is (slope, intercept)."""
    decoder = _Decoder(source, reading, scaling)
    for piece in pieces:
        decoder.add(piece)
    if decoder.voxel_count != prod(grid.shape):
        raise InputError(
            f"{source} is truncated: its header promises {prod(grid.shape):,} voxels and it holds "
            f"{decoder.voxel_count:,}. Copy or export it again."
        )
    starts, labels = decoder.stretches()
    runs = runs_by_label(starts, labels, grid.shape)
    if len(runs) > INTENSITY_VALUES:
        _refuse_intensities(starts, labels, source)
    if len(runs) > MAX_LABELS:
        raise InputError(f"{source} holds {len(runs):,} labels; the limit is {MAX_LABELS:,}. Split the file.")
    structures = tuple([Structure(Mask(label_runs), label) for label, label_runs in runs.items()])
    return Segmentation(source, grid, structures, decoder.findings())


class _Decoder:
    """Finds stretches on the stored bits, so that only one value per stretch is converted and checked."""

    def __init__(self, source: str, reading: Reading, scaling: tuple[float, float]) -> None:
        self.source, self.reading, self.scaling = source, reading, scaling
        self.voxel_count = 0
        self.largest_drift = 0.0
        self.pieces: list[tuple[Ints, Ints]] = []
        # With a threshold, the cut is kept beside the labels until the values prove to be fractions.
        self.cut_pieces: list[tuple[Ints, Ints]] = []
        self.is_label_map = True

    def add(self, piece: NDArray[Any]) -> None:
        if piece.dtype.kind not in "biuf" or piece.itemsize > 8:
            raise InputError(f"{self.source} holds {piece.dtype} values, not labels. Save it as integers.")
        starts = stretch_starts(piece)
        values = piece[starts]
        starts += self.voxel_count
        self.voxel_count += len(piece)
        if self.scaling != (1.0, 0.0):
            values = values * np.float64(self.scaling[0]) + self.scaling[1]
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise InputError(
                f"{self.source} holds voxels that are NaN or infinite, which belong to no label. "
                "Find what made them, or set them to 0 if they are background."
            )
        if self.reading.threshold is not None:
            inside = (values >= values.dtype.type(1) * self.reading.threshold).astype(np.int64)
            changes = np.append(True, inside[1:] != inside[:-1])
            self.cut_pieces.append((starts[changes], inside[changes]))
        if self.is_label_map:
            self._add_labels(starts, values)

    def _add_labels(self, starts: Ints, values: NDArray[Any]) -> None:
        problem = ""
        if values.dtype.kind == "f":
            rounded = np.rint(values)
            drift = np.abs(values - rounded)
            self.largest_drift = max(self.largest_drift, float(drift.max()))
            allowed = min(abs(self.scaling[0]) / 2 if self.scaling[0] != 1 else 0, MAX_SCALED_DRIFT)
            if self.largest_drift > allowed + MAX_LABEL_DRIFT or np.abs(rounded).max() >= 2.0**63:
                problem = (
                    f"holds values that are not labels, such as {values[drift.argmax()]:.4g}. If they are "
                    "probabilities, pass --threshold 0.5; if it is an intensity image, give its mask instead."
                )
            values = rounded
        if not problem and values.dtype.kind in "if" and values.min() < 0:
            negative = values[(values < 0) & (values != self.reading.ignore_label)]
            if len(negative):
                problem = (
                    f"holds negative values, such as {negative.min():g}, so it looks like an intensity image "
                    "and not a mask. Give its label map instead, or --ignore-label if the value marks voxels "
                    "to leave out."
                )
        if problem and self.reading.threshold is None:
            raise InputError(f"{self.source} {problem}")
        if problem:
            self.is_label_map, self.pieces = False, []
            return
        labels = values.astype(np.int64)
        if len(starts) > INTENSITY_SAMPLE * 10:  # refuse a scan before it fills the memory
            _refuse_intensities(starts, labels, self.source)
        self.pieces.append((starts, labels))

    def stretches(self) -> tuple[Ints, Ints]:
        pieces = self.pieces if self.is_label_map else self.cut_pieces
        if len(pieces) == 1:
            return pieces[0]
        return np.concatenate([starts for starts, _ in pieces]), np.concatenate([ids for _, ids in pieces])

    def findings(self) -> tuple[Finding, ...]:
        if not (self.is_label_map and self.largest_drift):
            return ()
        message = f"{self.source} holds labels up to {self.largest_drift:.2g} from whole; they were rounded."
        return (Finding("labels-rounded", "note", message),)


def _refuse_intensities(starts: Ints, labels: Ints, source: str) -> None:
    inside = labels[:-1] != 0
    changes = np.count_nonzero(inside & (labels[1:] != 0) & (labels[1:] != labels[:-1]))
    if changes > INTENSITY_CHANGE_SHARE * np.diff(starts)[inside].sum():
        distinct = len(np.unique(labels[:: 1 + len(labels) // INTENSITY_SAMPLE]))
        if distinct > INTENSITY_VALUES:
            raise InputError(
                f"{source} looks like an intensity image and not a mask: it holds at least {distinct} distinct "
                "values, and most voxels differ from their neighbour. Give its label map instead."
            )
