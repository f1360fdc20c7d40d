"""Reading a group of files as one input: parts are united, slices stacked, and structures set side by side."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.masks.meshes import Meshes
from segscore.masks.segmentation import Segmentation, Structure
from segscore.protocol.reading import Reading
from segscore.readers.file_group import FileGroup, Member
from segscore.readers.folders import ReadFile, as_one, joined, joined_meshes, named_structures
from segscore.readers.registry import is_mesh


def read_group(group: FileGroup, read_file: ReadFile, reading: Reading, jobs: int) -> Segmentation | Meshes:
    by_structure: dict[str | None, list[Member]] = defaultdict(list)
    for member in group.members:
        by_structure[member.structure].append(member)
    if list(by_structure) == [None]:
        return _volume(group.members, read_file, reading)
    readers = [(str(name), partial(_volume, own, read_file, reading)) for name, own in by_structure.items()]
    if len({tuple(FileGroup(tuple(own)).slice_numbers) for own in by_structure.values()}) > 1:
        raise InputError(f"The structures of {group} have different slices. Add the missing slices, even empty ones.")
    return named_structures(str(group), readers, reading, jobs)


def _volume(members: Sequence[Member], read_file: ReadFile, reading: Reading) -> Segmentation | Meshes:
    group = FileGroup(tuple(members))
    if any(is_mesh(member.path) for member in members):
        return joined_meshes(str(group), [read_file(member.path, str(member.path)) for member in members])
    by_slice: dict[int | None, list[Segmentation]] = defaultdict(list)
    numbers = group.slice_numbers
    _refuse_gaps(numbers, group)
    for member in members:
        part = read_file(member.path, str(member.path))
        if not isinstance(part, Segmentation) or part.frames:
            raise InputError(f"{member.path} holds contours or a time series, which cannot be joined. Give it alone.")
        by_slice[member.slice].append(part)
    planes = {number: _united(parts, str(group), reading) for number, parts in by_slice.items()}
    return _stacked([planes[number] for number in numbers], str(group)) if numbers else planes[None]


def _refuse_gaps(numbers: list[int], group: FileGroup) -> None:
    """Every second number is no gap, as in the MR scans of CHAOS."""
    step = min((later - earlier for earlier, later in pairwise(numbers)), default=1)
    for earlier, later in pairwise(numbers):
        if later - earlier > step:
            raise InputError(f"{group} lacks slice {earlier + step}. Add it, as an empty picture if it holds nothing.")


def _by_label(structures: Sequence[Structure]) -> tuple[Structure, ...]:
    masks: dict[tuple[int | None, str | None], list[Mask]] = defaultdict(list)
    for structure in structures:
        masks[structure.label, structure.name].append(structure.mask)
    return tuple(Structure(Mask.union(own), label, name) for (label, name), own in masks.items())


def _united(parts: list[Segmentation], source: str, reading: Reading) -> Segmentation:
    if len(parts) == 1:
        return parts[0]
    whole = joined(source, parts, reading)
    return replace(whole, structures=_by_label(whole.structures))


def _stacked(planes: list[Segmentation], source: str) -> Segmentation:
    shape, structures = _plane_shape(planes[0]), []
    for index, plane in enumerate(planes):
        if _plane_shape(plane) != shape:
            raise InputError(f"{plane.source} has another size than {planes[0].source}, so they form no volume.")
        long_axes = [axis for axis in plane.grid.array_axes if plane.grid.shape[axis] > 1]
        order = [*np.setdiff1d(range(3), long_axes).tolist(), *long_axes]
        structures += [replace(s, mask=s.mask.reoriented(order).shifted((index, 0, 0))) for s in plane.structures]
    grid = Grid.bare((len(planes), *shape), (0, 1, 2), source)
    stack = as_one(source, planes)
    return replace(stack, grid=grid, structures=_by_label(structures), cropped=False, position_lost=False)


def _plane_shape(plane: Segmentation) -> list[int]:
    shape = [length for length in plane.grid.array_shape if length > 1]
    if len(shape) != 2:
        raise InputError(f"{plane.source} is not a single slice ({plane.grid}). Leave {{slice}} out of the pattern.")
    return shape
