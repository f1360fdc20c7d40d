"""What a reader should see first: the health of the data, the dashboard and the worst contours."""

from collections import Counter
from collections.abc import Sequence
from math import isfinite, isnan
from typing import NamedTuple

import numpy as np

from segscore.analysis.qa.verdicts import tally
from segscore.analysis.statistics.cube import OVERALL
from segscore.base.findings import Finding
from segscore.base.types import Cell, Row, number_of
from segscore.base.wording import counted
from segscore.measures.regions import WHOLE
from segscore.report.leader import leader_sentences
from segscore.report.methods import conclusions
from segscore.report.numbers import leads_with_median
from segscore.report.subject import Subject
from segscore.report.tables.notes import RATERS_NOTE
from segscore.report.viewer.selection import Worst
from segscore.runs.scores import FAILED, REFUSED, key_of

_STATUS_WORDS = {
    "absent": "absent from both",
    "missed": "missed",
    "spurious": "spurious",
    "unpaired": "without a reference",
    "not-drawn": "not drawn in the reference",
    "bad-reference": "with an unusable reference",
    "error": "not scored",
}


class Figure(NamedTuple):
    """One cell of the dashboard."""

    value: str
    interval: str
    n: int
    failures: str
    best: bool


def health_line(subject: Subject) -> str:
    """Such as "18 of 18 cases paired; of 432 contours, 2 absent from both, 1 missed"."""
    scores = subject.scores
    is_scored = np.zeros((len(subject.cases), len(subject.methods)), bool)
    readable = ~np.isin(scores.status, REFUSED)
    is_scored[scores.codes("case")[readable], scores.codes("method")[readable]] = True
    paired = int(is_scored.all(axis=1).sum())
    statuses = Counter(scores.status[scores.whole].tolist())
    odd = ", ".join(f"{statuses[status]:,} {words}" for status, words in _STATUS_WORDS.items() if statuses[status])
    contours = counted(statuses.total(), "contour")
    cases = f"{paired:,} of {counted(len(subject.cases), scores.scan_word)} paired and scored"
    line = f"{cases}; of {contours}, {odd}." if odd else f"{cases}; {contours}, none missed or spurious."
    cube = subject.comparison.cube
    if cube.repeated:
        line += (
            f" Statistics are by patient: the {scores.scan_word}s come from {counted(cube.patient_count, 'patient')}."
        )
    return line


def input_problems(kinds: Sequence[Sequence[Finding]]) -> list[Finding]:
    """One of each kind. What a challenge's rules do is said beside its official scores."""
    return [first for first, *_ in kinds if first.severity != "note" and not first.code.startswith("official-")]


def opening(subject: Subject) -> list[str]:
    """Which method leads. With nothing to compare, how many contours need review."""
    if subject.of_raters:
        return _rater_verdicts(subject)
    if sentences := leader_sentences(subject):
        return sentences
    if len(subject.qa) == 1:
        (row,) = subject.qa.values()
        return [f"QA verdict: {verdict_text(row)}."]
    return [tally(subject.qa.values())] if subject.qa else []


def review_line(subject: Subject) -> str:
    """The first method by its scores may still break the most limits."""
    first = subject.best_first[0]
    methods = [str(row["method"]) for row in subject.qa.values() if row["verdict"] == "review"]
    if not methods:
        return "QA sends no contour to review."
    of_first = sum(subject.place_of(method) == subject.place_of(first) for method in methods)
    return f"QA sends {counted(len(methods), 'contour')} to review, {of_first:,} of them by {first}."


def pairwise(subject: Subject) -> list[str]:
    """For each pair of methods, which differences the data support."""
    return [] if subject.of_raters else conclusions(subject.comparison, subject.headline)


def verdict_text(verdict: Row) -> str:
    """Of a row of `qa.csv`, such as "review (Dice 0.61 is below 0.70)"."""
    return f"{verdict['verdict']} ({verdict['reasons']})" if verdict["reasons"] else str(verdict["verdict"])


def _rater_verdicts(subject: Subject) -> list[str]:
    by_model: dict[Cell, Counter[Cell]] = {}
    for row in subject.run.details["rater_range"].rows:
        if row["verdict"]:
            by_model.setdefault(row["model"], Counter())[row["verdict"]] += 1
    sentences = [
        f"{model} against the raters’ range, over {counts.total()} pairs of structure and metric: "
        f"{'; '.join(f'{count} {verdict}' for verdict, count in counts.most_common())}."
        for model, counts in by_model.items()
    ]
    return [*sentences, RATERS_NOTE]


def statistic(subject: Subject, metric: str) -> str:
    """Which of a summary's numbers the dashboard shows."""
    return "median" if leads_with_median(subject.scores.metric(metric)) else "mean"


def figures(subject: Subject, structure: str, metric: str, region: str = WHOLE) -> list[Figure | None]:
    """One for each method of `best_first`, or None where it has no score."""
    column = statistic(subject, metric)
    summaries = [subject.summary.get((method, structure, region, metric)) for method in subject.best_first]
    best = _best(subject, metric, [number_of(row[column]) for row in summaries if row and row["n"]])
    return [_figure(subject, metric, row, best) if row and row["n"] else None for row in summaries]


def _best(subject: Subject, metric: str, values: list[float]) -> float | None:
    """None where there is no contest, or all are equal."""
    better = subject.scores.metric(metric).better
    if subject.of_raters or not better or len(set(values)) < 2:
        return None
    return max(values) if better == "higher" else min(values)


def _figure(subject: Subject, metric: str, summary: Row, best: float | None) -> Figure:
    column = statistic(subject, metric)
    low, high = summary[f"{column}_low"], summary[f"{column}_high"]
    return Figure(
        value=subject.text(metric, summary[column]),
        interval="" if isnan(number_of(low)) else f"{subject.text(metric, low)} to {subject.text(metric, high)}",
        n=int(number_of(summary["n"])),
        failures=_failures(summary),
        best=summary[column] == best,
    )


def _failures(summary: Row) -> str:
    counts = {_STATUS_WORDS[status]: int(number_of(summary[status])) for status in FAILED if summary[status]}
    if summary["structure"] == OVERALL and counts:
        return f"{sum(counts.values())} with a failure"
    return ", ".join(f"{count} {words}" for words, count in counts.items())


def reason(subject: Subject, worst: Worst) -> str:
    """Why a contour is among the worst."""
    row = subject.scores.rows[worst.row]
    if row["status"] != "ok":
        return "Missed: the prediction is empty" if row["status"] == "missed" else "Spurious: the reference is empty"
    metric = subject.scores.metric(worst.metric)
    score = f"{metric.title} {subject.text(worst.metric, row[worst.metric])}"
    if metric.unit == "length":
        score += f" {row['unit']}"
    spots = subject.run.details_by_key("hotspots").get(key_of(row))
    if not spots or not isfinite(number_of(spots[0]["distance_mm"])):
        return score
    return str(spots[0]["description"]) if worst.metric == "hd" else f"{score}; {spots[0]['description']}"
