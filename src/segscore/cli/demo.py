"""segscore demo"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from segscore.cli.output import print_table, progress_bar, say_findings

if TYPE_CHECKING:
    from segscore.runs.result import Result

_SHOWN = ("dice", "hd95", "hd", "vessel_diameter_error", "branches_missed", "prediction_components")


def demo(
    *,
    output: Annotated[Path, Parameter(alias="-o")] = Path("segscore-demo"),
    task: Literal["vessel", "radiotherapy"] = "vessel",
    overwrite: bool = False,
) -> None:
    """Run the whole job on a generated cohort, with no data needed.

    Parameters
    ----------
    output
        The folder for the masks and the run.
    task
        vessel gives aortas and three methods. radiotherapy gives a clinic's DICOM export with two vendors.
    overwrite
        Replace files that were edited, or that segscore did not write.
    """
    from segscore.api.demo import demo as run_demo
    from segscore.cli.scores_view import print_run

    with progress_bar("Scoring cases") as progress:
        run = run_demo(output, task=task, overwrite=overwrite, progress=progress)
    say_findings(finding for finding in run.findings if finding.severity != "note")
    if task == "radiotherapy":
        print(f"{output / 'export'} holds {len(run.facts)} synthetic patients, outlined by a clinic and two vendors.\n")
        print_run(run)
    else:
        _print_aortas(run)
    folder = output / "run"
    print(f"\nOpen {folder / 'report.html'}, or try:\n  segscore compare {folder}\n  segscore qa {folder}")


def _print_aortas(run: "Result") -> None:
    from segscore.synthetic.write_cohort import CASE_COUNT, FAULTS

    print(f"{CASE_COUNT} synthetic aortas and three methods, each with a fault that Dice barely shows.\n")
    print("\n".join(f"  {method}: {fault}." for method, fault in FAULTS.items()), end="\n\n")
    _print_medians(run, list(FAULTS))
    _print_worst_errors(run, list(FAULTS))


def _print_medians(run: "Result", methods: list[str]) -> None:
    from segscore.measures.regions import WHOLE
    from segscore.report.numbers import metric_heading, number_text

    scores = run.results
    medians = {
        (row["method"], row["region"], row["metric"]): number_text(scores.metric(row["metric"]), row["median"])
        for row in run.summary_sheet.rows
    }
    headings = [metric_heading(metric, scores.unit(metric)) for metric in map(scores.metric, _SHOWN)]
    print("The whole aorta, as medians:")
    lines = [[method, *(medians[method, WHOLE, name] for name in _SHOWN)] for method in methods]
    print_table(["method", *headings], lines, right_aligned=headings)

    def by_segment(method: str, region: str) -> list[str]:
        return [medians[method, region, name] for name in ("signed_distance", "hd")]

    print("\nBy segment, as found from each reference: the signed distance and HD of each method, in mm:")
    segments = [region for region in run.results.names("region") if region != WHOLE]
    headings = [f"{method} {name}" for method in methods for name in ("signed", "HD")]
    lines = [[region, *(text for method in methods for text in by_segment(method, region))] for region in segments]
    print_table(["segment", *headings], lines, right_aligned=headings)


def _print_worst_errors(run: "Result", methods: list[str]) -> None:
    print("\nEach method's worst error:")
    worst = {row["method"]: row for row in reversed(run.details["hotspots"].rows)}
    lines = [[method, worst[method]["case"], worst[method]["description"]] for method in methods]
    print_table(["method", "case", "where"], lines)
