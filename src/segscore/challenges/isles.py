"""ISLES'22: stroke lesions, which are found by any overlap.

The scores are Dice, lesion F1, and the differences in volume and in the number of lesions. Lesions have 26 neighbours,
and F1 counts the found lesions of the reference. One empty mask scores 0, and two score 1.
"""

from math import inf

from segscore.challenges.challenge import Challenge, Ranking, Values
from segscore.challenges.measuring import dice, pieces_of_both, voxel_mm3
from segscore.measures.pair import Pair

_DIFFERENCES = ("absolute_volume_difference_ml", "absolute_lesion_difference")


def _score(pair: Pair) -> Values:
    ours, theirs = pieces_of_both(pair, 26)
    errors = (ours.total - ours.met) + (theirs.total - theirs.met)
    return {
        "dice": dice(pair, if_absent=1),
        "absolute_volume_difference_ml": abs(pair.prediction.count - pair.reference.count) * voxel_mm3(pair) / 1000,
        "absolute_lesion_difference": abs(theirs.total - ours.total),
        "lesion_f1_score": 1.0 if pair.status == "absent" else 2 * ours.met / (2 * ours.met + errors),
    }


CHALLENGES = (
    Challenge(
        "isles22",
        "ISLES'22",
        score=_score,
        worst=lambda pair: {"dice": 0, "lesion_f1_score": 0, **dict.fromkeys(_DIFFERENCES, inf)},
        ranking=Ranking({"dice": "higher", **dict.fromkeys(_DIFFERENCES, "lower"), "lesion_f1_score": "higher"}),
        labels={"lesion": "*"},
        settings={"metrics": ["dice", "absolute_volume_error_ml", "lesion_f1"], "lesions": {"matching": "any"}},
    ),
)
