"""`run.json`: what a run folder says of itself, in this format and in earlier ones.

The format version is 2. Later releases open it, as this one opens version 1. A folder without `signed_distances.csv`
has no systematic error until its `evaluate` is repeated.

A folder of version 1 has no checksums, and nor has a copy without `.segscore`. Its sheets are checked for missing rows,
unknown cases and other columns, but a changed number cannot be seen. `evaluate` and `report` refuse to replace a file
that was plainly edited, and keep a copy in `earlier/` of any other that they change. `qa` replaces its files there only
with `--overwrite`.
"""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.cases.case_notes import CaseFacts
from segscore.protocol.former_dose_terms import with_dose_units
from segscore.protocol.tables import Tables, read_protocol_tables
from segscore.runs.json_files import read_json

FORMAT_VERSION = 2
RECORD = "run.json"


class Record(msgspec.Struct):
    format_version: int
    versions: dict[str, str]
    protocol: dict[str, Any]
    text_columns: dict[str, list[str]]  # by sheet; this also lists the sheets
    cases: dict[str, CaseFacts]
    findings: list[Finding]
    user_metrics: list[dict[str, Any]] = []  # their declarations, so that the run opens without their code


def read_record(folder: Path) -> Record:
    return read_json(folder / RECORD, Record, partial(_migrated, folder / RECORD))


def sheet_files(folder: Path) -> list[str]:
    """Of the run that the folder holds, if any."""
    try:
        return [Path(f"{sheet}.csv").name for sheet in read_record(folder).text_columns]
    except InputError:  # a damaged run can still be replaced
        return []


def protocol_file_tables(path: Path) -> Tables:
    """The settings of a protocol file or a run folder. Dose terms that the run itself stored keep their meaning."""
    tables = read_protocol_tables(path)
    respelt = with_dose_units(tables)
    if concerned := [section for section in tables if tables[section] != respelt[section]]:
        with suppress(InputError):  # most protocols lie in no run folder
            stored = read_record(path if path.is_dir() else path.parent).protocol
            if all(tables[section] == stored.get(section) for section in concerned):
                return respelt
    return tables


def _migrated(path: Path, content: Any) -> Any:
    version = content.get("format_version") if isinstance(content, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}. Upgrade segscore to open it.")
    return _from_version_1(content) if version == 1 else content


def _from_version_1(record: dict[str, Any]) -> dict[str, Any]:
    """It said for the whole run whether a lone 255 was read as 1. Where it was not, every rule is the empty one."""
    if record.get("binary_255", True) or not isinstance(record.get("cases"), dict):
        return record
    cases = {
        name: {**facts, "value_rules": {key: {} for key in facts.get("checksums", ())}}
        for name, facts in record["cases"].items()
    }
    return record | {"cases": cases}
