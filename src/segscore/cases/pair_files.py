"""Finding the cases of a cohort, and each method's file for each case.

Cases pair by their names without the extension. Letter case, nnU-Net's `_0000` and a prefix or suffix that a whole
folder shares make no difference, as long as only one pairing is possible. `left` never pairs with `right`. No-break
spaces and Unicode normalisation do not matter, and a byte of a name that is not UTF-8 is written like `%FC`.

DICOM files pair by the series that each refers to, and then by their frame of reference. Names decide only among
several files for one scan. Scans, doses and maps of regions pair in the same ways.

A reference without a prediction gives `error` rows. A prediction without a reference gives a warning. These layouts are
refused, where possible with a pattern that would read them:

- folders of which nothing pairs
- several structure sets of one scan among the references
- methods that share no case, as folds do
- files that are numbered from 0 in one folder and from 1 in the other
- five or more pictures in a case's folder whose names differ only by a number
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from segscore.base.errors import InputError, missing_path
from segscore.base.findings import Finding
from segscore.base.names import natural_order
from segscore.cases.entries import Entry, Listing
from segscore.cases.frames import scan_title
from segscore.cases.list_export import is_one_scan, joined_dose, list_selection
from segscore.cases.list_folders import VOLUME_ROLES, list_folder, whole_entry
from segscore.cases.list_patterns import list_pattern
from segscore.cases.manifest import NO_FILE, PATIENT, SEED, Case, Source
from segscore.cases.mistaken_layouts import refuse_folds, refuse_one_scan_twice, refuse_shifted_numbers, slice_findings
from segscore.cases.pair_names import pair_names
from segscore.cases.patterns import fixed_folder, is_pattern
from segscore.cases.propose_pattern import deeper_pattern, proposal
from segscore.cases.pseudonyms import is_pseudonym, shareable_name, shareable_names
from segscore.readers.dicom.file import DicomHeader
from segscore.readers.dicom.find_files import first_header, linked
from segscore.readers.dicom.selection import selection_of
from segscore.readers.file_group import OnDisk
from segscore.readers.read_sources import mask_header
from segscore.readers.registry import ENDINGS, file_stem

Headers = list[DicomHeader | None]


@dataclass(frozen=True)
class _Pairing:
    """The files of one method or companion."""

    pairs: dict[OnDisk, Entry]  # by the reference's path
    unused: list[Entry] = field(default_factory=list)
    rivals: set[OnDisk] = field(default_factory=set)  # unused, because several belong to one scan

    def source_for(self, reference: Entry) -> Source:
        return self.pairs[reference.path].path if reference.path in self.pairs else NO_FILE


def case_name(path: Path, *others: Path) -> str:
    """The file's name less its extension. It becomes a pseudonym if DICOM headers show that it names a patient."""
    return shareable_name(file_stem(path), map(first_header, (path, *others)))


def pair_files(paths: Mapping[str, Path], *, one_case: bool) -> tuple[list[Case], list[Finding]]:
    """One case per reference. Under the keys of `Case.inputs`, each path is a file, a folder or a pattern."""
    listings = {key: _listing(path, key.partition(" ")[0], one_case) for key, path in paths.items()}
    top, references = paths["reference"], listings["reference"].entries
    if not references:
        if (top / "run.json").is_file():
            raise InputError(f"{top} holds no masks, but a run's results. Give it to `segscore compare` instead.")
        remedy = deeper_pattern(top) or f"Looked for SEG, RTSTRUCT and files ending in {', '.join(ENDINGS)}."
        raise InputError(f"{top} holds no masks. {remedy}")
    if not listings["reference"].is_named:
        refuse_one_scan_twice(references, top)
    references = _with_patients(references)
    is_single = len(references) == 1 and (one_case or not fixed_folder(top).is_dir() or is_pattern(top))

    pairings: dict[str, _Pairing] = {}
    for key, path in list(paths.items())[1:]:
        for own_key, entries in by_seed(key, listings[key].entries).items():
            pairings[own_key] = _pairing(references, entries, (top, path), key.partition(" ")[0], is_single)
    methods = {key.partition(" ")[2]: own for key, own in pairings.items() if key.startswith("prediction ")}
    refuse_folds({paths[key]: own.pairs for key, own in pairings.items() if key in paths and key.startswith("pred")})

    headers = {entry.path: _headers_of(entry, list(pairings.values())) for entry in references}
    strays = [] if is_single else [(method, entry) for method, own in methods.items() for entry in own.unused]
    names = shareable_names(
        [(entry.name, headers[entry.path], "case") for entry in references]
        + [(entry.title, [entry.header], "file") for _, entry in strays]
    )
    case_names, stray_names = names[: len(references)], names[len(references) :]
    cases = [
        case_of(name, {"reference": entry} | {key: own.pairs.get(entry.path) for key, own in pairings.items()})
        for entry, name in zip(references, case_names, strict=True)
    ]
    for name, count in Counter(case.name for case in cases).items():
        if count > 1:
            raise InputError(f"Two references in {top} are named {name!r}. Keep one of them, or rename it.")

    findings = [
        _stray_finding(method, name, is_rival=entry.path in methods[method].rivals)
        for (method, entry), name in zip(strays, stray_names, strict=True)
    ]
    findings += slice_findings(references)
    for key, listing in listings.items():
        whose = key.removeprefix("prediction ")
        findings += [replace(finding, text=f"In {whose}: {finding.text}") for finding in listing.findings]
    not_renamed = [entry for entry, name in zip(references, case_names, strict=True) if name == entry.name]
    for method, own in methods.items():
        findings += [] if is_single else _renaming_note(method, not_renamed, own, headers)
    return sorted(cases, key=lambda case: natural_order(case.name)), sorted(findings, key=lambda found: found.text)


