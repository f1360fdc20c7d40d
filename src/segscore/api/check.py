"""Saying what the inputs hold and what is wrong with them."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from segscore.api.declare import takes_options
from segscore.api.options import CheckOptions
from segscore.api.study import cohort_study
from segscore.api.write_aliases import write_aliases
from segscore.base.csv_text import csv_text
from segscore.base.files import PathLike
from segscore.base.findings import Finding, finding_lines
from segscore.base.outputs import Outputs
from segscore.base.sheet import Sheet
from segscore.base.threads import Progress
from segscore.base.wording import counted
from segscore.cases.check_cohort import cohort_findings, cohort_refusals
from segscore.cases.manifest import Manifest
from segscore.cases.manifest_table import manifest_sheet
from segscore.cases.name_methods import Methods
from segscore.cases.skipped_files import COLUMNS as SKIPPED_COLUMNS
from segscore.cases.skipped_files import skipped_files
from segscore.cases.survey_export import is_unsorted_export, survey_export
from segscore.runs.describe_case import COLUMNS, describe_case
from segscore.runs.run_cases import Workers
from segscore.runs.score_case import Scoring

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class CheckResult:
    """What `check` returns.

    Attributes
    ----------
    inputs
        One row per input of each case, with its shape, spacing, orientation and structures.
    findings
        All that was noticed. What `evaluate_cohort` would refuse is an `error`.
    skipped
        The files beneath the given paths that are not read, counted by reason.
    structure_sets, command
        Only for an export that has several structure sets for a scan: these by label, manufacturer and software
        version, and the command that scores them.
    """

    inputs: Sheet
    findings: list[Finding]
    skipped: Sheet
    structure_sets: Sheet | None = None
    command: str = ""

    @property
    def can_be_scored(self) -> bool:
        """Whether no finding is an error."""
        return not any(finding.severity == "error" for finding in self.findings)

    def to_frame(self) -> "pd.DataFrame":
        """The inputs, or an export's structure sets, as a pandas data frame."""
        return (self.structure_sets or self.inputs).to_frame()

    def __repr__(self) -> str:
        heading = f"<segscore.CheckResult: {counted(len(self.inputs.rows), 'input')}; see .to_frame()>"
        return "\n".join([self.command or heading, *finding_lines(self.findings)])


@takes_options
def check(
    reference: PathLike | None = None,
    predictions: Methods = (),
    *,
    progress: Progress | None = None,
    **options: Unpack[CheckOptions],
) -> CheckResult:
    """Read, pair, align and match files as `evaluate_cohort` does, and describe them instead of scoring them.

    Parameters
    ----------
    reference : path
        A file, a folder with one file or subfolder per case, or a pattern. Left out with `manifest`.
    predictions : path, list of paths, or mapping from names to paths, optional
        One file, folder or pattern per method.
    progress : callable, optional
        Called with the number of finished cases and the number of all.
    **options

    Returns
    -------
    CheckResult

    Examples
    --------
    On the folders that `segscore.demo("demo")` writes:

    >>> import segscore
    >>> segscore.check("demo/reference", "demo/island").can_be_scored
    True
    """
    if reference is not None and not predictions and is_unsorted_export(Path(reference)):
        return _surveyed(Path(reference))
    study = cohort_study(reference, predictions, options)
    if (target := options.get("write_manifest")) is not None:
        _write_manifest(study.manifest, Path(target), overwrite=bool(options.get("overwrite")))
    scoring = Scoring.of(study.protocol)
    described = Workers(study.jobs, progress).each_case(
        partial(describe_case, scoring), study.manifest.cases, study.protocol
    )
    notes = [description.notes for description in described]
    findings = cohort_findings(study.manifest, notes, study.protocol) + cohort_refusals(notes, study.protocol)
    if (target := options.get("write_aliases")) is not None:
        findings.append(write_aliases(study, Path(target), overwrite=bool(options.get("overwrite"))))
    inputs = Sheet(COLUMNS, [row for description in described for row in description.rows])
    return CheckResult(inputs, findings, skipped_files(study.manifest, study.everything))


def _surveyed(export: Path) -> CheckResult:
    survey = survey_export(export)
    if survey.command:
        text = "The reference was guessed from the plans, approvals and labels. Make sure that it is the clinical set."
        finding = Finding("unsorted-export", "note", text)
    else:
        text = (
            "No label, manufacturer or version tells the structure sets of each scan apart. Remove those that are "
            "not meant, select by another attribute as in 'export[SeriesNumber=2]', or give a `--manifest=`."
        )
        finding = Finding("unsorted-export", "error", text)
    return CheckResult(Sheet(COLUMNS, []), [finding], Sheet(SKIPPED_COLUMNS, []), survey.structure_sets, survey.command)


def _write_manifest(manifest: Manifest, path: Path, *, overwrite: bool) -> None:
    """With a byte-order mark, without which Excel does not read it as UTF-8."""
    sheet = manifest_sheet(manifest, path.parent)
    Outputs(path.parent, overwrite).write_text(path.name, "\ufeff" + csv_text(sheet.columns, sheet.rows))
