"""What the qualitative figure shows: which cases, which slice of each, and the masks in it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segscore.analysis.statistics.estimates import mean_of
from segscore.base.errors import InputError
from segscore.base.types import Bools, Floats
from segscore.kernels.keys import indices_of
from segscore.masks.grid import Box, as_index
from segscore.masks.mask import Mask
from segscore.metrics.metric import Metric
from segscore.report.viewer.case_views import CaseViews
from segscore.report.viewer.view import MARGIN_SHARE, MIN_FIELD_VOXELS, View
from segscore.runs.scores import Scores

PLANES = ("axial", "coronal", "sagittal")
Outlines = dict[str, Bools]  # by structure


class Shown(NamedTuple):
    methods: Sequence[str]
    structures: Sequence[str]
    plane: str


@dataclass(frozen=True)
class CaseSlice:
    """A square of one slice. All its arrays have the same rows and columns."""

    case: str
    number: int | None  # of the slice in the reference file; a 2D image has none
    reference: Outlines
    predictions: dict[str, Outlines]  # by method, for those that could be read
    scan: NDArray[np.uint8] | None
    size: tuple[float, float]  # its height and width, in `unit`
    unit: str
    sides: str  # the patient's at the top, bottom, left and right, or none


def yardstick(scores: Scores) -> Metric | None:
    """Dice, or else the run's first metric that has a better direction and a finite worst value."""
    ranked = [metric for metric in scores.metrics if metric.better and metric.failure is not None]
    return min(ranked, key=lambda metric: (metric.name != "dice", np.isinf(metric.failure or 0)), default=None)


def case_means(scores: Scores, metric: Metric, shown: Shown) -> dict[str, Floats]:
    """By case, each shown method's mean over the shown structures. A structure that neither mask has stays out."""

    def score(method: str, case: str, structure: str) -> float:
        row = scores.position[method, case, structure]
        return float(scores.numbers(metric.name)[row]) if scores.scored[row] else np.nan

    return {
        case: mean_of(np.array([[score(method, case, name) for name in shown.structures] for method in shown.methods]))
        for case in scores.names("case")
    }


