"""Results on standard output; progress and findings on standard error."""

import json
import sys
import time
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import isfinite, isnan
from typing import TYPE_CHECKING, Literal

from segscore.base.csv_text import csv_text
from segscore.base.option_words import as_flags

if TYPE_CHECKING:
    from segscore.base.findings import Finding

Format = Literal["table", "csv", "json"]
DONE, INCOMPLETE, REFUSED, NEEDS_REVIEW = 0, 1, 2, 3
FINDINGS_SHOWN_PER_KIND = 3
REFRESH_SECONDS, LOG_SECONDS = 0.1, 10
TABLE_WIDTH = 118


def say(text: str) -> None:
    print(text, file=sys.stderr)


def print_rows(columns: Sequence[str], rows: Iterable[Mapping[str, object]], format: Format) -> None:
    """Rows for a program to read, or else as a plain table. JSON has no infinity, so there it is text."""
    if format == "csv":
        sys.stdout.write(csv_text(columns, rows))
    elif format == "json":
        print(json.dumps([{column: _json_value(row.get(column)) for column in columns} for row in rows], indent=1))
    else:
        print_table(columns, [[row.get(column) for column in columns] for row in rows])


def _json_value(value: object) -> object:
    if isinstance(value, float) and not isfinite(value):
        return None if isnan(value) else str(value)
    return value


def cell_text(value: object) -> str:
    """A cell for people to read."""
    if value is None:
        return "-"
    if isinstance(value, float):
        from segscore.report.numbers import number_text

        return number_text(None, value)
    return "".join(letter if letter.isprintable() else " " for letter in str(value))


def print_table(headings: Sequence[str], rows: Sequence[Sequence[object]], right_aligned: Collection[str] = ()) -> None:
    """Aligned columns that are never cut or wrapped. Numbers stand to the right, as do the columns that are named."""
    lines = [[cell_text(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(_width(line[column]) for line in lines) for column in range(len(headings))]
    to_right = [
        heading in right_aligned or any(isinstance(row[column], int | float) for row in rows)
        for column, heading in enumerate(headings)
    ]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("  ".join(map(_padded, line, widths, to_right)).rstrip())


def _padded(cell: str, width: int, to_right: bool) -> str:
    padding = " " * (width - _width(cell))
    return padding + cell if to_right else cell + padding


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def say_findings(findings: Iterable["Finding"], shown_per_kind: int = FINDINGS_SHOWN_PER_KIND) -> None:
    """The first few findings of each kind, the most serious kinds last so that they stay in view."""
    from segscore.base.findings import by_kind

    for group in reversed(by_kind(findings)):
        shown = _first_of(group, shown_per_kind)
        for finding in shown:
            place = " ".join(part for part in (finding.method, finding.case) if part not in finding.text)
            say(": ".join(filter(None, (finding.severity, place, as_flags(finding.text)))))
        if len(group) > len(shown):
            say(f"  ... and {len(group) - len(shown)} more of this kind ({group[0].code}).")


def _first_of(kind: Sequence["Finding"], count: int) -> list["Finding"]:
    """Errors of one kind may need different remedies, which their last sentences give."""
    by_remedy: dict[str, Finding] = {}
    for finding in kind:
        if finding.severity == "error":
            by_remedy.setdefault(finding.text.rpartition(". ")[2], finding)
    distinct = list(by_remedy.values())[:FINDINGS_SHOWN_PER_KIND]
    return distinct if len(distinct) > count else list(kind[:count])


def exit_status(findings: Iterable["Finding"]) -> int:
    return INCOMPLETE if any(finding.severity == "error" for finding in findings) else DONE


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """A bar in a terminal, and elsewhere a line for each tenth of the work that takes a while."""
    if not sys.stderr.isatty():
        logged_at = time.monotonic()

        def log(finished: int, total: int) -> None:
            nonlocal logged_at
            is_tenth = 10 * finished // total > 10 * (finished - 1) // total
            if total > 1 and is_tenth and (finished == total or time.monotonic() - logged_at > LOG_SECONDS):
                logged_at = time.monotonic()
                say(f"{title}: {finished} of {total}")

        yield log
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    # Without a thread to refresh it, which would keep a long run from forking its workers.
    with Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task, shown_at = bar.add_task(title, total=None), 0.0

        def show(finished: int, total: int) -> None:
            nonlocal shown_at
            if time.monotonic() - shown_at > REFRESH_SECONDS:
                shown_at = time.monotonic()
                bar.update(task, completed=finished, total=total, refresh=True)

        yield show