def _with_patients(references: list[Entry]) -> list[Entry]:
    """A patient who was planned twice counts once. An ID without a digit, or that all share, is a stand-in."""
    ids = [entry.header.patient_id if entry.header else "" for entry in references]
    counts = Counter(own for own in ids if any(map(str.isdigit, own)))
    if len(counts) < 2 or max(counts.values()) < 2 or any(PATIENT in entry.fields for entry in references):
        return references
    return [
        entry._replace(fields={**entry.fields, PATIENT: own}) if own in counts else entry
        for entry, own in zip(references, ids, strict=True)
    ]


def scans_for(cases: Sequence[Case], path: Path) -> dict[str, Source]:
    """By case, for a run that has been scored. Its cases may go by pseudonyms, so their files' names count too."""
    references = []
    for case in cases:
        assert isinstance(case.reference, OnDisk)
        name, frame = case.frame_of or (case.name, None)
        name = file_stem(Path(case.reference.name)) if is_pseudonym(name) else name
        references.append(Entry(name, case.reference, mask_header(case.reference), frame=frame))
    entries = _listing(path, "image", one_case=False).entries
    pairing = _pairing(references, entries, (Path(references[0].path.name), path), "image", is_single=False)
    return {case.name: pairing.source_for(entry) for case, entry in zip(cases, references, strict=True)}


def _listing(path: Path, role: str, one_case: bool) -> Listing:
    if selection := selection_of(path):
        return list_selection(selection, role)
    if is_pattern(path):
        return list_pattern(path, role)
    if not path.exists():
        if role not in ("reference", "prediction"):
            raise InputError(f"{path} does not exist. Check the path that is given to `--{role}=`.")
        raise missing_path(path)
    return Listing([whole_entry(path)]) if one_case and role not in VOLUME_ROLES else list_folder(path, role)


def by_seed(key: str, entries: list[Entry]) -> dict[str, list[Entry]]:
    """Each seed of a method is scored as a method."""
    groups: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        seed = entry.fields.get(SEED) if key.startswith("prediction ") else None
        groups[key if seed is None else f"{key.removesuffix(f' seed {seed}')} seed {seed}"].append(entry)
    return groups or {key: []}


def case_of(name: str, entries: Mapping[str, Entry | None]) -> Case:
    """From the entries under the keys of `Case.inputs`."""
    sources = {key: entry.path if entry else NO_FILE for key, entry in entries.items()}
    frame = next((entry.frame for entry in entries.values() if entry), None)
    fields = {key: entry.fields for key, entry in entries.items() if entry and entry.fields}
    case = Case(scan_title(name, frame), NO_FILE, {}, fields=fields, frame_of=None if frame is None else (name, frame))
    return case.with_inputs(sources)


def _pairing(
    references: list[Entry], entries: list[Entry], paths: tuple[Path, Path], role: str, is_single: bool
) -> _Pairing:
    """`paths` are what was given for the references and for these entries."""
    is_lone = len(references) == len(entries) == 1
    is_given_whole = is_lone and (entries[0].path == paths[1] or is_pattern(paths[1]))
    # A lone DICOM mask, and any lone companion, needs no name to pair by: reading them says whether they fit.
    if is_given_whole and (is_single or role != "prediction" or references[0].header):
        return _Pairing({references[0].path: entries[0]})
    pairs, rivals = _pair_entries(references, entries, role)
    if not pairs and is_lone and (role != "prediction" or entries[0].header):
        pairs = {references[0].path: entries[0]}
    if not pairs and role == "dose" and len(references) == 1 and not references[0].header and is_one_scan(entries):
        pairs = {references[0].path: joined_dose(entries)}
    if len(pairs) < len(references) and not references[0].header:
        refuse_shifted_numbers(references, entries)
    if not pairs and role != "grid":
        raise _nothing_pairs(paths, role, references, entries, rivals)
    used = {entry.path for entry in pairs.values()}
    return _Pairing(pairs, [entry for entry in entries if entry.path not in used], rivals)


