"""The manifest as a table that users edit: one row per file.

The manifest is a table with one row per file:

- `case`: the case's name. Leading zeros that a spreadsheet dropped are restored from its path.
- `role`: `reference`, `prediction`, `image`, `dose` or `regions`; or `grid` for a scan that only `--scans` shows.
- `method`: the method of a prediction.
- `file`: a file or a case's folder, relative to the manifest. Backslashes work. An empty cell is a missing input.
- `spacing`, optional: `--spacing` for this case alone, such as `3 0.8 0.8`.
- Any other column is a field of a pattern, such as `slice`, `patient` or `site`.

Like every table that segscore reads, it is UTF-8 text with commas, semicolons or tabs. Titles and blank rows are
skipped.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PureWindowsPath

from msgspec.structs import replace

from segscore.base.csv_text import original_text
from segscore.base.errors import InputError, unknown_choice
from segscore.base.findings import Finding
from segscore.base.names import name_key, natural_order, plain_name, readable
from segscore.base.sheet import Sheet
from segscore.base.text_table import Line, TextTable, read_text_table
from segscore.base.types import Row
from segscore.cases.case_names import PATIENT_HEADINGS, loosely
from segscore.cases.entries import FRAME, NUMBERED, PART, SLICE, STRUCTURE, Entry, NamedFile, entries_from
from segscore.cases.manifest import PATIENT, Case, Companions, Manifest
from segscore.cases.pair_files import by_seed, case_of
from segscore.cases.pseudonyms import shareable_names
from segscore.readers.file_group import FileGroup, Member, paths_of
from segscore.readers.registry import file_stem

ROLES = ("reference", "prediction", *Companions.__struct_fields__)
SPACING = "spacing"
_FIXED = ("case", "role", "method", "file")
_ALIASES = {"path": "file", "filename": "file", "caseid": "case"} | {name_key(own): PATIENT for own in PATIENT_HEADINGS}


def manifest_sheet(manifest: Manifest, folder: Path) -> Sheet:
    """With paths from the `folder` that will hold it. A missing input has a row without a file."""
    rows = [row for case in manifest.cases for row in _rows(case, folder.absolute())]
    columns = dict.fromkeys([*_FIXED, SPACING, *(column for row in rows for column in row)])
    return Sheet(tuple(columns), rows)


def _rows(case: Case, folder: Path) -> Iterator[Row]:
    for key, source in case.inputs().items():
        role, _, method = key.partition(" ")
        row: Row = {"case": case.name, "role": role, "method": method, **case.fields.get(key, {})}
        if case.frame_of:
            row["case"], row[FRAME] = case.frame_of
        if role == "reference":
            row[SPACING] = " ".join(map(str, case.spacing))
        members = (
            source.members if isinstance(source, FileGroup) else [Member(source)] if isinstance(source, Path) else []
        )
        has_parts = len({(member.slice, member.structure) for member in members}) < len(members)
        for number, member in enumerate(members, 1):
            within = {SLICE: member.slice, STRUCTURE: member.structure, PART: number if has_parts else None}
            file = readable(_seen_from(folder, member.path).as_posix())
            yield row | {"file": file} | {name: value for name, value in within.items() if value is not None}
        if not members:
            yield row


def _seen_from(folder: Path, path: Path) -> Path:
    try:
        return Path(os.path.relpath(path, folder))
    except ValueError:  # on another drive
        return path.absolute()


def read_manifest(path: Path) -> Manifest:
    table = read_text_table(path, _FIXED)
    headings = _headings(table)
    files: dict[str, list[NamedFile]] = {"reference": []}
    spacings: dict[str, tuple[float, ...]] = {}
    find = cache(_find)
    for line in table.lines:
        cells = {name: original_text(cell) for name, cell in zip(headings, line.cells, strict=True) if name and cell}
        if "case" not in cells:
            raise table.refusal(line, "it has no case. Fill in that cell.")
        case, own = plain_name(cells["case"]), files.setdefault(_key(cells, table, line), [])
        if SPACING in cells and spacings.setdefault(case, given := _spacing(cells[SPACING], table, line)) != given:
            raise table.refusal(line, f"case {case} has another spacing further up. Keep one.")
        if "file" in cells:
            if (file := find(path.parent, PureWindowsPath(cells["file"]))) is None:
                raise table.refusal(line, f"{cells['file']} does not exist. Paths start at the manifest's folder.")
            own.append(NamedFile(case, file, _fields(cells, table, line)))
    entries = {key: own for given, named in files.items() for key, own in by_seed(given, entries_from(named)).items()}
    if not entries["reference"]:
        raise InputError(f"{path} lists no reference. Give each case a row with the role reference and its file.")
    cases, findings = _cases(entries, spacings)
    return Manifest(tuple(sorted(cases, key=lambda case: natural_order(case.name))), {"manifest": path}, findings)


def _headings(table: TextTable) -> list[str]:
    known = {name_key(name): name for name in (*_FIXED, SPACING, *NUMBERED, STRUCTURE, PART, "fold", "seed")} | _ALIASES
    headings = [known.get(name_key(heading), plain_name(heading)) for heading in table.header]
    headings = [SPACING if re.search("spacing|(voxel|pixel).?size", own, re.IGNORECASE) else own for own in headings]
    for name in filter(None, headings):
        if headings.count(name) > 1:
            raise InputError(f"{table.path} has two columns for {name}. Keep it in one.")
    if missing := [name for name in ("case", "role", "file") if name not in headings]:
        raise InputError(
            f"{table.path} has no column {missing[0]}. A manifest has case, role, method and file; "
            "`segscore check` writes one with `--write-manifest=`."
        )
    return headings


def _key(cells: dict[str, str], table: TextTable, line: Line) -> str:
    role = cells.get("role", "").lower()
    if role not in ROLES:
        raise table.refusal(line, unknown_choice("role", role, ROLES).text)
    return f"prediction {plain_name(cells.get('method', role))}" if role == "prediction" else role


def _fields(cells: dict[str, str], table: TextTable, line: Line) -> dict[str, str]:
    fields = {name: plain_name(cell) for name, cell in cells.items() if name not in (*_FIXED, SPACING)}
    for name in fields.keys() & {*NUMBERED, "fold", "seed"}:
        fields[name] = re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", fields[name])  # as a data frame with gaps writes it
        if name in NUMBERED and not fields[name].isdecimal():
            raise table.refusal(line, f"the {name} is {fields[name]!r}. Give a whole number.")
    return fields


def _spacing(cell: str, table: TextTable, line: Line) -> tuple[float, ...]:
    """A comma between digits is a decimal one, unless the numbers have points."""
    text = cell.lower().removesuffix("mm").strip("()[] ")
    words = re.split(r"[\sx×;,]+" if "." in text else r",?[\sx×;]+", text)
    if len(words) > 3 or not all(re.fullmatch(r"\d*[.,]?\d+(e-?\d+)?", word) for word in words):
        raise table.refusal(line, f"the spacing is {cell!r}. Write it in millimetres, like 3 0.8 0.8.")
    sizes = tuple(float(word.replace(",", ".")) for word in words)
    if not min(sizes):
        raise table.refusal(line, f"the spacing is {cell!r}. Give sizes above 0.")
    return sizes


def _find(folder: Path, written: PureWindowsPath) -> Path | None:
    """Windows has other separators, and another computer may spell a name's letters otherwise."""
    path = folder / Path(written.as_posix()).expanduser()
    if path.exists():
        return Path(os.path.normpath(path)) if Path(os.path.normpath(path)).exists() else path
    parent = _find(folder, written.parent) if written.parent != written else None
    if parent is None or not parent.is_dir():
        return None
    alike = [own for own in parent.iterdir() if plain_name(own.name).casefold() == plain_name(path.name).casefold()]
    return alike[0] if len(alike) == 1 else None


