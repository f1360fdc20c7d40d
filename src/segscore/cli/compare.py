"""segscore compare"""

import sys
from textwrap import fill
from typing import TYPE_CHECKING, Literal, Unpack

from segscore.api.compare_options import CompareOptions
from segscore.base.errors import InputError
from segscore.cli.options import with_options
from segscore.cli.output import DONE, print_rows, print_table, say, say_findings

if TYPE_CHECKING:
    from segscore.api.comparison_result import ComparisonResult
    from segscore.report.tables.paper import Entry, PaperTable

Part = Literal[
    "official",
    "detection",
    "main",
    "supplementary",
    "segments",
    "spread",
    "test-sets",
    "robustness",
    "subgroups",
    "friedman",
    "non-inferiority",
    "differences",
    "ranking",
    "leaderboard",
    "agreement",
    "ejection",
    "systematic",
    "methods",
]
_SHOWN = (
    *("official", "detection", "main", "spread", "test-sets", "robustness", "subgroups", "non-inferiority"),
    *("differences", "ranking"),
)
_TEXT_WIDTH = 110


@with_options
def compare(
    *runs: str,
    format: Literal["table", "csv", "json", "latex", "markdown"] = "table",
    show: list[Part] | None = None,
    **options: Unpack[CompareOptions],
) -> int:
    """Test whether one method beats another, and write a paper's tables.

    Parameters
    ----------
    runs
        Run folders of the same cases, and any files of per-case scores: CSV, xlsx or nnU-Net's summary.json.
        NAME=PATH names one.
    format
        How to print. csv and json give one row per structure, metric and pair of methods.
    show
        Which tables to print and to write. methods is the paragraph for a paper's methods section, on the other tables
        that are named, or else on all.
    """
    from segscore.api.compare import compare as compare_runs
    from segscore.report.tables.notes import too_few_note
    from segscore.report.tables.paper import main_metrics

    if format in ("csv", "json") and show and (len(show) > 1 or "methods" in show):
        raise InputError(f"--format {format} prints the numbers of one table. Name just one after --show.")
    output = options.pop("output", None)
    result = compare_runs(runs, **options)
    say_findings(result.findings)
    names = [name for name in show or () if name != "methods"]
    written = result.save(output, *names, overwrite=bool(options.get("overwrite"))) if output else []
    if format == "csv" or format == "json":
        sheet = result.sheet(show[0] if show else "differences")
        print_rows(sheet.columns, sheet.rows, format)
    else:
        _print_for_people(result, format, show or [])
    if len(result.comparison.cube.methods) == 1:
        say("There is one method, and so nothing to test. Give more runs, or evaluate several methods at once.")
    elif format != "table" and (note := too_few_note(result.comparison, main_metrics(result.comparison))):
        say(note)
    if result.comparison.cases and not result.comparison.cases.patients:
        say(f"{options['case_table']} has no column named patient, so each case counts as one patient.")
    if len(written) == 1:
        say(f"Wrote {written[0]}.")
    elif written:
        say(f"Wrote tables.tex, .md, .docx, .xlsx, methods.txt and references.bib to {output}.")
    return DONE


def _print_for_people(result: "ComparisonResult", format: str, show: list[Part]) -> None:
    from segscore.report.tables.text import latex_document, markdown

    names = [name for name in show if name != "methods"]
    only_methods = show and not names
    tables = [] if only_methods else result.tables_named(names)
    paragraph = result.methods_paragraph(*names) if "methods" in show else ""
    if format == "latex":
        sys.stdout.write(latex_document(tables, paragraph))
    elif format == "markdown":
        sys.stdout.write(markdown(tables, paragraph))
    elif show:
        print_paper_tables(tables)
        for sentence in result.systematic_errors() if "systematic" in show else ():
            print(fill(sentence, _TEXT_WIDTH, subsequent_indent="  "))
        print(fill(paragraph, _TEXT_WIDTH))
    else:
        shown = (*_SHOWN, "leaderboard") if result.challenge or result.rules.weights else _SHOWN
        print_paper_tables([own for own in tables if own.name in shown])
        for conclusion in result.conclusions():
            print(fill(conclusion, _TEXT_WIDTH, subsequent_indent="  "))


def print_paper_tables(tables: "list[PaperTable]") -> None:
    """A terminal may have no bold, so a sign stands before a bold or underlined entry. A footnote is printed once."""
    said: set[str] = set()
    for table in tables:
        print(table.caption, end="\n\n")
        has_bold = [any(row[column].bold for row in table.rows) for column in range(len(table.headings))]
        print_table(table.flat_headings, [list(map(_entry_text, row, has_bold)) for row in table.rows])
        print()
        for note in table.notes:
            if note not in said:
                print(fill(note.replace("Bold:", "•").replace("Underlined:", "◦"), _TEXT_WIDTH))
        said.update(table.notes)
        print()


def _entry_text(entry: "Entry", column_has_bold: bool) -> str:
    text = entry.text + entry.mark
    if entry.bold:
        return f"• {text}"
    if entry.underlined:
        return f"◦ {text}"
    return f"  {text}" if column_has_bold else text
