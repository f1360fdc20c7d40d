"""Metrics of lesion detection and size, and the table of lesions."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf, isnan, nan
from statistics import fmean

from segscore.base.errors import InputError
from segscore.base.types import Row
from segscore.masks.mask import Mask
from segscore.measures.diameter import longest_of
from segscore.measures.lesions import BRATS_PENALTY_MM, BRATS_RULES, Contact, Lesions, find_lesions, lesion_masks
from segscore.measures.pair import Pair
from segscore.measures.places import POSITION_COLUMNS, central_voxel, position_cells
from segscore.metrics import boundary, overlap
from segscore.metrics.metric import ANY_GRID, Metric, Table, ratio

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


def lesionwise_hd95(pair: Pair) -> float:
    return fmean([min(hd95, _lesions(pair).penalty) for hd95 in pair.derived(_scores, "hd95")] or [0])


def false_volume(pair: Pair) -> float:
    false = (lesion.sizes.prediction for lesion in _lesions(pair).pairs if lesion.status == "spurious")
    return sum(false) * pair.grid.voxel_volume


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


def _as_missed(pair: Pair) -> Pair:
    """A prediction that is missing or unreadable has missed every lesion."""
    instances = pair.match.instances and (pair.match.instances[0], ())
    return replace(pair, match=pair.match._replace(prediction=Mask.empty(), instances=instances, error=""))


def _unscored_rows(pair: Pair) -> list[Row]:
    with suppress(InputError):  # the reference may be the cause, as when it has no spacing
        return lesion_rows(_as_missed(pair))
    return []


def _reference_count(status: str, pair: Pair) -> float:
    """Of the reference's lesions, which are known even where the prediction is not."""
    if pair.status != "error":
        return _lesions(pair).count(status)
    with suppress(InputError):
        if not isnan(_PER_LESION["reference_volume_ml"].value(pair)):
            return _lesions(_as_missed(pair)).count(status)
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

    def metric(name: str, unit: str, definition: str, compute: Callable[[Pair], float], blind_to: str = "") -> Metric:
        return Metric(
            name=name,
            title=name.replace("_", " ").capitalize(),
            unit=unit,
            better=None,
            failure=None,
            definition=definition,
            compute=compute,
            blind_to=blind_to,
            by_region=False,
            exact_on=ANY_GRID,
        )

    for side, role in enumerate(("reference", "prediction")):
        definition = f"The longest distance between voxel centres of one lesion of the {role}, {plane}."
        yield metric(f"{role}_{prefix}diameter", unit="length", definition=definition, compute=of_side(side))
    definition = f"(prediction − reference) / reference, of the longest diameters {plane}."
    blind_to = "All lesions but the longest."
    yield metric(f"{prefix}diameter_error", unit="", definition=definition, compute=error, blind_to=blind_to)


LESIONS = Table(
    "lesions",
    ("lesion", "status", *_COLUMNS, "diameter_mm", *POSITION_COLUMNS, *_CONTACT_COLUMNS),
    lesion_rows,
    ANY_GRID,
    error_rows=_unscored_rows,
)
_SIZE = "Size: a lesion of one voxel counts as much as the largest."

# fmt: off
_OF_MATCHES = (
    Metric("lesions_found", "Lesions found", "count", None, None,
           "Reference lesions that are matched, by default one to one at an IoU of at least 0.5.",
           partial(_reference_count, "ok"), _SIZE, on_failure=partial(_reference_count, "ok")),
    Metric("lesions_missed", "Lesions missed", "count", None, None, "Reference lesions with no match.",
           partial(_reference_count, "missed"), _SIZE, on_failure=partial(_reference_count, "missed")),
    Metric("lesions_false", "False lesions", "count", None, None, "Predicted lesions with no match.",
           lambda pair: _lesions(pair).count("spurious"), _SIZE),
    Metric("lesion_f1", "Lesion F1", "", "higher", 0.0, "2 found / (2 found + missed + false).",
           lambda pair: _per_detection(pair, _lesions(pair).count("ok")), f"{_SIZE} How well each is outlined."),
    Metric("panoptic_quality", "Panoptic quality", "", "higher", 0.0, "Lesion F1 times the mean IoU of found lesions.",
           lambda pair: _per_detection(pair, sum(pair.derived(_scores, "iou"))), _SIZE),
    Metric("false_volume_ml", "False volume", "volume", None, None, "The volume of the false lesions.", false_volume),
    Metric("lesionwise_dice", "Lesion-wise Dice", "", "higher", 0.0,
           "The mean of Dice over found, missed and false lesions.",
           lambda pair: fmean(pair.derived(_scores, "dice") or [1]), _SIZE),
    Metric("lesionwise_hd95", "Lesion-wise HD95", "length", "lower", inf,
           "The mean of HD95 over lesions. A missed or false one counts as the image's diagonal, or 374 mm for BraTS.",
           lesionwise_hd95, "How good the found lesions are, once a penalty is in the mean.",
           on_failure=lambda pair: BRATS_PENALTY_MM if pair.protocol.lesions.rules in BRATS_RULES else inf),
)
# fmt: on
METRICS = (
    *(replace(metric, table=LESIONS, by_region=False, exact_on=ANY_GRID) for metric in _OF_MATCHES),
    *_diameter_metrics(axial=False),
    *_diameter_metrics(axial=True),
)
FAMILIES = ()
