"""The order of the methods, and how well it survives resampling the patients.

By default the methods are ranked in each case, with ties sharing the mean rank, and then by the mean of those ranks
(`score`). This needs no penalty and no outlier decides it, so the first method need not have the best mean.
`statistics.rank_by = "mean"` ranks by the summary's mean. Equal scores share the better rank.

The ranking is repeated in every bootstrap sample. `rank_low` and `rank_high` enclose 95% of those ranks. `stability` is
the share that equal `rank`, and `share_rank_1` and so on give the whole distribution. `kendall_tau` is the mean
agreement of a sample's order with the full one.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segscore.analysis.statistics.cube import ScoreCube, cells_of
from segscore.analysis.statistics.estimates import BLOCK_CELLS, count_of, mean_of, resampled_means
from segscore.analysis.statistics.hypotheses import adjusted, friedman
from segscore.analysis.statistics.paired_tests import by_family
from segscore.analysis.statistics.summary import mean_series
from segscore.base.sheet import Sheet
from segscore.base.types import Bools, Floats, Ints, Row, numbers_in
from segscore.metrics.metric import Metric
from segscore.protocol.statistics import StatisticsSettings

RANK_COLUMNS = ("rank", "rank_low", "rank_high", "stability", "kendall_tau")
FRIEDMAN_COLUMNS = ("metric", "methods", "n", "chi_square", "kendall_w", "p", "p_adjusted", "correction", "family")


def share_columns(count: int) -> list[str]:
    return [f"share_rank_{rank + 1}" for rank in range(count)]


def ranking_sheet(cube: ScoreCube, metrics: Sequence[Metric]) -> Sheet:
    """One row per structure, metric and method. `score` is the mean of the cases' ranks, or of their scores."""
    count = len(cube.methods)
    columns = (*cube.part_columns, "metric", "method", "n", "score", *RANK_COLUMNS, *share_columns(count))
    if count < 2 or not metrics:
        return Sheet(columns, [])
    losses = np.stack([case_losses(cube, metric) for metric in metrics], axis=2)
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


def friedman_sheet(cube: ScoreCube, metrics: Sequence[Metric]) -> Sheet:
    """One row per structure and metric in which three or more methods compete: whether any of them differ."""
    by_part: dict[object, list[Row]] = {part: [] for part in cube.parts}
    for metric in metrics:
        values, idle = cube.contest(metric)
        losses = -values.exact if metric.better == "higher" else values.exact
        losses = cube.by_patient(np.where(_is_unscored(losses), np.nan, losses))
        contested = cube.by_patient(_is_contested(values.exact, idle)) > 0
        ranks = _mid_ranks(np.where(contested, losses, np.nan))
        numbers: dict[str, NDArray[Any]] = {"methods": count_of(ranks, axis=0).max(-1), "n": count_of(ranks).max(0)}
        numbers["chi_square"], numbers["p"], numbers["kendall_w"] = friedman(ranks)
        for part, cells in zip(cube.parts, cells_of(numbers), strict=True):
            if int(cells["methods"] or 0) > 2 and int(cells["n"] or 0) > 1:
                by_part[part].append(cube.part_cells(part) | {"metric": metric.name} | cells)
    rows = [row for own in by_part.values() for row in own]
    for family, members in by_family(rows, cube.settings.family).items():
        for row, p in zip(members, adjusted(numbers_in(members, "p"), cube.settings.correction).tolist(), strict=True):
            row.update(p_adjusted=p, correction=cube.settings.correction, family=family)
    return Sheet((*cube.part_columns, *FRIEDMAN_COLUMNS), rows)


def case_losses(cube: ScoreCube, metric: Metric) -> Floats:
    """(method, part, patient) values of which a lower mean is better."""
    sign = -1 if metric.better == "higher" else 1
    values, idle = cube.contest(metric)
    if cube.settings.rank_by == "mean":
        series = mean_series(cube, cube.seeds_apart().values(metric).penalised)
        rightly_absent = (count_of(series) == 0) & idle.any(-1) & ~idle.all((0, 2))
        return sign * np.where(rightly_absent[..., None], metric.perfect, series)
    ranks = np.where(_is_unscored(values.exact), np.nan, _mid_ranks(sign * values.exact))
    # On a scan where the structure is absent for every method, they tie. That tie counts towards the patient's mean
    # if the methods compete on another of the patient's scans, so that losing a file changes no weights.
    contested = cube.by_patient(_is_contested(values.exact, idle)) > 0
    return np.where(contested, cube.by_patient(ranks), np.nan)


