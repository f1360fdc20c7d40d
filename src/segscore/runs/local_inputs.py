"""The paths of a run's inputs: from a manifest to the local file or the key, and back.

They are absolute, and the file says where the run folder was. If that has moved, they may have moved with it.
"""

import ntpath
import os
import posixpath
from collections.abc import Callable, Mapping
from functools import cache
from itertools import product
from pathlib import Path, PureWindowsPath

import msgspec

from segscore.base.outputs import Outputs
from segscore.cases.case_notes import CaseFacts
from segscore.cases.manifest import NO_FILE, Case, Companions, Manifest, Source
from segscore.cases.patterns import fixed_folder
from segscore.readers.file_group import FileGroup, Member
from segscore.runs.input_checksums import changed_roles
from segscore.runs.json_files import json_text, read_json
from segscore.runs.key_file import LOCAL, local_file, needs_key, patient_header, write_key

Locate = Callable[[str], Path]  # from a stored path to where it is now


# A path; or for each file of a group, its path, slice and structure.
_LocalSource = str | list[tuple[str, int | None, str | None]] | None


class _LocalCase(msgspec.Struct, omit_defaults=True):
    reference: _LocalSource
    predictions: dict[str, _LocalSource]
    companions: dict[str, _LocalSource]
    fields: dict[str, dict[str, str]] = {}
    spacing: tuple[float, ...] = ()
    frame_of: tuple[str, int] | None = None


class _Patient(msgspec.Struct):
    id: str
    name: str
    series: str


class _Local(msgspec.Struct, kw_only=True, omit_defaults=True):
    """All that must not leave this machine: paths, and through them who each case is."""

    patients: dict[str, _Patient] = {}  # by case, for people to read
    sources: dict[str, str]
    cases: dict[str, _LocalCase]
    folder: str | None = None  # format 1 has none


def save_inputs(manifest: Manifest, outputs: Outputs) -> None:
    text = _local_text(manifest, outputs.folder)
    outputs.write_text(LOCAL, write_key(text, outputs.folder) if needs_key(manifest) else text)


def _local_text(manifest: Manifest, folder: Path) -> str:
    resolved_folder = cache(os.path.realpath)

    def stored(source: Source) -> _LocalSource:
        if isinstance(source, FileGroup):
            return [(_spelt(own.path, resolved_folder), own.slice, own.structure) for own in source.members]
        return _spelt(source, resolved_folder) if isinstance(source, Path) else None

    cases = {
        case.name: _LocalCase(
            stored(case.reference),
            {method: stored(source) for method, source in case.predictions.items()},
            {role: stored(source) for role, source in case.companions.given().items()},
            fields={key: dict(own) for key, own in case.fields.items()},
            spacing=case.spacing,
            frame_of=case.frame_of,
        )
        for case in manifest.cases
    }
    sources = {role: str(path.resolve()) for role, path in manifest.sources.items()}
    headers = {case.name: header for case in manifest.cases if (header := patient_header(case))}
    patients = {
        name: _Patient(" ".join(own.ids[:1]), " ".join(own.name_parts), own.series) for name, own in headers.items()
    }
    return json_text(_Local(patients=patients, sources=sources, cases=cases, folder=_spelt(folder)))


def read_manifest(folder: Path, facts: Mapping[str, CaseFacts]) -> Manifest:
    """Empty if the folder came without the file. Where both places of a moved run hold files, checksums decide."""
    if (path := local_file(folder)) is None:
        return Manifest()
    local = read_json(path, _Local)
    stayed = _manifest(local, Path)
    follow = _move(local, folder)
    if follow is None or not stayed.cases:
        return stayed
    moved = _manifest(local, lambda text: now if fixed_folder(now := follow(text)).exists() else Path(text))
    scored = next(iter(facts.values())).checksums
    has_stayed = not changed_roles(scored, stayed.cases[0]) and changed_roles(scored, moved.cases[0])
    return stayed if has_stayed else moved


def has_sources(folder: Path, sources: Mapping[str, Path]) -> bool:
    """Whether the folder's run was made on these inputs, where they were or where they have moved with it."""
    if (path := local_file(folder)) is None:
        return False
    local = read_json(path, _Local)
    follow = _move(local, folder) or Path
    return sources.keys() == local.sources.keys() and all(
        sources[role].resolve() in (Path(text), follow(text).resolve()) for role, text in local.sources.items()
    )


def _spelt(path: Path, resolved_folder: Callable[[str], str] = os.path.realpath) -> str:
    """One spelling however the path was typed. A link keeps its own name, which may be a structure's."""
    parent, name = os.path.split(path)
    return os.path.normpath(os.path.join(resolved_folder(parent), name))  # noqa: PTH118 (a Path takes twice as long)


def _manifest(local: _Local, locate: Locate) -> Manifest:
    def source(stored: _LocalSource) -> Source:
        if isinstance(stored, list):
            return FileGroup(tuple(Member(locate(text), number, structure) for text, number, structure in stored))
        return locate(stored) if stored else NO_FILE

    cases = []
    for name, case in local.cases.items():
        predictions = {method: source(text) for method, text in case.predictions.items()}
        companions = Companions(**{role: source(text) for role, text in case.companions.items()})
        cases.append(
            Case(name, source(case.reference), predictions, companions, case.fields, case.spacing, case.frame_of)
        )
    return Manifest(tuple(cases), {role: locate(text) for role, text in local.sources.items()})


def _move(local: _Local, folder: Path) -> Locate | None:
    """Where a path is if it moved along with the run folder. None if that has not moved."""
    now = _spelt(folder)
    if local.folder is None:
        return _guessed_move(list(local.sources.values()), Path(now))
    return None if local.folder == now else _shift(local.folder, now)


def _guessed_move(sources: list[str], folder: Path) -> Locate | None:
    """Inputs that are gone are looked for under the folders that hold the run."""
    lost = [text for text in sources if not Path(text).exists()]
    if not lost:
        return None
    for new_root, old_root in product(folder.parents, Path(lost[0]).parents):
        follow = _shift(str(old_root), str(new_root))
        if all(follow(text).exists() for text in lost):
            return follow
    return None


def _shift(old_root: str, new_root: str) -> Locate:
    # The run may have been made on another system.
    old_paths = ntpath if PureWindowsPath(old_root).drive else posixpath

    def follow(text: str) -> Path:
        try:
            steps = old_paths.relpath(text, old_root).split(old_paths.sep)
        except ValueError:  # on another drive
            return Path(text)
        return Path(os.path.normpath(Path(new_root, *steps)))

    return follow
