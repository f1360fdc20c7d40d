"""The user's table of cases: whose scan each is, and covariates for subgroups.

A patient's scans are averaged, and then patients are resampled and tested. One infinite distance makes the patient's
infinite in medians and rank tests. Limits of agreement and the ICC stay those of single scans.

DICOM references that share a PatientID are one patient. An ID that has no digit, or that every reference has, is taken
for an anonymiser's placeholder and joins nothing. A `{patient}` in a pattern, or a case table, has the last word.

`--case-table` takes a CSV file in UTF-8 or an xlsx workbook, with a row for every case of the run. Further rows, a
title above the header, the separator and the headings' letter case do not matter. It does not change the run's own
`summary.csv`: read the `estimates.csv` of `compare -o`.

- `case`, `case_id`, `scan` or `file`: the case's name or file name. `7` finds `007`, and a file name finds its
  pseudonym.
- `patient`, `subject` or `participant`, each also with `_id`: optional. No output holds this column.
- Any other column is a covariate for `--by`.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from segscore.analysis.statistics.user_tables import read_table
from segscore.base.errors import InputError
from segscore.base.names import name_key, plain_name
from segscore.base.text_table import Line, TextTable
from segscore.cases.case_names import CASE_HEADINGS, PATIENT_HEADINGS, loosely
from segscore.runs.result import Result

if TYPE_CHECKING:
    from segscore.analysis.statistics.user_tables import TableSource

    CaseTableSource = TableSource


@dataclass(frozen=True)
class CaseTable:
    """Cells by the run's case names. Patients only group cases, and appear in no output."""

    patients: dict[str, str] | None
    covariates: dict[str, dict[str, str]]  # by heading


def read_case_table(source: "CaseTableSource | None", run: Result, *, for_subgroups: bool = False) -> CaseTable | None:
    """A CSV file, an xlsx file or a data frame with a row for each case of the run."""
    if source is None:
        return None
    table = read_table(source, CASE_HEADINGS, "the case table")
    case_column, patient_column = table.column(*CASE_HEADINGS) or 0, table.column(*PATIENT_HEADINGS)
    lines = _lines_by_case(table, case_column, run)
    patients = None
    if patient_column is not None:
        patients = {case: plain_name(line.cells[patient_column]).casefold() for case, line in lines.items()}
        for case, patient in patients.items():
            if not patient:
                raise table.refusal(lines[case], f"case {case} has no patient. Fill in that cell.")
    elif not for_subgroups:
        raise InputError(
            "The case table would change nothing: it has no column named patient. "
            "Rename the column that says whose scan each case is, or give `segscore compare` a covariate with `--by=`."
        )
    return CaseTable(patients, _covariates(table, lines))


def _covariates(table: TextTable, lines: dict[str, Line]) -> dict[str, dict[str, str]]:
    identifying = {name_key(heading) for heading in CASE_HEADINGS + PATIENT_HEADINGS}
    covariates = {}
    for column, heading in enumerate(table.header):
        if heading and name_key(heading) not in identifying and table.column(heading) is not None:
            covariates[heading] = {case: plain_name(line.cells[column]) for case, line in lines.items()}
    return covariates


def _lines_by_case(table: TextTable, column: int, run: Result) -> dict[str, Line]:
    exact: dict[str, list[Line]] = {}
    loose: dict[str, list[Line]] = {}
    cases = run.results.names("case")
    names = set(map(run.case_of, cases))
    for line in table.lines:
        exact.setdefault(line.cells[column], []).append(line)
        if line.cells[column] not in names:
            loose.setdefault(loosely(line.cells[column]), []).append(line)
    files = run.file_names()
    found, missing = {}, []
    for case in cases:
        name = run.case_of(case)
        lines = exact.get(name) or loose.get(loosely(name)) or loose.get(loosely(files.get(name, name)))
        if not lines:
            missing.append(case)
            continue
        found[case] = lines[0]
        for line in lines:
            if line.cells != lines[0].cells:
                raise table.refusal(line, f"case {case} is already on line {lines[0].number}. Keep one row per case.")
    if missing:
        raise InputError(
            f"{table.path} has no row for {len(missing)} of the run's {len(cases)} cases, such as "
            f"{', '.join(missing[:3])}. Add them to its column {table.header[column]!r}, named as in results.csv."
        )
    return found