def _is_unscored(losses: Floats) -> Bools:
    """(part, case): where a method lacks a score that it has in other cases. One with none takes no part."""
    is_missing = np.isnan(losses)
    return np.asarray((is_missing & ~is_missing.all(-1, keepdims=True)).any(0))


def _is_contested(losses: Floats, idle: Bools) -> Floats:
    """(part, case): 1 or 0, and NaN where it is unscored."""
    return np.where(_is_unscored(losses), np.nan, ~(idle | np.isnan(losses)).all(0))


def _mid_ranks(losses: Floats) -> Floats:
    """Along the first axis. Losses that differ only by rounding share the mean of their ranks."""
    losses = losses.round(12)
    return np.where(np.isnan(losses), np.nan, 0.5 + sum((rival < losses) + (rival == losses) / 2 for rival in losses))


def _ranked(losses: Floats, settings: StatisticsSettings) -> dict[str, NDArray[Any]]:
    """(method, series) columns."""
    means, counts = mean_of(losses), count_of(losses)
    stability = rank_stability(means, resampled_means(losses, settings), counts.max(0), settings.confidence)
    return {"n": counts, "score": means} | stability


@np.errstate(invalid="ignore", divide="ignore")
def rank_stability(scores: Floats, resampled: Floats, counts: Ints, confidence: float) -> dict[str, NDArray[Any]]:
    """From (method, series) scores of which the lowest is best, and those of each resample of that many patients."""
    ranks, resampled_ranks = ranks_of(scores), ranks_of(resampled)
    usable = ~np.isnan(resampled).all(0)  # a resample may draw no case that holds the structure
    tallies = [np.count_nonzero((resampled_ranks == rank + 1) & usable, axis=-1) for rank in range(len(scores))]
    shares = np.array(tallies) / usable.sum(-1)
    reached, tail = shares.cumsum(0), (1 - confidence) / 2
    # One case is drawn every time, which says nothing about stability.
    known = np.where(counts > 1, 1, np.nan)
    return {
        "rank": ranks,
        "rank_low": known * (1 + (reached <= tail).sum(0)),
        "rank_high": known * (1 + (reached < 1 - tail).sum(0)),
        "stability": known * np.take_along_axis(shares, ranks[None] - 1, 0)[0],
        "kendall_tau": known * np.broadcast_to(_kendall_tau(scores.round(10), resampled.round(10)), ranks.shape),
        **dict(zip(share_columns(len(scores)), known * shares, strict=True)),
    }


def _kendall_tau(scores: Floats, resampled: Floats) -> Floats:
    """Kendall's tau-b between the scores and those of a resample, averaged over the resamples."""
    agreeing, untied_before, untied_after = np.zeros((3, *resampled.shape[1:]))
    for place in range(1, len(scores)):
        before, after = (_order(side[:place], side[place]) for side in (scores[..., None], resampled))
        agreeing += (before * after).sum(0, dtype=np.int32)
        untied_before += np.count_nonzero(before, axis=0)
        untied_after += np.count_nonzero(after, axis=0)
    return mean_of(agreeing / np.sqrt(untied_before * untied_after))


def _order(first: Floats, second: Floats) -> NDArray[np.int8]:
    """The sign of their difference, which is 0 for two failures and where either has no score."""
    return (first > second).view(np.int8) - (first < second).view(np.int8)


def ranks_of(scores: Floats) -> Ints:
    """Along the first axis. Scores that differ only by rounding share the better rank."""
    scores = scores.round(10)
    ranks = np.ones(scores.shape, np.int16)
    for rival in scores:
        ranks += rival < scores
    return ranks.astype(np.int64)
