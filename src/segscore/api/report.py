"""Writing a run's report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from segscore.analysis.statistics.case_table import read_case_table
from segscore.analysis.statistics.merge_runs import merged
from segscore.api.backgrounds import with_backgrounds, with_own_scans
from segscore.api.declare import takes_options
from segscore.api.load_run import Runs, opened_runs
from segscore.api.picture_options import PictureOptions, ReportOptions
from segscore.api.study import warn_of
from segscore.base.errors import InputError, unknown_choice
from segscore.base.files import PathLike
from segscore.base.findings import Finding
from segscore.base.lists import as_list
from segscore.base.outputs import Outputs
from segscore.readers.registry import image_suffix
from segscore.report.page.document import Page, report_html
from segscore.report.page.pictures_held import pictures_held
from segscore.report.subject import Subject
from segscore.runs.result import Result
from segscore.runs.run_cases import thread_count
from segscore.runs.run_outputs import REPORT, run_outputs

MAX_CHOICES_LISTED = 30


@takes_options
def write_report(run: Runs, *more: Result | PathLike, **options: Unpack[ReportOptions]) -> Path:
    """Write a run's report as one HTML file that needs no network.

    Parameters
    ----------
    run, *more : results or run folders
        Several runs with the same protocol and cases give one report of all their methods. They need an `output`.
    **options

    Returns
    -------
    Path
        The file that was written.

    Warns
    -----
    SegscoreWarning
        For each case whose pictures or scan could not be shown.

    Examples
    --------
    On the run that `segscore.demo("demo")` writes:

    >>> import segscore
    >>> segscore.write_report("demo/run", output="aorta.html", cases=["case_03"]).name
    'aorta.html'
    """
    path, findings = report_with_findings(as_one_run([*as_list(run), *more] if more else run), options)
    warn_of(findings, stacklevel=3)
    return path


def as_one_run(runs: Runs) -> Result:
    return merged(opened_runs(runs, {}))


def report_with_findings(run: Result, options: ReportOptions) -> tuple[Path, list[Finding]]:
    """The findings say which pictures could not be made."""
    path = report_path(run, options.get("output"))
    outputs = run_outputs(path.parent, overwrite=bool(options.get("overwrite")))
    warnings = _write(run, options, outputs, path.name, thread_count(None))
    return path, [*warnings, *outputs.findings]


def _write(run: Result, options: ReportOptions, outputs: Outputs, name: str, jobs: int) -> list[Finding]:
    outputs.claim([name])
    page = report_html(subject_of(run, options), known_cases(run, options.get("cases")), jobs)
    if not outputs.overwrite:
        _refuse_poorer(page, outputs.folder / name, run)
    outputs.write_text(name, page.html)
    return page.warnings


def _refuse_poorer(page: Page, path: Path, run: Result) -> None:
    """Pictures cannot be made again once their inputs are gone."""
    held = pictures_held(path, run.results.names("case"))
    remedy = "write another file with `--output other.html`, or pass `--overwrite` to replace it."
    for warning in page.warnings:
        # A warning without a case holds for all.
        is_held = warning.case in held.cases if warning.case else bool(held.cases)
        if is_held and (warning.code == "no-pictures" or (warning.code == "no-scan" and held.has_scans)):
            where = f" of case {warning.case}" if warning.case else ""
            raise InputError(
                f"{path} holds pictures{where} that cannot be made again. "
                f"{warning.text.removeprefix('No pictures. ')} Put the inputs back, {remedy}"
            )
    if held.has_scans and not page.pictures_held.has_scans:
        raise InputError(
            f"{path} shows scans, and the new report would not. Pass `--scans` or `--image=` again, {remedy}"
        )


def subject_of(run: Result, options: PictureOptions) -> Subject:
    shown = with_backgrounds(with_own_scans(run) if options.get("scans") else run, options.get("image"))
    return Subject(shown, read_case_table(options.get("case_table"), run))


def report_after_scoring(run: Result, outputs: Outputs, jobs: int, *, scans: bool = False) -> list[Finding]:
    """Write the report of a run that has just been saved. Its results stand whatever happens here."""
    # Saving deletes a report of other results. One that is left may hold cases or scans that were asked for.
    if not scans and outputs.is_untouched(REPORT) and pictures_held(outputs.folder / REPORT, ()).cases:
        return []
    try:
        return _write(run, {"scans": scans}, outputs, REPORT, jobs)
    except Exception as error:
        cause = (
            error.text
            if isinstance(error, InputError)
            else f"{type(error).__name__}: {error}. This is a fault in segscore."
        )
        return [Finding("no-report", "warning", f"The results are saved, but the report is not: {cause}")]


def report_path(run: Result, output: PathLike | None) -> Path:
    if output is None and run.folder is None:
        raise InputError(
            "These results have no run folder of their own. Say where the report goes: `--output all.html`."
        )
    path = Path(output or run.folder or "")
    if path.is_dir():
        return path / REPORT
    # Anything else might be a mask or a table, which must not be overwritten.
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report cannot be called {path}. Give a name that ends in .html, or an existing folder.")
    return path


def known_cases(run: Result, names: Sequence[str] | None) -> list[str]:
    """The run's names for cases given by those, or by their reference's file name, with or without its ending."""
    cases, files = run.results.names("case"), run.file_names().items()
    spellings = {name: case for case, file in files for name in (file, file.removesuffix(image_suffix(Path(file))))}
    spellings |= {case: case for case in cases}
    return [known_name("case", spellings.get(name, name), cases) for name in map(str, as_list(names))]


def known_name(kind: str, name: str, names: Sequence[str]) -> str:
    if name not in names:
        refusal = unknown_choice(kind, name, names)
        if len(names) > MAX_CHOICES_LISTED:
            raise InputError(refusal.text.partition(" Choose from:")[0] + " See results.csv.")
        raise refusal
    return name
