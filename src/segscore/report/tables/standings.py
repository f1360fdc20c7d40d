"""Which values a table sets apart."""

from collections.abc import Mapping
from math import inf
from typing import NamedTuple

from segscore.analysis.statistics.comparison import Comparison
from segscore.base.types import Cell, Row, number_of
from segscore.metrics.metric import Metric


class Standings(NamedTuple):
    best: tuple[Cell, ...] = ()  # none if all tie
    second: tuple[Cell, ...] = ()  # none if no method is left behind them
    differing: tuple[Cell, ...] = ()  # significantly: from the baseline, or else from the best


def standings(comparison: Comparison, metric: Metric, rows: Mapping[Cell, Row], centre: str) -> Standings:
    """From each method's row of the summary for one structure, by the `mean` or `median` that the table shows."""
    if not (rows and comparison.is_contest([metric])):
        return Standings()
    sign = -1 if metric.better == "higher" else 1
    losses = {method: sign * number_of(row[centre]) for method, row in rows.items() if row["ok"]}
    levels = sorted({loss for loss in losses.values() if loss < inf})
    # Of equal medians, the better mean comes first.
    by_mean = sorted(losses, key=lambda method: sign * number_of(rows[method]["mean"]))
    best = tuple(method for method in by_mean if losses[method] in levels[:1])
    second = tuple(method for method in by_mean if losses[method] in levels[1:2])
    rivals = best[:1] if comparison.baseline is None else (comparison.baseline,)
    any_row = next(iter(rows.values()))
    place = any_row["structure"], any_row.get("region")
    significant = comparison.significant(metric)
    differing = tuple(
        method for method in rows for rival in rivals if (*place, frozenset((method, rival))) in significant
    )
    entrants = sum(bool(row["n"]) for row in rows.values())
    if len(best) >= entrants:
        return Standings(differing=differing if comparison.baseline is not None else ())
    return Standings(best, second if len(best) + len(second) < entrants else (), differing)
