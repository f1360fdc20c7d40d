"""A run as tables for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence
from math import isfinite
from typing import Any

from segscore.analysis.statistics.agreement import ejection_agreement_sheet
from segscore.analysis.statistics.cube import OVERALL, ScoreCube, is_tally
from segscore.base.types import Cell, Row, number_in
from segscore.cli.clinic_view import fits_clinic_view, print_clinic_run
from segscore.cli.cohort_view import print_detection
from segscore.cli.output import TABLE_WIDTH, cell_text, print_table
from segscore.measures.dicom_position import dicom_position
from segscore.measures.places import POSITION_COLUMNS
from segscore.metrics.columns import headline_metrics
from segscore.metrics.metric import Metric
from segscore.protocol.tasks import DEFAULT_METRICS, VOLUMES
from segscore.report.numbers import leads_with_median, metric_heading, number_text, points_text, summary_text
from segscore.report.tables.notes import tally_note
from segscore.runs.result import Result
from segscore.runs.scores import KEY_COLUMNS, STATUSES, Scores, key_of
from segscore.runs.time_series import EJECTION
from segscore.surfaces.wording import described

HEADLINE_PLACES_OF_COHORT, HEADLINE_PLACES_OF_ONE_CASE = 4, 5  # what fits a line
HOTSPOTS_SHOWN = 5
_EJECTION_HEADINGS = {
    "reference_ef": "ejection fraction (%)",
    "prediction_ef": "predicted",
    "bias": "bias",
    "lower_limit": "lower limit",
    "upper_limit": "upper limit",
}


def print_run(run: Result) -> None:
    """A cohort's summary, or the rows of one case; then the worst errors, and what the numbers mean."""
    if run.protocol.challenge:
        _print_official_scores(run, run.protocol.challenge)
    if fits_clinic_view(run):
        print_clinic_run(run)
        return
    scores, is_cohort = run.results, len(run.facts) > 1
    notes = []
    metrics = _shown_metrics(scores, is_cohort)
    if is_cohort:
        print_detection(run)
        _print_summary(run, [metric for metric in metrics if metric.name not in VOLUMES])
        notes.append(
            "Mean ± SD, or median [quartiles]. Missed, spurious and unreadable predictions get the worst value."
        )
        if any(map(is_tally, metrics)) and "absent" in scores.names("status"):
            notes.append(tally_note(run.results))
        if "seed" in scores.columns:
            notes.append("A method's seeds are averaged. For their spread, see segscore compare.")
    else:
        _print_rows(scores, metrics)
    if EJECTION in run.details:
        _print_ejection_fractions(run)
    _print_worst_errors(run)
    tolerances = "/".join(f"{tolerance:g}" for tolerance in sorted(set(scores.numbers("tolerance"))))
    convention = run.protocol.convention
    notes.append(f"Tolerance {tolerances} {scores.length_unit}. Convention {convention.name}: {described(convention)}.")
    if len(metrics) < len(scores.metrics):
        other_way = "open results.csv" if run.folder else "-o RUN"
        notes.append(f"For every row and column, pass --format csv or {other_way}.")
    print("\n".join(textwrap.fill(note, TABLE_WIDTH) for note in notes))


def _print_official_scores(run: Result, challenge: str) -> None:
    from segscore.challenges.registry import find_challenge
    from segscore.report.tables.official import official_table

    table = official_table(run, find_challenge(challenge))
    where = "official.csv has" if run.folder else "With -o RUN, official.csv has"
    print(f"{table.caption} {where} every case and column.", end="\n\n")
    lines = [[entry.text for entry in row] for row in table.rows]
    _print_blocks(table.headings, lines, table.key_columns, first_number=table.key_columns)
    print("By segscore's own rules:", end="\n\n")


def _shown_metrics(scores: Scores, is_cohort: bool) -> list[Metric]:
    """All that were asked for by name, but of the default ones only the first few."""
    if not set(scores.metric_names) >= set(DEFAULT_METRICS):
        return scores.metrics
    added = [metric for metric in scores.metrics if metric.name not in DEFAULT_METRICS]
    if is_cohort:
        return headline_metrics(scores.metrics, HEADLINE_PLACES_OF_COHORT) + added
    return [*headline_metrics(scores.metrics, HEADLINE_PLACES_OF_ONE_CASE), *map(scores.metric, VOLUMES), *added]


