"""What looks wrong with input that can be scored all the same."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from segscore.base.findings import Finding
from segscore.base.names import side_of
from segscore.base.option_words import option
from segscore.base.organs.standard_names import is_organ
from segscore.base.wording import listed, mid_sentence
from segscore.cases.match_structures import Matcher
from segscore.kernels.keys import index_of
from segscore.masks.align import has_identity_affine, has_unit_spacing
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Segmentation
from segscore.measures.pair import Match
from segscore.protocol.labels import as_term

NAMES_SHOWN = 6
# A structure looks renumbered if it is this poor under its own label, and this good under another.
MAX_CONFUSED_DICE, MIN_RIVAL_DICE = 0.1, 0.5
# Slices follow a pattern if there are this many steps, and this share of them have one length above 1.
MIN_STEPS, MIN_REGULAR_SHARE = 3, 0.75


def _some(names: Sequence[str]) -> str:
    return listed(names, NAMES_SHOWN)


def spacing_findings(reference: Segmentation, prediction: Segmentation) -> tuple[Finding, ...]:
    """The reference's geometry is the one that distances are measured in."""
    if not (reference.grid.placed and reference.grid.ndim == 3 and has_unit_spacing(reference.grid)):
        return ()
    other = prediction.grid
    if other.unit == "mm" and other.array_shape == reference.grid.array_shape and not has_unit_spacing(other):
        cause = f"has a spacing of exactly 1 mm, and the prediction has {other}"
    elif has_identity_affine(reference.grid):
        cause = "has an identity affine, as a library writes when it has no geometry"
    else:
        return ()
    remedy = "If its spacing was lost, distances and volumes are wrong: pass `--spacing=`."
    message = f"{reference.source} {cause}. {remedy}"
    return (Finding("spacing-lost", "warning", message),)


def drawing_findings(reference: Segmentation) -> tuple[Finding, ...]:
    """How the reference was drawn, judged on its own grid."""
    grid, source = reference.grid, reference.source
    drawn = {s.name or f"label {s.label}": s.mask for s in reference.structures if s.mask}
    findings = []
    if drawn and not reference.cropped and (cut := _cut_by_view(drawn, grid)):
        message = f"In {mid_sentence(source)}, the field of view cuts {_some(cut)}. The cut face counts as surface."
        findings.append(Finding("cut-by-view", "note", message))
    if 1 in grid.shape:
        return tuple(findings)
    thickest = grid.spacing.index(max(grid.spacing))  # a sagittal scan is drawn on sagittal slices
    axes = sorted(
        {grid.axial_axis, thickest if max(grid.spacing) > 1.01 * sorted(grid.spacing)[1] else grid.axial_axis}
    )
    patterns: dict[tuple[str, int], list[str]] = {}
    for name, mask in drawn.items():
        if pattern := next(filter(None, (_slice_pattern(mask, axis) for axis in axes)), None):
            patterns.setdefault(pattern, []).append(name)
    for (code, step), names in patterns.items():
        what = (
            f"only one slice in {step} is drawn for {_some(names)}, so a full prediction scores badly. "
            "To score the drawn slices only, pass `--set slices.annotated_only=structure`."
            if code == "sparse-slices"
            else f"each slice of {_some(names)} occurs {step} times over, as after resampling from thicker slices. "
            "Boundary metrics then measure the steps."
        )
        findings.append(Finding(code, "warning", f"In {mid_sentence(source)}, {what}"))
    return tuple(findings)


def _cut_by_view(drawn: Mapping[str, Mask], grid: Grid) -> list[str]:
    axes = [axis for axis in range(3) if grid.shape[axis] > 1]
    faces = {
        name: {(axis, end) for axis in axes for end in (0, 1) if mask.box[end][axis] == grid.box[end][axis]}
        for name, mask in drawn.items()
    }
    # A file that is cropped to its structures touches every face, and cuts nothing.
    is_cropped = len(set().union(*faces.values())) == 2 * len(axes)
    return [] if is_cropped else [name for name, touched in faces.items() if touched]


