"""A case's dose, which may be the sum of several files."""

from collections.abc import Iterable
from functools import reduce
from math import nan
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.types import Floats
from segscore.masks.align import frames_differ
from segscore.masks.grid import Grid
from segscore.masks.resample import covering_box
from segscore.masks.segmentation import Volume
from segscore.protocol.clinical import ClinicalSettings
from segscore.readers.dicom.find_files import headers_in
from segscore.readers.dicom.plans import read_dose_file, read_plan
from segscore.readers.dicom.total_dose import PlanDose, plan_doses, refuse_one_fraction
from segscore.readers.file_group import FileGroup, paths_of
from segscore.readers.read_sources import read_volume

SAME_PLACE_VOXELS = 1e-3


def read_dose(source: object, settings: ClinicalSettings) -> Volume:
    """In gray. RTDOSE files add up as their plans say, and any other parts as they are."""
    paths = paths_of(source)
    headers = [header for path in paths for header in headers_in(path)]
    dose_files = [read_dose_file(header.path) for header in headers if header.modality == "RTDOSE"]
    outside_gy = 0.0 if settings.outside_dose == "zero" else nan
    if dose_files:
        if unreadable := [path for path in paths if not any(headers_in(path))]:
            raise InputError(f"{unreadable[0]} is among the dose's files, but is not an RTDOSE. Export it again.")
        plans = [read_plan(header.path) for header in headers if header.modality == "RTPLAN"]
        doses = plan_doses(dose_files, plans, settings, str(source))
        return _sum((_plan_volume(dose, settings, outside_gy, str(source)) for dose in doses), outside_gy)
    if isinstance(source, Path) and source.is_dir():
        raise InputError(f"{source} holds no RTDOSE. Give the dose's file to `--dose=`.")
    if isinstance(source, FileGroup) and not source.slice_numbers:
        return _sum((read_volume(path, "dose") for path in paths), outside_gy)
    return read_volume(source, "dose")


def _plan_volume(dose: PlanDose, settings: ClinicalSettings, outside_gy: float, source: str) -> Volume:
    def delivered(path: Path) -> Volume:
        volume = read_volume(path, "dose")
        return Volume(source, volume.grid, volume.values * dose.files[path])

    total = _sum(map(delivered, dose.files), outside_gy)
    if dose.plan and not settings.dose_is_total:
        refuse_one_fraction(float(np.nanmax(total.values)), dose.plan, source)
    return total


def _sum(volumes: Iterable[Volume], outside_gy: float) -> Volume:
    return reduce(lambda total, part: _added(total, part, outside_gy), volumes)


def _added(first: Volume, second: Volume, outside_gy: float) -> Volume:
    """On the finer grid, widened to hold both. Beyond its own grid, a part counts as `outside_gy`."""
    if frames_differ(first.grid.frame_of_reference, second.grid.frame_of_reference):
        raise InputError(f"{first.source} holds doses of different scans, which cannot be added. Give one scan's.")
    if _is_same_grid(first.grid, second.grid):
        return replace(first, values=np.add(first.values, second.values, dtype=float))
    if not (first.grid.placed and second.grid.placed):
        raise InputError(f"{first.source} and {second.source} differ in size and have no position. Save their sum.")
    fine, coarse = sorted((first.grid, second.grid), key=lambda grid: grid.voxel_volume)
    corners = np.array([fine.box, covering_box(coarse.box, coarse, fine)])
    grid = fine.with_box((tuple(corners[:, 0].min(0).tolist()), tuple(corners[:, 1].max(0).tolist())))
    return Volume(first.source, grid, _on_grid(first, grid, outside_gy) + _on_grid(second, grid, outside_gy))


def _is_same_grid(ours: Grid, theirs: Grid) -> bool:
    if ours.shape != theirs.shape:
        return False
    along_edges = np.concatenate([np.outer(np.arange(size), np.eye(3)[axis]) for axis, size in enumerate(ours.shape)])
    return np.allclose(theirs.to_indices(ours.to_world(along_edges)), along_edges, rtol=0, atol=SAME_PLACE_VOXELS)


def _on_grid(volume: Volume, grid: Grid, outside_gy: float) -> Floats:
    from scipy.ndimage import map_coordinates

    values, last = np.empty(grid.shape), np.array(volume.grid.shape) - 1
    indices = np.indices((1, *grid.shape[1:])).reshape(3, -1).T
    for plane in range(grid.shape[0]):
        indices[:, 0] = plane
        at = volume.grid.to_indices(grid.to_world(indices))
        is_inside = ((at >= -SAME_PLACE_VOXELS) & (at <= last + SAME_PLACE_VOXELS)).all(axis=1)
        doses = map_coordinates(volume.values, at.T, output=float, order=1, mode="nearest")
        values[plane].flat = np.where(is_inside, doses, outside_gy)
    return values
