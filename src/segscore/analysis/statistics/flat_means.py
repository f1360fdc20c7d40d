"""The summary's means alone, without its intervals, for a logger."""

from collections.abc import Sequence

import numpy as np

from segscore.analysis.statistics.cube import ScoreCube
from segscore.analysis.statistics.estimates import mean_of
from segscore.metrics.metric import Metric
from segscore.runs.result import Result

MEAN = "mean"  # stands in a key where a structure's name does


def flat_means(run: Result, metrics: Sequence[Metric]) -> dict[tuple[str, str], float]:
    """By metric and structure, for a run of one method. `MEAN` is over the structures that a reference holds."""
    cube = ScoreCube(run)
    held = np.flatnonzero(cube.is_any("ok", "missed")[0].any(1))
    means: dict[tuple[str, str], float] = {}
    for metric in metrics:
        by_part = mean_of(cube.by_patient(cube.values(metric).penalised))[0]
        means |= {
            (metric.name, part.structure): float(by_part[index]) for index, part in enumerate(cube.measured_parts)
        }
        means[metric.name, MEAN] = float(mean_of(by_part[cube.averaged or held]))
    return means
