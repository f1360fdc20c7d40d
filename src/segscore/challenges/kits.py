"""KiTS23: Dice and surface Dice of three nested regions.

Surface Dice is between surfels, at 1.033, 1.133 and 1.150 mm for the three regions. A missed or spurious region scores
0, and an absent one 1. The parts, for `--labels`, are kidney, tumor and cyst.
"""

from segscore.challenges.challenge import Challenge, Ranking, Values
from segscore.challenges.measuring import dice, surface_dice
from segscore.measures.pair import Pair

TOLERANCES_MM = {"kidney_and_mass": 1.0330772532390826, "mass": 1.1328796488598762, "tumor": 1.1498198361434828}


def _score(pair: Pair) -> Values:
    return {"Dice": dice(pair, if_absent=1), "SD": surface_dice(pair, TOLERANCES_MM.get(pair.match.name, 0))}


CHALLENGES = (
    Challenge(
        "kits23",
        "KiTS23",
        score=_score,
        worst=lambda pair: {"Dice": 0, "SD": 0},
        ranking=Ranking({"Dice": "higher", "SD": "higher"}, tie_break=("tumor", "Dice"), is_official=True),
        labels={"kidney_and_mass": "1+2+3", "mass": "2+3", "tumor": "2"},
        parts={"kidney": "1", "cyst": "3"},
        settings={"metrics": ["dice", "nsd"], "convention": "deepmind", "tolerances": TOLERANCES_MM},
    ),
)
