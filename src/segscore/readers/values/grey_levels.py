"""Telling whole numbers that are grey levels, of a soft mask or a scan, from those that are labels."""

from collections.abc import Collection
from typing import NamedTuple

from segscore.base.types import Ints
from segscore.kernels.value_steps import count_steps
from segscore.masks.look import DEEP_WHITE, WHITE

FEW_VALUES = 16  # up to here, values are labels unless they ring around black and white
MOST_CLASSES = 250  # that an untrained model scatters as noise
MIDDLE_LEVELS = range(64, 192)
SAMPLED_STRETCHES = 20_000
MIN_RINGING_LEVELS = 4  # near black alone, since 1, 2 and 255 are also two labels and an ignored one
MAX_SPECK_VOXELS = 3
MIN_WHITE_SHARE = 0.1  # of a mask with a soft edge


class _Steps(NamedTuple):
    stretches: int
    voxels: int
    steps: int
    lone: int
    rising: int
    gradual: int
    white_voxels: int


def may_be_grey_levels(distinct: Collection[int]) -> bool:
    """Whether an image with these values needs a closer look, or a part of it does."""
    has_near_white = any(MIDDLE_LEVELS.stop <= value <= WHITE for value in distinct)
    return len(distinct) > FEW_VALUES or (len(distinct) > 1 and has_near_white)


def are_grey_levels(starts: Ints, values: Ints, distinct: Collection[int]) -> bool:
    """`starts` and `values` are an image's stretches, and `distinct` its values other than 0."""
    if not may_be_grey_levels(distinct):
        return False
    highest = max(distinct)
    is_near_white = MIDDLE_LEVELS.stop <= highest <= WHITE
    # Stretches crowd where values change, so those in the middle show any soft edge.
    first = max(0, (len(starts) - SAMPLED_STRETCHES) // 2)
    sample = slice(first, first + SAMPLED_STRETCHES)
    white = highest if highest in (WHITE, DEEP_WHITE) else -1
    steps = _Steps(*count_steps(starts[sample], values[sample], white, highest // 8))
    if is_near_white and _is_ringing(distinct, steps):
        return True
    if len(distinct) <= FEW_VALUES:
        return False
    return _has_soft_edge(steps) or _is_smooth(steps) or (len(distinct) > MOST_CLASSES and _is_speckled(steps))


def _is_ringing(distinct: Collection[int], steps: _Steps) -> bool:
    """Specks that are nearly black or nearly white, as compression leaves them."""
    if any(value in MIDDLE_LEVELS for value in distinct) or steps.voxels > MAX_SPECK_VOXELS * steps.stretches:
        return False
    has_nearly_white = any(MIDDLE_LEVELS.stop <= value < WHITE for value in distinct)
    return steps.white_voxels > MAX_SPECK_VOXELS and (has_nearly_white or len(distinct) > MIN_RINGING_LEVELS)


def _is_speckled(steps: _Steps) -> bool:
    return 2 * steps.lone > steps.stretches


def _has_soft_edge(steps: _Steps) -> bool:
    return steps.white_voxels > MIN_WHITE_SHARE * (steps.voxels + steps.white_voxels) and _is_speckled(steps)


def _is_smooth(steps: _Steps) -> bool:
    """Values that touch each other, and rise and fall by little. Neighbouring labels have unrelated numbers."""
    touch = steps.steps > 0.8 * steps.stretches
    rise_and_fall = 0.3 * steps.steps < steps.rising < 0.7 * steps.steps
    return touch and rise_and_fall and steps.gradual > 0.6 * steps.steps
