"""Cutting soft values at a threshold.

- Whole numbers of any type are labels, even the noise of an untrained model.
- If only 0 and 255 occur, or 0 and 65535, the high value is structure `1`. It keeps its number if an option names it,
  or if the reference has it among other labels. Against a binary reference, a file with both 1 and 255 is refused.
- Nearly whole numbers, such as 0.988 after a header's scaling, are rounded with a note.
- Black and white with the ringing of a JPEG, which has no level from 64 to 191, is cut at 128.
- Probabilities, logits and other grey levels need `--threshold`. Values at or above it are structure `1`.
- NaN and infinity are refused.

A threshold cuts every file and frame of a soft source, even one that is nearly black. It leaves a source of label maps
alone. A threshold for all is refused if it does not suit a source's range, as 128 for probabilities or 0.5 for logits.
So is a file on another scale than the rest of its source.

A few grey levels look like a few labels, so beside a binary reference they are refused. `--threshold METHOD=128` cuts
them, and `--threshold METHOD=none` says that they are labels.
"""

from collections.abc import Iterable, Sequence
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segscore.masks.look import SoftLook
from segscore.masks.mask import Mask
from segscore.readers.stored import Piece
from segscore.readers.values.grey_levels import MIDDLE_LEVELS
from segscore.readers.values.labels import LabelScanner, checked_values, refuse_odd_type


class RangeTally:
    """Gathers the look of soft values, piece by piece."""

    def __init__(self) -> None:
        self._lowest, self._highest = inf, -inf
        self._is_whole, self._has_middle = True, False

    def add(self, values: NDArray[Any]) -> None:
        self._lowest, self._highest = min(self._lowest, float(values.min())), max(self._highest, float(values.max()))
        if self._is_whole and values.dtype.kind == "f":
            self._is_whole = bool((values == np.rint(values)).all())
        if self._is_whole and not self._has_middle:
            self._has_middle = bool(((values >= MIDDLE_LEVELS.start) & (values < MIDDLE_LEVELS.stop)).any())

    @property
    def look(self) -> SoftLook:
        return SoftLook(1, self._lowest, self._highest, self._is_whole, self._has_middle)


def cut_layers(
    pieces: Iterable[Piece],
    source: str,
    shape: Sequence[int],
    scaling: tuple[float, float],
    threshold: float,
    background: int = 0,
) -> tuple[list[Mask], SoftLook]:
    """Each layer's voxels at or above the threshold; or below it, where a light background lies above."""
    scanners: dict[int, LabelScanner] = {}
    tally = RangeTally()
    for layer, piece in pieces:
        refuse_odd_type(piece, source)
        values = checked_values(piece, scaling, source)
        tally.add(values)
        inside = values < threshold if background and background >= threshold else values >= threshold
        if layer not in scanners:
            scanners[layer] = LabelScanner(source, shape)
        scanners[layer].add(inside)
    masks = [Mask.union(map(Mask, scanners[layer].runs().values())) for layer in sorted(scanners)]
    return masks, tally.look
