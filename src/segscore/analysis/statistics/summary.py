"""The rows of `summary.csv`: one per method, structure and metric.

- `n`: the number of values, which are cases, or patients where those are known.
- `ok`, `missed`, `spurious`, `absent`, `unpaired`, `not-drawn`, `bad-reference`, `error`: the cases with each status.
- `mean`, `sd`, `mean_low`, `mean_high`: with penalties. The SD has n − 1 degrees of freedom.
- `mean_ok`: the mean over the `ok` cases alone.
- `median`, `q1`, `q3`, `median_low`, `median_high`: linearly interpolated, with infinity as it is.
- `limit`, `within_limit`, `within_limit_low`, `within_limit_high`: the share of cases strictly better than the limit,
  by default an HD95 of 2. A failure never is. A signed metric counts by its absolute value.
- `pooled_dice`: the Dice of all cases' volumes together. Large structures dominate it, and it can rise when a huge
  false prediction becomes a miss, so it is never ranked.
- `penalty`, `unit`: what stands for infinity in the mean, and the metric's unit.

If the references hold two or more structures, each ranked metric has a row for the `mean over structures`. Its `mean`
is the mean of those structures' means. Its SD, median, tests and ranks are those of each case's own mean over
structures, penalties included, and a case counts under its worst status. A structure that no reference holds stays out
of this row, because deleting the file that predicts it would raise the score. With `empty.absent = "perfect"` it
counts, if `labels` lists it.
"""

from itertools import product
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segscore.analysis.statistics.cube import OVERALL, ScoreCube, cells_of, takes_penalty
from segscore.analysis.statistics.estimates import (
    count_of,
    mean_interval,
    mean_of,
    median_interval,
    quantiles_of,
    sd_of,
    share_interval,
)
from segscore.base.sheet import Sheet
from segscore.base.types import Floats, Row
from segscore.masks.grid import HEADER_ROUNDING
from segscore.metrics.metric import Metric
from segscore.metrics.registry import METRICS
from segscore.protocol.tasks import VOLUMES
from segscore.runs.result import Result
from segscore.runs.scores import FAILED, STATUSES

POOLED_COLUMNS = {name: f"pooled_{name}" for name, metric in METRICS.items() if metric.pooled}
STATISTICS = (
    *("n", *STATUSES, "mean", "sd", "mean_ok", "median", "q1", "q3"),
    *("mean_low", "mean_high", "median_low", "median_high"),
    *("limit", "within_limit", "within_limit_low", "within_limit_high"),
    *(*POOLED_COLUMNS.values(), "penalty", "unit"),
)


def summarise(run: Result) -> Sheet:
    """The rows of `summary.csv`."""
    return summary_sheet(ScoreCube(run))


def summary_sheet(cube: ScoreCube) -> Sheet:
    """With repeated scans, each patient's mean is one value, and `n` counts patients."""
    counts = {status: cube.is_any(status, overall=True).sum(-1) for status in STATUSES}
    described = [_described(cube, metric) for metric in cube.metrics]
    # One bootstrap serves every metric.
    lows, highs = mean_interval(np.stack([series for _, series in described]), cube.settings)
    by_metric = []
    for metric, (numbers, _), low, high in zip(cube.metrics, described, lows, highs, strict=True):
        least, most = _possible_range(cube, metric)
        numbers |= {"mean_low": np.maximum(low, least), "mean_high": np.minimum(high, most)}
        fixed: Row = {"metric": metric.name, "penalty": _penalty(cube, metric), "unit": cube.scores.unit(metric)}
        fixed["limit"] = cube.limit_for(metric)
        by_metric.append([fixed | cells for cells in cells_of(counts | numbers)])

    columns = ("method", *cube.part_columns, "metric", *STATISTICS)
    rows = [
        dict.fromkeys(columns, np.nan) | {"method": method} | cube.part_cells(part) | cells[index]
        for index, (method, part) in enumerate(product(cube.methods, cube.parts))
        for metric, cells in zip(cube.metrics, by_metric, strict=True)
        if (metric.better or part.structure != OVERALL) and any(cells[index][status] for status in STATUSES)
    ]
    return Sheet(columns, rows)


def _described(cube: ScoreCube, metric: Metric) -> tuple[dict[str, NDArray[Any]], Floats]:
    """The (method, part) statistics but for the mean's interval, and the series to draw that from."""
    values, confidence = cube.values(metric), cube.settings.confidence
    excluding = cube.run.protocol.empty.failed == "exclude"
    penalised = cube.by_patient(values.penalised)
    exact = penalised if excluding else cube.by_patient(values.exact)
    numbers: dict[str, NDArray[Any]] = {"n": count_of(penalised), "sd": sd_of(penalised)}
    seeds = cube.seeds_apart()
    of_seeds = seeds.values(metric) if cube.has_seeds else values
    found = np.where(seeds.is_any("ok", overall=True), of_seeds.exact, np.nan)
    numbers["mean"], numbers["mean_ok"] = (cube.over_seeds(means_of(cube, own)) for own in (of_seeds.penalised, found))
    numbers["q1"], numbers["median"], numbers["q3"] = quantiles_of(exact, 0.25, 0.5, 0.75)
    numbers["median_low"], numbers["median_high"] = median_interval(exact, confidence)
    if (limit := cube.limit_for(metric)) is not None:
        within = cube.by_patient(_within(cube, metric, values.exact, limit))
        share = numbers["within_limit"] = mean_of(within)
        numbers["within_limit_low"], numbers["within_limit_high"] = share_interval(share, count_of(within), confidence)
    if metric.pooled:
        numbers[POOLED_COLUMNS[metric.name]] = _pooled(cube, metric)
    return numbers, mean_series(cube, of_seeds.penalised)


