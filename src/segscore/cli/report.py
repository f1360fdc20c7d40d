"""segscore report"""

from typing import Literal, Unpack

from segscore.api.picture_options import ONLY_OF_FIGURES, ReportCommandOptions
from segscore.base.wording import counted
from segscore.cli.options import with_options
from segscore.cli.output import DONE, say, say_findings


@with_options
def report(
    run: str,
    /,
    *more: str,
    figures: list[Literal["png", "svg", "pdf"]] | None = None,
    **options: Unpack[ReportCommandOptions],
) -> int:
    """Write a run's report as one offline HTML file, and figures for a paper.

    Parameters
    ----------
    run
        A run folder, made by `segscore evaluate -o`.
    more
        Further runs on the same cases, whose methods join the report. NAME=FOLDER names a run.
    figures
        Also save the figures for a paper in these formats, in a folder `figures` beside the report.
    """
    from segscore.api.report import as_one_run, report_path, report_with_findings

    loaded = as_one_run([run, *more])
    folder = report_path(loaded, options.get("output")).parent / "figures"
    plan = None
    if figures or any(options.get(name) is not None for name in ONLY_OF_FIGURES):
        from segscore.api.save_figures import plan_figures

        plan = plan_figures(loaded, folder, figures or ["png"], options)
    path, findings = report_with_findings(loaded, options)
    say_findings(findings)
    print(path)
    if plan:
        say(f"Saved {counted(len(plan.save()), 'figure file')}.")
        print(folder)
    return DONE
