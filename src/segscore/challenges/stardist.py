"""StarDist's matching of instances, at several thresholds of IoU.

Each value is an instance. The scores are counts, F1, accuracy, PQ and more, at an IoU of 0.3, 0.5, 0.75 and 0.9. The
assignment is optimal. Over cases, counts and IoU are added up before any ratio is taken. Empty masks score 0. A mask
with one value is one instance, unless `--set lesions.split_binary=true` takes its pieces.
"""

from math import inf
from typing import Any

import numpy as np

from segscore.base.types import Floats
from segscore.challenges.challenge import Challenge, Mean, Ranking, Series, Values
from segscore.challenges.measuring import in_voxels
from segscore.measures.lesion_matching import Overlaps, best_assignment
from segscore.measures.lesions import lesion_overlaps
from segscore.measures.pair import Pair

THRESHOLDS = (0.3, 0.5, 0.75, 0.9)
COUNTS = ("fp", "tp", "fn", "n_true", "n_pred")


def _matched_ious(overlaps: Overlaps, threshold: float) -> list[float]:
    """The most matches, and then the largest sum of IoU, to which couples below the threshold add too."""
    ious = {couple: float(np.float32(iou)) for couple, iou in overlaps.ious.items()}
    least, most_couples = float(np.float32(threshold)), min(len(overlaps.references), len(overlaps.predictions))
    gains = {couple: (iou >= least) + iou / (2 * most_couples) for couple, iou in ious.items()}
    return [ious[couple] for couple in best_assignment(gains) if ious[couple] >= least]


def _ratios(tp: Any, fp: Any, fn: Any, iou_sum: Any) -> dict[str, Floats]:
    """Of numbers or of arrays. Each is 0 where nothing is matched."""
    fractions = {
        "precision": (tp, tp + fp),
        "recall": (tp, tp + fn),
        "accuracy": (tp, tp + fp + fn),
        "f1": (2 * tp, 2 * tp + fp + fn),
        "mean_true_score": (iou_sum, tp + fn),
        "mean_matched_score": (iou_sum, tp),
        "panoptic_quality": (iou_sum, tp + fp / 2 + fn / 2),
    }
    return {name: part / np.where(tp > 0, whole, inf) for name, (part, whole) in fractions.items()}


def _score(pair: Pair) -> Values:
    overlaps = (in_voxels(pair) if pair.grid.is_uneven else pair).derived(lesion_overlaps)
    n_true, n_pred = len(overlaps.references), len(overlaps.predictions)
    values: Values = {}
    for threshold in THRESHOLDS:
        ious = _matched_ious(overlaps, threshold)
        tp, fp, fn = len(ious), n_pred - len(ious), n_true - len(ious)
        own: Values = {"fp": fp, "tp": tp, "fn": fn, "n_true": n_true, "n_pred": n_pred}
        own |= {name: float(ratio) for name, ratio in _ratios(tp, fp, fn, sum(ious)).items()}
        values |= {f"{name}@{threshold}": value for name, value in own.items()}
    return values


def _added_up(series: Series, mean: Mean) -> dict[str, Floats]:
    """Counts and IoU are summed over the images before any ratio is taken."""

    def total(values: Floats) -> Floats:
        return np.multiply(mean(values), values.shape[-1], dtype=np.float64)

    summary: dict[str, Floats] = {}
    for threshold in THRESHOLDS:
        own = {name: total(series[f"{name}@{threshold}"]).round(6) for name in COUNTS}
        iou_sum = total(series[f"mean_matched_score@{threshold}"] * series[f"tp@{threshold}"])
        own |= _ratios(own["tp"], own["fp"], own["fn"], iou_sum)
        summary |= {f"{name}@{threshold}": values for name, values in own.items()}
    return summary


CHALLENGES = (
    Challenge(
        "stardist",
        "StarDist",
        score=_score,
        worst=lambda pair: {f"fp@{threshold}": inf for threshold in THRESHOLDS},
        ranking=Ranking({"accuracy@0.5": "higher"}),
        of_instances=True,
        settings={"metrics": ["dice", "lesion_accuracy_at_0.5"], "lesions": {"matching": "optimal"}},
        over_cases=_added_up,
        shown=(*(f"accuracy@{threshold}" for threshold in THRESHOLDS), "f1@0.5", "panoptic_quality@0.5"),
    ),
)
