"""A folder as one case: one binary file or mesh per structure, one label map, or DICOM masks among their scan."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.limits import MAX_LABELS
from segscore.base.names import plain_name
from segscore.base.threads import map_in_threads
from segscore.base.wording import counted
from segscore.masks.align import align, on_one_grid
from segscore.masks.contours import Contours
from segscore.masks.look import Look, merged
from segscore.masks.mask import Mask
from segscore.masks.meshes import Mesh, Meshes
from segscore.masks.restack import on_one_stack
from segscore.masks.segmentation import Segmentation, Structure
from segscore.masks.shells import Shells
from segscore.protocol.reading import Reading
from segscore.readers.dicom.file import header_of
from segscore.readers.dicom.find_files import dicom_files, masks_in
from segscore.readers.list_files import is_snapshot, visible, voxel_files
from segscore.readers.registry import file_stem, is_dicom, is_mesh

MASKS_SUBFOLDER = "segmentations"  # where TotalSegmentator's data set keeps a case's masks, beside its scan
# File names that are no structure's, as public data sets have them.
SCAN_NAMES = ("ct", "mr", "mri", "image", "imaging")
MAP_NAMES = ("seg", "segmentation", "mask", "label", "labels", "gt", "pred", "prediction")
_SEQUENCE_NAME = re.compile(r"t1(c|ce|n|w)?|t2[wf]?|flair")
_VERTEBRAE = ("t1", "t2")  # or sequences
MIN_SLICES = 5
Read = Segmentation | Contours | Meshes
ReadFile = Callable[[Path, str], Read]


def own_name(path: Path) -> str:
    """A file's name without its ending, and without its case's in front: that of its folder, if it has a digit."""
    case, stem = plain_name(path.absolute().parent.name), file_stem(path)
    return re.sub(rf"^{re.escape(case)}[_\-. ]+(?=.)", "", stem) if re.search(r"\d", case) else stem


def mask_files(folder: Path) -> list[Path]:
    """The files that make up a folder's case. A DICOM file that is too damaged to tell counts if nothing else does."""
    images = _images_and_meshes(folder)
    meshes, files = [path for path in images if is_mesh(path)], [path for path in images if not is_mesh(path)]
    others = [path for path in files if not _SEQUENCE_NAME.fullmatch(own_name(path).casefold())]
    has_scan = any(own_name(path).casefold() not in _VERTEBRAE for path in files if path not in others)
    if len(others) == 1 and (has_scan or own_name(others[0]).casefold() in MAP_NAMES):
        return others
    if volumes := [path for path in files if not is_snapshot(path)]:
        return volumes
    if dicom_masks := masks_in(folder):
        return [header.path for header in dicom_masks]
    return meshes or files or [path for path in dicom_files(folder) if not header_of(path)]


def _images_and_meshes(folder: Path) -> list[Path]:
    inner = folder / MASKS_SUBFOLDER
    files = voxel_files(visible(inner if inner.is_dir() else folder)[0])
    return [path for path in files if own_name(path).casefold() not in (*SCAN_NAMES, "dose")]


def read_folder(folder: Path, read_file: ReadFile, reading: Reading, jobs: int) -> Read:
    files = mask_files(folder)
    masks = _read_files(folder, files, read_file, reading, jobs)
    if unused := [path for path in _images_and_meshes(folder) if is_mesh(path) and path not in files]:
        surfaces = counted(len(unused), "surface")
        text = f"{folder} holds other masks, so {surfaces} there went unused. To score them, give a pattern."
        return replace(masks, findings=(*masks.findings, Finding("skipped-masks", "warning", text)))
    return masks


def _read_files(folder: Path, files: list[Path], read_file: ReadFile, reading: Reading, jobs: int) -> Read:
    if not files or len(files) > MAX_LABELS:
        raise InputError(
            f"{folder} holds {len(files):,} masks, and a case needs 1 to {MAX_LABELS:,}. "
            "Check the path; if its subfolders are the cases, leave out `--one-case`."
        )
    if is_dicom(files[0]):
        # Messages leave out the names of DICOM files, which often hold the patient's.
        return _from_dicom(folder, [read_file(path, str(folder)) for path in files], reading)
    if len(files) > 1:
        _refuse_slices(folder, files)
        readers = [(own_name(path), partial(read_file, path, str(path))) for path in files]
        return named_structures(str(folder), readers, reading, jobs)
    lone, name = read_file(files[0], str(files[0])), own_name(files[0])
    if is_label_map_name(name, folder) or (isinstance(lone, Segmentation) and (lone.structures[1:] or lone.frames)):
        return lone
    return named_structures(str(folder), [(name, lambda: lone)], reading, jobs)


def is_label_map_name(name: str, folder: Path) -> bool:
    return name.casefold() in (*MAP_NAMES, plain_name(folder.name).casefold())


