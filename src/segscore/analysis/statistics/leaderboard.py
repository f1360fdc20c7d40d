"""One order of the methods over several metrics and structures.

The leaderboard gives one order over the main table's metrics and the structures of the mean over structures. Its
`score` is the weighted mean of a method's ranks: of its mean ranks in the cases, or with `rank_by = "mean"` of the
ranks of its means. In either, methods that tie share their mean rank. A rank's weight is that of its metric times that
of its structure, each 1 unless `--weights` says otherwise. The better mean of the `--tie-break` metric decides between
equal scores. A metric that an imported method lacks is left out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import scipy  # which loads its slow `stats` on first use

from segscore.analysis.statistics.cube import ScoreCube, cells_of
from segscore.analysis.statistics.estimates import count_of, mean_of, resampled_means
from segscore.analysis.statistics.ranking import RANK_COLUMNS, case_losses, rank_stability, ranks_of, share_columns
from segscore.analysis.statistics.summary import mean_series
from segscore.base.sheet import Sheet
from segscore.base.types import Floats, Row
from segscore.metrics.metric import Metric
from segscore.protocol.statistics import StatisticsSettings


@dataclass(frozen=True)
class Rules:
    """How a leaderboard is drawn up."""

    metrics: Sequence[Metric]
    tie_break: Metric | None  # its mean decides between equal scores
    weights: Mapping[str, float] = field(default_factory=dict)  # by metric or structure; 1 for any other


def board_parts(cube: ScoreCube) -> list[int]:
    """The places of the structures that count: those of the mean over structures, or the only one."""
    return cube.averaged or [cube.parts.index(cube.leading_part)]


def leaderboard_sheet(cube: ScoreCube, rules: Rules) -> Sheet:
    """One row per method, the first one first. `score` is the weighted mean of its ranks."""
    columns = ("method", "score", "tie_break", *RANK_COLUMNS, *share_columns(len(cube.methods)))
    if len(cube.methods) < 2 or not rules.metrics:
        return Sheet(columns, [])
    # Along the last axis: all cases, and then each bootstrap sample.
    total, weight_sum = np.zeros((2, len(cube.methods), 1 + cube.settings.resamples))
    patient_count = 0
    for metric in rules.metrics:
        losses = case_losses(cube, metric)
        patient_count = max(patient_count, int(count_of(losses).max()))
        for place in board_parts(cube):
            ranks = _means(losses[:, place], cube.settings)
            if cube.settings.rank_by == "mean":
                ranks = scipy.stats.rankdata(ranks.round(10), axis=0)
            weight = rules.weights.get(metric.name, 1) * rules.weights.get(cube.parts[place].structure, 1)
            # A sample may draw no case that holds the structure.
            is_ranked = ~np.isnan(ranks).any(0)
            total += weight * np.where(is_ranked, ranks, 0)
            weight_sum += weight * is_ranked
    if not weight_sum[0, 0]:
        return Sheet(columns, [])
    scores = total / np.where(weight_sum > 0, weight_sum, np.nan)
    order, deciding = ranks_of(scores).astype(float), np.full(scores.shape, np.nan)
    if rules.tie_break:
        series = mean_series(cube, cube.seeds_apart().values(rules.tie_break).penalised)
        deciding = _means(series[:, cube.parts.index(cube.leading_part)], cube.settings)
        sign = -1 if rules.tie_break.better == "higher" else 1
        order += ranks_of(sign * deciding) / (len(cube.methods) + 1)
    order[np.isnan(scores)] = np.nan
    numbers = {"score": scores[:, :1], "tie_break": deciding[:, :1]}
    numbers |= rank_stability(order[:, :1], order[:, None, 1:], np.array([patient_count]), cube.settings.confidence)
    rows: list[Row] = [{"method": name} | cells for name, cells in zip(cube.methods, cells_of(numbers), strict=True)]
    return Sheet(columns, sorted(rows, key=lambda row: int(row["rank"] or 0)))


def _means(series: Floats, settings: StatisticsSettings) -> Floats:
    return np.column_stack([mean_of(series), resampled_means(series, settings)])
