"""The names in the dataset.json that nnU-Net leaves with its labels and its predictions."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.wording import listed
from segscore.cases.diagnostics import NAMES_SHOWN
from segscore.cases.manifest import Manifest
from segscore.protocol.schema import Protocol
from segscore.readers.file_group import paths_of
from segscore.readers.name_files import LabelNames, read_names

REFERENCE_FOLDERS = ("labelsTr", "labelsTs", "gt_segmentations")  # their dataset.json lies beside them
Tables = dict[Path, LabelNames]  # by their files


def with_nnunet_names(manifest: Manifest, protocol: Protocol) -> tuple[Manifest, Protocol]:
    """Unless names are given, those of the data set, with a finding that says so. The reference's come first."""
    reading = protocol.reading
    if reading.names or protocol.lesions.instances:
        return manifest, protocol
    by_input = _tables_by_input(manifest)
    of_reference = by_input.pop("reference", {})
    # In a challenge the rules are the organisers', and an entry's file could have a structure ignored.
    are_methods_heard = protocol.challenge in (None, "nnunet")
    by_method = {key.partition(" ")[2]: own for key, own in by_input.items() if are_methods_heard}
    of_methods = {file: table for own in by_method.values() for file, table in own.items()}
    if not of_reference:
        _refuse_rules_of_some(by_method)
    tables = list((of_reference or of_methods).values())
    if not tables:
        return manifest, protocol
    if any(table != tables[0] for table in tables):
        message = (
            "The dataset.json files of these folders name the labels differently, so none is used. "
            "Give one to `--names=`."
        )
        return _noting(manifest, Finding("nnunet-names", "warning", message)), protocol
    others = [method for method, own in by_method.items() if any(table != tables[0] for table in own.values())]
    if others:
        message = (
            f"The dataset.json of {listed(others, NAMES_SHOWN)} names the labels differently from the reference's, "
            "which is used. Labels are paired by number, so check that the numbers mean the same."
        )
        manifest = _noting(manifest, Finding("nnunet-names", "warning", message))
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
    tables = {file: table for own in _tables_by_input(manifest).values() for file, table in own.items()}
    return [entry for table in tables.values() for entry in table.names.items()]


def _noting(manifest: Manifest, finding: Finding) -> Manifest:
    return replace(manifest, findings=(finding, *manifest.findings))


def _refuse_rules_of_some(by_method: Mapping[str, Tables]) -> None:
    """Plain names change no number. Regions and an ignore label would let one method change the scores of another."""
    for tables in by_method.values():
        for file, table in tables.items():
            has_regions = any(isinstance(labels, tuple) for labels in table.names.values())
            is_shared = all(table in own.values() for own in by_method.values())
            if (has_regions or table.ignore_label is not None) and not is_shared:
                rule = "regions" if has_regions else "an ignore label"
                raise InputError(
                    f"{file} has {rule}, but the reference has no such file, and not every method has the same. To "
                    "score all methods by it, give it to `--names=`. Otherwise give plain names for the labels there."
                )


def _tables_by_input(manifest: Manifest) -> dict[str, Tables]:
    """Under the keys of `Case.mask_inputs`. Inputs in memory are left out."""
    masks: dict[str, list[Path]] = {}
    for case in manifest.cases:
        for key, source in case.mask_inputs().items():
            if paths := paths_of(source):
                masks.setdefault(key, []).append(paths[0])
    return {key: _tables_near(own, manifest.sources.get(key)) for key, own in masks.items()}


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
