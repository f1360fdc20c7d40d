"""One case's inputs described: what `segscore check` gives instead of scores."""

from dataclasses import dataclass

from msgspec.structs import replace

from segscore.base.findings import Finding
from segscore.base.types import Row
from segscore.cases.case_notes import CaseNotes, case_notes, method_findings
from segscore.cases.decode_values import Rules
from segscore.cases.manifest import NO_FILE, Case, Source
from segscore.cases.prepare import PreparedCase, PreparedMethod, prepare_frames
from segscore.cases.pseudonyms import shareable_file_name
from segscore.cases.read_case import Masks, Refusal, attempt
from segscore.masks.contours import Contours
from segscore.masks.meshes import Meshes
from segscore.masks.segmentation import Segmentation
from segscore.readers.file_group import OnDisk
from segscore.runs.score_case import Scoring, score_prepared

COLUMNS = ("case", "input", "file", "status", "shape", "spacing", "orientation", "count", "structures")


@dataclass(frozen=True)
class CaseDescription:
    notes: CaseNotes
    rows: list[Row]  # one per input


def describe_case(scoring: Scoring, case: Case, rules: Rules | None, jobs: int) -> list[CaseDescription]:
    return [_described(frame, scoring, jobs) for frame in prepare_frames(case, scoring.protocol, rules, jobs)]


def _described(prepared: PreparedCase, scoring: Scoring, jobs: int) -> CaseDescription:
    case = prepared.case
    if not prepared.methods:
        prepared = replace(prepared, findings=prepared.findings + _findings_of_lone_reference(prepared))
    # A metric can refuse only a volume that lacks a spacing or an orientation. The way to know is to measure it.
    grids = [own.scene.grid for own in prepared.methods.values() if not own.refusal]
    if any(grid.ndim == 3 and not grid.placed for grid in grids):
        notes = score_prepared(prepared, scoring, jobs).notes
    else:
        notes = case_notes(prepared)

    rows = [_reference_row(prepared)]
    for method, own in prepared.methods.items():
        masks = own.placed.prediction if own.placed else prepared.read.predictions[method]
        rows.append(_row(prepared, method, case.predictions[method], masks, is_refused=method in notes.refused))
    return CaseDescription(notes, rows)


def _placed_reference(prepared: PreparedCase) -> tuple[PreparedMethod, Masks]:
    """Contours show their grid, if they were given one."""
    own = prepared.reference or next(iter(prepared.methods.values()))
    return own, own.placed.reference if own.placed else prepared.read.reference


def _lacks_geometry(masks: Masks) -> bool:
    return isinstance(masks, Contours | Meshes) or (isinstance(masks, Segmentation) and masks.grid.unit == "px")


def _findings_of_lone_reference(prepared: PreparedCase) -> tuple[Finding, ...]:
    """A prediction may yet lend the reference the grid or the spacing that it lacks."""
    own, masks = _placed_reference(prepared)
    if not own.refusal and isinstance(refusal := attempt(own.scene.grid.require_spacing), Refusal):
        own = own.refused(refusal.text)
    if own.refusal and _lacks_geometry(masks):
        return (Finding("needs-geometry", "warning", own.refusal),)
    return tuple(method_findings(own))


def _reference_row(prepared: PreparedCase) -> Row:
    own, masks = _placed_reference(prepared)
    is_refused = bool(own.refusal) and not _lacks_geometry(masks)
    return _row(prepared, "reference", prepared.case.reference, masks, is_refused=is_refused)


def _row(prepared: PreparedCase, role: str, source: Source, masks: Masks, *, is_refused: bool) -> Row:
    case, headers = prepared.case.name, prepared.read.headers
    file = shareable_file_name(source, case, headers) if isinstance(source, OnDisk) else None
    row: Row = dict.fromkeys(COLUMNS) | {"case": prepared.title, "input": role, "file": file}
    if isinstance(masks, Refusal):
        return row | {"status": "missing" if source is NO_FILE else "unreadable"}
    row["status"] = "refused" if is_refused else "ok"
    if isinstance(masks, Contours):
        titles = [_title(roi.name, roi.label, bool(roi.polygons)) for roi in masks.rois]
        row["shape"] = "contours"
    elif isinstance(masks, Meshes):
        titles = [_title(mesh.name, mesh.label, bool(len(mesh.shells.triangles))) for mesh in masks.meshes]
        row["shape"] = "mesh"
    else:
        titles = [_title(s.name, s.label, bool(s.mask)) for s in masks.structures]
        row["shape"] = "×".join(map(str, masks.grid.array_shape))
        if masks.grid.unit == "mm":
            row["spacing"] = "×".join(f"{size:.4g}" for size in masks.grid.array_spacing)
        if masks.grid.placed:
            row["orientation"] = masks.grid.orientation
    return row | {"count": len(titles), "structures": ", ".join(titles)}


def _title(name: str | None, label: int | None, is_drawn: bool) -> str:
    title = "=".join(str(part) for part in (name, label) if part is not None)
    return title if is_drawn else f"{title} (empty)"
