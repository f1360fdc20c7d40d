"""The commissioning report: how each vendor did on each organ, against which limits, with lines to sign."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from segscore.analysis.qa.pass_rates import Groups, by_structure_and_method
from segscore.analysis.qa.verdicts import Judgement
from segscore.base.findings import Finding, by_kind
from segscore.base.types import Floats, Row
from segscore.metrics.metric import Metric
from segscore.report.numbers import metric_heading, number_text
from segscore.report.review import Review
from segscore.runs.result import Result
from segscore.surfaces.wording import described

GEOMETRY = ("dice", "nsd", "assd", "hd95", "apl", "rvd")
LEFT_OUT = ("structures-excluded", "helpers-excluded", "cases-left-out")
FINDINGS_PER_KIND = 5


class Figure(NamedTuple):
    centre: str
    range: str


class FigureTable(NamedTuple):
    headings: list[str]
    rows: dict[tuple[str, str], tuple[int, list[Figure | None]]]  # by structure and method, with the count of contours


def commissioning_html(review: Review) -> str:
    run, groups = review.run, by_structure_and_method(review.judged)
    metrics = {metric.name: metric for metric in run.results.metrics}
    dose_differences = [own for own in metrics.values() if own.needs == "dose" and own.name.endswith("_difference")]
    methods = list(dict.fromkeys(method for _, method in groups))
    constraints = [row for judgement in review.judged for row in judgement.contour.constraints]
    return replace(review, findings=[*_noticed_in_scoring(run), *review.findings]).page(
        "commissioning",
        patient_count=run.patient_count(),
        methods={method: _software(run, method) for method in methods},
        rates={(row["structure"], row["method"]): row for row in review.pass_rates.rows},
        totals={method: _total(review.pass_rates.rows, method) for method in methods},
        geometry=_figure_table(run, groups, [metrics[name] for name in GEOMETRY if name in metrics], np.median),
        doses=_figure_table(run, groups, dose_differences, np.mean),
        constraints=_constraint_counts(constraints),
        convention=described(run.protocol.convention),
        tolerances=sorted({judgement.contour.number("tolerance") for judgement in review.judged}),
    )


def _noticed_in_scoring(run: Result) -> list[Finding]:
    """What the person who signs must know: errors, warnings, and what was left out."""
    kinds = [kind for kind in by_kind(run.findings) if kind[0].severity != "note" or kind[0].code in LEFT_OUT]
    findings = [finding for kind in kinds for finding in kind[:FINDINGS_PER_KIND]]
    if further := sum(map(len, kinds)) - len(findings):
        findings.append(
            Finding("more", "note", f"The record in report.html has {further:,} more notes of these kinds.")
        )
    return findings


def _software(run: Result, method: str) -> Counter[str]:
    """The number of cases for each version."""
    return Counter(filter(None, (facts.software.get(method) for facts in run.facts.values())))


def _total(rates: list[Row], method: str) -> Counter[str]:
    total = Counter[str]()
    for row in rates:
        if row["method"] == method:
            total.update(
                {column: int(row[column] or 0) for column in ("contours", "passed", "failed_outright", "unchecked")}
            )
    return total


def _figure_table(run: Result, groups: Groups, metrics: list[Metric], centre: Callable[[Floats], float]) -> FigureTable:
    """Of the contours that both sides have. The others fail in the pass rates."""
    rows = {}
    for key, judged in groups.items():
        measured = [judgement for judgement in judged if judgement.contour.scored]
        figures = [_figure(measured, metric, centre) for metric in metrics]
        if any(figures):
            rows[key] = max(len(_values(measured, metric)) for metric in metrics), figures
    return FigureTable([metric_heading(metric, run.results.unit(metric)) for metric in metrics], rows)


def _values(judged: list[Judgement], metric: Metric) -> Floats:
    values = np.array([judgement.contour.number(metric.name) for judgement in judged])
    return np.extract(~np.isnan(values), values)


def _figure(judged: list[Judgement], metric: Metric, centre: Callable[[Floats], float]) -> Figure | None:
    if not len(values := _values(judged, metric)):
        return None
    least, most = number_text(metric, values.min()), number_text(metric, values.max())
    return Figure(number_text(metric, centre(values)), f"{least} to {most}" if len(values) > 1 else "")


def _constraint_counts(rows: list[Row]) -> dict[tuple[object, ...], Counter[str]]:
    """By structure, constraint and method: how often it goes from one answer to another."""
    counts: dict[tuple[object, ...], Counter[str]] = {}
    for row in sorted(rows, key=lambda own: (str(own["structure"]), str(own["constraint"]))):
        before, after = row["reference_result"], row["prediction_result"]
        outcome = "unknown" if "unknown" in (before, after) else "same" if before == after else f"{before} to {after}"
        counts.setdefault((row["structure"], row["constraint"], row["method"]), Counter())[outcome] += 1
    return counts
