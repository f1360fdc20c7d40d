"""Regions that are found from the reference itself: `--regions aorta` and `--regions centreline:N`.

`--regions centreline:5` cuts a tube into five equal lengths along its centreline, from `segment 1` at its start. There
may be 1 to 100. Each structure is cut by itself, and a branch belongs to the segment that it arises from. What is not
joined to the tube is in `detached pieces`. For a folder that is named `aorta`, write `--regions ./aorta`.
"""

from segscore.base.findings import Finding
from segscore.base.wording import listed, structure_title
from segscore.masks.canonical_pose import canonical_pose
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.measures.pair import Scene
from segscore.measures.vessels.aorta import aortic_division, may_be_aorta
from segscore.measures.vessels.segments import equal_division, segment_masks
from segscore.measures.vessels.vessel import Trunk, Vessel
from segscore.protocol.schema import Protocol

_Found = tuple[dict[str, Mask], list[Finding]]
_DETACHED = "detached pieces"
_SELECT = "Choose the vessel, with its branches and lumens, with `--labels=`."


def found_segments(scene: Scene, protocol: Protocol) -> _Found:
    references = {match.name: match.reference for match in scene.matches if match.reference}
    if not references:
        return {}, []
    scene.grid.require_spacing()
    count, min_branch_mm = protocol.regions.segment_count, protocol.tubes.min_branch_mm
    if count is None:
        segments, findings = Mask.union(references.values()).derived(_aortic_segments, scene.grid, min_branch_mm)
    else:
        segments, findings = {}, []
        for reference in references.values():
            taken = Mask.union(segments.values())
            for name, own in reference.derived(_equal_segments, scene.grid, min_branch_mm, count).items():
                segments[name] = segments.get(name, Mask.empty()) | (own - taken)
    if not segments:
        message = f"The reference is not shaped like {'a tube' if count else 'an aorta'}, so it has no segments."
        return {}, [Finding("no-segments", "warning", f"{message} {_SELECT}")]
    divided = Mask.union(segments.values())
    if apart := [structure_title(name) for name, own in references.items() if not own.shared_count(divided)]:
        message = f"No segment lies in {listed(apart)}, whose voxels count as {_DETACHED}. {_SELECT}"
        findings = [*findings, Finding("beside-segments", "warning", message)]
    if detached := Mask.union(references.values()) - divided:
        message = (
            f'Pieces of the reference that are not joined to its main vessel form the segment "{_DETACHED}", '
            "because the mask does not show where they belong."
        )
        segments = segments | {_DETACHED: detached}
        findings = [*findings, Finding("detached-pieces", "note", message)]
    return segments, findings


def _trunk_of(mask: Mask, grid: Grid, min_branch_mm: float) -> Trunk | None:
    return mask.derived(Vessel, canonical_pose(mask, grid, ()), grid, min_branch_mm).trunk


def _equal_segments(reference: Mask, grid: Grid, min_branch_mm: float, count: int) -> dict[str, Mask]:
    trunk = _trunk_of(reference, grid, min_branch_mm)
    return segment_masks(trunk, equal_division(trunk, count)) if trunk else {}


def _aortic_segments(whole: Mask, grid: Grid, min_branch_mm: float) -> _Found:
    """Of all scored structures together, so that lumens and branches may have labels of their own."""
    trunk = _trunk_of(whole, grid, min_branch_mm)
    if not (trunk and may_be_aorta(trunk)):
        return {}, []
    division = aortic_division(trunk)
    findings = [Finding("fewer-segments", "note", " ".join(division.notes))] if division.notes else []
    return segment_masks(trunk, division), findings
