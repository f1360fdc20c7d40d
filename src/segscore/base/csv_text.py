"""CSV in which numbers keep full precision and text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

# Spreadsheets run a cell that starts like this as a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def csv_text(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    """The rows as CSV. None and NaN become empty cells."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    if isinstance(value, bool):
        return str(value).lower()
    return None if value != value else value


def original_text(cell: str) -> str:
    """The text that `csv_text` wrote into this cell."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
