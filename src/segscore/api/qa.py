"""Holding a run's contours to their limits."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from segscore.analysis.qa.baseline import fit_baseline, read_baseline, write_baseline
from segscore.analysis.qa.causes import GrossErrors, gross_errors
from segscore.analysis.qa.contours import Contour, contours_of
from segscore.analysis.qa.findings import baseline_findings, fitting_findings, unapplied_rules
from segscore.analysis.qa.pass_rates import pass_rates
from segscore.analysis.qa.stages import StageTable, stage_sheet, stage_tables
from segscore.analysis.qa.verdicts import as_sheet, judgements
from segscore.api.build_protocol import checked_protocol_file, given_changes
from segscore.api.declare import takes_options
from segscore.api.load_run import as_run
from segscore.api.qa_options import QaOptions
from segscore.base.csv_text import csv_text
from segscore.base.errors import InputError, unknown_choice
from segscore.base.files import PathLike
from segscore.base.findings import Finding, finding_lines
from segscore.base.outputs import Outputs
from segscore.base.sheet import Sheet
from segscore.protocol.changes import changed_protocol
from segscore.protocol.qa_limits import QaSettings
from segscore.protocol.tables import protocol_differences
from segscore.report.commissioning import commissioning_html
from segscore.report.review import Review, review_html
from segscore.runs.result import Result
from segscore.runs.run_outputs import output_folder

if TYPE_CHECKING:
    import pandas as pd

VERDICTS, PASS_RATES, STAGES = "qa.csv", "pass_rates.csv", "stage_confusion.csv"
REVIEW, COMMISSIONING = "review.html", "commissioning.html"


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
    review_sheet, commissioning_report
        The printable pages, or None if nothing was written.
    """

    contours: Sheet
    gross_errors: list[GrossErrors]
    stages: list[StageTable]
    findings: list[Finding]
    pass_rates: Sheet
    review_sheet: Path | None = None
    commissioning_report: Path | None = None

    @property
    def needs_review(self) -> bool:
        """Whether any contour breaks a limit."""
        return any(row["verdict"] == "review" for row in self.contours.rows)

    def to_frame(self) -> "pd.DataFrame":
        """The rows of `qa.csv`."""
        return self.contours.to_frame()

    @property
    def tally(self) -> str:
        """How many contours have each verdict, in a sentence."""
        counts = Counter(row["verdict"] for row in self.contours.rows)
        to_confirm = f", {counts['confirm']} with errors to confirm" if counts["confirm"] else ""
        return f"Contours: {counts['review']} to review{to_confirm}, {counts['accept']} accepted."

    def __repr__(self) -> str:
        return "\n".join([self.tally, *finding_lines(self.findings)])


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
    method, baseline, output = options.get("method"), options.get("baseline"), options.get("output")
    run = as_run(run)
    folder = run.folder if output is None else output_folder(output)
    limits = _qa_settings(run, options)
    contours = _contours(run, method)
    stages = [table for table in stage_tables(run) if method in (None, table.method)]
    overwrite = bool(options.get("overwrite"))
    outputs = Outputs(folder, overwrite) if folder else None
    if outputs:
        outputs.claim([VERDICTS, PASS_RATES, REVIEW, COMMISSIONING, *([STAGES] if stages else [])])
    findings = unapplied_rules(run, contours, limits)
    usual = read_baseline(Path(baseline), run.protocol) if baseline else None
    if usual:
        findings += baseline_findings(usual, contours, str(baseline))
    judged = judgements(contours, limits, usual)
    if save_baseline := options.get("save_baseline"):
        fitted = fit_baseline(contours, run.protocol)
        write_baseline(fitted, Path(save_baseline), overwrite)
        findings += fitting_findings(fitted, judged)

    sheet, rates, gross = as_sheet(judged), pass_rates(run, judged), gross_errors(judged)
    result = QaResult(sheet, gross, stages, findings, rates)
    if not outputs:
        return result
    sheets = {VERDICTS: sheet, PASS_RATES: rates} | ({STAGES: stage_sheet(stages)} if stages else {})
    for name, own in sheets.items():
        outputs.write_text(name, csv_text(own.columns, own.rows))
    review = Review(run, limits, usual, judged, rates, gross, stages, findings)
    return replace(
        result,
        review_sheet=outputs.write_text(REVIEW, review_html(review)),
        commissioning_report=outputs.write_text(COMMISSIONING, commissioning_html(review)),
    )


def _contours(run: Result, method: str | None) -> list[Contour]:
    if method is not None and method not in run.results.names("method"):
        raise unknown_choice("method", method, run.results.names("method"))
    contours = [contour for contour in contours_of(run) if method in (None, contour.row["method"])]
    if not contours:
        # An empty gate would pass everything.
        raise InputError("This run holds no contour to check. See what its files hold with `segscore check`.")
    return contours


def _qa_settings(run: Result, options: QaOptions) -> QaSettings:
    """The run's limits, or a protocol's in their place, under the caller's changes."""
    changes = given_changes(options, QaOptions)
    if (protocol := options.get("protocol")) is not None:
        tables = checked_protocol_file(protocol)
        if "qa" not in tables:
            raise InputError(f"{protocol} has no [qa] section. Add one, or leave out `--protocol=` to use the run's.")
        changes = {"qa": tables["qa"]} | changes
    changed = changed_protocol(run.protocol, changes)
    if others := [key for key in protocol_differences(run.protocol, changed) if not key.startswith("qa.")]:
        raise InputError(f"`segscore qa` can change only qa settings. Give {others[0]} to `segscore evaluate`.")
    return changed.qa
