"""A radiotherapy cohort on one screen: each organ on a line, with the vendors side by side."""

import textwrap
from itertools import compress
from math import isfinite, isnan, nan

import numpy as np

from segscore.base.types import Bools, Cell, number_in
from segscore.base.wording import counted, listed
from segscore.cli.output import TABLE_WIDTH, print_table
from segscore.measures.dicom_position import dicom_position
from segscore.report.numbers import number_text
from segscore.runs.result import Result
from segscore.runs.scores import FAILED, NO_REFERENCE_REASONS, Scores, is_whole, key_of

HEADINGS = {"dice": "Dice", "nsd": "sDice", "assd": "MDA", "hd95": "HD95", "dmean_difference": "ΔDmean"}
_MEANINGS = {
    "nsd": "sDice is surface Dice",
    "assd": "MDA the mean distance to agreement",
    "dmean_difference": "ΔDmean automatic − reference, in Gy",
}
MOST_ORGANS, ERRORS_SHOWN = 20, 3
_COLUMN_WIDTH, _FIRST_COLUMNS_WIDTH = 8, 32


def print_clinic_run(run: Result) -> None:
    scores = run.results
    methods = scores.names("method")
    room = (TABLE_WIDTH - _FIRST_COLUMNS_WIDTH) // (_COLUMN_WIDTH * len(methods))
    metrics = [name for name in HEADINGS if name in scores.metric_names][: max(room, 1)]
    organs = [organ for organ in scores.names("structure") if _rows(scores, organ).any()]
    shown = _worst_organs(scores, organs)
    lines = [_line(run, organ, methods, metrics) for organ in shown]
    headings = [
        f"{method}: {HEADINGS[name]}" if name == metrics[0] else HEADINGS[name]
        for method in methods
        for name in metrics
    ]
    print_table(["organ", "n", *headings], lines, right_aligned=set(headings))
    notes = [_legend(run, metrics), *_status_notes(scores, organs)]
    if len(shown) < len(organs):
        notes.append(f"These are the {len(shown)} organs with the lowest Dice, of {len(organs)}.")
    print(textwrap.fill(" ".join(notes), TABLE_WIDTH))
    _print_worst_errors(run)


def fits_clinic_view(run: Result) -> bool:
    """Whatever it leaves out must be in a run folder."""
    is_cohort = run.folder is not None and len(run.facts) > 1
    return is_cohort and run.protocol.clinical.wording == "radiotherapy" and "dice" in run.results.metric_names


def _rows(scores: Scores, organ: str) -> Bools:
    return np.asarray(scores.scored & (scores.codes("structure") == scores.names("structure").index(organ)))


def _worst_organs(scores: Scores, organs: list[str]) -> list[str]:
    by_dice = sorted(organs, key=lambda organ: float(np.mean(scores.numbers("dice")[_rows(scores, organ)])))
    return [organ for organ in organs if organ in by_dice[:MOST_ORGANS]]


def _line(run: Result, organ: str, methods: list[str], metrics: list[str]) -> list[Cell]:
    medians = {
        (row["method"], row["metric"]): number_in(row, "median")
        for row in run.summary_sheet.rows
        if row["structure"] == organ and is_whole(row)
    }
    patients = {run.patient_of(str(case)) for case in compress(run.results.cells("case"), _rows(run.results, organ))}
    cells = [(run.results.metric(name), medians.get((method, name), nan)) for method in methods for name in metrics]
    return [organ, len(patients), *("-" if isnan(value) else number_text(metric, value) for metric, value in cells)]


def _legend(run: Result, metrics: list[str]) -> str:
    meanings = "; ".join(_MEANINGS[name] for name in metrics if name in _MEANINGS)
    tolerances = "/".join(f"{own:g}" for own in sorted(set(run.results.numbers("tolerance"))))
    unit = run.results.length_unit
    has_repeats = run.patient_count() < len(run.facts)
    medians = "Medians over n patients, whose scans are averaged" if has_repeats else "Medians"
    return f"{medians}, with distances in {unit} and a tolerance of {tolerances} {unit}.{meanings and f' {meanings}.'}"


def _status_notes(scores: Scores, organs: list[str]) -> list[str]:
    notes = []
    for place, method in enumerate(scores.names("method")):
        is_failed = np.isin(scores.status, FAILED) & (scores.codes("method") == place)
        counts = {organ: int((is_failed & _rows(scores, organ)).sum()) for organ in organs}
        if failed := [f"{organ} ({count})" for organ, count in counts.items() if count]:
            notes.append(f"{method} fails outright, with the worst value, on {listed(failed, 4)}.")
    for status, reason in NO_REFERENCE_REASONS.items():
        if unscored := set(map(scores.contour, np.flatnonzero(scores.whole & (scores.status == status)).tolist())):
            notes.append(f"{reason}, and so not scored: {counted(len(unscored), 'contour')}.")
    return notes


def _print_worst_errors(run: Result) -> None:
    spots = [row for row in run.details["hotspots"].rows if isfinite(number_in(row, "distance_mm"))][:ERRORS_SHOWN]
    if spots:
        print()
        lines = [
            [*key_of(row), row["description"], ", ".join(f"{mm:z.0f}" for mm in dicom_position(row))] for row in spots
        ]
        print_table(["vendor", "case", "organ", "worst errors", "DICOM x, y, z"], lines)
