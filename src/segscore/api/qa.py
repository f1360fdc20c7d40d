"""Holding a run's contours to their limits.

- `qa.csv`: one row per contour: `method`, `case`, `structure`, `label`, `category`, `verdict`, `reasons`, `dice`, `hd`,
  `size_limit`, `drift_limit`, `worst_error`, and its position as `dicom_x`, `dicom_y` and `dicom_z`; then `contour_id`,
  and with `--decisions` the `decision`. Regions have no row, nor do structures that are absent or have no usable
  reference.
- `pass_rates.csv`: for each method and structure: `contours`, how many `passed`, the `rate` with Wilson's interval, how
  many `failed_outright` for being missed, spurious or unreadable, how many are `unchecked` because they break no limit
  but lack a figure such as their dose, and how many were `not_drawn`.
- `commissioning.html`: the report to sign: pass rates, geometry, dose differences, constraints and the limits used.
- `review.html`: the review sheet, to fill in on screen or on paper.
- `review_agreement.csv`: with `--decisions`: how the limits and the reviewers agree, for each method and structure.
- `stage_confusion.csv`: the stage confusion tables, one cell per row, if the run has stages.

`report.html` shows the same verdicts. After `qa` with other limits than the run's, run `segscore report` again, and it
takes them from `qa.csv`. `qa` says when that is needed.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from segscore.analysis.qa.agreement import Agreement, agreement
from segscore.analysis.qa.baseline import Baseline, fit_baseline, read_baseline, write_baseline
from segscore.analysis.qa.causes import GrossErrors, gross_errors
from segscore.analysis.qa.contours import Contour, contours_of
from segscore.analysis.qa.decisions import Decided, decision_sheet, outcome, read_decisions
from segscore.analysis.qa.findings import BAD_REFERENCE, baseline_findings, fitting_findings, unapplied_rules
from segscore.analysis.qa.pass_rates import pass_rates
from segscore.analysis.qa.saved_verdicts import VERDICTS_FILE, verdicts_digest
from segscore.analysis.qa.stages import StageTable, stage_sheet, stage_tables
from segscore.analysis.qa.verdicts import Judgement, as_sheet, judge, judgements, tally
from segscore.api.backgrounds import with_own_scans
from segscore.api.build_protocol import checked_protocol_file, given_changes
from segscore.api.declare import takes_options
from segscore.api.load_run import as_run
from segscore.api.qa_options import QaOptions
from segscore.base.csv_text import csv_text
from segscore.base.errors import InputError, unknown_choice
from segscore.base.files import PathLike
from segscore.base.findings import Finding, finding_lines
from segscore.base.lists import as_list
from segscore.base.outputs import Outputs
from segscore.base.sheet import Sheet
from segscore.base.wording import listed
from segscore.cases.diagnostics import NAMES_SHOWN
from segscore.protocol.changes import changed_protocol
from segscore.protocol.qa_limits import QaSettings
from segscore.protocol.tables import Tables, protocol_differences, protocol_from_tables
from segscore.report.commissioning import commissioning_html
from segscore.report.error_pictures import Pictures, error_pictures
from segscore.report.identified_sheets import IdentifiedSheets
from segscore.report.review import Review, is_listed, review_html
from segscore.report.run_title import run_title
from segscore.runs.result import Result
from segscore.runs.run_cases import thread_count
from segscore.runs.run_outputs import REPORT, output_folder

if TYPE_CHECKING:
    import pandas as pd

PASS_RATES, STAGES, AGREEMENT = "pass_rates.csv", "stage_confusion.csv", "review_agreement.csv"
REVIEW, COMMISSIONING = "review.html", "commissioning.html"
SET_IN_SCORING = ("clinical.constraints", "clinical.stages", "tolerance", "convention.name", "preprocessing")


@dataclass(frozen=True, repr=False)
class QaResult:
    """What `qa` returns.

    Attributes
    ----------
    contours
        The rows of `qa.csv`: each contour's category, verdict and reasons.
    gross_errors
        For each method that has any, where in the image they lie.
    stages
        The confusion tables of stages, if the run has stages.
    findings
        What could not be checked.
    pass_rates
        The rows of `pass_rates.csv`: how many contours pass, for each method and structure.
    decisions
        What each reviewer last decided on each contour, with the comment. No file of the run holds the comments.
    agreement
        If decisions were given, how well the limits agree with them. It prints as a few sentences, and its `sheet`
        has the rows of `review_agreement.csv`.
    identified_sheets
        The sheets that name their patient, if they were asked for.
    review_sheet, commissioning_report
        The printable pages, or None if nothing was written.
    """

    contours: Sheet
    gross_errors: list[GrossErrors]
    stages: list[StageTable]
    findings: list[Finding]
    pass_rates: Sheet
    decisions: Sheet
    agreement: Agreement | None
    identified_sheets: list[Path]
    review_sheet: Path | None = None
    commissioning_report: Path | None = None

    @property
    def needs_review(self) -> bool:
        """Whether any contour breaks a limit, or could not be checked because its reference is unreadable."""
        has_unchecked = any(finding.code == BAD_REFERENCE for finding in self.findings)
        return has_unchecked or any(row["verdict"] == "review" for row in self.contours.rows)

    def to_frame(self) -> "pd.DataFrame":
        """The rows of `qa.csv`."""
        return self.contours.to_frame()

    @property
    def tally(self) -> str:
        """How many contours have each verdict, in a sentence."""
        return tally(self.contours.rows)

    def __repr__(self) -> str:
        agreed = [str(self.agreement)] if self.agreement else []
        return "\n".join([self.tally, *agreed, *finding_lines(self.findings)])


@takes_options
def qa(run: Result | PathLike, **options: Unpack[QaOptions]) -> QaResult:
    """Say which contours of a run need a second look, and why.

    The verdicts, the pass rates, the review sheet and the commissioning report go to `output`, or else to the
    run's folder if it has one.

    Parameters
    ----------
    run : Result or path
        A result, or a run folder.
    **options

    Returns
    -------
    QaResult

    Examples
    --------
    On the run that `segscore.demo("demo")` writes:

    >>> import segscore
    >>> segscore.qa("demo/run", method="island").needs_review
    True
    """
    run = as_run(run)
    output, overwrite = options.get("output"), bool(options.get("overwrite"))
    folder = run.folder if output is None else output_folder(output)
    protocol_file, method = options.get("protocol"), options.get("method")
    given_tables = None if protocol_file is None else checked_protocol_file(protocol_file)
    limits = _qa_settings(run, given_tables, options)
    every_contour = contours_of(run)
    contours = _chosen(run, every_contour, method)
    stages = [table for table in stage_tables(run) if method in (None, table.method)]
    decision_files = list(map(Path, as_list(options.get("decisions"))))
    decided, of_decisions = read_decisions(decision_files, every_contour)

    outputs = Outputs(folder, overwrite) if folder else None
    if outputs:
        optional = {STAGES: stages, AGREEMENT: decision_files}
        outputs.claim([VERDICTS_FILE, PASS_RATES, REVIEW, COMMISSIONING, *filter(optional.get, optional)])
    identified = None
    if private_folder := options.get("identified_sheets"):
        cases = list(dict.fromkeys(str(contour.row["case"]) for contour in contours))
        identified = IdentifiedSheets(run, cases, Path(private_folder), folder, overwrite=overwrite)

    findings = unapplied_rules(run, contours, limits) + _unapplied_settings(run, given_tables)
    usual, judged, of_baselines = _judged(run, contours, limits, options)
    findings += of_baselines
    agreed = agreement(judged, decided, run.protocol.statistics.confidence) if decision_files else None
    pictures: Pictures = {}
    if (outputs or identified) and options.get("pictures") is not False:
        on_the_sheet = [judgement.contour for judgement in judged if is_listed(judgement, decided)]
        pictures, of_pictures = error_pictures(
            with_own_scans(run) if options.get("scans") else run, on_the_sheet, thread_count(None)
        )
        findings += of_pictures
    review = Review(
        run=run,
        settings=limits,
        baseline=usual,
        judged=judged,
        pass_rates=pass_rates(run, judged),
        gross_errors=gross_errors(judged),
        stages=stages,
        findings=findings,
        title=run_title(run),
        pictures=pictures,
        decided=decided,
        agreement=agreed,
    )
    result = QaResult(
        contours=_with_decisions(as_sheet(judged), decided) if agreed else as_sheet(judged),
        gross_errors=review.gross_errors,
        stages=stages,
        findings=[*findings, *of_decisions, *_kept_in_the_run(decision_files, run)],
        pass_rates=review.pass_rates,
        decisions=decision_sheet(decided, contours),
        agreement=agreed,
        identified_sheets=identified.write(review) if identified else [],
    )
    return _written(result, review, outputs) if outputs else result


def _judged(
    run: Result, contours: list[Contour], limits: QaSettings, options: QaOptions
) -> tuple[Baseline | None, list[Judgement], list[Finding]]:
    """With the baseline that was applied. One that is asked for is saved."""
    findings, usual = list[Finding](), None
    if baseline := options.get("baseline"):
        usual = read_baseline(Path(baseline), run.protocol)
        findings += baseline_findings(usual, contours, str(baseline))
    judged = judgements(contours, limits, usual)
    if save_baseline := options.get("save_baseline"):
        fitted = fit_baseline(contours, run.protocol)
        write_baseline(fitted, Path(save_baseline), bool(options.get("overwrite")))
        findings += fitting_findings(fitted, judged)
    return usual, judged, findings


def _unapplied_settings(run: Result, tables: Tables | None) -> list[Finding]:
    """A protocol's constraints or tolerances take effect only when the contours are scored."""
    if tables is None:
        return []
    differences = protocol_differences(run.protocol, protocol_from_tables(tables, "the protocol"))
    unapplied = [key for key in differences if key.startswith(SET_IN_SCORING) and key.partition(".")[0] in tables]
    if not unapplied:
        return []
    text = (
        f"The protocol differs from the run in {listed(unapplied, NAMES_SHOWN)}, but only its [qa] limits were "
        "applied. To apply the rest, give it to `segscore evaluate`."
    )
    return [Finding("qa-settings-unapplied", "warning", text)]


