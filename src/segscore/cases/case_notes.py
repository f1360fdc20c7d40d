"""What is kept of a prepared case once its masks are freed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.names import name_key
from segscore.cases.decode_values import Rules
from segscore.cases.prepare import NO_GRID, PreparedCase, PreparedMethod
from segscore.cases.shareable_findings import shareable_findings
from segscore.masks.align import has_identity_affine
from segscore.masks.look import Look
from segscore.masks.segmentation import Segmentation
from segscore.measures.pair import Match, Scene
from segscore.readers.dicom.identifiers import without_known
from segscore.readers.dicom.selection import attribute
from segscore.readers.file_group import OnDisk
from segscore.readers.read_sources import mask_header

# For a reference that is cropped to its structures, or has lost its header, and has no scan.
# Its own box would make a miss cheap.
USUAL_SCAN_DIAGONAL_MM = 500.0


class CaseFacts(Struct, frozen=True):
    """What summaries and the run's record need to know of a case."""

    diagonal: float | None = None  # of the reference's image or its scan: what stands for an infinite distance
    slice_thickness: float | None = None
    spacing: tuple[float, ...] = ()  # of the reference, in storage order
    ndim: int | None = None
    checksums: dict[str, list[str]] = {}
    value_rules: Rules | None = None  # where other cases showed that its values are not what they seem
    frame_of: tuple[str, int] | None = None  # the case and the frame, if this is one frame of a time series
    patient: int | None = None  # a number that the cases of one patient share, and that is not their ID
    covariates: dict[str, str] = {}
    software: dict[str, str] = {}  # by method, such as "VendorA 2.1", where its file is DICOM


class CaseNotes(Struct, frozen=True, kw_only=True):
    """What the checks of the whole cohort need to know of a case."""

    name: str  # of the case, and of the frame if it has several
    facts: CaseFacts
    findings: list[Finding]
    refused: list[str]  # the methods that could not be scored
    is_lost: bool  # whether that is all of them
    is_reference_refused: bool
    faulty_in_reference: set[str]  # the keys of the structures that cannot be filled or named there
    units: set[str]
    structures: set[tuple[str, int | None]]  # by name and label
    undeclared: dict[str, str]  # predicted names that this reference does not know, by their keys
    declared: set[str]  # the keys of all the names that it does know
    known_names: set[str]  # the keys of the names that any side knows
    is_on_disk: bool
    terms_found: set[str]  # the terms of the selected labels that occur here
    ignored: set[str]  # the keys of `preprocessing.ignore` that occur here
    excluded: set[tuple[str, int | None]]  # by name and label
    helpers: set[str]  # that were left out
    offered: dict[str, set[str]]  # by method, the keys of the names that its file knows
    looks: dict[str, Look]


def case_notes(prepared: PreparedCase, measured: Mapping[str, Sequence[Finding]] | None = None) -> CaseNotes:
    """`measured` has, by method, what the metrics noticed."""
    name = prepared.title
    findings = [replace(finding, case=name) for finding in prepared.findings]
    methods = list(prepared.methods.values()) or list(filter(None, [prepared.reference]))
    matches = [match for own in methods for match in own.scene.matches]
    faulty = [match for match in matches if match.is_reference_faulty]
    of_reference = {prepared.reference_refusal, *map(_unread_text, faulty)}
    for method, own in prepared.methods.items():
        for finding in (*method_findings(own), *(measured or {}).get(method, ())):
            findings.append(replace(finding, case=name, method="" if finding.text in of_reference else method))
    refused = [method for method, own in prepared.methods.items() if own.refusal]
    return CaseNotes(
        name=name,
        facts=replace(_facts(prepared, methods), software=_software(prepared)),
        findings=shareable_findings(findings, prepared.case),
        refused=refused,
        is_lost=bool(refused) and len(refused) == len(prepared.methods),
        is_reference_refused=bool(prepared.reference_refusal),
        faulty_in_reference={name_key(match.name) for match in faulty},
        units={own.scene.grid.unit for own in methods if own.scene.grid is not NO_GRID},
        structures={(match.name, match.label) for match in matches},
        undeclared={name_key(match.name): match.name for match in matches if match.undeclared},
        declared={key for own in methods for key in own.declared},
        known_names={key for own in methods for key in own.known_names},
        is_on_disk=isinstance(prepared.case.reference, OnDisk),
        terms_found={term for own in methods for term in own.terms_found},
        ignored={key for own in methods for key in own.ignored},
        excluded={structure for own in methods for structure in own.excluded},
        helpers={helper for own in methods for helper in own.helpers},
        offered={method: set(own.offered) for method, own in prepared.methods.items()},
        looks=dict(prepared.read.looks),
    )


def method_findings(prepared: PreparedMethod) -> list[Finding]:
    if prepared.refusal:
        return [Finding("not-scored", "error", prepared.refusal)]
    unread = [match for match in prepared.scene.matches if match.error]
    return [*prepared.findings, *(Finding("not-scored", "error", _unread_text(match)) for match in unread)]


def _unread_text(match: Match) -> str:
    return f"{match.name}: {match.error}"


def _facts(prepared: PreparedCase, methods: Sequence[PreparedMethod]) -> CaseFacts:
    frame_of = prepared.frame_of
    scenes = [own.scene for own in methods if own.scene.grid is not NO_GRID]
    if not scenes:
        return CaseFacts(frame_of=frame_of)
    diagonal, ndim, stored = _diagonal(prepared, scenes), scenes[-1].grid.ndim, scenes[-1].reference_grid
    if ndim == 3 and stored.unit == "mm":
        return CaseFacts(diagonal, stored.spacing[stored.axial_axis], stored.spacing, ndim, frame_of=frame_of)
    return CaseFacts(diagonal, ndim=ndim, frame_of=frame_of)


def _software(prepared: PreparedCase) -> dict[str, str]:
    software: dict[str, str] = {}
    for method, source in prepared.case.predictions.items() if prepared.read.headers else ():
        with suppress(InputError):  # a file that cannot be read has failed already
            if header := mask_header(source):
                words = (attribute(header.path, keyword) for keyword in ("Manufacturer", "SoftwareVersions"))
                software[method] = without_known(" ".join(filter(None, words)), prepared.read.headers)
    return software


def _diagonal(prepared: PreparedCase, scenes: Sequence[Scene]) -> float:
    """No prediction may change it, or one method's files would change another's means."""
    reference = prepared.read.reference
    of_scan = prepared.scan_grid.diagonal if prepared.scan_grid else None
    if isinstance(reference, Segmentation) and prepared.may_borrow_spacing:
        is_lost = has_identity_affine(reference.grid) and scenes[-1].grid.ndim == 3
        return max(reference.grid.diagonal, of_scan or (USUAL_SCAN_DIAGONAL_MM if is_lost else 0))
    if isinstance(reference, Segmentation) and not reference.cropped:
        return max([of_scan or 0] + [scene.image_grid.diagonal for scene in scenes])
    own = reference.grid.diagonal if isinstance(reference, Segmentation) else 0
    is_flat = isinstance(reference, Segmentation) and scenes[-1].grid.ndim == 2
    return max(own, of_scan or (0 if is_flat else USUAL_SCAN_DIAGONAL_MM))
