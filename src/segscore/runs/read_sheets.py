"""Reading a run's CSV files, and refusing any that is no longer as it was written."""

import csv
import hashlib
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import nan
from pathlib import Path

from segscore.base.csv_text import original_text
from segscore.base.errors import InputError
from segscore.base.outputs import Outputs
from segscore.base.sheet import Sheet
from segscore.base.types import Cell
from segscore.runs.official_cells import OFFICIAL
from segscore.runs.record import RECORD, Record
from segscore.runs.scores import KEY_COLUMNS, OTHER_COLUMNS, STATUSES, WHOLE_COLUMNS, key_of, scan_of

RESULTS = "results.csv"


def read_sheets(folder: Path, record: Record) -> dict[str, Sheet]:
    """By name. A folder without checksums, as of format 1, must at least agree with itself."""
    outputs, sheets = Outputs(folder), {}
    for name, text_columns in record.text_columns.items():
        path = folder / f"{name}.csv"
        checksums = outputs.checksums(path.name)
        with _refusing(path, record):
            content = path.read_bytes()
            if checksums and not _has_checksum(content, checksums):
                raise ValueError("its checksum is not the one that was recorded")
            sheets[name] = _parsed(content, text_columns)
            if not checksums:
                _require_whole(sheets[name], content, record)
    if not outputs.checksums(RESULTS):
        with _refusing(folder / RESULTS, record):
            _require_columns(sheets["results"], record.protocol.get("metrics", []))
            _require_rows(sheets, record)
    return sheets


@contextmanager
def _refusing(path: Path, record: Record) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, csv.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        command = "raters" if "rater_range" in record.text_columns else "evaluate"
        raise InputError(
            f"{path} is missing or was changed: {cause}. Restore it, or repeat the run's `segscore {command}` "
            "with `--overwrite` to write it again. Keep your own edits in a copy."
        ) from error


def _has_checksum(content: bytes, checksums: Sequence[str]) -> bool:
    """Git and mail programs change the ends of lines, which changes no cell."""
    forms = content, content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    return any(hashlib.sha256(form).hexdigest() in checksums for form in forms)


def _number(cell: str, undefined: Cell) -> Cell:
    if not cell:
        return undefined
    return int(cell) if cell.lstrip("-").isdecimal() else float(cell)


def _numbers(cells: Sequence[str], undefined: Cell) -> list[Cell]:
    return [_number(cell, undefined) for cell in cells]


def _parsed(content: bytes, text_columns: Sequence[str]) -> Sheet:
    lines = list(filter(None, csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))))
    if len(set(map(len, lines))) != 1:
        raise ValueError("it is empty, or its lines differ in length")
    if missing := set(text_columns) - set(lines[0]):
        raise ValueError(f"it lacks the column {min(missing)!r}")
    columns: dict[str, Sequence[Cell]] = {
        name: list(map(original_text, cells))
        if name in text_columns
        else _numbers(cells, None if name in WHOLE_COLUMNS else nan)
        for name, *cells in zip(*lines, strict=True)
    }
    if "unit" in columns:  # a case whose reference is unreadable has none
        columns["unit"] = [unit or None for unit in columns["unit"]]
    return Sheet(
        tuple(columns), [dict(zip(columns, line, strict=True)) for line in zip(*columns.values(), strict=True)]
    )


def _require_whole(sheet: Sheet, content: bytes, record: Record) -> None:
    """Raises ValueError with the first sign of an edit."""
    if not content.endswith(b"\n"):
        raise ValueError("its last line is cut short")
    if "case" in sheet.columns:
        known = {*record.cases, *(facts.frame_of[0] for facts in record.cases.values() if facts.frame_of)}
        if unknown := set(map(scan_of, sheet.rows)) - known:
            raise ValueError(f"it has the case {min(unknown)!r}, which {RECORD} does not know")


def _require_columns(results: Sheet, metrics: Sequence[str]) -> None:
    if missing := {*KEY_COLUMNS, "label", "status", "unit", *metrics} - set(results.columns):
        raise ValueError(f"it lacks the column {min(missing)!r}")
    if added := set(results.columns) - {*OTHER_COLUMNS, *metrics}:
        raise ValueError(f"it has the unknown column {min(added)!r}")
    if unknown := {str(row["status"]) for row in results.rows} - set(STATUSES):
        raise ValueError(f"it has the unknown status {min(unknown)!r}")


def _require_rows(sheets: Mapping[str, Sheet], record: Record) -> None:
    """Every method has one row for each case, structure and region."""
    results = sheets["results"]
    keys = {(*key_of(row), row.get("region")) for row in results.rows}
    if not keys or len(keys) < len(results.rows):
        raise ValueError("it has no rows, or has one twice")
    roles = {role for facts in record.cases.values() for role in facts.checksums}
    methods = {key[0] for key in keys}
    if "rater_range" not in record.text_columns:
        methods |= {role.removeprefix("prediction ") for role in roles if role.startswith("prediction ")}
    parts = dict.fromkeys((str(row["structure"]), row.get("region")) for row in results.rows)
    # A structure that was deleted from every case still has its hot spots.
    # A challenge has names of its own.
    details = [sheet for name, sheet in sheets.items() if _has_keys(sheet) and not name.startswith(OFFICIAL)]
    detailed = {str(row["structure"]) for sheet in details for row in sheet.rows}
    if lost := detailed - {structure for structure, _ in parts}:
        raise ValueError(f"it lacks the structure {min(lost)}, which the other sheets have")
    for method in sorted(methods):
        for case in record.cases:
            for structure, region in parts:
                if (method, case, structure, region) not in keys:
                    raise ValueError(f"it lacks the row of {method}, case {case}, structure {structure}")


def _has_keys(sheet: Sheet) -> bool:
    return set(KEY_COLUMNS) <= set(sheet.columns)
