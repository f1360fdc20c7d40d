"""The user's `--spacing`, for inputs that have none."""

from functools import lru_cache
from math import isclose

from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.wording import mid_sentence
from segscore.masks.align import has_unit_spacing
from segscore.masks.grid import Grid
from segscore.masks.segmentation import Segmentation


def with_given_spacing(segmentation: Segmentation, spacing: tuple[float, ...]) -> Segmentation:
    """Apply the user's spacing to an input that has none, or only the 1 mm of a lost header."""
    if not spacing:
        return segmentation
    return replace(segmentation, grid=_spaced(segmentation.grid, spacing, segmentation.source))


@lru_cache(maxsize=64)  # arrays of one shape share their grid, so a training loop pays once
def _spaced(grid: Grid, spacing: tuple[float, ...], source: str) -> Grid:
    if len(spacing) == 1:
        spacing *= sum(length > 1 for length in grid.shape)
    axes = [axis for axis in grid.array_axes if len(spacing) == len(grid.array_axes) or grid.shape[axis] > 1]
    if len(spacing) != len(axes):
        raise InputError(
            f"{source} has {len(axes)} axes, but the spacing has {len(spacing)} values. "
            "Give one for all, or one per axis, in the array's own order."
        )
    given = dict(zip(axes, spacing, strict=True))
    sizes = [given.get(axis, grid.spacing[axis]) for axis in grid.array_axes]
    if grid.unit == "px" or has_unit_spacing(grid):
        return grid.with_spacing(sizes)
    if not all(isclose(own, size, rel_tol=1e-3) for own, size in zip(grid.array_spacing, sizes, strict=True)):
        raise InputError(
            f"The spacing given, {' × '.join(f'{size:g}' for size in spacing)} mm, contradicts the header of "
            f"{mid_sentence(source)} ({grid}). Leave out `--spacing=`, or repair the header."
        )
    return grid
