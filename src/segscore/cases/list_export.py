"""The inputs in a planning system's export: any tree of DICOM files, which belong together by their references."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.names import plain_name
from segscore.base.wording import counted, listed
from segscore.cases.entries import Entry, Listing
from segscore.readers.dicom.file import MASK_MODALITIES, DicomHeader, header_of
from segscore.readers.dicom.find_files import dicom_files
from segscore.readers.dicom.plans import Plan, read_dose_file, read_plan
from segscore.readers.dicom.rtstruct import drawing_digest
from segscore.readers.dicom.selection import FileSelection, attribute
from segscore.readers.file_group import FileGroup, Member, paths_of
from segscore.readers.registry import file_stem

EXPORT_DEPTH = 8
VALUES_SHOWN = 6
_ORIGIN = ("StructureSetLabel", "Manufacturer", "SoftwareVersions", "ApprovalStatus")


def export_headers(folder: Path) -> list[DicomHeader]:
    """A mask, plan or dose that was exported twice counts once."""
    if not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder. Write the folder before the brackets, as in export[Manufacturer=X]."
        )
    headers = filter(None, map(header_of, dicom_files(folder, EXPORT_DEPTH)))
    unique: dict[object, DicomHeader] = {}
    for header in headers:
        unique.setdefault(header.path if header.is_image else header.identity, header)
    return list(unique.values())


def distinct_masks(headers: Sequence[DicomHeader]) -> list[DicomHeader]:
    """Some systems give a structure set new UIDs each time they export it. The one that a plan names is kept."""
    planned = {uid for plan in readable_plans(headers) for uid in plan.structure_sets}
    alike = defaultdict(list)
    for header in sorted(headers, key=lambda own: own.instance not in planned):
        if header.modality == "RTSTRUCT":
            alike[header.scan, *(attribute(header.path, keyword) for keyword in _ORIGIN)].append(header)
    copies = set()
    for own in (own for own in alike.values() if len(own) > 1):
        digests = [drawing_digest(header.path) for header in own]
        copies |= {header.path for index, header in enumerate(own) if digests[index] in digests[:index]}
    return [header for header in headers if header.modality in MASK_MODALITIES and header.path not in copies]


def list_selection(selection: FileSelection, role: str) -> Listing:
    headers = export_headers(selection.folder)
    if role == "dose":
        candidates = dose_entries([Entry("", own.path, own) for own in headers if own.modality == "RTDOSE"], headers)
    elif role in ("image", "grid"):
        candidates = [Entry("", own.path, own) for own in _one_per_series(headers)]
    else:
        candidates = [Entry("", own.path, own) for own in distinct_masks(headers)]
    chosen = [entry for entry in candidates if entry.header and selection.takes(entry.header.path, *entry.plans)]
    if not chosen and role != "grid":
        raise _nothing_selected(selection, candidates, role)
    findings = _damage_findings(selection.folder) if role == "reference" else ()
    return Listing(_named(chosen, selection.folder), findings)


def has_doses(references: FileSelection) -> bool:
    """Whether the export holds a dose for any of them."""
    headers = export_headers(references.folder)
    frames = {header.frame_of_reference for header in headers if header.modality == "RTDOSE"}
    masks = (header for header in headers if header.modality in MASK_MODALITIES)
    return any(mask.frame_of_reference in frames and references.takes(mask.path) for mask in masks)


def _one_per_series(headers: Iterable[DicomHeader]) -> list[DicomHeader]:
    """A series is read from one folder. Of several copies, that is the fullest."""
    images = [header for header in headers if header.is_image]
    sizes = Counter((header.series, header.path.parent) for header in images)
    fullest: dict[str, DicomHeader] = {}
    for header in sorted(images, key=lambda own: sizes[own.series, own.path.parent], reverse=True):
        fullest.setdefault(header.series, header)
    return list(fullest.values())


def dose_entries(entries: Sequence[Entry], headers: Sequence[DicomHeader]) -> list[Entry]:
    """Each RTDOSE with its plan, and with the series on which that plan's structure set was drawn."""
    plans = {plan.instance: plan for plan in readable_plans(headers)}
    series = {header.instance: header.referenced_series for header in headers if header.modality == "RTSTRUCT"}
    linked = []
    for entry in entries:
        if entry.header and entry.header.modality == "RTDOSE":
            with suppress(InputError):  # reading the dose then says what is wrong with it
                own = [plans[uid] for uid in sorted(read_dose_file(entry.header.path).plans) if uid in plans]
                drawn_on = {uid for plan in own for drawn in plan.structure_sets for uid in series.get(drawn, ())}
                header = entry.header._replace(referenced_series=frozenset(drawn_on))
                entry = entry._replace(header=header, plans=tuple(plan.path for plan in own))
        linked.append(entry)
    return linked


