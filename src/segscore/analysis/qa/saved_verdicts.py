"""The verdicts that `qa` left in a run folder, so that the report says the same."""

import csv
from collections.abc import Iterable

from segscore.base.csv_text import original_text
from segscore.base.files import text_checksum
from segscore.base.outputs import Outputs
from segscore.base.types import Cell, Row
from segscore.runs.result import Result

VERDICTS_FILE = "qa.csv"
_SHOWN = ("category", "verdict", "reasons")


def saved_verdicts(run: Result) -> dict[Cell, Row]:
    """By `contour_id`. Empty unless the file is as `qa` wrote it."""
    if run.folder is None or not Outputs(run.folder).is_untouched(VERDICTS_FILE):
        return {}
    with (run.folder / VERDICTS_FILE).open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))
    return {row.get("contour_id"): {column: original_text(row[column]) for column in _SHOWN} for row in rows}


def verdicts_digest(rows: Iterable[Row]) -> str:
    """A report carries this, so that `qa` can tell whether the two agree."""
    return text_checksum(ascii([[row[column] for column in _SHOWN] for row in rows]))