def _headers_of(reference: Entry, pairings: list[_Pairing]) -> Headers:
    partners = [own.pairs[reference.path] for own in pairings if reference.path in own.pairs]
    return [entry.header for entry in (reference, *partners)]


def _stray_finding(method: str, name: str, *, is_rival: bool) -> Finding:
    cause = "is one of several for the same scan, so none is used" if is_rival else "has no reference"
    return Finding("no-reference", "warning", f"{method}/{name} {cause}.", method=method)


def _renaming_note(
    method: str, references: list[Entry], own: _Pairing, headers: dict[OnDisk, Headers]
) -> list[Finding]:
    """One example, if any file was paired under another name."""
    for entry in references:
        other = own.pairs.get(entry.path, entry)
        if other.name.casefold() != entry.name.casefold() and not (entry.header and other.header):
            example = f"{method}/{shareable_name(other.name, headers[entry.path], 'file')}"
            message = f"Names differ by a shared prefix or suffix: {example} is paired with {entry.name}, and so on."
            return [Finding("paired-by-name", "note", message, method=method)]
    return []


def _pair_entries(references: list[Entry], others: list[Entry], role: str) -> tuple[dict[OnDisk, Entry], set[OnDisk]]:
    """By the reference's path. Also the files that are left out because several belong to one scan.

    DICOM pairs with DICOM by what it refers to, and everything else by name.
    """
    by_name: dict[str, list[Entry]] = defaultdict(list)
    by_uid: dict[str, dict[Path, DicomHeader]] = defaultdict(dict)
    for other in others:
        by_name[other.name].append(other)
        if header := other.header:
            for uid in filter(None, (*header.scan_series, header.frame_of_reference)):
                by_uid[uid][header.path] = header
    by_file = {other.header.path: other for other in others if other.header}
    names = pair_names(list(dict.fromkeys(entry.name for entry in references)), list(by_name))
    drawn_on = {uid for entry in references if entry.header for uid in entry.header.scan_series}
    frames = Counter(entry.header.frame_of_reference for entry in references if entry.header)
    pairs, rivals = {}, set()
    for reference in references:
        namesakes = by_name[names[reference.name]] if reference.name in names else []
        found = namesakes = [entry for entry in namesakes if entry.frame == reference.frame]
        if header := reference.header:
            near = {p: h for uid in (*header.scan_series, header.frame_of_reference) for p, h in by_uid[uid].items()}
            # Scans may share a frame of reference, as the phases of a 4D CT do. Another reference's file is not ours.
            free = [h for h in near.values() if h.scan_series & header.scan_series or not h.scan_series & drawn_on]
            # A dose whose plan is not there refers to no series, and may be the boost of one that does.
            same_scan = free if role == "dose" else linked(header, free)
            found = [by_file[h.path] for h in same_scan] or [e for e in namesakes if not e.header]
            if len(found) > 1 and (role != "dose" or frames[header.frame_of_reference] > 1):
                found = [entry for entry in found if entry in namesakes] or found
        if role == "dose" and is_one_scan(found):
            found = [joined_dose(found)]
        if len(found) == 1:
            pairs[reference.path] = found[0]
        else:
            rivals |= {entry.path for entry in found}
    return pairs, rivals


def _nothing_pairs(
    paths: tuple[Path, Path], role: str, references: list[Entry], entries: list[Entry], rivals: set[OnDisk]
) -> InputError:
    top, path = paths
    proposals = proposal(path, {entry.name for entry in references}), proposal(top, {entry.name for entry in entries})
    pattern = max(proposals, key=lambda own: (own.share, own.mask_words)).text
    if not entries:
        return InputError(
            f"{path} holds no {'masks' if role not in VOLUME_ROLES else role}. {pattern or 'Check the path.'}"
        )
    if rivals:
        cause = "Several of its files belong to the same scan. Give the one that is meant."
    elif references[0].header and entries[0].header:
        cause = (
            "DICOM files pair by the series that they refer to, or else by frame of reference, and these share neither."
        )
    else:
        remedy = pattern or (
            "Give patterns in which {case} stands for the same name, or pass `--one-case` if the folder is one case "
            "with a file per structure."
        )
        cause = (
            f"Its cases are named like {entries[0].title!r} and the references like {references[0].title!r}. {remedy}"
        )
    return InputError(f"No file of {path} pairs with a reference. {cause}")
