"""The dose under each of a pair's contours.

The dose is interpolated trilinearly at the centre of each voxel of a contour. Statistics come from those values,
without binning. Under `--convention contour` it is read within the polygons instead: at about 200,000 points of a small
structure, and at points at most 1 mm apart in each plane of a large one.

A structure that is scored on only some of its slices has the dose figures of its whole contour. Clean-up steps and
ignored voxels do change them.

If any part of a contour lies outside the dose grid, or where the dose is NaN, its figures are empty and a warning says
so. `clinical.outside_dose = "zero"` counts that part as 0 Gy, unless it is the whole contour.

`dvh.csv` holds both cumulative histograms in up to 250 round steps: `dose_gy`, `reference_percent`,
`prediction_percent`, `reference_ml` and `prediction_ml`. `constraints.csv` has each constraint's two values and
results: `met`, `broken` or `unknown`.
"""

from math import floor, log10, nan
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec.structs import replace

from segscore.base.findings import Finding
from segscore.base.lazy import Remembering, lazy
from segscore.base.types import Floats, Ints, Row
from segscore.kernels.keys import indices_of
from segscore.kernels.sample import count_from_levels, sample_runs
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Volume
from segscore.masks.sizes import run_sizes
from segscore.measures.pair import Pair, Scene
from segscore.protocol.dose_terms import DOSE_ROUNDING, Statistic, gray_per

if TYPE_CHECKING:
    from segscore.masks.prisms import Prisms

# A voxel centre on the dose grid's very edge is inside it, whatever the headers' rounding.
EDGE_SLACK_VOXELS = 1e-3
NO_STEP_VOXELS = 1e-12  # what arithmetic leaves of a zero
MOST_DVH_STEPS = 250
RUNS_AT_ONCE = 4096
IMPLAUSIBLE_MEAN_GY = 500


class Dvh:
    """The exact histogram of one contour: the dose at the centre of each of its voxels."""

    def __init__(self, doses_gy: Floats, voxel_ml: float, coverage: float, sizes: Floats | None = None) -> None:
        self.doses_gy = doses_gy  # in no order; none if the contour is empty or its dose is not known throughout
        self.voxel_ml = voxel_ml
        self.coverage = coverage  # the share of the contour at which the dose is known
        self._sizes = sizes  # of each voxel, in units of `voxel_ml`; None where all are 1
        self._size = len(doses_gy) if sizes is None else float(sizes.sum())
        self.mean_gy = self.max_gy = nan
        if len(doses_gy):
            self.mean_gy, self.max_gy = float(np.average(doses_gy, weights=sizes)), float(doses_gy.max())

    def value(self, statistic: Statistic, prescription_gy: float | None) -> float:
        if not len(self.doses_gy):
            return nan
        if statistic.is_volume:
            level_gy = statistic.level * gray_per(statistic.level_unit, prescription_gy, statistic.title)
            if statistic.kind == "v":
                counted = self.doses_gy >= level_gy * (1 - DOSE_ROUNDING)
            else:
                counted = self.doses_gy <= level_gy * (1 + DOSE_ROUNDING)
            size = np.count_nonzero(counted) if self._sizes is None else self._sizes[counted].sum()
            return float(self.volume_of(np.asarray(size), statistic.unit))
        return self._dose_gy(statistic) / gray_per(statistic.unit, prescription_gy, statistic.title)

    def _dose_gy(self, statistic: Statistic) -> float:
        if statistic.kind == "mean":
            return self.mean_gy
        if statistic.kind in ("max", "min"):
            return self.max_gy if statistic.kind == "max" else float(self.doses_gy.min())
        size = statistic.level * (1 / self.voxel_ml if statistic.level_unit == "cc" else self._size / 100)
        if not size <= self._size * (1 + DOSE_ROUNDING):
            return nan
        return self._least_of_hottest(size if statistic.kind == "d" else max(self._size - size, 0))

    def _least_of_hottest(self, size: float) -> float:
        doses = self.doses_gy
        # Each voxel's dose stands at the middle of its share of the volume.
        if self._sizes is not None:
            rising = np.lexsort((self._sizes, doses))
            middles = np.cumsum(self._sizes[rising]) - self._sizes[rising] / 2
            return float(np.interp(self._size - size, middles, doses[rising]))
        below, share = divmod(max(len(doses) - size - 0.5, 0), 1)
        above = min(int(below) + 1, len(doses) - 1)
        doses.partition(above)
        low = doses[: int(below) + 1].max()
        return float(low + (doses[above] - low) * share)

    def sizes_from_levels(self, step_gy: float, level_count: int) -> Floats | Ints:
        """How much gets at least 0 Gy, `step_gy`, twice that, and so on."""
        if self._sizes is None:
            return count_from_levels(self.doses_gy, step_gy, level_count)
        bins = (self.doses_gy / step_gy + 1).clip(0, level_count).astype(np.int64)
        return np.cumsum(np.bincount(bins, self._sizes, level_count + 1)[:0:-1])[::-1]

    def volume_of(self, sizes: Floats | Ints, unit: str) -> Floats:
        """In cc or %."""
        if not len(self.doses_gy):
            return np.asarray(sizes * nan, float)
        return np.asarray(sizes * self.voxel_ml if unit == "cc" else 100 * sizes / self._size, float)


