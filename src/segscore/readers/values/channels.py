"""Inputs with one channel per label: one-hot masks, softmax and sigmoid outputs.

`--one-hot` says which masks have one channel per label. The channels are on an array's first axis, or where a file's
header puts them. `--channel-axis` names another axis. Given for all, it means the masks of `--one-hot`, or else the
predictions. With `batched=True` the axis of cases counts too, so channels are usually on axis 1.

- Channels of 0 and 1 are each a structure, and may overlap.
- With softmax probabilities or logits, each voxel goes to its highest channel.
- With `--threshold`, each channel is cut there.
- With `--activation sigmoid`, each is cut at a probability of 0.5, or at `--threshold`. The values are taken as logits
  unless all of them can be probabilities: from 0 to 1, up to 0.3 beyond if interpolation has passed 1, or whole numbers
  from 0. `--threshold 0` says that they are logits.

Values that suggest a sigmoid, such as probabilities that do not add up to 1, are refused until `--activation` is given.

The first channel is dropped as the background only if it fills what the others leave. If it is a structure, as in the
overlapping regions of BraTS, `--first-label 1` numbers the channels from 1. That is the default with a sigmoid.

A volume with one voxel set for each pixel looks like the channels of a 2D image, and is refused. `--one-hot none` says
that nothing has channels.
"""

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segscore.base.errors import InputError
from segscore.base.wording import mid_sentence
from segscore.masks.grid import Grid
from segscore.masks.look import ROUNDING, WHITE, SoftLook
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Structure
from segscore.masks.stretches import pieces_of
from segscore.protocol.reading import SourceReading
from segscore.readers.stored import Stored
from segscore.readers.values.cut import RangeTally
from segscore.readers.values.labels import LabelScanner, Runs, checked_values, refuse_odd_type

FEWEST_SAMPLED, MOST_SAMPLED, USUAL_STRIDE = 1 << 12, 1 << 16, 31  # voxels
SUM_TOLERANCE = 0.02  # of probabilities that were stored with half precision
MIN_PARTITION_SHARE = 0.9  # a softmax that was cut at 0.5 leaves a few voxels to no channel
SCORE_AXIS_RATIO = 4  # a model may well have more classes than a patch has slices
MIN_IMAGE_PIXELS = 64  # a smaller volume may look like channels by chance


class ScoreLook(NamedTuple):
    """What a sample of the voxels shows of their scores."""

    soft: SoftLook
    sums_to_one: bool
    undecided_share: float  # of the voxels in which every channel is negative


