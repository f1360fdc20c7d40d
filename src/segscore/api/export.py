"""Writing a run's errors for other viewers."""

from pathlib import Path
from threading import Lock
from typing import Unpack

from segscore.analysis.statistics.select_scores import chosen_names, method_names, structure_names
from segscore.api.declare import takes_options
from segscore.api.export_options import ExportOptions
from segscore.api.load_run import as_run
from segscore.api.report import known_cases
from segscore.api.study import warn_of
from segscore.base.errors import InputError
from segscore.base.files import PathLike
from segscore.base.findings import Finding
from segscore.base.lists import as_list
from segscore.base.outputs import Outputs
from segscore.base.threads import Progress, map_in_threads, usable_cores
from segscore.report.export.plan import ExportPlan
from segscore.runs.input_fields import methods_of_seeds
from segscore.runs.result import Result

MAX_THREADS = 4  # each holds a case and its meshes


@takes_options
def export(run: Result | PathLike, **options: Unpack[ExportOptions]) -> list[Path]:
    """Write error maps, coloured surfaces and the worst errors for 3D Slicer, ITK-SNAP and ParaView.

    Parameters
    ----------
    run : Result or path
        A result, or a run folder. Its input files must still be there.
    **options

    Returns
    -------
    list of Path
        The files that were written.

    Warns
    -----
    SegscoreWarning
        For each case that could not be exported.

    Examples
    --------
    On the run that `segscore.demo("demo")` writes:

    >>> import segscore
    >>> paths = segscore.export("demo/run", cases="case_03", methods="island", output="for-slicer")
    >>> [path.name for path in paths[:3]]
    ['errors.seg.nrrd', 'errors.vti', 'worst-errors.mrk.json']
    """
    paths, findings = export_with_findings(as_run(run), options)
    warn_of(findings, stacklevel=3)
    return paths


def export_with_findings(
    run: Result, options: ExportOptions, progress: Progress | None = None
) -> tuple[list[Path], list[Finding]]:
    """The last path is that of ITK-SNAP's labels, which lie in the export's own folder."""
    if not (options.get("output") or run.folder):
        raise InputError("These results have no run folder. Say where the files go: `--output export`.")
    folder = Path(options.get("output") or Path(run.folder or "") / "export")
    cases = list(dict.fromkeys(known_cases(run, as_list(options.get("cases"))))) or run.results.names("case")
    methods = chosen_names("method", as_list(options.get("methods")), method_names(run))
    structures = chosen_names("structure", map(str, as_list(options.get("structures"))), structure_names(run))
    seeds = [seed for seed, method in methods_of_seeds(run.results).items() if method in methods or not methods]
    plan = ExportPlan(run, cases, seeds, structures, Outputs(folder, bool(options.get("overwrite"))))
    finished_count, counting = 0, Lock()

    def export_case(case: str) -> list[Path] | Finding:
        nonlocal finished_count
        outcome = _written_case(plan, case)
        with counting:
            finished_count += 1
            if progress:
                progress(finished_count, len(cases))
        return outcome

    outcomes = map_in_threads(export_case, cases, min(usable_cores(), MAX_THREADS))
    findings = [outcome for outcome in outcomes if isinstance(outcome, Finding)]
    paths = [path for outcome in outcomes if isinstance(outcome, list) for path in outcome]
    if not paths:
        raise InputError(findings[0].text if findings else "None of these methods has a mask to export.")
    return [*paths, plan.write_labels()], findings


def _written_case(plan: ExportPlan, case: str) -> list[Path] | Finding:
    try:
        views = plan.case_views(case)
    except InputError as error:
        return Finding("not-exported", "warning", f"{case} was not exported. {error.text}", case)
    return list(plan.write_case(case, views))
