"""Which of the dataset.json files beside the masks gives a run its names and its ignore label."""

from collections.abc import Iterator, Mapping
from functools import cache, partial

from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.names import name_key
from segscore.base.wording import listed
from segscore.cases.decode_values import REFERENCE
from segscore.cases.diagnostics import NAMES_SHOWN
from segscore.cases.manifest import Manifest
from segscore.cases.nnunet_files import Tables, joined, tables_by_input
from segscore.cases.read_case import Refusal, attempt
from segscore.masks.segmentation import Segmentation
from segscore.protocol.schema import Protocol
from segscore.readers.file_group import paths_of
from segscore.readers.name_files import LabelNames
from segscore.readers.read_sources import read_masks


def with_nnunet_names(manifest: Manifest, protocol: Protocol, *, is_settled: bool) -> tuple[Manifest, Protocol]:
    """Unless names are given or the protocol is settled, those of the data set. The reference's come first."""
    by_input = {} if protocol.lesions.instances else tables_by_input(manifest)
    if not any(by_input.values()):
        return manifest, protocol
    of_reference = by_input.pop(REFERENCE, {})
    # In a challenge the rules are the organisers', and an entry's file could have a structure ignored.
    of_methods = by_input if protocol.challenge in (None, "nnunet") else {}
    deciding = of_reference or joined(of_methods)
    findings = []
    if deciding and not (protocol.reading.names or is_settled):
        if not of_reference:
            _refuse_changing_others(manifest, protocol, of_methods)
        protocol, finding = _with_names_of(list(deciding.values()), protocol)
        findings.append(finding)
    _require_ignore_label(deciding, protocol)
    findings += _renumbered(of_methods, protocol)
    return replace(manifest, findings=(*findings, *manifest.findings)), protocol


def _with_names_of(tables: list[LabelNames], protocol: Protocol) -> tuple[Protocol, Finding]:
    if any(table != tables[0] for table in tables):
        message = (
            "The dataset.json files of these folders name the labels differently, so none is used. "
            "Give one to `--names=`."
        )
        return protocol, Finding("nnunet-names", "warning", message)
    names, ignore_label = tables[0]
    reading = replace(protocol.reading, names=names)
    message = "Names are from nnU-Net's dataset.json."
    if ignore_label is not None and reading.ignore_label is None and not _is_selected(ignore_label, protocol):
        reading = replace(reading, ignore_label=ignore_label)
        message = "Names and the ignore label are from nnU-Net's dataset.json."
    return replace(protocol, reading=reading), Finding("nnunet-names", "note", message)


def _is_selected(label: int, protocol: Protocol) -> bool:
    return any(str(label) in selection.reference for selection in protocol.labels)


def _refuse_changing_others(manifest: Manifest, protocol: Protocol, of_methods: Mapping[str, Tables]) -> None:
    """A method's file may hold for a method without it only if it changes none of that one's numbers."""
    has_own_names = cache(partial(_has_own_names, manifest, protocol))  # each answer reads a mask
    for file, table in joined(of_methods).items():
        others = [key for key, own in of_methods.items() if table not in own.values()]
        if not others:
            continue
        other_way = ""
        if any(isinstance(labels, tuple) for labels in table.names.values()):
            cause = "it has regions"
        elif table.ignore_label is not None:
            cause = "it has an ignore label"
        elif any(map(has_own_names, (REFERENCE, *others))):
            cause = "other masks have names of their own, which would have to match"
            other_way = " To pair labels by number, score the other methods first, and then this one with `--add`."
        else:
            continue
        raise InputError(
            f"{file} could change the scores of {others[0].partition(' ')[2]}, as {cause}. "
            f"To score all methods by that file, give it to `--names=`.{other_way}"
        )


def _has_own_names(manifest: Manifest, protocol: Protocol, key: str) -> bool:
    """Judged by the input's first file."""
    sources = (case.mask_inputs()[key] for case in manifest.cases)
    role, _, method = key.partition(" ")
    masks = attempt(read_masks, next(filter(paths_of, sources), None), protocol.reading, role, method=method)
    return masks.has_names if isinstance(masks, Segmentation) else not isinstance(masks, Refusal)


def _require_ignore_label(tables: Tables, protocol: Protocol) -> None:
    """Otherwise the voxels that nobody labelled would count against every method."""
    reading = protocol.reading
    for file, (_, label) in tables.items():
        is_declared = label in reading.names.values() or str(label) in protocol.preprocessing.ignore
        if label is not None and reading.ignore_label is None and not (is_declared or _is_selected(label, protocol)):
            raise InputError(
                f"{file} says to ignore the label {label}, but the run's settings do not. "
                f"Pass `--ignore-label {label}`. To score that label instead, give it a name in `--names=`."
            )


def _renumbered(of_methods: Mapping[str, Tables], protocol: Protocol) -> Iterator[Finding]:
    in_run = {name_key(name): labels for name, labels in protocol.reading.names.items()}
    for key, tables in of_methods.items():
        entries = [entry for table in tables.values() for entry in table.names.items()]
        if moved := [name for name, labels in entries if in_run.get(name_key(name), labels) != labels]:
            message = (
                f"The dataset.json of {key.partition(' ')[2]} has other numbers for "
                f"{listed(list(dict.fromkeys(moved)), NAMES_SHOWN)} than the run, and labels are paired by number. "
                "Renumber that method's masks."
            )
            yield Finding("nnunet-names", "warning", message)