def sample_stride(voxel_count: int) -> int:
    return max(1 + voxel_count // MOST_SAMPLED, min(USUAL_STRIDE, 1 + voxel_count // FEWEST_SAMPLED))


def look_of_sample(sample: NDArray[Any]) -> ScoreLook:
    """`sample` is (channel, voxel)."""
    tally = RangeTally()
    tally.add(sample)
    return _score_look(tally.look, sample.sum(0, np.float64), sample.max(0))


def _score_look(soft: SoftLook, sums: NDArray[Any], highest: NDArray[Any]) -> ScoreLook:
    sums_to_one = bool(np.abs(sums / (soft.full_scale or 1) - 1).max() <= SUM_TOLERANCE)
    return ScoreLook(soft, sums_to_one, np.count_nonzero(highest < 0) / len(highest))


def argmax_of(stored: Stored) -> tuple[list[Mask], ScoreLook]:
    """Each channel's voxels: those where it is the highest, or the first of equals. Only one channel is held."""
    count = prod(stored.grid.shape)
    winners = np.zeros(count, np.min_scalar_type(stored.layer_count))
    highest, filled, tally = np.empty(0), [0] * stored.layer_count, RangeTally()
    stride = sample_stride(count)
    sums = np.zeros(-(-count // stride))
    for layer, piece in stored.pieces:
        refuse_odd_type(piece, stored.source)
        values = checked_values(piece, stored.scaling, stored.source)
        first = filled[layer]
        filled[layer] += len(values)
        here = slice(first, filled[layer])
        if not len(highest):
            highest = np.empty(count, values.dtype.newbyteorder("="))
        if layer:
            np.putmask(winners[here], values > highest[here], layer)
            np.maximum(highest[here], values, out=highest[here])
        else:
            highest[here] = values
        if len(sample := values[-first % stride :: stride]):
            tally.add(sample)
            sums[-(-first // stride) :][: len(sample)] += sample
    scanner = LabelScanner(stored.source, stored.grid.shape, background=-1, are_labels=True)
    for piece in pieces_of(winners):
        scanner.add(piece)
    runs = scanner.runs()
    masks = [Mask(runs[layer]) if layer in runs else Mask.empty() for layer in range(stored.layer_count)]
    return masks, _score_look(tally.look, sums, highest[::stride])


def refuse_doubtful_scores(found: ScoreLook, stored: Stored, reading: SourceReading) -> None:
    """An argmax is wrong for channels that may overlap, or of which none is the background."""
    refuse_doubtful_axis(stored, found.sums_to_one, reading, times_shorter=SCORE_AXIS_RATIO)
    if reading.activation == "softmax" or found.sums_to_one:
        return
    if found.soft.full_scale and found.soft.lowest >= -ROUNDING:
        cause = "holds probabilities whose channels do not add up to 1"
    elif reading.first_label:
        cause = "has no channel for the background"
    elif found.undecided_share > 0.5 and found.soft.highest > 0:
        cause = "holds logits that are negative in every channel for most voxels"
    else:
        return
    raise InputError(
        f"{stored.source} {cause}, so the argmax may be wrong. If each channel is a structure of its own, pass "
        f"{reading.option('activation', 'sigmoid')}. For the argmax, pass {reading.option('activation', 'softmax')}."
    )


def are_whole_scores(layers: Sequence[Runs], reading: SourceReading) -> bool:
    """Whole numbers that are plainly no masks are scores too, if the user has said so. A new model's may all be 0."""
    if reading.activation != "softmax":
        return False
    if reading.name == "reference":
        return any(set(own) - {1, WHITE, reading.ignore_label} for own in layers)
    are_equal = all(
        own.keys() == layers[0].keys() and all(np.array_equal(own[v], layers[0][v]) for v in own) for own in layers
    )
    return are_equal or any(set(own) - {1, WHITE} for own in layers)


def without_ignored(layers: list[Runs], reading: SourceReading) -> tuple[list[Runs], tuple[Structure, ...]]:
    """Also the voxels that any channel marks as ignored. Where no channel holds 1, 255 is the inside."""
    label = reading.ignore_label
    is_inside = label == 1 or (label == WHITE and not any(1 in own for own in layers))
    if is_inside or not (marked := [Mask(own[label]) for own in layers if label in own]):
        return layers, ()
    rest = [{value: runs for value, runs in own.items() if value != label} for own in layers]
    return rest, (Structure(Mask.union(marked), label),)


def hard_channels(layers: Sequence[Runs], source: str, reading: SourceReading) -> list[Mask]:
    if values := {value for layer in layers for value in layer} - {1, WHITE}:
        other_side = "prediction" if reading.name == "reference" else "reference"
        raise InputError(
            f"{source} is declared one-hot but holds the value {max(values)}. If only the {other_side} has "
            f"channels, pass `--one-hot {other_side}`."
        )
    return [Mask.union(map(Mask, layer.values())) for layer in layers]


def refuse_doubtful_axis(stored: Stored, is_partition: bool, reading: SourceReading, times_shorter: int = 1) -> None:
    """An array does not say which axis holds its channels. The first is usual, unless another is far likelier."""
    shape = stored.array_shape
    if not shape or is_partition or reading.channel_axis is not None:
        return
    first, *others = shape
    shortest = min((length for length in others if length > 1), default=first)
    if times_shorter * shortest < first and others.count(shortest) == 1:
        axis = others.index(shortest) - len(others)
        raise InputError(
            f"{stored.source} has shape {shape}. If it has {shortest} channels, pass "
            f"{reading.usual_option('channel-axis', axis)}. If it has {first}, pass "
            f"{reading.usual_option('channel-axis', -len(shape))}."
        )


def is_partition(masks: Sequence[Mask], grid: Grid) -> bool:
    """Whether nearly every voxel is in exactly one of the masks."""
    count, least = sum(mask.count for mask in masks), MIN_PARTITION_SHARE * prod(grid.shape)
    return least <= count <= prod(grid.shape) and Mask.union(masks).count >= least


def are_disjoint(masks: Sequence[Mask]) -> bool:
    """An organ overlaps itself from one time point to the next."""
    drawn = [mask for mask in masks if mask]
    return len(drawn) > 1 and Mask.union(drawn).count == sum(mask.count for mask in drawn)


def channel_structures(
    masks: Sequence[Mask], stored: Stored, reading: SourceReading, *, are_hard: bool
) -> tuple[Structure, ...]:
    """The channels under their labels, less the background's."""
    return numbered(masks, _first_label(masks, stored, reading, are_hard), reading)


def numbered(masks: Sequence[Mask], first_label: int, reading: SourceReading) -> tuple[Structure, ...]:
    """Beside another background, label 0 is a structure."""
    background = reading.background if isinstance(reading.background, int) else 0
    return tuple(Structure(mask, label) for label, mask in enumerate(masks, first_label) if label != background)


def _first_label(masks: Sequence[Mask], stored: Stored, reading: SourceReading, are_hard: bool) -> int:
    """The first channel is dropped only if it is plainly the background."""
    if reading.first_label:
        return reading.first_label
    others = Mask.union(masks[1:])
    overlap = masks[0].shared_count(others)
    # Soft channels that were cut at a low threshold overlap a little.
    overlaps = overlap > 0 if are_hard else 2 * overlap > min(others.count, masks[0].count)
    is_background = not overlaps and 2 * (masks[0].count - overlap) >= prod(stored.grid.shape) - others.count
    if reading.first_label == 0 and not (overlaps and are_hard):
        return 0
    if reading.activation != "sigmoid" and is_background:
        return 0
    if reading.activation == "sigmoid" and reading.first_label is None and not (is_background and others):
        return 1
    if overlaps:
        raise InputError(
            f"The first channel of {mid_sentence(stored.source)} overlaps the others, so it is not the background. "
            "To score every channel, numbered from 1, pass `--first-label 1`."
        )
    options = ["If it is a structure, pass `--first-label 1`.", "If it is the background, pass `--first-label 0`."]
    if is_background:
        raise InputError(
            f"The first channel of {mid_sentence(stored.source)} looks like the background. {' '.join(options[::-1])}"
        )
    if reading.activation:
        options.append("If this is already a label map, leave out `--activation=`.")
    raise InputError(
        f"The first channel of {mid_sentence(stored.source)} does not fill the background. {' '.join(options)}"
    )


def refuse_channels_as_slices(mask: Mask, stored: Stored, reading: SourceReading) -> None:
    """One-hot channels of a 2D image look like a volume in which each column holds one voxel."""
    grid = stored.grid
    pixels = prod(grid.shape) // min(grid.shape)
    if pixels < MIN_IMAGE_PIXELS or not MIN_PARTITION_SHARE * pixels <= mask.count <= pixels:
        return
    for array_axis, axis in enumerate(grid.array_axes):
        is_plain_slab = mask.box[1][axis] - mask.box[0][axis] == 1 and mask.box[0][axis] > 0
        if grid.shape[axis] > min(grid.shape) or is_plain_slab:
            continue
        if (mask.to_dense(mask.box).sum(axis) == 1).sum() >= MIN_PARTITION_SHARE * pixels:
            raise InputError(
                f"{stored.source} has one voxel set for each pixel along its axis {array_axis}, as one-hot channels "
                f"have. If they are, pass {reading.channel_options(array_axis - len(grid.array_axes))}. "
                "If they are slices, pass `--one-hot none`."
            )
