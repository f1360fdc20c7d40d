"""autoPET: Dice, and the volumes of false and missed lesions.

Lesions have 18 neighbours. The volumes, in ml, are those of whole lesions that touch nothing. One empty mask has a Dice
of 0, and that of two is undefined. The official Dice is distorted by values other than 1, which segscore does not copy.
"""

from math import inf, nan

from segscore.challenges.challenge import Challenge, Ranking, Values
from segscore.challenges.measuring import dice, pieces_of_both, voxel_mm3
from segscore.measures.pair import Pair


def _score(pair: Pair) -> Values:
    ours, theirs = pieces_of_both(pair, 18)
    voxel_ml = voxel_mm3(pair) / 1000
    return {
        "dice_sc": dice(pair, if_absent=nan),
        "false_pos_vol": theirs.unmet_voxels * voxel_ml,
        "false_neg_vol": ours.unmet_voxels * voxel_ml,
    }


CHALLENGES = (
    Challenge(
        "autopet",
        "autoPET",
        score=_score,
        worst=lambda pair: {"dice_sc": 0, "false_pos_vol": inf},
        ranking=Ranking({"dice_sc": "higher", "false_pos_vol": "lower", "false_neg_vol": "lower"}),
        labels={"lesion": "*"},
        settings={"metrics": ["dice"], "lesions": {"matching": "any", "neighbours": 18}},
    ),
)
