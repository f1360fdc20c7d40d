"""The review sheet, to fill in on screen or on paper.

`review.html` starts with the run's name and date, the counts and the limits. Then every case has a part to sign, and
those with something to decide start a new page. The name is that of the run's folder, unless it could be a patient's.
The date is that of the file `run.json`, which copying may change.

Each error has a picture, on the scan if the run had `--image`, or with `--scans` for DICOM. Pictures stop after the
case that reaches 3,000. With `--no-pictures`, details give way so that a case of up to about 80 contours fits two
pages. The gate `three-step` lists every error, with boxes to tick on paper.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from math import ceil, isnan
from typing import NamedTuple

from segscore.analysis.qa.agreement import Agreement
from segscore.analysis.qa.baseline import Baseline
from segscore.analysis.qa.causes import GrossErrors
from segscore.analysis.qa.decisions import Decided, is_disputed, outcome
from segscore.analysis.qa.stages import StageTable
from segscore.analysis.qa.verdicts import CATEGORIES, Judgement, unit_suffix
from segscore.base.findings import Finding
from segscore.base.sheet import Sheet
from segscore.base.types import Row, number_in
from segscore.base.version import __version__
from segscore.measures.dicom_position import dicom_position
from segscore.protocol.qa_limits import QaSettings
from segscore.report.error_pictures import Pictures
from segscore.report.markup import render
from segscore.report.run_title import settings_digest
from segscore.runs.result import Result
from segscore.runs.scores import scan_of

# What two pages hold, of A4 and of US Letter, beside a patient's heading and the lines to sign.
LINES_PER_PATIENT, LETTERS_PER_LINE = 108, 54
ROW_PADDING_LINES = 0.3
_BOUND_SIGNS = {"at_least": "≥ ", "at_most": "≤ ", "within": "within ±"}


@dataclass(frozen=True)
class Review:
    """All that the pages of `qa` show."""

    run: Result
    settings: QaSettings
    baseline: Baseline | None
    judged: list[Judgement]
    pass_rates: Sheet
    gross_errors: list[GrossErrors]
    stages: list[StageTable]
    findings: list[Finding]
    title: str  # of the run
    pictures: Pictures
    decided: Decided  # comments and reviewers' names are for identified sheets alone
    agreement: Agreement | None

    def page(self, template: str, **values: object) -> str:
        return render(
            template,
            **vars(self),
            fixed=fixed,
            outcome=outcome,
            is_disputed=is_disputed,
            further_limits={name: _further_limits(own, self.run) for name, own in self._by_structure.items()},
            version=__version__,
            by_structure=self._by_structure,
            **values,
        )

    @cached_property
    def _by_structure(self) -> dict[str, Judgement]:
        return {judgement.contour.structure[0]: judgement for judgement in self.judged}


class Entry(NamedTuple):
    """A contour on its patient's pages."""

    judgement: Judgement
    reasons: str
    dose: str
    errors: list[str]  # the worst first

    @property
    def line_count(self) -> float:
        return _lines([f"review: {self.reasons}.", self.dose, *self.errors]) + ROW_PADDING_LINES


class CasePages(NamedTuple):
    case: str
    entries: list[Entry]  # of the contours to decide on, and of any other that has a decision
    accepted: dict[str, list[str]]  # the remaining structures, by method
    problems: list[Finding]
    is_shortened: bool


def review_html(review: Review) -> str:
    """An overview, then the pages to sign for each case."""
    tallies: dict[object, Counter[str]] = {}
    for judgement in review.judged:
        tally = tallies.setdefault(judgement.contour.row["method"], Counter())
        tally.update([judgement.category, judgement.verdict])
    cases = sorted(case_pages(review), key=lambda pages: not pages.entries)
    return review.page(
        "review", categories=CATEGORIES, tallies=tallies, cases=cases, digest=settings_digest(review.run)
    )


def is_listed(judgement: Judgement, decided: Decided) -> bool:
    """Whether a contour has a row of its own on the sheet."""
    return judgement.verdict != "accept" or judgement.contour.id in decided


