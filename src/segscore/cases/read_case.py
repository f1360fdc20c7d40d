"""The first steps of preparing a case: reading its masks, decoding their values and naming their structures."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import ParamSpec, TypeVar

from immutabledict import immutabledict
from msgspec import Struct
from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.threads import map_in_threads
from segscore.cases.decode_values import NO_RULE, REFERENCE, Looks, Rules, ValueRule, value_rules, with_rule
from segscore.cases.hide_identifiers import with_harmless_aliases, with_harmless_names
from segscore.cases.manifest import NO_FILE, Case, Source
from segscore.cases.mesh_spaces import pair_fits
from segscore.cases.name_structures import with_user_names
from segscore.cases.undeclared_channels import channel_refusal
from segscore.masks.contours import Contours
from segscore.masks.look import Look
from segscore.masks.meshes import Meshes
from segscore.masks.segmentation import Segmentation
from segscore.protocol.schema import Protocol
from segscore.readers.dicom.file import DicomHeader
from segscore.readers.dicom.find_files import first_header
from segscore.readers.file_group import FileGroup, paths_of
from segscore.readers.read_sources import mask_header, read_masks
from segscore.readers.spacing import with_given_spacing

MIN_BYTES_FOR_THREADS = 1 << 21  # a smaller array is scanned sooner than a thread starts
Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")


class Refusal(Struct, frozen=True):
    """Why a step failed for one input. Unlike an exception, it holds no frames that keep a case in memory."""

    text: str


def attempt(step: Callable[Arguments, Value], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Value | Refusal:
    """An input that is refused must fail only the methods that need it."""
    try:
        return step(*args, **kwargs)
    except InputError as error:
        return Refusal(error.text)


Masks = Segmentation | Contours | Meshes | Refusal


class ReadCase(Struct, frozen=True):
    """A case's masks in memory, each as its own file places it."""

    reference: Masks
    predictions: Mapping[str, Masks]
    headers: tuple[DicomHeader, ...]  # of the inputs that are DICOM, the masks' first
    looks: Looks  # of the inputs that were read, each by itself
    frame: int | None = None  # of a time series, from 0
    mesh_fits: Mapping[str, tuple[str, ...]] = immutabledict()  # by method: what all its cases show of RAS or LPS

    @property
    def sides(self) -> list[Masks]:
        return [self.reference, *self.predictions.values()]

    @property
    def has_contours(self) -> bool:
        """Or meshes, which are filled in the same way."""
        return any(isinstance(side, Contours | Meshes) for side in self.sides)


def read_case(case: Case, protocol: Protocol, rules: Rules | None, jobs: int) -> ReadCase:
    """An input that has no rule from the whole run is read as its own values suggest."""

    def read(key: str, rule: ValueRule = NO_RULE) -> Masks:
        role, _, method = key.partition(" ")
        if sources[key] is NO_FILE:
            return Refusal(f"There is no {role} for case {case.name}. Add its file, or correct its name.")
        return attempt(
            read_masks,
            sources[key],
            protocol.reading,
            role,
            jobs,
            method=method,
            cut_labels_at=rule.cut_labels_at,
            are_logits=rule.are_logits,
        )

    sources = case.mask_inputs()
    if protocol.lesions.instances:
        sources = {key: s.with_parts_as_instances() if isinstance(s, FileGroup) else s for key, s in sources.items()}
    is_small = getattr(case.reference, "nbytes", MIN_BYTES_FOR_THREADS) < MIN_BYTES_FOR_THREADS
    sides = dict(zip(sources, map_in_threads(read, list(sources), 1 if is_small else jobs), strict=True))
    looks = {key: side.look for key, side in sides.items() if isinstance(side, Segmentation)}
    for key, side in sides.items():
        if key != REFERENCE and (fits := pair_fits(sides[REFERENCE], side)) is not None:
            looks[key] = replace(looks.get(key, Look()), mesh_fits=fits)
    rules = value_rules(case, looks, looks, protocol) | (rules or {})
    as_read = sides[REFERENCE]
    for key, side in sides.items():
        if not isinstance(side, Segmentation):
            continue
        if key != REFERENCE and (refusal := channel_refusal(side, as_read, key.partition(" ")[2])):
            sides[key] = Refusal(refusal)
        elif rule := rules.get(key):
            sides[key] = _ruled(read(key, rule) if rule.changes_cut else side, rule, protocol)
    if isinstance(case.reference, FileGroup):
        sides = {key: _beside_slices(side, sources[key], case.reference) for key, side in sides.items()}
    if headers := _headers(case):
        sides = {
            key: side if isinstance(side, Refusal) else with_harmless_names(side, headers)
            for key, side in sides.items()
        }
    reference, *predictions = sides.values()
    by_method = dict(zip(case.predictions, predictions, strict=True))
    mesh_fits = {key.partition(" ")[2]: rule.mesh_fits for key, rule in rules.items()}
    return ReadCase(reference, by_method, headers, looks, mesh_fits=mesh_fits)


def _beside_slices(side: Masks, source: Source, reference: FileGroup) -> Masks:
    """Stacks are compared in the order of their slices, whatever number they start at."""
    if not (isinstance(side, Segmentation) and isinstance(source, FileGroup)):
        return side
    theirs, ours = source.slice_numbers, reference.slice_numbers
    if theirs == ours or not (theirs and ours):
        return side
    numbers = f"{source} has the slices {theirs[0]} to {theirs[-1]}, and its reference {ours[0]} to {ours[-1]}"
    if len(theirs) != len(ours):
        return Refusal(f"{numbers}: {len(theirs):,} against {len(ours):,}. Add the missing slices, even empty ones.")
    return side.noting(Finding("slices-renumbered", "warning", f"{numbers}. They were compared in their order."))


def _ruled(side: Masks, rule: ValueRule, protocol: Protocol) -> Masks:
    if not isinstance(side, Segmentation):
        return side
    return Refusal(f"{side.source} {rule.refusal}") if rule.refusal else with_rule(side, rule, protocol)


def _headers(case: Case) -> tuple[DicomHeader, ...]:
    with suppress(InputError):  # a folder that cannot be listed is reported when it is read
        of_scans = (first_header(path) for source in case.companions.given().values() for path in paths_of(source)[:1])
        return tuple(filter(None, (*map(mask_header, case.mask_sources), *of_scans)))
    return ()


def with_spacing_and_names(read: ReadCase, protocol: Protocol) -> ReadCase:
    has_contours = read.has_contours

    def step(side: Masks, role: str, method: str | None = None) -> Masks:
        if not isinstance(side, Segmentation):
            return side
        # Beside contours, the user's spacing is the size of their pixels.
        if not (has_contours and side.grid.placed):
            side = with_given_spacing(side, protocol.reading.of_source(role, method).spacing)
        return named(side, protocol, read.headers)

    predictions = {method: attempt(step, side, "prediction", method) for method, side in read.predictions.items()}
    return replace(read, reference=attempt(step, read.reference, REFERENCE), predictions=predictions)


def named(side: Segmentation, protocol: Protocol, headers: tuple[DicomHeader, ...]) -> Segmentation:
    """With the user's names."""
    if protocol.lesions.instances:
        return side
    return with_user_names(side, with_harmless_aliases(protocol.reading, headers))
