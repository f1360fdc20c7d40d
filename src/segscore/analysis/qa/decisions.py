"""What reviewers decided, read from the files that the pages save.

A file of decisions has these columns. To decide without a browser, add a column `decision` to a copy of `qa.csv`.

- `contour_id`: which contour the line is about. A line is refused if its `method`, `case` and `structure` name another.
- `decision`: `accept`, `edit`, `reject`, or nothing.
- `comment`, `reviewer`, `time`: these are optional. The time is like `2026-03-02T09:00:00Z`.

- **A changed contour loses its decision.** Its id changes with the reference's or the prediction's file, even if
  another structure in that file was edited, and with any setting that changes its Dice. `qa` leaves such lines out with
  a warning. New limits, metrics, methods and cases change no id.
- **Each reviewer's latest line counts.** If two lines of one reviewer differ and their times do not say which is later,
  `qa` refuses them.
- **Where reviewers differ, the strictest decision counts:** reject, then edit, then accept. `qa` names those contours.
- **Comments and reviewers' names never enter the run folder,** since a comment may name a patient. They are in
  `result.decisions` and on identified sheets.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from segscore.analysis.qa.contours import Contour
from segscore.base.csv_text import original_text
from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.names import name_key
from segscore.base.sheet import Sheet
from segscore.base.text_table import read_text_table
from segscore.base.types import Row
from segscore.base.wording import counted, listed
from segscore.runs.scores import KEY_COLUMNS

CHOICES = ("accept", "edit", "reject")  # the strictest last
_NEEDED = ("contour_id", "decision")
_CONTOURS_LISTED = 5


class Decision(NamedTuple):
    """One line of a file."""

    contour_id: str
    choice: str  # empty if the reviewer only commented, or took a decision back
    comment: str
    reviewer: str
    time: str
    origin: str  # the file and the line
    names: tuple[str, ...]  # the method, case and structure that the line gives, as `_spelling` has them


Decided = dict[str, list[Decision]]  # by the contour's id: the last word of each reviewer


def read_decisions(paths: Sequence[Path], contours: Sequence[Contour]) -> tuple[Decided, list[Finding]]:
    """`contours` are all of the run's. The findings name files, so they are for the caller and not for a page."""
    known = {contour.id: contour for contour in contours}
    by_reviewer: dict[tuple[str, str], list[Decision]] = {}
    findings = []
    for path in paths:
        lines = _read_file(path)
        _refuse_contradictions(lines, known)
        if strangers := [line for line in lines if line.contour_id not in known]:
            findings.append(_about_strangers(path, strangers, len(lines)))
        for line in lines:
            if line.contour_id in known:
                by_reviewer.setdefault((line.contour_id, line.reviewer.casefold()), []).append(line)
    decided: Decided = {}
    for last in map(_last_word, by_reviewer.values()):
        if last.choice or last.comment:
            decided.setdefault(last.contour_id, []).append(last)
    if disputed := [_title(known[own]) for own, decisions in decided.items() if is_disputed(decisions)]:
        text = f"Reviewers differ on {listed(disputed, _CONTOURS_LISTED)}. The strictest decision counts."
        findings.append(Finding("qa-reviewers-differ", "warning", text))
    return decided, findings


def outcome(decisions: Sequence[Decision]) -> str:
    """The strictest of the reviewers' decisions. Empty if there is none."""
    return max((own.choice for own in decisions if own.choice), key=CHOICES.index, default="")


def is_disputed(decisions: Sequence[Decision]) -> bool:
    return len({own.choice for own in decisions if own.choice}) > 1


def decision_sheet(decided: Decided, contours: Sequence[Contour]) -> Sheet:
    """One row for each contour and reviewer."""
    rows: list[Row] = [
        {column: contour.row[column] for column in KEY_COLUMNS}
        | {"decision": own.choice, "comment": own.comment, "reviewer": own.reviewer}
        for contour in contours
        for own in decided.get(contour.id, ())
    ]
    return Sheet((*KEY_COLUMNS, "decision", "comment", "reviewer"), rows)


def _title(contour: Contour) -> str:
    return "{structure} of {case} by {method}".format_map(contour.row)


def _read_file(path: Path) -> list[Decision]:
    table = read_text_table(path, _NEEDED)
    columns = [table.column(name) for name in (*_NEEDED, "comment", "reviewer", "time", *KEY_COLUMNS)]
    if missing := [name for name, column in zip(_NEEDED, columns, strict=False) if column is None]:
        raise InputError(
            f"{path} has no column named {missing[0]}. Give a file that “Save decisions” wrote in the report or the "
            "review sheet, or a copy of qa.csv with a column named decision."
        )
    decisions = []
    for line in table.lines:
        cells = ("" if column is None else original_text(line.cells[column]) for column in columns)
        contour_id, choice, comment, reviewer, time, *names = cells
        if choice.lower() not in ("", *CHOICES):
            raise table.refusal(line, f"{choice!r} is not a decision. Write accept, edit or reject, or leave it empty.")
        if choice and not contour_id:
            raise table.refusal(line, "this decision has no contour_id. Copy that from the contour's row of qa.csv.")
        # A line with only a time takes a decision back.
        if contour_id and (choice or comment or time):
            origin = f"{path}, line {line.number}"
            decisions.append(
                Decision(contour_id.lower(), choice.lower(), comment, reviewer, time, origin, _spelling(names))
            )
    if not decisions:
        raise InputError(f"{path} holds no decision. Decide on a contour, and save the file again.")
    return decisions


def _spelling(names: Iterable[object]) -> tuple[str, ...]:
    """A spreadsheet turns the case 007 into 7."""
    return tuple(name_key(str(name)).lstrip("0") for name in names)


def _refuse_contradictions(lines: Sequence[Decision], known: Mapping[str, Contour]) -> None:
    """The id decides, since a spreadsheet may spoil a name. But a row that was copied or sorted can name another."""
    names = {own: _spelling(contour.row[column] for column in KEY_COLUMNS) for own, contour in known.items()}
    of_run = set(names.values())
    for line in lines:
        if line.names in of_run and line.names != names.get(line.contour_id, line.names):
            raise InputError(
                f"In {line.origin}, the contour_id is that of {_title(known[line.contour_id])}, but the line names "
                "another contour. Copy the right id from qa.csv; if the file was sorted, sort all its columns."
            )


def _about_strangers(path: Path, strangers: Sequence[Decision], line_count: int) -> Finding:
    cause = "another run, or about a contour whose files have changed since it was reviewed"
    if len(strangers) == line_count:
        raise InputError(f"Every decision in {path} is about {cause}. Give the run that was reviewed, or review again.")
    text = f"Left out: {counted(len(strangers), 'decision')} about {cause}. The first is in {strangers[0].origin}."
    return Finding("qa-decisions-left-out", "warning", text)


def _last_word(lines: Sequence[Decision]) -> Decision:
    """Of one reviewer on one contour. Times that a spreadsheet has spoilt matter only if the lines differ."""
    with suppress(ValueError):
        times = [datetime.fromisoformat(line.time).timestamp() for line in lines]
        lines = [line for line, time in zip(lines, times, strict=True) if time == max(times)]
    first, *others = lines
    if other := next((own for own in others if (own.choice, own.comment) != (first.choice, first.comment)), None):
        raise InputError(
            f"{first.origin} and {other.origin} differ, but have the same contour and reviewer, and their times do "
            "not say which is later. Give only the newer file, or delete one of the lines."
        )
    return first
