"""segscore qa"""

from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from segscore.api.qa_options import QaOptions
from segscore.cli.options import with_options
from segscore.cli.output import DONE, NEEDS_REVIEW, Format, print_rows, print_table, say, say_findings

if TYPE_CHECKING:
    from segscore.analysis.qa.agreement import Agreement
    from segscore.api.qa import QaResult

_TABLE_COLUMNS = (
    "method",
    "case",
    "structure",
    "category",
    "verdict",
    "decision",
    "dice",
    "hd",
    "reasons",
    "worst_error",
)


@with_options
def qa(run: Path, /, *, format: Format = "table", **options: Unpack[QaOptions]) -> int:
    """Say which contours need a second look, and where. Exits with 3 if any does.

    Parameters
    ----------
    run
        A folder that `segscore evaluate -o` wrote.
    format
        How to print the results. The table leaves out accepted contours.
    """
    from segscore.api import qa as job

    result = job.qa(run, **options)
    if format == "table":
        _print_for_people(result)
    else:
        print_rows(result.contours.columns, result.contours.rows, format)
        for summary in filter(None, (*result.gross_errors, *result.stages, result.tally, result.agreement)):
            say(str(summary))
    say_findings(result.findings)
    say(f"Review sheet: {result.review_sheet}")
    say(f"Commissioning report: {result.commissioning_report}")
    if sheets := result.identified_sheets:
        say(
            f"Identified sheets: {len(sheets):,} in {sheets[0].parent}. They name the patients; only you can read them."
        )
    if baseline := options.get("save_baseline"):
        say(f"Baseline: {baseline}")
    return NEEDS_REVIEW if result.needs_review else DONE


def _print_for_people(result: "QaResult") -> None:
    if open_rows := [row for row in result.contours.rows if row["verdict"] != "accept"]:
        print_rows([column for column in _TABLE_COLUMNS if column in result.contours.columns], open_rows, "table")
        print()
    for table in result.stages:
        print(table)
        rows = [[name, *counts] for name, counts in zip(table.names, table.counts, strict=True)]
        print_table(["reference \\ prediction", *table.names], rows)
        print()
    for summary in (*result.gross_errors, result.tally):
        print(summary)
    if result.agreement:
        _print_agreement(result.agreement)


def _print_agreement(agreement: "Agreement") -> None:
    """Where the limits and the reviewers differ, which is where a limit may need changing."""
    differing = [row for row in agreement.sheet.rows if row["agreed"] != row["decided"]]
    if differing:
        columns = "method", "structure", "decided", "flagged_accepted", "passed_changed"
        headings = ["method", "structure", "decided", "flagged, but accepted", "passed, but edited or rejected"]
        print()
        print_table(headings, [[row[column] for column in columns] for row in differing])
        print()
    print(agreement)
