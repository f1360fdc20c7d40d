"""The names in the dataset.json that nnU-Net leaves with its labels and its predictions."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.cases.manifest import Manifest
from segscore.protocol.schema import Protocol
from segscore.readers.file_group import paths_of
from segscore.readers.name_files import LabelNames, read_names

REFERENCE_FOLDERS = ("labelsTr", "labelsTs", "gt_segmentations")  # their dataset.json lies beside them


def with_nnunet_names(manifest: Manifest, protocol: Protocol) -> tuple[Manifest, Protocol]:
    """Unless names are given, those of the data set, with a finding that says so."""
    reading = protocol.reading
    if reading.names or protocol.lesions.instances:
        return manifest, protocol
    # In a challenge the rules are the organisers', and an entry's file could have a structure ignored.
    tables = _name_tables(manifest, of_predictions=protocol.challenge in (None, "nnunet"))
    if not tables:
        return manifest, protocol
    if any(table != tables[0] for table in tables):
        message = (
            "The dataset.json files of these folders name the labels differently, so none is used. "
            "Give one to `--names=`."
        )
        return _noting(manifest, Finding("nnunet-names", "warning", message)), protocol
    names, ignore_label = tables[0]
    reading = replace(reading, names=names)
    message = "Names are from nnU-Net's dataset.json."
    if ignore_label is not None and reading.ignore_label is None:
        reading = replace(reading, ignore_label=ignore_label)
        message = "Names and the ignore label are from nnU-Net's dataset.json."
    protocol = replace(protocol, reading=reading)
    return _noting(manifest, Finding("nnunet-names", "note", message)), protocol


def names_in_any_folder(manifest: Manifest) -> list[tuple[str, int | tuple[int, ...]]]:
    """Each name with its labels, also from the files that a challenge does not follow."""
    return [entry for table in _name_tables(manifest, of_predictions=True) for entry in table.names.items()]


def _noting(manifest: Manifest, finding: Finding) -> Manifest:
    return replace(manifest, findings=(finding, *manifest.findings))


def _name_tables(manifest: Manifest, *, of_predictions: bool) -> list[LabelNames]:
    """The masks' own folders are searched, so it makes no difference whether they or their files were given."""
    roles = ("reference", "prediction") if of_predictions else ("reference",)
    sources = [source for case in manifest.cases for key, source in case.mask_inputs().items() if key.startswith(roles)]
    masks = [path for source in sources for path in paths_of(source)[:1]]
    if not masks:
        return []
    given = [path for role, path in manifest.sources.items() if role.startswith(roles)]
    masks += [file for mask in masks if mask.is_dir() for file in mask.glob("*") if file.is_symlink()]
    folders = dict.fromkeys([*given, *(place.parent for mask in masks for place in _along_links(mask))])
    files = dict.fromkeys(home / "dataset.json" for folder in folders for home in _homes(folder))
    tables = []
    for file in filter(Path.is_file, files):
        with suppress(InputError):  # other programs also call a file that
            tables.append(read_names(file))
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
