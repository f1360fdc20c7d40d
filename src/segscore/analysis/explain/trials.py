"""Scoring one pair under many conventions, rightly and with the usual mistakes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import isnan, nan

import msgspec
import numpy as np

from segscore.analysis.explain.changes import Change, changed, resampled_to_1_mm
from segscore.base.types import Row
from segscore.measures.pair import Pair
from segscore.measures.slices import empty_slice_count, slice_pairs
from segscore.metrics.metric import Metric
from segscore.metrics.registry import find_metric
from segscore.protocol.convention import MESHES, PRESETS, Convention
from segscore.protocol.schema import SliceSettings
from segscore.surfaces.distances import Directed, SurfaceDistances
from segscore.surfaces.measure import reaches_border

ALL_STRUCTURES = "all"
BOTH = " and "  # between two mistakes
# What a number under each name often really is.
CONFUSED_WITH = {
    "assd": ("masd", "panoptica and MedPy up to 0.4.0 call that ASSD"),
    "masd": ("assd", "PlatiPy calls that MASD"),
    "hd95": ("hd", ""),
    "hd": ("hd95", ""),
    "dice": ("iou", ""),
    "iou": ("dice", ""),
    "nsd": ("boundary_f1", ""),
    "rvd": ("ravd", ""),
    "ravd": ("rvd", "MedPy's ravd is signed"),
}


def under_conventions(pair: Pair, conventions: Sequence[Convention]) -> Iterator[Pair]:
    """The pair under each convention. Those that measure the same distances on it share them."""
    grid = pair.grid
    measured: dict[Convention, SurfaceDistances] = {}
    is_cut = any(reaches_border(mask, grid.box, grid.ndim) for mask in (pair.reference, pair.prediction))
    no_matter = {"name": "", "directions": "max", "percentile": "area", "nsd": "pooled", "means": "surface"}
    no_matter |= ({} if is_cut else {"border": "closed"}) | ({} if grid.ndim == 2 else {"flat": "outline"})

    def distances(convention: Convention) -> SurfaceDistances:
        key = msgspec.structs.replace(convention, **no_matter)
        if key not in measured:
            measured[key] = replace(changed(pair, pair.reference, pair.prediction), convention=key).distances
        return measured[key] if key.surface not in MESHES else measured.pop(key)  # large, and never shared

    for convention in conventions:
        scored = replace(changed(pair, pair.reference, pair.prediction), convention=convention)
        if scored.status == "ok" and len(conventions) > 1:
            volumes = distances(PRESETS["simpleitk"]) if convention.means == "volume" else None
            scored.distances = replace(distances(convention), convention=convention, volumes=volumes)
        yield scored


@dataclass(frozen=True)
class Trials:
    """Makes rows of `structure`, `convention`, `mistake`, `detail` and the metrics."""

    conventions: Sequence[Convention]
    metrics: Sequence[Metric]
    sought: Metric | None = None

    def scored(self, change: Change) -> list[Row]:
        pairs = under_conventions(change.pair, self.conventions)
        return [_row(pair, change.mistake, change.detail) | self._values(pair) for pair in pairs]

    def resampled(self, change: Change) -> list[Row]:
        return [row for variant in resampled_to_1_mm(change.pair) for row in self.scored(variant)]

    def misread(self, change: Change) -> list[Row]:
        """The rows of `scored`, and those of the mistakes that come after the distances are measured."""
        rows = []
        for pair in under_conventions(change.pair, self.conventions):
            values = self._values(pair)
            rows.append(_row(pair, change.mistake, change.detail) | values)
            if self.sought and self.sought.name in CONFUSED_WITH:
                name, note = CONFUSED_WITH[self.sought.name]
                other = find_metric(name)
                detail = f"it is {other.title}" + (f"; {note}" if note else "")
                row = _row(pair, joined(change.mistake, "another metric"), detail)
                rows.append(row | values | {self.sought.name: other.value(pair)})
            if len(self.conventions) > 1 and pair.status == "ok":
                for detail, one_way in _one_way(pair):
                    row = _row(pair, joined(change.mistake, "one direction only"), detail)
                    rows.append(row | self._values(one_way))
        return _by_mistake(rows)

    def slice_averages(self, change: Change) -> list[Row]:
        """Along the axial axis; along each axis where no header says which that is."""
        pair, rows = change.pair, []
        axes = ["axial"] if pair.grid.placed else [0, 1, 2]
        for axis in axes if pair.grid.ndim == 3 and pair.status == "ok" else []:
            protocol = msgspec.structs.replace(pair.protocol, slices=SliceSettings(axis))  # type: ignore[arg-type]
            sliced = replace(pair, protocol=protocol)
            scores: dict[Convention, list[tuple[str, Row]]] = {convention: [] for convention in self.conventions}
            for one_slice in slice_pairs(sliced).values():
                for scored in under_conventions(one_slice, self.conventions):
                    scores[scored.convention].append((scored.status, self._values(scored)))
            perfect: Row = {metric.name: metric.perfect if metric.better else nan for metric in self.metrics}
            empty = [("absent", perfect)] * empty_slice_count(sliced)
            kind = "axial slices" if axis == "axial" else f"slices along array axis {axis}"
            for convention, slices in scores.items():
                for which, chosen in _slice_choices(slices + empty):
                    row = _row(pair, joined(change.mistake, "averaged slice by slice"), f"over {kind} {which}")
                    rows.append(row | {"convention": convention.name} | self.means(chosen))
        return _by_mistake(rows)

    def means(self, rows: Sequence[Row]) -> Row:
        """Undefined values are left out, as `numpy.nanmean` does."""
        means: Row = {}
        for metric in self.metrics:
            values = [value for row in rows if isinstance(value := row[metric.name], int | float) and not isnan(value)]
            means[metric.name] = sum(values) / len(values) if values else nan
        return means

    def _values(self, pair: Pair) -> Row:
        return {metric.name: metric.value(pair) for metric in self.metrics}


def joined(first: str, second: str) -> str:
    return first + BOTH + second if first else second


def _by_mistake(rows: list[Row]) -> list[Row]:
    kinds = list(dict.fromkeys((row["mistake"], row["detail"]) for row in rows))
    return sorted(rows, key=lambda row: kinds.index((row["mistake"], row["detail"])))


def _row(pair: Pair, mistake: str, detail: str) -> Row:
    return {"structure": pair.match.name, "convention": pair.convention.name, "mistake": mistake, "detail": detail}


def _one_way(pair: Pair) -> Iterator[tuple[str, Pair]]:
    def only(both: SurfaceDistances, forward: bool) -> SurfaceDistances:
        sides: list[Directed] = [both.reference_to_prediction, both.prediction_to_reference]
        sides[forward] = sides[forward][np.empty(0, np.int64)]
        return SurfaceDistances(sides[0], sides[1], both.convention, both.volumes and only(both.volumes, forward))

    for detail, forward in ("reference to prediction", True), ("prediction to reference", False):
        one_way = replace(pair)
        one_way.distances = only(pair.distances, forward)
        yield detail, one_way


def _slice_choices(slices: list[tuple[str, Row]]) -> Iterator[tuple[str, list[Row]]]:
    """Each usual choice of slices that differs from the one before."""
    statuses, count = [], 0
    for status, which in (
        ("ok", "where both masks have voxels"),
        ("missed", "where the reference has voxels"),
        ("spurious", "where either mask has voxels"),
        ("absent", "of the whole image, empty ones counting as perfect"),
    ):
        statuses.append(status)
        chosen = [values for found, values in slices if found in statuses]
        if len(chosen) > count:
            yield which, chosen
        count = len(chosen)
