"""Whether each method is worse than a baseline by less than a margin.

A margin is in its metric's own unit. It is added to each case's gain over the baseline, and the test of `--test` is
applied one-sidedly, at half of `alpha`. The p-values are corrected in the families of `--family`. `non_inferior` is
false where the data do not show it, which does not prove the method inferior. The Wilcoxon test is about the typical
case, so its table shows the median difference. For a claim about the mean, pass `--test t`.
"""

from collections.abc import Mapping
from itertools import product

from segscore.analysis.statistics.cube import ScoreCube, Values, cells_of
from segscore.analysis.statistics.hypotheses import adjusted, paired_t, wilcoxon
from segscore.analysis.statistics.paired_tests import (
    ESTIMATES,
    by_family,
    difference_estimates,
    paired_differences,
)
from segscore.base.sheet import Sheet
from segscore.base.types import Row, numbers_in
from segscore.metrics.metric import Metric

COLUMNS = (
    *("metric", "method_a", "method_b", "margin", "n", *ESTIMATES),
    *("p", "p_adjusted", "non_inferior", "test", "correction", "family"),
)


def non_inferiority_sheet(cube: ScoreCube, baseline: str | None, margins: Mapping[Metric, float]) -> Sheet:
    """One row per structure, metric and method. The tests are one-sided, at half of `alpha`."""
    columns = (*cube.part_columns, *COLUMNS)
    if baseline is None:
        return Sheet(columns, [])
    settings, base = cube.settings, cube.methods.index(baseline)
    rows: list[Row] = []
    for metric, margin in margins.items():
        values, idle = cube.contest(metric)
        gaps = paired_differences(cube, values, Values(*(side[base] for side in values)), idle & idle[base])
        tested, test = (gaps.exact, wilcoxon) if settings.test == "wilcoxon" else (gaps.penalised, paired_t)
        gains = tested if metric.better == "higher" else -tested
        p, _ = test((gains + margin).reshape(-1, gains.shape[-1]), "greater")
        numbers = difference_estimates(gaps, settings) | {"p": p}
        for (method, part), cells in zip(product(cube.methods, cube.parts), cells_of(numbers), strict=True):
            if method != baseline and cells["n"]:
                names: Row = {"metric": metric.name, "method_a": method, "method_b": baseline, "margin": margin}
                rows.append(cube.part_cells(part) | names | cells)
    for family, members in by_family(rows, settings.family).items():
        corrected = adjusted(numbers_in(members, "p"), settings.correction)
        for row, value in zip(members, corrected.tolist(), strict=True):
            row.update(p_adjusted=value, non_inferior=value < settings.alpha / 2)
            row.update(test=settings.test, correction=settings.correction, family=family)
    return Sheet(columns, rows)
