"""Which structures the layers and values of one input stand for.

Values are first read as labels. If they turn out to be none, the input is opened again and cut, or its argmax is
taken. Whether that was right for the whole source is judged afterwards, from the `look` of all its files.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from math import log

from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.wording import mid_sentence
from segscore.masks.look import WHITE, Look, SoftLook, merged
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Segmentation, Structure
from segscore.protocol.reading import SourceReading
from segscore.readers.arrays import with_declared_channels
from segscore.readers.stored import Stored
from segscore.readers.values import channels
from segscore.readers.values.borders import structure_on_border
from segscore.readers.values.cut import cut_layers
from segscore.readers.values.labels import LabelScanner, NotLabels, Runs, scanned
from segscore.readers.values.segments import declared_structures

OpenStored = Callable[[], AbstractContextManager[Stored]]
HALF_WHITE = 128
NO_BACKGROUND = -1


def decode(open_stored: OpenStored, reading: SourceReading, cut_labels_at: float | None = None) -> Segmentation:
    """With `cut_labels_at`, other files have shown the source to be soft, and values that look like labels are cut."""
    if reading.channel_axis is not None:
        open_stored = partial(_with_channels, open_stored, reading)
    with open_stored() as stored:
        has_channels = _has_channels(stored, reading)
        layers, drift = _label_layers(stored, reading, has_channels)
    if stored.segments and layers is not None:
        structures = declared_structures(stored.segments, layers)
        return Segmentation(stored.source, stored.grid, structures, stored.findings, cropped=True)
    if has_channels:
        return _from_channels(open_stored, stored, layers, reading)
    if layers is None:
        return _from_soft_values(open_stored, reading)
    segmentation = _from_labels(stored, layers, reading, drift)
    return segmentation if cut_labels_at is None else _with_labels_cut(segmentation, cut_labels_at, reading)


@contextmanager
def _with_channels(open_stored: OpenStored, reading: SourceReading) -> Iterator[Stored]:
    with open_stored() as stored:
        yield with_declared_channels(stored, reading)


def _has_channels(stored: Stored, reading: SourceReading) -> bool:
    if stored.layer_count == 1 or stored.segments:
        return False
    if reading.one_hot or (reading.one_hot is None and reading.activation):
        return True
    if stored.layers_are_frames:
        return False
    raise InputError(
        f"{stored.source} has {stored.layer_count} channels, but a label map has one. "
        f"If each channel is one label, pass {reading.channel_options()}."
    )


def _background(stored: Stored, reading: SourceReading) -> int:
    if stored.background is not None:
        return stored.background
    if reading.ignores_zero:
        return NO_BACKGROUND
    if not isinstance(reading.background, str):
        return reading.background or 0
    red, green, blue = bytes.fromhex(reading.background[1:])
    if not red == green == blue:
        raise InputError(f"{stored.source} has no colours, so its background is not {reading.background}.")
    return red


def _label_layers(stored: Stored, reading: SourceReading, has_channels: bool) -> tuple[list[Runs] | None, float]:
    """The runs of each layer, or None if the values are no labels; and how far from whole they were."""
    are_labels = reading.threshold == "none" or bool(stored.segments) or stored.holds_indices
    if stored.is_lossy and not are_labels:
        return None, 0
    background = 0 if has_channels or stored.segments else _background(stored, reading)
    scanners = [
        LabelScanner(
            stored.source,
            stored.grid.shape,
            stored.scaling,
            background=background,
            ignore_label=reading.ignore_label,
            are_labels=are_labels,
        )
        for _ in range(stored.layer_count)
    ]
    try:
        return scanned(stored.pieces, scanners), max([scanner.largest_drift for scanner in scanners])
    except NotLabels:
        return None, 0


def look_of_labels(labels: Collection[int], side: str, ignore_label: int | None) -> Look:
    ignored = _ignored_label(labels, side, ignore_label)
    return Look.of_labels([label for label in labels if label != ignored])


def _ignored_label(labels: Collection[int], side: str, ignore_label: int | None) -> int | None:
    """A prediction may copy the ignored label from its reference. Alone, it is the inside of a binary mask."""
    return ignore_label if side == "reference" or len(labels) > 1 else None


def _from_labels(stored: Stored, layers: list[Runs], reading: SourceReading, drift: float) -> Segmentation:
    names, frames, looks = stored.label_names, [], []
    for runs in layers:
        structures = tuple([Structure(Mask(own), label, names.get(label)) for label, own in runs.items()])
        ignored = _ignored_label(runs, reading.name, reading.ignore_label)
        look = look_of_labels(runs, reading.name, reading.ignore_label)
        filler = structure_on_border(structures, stored.grid)
        if filler and filler.label is not None and filler.label != ignored:
            is_all = filler.mask.count == stored.grid.shape[0] * stored.grid.shape[1] * stored.grid.shape[2]
            value = filler.name if filler.name and filler.name.startswith("#") else filler.label
            look = replace(look, borders=((value, 1),), has_two_values=not is_all)
        frames.append(structures)
        looks.append(look)
    findings = stored.findings
    if drift:
        message = f"{stored.source} holds labels up to {drift:.2g} away from whole numbers. They were rounded."
        findings += (Finding("labels-rounded", "note", message),)
    return _segmentation(stored, frames, merged(looks), reading, findings)


def _segmentation(
    stored: Stored,
    frames: list[tuple[Structure, ...]],
    look: Look,
    reading: SourceReading,
    findings: tuple[Finding, ...],
) -> Segmentation:
    may_hold_channels = stored.layer_count > 1 or min(stored.grid.shape) > 1
    if may_hold_channels and reading.one_hot is not False and all(len(frame) <= 1 for frame in frames):
        _refuse_undeclared_channels(stored, [frame[0].mask for frame in frames if frame], reading)
    return Segmentation(
        stored.source,
        stored.grid,
        frames[0] if len(frames) == 1 else (),
        findings,
        label_names=stored.label_names,
        position_lost=stored.position_lost,
        look=look,
        frames=tuple(frames) if len(frames) > 1 else (),
    )


def _refuse_undeclared_channels(stored: Stored, masks: list[Mask], reading: SourceReading) -> None:
    if stored.layer_count == 1:
        if masks:
            channels.refuse_channels_as_slices(masks[0], stored, reading)
    elif channels.is_partition(masks, stored.grid) or channels.are_disjoint(masks):
        raise InputError(
            f"No voxel of {mid_sentence(stored.source)} is set in two of its {stored.layer_count} volumes, as in "
            f"one-hot channels. If they are, pass {reading.channel_options()}. "
            "If they are time points, pass `--one-hot none`."
        )


def _with_labels_cut(segmentation: Segmentation, threshold: float, reading: SourceReading) -> Segmentation:
    is_inverted = isinstance(reading.background, int) and reading.background >= threshold > 0

    def cut(structures: tuple[Structure, ...]) -> tuple[Structure, ...]:
        return _binary(Mask.union(s.mask for s in structures if ((s.label or 0) >= threshold) != is_inverted))

    frames = tuple(map(cut, segmentation.frames))
    return replace(segmentation, structures=cut(segmentation.structures), frames=frames, label_names={})


def _binary(mask: Mask) -> tuple[Structure, ...]:
    return (Structure(mask, 1),) if mask else ()


def _from_soft_values(open_stored: OpenStored, reading: SourceReading) -> Segmentation:
    stored, masks, soft, threshold = _cut(open_stored, reading, has_channels=False)
    look = Look(soft)
    if soft.is_whole and soft.highest >= HALF_WHITE and structure_on_border(_binary(masks[0]), stored.grid):
        is_inverted = _background(stored, reading) >= threshold
        look = replace(look, borders=((0 if is_inverted else WHITE, 1),), has_two_values=soft.lowest < threshold)
    findings = (*stored.findings, Finding("thresholded", "note", f"{stored.source} was cut at {threshold:g}."))
    # Without a threshold, the cut is only a look at the values.
    checked = reading if reading.cut_at is not None or reading.activation else replace(reading, one_hot=False)
    return _segmentation(replace(stored, label_names={}), list(map(_binary, masks)), look, checked, findings)


def _cut(
    open_stored: OpenStored, reading: SourceReading, *, has_channels: bool
) -> tuple[Stored, list[Mask], SoftLook, float]:
    """Each layer's mask, the look of the values, and where they were cut."""

    def cut_at(threshold: float) -> tuple[Stored, list[Mask], SoftLook, float]:
        with open_stored() as stored:
            background = 0 if has_channels else _background(stored, reading)
            shape = stored.grid.shape
            masks, look = cut_layers(stored.pieces, stored.source, shape, stored.scaling, threshold, background)
        return stored, masks, look, threshold

    if reading.activation != "sigmoid":
        return cut_at(HALF_WHITE if reading.cut_at is None else reading.cut_at)
    probability = 0.5 if reading.cut_at is None else reading.cut_at
    if not 0 < probability < 1:
        return cut_at(probability)
    as_logits = cut_at(log(probability / (1 - probability)))
    full_scale = as_logits[2].full_scale if reading.are_logits is None else int(not reading.are_logits)
    return cut_at(probability * full_scale) if full_scale else as_logits


