"""A view, as the page's case viewer reads it. The page builds the 3D surfaces itself, from the masks."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from segscore.base.types import Row
from segscore.kernels.keys import indices_of
from segscore.masks.mask import Mask
from segscore.report.viewer.view import Panel, View

LARGE = -128  # stands for a difference that does not fit into a byte


def view_data(view: View) -> dict[str, object]:
    """Indices count from the corner of the view's box."""
    low = np.array(view.box[0])
    masks = masks_of(view)
    return {
        "shape": (view.box[1] - low).tolist(),
        "masksBox": (view.masks_box - low).tolist(),
        "longest": view.longest,
        "spacing": view.grid.spacing,
        "unit": view.grid.unit,
        "hasDistances": view.has_distances,
        "irregularity": view.display.irregularity,
        "planes": [view.display.planes[axis] for axis in view.axes],
        "ends": view.display.ends,
        "numbering": _numbering(view),
        # The z of the first voxel, and what a step along each axis adds to it.
        "heights": [view.grid.position_of(view.box[0])[2], *view.grid.affine[2, :3]] if view.grid.placed else None,
        "masks": _masks_data(masks, view),
        "panels": [_panel_data(view, panel, masks) for panel in view.panels],
    }


def masks_of(view: View) -> list[Mask]:
    """Each once, although the methods share their reference."""
    of_panels = ((panel.reference, panel.prediction, *panel.regions.values()) for panel in view.panels)
    return list(dict.fromkeys(mask for masks in of_panels for mask in masks))


def _numbering(view: View) -> list[tuple[float, float]] | None:
    if not view.reference_grid.is_regular:  # the slices shown are resampled, and match none of its own
        return None
    in_image = enumerate(map(view.slice_numbering, view.axes))
    return [(first + step * view.box[0][axis], step) for axis, (first, step) in in_image]


def _panel_data(view: View, panel: Panel, masks: list[Mask]) -> dict[str, object]:
    return {
        "method": panel.method,
        "reference": masks.index(panel.reference),
        "prediction": masks.index(panel.prediction),
        "regions": [(name, masks.index(share)) for name, share in panel.regions.items()],
        "focus": (view.focus(panel) - view.box[0]).tolist(),
        "azimuth": view.telling_azimuth(panel) if view.grid.ndim == 3 else 0,
        "hotSpots": [_spot_data(view, spot) for spot in panel.hot_spots],
    }


def _spot_data(view: View, spot: Row) -> dict[str, object]:
    return {
        **{name: spot[name] for name in ("rank", "kind", "description", "region")},
        "size": spot["area_mm2"],
        "voxel": [spot[axis] for axis in "ijk" if isinstance(spot[axis], int)],
        "at": (view.index_of(spot) - view.box[0]).tolist(),
        "field": view.field_of(spot),
    }


def _masks_data(masks: Sequence[Mask], view: View) -> dict[str, object]:
    differences = np.concatenate([_differences(mask, view).ravel() for mask in masks])
    is_large = np.abs(differences) >= -LARGE
    return {
        "runCounts": [len(mask.runs) for mask in masks],
        "small": np.where(is_large, LARGE, differences).astype(np.int8),
        "large": differences[is_large].tolist(),
    }


def _differences(mask: Mask, view: View) -> NDArray[np.int32]:
    """Each run's row, start and stop, less those of the like run in the row before. They deflate to a few bits.

    Rows are counted through all slices. The first run of every row comes first, then the second, and so on.
    """
    slices, rows, starts = (indices_of(mask.runs[:, 0]) - view.box[0]).astype(np.int32).T
    rows += slices * (view.box[1][1] - view.box[0][1])
    stops = starts + (mask.runs[:, 1] - mask.runs[:, 0]).astype(np.int32)
    place_in_row = np.arange(len(rows)) - np.searchsorted(rows, rows)
    ordered = np.stack([rows, starts, stops])[:, np.argsort(place_in_row, kind="stable")]
    return np.diff(ordered, prepend=np.int32(0))
