"""segscore evaluate"""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Unpack

from cyclopts import Parameter

from segscore.api.declare import Heading
from segscore.api.options import CohortOptions
from segscore.cli.options import GROUPS, with_options
from segscore.cli.output import (
    FINDINGS_SHOWN_PER_KIND,
    Format,
    exit_status,
    print_rows,
    progress_bar,
    say,
    say_findings,
)


@with_options
def evaluate(
    reference: Path | None = None,
    /,
    *predictions: str,
    format: Format = "table",
    scheduler: Annotated[str | None, Parameter(group=GROUPS[Heading.SPEED])] = None,
    **options: Unpack[CohortOptions],
) -> int:
    """Score predictions against a reference. With a run folder, the same command resumes an interrupted run.

    For example: segscore evaluate labels unet resunet --labels liver=1 spleen=2 -o run

    Parameters
    ----------
    reference
        The reference: a file, a folder with one per case, a pattern such as 'data/{case}/seg.nii.gz', or DICOM
        files selected as in 'export[StructureSetLabel=Clinical]'.
    predictions
        One file, folder or pattern per method. NAME=PATH names a method.
    format
        How to print the results.
    scheduler
        The address of a Dask scheduler whose workers score the cases.
    """
    from segscore.api.evaluate import evaluate_cohort
    from segscore.cli.clinic_view import fits_clinic_view
    from segscore.runs.cluster import cluster_executor

    cluster = cluster_executor(scheduler) if scheduler else nullcontext()
    with cluster as executor, progress_bar("Scoring cases") as progress:
        run = evaluate_cohort(
            reference, predictions, hotspots=format == "table", executor=executor, progress=progress, **options
        )
    say_findings(run.findings, shown_per_kind=1 if fits_clinic_view(run) else FINDINGS_SHOWN_PER_KIND)
    if format == "table":
        from segscore.cli.scores_view import print_run

        print_run(run)
    else:
        print_rows(run.results.columns, run.results.rows, format)
        if run.protocol.challenge:
            where = f"{run.folder / 'official.csv'} has" if run.folder else "With -o RUN, official.csv has"
            say(f"These rows follow segscore's own rules. {where} the official scores.")
    if run.conclusions:
        from segscore.cli.cohort_view import say_what_holds

        say_what_holds(run, run.conclusions)
    if run.folder:
        report = run.folder / "report.html"
        say(f"Saved in {run.folder}; open {report}" if report.is_file() else f"Saved in {run.folder}")
    return exit_status(run.findings)
