"""Each pair of methods, compared case by case.

`compare --format csv` prints one row per structure, ranked metric and pair of methods, up to 1,000,000 tests:

- `n`: pairs of values. A case is left out if the structure is `absent` for both methods.
- `difference`, `difference_low`, `difference_high`: the mean of `method_a` − `method_b`, with penalties, and its
  interval.
- `median_difference`, `median_difference_low`, `median_difference_high`: the median of the differences, with infinity
  as it is.
- `effect_size`: the matched-pairs rank-biserial correlation, or Cohen's d of the differences for the t-test. It has the
  sign of a − b.
- `p`, `p_adjusted`: two-sided, before and after the correction.
- `better`: the better method, if `p_adjusted` is below `alpha`.
- `note`: `too few cases`: the corrected test could not be significant even if one method won every case. `infinite
  scores`: the t-test has no answer.
- `test`, `correction`, `family`, `family_size`: what was done, and which tests were corrected together.

The Wilcoxon signed-rank test equals `scipy.stats.wilcoxon` with its defaults. Zero differences are discarded, and if
all are zero, p is 1. Up to 50 pairs p is exact, or up to 13 with ties or zeros; above that it comes from the normal
approximation. A failed distance makes an infinite difference, which takes the top rank, and two failures tie. Where one
method predicts a structure that is not there and the other rightly does not, the second counts as perfect. The t-test
uses the penalties.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from math import isnan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segscore.analysis.statistics.cube import OVERALL, Part, ScoreCube, Values, cells_of
from segscore.analysis.statistics.estimates import (
    BLOCK_CELLS,
    count_of,
    mean_interval,
    mean_of,
    median_interval,
    quantiles_of,
)
from segscore.analysis.statistics.hypotheses import adjusted, differences, paired_t, smallest_wilcoxon_p, wilcoxon
from segscore.base.errors import InputError
from segscore.base.sheet import Sheet
from segscore.base.types import Bools, Floats, Row
from segscore.metrics.metric import Metric
from segscore.protocol.statistics import StatisticsSettings
from segscore.runs.scores import is_whole

MAX_TESTS = 1_000_000
TOO_FEW = "too few cases"
DIFFERENCE_COLUMNS = {"mean": "difference", "median": "median_difference"}
ESTIMATES = tuple(column + end for column in DIFFERENCE_COLUMNS.values() for end in ("", "_low", "_high"))
COLUMNS = (
    *("metric", "method_a", "method_b", "n", *ESTIMATES, "effect_size"),
    *("p", "p_adjusted", "better", "note", "test", "correction", "family", "family_size"),
)


def tests_sheet(cube: ScoreCube, metrics: Sequence[Metric], baseline: str | None = None) -> Sheet:
    """One row per structure, metric and pair. Differences are `method_a` minus `method_b`."""
    pairs = _pairs(cube, baseline)
    by_part: dict[object, list[Row]] = {part: [] for part in cube.parts}
    step = max(1, BLOCK_CELLS // (len(cube.parts) * len(cube.cases)))
    for metric, start in product(metrics, range(0, len(pairs), step)):
        for part, row in _tested(cube, metric, pairs[start : start + step]):
            by_part[part].append(row)
    rows = [row for rows in by_part.values() for row in rows]
    for family, members in by_family(rows, cube.settings.family).items():
        _correct(family, members, cube.settings)
    return Sheet((*cube.part_columns, *COLUMNS), rows)


def refuse_too_many_tests(cube: ScoreCube, metrics: Sequence[Metric], baseline: str | None) -> None:
    if (count := len(_pairs(cube, baseline)) * len(cube.parts) * len(metrics)) > MAX_TESTS:
        raise InputError(
            f"That is {count:,} tests, and the limit is {MAX_TESTS:,}. Narrow `--metrics=`, or give `--baseline=`."
        )


def _pairs(cube: ScoreCube, baseline: str | None) -> list[tuple[int, int]]:
    """The places of the methods to compare."""
    places = range(len(cube.methods))
    if baseline is None:
        return list(combinations(places, 2))
    base = cube.methods.index(baseline)
    return [(other, base) for other in places if other != base]


def _tested(cube: ScoreCube, metric: Metric, pairs: list[tuple[int, int]]) -> Iterator[tuple[Part, Row]]:
    """Rows before correction, in which `better` is whichever method leads."""
    first, second = np.transpose(pairs)
    values, idle = cube.contest(metric)
    a_side, b_side = (Values(values.exact[side], values.penalised[side]) for side in (first, second))
    numbers = paired_statistics(cube, a_side, b_side, left_out=idle[first] & idle[second])
    for (pair, part), cells in zip(product(pairs, cube.parts), cells_of(numbers), strict=True):
        if cells["n"]:
            method_a, method_b = cube.methods[pair[0]], cube.methods[pair[1]]
            names: Row = {"metric": metric.name, "method_a": method_a, "method_b": method_b}
            a_leads = (float(cells["effect_size"] or 0) > 0) == (metric.better == "higher")
            yield part, cube.part_cells(part) | names | cells | {"better": method_a if a_leads else method_b}


def paired_statistics(cube: ScoreCube, first: Values, second: Values, left_out: Bools) -> dict[str, NDArray[Any]]:
    """The differences between two sets of series, with intervals and the uncorrected test."""
    gaps = paired_differences(cube, first, second, left_out)
    tested, test = (gaps.exact, wilcoxon) if cube.settings.test == "wilcoxon" else (gaps.penalised, paired_t)
    numbers = difference_estimates(gaps, cube.settings)
    numbers["p"], numbers["effect_size"] = test(tested.reshape(-1, tested.shape[-1]))
    return numbers


def paired_differences(cube: ScoreCube, first: Values, second: Values, left_out: Bools) -> Values:
    """By patient, over the cases that both have."""

    def by_patient(a: Floats, b: Floats) -> Floats:
        unmatched = left_out | np.isnan(a) | np.isnan(b)
        return differences(*(cube.by_patient(np.where(unmatched, np.nan, side)) for side in (a, b)))

    return Values(*map(by_patient, first, second))


@np.errstate(invalid="ignore")
def difference_estimates(gaps: Values, settings: StatisticsSettings) -> dict[str, NDArray[Any]]:
    """`n`, and the columns of `ESTIMATES`."""
    exact, penalised = gaps
    both_infinite = np.isposinf(penalised).any(-1) & np.isneginf(penalised).any(-1)
    numbers: dict[str, NDArray[Any]] = {"n": count_of(exact if settings.test == "wilcoxon" else penalised)}
    numbers["difference"] = np.where(both_infinite, np.nan, mean_of(penalised))
    numbers["difference_low"], numbers["difference_high"] = mean_interval(penalised, settings)
    [numbers["median_difference"]] = quantiles_of(exact, 0.5)
    numbers["median_difference_low"], numbers["median_difference_high"] = median_interval(exact, settings.confidence)
    return numbers


def by_family(rows: Sequence[Row], rule: str) -> dict[str, list[Row]]:
    """The tests that are corrected together."""
    families: dict[str, list[Row]] = {}
    for row in rows:
        families.setdefault(_family(row, rule), []).append(row)
    return families


def _family(row: Row, rule: str) -> str:
    """Segments and the mean over structures repeat the structures' data, and so are corrected apart."""
    if rule == "all":
        return "all tests"
    whole = is_whole(row)
    if rule == "structure":
        return f"{row['metric']}, {row['structure']}" + ("" if whole else f", {row['region']}")
    if row["structure"] == OVERALL:
        return f"{row['metric']}, {OVERALL}"
    return f"{row['metric']}, {'all structures' if whole else 'all segments'}"


def _correct(family: str, rows: list[Row], settings: StatisticsSettings) -> None:
    """Add the corrected p, and keep `better` only where it is significant."""
    p, counts = (np.array([row[column] for row in rows], float) for column in ("p", "n"))
    tested = ~np.isnan(p)
    smallest = np.minimum(p, smallest_wilcoxon_p(counts)) if settings.test == "wilcoxon" else np.zeros(len(rows))
    corrected, attainable = (adjusted(side, settings.correction) for side in (p, np.where(tested, smallest, np.nan)))
    stated: Row = {"test": settings.test, "correction": settings.correction, "family": family}
    stated["family_size"] = int(tested.sum())
    for row, value, best, count in zip(rows, corrected.tolist(), attainable, counts, strict=True):
        note = "infinite scores" if isnan(value) else ""
        if best >= settings.alpha or count < 2:
            note = TOO_FEW
        row.update(stated, p_adjusted=value, note=note)
        if not value < settings.alpha:
            row["better"] = ""