def _refuse_slices(folder: Path, files: list[Path]) -> None:
    """Pictures whose names differ only by a number may be slices, which must not be scored as structures."""
    forms = {re.sub(r"\d+(?=\D*$)", "{slice}", path.name) for path in files}
    is_picture = is_snapshot(files[0]) or files[0].suffix.lower() in (".tif", ".tiff")
    if len(files) < MIN_SLICES or len(forms) > 1 or not is_picture:
        return
    file_name = forms.pop().replace(folder.name, "{case}", 1)
    pattern = files[0].parent.relative_to(folder) / file_name
    raise InputError(
        f"{folder} holds {len(files):,} numbered pictures. If they are slices, give a pattern that ends in "
        f"'{{case}}/{pattern}'. If each is a structure, write {{structure}} for {{slice}}."
    )


def named_structures(
    source: str, readers: Sequence[tuple[str, Callable[[], Read]]], reading: Reading, jobs: int
) -> Segmentation | Meshes:
    """Binary masks or meshes, each under its name. One that cannot be read fails alone."""

    def attempt(read: Callable[[], Read]) -> Segmentation | Meshes | InputError:
        try:
            part = read()
        except InputError as error:
            return error
        assert not isinstance(part, Contours)  # only DICOM holds contours
        return part

    names = [name for name, _ in readers]
    outcomes = map_in_threads(attempt, [read for _, read in readers], jobs)
    parts, meshes, failed = [], [], []
    for name, outcome in zip(names, outcomes, strict=True):
        if isinstance(outcome, InputError):
            failed.append(_structure(name, Mask.empty(), outcome.text))
        elif isinstance(outcome, Meshes):
            meshes.append(_named_meshes(outcome, _structure(name, Mask.empty())))
        else:
            parts.append(replace(outcome, structures=(_one_structure(name, outcome),), frames=()))
    if meshes:
        unread = (Mesh(Shells.empty(), label=own.label, name=own.name, error=own.error) for own in failed)
        return joined_meshes(source, [*meshes, *parts, Meshes(source, tuple(unread))])
    if not parts:
        raise InputError(failed[0].error)
    whole = joined(source, parts, reading)
    return replace(whole, structures=(*whole.structures, *failed), label_names={}, look=_without_labels(whole.look))


def _named_meshes(side: Meshes, like: Structure) -> Meshes:
    return replace(side, meshes=tuple(replace(mesh, label=like.label, name=like.name) for mesh in side.meshes))


def joined_meshes(source: str, parts: Sequence[Read]) -> Meshes:
    meshes = [part for part in parts if isinstance(part, Meshes)]
    if len(meshes) < len(parts):
        raise InputError(
            f"{source} holds both meshes and voxels. Give a pattern that ends in the format that is meant."
        )
    findings = tuple(finding for part in meshes for finding in part.findings)
    return Meshes(source, tuple(mesh for part in meshes for mesh in part.meshes), findings)


def _without_labels(look: Look) -> Look:
    """Files that are named after their structures have no labels that could stand for 1."""
    return replace(look, telling_labels=frozenset({1}), has_other_labels=look.mixed_files > 0, mixed_files=0)


def _from_dicom(folder: Path, parts: list[Read], reading: Reading) -> Read:
    if len(parts) == 1:
        return parts[0]
    segs = []
    for part in parts:
        if not isinstance(part, Segmentation):
            raise InputError(f"{folder} holds a structure set beside other DICOM masks. Give the file that is meant.")
        if part.frames:
            raise InputError(f"{folder} holds a time series beside other DICOM masks. Give the file that is meant.")
        # Every file numbers its segments from 1.
        structures = tuple(replace(s, label=None, name=s.name or str(s.label)) for s in part.structures)
        segs.append(replace(part, structures=structures))
    return replace(joined(str(folder), on_one_stack(segs), reading), label_names={})


def _one_structure(name: str, part: Segmentation) -> Structure:
    masks = [structure.mask for structure in part.structures if structure.mask]
    if part.frames or len(masks) > 1:
        held = "a time series" if part.frames else f"{len(masks)} labels"
        error = (
            f"{part.source} holds {held}, but a file that is named after a structure is one binary mask. Move it out."
        )
        return _structure(name, Mask.empty(), error)
    return _structure(name, Mask.union(masks))


def _structure(name: str, mask: Mask, error: str = "") -> Structure:
    if name.isdecimal():
        return Structure(mask, label=int(name), error=error)
    return Structure(mask, name=name, error=error)


def joined(source: str, parts: list[Segmentation], reading: Reading) -> Segmentation:
    """The structures of all parts, on one grid."""
    first = replace(parts[0], structures=())
    for part in parts[1:]:
        align(first, replace(part, structures=()), resample=reading.resample)  # refuses what does not belong together
        if (part.grid.placed, part.grid.unit) != (first.grid.placed, first.grid.unit):
            raise InputError(f"Of {first.source} and {part.source}, only one has a geometry. Save them in one format.")
    if first.grid.placed:
        return as_one(source, on_one_grid(parts, resample=reading.resample))
    return as_one(source, [align(first, part, resample=reading.resample)[1] for part in parts])


def as_one(source: str, parts: list[Segmentation]) -> Segmentation:
    findings = {finding.code: finding for part in parts[::-1] for finding in part.findings}  # one of each kind will do
    return replace(
        parts[0],
        source=source,
        structures=tuple(structure for part in parts for structure in part.structures),
        findings=tuple(findings.values()),
        label_names={label: name for part in parts for label, name in part.label_names.items()},
        look=merged(part.look for part in parts),
    )
