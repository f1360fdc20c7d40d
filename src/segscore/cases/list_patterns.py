"""The cases that a pattern names.

A pattern may stand wherever a folder may. `*` matches any text, and `**/` any number of folders.

- `{case}` is the case's name. Without it, the last wildcards that tell the files apart name them, and a matched folder
  is read like any folder of cases.
- `{slice}` is a number, by which the pictures of a case are stacked. `--spacing` then starts with their distance.
- `{structure}` names a binary file, or gives its label if it is a number.
- `{part}` unites the files of a case, and may be empty. With `--instances` each file is one instance. Doses are added.
- `{frame}` is a number. Each file is one frame of a time series.
- `{patient}` makes statistics average a patient's cases first. The run folder numbers the patients, and holds no ID.
- `{fold}` gives the column `fold`, which is also a covariate. A case in two folds is refused.
- `{seed}` gives the column `seed`. Each seed has its own rows, such as `unet seed 1`, and statistics average them.
- Any other name is a covariate for `compare --by`.

A field never crosses a `/`, and a repeated one must match the same text. A name that can be split in two ways is
refused; `{case:d}` then says that the field holds only digits.

A case fails if its slice numbers have a gap, or if it has more or fewer slices than its reference. Stacks of equal
length that start at different numbers are compared in their order, with a warning.
"""

import re
from pathlib import Path

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.wording import counted
from segscore.cases.entries import FRAME, WITHIN_INPUT, Listing, NamedFile, entries_from
from segscore.cases.list_folders import VOLUME_ROLES, list_folder
from segscore.cases.manifest import FOLD, SEED
from segscore.cases.patterns import Found, candidates, fixed_folder, is_pattern, is_star, matches
from segscore.readers.file_group import paths_of
from segscore.readers.list_files import visible, voxel_files
from segscore.readers.registry import file_stem, image_suffix, is_dicom

CASE = "case"
_NOT_NAMING = (*WITHIN_INPUT, FRAME, FOLD, SEED)


def list_pattern(pattern: Path, role: str) -> Listing:
    found = _inputs_among(matches(pattern))
    if not found:
        raise InputError(f"The pattern {pattern} matches no mask or scan. {_hint(pattern)}")
    findings = _unmatched_folders(pattern, found) + (() if role in VOLUME_ROLES else _further_masks(found))
    if CASE in found[0].fields:
        names = [file_stem(Path(own.fields[CASE])) for own in found]
    elif all(own.path.is_dir() for own in found):
        return _cases_in_folders(found, role, findings)
    else:
        names = _case_names(found, pattern)
    files = (NamedFile(name, own.path, _kept_fields(own)) for name, own in zip(names, found, strict=True))
    return Listing(entries_from(files), findings, is_named=CASE in found[0].fields)


def _inputs_among(found: list[Found]) -> list[Found]:
    """Without files that are no images, and without a mask's preview or probabilities."""
    by_folder: dict[Path, list[Path]] = {}
    for own in found:
        by_folder.setdefault(own.path.parent, []).append(own.path)
    images = {path for paths in by_folder.values() for path in voxel_files(paths)}
    return [own for own in found if own.path in images or own.path.is_dir() or is_dicom(own.path)]


def _kept_fields(found: Found) -> dict[str, str]:
    return {name: text for name, text in found.fields.items() if name != CASE and not is_star(name)}


def _cases_in_folders(folders: list[Found], role: str, findings: tuple[Finding, ...]) -> Listing:
    files = []
    for folder in folders:
        listing = list_folder(folder.path, role)
        files += [NamedFile(entry.name, paths_of(entry.path)[0], _kept_fields(folder)) for entry in listing.entries]
        findings += listing.findings
    return Listing(entries_from(files), findings)


def _case_names(found: list[Found], pattern: Path) -> list[str]:
    """As few of the last wildcards as tell the cases apart."""
    naming = [name for name in found[0].fields if name not in _NOT_NAMING]
    names = [file_stem(fixed_folder(pattern).absolute())] * len(found)
    for count in range(1, len(naming) + 1):
        names = [file_stem(Path("_".join(own.fields[name].strip("/") for name in naming[-count:]))) for own in found]
        places = {(name, *map(own.fields.get, _NOT_NAMING)) for name, own in zip(names, found, strict=True)}
        if len(places) == len(found) and all(names):
            break
    return names


def _unmatched_folders(pattern: Path, found: list[Found]) -> tuple[Finding, ...]:
    """A patient whose file is misnamed would drop out of the study."""
    top = next((folder for folder in reversed(pattern.parents) if is_pattern(folder) and "{" in folder.name), None)
    if top is None:
        return ()
    used = {folder for own in found for folder in own.path.parents}
    empty = [own.path for own in matches(top) if own.path.is_dir() and own.path not in used]
    if not empty:
        return ()
    message = f"The pattern matches no file in {counted(len(empty), 'folder')} of its kind."
    return (Finding("skipped-masks", "warning", message),)


def _further_masks(found: list[Found]) -> tuple[Finding, ...]:
    """Such as a second lesion in a_mask_1.png, beside a_mask.png."""
    used = {own.path for own in found}
    files = [path for folder in {path.parent for path in used} for path in visible(folder)[0] if path not in used]
    numbered = [re.fullmatch(r"(.+)[_\-. ]\(?\d+\)?", file_stem(path)) for path in files]
    further = [
        path
        for path, name in zip(files, numbered, strict=True)
        if name and path.with_name(name[1] + image_suffix(path)) in used
    ]
    if not further:
        return ()
    message = (
        f"The pattern skips {counted(len(further), 'file')} whose name is a mask's with a number added. "
        "To unite them with that mask, write {part} before the pattern's ending."
    )
    return (Finding("skipped-masks", "warning", message),)


def _hint(pattern: Path) -> str:
    """What lies in the deepest folder that still matches."""
    for above in pattern.parents:
        folders = [path for path in (candidates(above) if is_pattern(above) else [above]) if path.is_dir()]
        if folders:
            names = [path.name for kind in visible(folders[0]) for path in kind]
            return f"{folders[0]} holds {', '.join(names[:4]) or 'nothing'}{', …' if names[4:] else ''}. Correct it."
    return "Check the path."
