"""What `evaluate` prints of a cohort beside its scores."""

from textwrap import fill

from segscore.analysis.detection.rates import detection_sheet
from segscore.analysis.detection.tallies import ALL_SIZES
from segscore.base.sheet import Sheet
from segscore.base.wording import counted
from segscore.cli.compare import print_paper_tables
from segscore.cli.output import TABLE_WIDTH, say
from segscore.report.held import held_sentences, range_sentences
from segscore.report.tables.detection import detection_tables
from segscore.runs.result import Result
from segscore.runs.variant_folders import CONCLUSIONS


def print_detection(run: Result) -> None:
    """The rates per lesion, of all sizes together. A run without lesions has none."""
    if "lesions" in run.details:
        rows = [row for row in detection_sheet(run).rows if row["size"] == ALL_SIZES]
        print_paper_tables(detection_tables(run, rows)[:1])


def say_what_holds(run: Result, sheet: Sheet) -> None:
    """From the sheet of the run's conclusions."""
    lines = [f"Scored under {counted(len(run.variants), 'variant')} too."]
    lines += held_sentences(sheet, run) if sheet.rows else range_sentences(run)
    if run.folder and sheet.rows:
        lines.append(f"Each conclusion is in {run.folder / CONCLUSIONS}.csv.")
    say("\n".join(["", *(fill(line, TABLE_WIDTH, subsequent_indent="  ") for line in lines)]))