def _from_channels(
    open_stored: OpenStored, stored: Stored, layers: list[Runs] | None, reading: SourceReading
) -> Segmentation:
    source, look, notes = stored.source, Look(), []
    if layers is not None and not channels.are_whole_scores(layers, reading):
        layers, ignored = channels.without_ignored(layers, reading)
        masks = channels.hard_channels(layers, source, reading)
        channels.refuse_doubtful_axis(stored, channels.is_partition(masks, stored.grid), reading)
        structures = channels.channel_structures(masks, stored, reading, are_hard=True) + ignored
    elif reading.activation == "sigmoid" or (reading.cut_at is not None and reading.activation is None):
        stored, masks, soft, threshold = _cut(open_stored, reading, has_channels=True)
        channels.refuse_doubtful_axis(stored, channels.is_partition(masks, stored.grid), reading)
        structures, look = channels.channel_structures(masks, stored, reading, are_hard=False), Look(soft)
        notes.append(
            Finding("thresholded", "note", f"Each channel of {mid_sentence(source)} was cut at {threshold:g}.")
        )
    else:
        with open_stored() as stored:
            masks, score_look = channels.argmax_of(stored)
        channels.refuse_doubtful_scores(score_look, stored, reading)
        structures = channels.numbered(masks, reading.first_label or 0, reading)
    segmentation = Segmentation(
        source, stored.grid, structures, (*stored.findings, *notes), position_lost=stored.position_lost, look=look
    )
    return segmentation.with_label_names(stored.label_names) if stored.label_names else segmentation