def _cases(
    entries: dict[str, list[Entry]], spacings: dict[str, tuple[float, ...]]
) -> tuple[list[Case], tuple[Finding, ...]]:
    by_scan: dict[tuple[str, int | None], dict[str, Entry]] = defaultdict(dict)
    for key, of_source in entries.items():
        for entry in of_source:
            by_scan[entry.name, entry.frame][key] = entry
    named = [
        (_with_zeros(next(iter(own.values()))), [entry.header for entry in own.values()], "case")
        for own in by_scan.values()
    ]
    cases, findings = [], []
    for ((written, _), own), name in zip(by_scan.items(), shareable_names(named), strict=True):
        if "reference" in own:
            case = case_of(name, {key: own.get(key) for key in entries})
            cases.append(replace(case, spacing=spacings.get(written, ())))
        else:
            findings.append(Finding("no-reference", "warning", f"Case {name} of the manifest has no reference."))
    if len({case.name for case in cases}) < len(cases):
        raise InputError("Two cases of the manifest differ only in leading zeros. Write each in one way.")
    return cases, tuple(findings)


def _with_zeros(entry: Entry) -> str:
    """A spreadsheet saves case 007 as 7. Its path still has the zeros."""
    if not entry.name.isdecimal():
        return entry.name
    path = paths_of(entry.path)[0]
    names = [file_stem(Path(part)).partition("_")[0] for part in path.parts[-3:]]
    return next((name for name in reversed(names) if name.isdecimal() and loosely(name) == entry.name), entry.name)
