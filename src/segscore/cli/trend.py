"""segscore trend"""

from typing import Unpack

from segscore.api.trend_options import TrendOptions
from segscore.cli.options import with_options
from segscore.cli.output import DONE, NEEDS_REVIEW, Format, cell_text, print_rows, say, say_findings

DEFAULT_OUTPUT = "trend"
SENTENCES_SHOWN = 10


@with_options
def trend(*runs: str, format: Format = "table", **options: Unpack[TrendOptions]) -> int:
    """Follow scores over periods or model versions, and say what changed. Exits with 3 if a change needs review.

    Parameters
    ----------
    runs
        Folders that `segscore evaluate -o` wrote, in the order of time. LABEL=FOLDER names one.
    format
        How to print the changes. By default they are sentences.
    """
    from segscore.api import trend as job

    options["output"] = options.get("output") or DEFAULT_OUTPUT
    result = job.trend(runs, **options)
    if format == "table":
        for sentence in (result.overview, *result.sentences[:SENTENCES_SHOWN]):
            print(cell_text(sentence))
        if len(result.sentences) > SENTENCES_SHOWN:
            print(f"The page has {len(result.sentences) - SENTENCES_SHOWN:,} more.")
    else:
        print_rows(result.changes.columns, result.changes.rows, format)
        say(result.overview)
    say_findings(result.findings)
    say(f"Charts: {result.page}")
    return NEEDS_REVIEW if result.needs_review else DONE
