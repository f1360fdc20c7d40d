"""Metrics of lesion detection and size, and the table of lesions.

A lesion is a connected piece, or with `--instances` one label value. Under the rules of BraTS, a failure's
`lesionwise_hd95` is 374 mm. A name that ends in `_at_0.75` can hold any IoU, and always matches one to one. Papers on
cells call `lesion_accuracy_at_0.75` average precision.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf, isnan, nan
from statistics import fmean

from segscore.base.errors import InputError
from segscore.base.types import Row
from segscore.measures.diameter import longest_of
from segscore.measures.lesion_matching import MATCHINGS, aggregated_jaccard_index
from segscore.measures.lesions import (
    BRATS_PENALTY_MM,
    BRATS_RULES,
    Contact,
    Lesions,
    as_missed,
    find_lesions,
    lesion_masks,
    lesion_overlaps,
)
from segscore.measures.pair import Pair
from segscore.measures.places import POSITION_COLUMNS, central_voxel, position_cells
from segscore.metrics import boundary, citations, overlap
from segscore.metrics.metric import ANY_GRID, NUMBER, Family, Metric, Table, ratio

_COLUMNS = ("reference_volume_ml", "prediction_volume_ml", "dice", "iou", "hd95")
_PER_LESION = {m.name: m for m in (*overlap.METRICS, *boundary.METRICS) if m.name in _COLUMNS}
_STATUS = {"ok": "found", "missed": "missed", "spurious": "false"}
_CONTACT_COLUMNS = ("partner", "partner_dice", "partner_iou", "contact")


def _lesions(pair: Pair) -> Lesions:
    return pair.derived(find_lesions)


def _scores(pair: Pair, name: str) -> list[float]:
    return [_PER_LESION[name].value(lesion) for lesion in _lesions(pair).pairs]


def _per_detection(pair: Pair, total: float) -> float:
    lesions = _lesions(pair)
    # Under the BraTS rules every lesion may be too small to count, and then nothing is wrong.
    return 2 * total / (len(lesions.pairs) + lesions.count("ok")) if lesions.pairs else 1.0


def lesion_f1(pair: Pair) -> float:
    return _per_detection(pair, _lesions(pair).count("ok"))


def panoptic_quality(pair: Pair) -> float:
    return _per_detection(pair, sum(pair.derived(_scores, "iou")))


def segmentation_quality(pair: Pair) -> float:
    detection = lesion_f1(pair)
    return panoptic_quality(pair) / detection if detection else 0.0


def _unless_all_are_dropped(metric: Metric) -> Metric:
    """Under the BraTS rules an empty prediction is right where every lesion of the reference is too small to count."""

    def on_failure(pair: Pair) -> float:
        assert metric.failure is not None
        if pair.protocol.lesions.rules not in BRATS_RULES:
            return metric.failure
        if pair.status == "missed" and not _lesions(pair).pairs:
            return metric.perfect
        return BRATS_PENALTY_MM if metric.unit == "length" else metric.failure

    return metric if metric.failure is None else replace(metric, on_failure=on_failure)


def _matched_ious(pair: Pair, min_iou: float) -> list[float]:
    """Always one to one."""
    overlaps = pair.derived(lesion_overlaps)
    matching = MATCHINGS["optimal" if pair.protocol.lesions.matching == "optimal" else "greedy"]
    return [overlaps.ious[couple] for couple in matching(pair, overlaps, min_iou)]


def _at_iou(name: str, kind: str, digits: str) -> Metric:
    min_iou = float(digits)
    if min_iou > 1:
        raise InputError(f"{name} asks for an IoU above 1. Write, for example, {kind}_at_0.75.")
    title, formula, of_matches = _AT_IOU[kind]

    def compute(pair: Pair) -> float:
        return of_matches(pair.derived(_matched_ious, min_iou), sum(map(len, pair.derived(lesion_masks))))

    definition = f"{formula}, of lesions that are matched one to one at an IoU of at least {digits}."
    title = f"{title} at IoU {digits}"
    metric = Metric(name, title, "", "higher", 0.0, definition, compute, _SIZE, by_region=False, exact_on=ANY_GRID)
    # Lesion accuracy is the Jaccard index of the two sets of lesions.
    return replace(metric, citation=citations.JACCARD if kind == "lesion_accuracy" else citations.KIRILLOV)


def lesionwise_hd95(pair: Pair) -> float:
    return fmean([min(hd95, _lesions(pair).penalty) for hd95 in pair.derived(_scores, "hd95")] or [0])


def false_volume(pair: Pair) -> float:
    false = (lesion.sizes.prediction for lesion in _lesions(pair).pairs if lesion.status == "spurious")
    return sum(false) * pair.grid.voxel_volume


def missed_volume(pair: Pair) -> float:
    missed = (lesion.sizes.reference for lesion in _lesions(pair).pairs if lesion.status == "missed")
    return sum(missed) * pair.grid.voxel_volume


def lesion_rows(pair: Pair) -> list[Row]:
    columns = {name: pair.derived(_scores, name) for name in _COLUMNS if pair.grid.has_lengths or name != "hd95"}
    rows = []
    for position, lesion in enumerate(_lesions(pair).pairs):
        mask = lesion.reference or lesion.prediction
        row: Row = {"lesion": lesion.match.label, "status": _STATUS[lesion.status], "hd95": nan}
        row |= {name: scores[position] for name, scores in columns.items()}
        row["diameter_mm"] = longest_of([mask], pair.grid) if pair.grid.has_lengths else nan
        row |= position_cells(pair.grid, central_voxel(mask, pair.grid, pair.grid.upright))
        rows.append(row | _contact_cells(_lesions(pair).contact(lesion)))
    return rows


def _contact_cells(contact: Contact) -> Row:
    kinds = [word for word, holds in (("split", contact.is_split), ("merge", contact.is_merged)) if holds]
    return {
        "partner": nan if contact.partner is None else contact.partner,
        "partner_dice": 2 * contact.iou / (1 + contact.iou),
        "partner_iou": contact.iou,
        "contact": " and ".join(kinds) or ("single" if contact.iou else "none"),
    }


def _unscored_rows(pair: Pair) -> list[Row]:
    with suppress(InputError):  # the reference may be the cause, as when it has no spacing
        return lesion_rows(as_missed(pair))
    return []


def _count(status: str, pair: Pair) -> float:
    return _lesions(pair).count(status)


def _of_reference(measure: Callable[[Pair], float], pair: Pair) -> float:
    """The reference's lesions are known even where the prediction is not."""
    if pair.status != "error":
        return measure(pair)
    with suppress(InputError):
        if not isnan(_PER_LESION["reference_volume_ml"].value(pair)):
            return measure(as_missed(pair))
    return nan