def means_of(cube: ScoreCube, values: Floats) -> Floats:
    """The mean over patients, along the last axis. That of the overall part is the mean of the structures' means."""
    means = mean_of(cube.by_patient(values))
    if cube.averaged:
        means[:, -1] = mean_of(means[:, cube.averaged])
    return means


def mean_series(cube: ScoreCube, of_seeds: Floats) -> Floats:
    """Patients' values from which to resample each mean of the summary, from the cases' values under each seed."""
    series = cube.by_patient(of_seeds)
    if cube.averaged:
        series = np.concatenate([series[:, :-1], _influences(series[:, cube.averaged], axis=1)[:, None]], axis=1)
    if not cube.has_seeds:
        return series
    return np.stack([_influences(series[is_own], axis=0) for is_own in cube.seeds_by_method])


@np.errstate(invalid="ignore", divide="ignore")
def _influences(series: Floats, axis: int) -> Floats:
    """One series whose mean is the mean of the means of those along this axis.

    Where some lack a patient, that is not the mean of the patients' means. So a patient's value is their influence on
    it, which also gives it the right standard error.
    """
    means, counts = mean_of(series)[..., None], count_of(series)[..., None]
    scored = count_of(series, axis) > 0
    pull = np.nansum((series - means) / counts, axis) * scored.sum(-1, keepdims=True) / count_of(means, axis)
    return np.where(np.isfinite(pull) & scored, mean_of(means, axis) + pull, mean_of(series, axis))


def _within(cube: ScoreCube, metric: Metric, exact: Floats, limit: float) -> Floats:
    """1 where a score is better than the limit by more than rounding. A signed one counts by its size."""
    margin = abs(limit) * (HEADER_ROUNDING - 1)
    met = exact > limit + margin if metric.better == "higher" else np.abs(exact) < limit - margin
    failed = cube.is_any(*FAILED, overall=True)
    return np.where(failed, 0, np.where(np.isnan(exact), np.nan, met))


@np.errstate(invalid="ignore")
def _pooled(cube: ScoreCube, metric: Metric) -> Floats:
    """The value of all cases' volumes taken together. A prediction that could not be read counts as empty."""
    seeds = cube.seeds_apart()
    predicted = np.where(seeds.is_any("error"), 0, seeds.column("prediction_volume_ml"))
    sizes = np.where(seeds.is_any("ok", *FAILED), np.nan_to_num(cube.reference_volumes()) + predicted, 0)
    pooled = cube.over_seeds(np.nansum(seeds.column(metric.name) * sizes, -1) / sizes.sum(-1))
    return np.column_stack([pooled, mean_of(pooled[:, cube.averaged])]) if cube.averaged else pooled


def _possible_range(cube: ScoreCube, metric: Metric) -> tuple[float, float]:
    if metric.of_user:
        return _declared_range(cube, metric)
    if takes_penalty(metric) and cube.run.protocol.empty.failed != "exclude":
        return 0, float(np.nanmax(cube.values(metric).penalised, initial=cube.penalties().max()))
    if metric.better and metric.failure is not None:
        return min(metric.perfect, metric.failure), max(metric.perfect, metric.failure)
    is_never_negative = metric.better or takes_penalty(metric) or metric.name in VOLUMES
    return (0, inf) if is_never_negative else (-inf, inf)


def _declared_range(cube: ScoreCube, metric: Metric) -> tuple[float, float]:
    """Nothing holds a user's function to its `perfect`, so an end counts only if no value of the run passes it."""
    if not metric.better or metric.failure is None:
        return -inf, inf
    least, most = sorted((metric.perfect, metric.failure))
    if takes_penalty(metric) and cube.run.protocol.empty.failed != "exclude":
        most = float(cube.penalties().max())
    values = cube.values(metric).penalised
    return -inf if (values < least).any() else least, inf if (values > most).any() else most


def _penalty(cube: ScoreCube, metric: Metric) -> str:
    """What stands for an infinite score in the mean."""
    if cube.run.protocol.empty.failed == "exclude":
        return "excluded" if metric.failure in (inf, -inf) else ""
    return penalty_text(cube) if takes_penalty(metric) else ""


def penalty_text(cube: ScoreCube, *others: ScoreCube) -> str:
    if penalty := cube.run.protocol.empty.penalty:
        return f"{penalty:g} {cube.scores.length_unit}"
    diagonals = np.concatenate([own.penalties().ravel() for own in (cube, *others)])
    ends = dict.fromkeys(f"{end(diagonals):.0f}" for end in (np.min, np.max))
    return f"image diagonal ({' to '.join(ends)} {cube.scores.length_unit})"
