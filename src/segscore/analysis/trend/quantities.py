"""What can be followed over runs: any metric, the volume error, and the share of contours left unedited.

- A patient with several scans in a run counts once, with their mean. A missed structure counts with its worst value,
  and a `not-drawn` one not at all. No patient's date is read, and no output names a case.
- Volume error is `rvd`. It is better if it is nearer zero. A change in a metric that has no better direction, such as a
  volume, always needs review.
- A contour is `unedited` if its Dice is at least 0.99 and, where the runs have `hd`, no part of it is farther off than
  the tolerance. A rise in that share counts as better, although it may also mean that contours are checked less
  carefully.
- Software is the manufacturer and version in a method's DICOM files. A line marks each period that brings a new one.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from segscore.analysis.statistics.cube import ScoreCube
from segscore.base.errors import InputError
from segscore.base.option_words import option
from segscore.base.types import Floats
from segscore.metrics.metric import Metric
from segscore.protocol.tasks import VOLUMES, metric_words
from segscore.runs.result import Result
from segscore.runs.scores import FAILED

# Not 1, because a planning system may draw a contour anew when it imports it.
UNEDITED_DICE = 0.99
_BIASES = ("volume_error_ml", "signed_distance")


class Quantity(NamedTuple):
    name: str
    title: str
    unit: str
    better: Literal["higher", "lower", "nearer zero"] | None
    metric: Metric | None = None  # None for the two shares below, which are shown in per cent


VOLUME_ERROR = Quantity("rvd", "Volume error", "%", "nearer zero")
UNEDITED = Quantity("unedited", "Share unedited", "%", "higher")


def chosen_quantities(runs: Mapping[str, Result], names: Sequence[str], *, is_paired: bool) -> list[Quantity]:
    """Those that are named, or else a clinic's four, or for versions on the same cases the headline metrics."""
    scores = next(iter(runs.values())).results
    if not names:
        shared = [own for own in scores.metrics if all(own.name in run.results.metric_names for run in runs.values())]
        if is_paired:
            names = [own.name for own in shared if own.headline or own.of_user or own.name == "apl"]
        else:
            names = [own.name for own in shared if own.name in ("dice", "apl")]
        names = [*(names or [own.name for own in shared if own.better]), VOLUME_ERROR.name]
        if "dice" in names and not is_paired:
            names.append(UNEDITED.name)
    return list(dict.fromkeys(_quantity(runs, name) for name in metric_words(list(names))))


def _quantity(runs: Mapping[str, Result], name: str) -> Quantity:
    scores, is_unedited = next(iter(runs.values())).results, name.lower() == UNEDITED.name
    metric = scores.metric("dice" if is_unedited else name)
    if metric.name == VOLUME_ERROR.name:  # every run has the volumes
        return VOLUME_ERROR
    for label, run in runs.items():
        if metric.name not in run.results.metric_names:
            raise InputError(
                f"The run {label} has no {metric.name}. Evaluate it again with {option('metrics', metric.name)}, "
                "or follow other `--metrics=`."
            )
    if is_unedited:
        return UNEDITED
    better = "nearer zero" if metric.name in _BIASES else metric.better
    return Quantity(metric.name, metric.title, scores.unit(metric), better, metric)


@np.errstate(invalid="ignore", divide="ignore")
def values_of(cube: ScoreCube, quantity: Quantity, *, with_hd: bool) -> Floats:
    """(method, part, case). A missed structure has its worst value, and one that is not scored has NaN."""
    if quantity.metric:
        return cube.values(quantity.metric).exact[:, : len(cube.measured_parts)]
    if quantity is VOLUME_ERROR:
        reference, prediction = map(cube.column, VOLUMES)
        return np.where(cube.is_any("ok", "missed"), prediction / reference - 1, np.nan)
    is_unedited = cube.column("dice") >= UNEDITED_DICE
    if with_hd:  # Dice alone overlooks an edit to a lung
        is_unedited &= ~(cube.column("hd") > cube.column("tolerance"))
    return np.where(cube.is_any("ok", *FAILED), is_unedited, np.nan)