def _diameters(pair: Pair, axial: bool) -> list[float]:
    pair.grid.require_spacing()
    return [longest_of(side.values(), pair.grid, axial) for side in pair.derived(lesion_masks)]


def _diameter_metrics(axial: bool) -> Iterator[Metric]:
    prefix, plane = ("axial_", "within an axial slice") if axial else ("", "in 3D")

    def of_side(side: int) -> Callable[[Pair], float]:
        return lambda pair: pair.derived(_diameters, axial)[side]

    def error(pair: Pair) -> float:
        ours, theirs = pair.derived(_diameters, axial)
        return ratio(theirs - ours, ours)

    def metric(name: str, unit: str, definition: str, compute: Callable[[Pair], float]) -> Metric:
        return Metric(
            name=name,
            title=name.replace("_", " ").capitalize(),
            unit=unit,
            better=None,
            failure=None,
            definition=definition,
            compute=compute,
            blind_to="All lesions but the longest, and every extent but the longest.",
            citation=citations.EISENHAUER if axial else None,
            by_region=False,
            exact_on=ANY_GRID,
        )

    for side, role in enumerate(("reference", "prediction")):
        definition = f"The longest distance between voxel centres of one lesion of the {role}, {plane}."
        yield metric(f"{role}_{prefix}diameter", unit="length", definition=definition, compute=of_side(side))
    definition = f"(predicted diameter − reference diameter) / reference diameter, each the longest {plane}."
    yield metric(f"{prefix}diameter_error", unit="", definition=definition, compute=error)


LESIONS = Table(
    "lesions",
    ("lesion", "status", *_COLUMNS, "diameter_mm", *POSITION_COLUMNS, *_CONTACT_COLUMNS),
    lesion_rows,
    ANY_GRID,
    error_rows=_unscored_rows,
)
_SIZE = "Size: a lesion of one voxel counts as much as the largest."

