"""Scoring a structure whose ends are arbitrary on only some of its slices. Its dose is still that of the whole."""

import numpy as np

from segscore.base.findings import Finding
from segscore.masks.drawing import Drawings
from segscore.masks.grid import Grid
from segscore.measures.pair import Match
from segscore.measures.slicing import slices_of, whole_slices

MIN_KEPT_SHARE = 0.5  # of the reference's voxels, below which shared slices say little about the structure


def cut_to_slices(match: Match, grid: Grid, *, cuts_reference: bool) -> Match:
    """From the reference's first axial slice to its last, or the first and last that both share. Gaps still count.

    Contours that share no slice stay whole: they are apart, and must score so.
    """
    if not (match.reference and match.prediction):
        return match
    reference, prediction, axis = match.reference, match.prediction, grid.axial_axis
    if shared := _shared_slices(match, grid):
        ends = shared if cuts_reference else slices_of(reference, axis)
        kept = whole_slices(list(range(min(ends), max(ends) + 1)), grid, axis)
        reference, prediction = reference & kept, prediction & kept
    drawings = match.drawings and _cut_drawings(match.drawings, grid, cuts_reference)
    return match.with_masks(reference, prediction)._replace(drawings=drawings, uncut=match)


def _cut_drawings(drawings: Drawings, grid: Grid, cuts_reference: bool) -> Drawings | None:
    """By their own ends, which may cover no voxel. None unless they were drawn on axial slices."""
    if grid.axis_across(drawings.normal) != grid.axial_axis:
        return None
    ours, theirs = drawings.prisms(grid)
    bounds = np.union1d(ours.bounds, theirs.bounds)
    in_ours, in_theirs = (side.areas_mm2[side.layers_at(bounds[:-1])] > 0 for side in (ours, theirs))
    if not (in_ours & in_theirs).any():
        return drawings
    kept = np.flatnonzero(in_ours & in_theirs if cuts_reference else in_ours)
    return Drawings(*(drawing.between(bounds[kept[0]], bounds[kept[-1] + 1]) for drawing in drawings))


def cut_findings(match: Match, grid: Grid) -> list[Finding]:
    """Where the slices that are scored are none, or few."""
    if not (match.uncut and match.reference and match.prediction):
        return []
    if not _shared_slices(match, grid):
        message = f"The two contours of {match.name} share no slice, so they are scored whole."
    elif match.reference.count < MIN_KEPT_SHARE * match.uncut.reference.count:
        share = match.reference.count / match.uncut.reference.count
        message = (
            f"The slices that both contours of {match.name} share hold only {share:.0%} of the reference. "
            "Its scores say nothing of the rest."
        )
    else:
        return []
    return [Finding("few-shared-slices", "warning", message)]


def _shared_slices(match: Match, grid: Grid) -> set[int]:
    ours, theirs = (slices_of(mask, grid.axial_axis) for mask in (match.reference, match.prediction))
    return ours.keys() & theirs.keys()