def telling_cases(scores: Scores, shown: Shown) -> dict[str, str]:
    """The best, the median and the worst case over all shown methods, with those words, so that none is favoured."""
    cases = _drawable_cases(scores, shown)
    metric = yardstick(scores)
    if metric is None or len(cases) < 3:
        return dict.fromkeys(cases[:3], "")
    means, sign = case_means(scores, metric, shown), -1 if metric.better == "higher" else 1
    cases.sort(key=lambda case: np.nan_to_num(sign * mean_of(means[case]), nan=np.inf))
    return {cases[0]: "best", cases[len(cases) // 2]: "median", cases[-1]: "worst"}


def _drawable_cases(scores: Scores, shown: Shown) -> list[str]:
    """Those whose reference holds a shown structure, or if there are none, whose predictions do."""
    for statuses in (("ok", "missed"), ("spurious",)):
        keys = map(scores.key, np.flatnonzero(scores.whole & np.isin(scores.status, statuses)).tolist())
        if cases := [case for method, case, name in keys if method in shown.methods and name in shown.structures]:
            return list(dict.fromkeys(cases))
    raise InputError("There is nothing to draw: every mask of these methods and structures is empty or unreadable.")


def case_slice(views: CaseViews, case: str, shown: Shown, number: int | None) -> CaseSlice:
    """Without a `number`, the slice that has the most structures of the reference, and of those the largest area."""
    by_structure = [
        replace(view, panels=panels)
        for view in filter(None, map(views.view, shown.structures))
        if (panels := [panel for panel in view.panels if panel.method in shown.methods])
    ]
    if not any(view.masks for view in by_structure):
        raise InputError(f"There is nothing to draw of {case}: its masks are empty or unreadable. Name another case.")
    whole = replace(by_structure[0], panels=[panel for view in by_structure for panel in view.panels])
    axis = _axis_across(whole, shown.plane)
    is_flat = whole.grid.ndim == 2
    index = _fullest_slice(by_structure, axis) if number is None or is_flat else _slice_index(whole, axis, number)
    box = _square(whole, axis, index)

    predictions: dict[str, Outlines] = {method: {} for method in shown.methods if method in views.methods}
    for view in by_structure:
        for panel in view.panels:
            predictions[panel.method][view.structure] = panel.prediction.to_dense(box).squeeze(axis)
    shades = None
    with suppress(InputError):  # the report's findings say why a case has no scan
        if scan := views.scan(whole):
            shades = scan.shades(box).squeeze(axis)
    height, width = np.delete(np.subtract(box[1], box[0]) * whole.grid.spacing, axis).tolist()
    return CaseSlice(
        case=case,
        number=None if is_flat else whole.slice_number(axis, (np.add(*box) - 1) // 2),
        reference={view.structure: view.panels[0].reference.to_dense(box).squeeze(axis) for view in by_structure},
        predictions=predictions,
        scan=shades,
        size=(height, width),
        unit=whole.grid.unit,
        sides="".join(ends for other, ends in enumerate(whole.display.ends) if other != axis),
    )


def _axis_across(view: View, plane: str) -> int:
    """A 2D image has one plane, whatever is asked for."""
    return PLANES.index(plane) if view.grid.ndim == 3 else 0


def _slice_index(view: View, axis: int, number: int) -> int:
    if irregularity := view.reference_grid.irregularity_text:
        raise InputError(f"{view.case} has {irregularity}, so its pictures are resampled. Leave out `--slices=`.")
    first, step = view.slice_numbering(axis)
    index, count = round((number - first) / step), view.grid.shape[axis]
    if not 0 <= index < count:
        low, high = sorted(round(first + step * end) for end in (0, count - 1))
        raise InputError(f"{view.case} has no slice {number} in this plane. Give `--slices=` one from {low} to {high}.")
    return index


def _areas(masks: Iterable[Mask], axis: int, count: int) -> Floats:
    """Their voxels in each slice, added up."""
    areas = np.zeros(count)
    for mask in filter(None, masks):
        runs = mask.reoriented((2, 0, 1)).runs if axis == 2 else mask.runs
        slices = indices_of(runs[:, 0])[:, axis % 2]
        inside = (slices >= 0) & (slices < count)
        areas += np.bincount(slices[inside], (runs[:, 1] - runs[:, 0])[inside], count)
    return areas


def _fullest_slice(by_structure: Sequence[View], axis: int) -> int:
    """The reference decides, so that no method is favoured. The predictions only break its ties."""
    count = by_structure[0].grid.shape[axis]
    references = np.array([_areas([view.panels[0].reference], axis, count) for view in by_structure])
    predicted = _areas((panel.prediction for view in by_structure for panel in view.panels), axis, count)
    return int(np.lexsort((predicted, references.sum(0), (references > 0).sum(0)))[-1])


def _square(view: View, axis: int, index: int) -> Box:
    """Around every mask in the slice, and inside the image as far as that allows."""
    in_slice = view.union & Mask.filling(view.slab(axis, index))
    low, high = np.array((in_slice or view.union).box)
    spacing, shape = np.array(view.grid.spacing), np.array(view.grid.shape)
    lengths, image_lengths, steps = (np.delete(own, axis) for own in ((high - low) * spacing, shape * spacing, spacing))
    wanted = max(lengths.max() * (1 + 2 * MARGIN_SHARE), MIN_FIELD_VOXELS * steps.min())
    sides = np.ceil(max(min(wanted, image_lengths.max()), lengths.max()) / spacing)
    centred = np.floor((low + high - sides) / 2)
    start = np.where(sides < shape, np.clip(centred, 0, shape - sides), (shape - sides) // 2)
    start = np.clip(start, high - sides, low)
    start[axis], sides[axis] = index, 1
    return as_index(start), as_index(start + sides)
