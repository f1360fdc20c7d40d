"""What the raters' agreement implies: its range, where a model lies in it, and a tolerance per structure.

A structure's tolerance is the 95th percentile of all distances between two raters' surfaces, over both directions and
all pairs and cases, rounded up to 0.01. Large surfaces weigh more, and a structure that only one of two raters drew
adds nothing.

The raters' range runs from the 5th to the 95th percentile of the scores of all their pairs in all cases. A model is
scored against each single rater, because a consensus is easier to agree with than a person. `share_within` is the share
of its scores that are no worse than the range. `difference` and `p` compare, case by case, its mean over raters with
the raters' mean over pairs. That p is not corrected. The `verdict` is about the model's median:

- `worse`: it lies beyond the bad end of the range, or is a failure where the raters' median is none.
- `within, but worse case by case`: it does not, but the paired test finds the model worse.
- `within`: it lies in the range. With few cases, this is weak evidence.
- `better`: it lies beyond the good end.
- `too few cases`: the raters have fewer than three scores.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segscore.analysis.raters.scoring import STEPS_PER_UNIT, Panel, RatedCase
from segscore.analysis.statistics.cube import ScoreCube, Values, cells_of
from segscore.analysis.statistics.estimates import count_of, mean_of, quantiles_of
from segscore.analysis.statistics.paired_tests import TOO_FEW, paired_statistics
from segscore.base.names import name_key
from segscore.base.sheet import Sheet
from segscore.base.types import Floats, Row
from segscore.metrics.metric import Metric
from segscore.runs.result import Result

RANGE = (0.05, 0.95)
MIN_RATER_SCORES = 3  # fewer make no range
WORSE, WORSE_BY_CASE, WITHIN, BETTER = "worse", "within, but worse case by case", "within", "better"
RANGE_COLUMNS = (
    *("structure", "metric", "model", "n", "raters_median", "raters_low", "raters_high", "model_median"),
    *("share_within", "difference", "difference_low", "difference_high", "p", "verdict", "unit"),
)


def without_missing_raters(panel: Panel, pairs: Result, cases: Mapping[str, RatedCase]) -> Result:
    """A rater's missing file is no disagreement. The methods of `pairs` are positions in `Panel.pairs`."""
    names = panel.pairs

    def counts(row: Row) -> bool:
        first, second = names[int(str(row["method"]))]
        if first in cases[str(row["case"])].unusable:
            return False
        return second not in panel.raters or row["status"] != "error"

    return replace(pairs, results=pairs.results.with_rows(filter(counts, pairs.results.rows)))


def pairs_sheet(panel: Panel, pairs: Result) -> Sheet:
    names = [dict(zip(("rater_a", "rater_b"), pair, strict=True)) for pair in panel.pairs]
    columns = [column for column in pairs.results.columns if column != "method"]
    rows = [names[int(str(row["method"]))] | {column: row[column] for column in columns} for row in pairs.results.rows]
    return Sheet(("rater_a", "rater_b", *columns), rows)


def range_sheet(panel: Panel, pairs: Result) -> Sheet:
    """One row per structure, ranked metric and model. A model meets single raters, just as the raters do."""
    cube = ScoreCube(pairs)
    metrics = [metric for metric in cube.metrics if metric.better]
    seconds = np.array([panel.pairs[int(method)][1] for method in cube.methods])
    columns = {
        (metric.name, model): list(cells_of(numbers))
        for metric in metrics
        for model, numbers in _against_range(cube, metric, seconds, panel)
    }
    rows = []
    for (place, part), metric, model in product(enumerate(cube.measured_parts), metrics, panel.models or [""]):
        names: Row = {
            "structure": part.structure,
            "metric": metric.name,
            "model": model,
            "unit": cube.scores.unit(metric),
        }
        if (cells := columns[metric.name, model][place])["n"]:
            rows.append(dict.fromkeys(RANGE_COLUMNS, np.nan) | names | {"verdict": ""} | cells)
    return Sheet(RANGE_COLUMNS, rows)


def _pooled(values: Floats) -> Floats:
    """From (pair, part, case) to one series per part."""
    return np.concatenate([np.full((values.shape[1], 1), np.nan), *values], axis=-1)


def _against_range(
    cube: ScoreCube, metric: Metric, seconds: NDArray[np.str_], panel: Panel
) -> Iterator[tuple[str, dict[str, NDArray[Any]]]]:
    exact, (contested, idle) = cube.values(metric).exact, cube.contest(metric)
    among, sign = np.isin(seconds, panel.raters), -1 if metric.better == "higher" else 1
    low, median, high = quantiles_of(_pooled(exact[among]), RANGE[0], 0.5, RANGE[1])
    raters = {"n": count_of(mean_of(exact[among], 0)), "raters_median": median, "raters_low": low, "raters_high": high}
    best, worst = np.minimum(sign * low, sign * high), np.maximum(sign * low, sign * high)
    if not panel.models:
        yield "", raters
    for model in panel.models:
        own = seconds == model
        losses = sign * _pooled(exact[own])
        [middle] = quantiles_of(losses, 0.5)
        # Per case, the model's mean over the raters against the mean over the pairs of raters.
        theirs, ours = (Values(*(mean_of(kind[side], 0) for kind in contested)) for side in (own, among))
        paired = paired_statistics(cube, theirs, ours, left_out=idle[own | among].all(0))
        lags = (paired["p"] < cube.settings.alpha) & (sign * paired["effect_size"] > 0)
        # Raters who sometimes miss a structure stretch the range to the worst score, which must not excuse a model.
        fails = middle == sign * (np.nan if metric.failure is None else metric.failure)
        verdicts = {
            "": np.isnan(middle),
            TOO_FEW: count_of(_pooled(exact[among])) < MIN_RATER_SCORES,
            WORSE: (middle > worst) | (fails & (middle > sign * median)),
            WORSE_BY_CASE: lags,
            BETTER: middle < best,
        }
        yield (
            model,
            raters
            | {name: paired[name] for name in ("difference", "difference_low", "difference_high", "p")}
            | {
                "model_median": sign * middle,
                "share_within": mean_of(
                    np.where(np.isnan(losses), np.nan, (losses <= worst[:, None]) & (losses < np.inf))
                ),
                "verdict": np.select(list(verdicts.values()), list(verdicts), WITHIN),
            },
        )


def tolerance_sheet(run: Result, cases: Mapping[str, RatedCase]) -> Sheet:
    """A percentile of all distances between two raters' surfaces, over all pairs and cases."""
    rows: list[Row] = []
    unit = run.results.length_unit
    for structure in run.results.names("structure"):
        key, total = name_key(structure), Counter[int]()
        tallies = [case.distances[key] for case in cases.values() if case.distances.get(key)]
        for tally in tallies:
            total.update(tally)
        if tallies:
            steps = sorted(total)
            reached = np.cumsum([total[step] for step in steps])
            place = np.searchsorted(reached, reached[-1] * (run.protocol.statistics.tolerance_percentile / 100))
            rows.append(
                {"structure": structure, "n": len(tallies), "tolerance": steps[place] / STEPS_PER_UNIT, "unit": unit}
            )
    return Sheet(("structure", "n", "tolerance", "unit"), rows)
