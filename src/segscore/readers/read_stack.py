"""Reading the cases of a batch at once, where each would plainly be read as labels or by its argmax.

Nothing is decided here. Whatever `values/decode.py` would treat otherwise, note or refuse raises `NotPlain`, and the
cases are then read one by one.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress
from math import prod

import numpy as np
from msgspec import Struct

from segscore.base.limits import MAX_AXIS_VOXELS
from segscore.base.types import Floats
from segscore.masks.look import Look
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Segmentation, Structure
from segscore.masks.stack import Stack
from segscore.masks.stretches import pieces_of
from segscore.protocol.reading import SourceReading
from segscore.readers import tensors
from segscore.readers.objects import BatchEntry, stored_object
from segscore.readers.stored import Stored
from segscore.readers.tensors import Voxels
from segscore.readers.values import channels
from segscore.readers.values.borders import least_border_runs, structure_on_border
from segscore.readers.values.decode import look_of_labels
from segscore.readers.values.grey_levels import may_be_grey_levels
from segscore.readers.values.labels import LabelScanner, NotLabels, Runs, has_fractions, refuse_odd_type


class NotPlain(Exception):
    """The cases of a batch need to be looked at one by one."""


class ReadStack(Struct, frozen=True):
    """One side of several cases."""

    stack: Stack
    segmentation: Segmentation  # on the grid of one case, with the masks of all
    looks: Sequence[Look]  # by case


def read_stack(voxels: Voxels, affine: Floats | None, reading: SourceReading, jobs: int) -> ReadStack:
    """`voxels` has the cases on its first axis."""
    if (
        reading.cut_at is not None
        or reading.background is not None
        or reading.activation == "sigmoid"
        or reading.ignores_zero
    ):
        raise NotPlain
    # A stand-in without voxels shows which axes of a case are which.
    stored = stored_object(BatchEntry(np.broadcast_to(0, voxels.shape[1:]), affine), f"The {reading.name}", reading)
    stack = Stack(len(voxels), stored.grid.shape)
    if stack.shape[0] > MAX_AXIS_VOXELS or 1 in stack.case_shape[1:]:
        raise NotPlain
    refuse_odd_type(tensors.on_host(voxels[:0]), stored.source)
    if stored.layer_count > 1:
        return _from_channels(voxels, stack, stored, reading, jobs)
    if (reading.one_hot and reading.channel_axis is not None) or not tensors.is_cheap_to_flatten(voxels, 1):
        raise NotPlain
    return _from_labels(voxels, stack, stored, reading)


def _scanned(voxels: Voxels, shape: Sequence[int], reading: SourceReading, *, are_labels: bool) -> Runs:
    scanner = LabelScanner("", shape, ignore_label=reading.ignore_label, are_labels=are_labels)
    try:
        if tensors.is_on_device(voxels):
            for stretches in tensors.stretches_on_device(voxels):
                scanner.add_stretches(*stretches)
        else:
            for piece in pieces_of(tensors.on_host(voxels)):
                scanner.add(piece)
        runs = scanner.runs()
    except NotLabels:
        raise NotPlain from None
    if scanner.largest_drift:
        raise NotPlain
    return runs


def _from_labels(voxels: Voxels, stack: Stack, stored: Stored, reading: SourceReading) -> ReadStack:
    are_declared = reading.threshold == "none"
    runs = _scanned(voxels, stack.shape, reading, are_labels=are_declared or len(voxels) > 1)
    structures = tuple([Structure(Mask(own), label) for label, own in runs.items()])
    run_counts = np.array([stack.run_counts(structure.mask) for structure in structures]).reshape(-1, len(voxels))
    for index, case in np.argwhere(run_counts >= least_border_runs(stored.grid)).tolist():
        own = Structure(stack.case_of(structures[index].mask, case))
        is_ignored = reading.name == "reference" and structures[index].label == reading.ignore_label
        if not is_ignored and structure_on_border([own], stored.grid):
            raise NotPlain

    labels_by_case = [tuple(compress(runs, own)) for own in run_counts.T.tolist()]
    if len(voxels) > 1 and not are_declared and may_be_grey_levels(runs):
        for case, labels in enumerate(labels_by_case):
            if may_be_grey_levels(labels):
                _scanned(voxels[case], stack.case_shape, reading, are_labels=False)
    if stored.grid.ndim == 3 and reading.one_hot is not False:
        for case, labels in enumerate(labels_by_case):
            if len(labels) == 1:
                channels.refuse_channels_as_slices(stack.case_of(Mask(runs[labels[0]]), case), stored, reading)
    looks = [_plain_look(labels, reading.name, reading.ignore_label) for labels in labels_by_case]
    return ReadStack(stack, Segmentation(stored.source, stored.grid, structures), looks)


@lru_cache(maxsize=4096)  # the same few sets of labels return in every batch
def _plain_look(labels: tuple[int, ...], side: str, ignore_label: int | None) -> Look:
    look = look_of_labels(labels, side, ignore_label)
    if not look.is_plain:
        raise NotPlain
    return look


def _from_channels(voxels: Voxels, stack: Stack, stored: Stored, reading: SourceReading, jobs: int) -> ReadStack:
    if (axis := reading.channel_axis) is not None:
        voxels = tensors.with_axis_moved(voxels, axis if axis < 0 else axis + 1, 1)
    if reading.first_label or not tensors.is_cheap_to_flatten(voxels, 2):
        raise NotPlain
    voxel_count = prod(stack.case_shape)
    scores = voxels.reshape(len(voxels), stored.layer_count, voxel_count)
    found = tensors.highest_of(scores, channels.sample_stride(voxel_count), jobs)
    if not found.are_finite:
        raise NotPlain
    for sample, is_one_hot in zip(found.samples, found.is_one_hot, strict=True):
        if is_one_hot:
            continue
        if not has_fractions(sample):  # then they may be masks that overlap
            raise NotPlain
        channels.refuse_doubtful_scores(channels.look_of_sample(sample), stored, reading)
    runs = _scanned(found.winners, stack.shape, reading, are_labels=True)
    labels = range(1, stored.layer_count)
    structures = tuple([Structure(Mask(runs[label]) if label in runs else Mask.empty(), label) for label in labels])
    return ReadStack(stack, Segmentation(stored.source, stored.grid, structures), [Look()] * len(voxels))
