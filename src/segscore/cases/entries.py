"""One source's inputs by case, however they were named: by a folder, a pattern or a manifest."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from immutabledict import immutabledict

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.cases.frames import scan_title
from segscore.cases.manifest import FOLD, SEED, Fields
from segscore.readers.dicom.file import DicomHeader
from segscore.readers.file_group import FileGroup, Member, OnDisk
from segscore.readers.read_sources import mask_header

SLICE, STRUCTURE, PART, FRAME = "slice", "structure", "part", "frame"
WITHIN_INPUT = (SLICE, STRUCTURE, PART)  # the fields that tell the files of one input apart
NUMBERED = (SLICE, FRAME)


class Entry(NamedTuple):
    """A case's input. Its name is as on disk, and so may still hold a patient's."""

    name: str
    path: OnDisk
    header: DicomHeader | None = None
    fields: Fields = immutabledict()
    frame: int | None = None
    plans: tuple[Path, ...] = ()  # of an RTDOSE

    @property
    def title(self) -> str:
        return scan_title(self.name, self.frame)


class Listing(NamedTuple):
    entries: list[Entry]
    findings: tuple[Finding, ...] = ()  # about masks that were passed over; without the source's name
    is_named: bool = False  # whether the user has said what the cases are called


class NamedFile(NamedTuple):
    case: str
    path: Path
    fields: Fields


def entries_from(files: Iterable[NamedFile]) -> list[Entry]:
    """Files of one case, frame and seed are one input."""
    groups: dict[tuple[str, int | None, str | None], list[NamedFile]] = defaultdict(list)
    for file in files:
        frame = int(file.fields[FRAME]) if FRAME in file.fields else None
        groups[file.case, frame, file.fields.get(SEED)].append(file)
    entries = []
    for (case, frame, _), own in groups.items():
        _refuse_twice(own)
        source = _source(own)
        fields = {name: text for name, text in own[0].fields.items() if name not in (*WITHIN_INPUT, FRAME)}
        entries.append(Entry(case, source, mask_header(source), fields, frame))
    return entries


def _source(files: list[NamedFile]) -> OnDisk:
    members = tuple(
        Member(file.path, int(file.fields[SLICE]) if SLICE in file.fields else None, file.fields.get(STRUCTURE))
        for file in files
    )
    return files[0].path if members == (Member(files[0].path),) else FileGroup(members)


def _refuse_twice(files: list[NamedFile]) -> None:
    first = files[0]
    places: dict[tuple[object, ...], NamedFile] = {}
    for file in files:
        for name in sorted((file.fields.keys() | first.fields.keys()) - {*WITHIN_INPUT, FRAME}):
            if file.fields.get(name) != first.fields.get(name):
                remedy = "Each case is validated in one fold." if name == FOLD else "Give each its own case or method."
                raise InputError(
                    f"Case {file.case} is in {name} {first.fields.get(name, '(none)')} and in "
                    f"{name} {file.fields.get(name, '(none)')}: "
                    f"{first.path} and {file.path}. {remedy}"
                )
        if (SLICE in file.fields, STRUCTURE in file.fields) != (SLICE in first.fields, STRUCTURE in first.fields):
            raise InputError(
                f"Of {first.path} and {file.path}, only one has a slice number or a structure name. "
                "Give one to both, or to neither."
            )
        place = int(file.fields.get(SLICE, 0)), file.fields.get(STRUCTURE), file.fields.get(PART)
        if (other := places.setdefault(place, file)) is not file:
            raise InputError(
                f"{other.path} and {file.path} are both case {file.case}. Leave one out, or say how they differ: as "
                "{part} to unite them, or as {slice}, {structure}, {frame} or {seed}."
            )
