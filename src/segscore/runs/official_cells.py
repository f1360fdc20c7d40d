"""The official scores of one case. They travel in its rows, beside our own, until the run is assembled."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.types import Row
from segscore.base.wording import listed
from segscore.cases.prepare import NO_GRID, PreparedMethod
from segscore.masks.components import components
from segscore.masks.grid import Grid
from segscore.masks.segmentation import Segmentation
from segscore.measures.lesions import as_missed
from segscore.measures.pair import Pair
from segscore.protocol.schema import Protocol

if TYPE_CHECKING:
    from segscore.challenges.challenge import Challenge, Values

OFFICIAL, OFFICIAL_SUMMARY, CAVEATS = "official", "official_summary", "official_caveats"  # the sheets of a run
LABELS_SHOWN = 5


def official_cells(challenge: "Challenge | None", pair: Pair) -> Row:
    """The official values, and those without each rule that rewards a failure. An unreadable reference has none."""
    if challenge is None or pair.grid is NO_GRID or pair.match.is_reference_faulty:
        return {}
    if pair.match.error:
        return _cells(OFFICIAL, _unscored(challenge, pair))
    cells = _cells(OFFICIAL, challenge.score(pair))
    for caveat in challenge.caveats:
        cells |= _cells(caveat.code, caveat.without(pair))
    return cells


def _unscored(challenge: "Challenge", pair: Pair) -> "Values":
    """An empty prediction is right where the reference is empty, so it cannot stand for one that is lost."""
    values: Values = {}
    with suppress(InputError):  # the reference may be the cause, as when it has no spacing
        values = challenge.score(as_missed(pair))
    return values | challenge.worst(pair)


def _cells(kind: str, values: "Values") -> Row:
    return {f"{kind}:{metric}": value if isinstance(value, int) else float(value) for metric, value in values.items()}


def values_in(row: Row, kind: str) -> Row:
    """By metric: the official values of a row, or those without the rule that has this code."""
    return {key.partition(":")[2]: value for key, value in row.items() if key.startswith(f"{kind}:")}


def official_findings(challenge: "Challenge | None", prepared: PreparedMethod, protocol: Protocol) -> list[Finding]:
    """Where the files are not what the official code expects."""
    if challenge is None or challenge.ranking is None or prepared.refusal or not prepared.placed:
        return []
    findings = [finding for side in prepared.placed for finding in _value_findings(challenge, side, protocol)]
    reference, prediction = prepared.placed
    if not (protocol.reading.same_grid or challenge.resamples or _lie_alike(reference.grid, prediction.grid)):
        message = (
            f"{prediction.source} is not stored like its reference, and was aligned by its header. The official code "
            "compares the arrays index by index, as `--same-grid` does. Save it on the reference's grid to submit it."
        )
        findings.append(Finding("official-grid", "warning", message))
    if challenge.resamples and not np.allclose(reference.grid.array_spacing, prediction.grid.array_spacing, 1e-5, 1e-6):
        message = (
            f"{prediction.source} has another spacing than its reference. It was resampled, but {challenge.title} "
            "rejects such a submission. Save it with the reference's spacing."
        )
        findings.append(Finding("official-grid", "warning", message))
    return findings


def _value_findings(challenge: "Challenge", side: Segmentation, protocol: Protocol) -> Iterator[Finding]:
    from segscore.challenges.presets import unknown_labels

    held = [structure for structure in side.structures if structure.mask]
    if unknown := unknown_labels(challenge, protocol, [own.label for own in held if own.label is not None]):
        message = (
            f"{side.source} holds {listed([f'label {label}' for label in unknown], LABELS_SHOWN)}, which is "
            f"background to {challenge.title}. If the files have another numbering, give it to `--labels=`."
        )
        yield Finding("official-labels", "warning", message)
    if challenge.of_instances and len(held) == 1 and len(components(held[0].mask, side.grid.ndim)) > 1:
        message = (
            f"{side.source} holds one value in several pieces, which are one instance to {challenge.title}. "
            "If it is a binary mask, pass `--set lesions.split_binary=true`."
        )
        yield Finding("official-labels", "warning", message)


def _lie_alike(ours: Grid, theirs: Grid) -> bool:
    if not (ours.placed and theirs.placed):
        return True
    if (ours.array_shape, ours.orientation) != (theirs.array_shape, theirs.orientation):
        return False
    return bool(np.abs(ours.to_indices(theirs.affine[None, :3, 3])).max() < 0.5)
