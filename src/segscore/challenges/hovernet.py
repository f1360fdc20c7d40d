"""HoVer-Net's scores of nuclei.

Each value is an instance, and the scores are Dice, AJI, AJI+, DQ, SQ and PQ. A match needs an IoU above 0.5. AJI lets a
predicted instance serve several, and AJI+ does not. An empty prediction scores 0, and two empty maps are undefined. A
mask with one value is one instance, unless `--set lesions.split_binary=true` takes its pieces.
"""

from math import nan

from segscore.challenges.challenge import Challenge, Ranking, Values
from segscore.challenges.measuring import dice, in_voxels
from segscore.measures.lesion_matching import best_assignment, best_partners
from segscore.measures.lesions import lesion_overlaps
from segscore.measures.pair import Pair

METRICS = ("DICE", "AJI", "AJI+", "DQ", "SQ", "PQ")
SMOOTHING = 1e-6


def _score(pair: Pair) -> Values:
    """The official code fails on two empty maps."""
    if pair.status == "absent":
        return dict.fromkeys(METRICS, nan)
    overlaps = (in_voxels(pair) if pair.grid.is_uneven else pair).derived(lesion_overlaps)
    smoothed = {couple: shared / (overlaps.union(couple) + SMOOTHING) for couple, shared in overlaps.shared.items()}
    matched_ious = [iou for iou in overlaps.ious.values() if iou > 0.5]
    detection = 2 * len(matched_ious) / (len(overlaps.references) + len(overlaps.predictions))
    segmentation = sum(matched_ious) / (len(matched_ious) + SMOOTHING)
    return {
        "DICE": dice(pair, if_absent=nan),
        "AJI": overlaps.aggregated_jaccard(best_partners(smoothed)),
        "AJI+": overlaps.aggregated_jaccard(best_assignment(smoothed)),
        "DQ": detection,
        "SQ": segmentation,
        "PQ": detection * segmentation,
    }


CHALLENGES = (
    Challenge(
        "hovernet",
        "HoVer-Net",
        score=_score,
        worst=lambda pair: dict.fromkeys(METRICS, 0),
        ranking=Ranking({"PQ": "higher"}),
        of_instances=True,
        settings={"metrics": ["dice", "aji", "recognition_quality", "segmentation_quality"]},
    ),
)
