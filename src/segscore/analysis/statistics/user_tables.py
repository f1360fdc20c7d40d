"""A user's table with rows about cases, as CSV, as xlsx or as a data frame."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import BadZipFile

from segscore.base.errors import InputError
from segscore.base.names import name_key
from segscore.base.text_table import Line, TextTable, read_text_table

if TYPE_CHECKING:
    import pandas as pd

    TableSource = str | os.PathLike[str] | pd.DataFrame

WORKBOOKS = (".xlsx", ".xlsm")
BLANK = re.compile(r"|n/?a|nan|null|-|unknown|#n/a|#nv|#name\?|#[\w/]+!", re.IGNORECASE)  # with spreadsheets' errors
AMBIGUOUS_COMMA = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def read_table(source: "TableSource", case_headings: Sequence[str], frame_title: str) -> TextTable:
    """Its header holds one of `case_headings`. Messages call a data frame by `frame_title`."""
    if not isinstance(source, str | os.PathLike):
        frame = source.reset_index(drop=not any(source.index.names)).astype(object)
        header = [" ".join(map(str, name)) if isinstance(name, tuple) else name for name in frame.columns]
        return _table_of(Path(frame_title), [header, *frame.where(frame.notna(), None).to_numpy()], case_headings)
    path = Path(source)
    if path.suffix.lower() in WORKBOOKS:
        return next(iter(read_sheets(path, case_headings).values()))
    return read_text_table(path, case_headings)


def number_in_cell(cell: str) -> float | None:
    """With a decimal point or comma. None for text."""
    spelt = unicodedata.normalize("NFKC", cell).replace(",", ".").replace("−", "-")
    return float(spelt) if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?", spelt) else None


def read_sheets(path: Path, case_headings: Sequence[str]) -> dict[str, TextTable]:
    """By their names, the sheets that have a column of cases. There is at least one."""
    import openpyxl

    try:
        with path.open("rb") as stream:
            sheets = {own.title: list(own.values) for own in openpyxl.load_workbook(stream, data_only=True).worksheets}
    except (OSError, BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(
            f"Cannot read {path} as a workbook: {error}. Check the path, or save it again as xlsx."
        ) from error
    with_cases = {
        name: rows for name, rows in sheets.items() if any(_has_any(map(_text, row), case_headings) for row in rows)
    }
    return {name: _table_of(path, rows, case_headings) for name, rows in (with_cases or {"": []}).items()}


def _text(cell: object) -> str:
    if cell is None:
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).strip()


def _has_any(cells: Iterable[str], headings: Sequence[str]) -> bool:
    return not set(map(name_key, headings)).isdisjoint(map(name_key, cells))


def _table_of(path: Path, rows: Iterable[Iterable[object]], case_headings: Sequence[str]) -> TextTable:
    lines = [Line(number, tuple(map(_text, row))) for number, row in enumerate(rows, 1)]
    headers = [line for line in lines if _has_any(line.cells, case_headings)]
    if not headers:
        raise InputError(
            f"{path} has no header row that names one of these columns: {', '.join(case_headings)}. Add one."
        )
    header = max(headers, key=lambda line: sum(map(bool, line.cells)))
    return TextTable(path, header.cells, tuple(line for line in lines[header.number :] if any(line.cells)), ",")