def is_one_scan(doses: Sequence[Entry]) -> bool:
    """Whether all are RTDOSE files in one frame of reference."""
    frames = {entry.header.frame_of_reference if entry.header else None for entry in doses}
    return len(frames) == 1 and None not in frames


def joined_dose(doses: Sequence[Entry]) -> Entry:
    """The files of a scan's doses and plans as one input. Reading it decides which of them add up."""
    paths = dict.fromkeys(
        [*(path for own in doses for path in paths_of(own.path)), *(p for own in doses for p in own.plans)]
    )
    return doses[0]._replace(path=FileGroup(tuple(map(Member, paths)))) if len(paths) > 1 else doses[0]


def readable_plans(headers: Iterable[DicomHeader]) -> list[Plan]:
    """A damaged plan is as good as none."""
    plans = []
    for header in headers:
        if header.modality == "RTPLAN":
            with suppress(InputError):
                plans.append(read_plan(header.path))
    return plans


def _named(entries: Sequence[Entry], top: Path) -> list[Entry]:
    """By as few of the first parts of each path as tell it from the others, which is often the patient's folder."""
    parts = {}
    for entry in entries:
        assert isinstance(entry.path, Path)
        parts[entry.path] = (*entry.path.parent.relative_to(top).parts, file_stem(entry.path))
    sharing = Counter(own[:length] for own in parts.values() for length in range(1, len(own) + 1))
    names = defaultdict(list)
    for entry, own in zip(entries, parts.values(), strict=True):
        telling = next((length for length in range(1, len(own)) if sharing[own[:length]] == 1), len(own))
        names[plain_name(own[telling - 1])].append((entry, plain_name("-".join(own[:telling]))))
    return [
        entry._replace(name=short if len(namesakes) == 1 else long)
        for short, namesakes in names.items()
        for entry, long in namesakes
    ]


def _damage_findings(folder: Path) -> tuple[Finding, ...]:
    """One of them may be a patient's only reference."""
    if not (count := sum(header_of(path) is None for path in dicom_files(folder, EXPORT_DEPTH))):
        return ()
    message = f"{counted(count, 'DICOM file')} of the export could not be read at all. Export them again."
    return (Finding("skipped-masks", "warning", message),)


def _nothing_selected(selection: FileSelection, candidates: Sequence[Entry], role: str) -> InputError:
    kind = {"dose": "RTDOSE", "image": "image series"}.get(role, "structure set or SEG")
    found = []
    for keyword in dict.fromkeys(condition.keyword for condition in selection.conditions):
        paths = [path for entry in candidates if entry.header for path in (entry.header.path, *entry.plans)]
        values = sorted({attribute(path, keyword) for path in paths} - {""})
        found.append(f"{keyword} is {listed(list(map(repr, values)), VALUES_SHOWN) or 'empty'}")
    held = (
        f"In the {len(candidates):,} that it holds, {' and '.join(found)}." if candidates else "It holds none at all."
    )
    return InputError(f"{selection} selects no {kind}. {held} `segscore check` on the folder prints what to write.")