def _with_decisions(verdicts: Sheet, decided: Decided) -> Sheet:
    """Without the comments, which may name a patient."""
    rows = [row | {"decision": outcome(decided.get(str(row["contour_id"]), ()))} for row in verdicts.rows]
    return Sheet((*verdicts.columns, "decision"), rows)


def _kept_in_the_run(decision_files: list[Path], run: Result) -> list[Finding]:
    text = "{} lies in the run folder. Its comments may name a patient, so move it before you pass the folder on."
    inside = [path for path in decision_files if run.folder and path.resolve().is_relative_to(run.folder.resolve())]
    return [Finding("qa-decisions-in-run", "warning", text.format(path)) for path in inside]


def _written(result: QaResult, review: Review, outputs: Outputs) -> QaResult:
    stale_report = _about_the_report(result.contours, review.run, outputs)
    sheets = {VERDICTS_FILE: result.contours, PASS_RATES: result.pass_rates}
    if result.stages:
        sheets[STAGES] = stage_sheet(result.stages)
    if result.agreement:
        sheets[AGREEMENT] = result.agreement.sheet
    else:
        replace(outputs, overwrite=False).discard([AGREEMENT])  # it would be about other verdicts
    for name, sheet in sheets.items():
        outputs.write_text(name, csv_text(sheet.columns, sheet.rows))
    return replace(
        result,
        findings=[*result.findings, *stale_report, *outputs.findings],
        review_sheet=outputs.write_text(REVIEW, review_html(review)),
        commissioning_report=outputs.write_text(COMMISSIONING, commissioning_html(review)),
    )


