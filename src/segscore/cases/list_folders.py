"""Which files and subfolders of a folder are its cases.

- In a folder of mask files, each file is a case. A picture or `.npz` with the name of another mask is skipped.
- In a folder of subfolders, each subfolder is a case. It holds binary files (also in `segmentations/`), one label map,
  a structure set, or the SEG files of one scan.
- In a folder of both, the cases are the files and the subfolders that hold one label map. Other subfolders are cases
  only if they outnumber the files and repeat none of their names. Otherwise they are skipped with a warning.
- With `--one-case`, the folder is a single case with one binary file per structure.

In a case's folder, preview pictures and files named `ct`, `mr`, `mri`, `image`, `imaging` or `dose` are not masks. Nor
are MR sequences such as `t1c` and `flair` beside one mask. A lone file with a name like `seg` or `mask` is a label map.
Hidden files are never read.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.names import plain_name
from segscore.base.wording import counted
from segscore.cases.entries import Entry, Listing
from segscore.cases.list_export import dose_entries
from segscore.readers.dicom.file import MASK_MODALITIES, header_of
from segscore.readers.dicom.find_files import MAX_DEPTH, headers_in, volumes_among
from segscore.readers.folders import SCAN_NAMES, is_label_map_name, mask_files, own_name
from segscore.readers.list_files import is_snapshot, visible, voxel_files
from segscore.readers.read_sources import mask_header
from segscore.readers.registry import file_stem, is_dicom, is_mesh, voxel_format_of

VOLUME_ROLES = ("image", "dose", "grid")


def whole_entry(path: Path) -> Entry:
    """A file, or a folder that is one case."""
    return Entry(file_stem(path) if path.is_file() else plain_name(path.resolve().name), path, mask_header(path))


def list_folder(path: Path, role: str) -> Listing:
    """A folder's masks, or its scans or doses if that is the role; as files, or as a subfolder for each case."""
    if not path.is_dir():
        return Listing([whole_entry(path)])
    files, folders = visible(path)
    entries = [Entry(file_stem(file), file) for file in voxel_files(files)]
    for name, count in Counter(entry.name for entry in entries).items():
        if count > 1:
            same = " and ".join(str(entry.path) for entry in entries if entry.name == name)
            raise InputError(f"{same} are the same case. Keep one of them in that folder.")
    if role in VOLUME_ROLES:
        named = {entry.name for entry in entries}
        inner = (entry for folder in folders for entry in _volumes(folder, role) if entry.name not in named)
        entries += _loose_volumes(path, role) or inner
        return Listing(dose_entries(entries, list(headers_in(path))) if role == "dose" else entries)
    entries += _dicom_masks(files)
    in_folders = {folder: list(_masks(folder)) for folder in folders}
    cases = _case_folders([folder for folder in folders if in_folders[folder]], entries)
    skipped = [folder for folder in folders if folder not in cases and (in_folders[folder] or _hides_masks(folder))]
    findings = _skipping_findings(len(skipped), files)
    return Listing(entries + [entry for folder in folders if folder in cases for entry in in_folders[folder]], findings)


def _loose_volumes(folder: Path, role: str) -> list[Entry]:
    headers = volumes_among(headers_in(folder, 0), role)
    return [Entry(file_stem(header.path if role == "dose" else folder), header.path, header) for header in headers]


def _dicom_masks(files: list[Path]) -> list[Entry]:
    headers = {file: header_of(file) for file in files if is_dicom(file)}
    # A file that is too damaged to tell is a case that fails, unless it lies among the slices of a scan.
    keep_damaged = not any(header and header.is_image for header in headers.values())
    return [
        Entry(file_stem(file), file, header)
        for file, header in headers.items()
        if (header.modality in MASK_MODALITIES if header else keep_damaged)
    ]


def _case_folders(folders: list[Path], loose: list[Entry]) -> set[Path]:
    """Beside loose masks, a subfolder may also hold other versions of them, or cases that were set aside."""
    if not loose:
        return set(folders)
    names, cases = {entry.name for entry in loose}, set()
    for folder in folders:
        own = [own_name(file) for file in mask_files(folder)]
        is_copy = file_stem(folder) in names or not names.isdisjoint(own)
        if not is_copy and (len(folders) > len(loose) or (len(own) == 1 and is_label_map_name(own[0], folder))):
            cases.add(folder)
    return cases


def _hides_masks(folder: Path) -> bool:
    return any(voxel_format_of(p) or is_mesh(p) for inner in visible(folder)[1] for p in inner.rglob("[!.]*"))


def _skipping_findings(folder_count: int, files: list[Path]) -> tuple[Finding, ...]:
    findings = []
    if folder_count:
        message = f"Masks in {counted(folder_count, 'subfolder')} were skipped. To score them, give a pattern."
        findings.append(Finding("skipped-masks", "warning", message))
    used = set(voxel_files(files))
    if previews := [file for file in files if is_snapshot(file) and file not in used]:
        message = f"{counted(len(previews), 'picture')} with the name of another mask went unused."
        findings.append(Finding("skipped-masks", "note", message))
    return tuple(findings)


def _masks(folder: Path) -> Iterator[Entry]:
    files = mask_files(folder)
    headers = [header for file in files if is_dicom(file) and (header := header_of(file))]
    one_scan = len({(header.referenced_series, header.frame_of_reference) for header in headers}) <= 1
    if len(headers) > 1 and not (one_scan and all(header.modality == "SEG" for header in headers)):
        yield from (Entry(_joined_name(header.path, folder.parent), header.path, header) for header in headers)
    elif files:
        yield Entry(plain_name(folder.name), folder, headers[0] if headers else None)


def _volumes(folder: Path, role: str) -> Iterator[Entry]:
    files = voxel_files([file for file in visible(folder)[0] if not is_mesh(file)])
    meant = [file for file in files if own_name(file).casefold() in (SCAN_NAMES if role == "image" else (role,))]
    if len(meant or files) == 1:
        yield Entry(plain_name(folder.name), (meant or files)[0])
    else:
        headers = volumes_among(headers_in(folder, MAX_DEPTH - 1), role)
        yield from (Entry(plain_name(folder.name), header.path, header) for header in headers)


def _joined_name(file: Path, top: Path) -> str:
    return plain_name("-".join([*file.parent.relative_to(top).parts, file_stem(file)]))