def _print_ejection_fractions(run: Result) -> None:
    lines = [
        [row["structure"], row["method"], row["n"], *(points_text(row[name]) for name in _EJECTION_HEADINGS)]
        for row in ejection_agreement_sheet(ScoreCube(run)).rows
    ]
    if lines:
        _print_blocks(["structure", "method", "n", *_EJECTION_HEADINGS.values()], lines, fixed=2, first_number=2)


def _print_worst_errors(run: Result) -> None:
    # Missed and spurious structures have been shown, and would crowd out the errors that only this list shows.
    hotspots = run.details["hotspots"].rows if "hotspots" in run.details else []
    worst = [row for row in hotspots if isfinite(number_in(row, "distance_mm"))][:HOTSPOTS_SHOWN]
    if not worst:
        return
    frame = "DICOM" if run.protocol.clinical.wording == "radiotherapy" else "RAS"
    frame, axes = ("index", ("i", "j")) if run.results.length_unit == "px" else (frame, POSITION_COLUMNS)
    lines = []
    for row in worst:
        position = dicom_position(row) if frame == "DICOM" else [row[axis] for axis in axes]
        lines.append([*key_of(row), row["description"], ", ".join(f"{along:.0f}" for along in position)])
    print_table([*KEY_COLUMNS, "worst errors", f"at ({frame})"], lines)
    print()


def _print_blocks(headings: list[str], rows: list[list[Any]], fixed: int, first_number: int | None = None) -> None:
    """As many tables as the columns need, each repeating the first `fixed`."""
    widths = [2 + max(len(cell_text(line[column])) for line in (headings, *rows)) for column in range(len(headings))]
    numbers = set(headings[first_number:]) if first_number else set()
    for block in _blocks(widths, fixed):
        lines = [[row[column] for column in block] for row in rows]
        print_table([headings[column] for column in block], lines, right_aligned=numbers)
        print()


def _blocks(widths: Sequence[int], fixed: int) -> Iterator[list[int]]:
    block = list(range(fixed))
    for column in range(fixed, len(widths)):
        if len(block) > fixed and sum(widths[index] for index in (*block, column)) > TABLE_WIDTH:
            yield block
            block = list(range(fixed))
        block.append(column)
    yield block


def _key_columns(scores: Scores) -> list[str]:
    keys = ["structure"]
    if scores.has_regions:
        keys.append("region")
    if len(scores.names("method")) > 1:
        keys.append("method")
    return keys


def _headings(scores: Scores, metrics: Sequence[Metric]) -> list[str]:
    return [metric_heading(metric, scores.unit(metric)) for metric in metrics]


def _print_rows(scores: Scores, metrics: Sequence[Metric]) -> None:
    keys = _key_columns(scores)
    lines = []
    for position in scores.codes("structure").argsort(kind="stable"):
        row = scores.rows[position]
        numbers = [number_text(metric, row[metric.name]) for metric in metrics]
        lines.append([*(row[key] for key in keys), row["status"], *numbers])
    _print_blocks([*keys, "status", *_headings(scores, metrics)], lines, len(keys), first_number=len(keys) + 1)


def _print_summary(run: Result, metrics: Sequence[Metric]) -> None:
    keys = _key_columns(run.results)
    parts: dict[tuple[Cell, Cell], dict[Cell, dict[Cell, Row]]] = {}
    for row in run.summary_sheet.rows:
        by_method = parts.setdefault((row["structure"], row.get("region")), {})
        by_method.setdefault(row["method"], {})[row["metric"]] = row
    lines, not_ok = [], []
    for by_method in parts.values():
        for by_metric in by_method.values():
            first = next(iter(by_metric.values()))
            names = [first[key] for key in keys]
            cells = [_summary_cell(metric, by_metric.get(metric.name)) for metric in metrics]
            lines.append([*names, first["n"], *cells])
            counts = ", ".join(f"{first[status]} {status}" for status in STATUSES if status != "ok" and first[status])
            if counts and first["structure"] != OVERALL:
                not_ok.append([*names, counts])
    _print_blocks([*keys, "n", *_headings(run.results, metrics)], lines, len(keys))
    if not_ok:
        _print_blocks([*keys, f"{run.results.scan_word}s that are not ok"], not_ok, len(keys))


def _summary_cell(metric: Metric, row: Row | None) -> str:
    if row is None:
        return number_text(metric, None)
    return summary_text(metric, row, "median" if leads_with_median(metric) else "mean")
