"""The order of the methods, and how well it survives resampling the patients."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segscore.analysis.statistics.cube import ScoreCube, cells_of
from segscore.analysis.statistics.estimates import BLOCK_CELLS, count_of, mean_of, resample_counts
from segscore.analysis.statistics.summary import mean_series
from segscore.base.sheet import Sheet
from segscore.base.types import Floats, Ints, Row
from segscore.metrics.metric import Metric
from segscore.protocol.statistics import StatisticsSettings

COLUMNS = ("metric", "method", "n", "score", "rank", "rank_low", "rank_high", "stability", "kendall_tau")


def ranking_sheet(cube: ScoreCube, metrics: Sequence[Metric]) -> Sheet:
    """One row per structure, metric and method. `score` is the mean of the cases' ranks, or of their scores."""
    count = len(cube.methods)
    columns = (*cube.part_columns, *COLUMNS, *(f"share_rank_{rank + 1}" for rank in range(count)))
    if count < 2 or not metrics:
        return Sheet(columns, [])
    losses = np.stack([_losses(cube, metric) for metric in metrics], axis=2)
    losses = losses.reshape(count, -1, losses.shape[-1])
    step = max(1, BLOCK_CELLS // (count * cube.settings.resamples))
    blocks = (_ranked(losses[:, first : first + step], cube.settings) for first in range(0, losses.shape[1], step))
    cells = (row for block in blocks for row in cells_of({name: numbers.T for name, numbers in block.items()}))
    rows = []
    for (part, metric, method), numbers in zip(product(cube.parts, metrics, cube.methods), cells, strict=True):
        if cube.settings.rank_by == "mean" and metric.better == "higher":
            numbers["score"] = -float(numbers["score"] or 0)
        names: Row = {"metric": metric.name, "method": method}
        if numbers["n"]:
            rows.append(cube.part_cells(part) | names | numbers)
    return Sheet(columns, rows)


def _losses(cube: ScoreCube, metric: Metric) -> Floats:
    """(method, part, patient) values of which a lower mean is better."""
    sign = -1 if metric.better == "higher" else 1
    values, idle = cube.contest(metric)
    if cube.settings.rank_by == "mean":
        series = mean_series(cube, cube.by_patient(cube.values(metric).penalised))
        rightly_absent = (count_of(series) == 0) & idle.any(-1) & ~idle.all((0, 2))
        return sign * np.where(rightly_absent[..., None], metric.perfect, series)
    exact = sign * values.exact
    ranks = 0.5 + sum((rival < exact) + (rival == exact) / 2 for rival in exact)
    unscored = np.isnan(exact).any(0)
    # On a scan where the structure is absent for every method, they tie. That tie counts towards the patient's mean
    # if the methods compete on another of the patient's scans, so that losing a file changes no weights.
    contested = cube.by_patient(np.where(unscored, np.nan, ~idle.all(0))) > 0
    return np.where(contested, cube.by_patient(np.where(unscored, np.nan, ranks)), np.nan)


@np.errstate(invalid="ignore", divide="ignore")
def _ranked(losses: Floats, settings: StatisticsSettings) -> dict[str, NDArray[Any]]:
    """(method, series) columns."""
    means = mean_of(losses)
    ranks = _ranks(means)
    resampled_means = np.concatenate(
        [_means(losses, drawn) for drawn in resample_counts(losses.shape[-1], settings)], -1
    )
    resampled = _ranks(resampled_means)
    usable = ~np.isnan(resampled_means).all(0)  # a resample may draw no case that holds the structure
    shares = np.array([((resampled == rank + 1) & usable).sum(-1) / usable.sum(-1) for rank in range(len(losses))])
    reached, tail = shares.cumsum(0), (1 - settings.confidence) / 2
    tau = _kendall_tau(ranks, resampled)
    # One case is drawn every time, which says nothing about stability.
    known = np.where(count_of(losses).max(0) > 1, 1, np.nan)
    return {
        "n": count_of(losses),
        "score": means,
        "rank": ranks,
        "rank_low": known * (1 + (reached <= tail).sum(0)),
        "rank_high": known * (1 + (reached < 1 - tail).sum(0)),
        "stability": known * np.take_along_axis(shares, ranks[None] - 1, 0)[0],
        "kendall_tau": known * np.broadcast_to(tau, ranks.shape),
        **{f"share_rank_{rank + 1}": known * share for rank, share in enumerate(shares)},
    }


def _kendall_tau(ranks: Ints, resampled: Ints) -> Floats:
    """Kendall's tau-b between the ranking and that of a resample, averaged over the resamples."""
    agreeing = sum(
        (np.sign(ranks - rival)[..., None] * np.sign(resampled - resampled_rival)).sum(0)
        for rival, resampled_rival in zip(ranks, resampled, strict=True)
    )
    untied = [sum((side != rival).sum(0) for rival in side) for side in (ranks[..., None], resampled)]
    return mean_of(agreeing / np.sqrt(untied[0] * untied[1]))


def _means(losses: Floats, drawn: Floats) -> Floats:
    flat = losses.reshape(-1, losses.shape[-1])
    finite = np.isfinite(flat)
    means = np.where(finite, flat, 0) @ drawn / (len(drawn) if finite.all() else finite @ drawn)
    for infinity in (-np.inf, np.inf):
        if (flat == infinity).any():
            means[(flat == infinity) @ drawn > 0] = infinity
    return means.reshape(*losses.shape[:-1], -1)


def _ranks(means: Floats) -> Ints:
    """Along the first axis. Means that differ only by rounding share the better rank."""
    means = means.round(10)
    return np.asarray(1 + sum(rival < means for rival in means))