def dvh_of(mask: Mask, grid: Grid, dose: Volume | None, zero_outside: bool = False) -> Dvh:
    voxel_ml = grid.voxel_volume if grid.ndim == 3 else nan
    if dose is None or not mask:
        return Dvh(np.empty(0), voxel_ml, nan)
    sample = _sampled_by_voxel if grid.uneven or dose.grid.uneven else _sampled_by_run
    doses, sizes, coverage = sample(mask, grid, dose)
    # A dose that misses the contour altogether is more likely the wrong file than a true zero.
    if coverage < 1 and not (coverage and zero_outside):
        return Dvh(np.empty(0), voxel_ml, coverage)
    return Dvh(doses, voxel_ml, coverage, sizes)


def _dvhs_of(pair: Pair, dose: Volume | None, zero_outside: bool) -> list[Dvh]:
    if not (pair.prisms and dose):
        return [dvh_of(mask, pair.grid, dose, zero_outside) for mask in (pair.reference, pair.prediction)]
    return [_dvh_of_prisms(prisms, dose, zero_outside) for prisms in pair.prisms]


def _dvh_of_prisms(prisms: "Prisms", dose: Volume, zero_outside: bool) -> Dvh:
    from segscore.measures.prism_voxels import fine_voxels

    if not prisms:
        return Dvh(np.empty(0), nan, nan)
    sampled = dvh_of(*fine_voxels(prisms), dose, zero_outside)
    # The samples share out the prisms' exact volume.
    return Dvh(sampled.doses_gy, prisms.volume_mm3 / 1000 / (len(sampled.doses_gy) or 1), sampled.coverage)


def _sampled_by_run(mask: Mask, grid: Grid, dose: Volume) -> tuple[Floats, Floats | None, float]:
    """Each voxel's dose, 0 where it is not known; their sizes, unless all are 1; and the share that is known."""
    starts = dose.grid.to_indices(grid.to_world(indices_of(mask.runs[:, 0])))
    ends = dose.grid.to_indices(grid.to_world(np.array([[0, 0, 0], [0, 0, 1]])))
    step = np.where(np.abs(ends[1] - ends[0]) > NO_STEP_VOXELS, ends[1] - ends[0], 0)
    doses = np.zeros(mask.count)
    lengths = mask.runs[:, 1] - mask.runs[:, 0]
    known = sample_runs(dose.values, starts, lengths, step, EDGE_SLACK_VOXELS, doses)
    doses[known:] = 0
    return doses, None, known / mask.count


def _sampled_by_voxel(mask: Mask, grid: Grid, dose: Volume) -> tuple[Floats, Floats | None, float]:
    """Where either has uneven slices, a run does not cross the dose in equal steps."""
    doses, sizes = np.zeros(mask.count), np.empty(mask.count)
    done, known_size, unknown_size = 0, 0.0, 0.0
    for first in range(0, len(mask.runs), RUNS_AT_ONCE):
        keys = Mask(mask.runs[first : first + RUNS_AT_ONCE]).keys()
        at = dose.grid.to_indices(grid.to_world(indices_of(keys)))
        own_sizes = run_sizes(np.column_stack([keys, keys + 1]), grid)
        # The kernel leaves out what is not known, so it is given voxels of one size at a time.
        for size in np.unique(own_sizes).tolist():
            starts = at[own_sizes == size]
            part = slice(done, done + len(starts))
            lengths = np.ones(len(starts), np.int64)
            known = sample_runs(dose.values, starts, lengths, np.zeros(3), EDGE_SLACK_VOXELS, doses[part])
            doses[done + known : part.stop] = 0
            sizes[part], done = size, part.stop
            known_size += size * known
            unknown_size += size * (len(starts) - known)
    return doses, sizes if grid.is_uneven else None, known_size / (known_size + unknown_size)


