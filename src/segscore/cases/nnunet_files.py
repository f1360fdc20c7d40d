"""Finding the dataset.json that nnU-Net leaves with its labels and its predictions."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from segscore.base.errors import InputError
from segscore.cases.manifest import Manifest
from segscore.readers.file_group import paths_of
from segscore.readers.name_files import LabelNames, read_names

REFERENCE_FOLDERS = ("labelsTr", "labelsTs", "gt_segmentations")  # their dataset.json lies beside them
Tables = dict[Path, LabelNames]  # by their files


def tables_by_input(manifest: Manifest) -> dict[str, Tables]:
    """Under the keys of `Case.mask_inputs`. Inputs in memory are left out."""
    masks: dict[str, list[Path]] = {}
    for case in manifest.cases:
        for key, source in case.mask_inputs().items():
            if paths := paths_of(source):
                masks.setdefault(key, []).append(paths[0])
    return {key: _tables_near(own, manifest.sources.get(key)) for key, own in masks.items()}


def joined(by_input: Mapping[str, Tables]) -> Tables:
    return {file: table for own in by_input.values() for file, table in own.items()}


def names_in_any_folder(manifest: Manifest) -> Iterator[tuple[str, int | tuple[int, ...]]]:
    """Each name with its labels, also from the files that a challenge does not follow. It searches only when read."""
    for table in joined(tables_by_input(manifest)).values():
        yield from table.names.items()


def _tables_near(masks: list[Path], given: Path | None) -> Tables:
    """The masks' own folders are searched, so it makes no difference whether they or their files were given."""
    links = [file for mask in masks if mask.is_dir() for file in mask.glob("*") if file.is_symlink()]
    parents = [place.parent for mask in (*masks, *links) for place in _along_links(mask)]
    folders = dict.fromkeys([given, *parents] if given else parents)
    files = dict.fromkeys(home / "dataset.json" for folder in folders for home in _homes(folder))
    tables = {}
    for file in filter(Path.is_file, files):
        with suppress(InputError):  # other programs also call a file that
            tables[file] = read_names(file)
    return tables


def _along_links(path: Path) -> list[Path]:
    """Every step counts, since the files in labelsTr may themselves be links to a store elsewhere."""
    places = [path]
    while path.is_symlink() and (path := path.parent.resolve() / path.readlink()) not in places:
        places.append(path)
    return places


def _homes(folder: Path) -> Iterator[Path]:
    """Where the dataset.json of the masks in this folder may lie. A case may have a subfolder of labelsTr."""
    yield folder
    for place in (*_along_links(folder), folder.resolve()):
        absolute = Path(os.path.normpath(place.absolute()))
        yield from (above.parent for above in (absolute, *absolute.parents) if above.name in REFERENCE_FOLDERS)