_found, _missed, _false = (partial(_count, status) for status in ("ok", "missed", "spurious"))
# The title, the formula, and the value from the matches' IoU and the number of lesions on both sides together.
_AT_IOU: dict[str, tuple[str, str, Callable[[list[float], int], float]]] = {
    "lesion_f1": ("Lesion F1", "2 found / (2 found + missed + false)", lambda ious, count: 2 * len(ious) / count),
    "lesion_accuracy": (
        "Lesion accuracy",
        "found / (found + missed + false)",
        lambda ious, count: len(ious) / (count - len(ious)),
    ),
    "panoptic_quality": ("Panoptic quality", "F1 times the mean IoU", lambda ious, count: 2 * sum(ious) / count),
}

# fmt: off
_OF_MATCHES = (
    Metric("lesions_found", "Lesions found", "count", None, None,
           "Reference lesions that are matched, by default one to one at an IoU of at least 0.5.",
           _found, _SIZE, on_failure=partial(_of_reference, _found)),
    Metric("lesions_missed", "Lesions missed", "count", None, None, "Reference lesions with no match.",
           _missed, _SIZE, on_failure=partial(_of_reference, _missed)),
    Metric("lesions_false", "False lesions", "count", None, None, "Predicted lesions with no match.", _false, _SIZE),
    Metric("lesion_f1", "Lesion F1", "", "higher", 0.0, "2 found / (2 found + missed + false).",
           lesion_f1, f"{_SIZE} How well each is outlined.", citation=citations.KIRILLOV),
    Metric("panoptic_quality", "Panoptic quality", "", "higher", 0.0, "Lesion F1 times the mean IoU of found lesions.",
           panoptic_quality, _SIZE, citation=citations.KIRILLOV),
    Metric("recognition_quality", "Recognition quality", "", "higher", 0.0,
           "The first factor of panoptic quality, which is lesion F1.",
           lesion_f1, f"{_SIZE} How well each is outlined.", citation=citations.KIRILLOV),
    Metric("segmentation_quality", "Segmentation quality", "", "higher", 0.0,
           "The second factor of panoptic quality: the mean IoU of found lesions, or 0 if none is found.",
           segmentation_quality, "Missed and false lesions: dropping a poor match improves it.",
           citation=citations.KIRILLOV),
    Metric("false_volume_ml", "False volume", "volume", None, None, "The volume of the false lesions.",
           false_volume, "Excess around a lesion that is found."),
    Metric("missed_volume_ml", "Missed volume", "volume", None, None, "The volume of the missed lesions.",
           missed_volume, "What is missing of a lesion that is found.",
           on_failure=partial(_of_reference, missed_volume)),
    Metric("lesionwise_dice", "Lesion-wise Dice", "", "higher", 0.0,
           "The mean of Dice over found, missed and false lesions.",
           lambda pair: fmean(pair.derived(_scores, "dice") or [1]), _SIZE, citation=citations.MOAWAD),
    Metric("lesionwise_hd95", "Lesion-wise HD95", "length", "lower", inf,
           "The mean of HD95 over lesions. A missed or false one counts as the image's diagonal, or 374 mm for BraTS.",
           lesionwise_hd95, "How good the found lesions are, once a penalty is in the mean.",
           citation=citations.MOAWAD),
)
_AJI = Metric("aji", "AJI", "", "higher", 0.0,
              "Aggregated Jaccard index. Each reference lesion takes the predicted one that it overlaps best; their "
              "summed intersections are divided by their summed unions plus all lesions left over.",
              lambda pair: aggregated_jaccard_index(pair, pair.derived(lesion_overlaps)),
              "Small lesions, which weigh little.", citation=citations.KUMAR, by_region=False, exact_on=ANY_GRID)
# fmt: on
METRICS = (
    *(replace(_unless_all_are_dropped(own), table=LESIONS, by_region=False, exact_on=ANY_GRID) for own in _OF_MATCHES),
    _AJI,
    *_diameter_metrics(axial=False),
    *_diameter_metrics(axial=True),
)
FAMILIES = tuple(Family(rf"({kind})_at_{NUMBER}", f"{kind}_at_0.75", _at_iou) for kind in _AT_IOU)