class Both(NamedTuple):
    reference: float
    prediction: float


class PairDose(Remembering):
    """Both contours' histograms, and all that is read off them."""

    def __init__(self, pair: Pair) -> None:
        # The pair itself is not kept: the cycle would hold its doses until the garbage collector ran.
        self._scene, self._match, self._settings = pair.scene, pair.match, pair.protocol.clinical
        dose, zero_outside = pair.scene.derived(_dose_as_floats), self._settings.outside_dose == "zero"
        self._dvhs = dict(zip(Both._fields, _dvhs_of(pair.uncut(), dose, zero_outside), strict=True))
        pair.findings += [
            _uncovered(dvh, side, pair.match.name) for side, dvh in self._dvhs.items() if dvh.coverage < 1
        ]
        if any(dvh.mean_gy > IMPLAUSIBLE_MEAN_GY for dvh in self._dvhs.values()):
            message = f"A contour's mean dose is over {IMPLAUSIBLE_MEAN_GY} Gy. If the dose is in cGy, save it in Gy."
            pair.findings.append(Finding("dose-unit", "warning", message))

    @property
    def coverage(self) -> float:
        return float(np.fmin.reduce([dvh.coverage for dvh in self._dvhs.values()]))

    @property
    def highest_gy(self) -> float:
        """Of the whole dose grid."""
        return self._scene.derived(_highest_dose)

    def values(self, statistic: Statistic) -> Both:
        return self.derived(PairDose._values, statistic)

    def _values(self, statistic: Statistic) -> Both:
        return Both(*(dvh.value(statistic, self._settings.prescription_gy) for dvh in self._dvhs.values()))

    def dvh_rows(self) -> list[Row]:
        """Both cumulative histograms, in round steps that all structures of a case share."""
        highest = [dvh.max_gy for dvh in self._dvhs.values() if len(dvh.doses_gy)]
        if not highest:
            return []
        least_step = max(self.highest_gy, DOSE_ROUNDING) / MOST_DVH_STEPS
        power = floor(log10(least_step))
        step = min(digit * 10.0**power for digit in (1, 2, 5, 10) if digit * 10.0**power >= least_step)
        levels = np.round(step * np.arange(int(max(*highest, 0) * (1 + DOSE_ROUNDING) / step) + 2), -power)
        columns = {"dose_gy": levels.tolist()}
        for side, dvh in self._dvhs.items():
            sizes = dvh.sizes_from_levels(step * (1 - DOSE_ROUNDING), len(levels))
            columns[f"{side}_percent"] = dvh.volume_of(sizes, "%").tolist()
            columns[f"{side}_ml"] = dvh.volume_of(sizes, "cc").tolist()
        return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]

    @lazy
    def constraint_rows(self) -> list[Row]:
        """Each stated constraint under both contours. It has changed unless the prediction answers as the reference."""
        rows = []
        for constraint in self._settings.constraints_on(self._match.name, self._match.label):
            row: Row = {"constraint": constraint.text, "unit": constraint.statistic.unit}
            for side, value in self.values(constraint.statistic)._asdict().items():
                result = "unknown" if value != value else "met" if constraint.is_met(value) else "broken"
                row[f"{side}_value"], row[f"{side}_result"] = value, result
            before, after = row["reference_result"], row["prediction_result"]
            row["changed"] = None if before == "unknown" else int(before != after)
            rows.append(row)
        return rows


def _dose_as_floats(scene: Scene) -> Volume | None:
    """In one of the two types that the kernel is compiled for."""
    if scene.dose is None:
        return None
    kind = np.float32 if np.can_cast(scene.dose.values.dtype, np.float32) else np.float64
    return replace(scene.dose, values=np.ascontiguousarray(scene.dose.values, kind))


def _highest_dose(scene: Scene) -> float:
    return float(np.fmax.reduce(scene.dose.values, axis=None)) if scene.dose else nan


def _uncovered(dvh: Dvh, side: str, structure: str) -> Finding:
    message = f"The dose covers {floor(1000 * dvh.coverage) / 10:g}% of the {side}'s {structure}"
    if len(dvh.doses_gy):
        return Finding("dose-taken-as-zero", "note", f"{message}; the rest counts as 0 Gy.")
    remedy = (
        "Export a larger dose grid, or set clinical.outside_dose=zero if the rest gets no dose."
        if dvh.coverage
        else "Check that this dose belongs to these contours."
    )
    return Finding("dose-coverage", "warning", f"{message}, so its dose figures are left empty. {remedy}")
