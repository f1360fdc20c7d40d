"""Which of a comparison's conclusions hold when the same methods are scored under other settings.

There is a row for each conclusion about a whole structure. Orders are the ranks of `compare`, and differences are its
tests, corrected within each variant.

- `structure`, `metric`: what it is about. Every metric that has a better direction is there.
- `conclusion`, `methods`: the `order` of `all` methods, for lesion F1 also `all, pooled` over the scans, or the
  `difference` between two.
- `verdict`: `holds`, `changes`, or `unaffected` if no variant changes that metric.
- `main`, and a column for each variant: the order, such as `a > b = c` with the best first; or the test's outcome, `a >
  b` or `not significant`.
"""

from collections.abc import Iterator, Mapping
from itertools import groupby
from math import isnan
from typing import NamedTuple

import numpy as np

from segscore.analysis.detection.tallies import ALL_SIZES
from segscore.analysis.statistics.comparison import Comparison
from segscore.base.sheet import Sheet
from segscore.base.types import Row, number_of
from segscore.runs.scores import is_whole

MAIN = "main"
POOLED = "all, pooled"  # an order by the lesions of all scans together
ORDER, DIFFERENCE = "order", "difference"
NOT_SIGNIFICANT, NOT_SCORED = "not significant", "not scored"
HOLDS, CHANGES, UNAFFECTED = "holds", "changes", "unaffected"


class _Question(NamedTuple):
    structure: str
    metric: str
    conclusion: str  # ORDER or DIFFERENCE
    methods: str  # the two that a difference is between, or how all are ordered


COLUMNS = (*_Question._fields, "verdict")  # and then the answer of each analysis


def conclusions_sheet(main: Comparison, variants: Mapping[str, Comparison]) -> Sheet:
    """For each structure and ranked metric, a row for the order of the methods and one for each pair's test."""
    columns = (*COLUMNS, MAIN, *variants)
    if not variants or any(set(side.cube.methods) != set(main.cube.methods) for side in variants.values()):
        return Sheet(columns, [])
    answers = {name: dict(_answers(side)) for name, side in {MAIN: main, **variants}.items()}
    affected = _affected_metrics(main, variants)
    rows = []
    for question in answers[MAIN]:
        given = {name: own.get(question, NOT_SCORED) for name, own in answers.items()}
        verdict = HOLDS if question.metric in affected else UNAFFECTED
        if len(set(given.values())) > 1:
            verdict = CHANGES
        row: Row = {**question._asdict(), "verdict": verdict, **given}
        rows.append(row)
    return Sheet(columns, rows)


def _affected_metrics(main: Comparison, variants: Mapping[str, Comparison]) -> list[str]:
    """Those whose summary or tests differ in any variant. That the others agree with themselves shows nothing."""

    def numbers(side: Comparison, metric: str) -> list[float]:
        means = [number_of(row["mean"]) for row in side.summary.rows if row["metric"] == metric]
        scores = [number_of(row["score"]) for row in side.ranking.rows if row["metric"] == metric]
        return means + scores + [number_of(row["p_adjusted"]) for row in side.tests.rows if row["metric"] == metric]

    def differs(metric: str) -> bool:
        ours = numbers(main, metric)
        return not all(np.array_equal(ours, numbers(side, metric), equal_nan=True) for side in variants.values())

    return [metric.name for metric in main.ranked if differs(metric.name)]


def _answers(comparison: Comparison) -> Iterator[tuple[_Question, str]]:
    ranks: dict[_Question, list[tuple[float, str]]] = {}
    for row in filter(is_whole, comparison.ranking.rows):
        question = _Question(str(row["structure"]), str(row["metric"]), ORDER, "all")
        ranks.setdefault(question, []).append((number_of(row["rank"]), str(row["method"])))
    for row in comparison.detection.rows:
        if row["size"] == ALL_SIZES and len(comparison.cube.methods) > 1 and not isnan(f1 := number_of(row["f1"])):
            question = _Question(str(row["structure"]), "lesion_f1", ORDER, POOLED)
            ranks.setdefault(question, []).append((-f1, str(row["method"])))
    for question, ranked in ranks.items():
        places = groupby(sorted(ranked), key=lambda entry: entry[0])
        yield question, " > ".join(" = ".join(method for _, method in tied) for _, tied in places)
    for row in filter(is_whole, comparison.tests.rows):
        pair = sorted((str(row["method_a"]), str(row["method_b"])))
        question = _Question(str(row["structure"]), str(row["metric"]), DIFFERENCE, " and ".join(pair))
        better_first = sorted(pair, key=lambda method: method != row["better"])
        yield question, " > ".join(better_first) if row["better"] else NOT_SIGNIFICANT
