"""Metrics of what an error does to a decision: the margin to another structure, and the stage.

A margin is the least distance between two structures, with voxels taken as solid boxes. It is 0 where they touch or
overlap, whatever the slice thickness. On curved surfaces it can be up to a voxel's diagonal below the true gap.
`clinical.margins` names the pairs, and each gives four columns: `prediction_margin_to_NAME` and the three below.
Without it, `--metrics margin_error_to_artery` gives that column for every other structure.

`clinical.stages` sets the cut-offs of the stages. A missed, spurious or unscored structure counts as a change of stage.
`segscore qa` prints the confusion table.
"""

from functools import partial
from math import inf, nan

from segscore.base.by_structure import for_structure
from segscore.base.findings import Finding
from segscore.measures.margin import least_gap
from segscore.measures.pair import Match, Pair
from segscore.metrics.metric import ANY_GRID, Family, Metric
from segscore.protocol.clinical import Staging, is_called

_FARTHER_PARTS = "Everything but the closest approach, and how deep an overlap goes."
_WITHIN_STAGE = "An error in size that crosses no cut-off."
# The gap between two sheared voxels need not end at a corner of either.
_margin_metric = partial(Metric, blind_to=_FARTHER_PARTS, by_region=False, exact_on=("uneven",))
_stage_metric = partial(Metric, blind_to=_WITHIN_STAGE, by_region=False, needs="stages", exact_on=ANY_GRID)


def _neighbour(pair: Pair, word: str) -> Match | None:
    """The structure that `word` names, if this pair's margin to it is wanted. Without settings, every one is."""
    clinical, own = pair.protocol.clinical, pair.match
    stated = clinical.neighbours_of(own.name, own.label)
    unwanted = clinical.margins and not any(is_called(word, name, None) for name in stated)
    if unwanted or is_called(word, own.name, own.label) or not (pair.reference or pair.prediction):
        return None
    known = (*pair.scene.matches, *pair.scene.anatomy)
    found = next((match for match in known if is_called(word, match.name, match.label)), None)
    if found is None:
        message = f"There is no margin to {word}: this case has no structure of that name or label."
        pair.findings.append(Finding("no-margin", "warning", message))
    return found


def _margin(pair: Pair, side: str, word: str) -> float:
    neighbour = pair.derived(_neighbour, word)
    if neighbour is None or not (getattr(pair, side) and getattr(neighbour, side)):
        return nan
    pair.grid.require_spacing()
    return least_gap(getattr(pair, side), getattr(neighbour, side), pair.grid)


def _margin_in(name: str, side: str, word: str) -> Metric:
    title = f"{'Reference' if side == 'reference' else 'Predicted'} margin to {word}"
    definition = f"In the {side}, the least distance to {word}; 0 where they touch."
    return _margin_metric(name, title, "length", None, None, definition, lambda pair: pair.derived(_margin, side, word))


def _margin_change(name: str, kind: str, word: str) -> Metric:
    def difference(pair: Pair) -> float:
        return pair.derived(_margin, "prediction", word) - pair.derived(_margin, "reference", word)

    def lost(pair: Pair) -> float:
        neighbour = pair.derived(_neighbour, word)
        return inf if neighbour and neighbour.reference else nan

    def error(pair: Pair) -> float:
        change = difference(pair)
        return abs(change) if change == change else lost(pair)

    title = f"Margin {kind} to {word}"
    if kind == "difference":
        definition = f"Predicted margin to {word} − reference margin. A positive value looks safer than it is."
        return _margin_metric(name, title, "length", None, None, definition, difference)
    definition = f"The absolute difference in the margin to {word}; infinite if the prediction lacks either structure."
    return _margin_metric(name, title, "length", "lower", inf, definition, error, on_failure=lost)


def _staging(pair: Pair) -> Staging | None:
    return for_structure(pair.protocol.clinical.stages, pair.match.name, pair.match.label)


def _stage(pair: Pair, side: str) -> float:
    staging, mask = _staging(pair), getattr(pair, side)
    if staging is None or not mask:
        return nan
    pair.grid.require_spacing()
    if staging.by == "volume":
        return staging.stage_of(getattr(pair.sizes, side) * pair.grid.voxel_volume)
    from segscore.measures.diameter import max_diameter

    return staging.stage_of(max_diameter(mask, pair.grid, axial=staging.by == "axial_diameter"))


def _stage_changed(pair: Pair) -> float:
    return int(pair.derived(_stage, "reference") != pair.derived(_stage, "prediction")) if _staging(pair) else nan


# fmt: off
METRICS = (
    _stage_metric("reference_stage", "Reference stage", "", None, None,
                  "The reference's category by the stated cut-offs on size, numbered from 1.",
                  lambda pair: pair.derived(_stage, "reference")),
    _stage_metric("prediction_stage", "Predicted stage", "", None, None,
                  "The prediction's category by the stated cut-offs on size, numbered from 1.",
                  lambda pair: pair.derived(_stage, "prediction")),
    _stage_metric("stage_changed", "Stage changed", "", "lower", 1.0,
                  "1 if the two stages differ, else 0. Its mean is the rate of change.", _stage_changed,
                  on_failure=lambda pair: 1 if _staging(pair) else nan),
)
# fmt: on
FAMILIES = (
    Family("(reference|prediction)_margin_to_(.+)", "reference_margin_to_vessel", _margin_in),
    Family("margin_(difference)_to_(.+)", "margin_difference_to_vessel", _margin_change),
    Family("margin_(error)_to_(.+)", "margin_error_to_vessel", _margin_change),
)