def _slice_pattern(mask: Mask, axis: int) -> tuple[str, int] | None:
    """Whether the mask is on every n-th slice only, or changes on every n-th only."""
    first, stop = mask.box[0][axis], mask.box[1][axis]
    if stop - first <= 2 * MIN_STEPS:
        return None
    planes, rows, columns = index_of(mask.runs[:, 0])
    lengths = mask.runs[:, 1] - mask.runs[:, 0]
    if axis == 2:  # runs cross the slices, and their ends are where slices change
        begun, ended = (np.bincount(ends, minlength=stop + 1) for ends in (columns, columns + lengths))
        areas, signatures = np.cumsum(begun - ended), np.cumsum(begun + ended)
    else:
        slices, across = (rows, planes) if axis else (planes, rows)
        areas = np.bincount(slices, lengths)
        own = areas[first:].tolist()
        if all(own) and len(set(own)) > MIN_REGULAR_SHARE * len(own):  # the usual case, settled cheaply
            return None
        signatures = np.bincount(slices, across + columns)
    profile = [(0, 0), *zip(areas[first:stop].tolist(), signatures[first:stop].tolist(), strict=True), (0, 0)]
    occupied = [index for index, (area, _) in enumerate(profile) if area]
    if step := _regular_step(occupied, MIN_STEPS):
        return "sparse-slices", step
    changes = [index for index, (before, after) in enumerate(pairwise(profile)) if before != after]
    step = _regular_step(changes, MIN_STEPS + 2)
    return ("repeated-slices", step) if step else None


def _regular_step(slices: list[int], least_steps: int) -> int | None:
    steps = [after - before for before, after in pairwise(slices)]
    if len(steps) < least_steps or 2 * steps.count(1) >= len(steps):
        return None
    step, count = Counter(steps).most_common(1)[0]
    # Equal neighbours double a step, as at the equator of a ball; a step of another length breaks the pattern.
    regular = sum(other % step == 0 for other in steps)
    return step if 2 * count > len(steps) and regular >= MIN_REGULAR_SHARE * len(steps) else None


def confusion_findings(matcher: Matcher, matches: Sequence[Match]) -> tuple[Finding, ...]:
    """Structures that miss their own counterpart and fit another's."""
    lost = [m for m in matches if m.reference and _dice(m.reference, m.prediction) < MAX_CONFUSED_DICE]
    if not lost:
        return ()
    is_plain = not (matcher.ours.has_names or matcher.theirs.has_names)
    rivals = [
        match
        for match in (matcher.matches(()) if is_plain else matches)
        if match.prediction and _dice(match.reference, match.prediction) < MAX_CONFUSED_DICE
    ]
    if not rivals:
        return ()
    boxes = np.array([rival.prediction.box for rival in rivals])
    fits: dict[str, str] = {}
    for match in lost:
        low, high = match.reference.box
        near = np.flatnonzero(((boxes[:, 0] < high) & (boxes[:, 1] > low)).all(axis=1))
        dice = {rivals[index].name: _dice(match.reference, rivals[index].prediction) for index in near}
        if dice and max(dice.values()) >= MIN_RIVAL_DICE:
            fits[match.name] = max(dice, key=dice.__getitem__)
    references, grid = {match.name: match.reference for match in lost}, matcher.ours.segmentation.grid
    mirrored = [
        (own, other)
        for own, other in fits.items()
        if {side_of(own), side_of(other)} == {"left", "right"}
        or (fits.get(other) == own and _side_by_side(references[own], references[other], grid))
    ]
    others = [couple for couple in fits.items() if couple not in mirrored]
    findings = []
    for code, couples, what in (
        ("left-right-swapped", mirrored, "Left and right look swapped"),
        ("labels-permuted", others, "The labels look numbered or named differently"),
    ):
        if couples:
            shown = _some([f"{own} as {other}" for own, other in couples])
            own, other = couples[0]
            prediction = next(rival.prediction for rival in rivals if rival.name == other)
            ours, theirs = matcher.ours.term_for(references[own]), matcher.theirs.term_for(prediction)
            remedy = option("labels", f"{ours or as_term(own)}:{theirs or as_term(other)}")
            if _are_synonyms(own, other, matches):  # `labels` would leave all other structures out
                remedy = option("aliases", f"{own}={other}" if is_organ(other) else f"{other}={own}")
            message = (
                f"{what}: {mid_sentence(matcher.theirs.source)} has {shown}. "
                f"They are scored as they are; if only the labels differ, pass {remedy} and so on. That holds "
                "for all methods: if others are right as they are, relabel these masks instead."
            )
            findings.append(Finding(code, "warning", message))
    return tuple(findings)


def _are_synonyms(own: str, other: str, matches: Sequence[Match]) -> bool:
    """Whether both are words, and the reference has no use for the other."""
    return not (
        own.isdecimal() or other.isdecimal() or any(match.reference for match in matches if match.name == other)
    )


def _dice(first: Mask, second: Mask) -> float:
    return 2 * first.shared_count(second) / (first.count + second.count)


def _side_by_side(first: Mask, second: Mask, grid: Grid) -> bool:
    """Whether two structures are of a size, and lie apart mainly from left to right."""
    if not grid.placed or max(first.count, second.count) > 2 * min(first.count, second.count):
        return False
    apart = np.abs(grid.affine[:3, :3] @ (np.sum(first.box, axis=0) - np.sum(second.box, axis=0)))
    return bool(apart[0] > 2 * apart[1:].max())
