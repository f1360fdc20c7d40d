"""A folder as one case: one binary file per structure, or DICOM masks among their scan."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from segscore.base.errors import InputError
from segscore.base.limits import MAX_LABELS
from segscore.base.threads import map_in_threads
from segscore.masks.align import align, on_one_grid
from segscore.masks.contours import Contours
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Segmentation, Structure
from segscore.readers.dicom_file import header_of
from segscore.readers.dicom_search import dicom_files, masks_in
from segscore.readers.options import Reading
from segscore.readers.suffixes import file_stem, image_suffix, reader_of, visible, voxel_files

MASKS_SUBFOLDER = "segmentations"  # where TotalSegmentator's data set keeps a case's masks, beside its scan
ReadFile = Callable[[Path, str], Segmentation | Contours]


def mask_files(folder: Path) -> list[Path]:
    """The files that make up a folder's case. A DICOM file that is too damaged to tell counts if nothing else does."""
    inner = folder / MASKS_SUBFOLDER
    return (
        voxel_files(visible(inner if inner.is_dir() else folder)[0])
        or [header.path for header in masks_in(folder)]
        or [path for path in dicom_files(folder) if not header_of(path)]
    )


def read_folder(folder: Path, read_file: ReadFile, reading: Reading, jobs: int) -> Segmentation | Contours:
    files = mask_files(folder)
    if not files or len(files) > MAX_LABELS:
        raise InputError(f"{folder} holds {len(files):,} masks, and a case needs 1 to {MAX_LABELS:,}. Check the path.")
    if reader_of(files[0]) == "dicom":
        # Messages leave out the names of DICOM files, which often hold the patient's.
        parts = [read_file(path, str(folder)) for path in files]
        if len(parts) == 1:
            return parts[0]
        segs = [part for part in parts if isinstance(part, Segmentation)]
        if len(segs) < len(parts):
            raise InputError(f"{folder} holds a structure set beside other DICOM masks. Give the file that is meant.")
        unnumbered = (
            tuple(replace(s, label=None, name=s.name or str(s.label)) for s in seg.structures) for seg in segs
        )
        return _joined(
            folder, [replace(seg, structures=own) for seg, own in zip(segs, unnumbered, strict=True)], reading
        )

    def attempt(path: Path) -> Segmentation | InputError:
        try:
            part = read_file(path, str(path))
        except InputError as error:
            return error
        assert isinstance(part, Segmentation)  # only DICOM holds contours
        return part

    read = dict(zip(files, map_in_threads(attempt, files, jobs), strict=True))
    good = {path: part for path, part in read.items() if isinstance(part, Segmentation)}
    if not good:
        raise next(error for error in read.values() if isinstance(error, InputError))
    if len(files) == 1 and (len(good[files[0]].structures) > 1 or good[files[0]].has_names):
        return good[files[0]]  # a label map in a folder of its own
    whole = _joined(
        folder, [replace(part, structures=(_one_structure(path, part),)) for path, part in good.items()], reading
    )
    failed = (_named_after(path, Mask.empty(), str(error)) for path, error in read.items() if path not in good)
    return replace(whole, structures=(*whole.structures, *failed))


def _one_structure(path: Path, part: Segmentation) -> Structure:
    masks = [structure.mask for structure in part.structures if structure.mask]
    if len(masks) > 1:
        error = f"{path} holds {len(masks)} labels, but each file of a case's folder is one binary mask. Move it out."
        return _named_after(path, Mask.empty(), error)
    return _named_after(path, Mask.union(masks))


def _named_after(path: Path, mask: Mask, error: str = "") -> Structure:
    stem = file_stem(path) or image_suffix(path)
    return Structure(mask, int(stem), None, error) if stem.isdecimal() else Structure(mask, None, stem, error)


def _joined(folder: Path, parts: list[Segmentation], reading: Reading) -> Segmentation:
    first = replace(parts[0], structures=())
    for part in parts[1:]:
        align(first, replace(part, structures=()), resample=reading.resample)  # refuses what does not belong together
    parts = on_one_grid(parts, resample=reading.resample)
    findings = {finding.code: finding for part in parts[::-1] for finding in part.findings}  # one of each kind will do
    structures = tuple(structure for part in parts for structure in part.structures)
    return replace(
        parts[0], source=str(folder), structures=structures, findings=tuple(findings.values()), label_names={}
    )
