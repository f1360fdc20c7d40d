"""Every file beneath the given paths that a run would not read, with the reason."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from segscore.base.names import readable
from segscore.base.sheet import Sheet
from segscore.base.types import Row
from segscore.base.wording import listed
from segscore.cases.manifest import Manifest
from segscore.cases.patterns import fixed_folder, is_pattern
from segscore.readers.dicom.file import MASK_MODALITIES, header_of
from segscore.readers.file_group import paths_of
from segscore.readers.list_files import is_hidden
from segscore.readers.read_sources import files_read
from segscore.readers.registry import file_stem, is_dicom, is_mesh, voxel_format_of

COLUMNS = ("input", "reason", "count", "files")
NAMES_SHOWN = 3


def skipped_files(manifest: Manifest, everything: Manifest) -> Sheet:
    """`everything` has the cases that `--cases` left out too."""
    used, paired = _files(manifest), _files(everything)
    stems = {(path.parent, file_stem(path)) for path in paired}
    case_folders = {path.absolute() for case in everything.cases for s in case.mask_sources for path in paths_of(s)}
    rows: list[Row] = []
    for key, source in manifest.sources.items():
        top, by_reason = fixed_folder(source).absolute(), defaultdict(list)
        for path in _walk(top):
            if path in used:
                continue
            if path in paired:
                reason = "not among the chosen cases"
            elif not (voxel_format_of(path) or is_mesh(path)):
                reason = _other_kind(path)
            elif (path.parent, file_stem(path)) in stems:
                reason = "has the name of a file that is used"
            elif is_pattern(source):
                reason = "does not match the pattern, or has no reference"
            elif path.parent in case_folders:
                reason = "a mesh beside other masks" if is_mesh(path) else "a scan or a preview, by its name"
            else:
                reason = "has no reference" if path.parent == top else "in a subfolder that is not a case"
            by_reason[reason].append(path)
            used.add(path)  # another input may lie in the same folder
        for reason, paths in by_reason.items():
            # The names of DICOM files often hold the patient's.
            names = [] if "DICOM" in reason else [readable(path.relative_to(top).as_posix()) for path in paths]
            cells = key.removeprefix("prediction "), reason, len(paths), listed(names, NAMES_SHOWN)
            rows.append(dict(zip(COLUMNS, cells, strict=True)))
    return Sheet(COLUMNS, rows)


def _files(manifest: Manifest) -> set[Path]:
    return {file.absolute() for case in manifest.cases for own in case.paths().values() for file in files_read(own)}


def _walk(top: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(top):
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def _other_kind(path: Path) -> str:
    if not is_dicom(path):
        return "no image"
    header = header_of(path)
    return (
        "a DICOM mask that pairs with none"
        if header and header.modality in MASK_MODALITIES
        else "DICOM, but not a mask"
    )