def case_pages(review: Review) -> list[CasePages]:
    cases: dict[str, list[Judgement]] = {}
    for judgement in review.judged:
        cases.setdefault(scan_of(judgement.contour.row), []).append(judgement)
    problems: dict[str, list[Finding]] = {}
    for finding in review.run.findings:
        if finding.severity != "note":
            problems.setdefault(finding.case, []).append(finding)
    return [_case_pages(review, case, own, problems.get(case, [])) for case, own in cases.items()]


def _case_pages(review: Review, case: str, judged: list[Judgement], problems: list[Finding]) -> CasePages:
    accepted: dict[str, list[str]] = {}
    by_structure: dict[str, list[Entry]] = {judgement.contour.structure[0]: [] for judgement in judged}
    for judgement in judged:
        structure = judgement.contour.structure[0]
        if is_listed(judgement, review.decided):
            by_structure[structure].append(_entry(judgement))
        else:
            accepted.setdefault(str(judgement.contour.row["method"]), []).append(structure)
    whole = [entry for own in by_structure.values() for entry in own]
    problems = list({finding.code: finding for finding in reversed(problems)}.values())
    room = LINES_PER_PATIENT - _lines([*map(", ".join, accepted.values()), *(own.text for own in problems)])
    has_pictures = any(judgement.contour.id in review.pictures for judgement in judged)
    # Under that gate a person decides on every error, so none may be left out.
    entries = whole if has_pictures or review.settings.gate == "three-step" else _fitted(whole, room)
    return CasePages(case, entries, accepted, problems, is_shortened=entries != whole)


def _entry(judgement: Judgement) -> Entry:
    contour = judgement.contour
    errors = [_error_text(spot) for spot in contour.hotspots]
    doses = [
        f"{name} {fixed(contour.number(f'reference_d{name}'))} → {fixed(contour.number(f'prediction_d{name}'))} Gy"
        for name in ("mean", "max")
        if not isnan(contour.number(f"d{name}_difference"))
    ]
    doses += [
        f"{row['constraint']}: {fixed(number_in(row, 'reference_value'))} → "
        f"{fixed(number_in(row, 'prediction_value'))} {row['unit']}"
        for row in contour.constraints
    ]
    dose = f"Dose, reference → prediction: {'; '.join(doses)}" if doses else ""
    return Entry(judgement, judgement.reasons_text or "within its limits", dose, errors)


def _error_text(spot: Row) -> str:
    voxel = ", ".join(str(spot[axis]) for axis in "ijk" if isinstance(spot[axis], int))
    if not spot["direction"]:  # the image has no orientation, or the whole structure is lost
        return f"{spot['description']}; voxel {voxel}"
    position = ", ".join(fixed(mm).replace("-", "−") for mm in dicom_position(spot))
    return f"{spot['description']}; at {position} mm; voxel {voxel}"


def _fitted(entries: list[Entry], room: int) -> list[Entry]:
    """The smaller errors give way first, then the dose figures, the worst error and all reasons but the first."""
    most_errors = max([1, *(len(entry.errors) for entry in entries)])
    versions = [
        [entry._replace(errors=entry.errors[:count]) for entry in entries] for count in range(most_errors, 0, -1)
    ]
    versions += [[entry._replace(dose="", errors=entry.errors[:count]) for entry in entries] for count in (1, 0)]
    shortest = [Entry(entry.judgement, entry.reasons.partition("; ")[0], "", []) for entry in entries]
    return next((own for own in versions if sum(entry.line_count for entry in own) <= room), shortest)


def _lines(texts: list[str]) -> int:
    return sum(ceil(len(text) / LETTERS_PER_LINE) for text in texts)


def fixed(value: float, decimals: int = 1) -> str:
    return "–" if isnan(value) else f"{value:z.{decimals}f}".replace("inf", "∞")


def _further_limits(judgement: Judgement, run: Result) -> str:
    texts = []
    for name, kind, limit in judgement.limits.bounds:
        metric = judgement.contour.metrics(name)
        texts.append(f"{metric.title} {_BOUND_SIGNS[kind]}{limit:g}{unit_suffix(metric)}")
    constraints = run.protocol.clinical.constraints_on(*judgement.contour.structure)
    return "; ".join([*texts, *(f"the same answer to {constraint.text}" for constraint in constraints)])