def _about_the_report(verdicts: Sheet, run: Result, outputs: Outputs) -> list[Finding]:
    """A report shows the verdicts that its run folder held when it was written."""
    report = outputs.folder / REPORT
    if run.folder is None or outputs.folder.resolve() != run.folder.resolve() or not report.is_file():
        return []
    current = {row["contour_id"]: row for row in [*judge(run).rows, *verdicts.rows]}
    if verdicts_digest(current.values()).encode() in report.read_bytes():
        return []
    text = f"{REPORT} was written with other verdicts. To see and review these in it, run `segscore report` again."
    return [Finding("qa-report-differs", "note", text)]


def _chosen(run: Result, contours: list[Contour], method: str | None) -> list[Contour]:
    if method is not None and method not in run.results.names("method"):
        raise unknown_choice("method", method, run.results.names("method"))
    contours = [contour for contour in contours if method in (None, contour.row["method"])]
    if not contours:
        # An empty gate would pass everything.
        raise InputError("This run holds no contour to check. See what its files hold with `segscore check`.")
    return contours


def _qa_settings(run: Result, tables: Tables | None, options: QaOptions) -> QaSettings:
    """The run's limits, or a protocol's in their place, under the caller's changes."""
    changes = given_changes(options, QaOptions)
    if tables is not None:
        if "qa" not in tables:
            raise InputError(
                f"{options.get('protocol')} has no [qa] section. Add one, or leave out `--protocol=` to use the run's."
            )
        changes = {"qa": tables["qa"]} | changes
    changed = changed_protocol(run.protocol, changes)
    if others := [key for key in protocol_differences(run.protocol, changed) if not key.startswith("qa.")]:
        raise InputError(f"`segscore qa` can change only qa settings. Give {others[0]} to `segscore evaluate`.")
    return changed.qa
