"""The printable review sheet."""

from collections import Counter
from dataclasses import dataclass
from math import ceil, isnan
from typing import NamedTuple

from segscore.analysis.qa.baseline import Baseline
from segscore.analysis.qa.causes import GrossErrors
from segscore.analysis.qa.stages import StageTable
from segscore.analysis.qa.verdicts import CATEGORIES, Judgement, unit_suffix
from segscore.base.findings import Finding
from segscore.base.sheet import Sheet
from segscore.base.types import Row, number_in
from segscore.base.version import __version__
from segscore.measures.dicom_position import dicom_position
from segscore.protocol.qa_limits import QaSettings
from segscore.report.markup import render
from segscore.runs.result import Result
from segscore.runs.scores import scan_of

# What two pages hold, of A4 and of US Letter, beside a patient's heading and the lines to sign.
LINES_PER_PATIENT, LETTERS_PER_LINE = 112, 70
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

    def page(self, template: str, **values: object) -> str:
        return render(
            template,
            **vars(self),
            fixed=fixed,
            bounds_text=_bounds_text,
            version=__version__,
            by_structure={judgement.contour.structure[0]: judgement for judgement in self.judged},
            **values,
        )


class Entry(NamedTuple):
    """A contour on its patient's pages."""

    judgement: Judgement
    reasons: str
    dose: str
    errors: list[str]  # the worst first

    @property
    def line_count(self) -> float:
        return _lines([self.reasons, self.dose, *self.errors]) + ROW_PADDING_LINES


class PatientPages(NamedTuple):
    entries: list[Entry]  # of the contours to decide on
    accepted: dict[str, list[str]]  # the structures, by method
    problems: list[Finding]
    is_shortened: bool


def review_html(review: Review) -> str:
    """An overview, then at most two pages to sign for each case that has something to decide."""
    cases: dict[str, list[Judgement]] = {}
    tallies: dict[object, Counter[str]] = {}
    for judgement in review.judged:
        row = judgement.contour.row
        cases.setdefault(scan_of(row), []).append(judgement)
        tallies.setdefault(row["method"], Counter()).update([judgement.category, judgement.verdict])
    problems: dict[str, list[Finding]] = {}
    for finding in review.run.findings:
        if finding.severity != "note":
            problems.setdefault(finding.case, []).append(finding)
    open_cases = {
        case: _patient_pages(own, problems.get(case, []), review.settings)
        for case, own in cases.items()
        if any(judgement.verdict != "accept" for judgement in own)
    }
    return review.page("review", categories=CATEGORIES, tallies=tallies, open_cases=open_cases, case_count=len(cases))


def _patient_pages(judged: list[Judgement], problems: list[Finding], settings: QaSettings) -> PatientPages:
    accepted: dict[str, list[str]] = {}
    by_structure: dict[str, list[Entry]] = {}
    for judgement in judged:
        structure = judgement.contour.structure[0]
        if judgement.verdict == "accept":
            accepted.setdefault(str(judgement.contour.row["method"]), []).append(structure)
        else:
            by_structure.setdefault(structure, []).append(_entry(judgement))
    whole = [entry for own in by_structure.values() for entry in own]
    problems = list({finding.code: finding for finding in reversed(problems)}.values())
    room = LINES_PER_PATIENT - _lines([*map(", ".join, accepted.values()), *(own.text for own in problems)])
    # Under that gate a person decides on every error, so none may be left out.
    entries = whole if settings.gate == "three-step" else _fitted(whole, room)
    return PatientPages(entries, accepted, problems, is_shortened=entries != whole)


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
    reasons = "; ".join(judgement.reasons) or "Within its limits. Confirm each error"
    return Entry(judgement, reasons, dose, errors)


def _error_text(spot: Row) -> str:
    voxel = ", ".join(str(spot[axis]) for axis in "ijk" if isinstance(spot[axis], int))
    if not spot["direction"]:  # the image has no orientation, or the whole structure is lost
        return f"{spot['description']}; voxel {voxel}"
    position = ", ".join(fixed(mm).replace("-", "−") for mm in dicom_position(spot))
    return f"{spot['description']}; at {position} mm; voxel {voxel}"


def _fitted(entries: list[Entry], room: int) -> list[Entry]:
    """The smaller errors give way first, then the dose figures, the worst error and all reasons but the first."""
    most_errors = max(1, *(len(entry.errors) for entry in entries))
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


def _bounds_text(judgement: Judgement) -> str:
    texts = []
    for name, kind, limit in judgement.limits.bounds:
        metric = judgement.contour.metrics(name)
        texts.append(f"{metric.title} {_BOUND_SIGNS[kind]}{limit:g}{unit_suffix(metric)}")
    return "; ".join(texts)
