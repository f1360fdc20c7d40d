"""ACDC: Dice and volumes of the ventricles and the myocardium.

Volumes and their errors are in ml. A missed or spurious structure has a Dice of 0. An absent one scores 1, as with
MedPy 0.5.2; with 0.4.0 it would score 0.
"""

from math import nan

from segscore.challenges.challenge import Challenge, Ranking, Values
from segscore.challenges.measuring import dice, voxel_mm3
from segscore.measures.pair import Pair


def _score(pair: Pair) -> Values:
    voxel_ml = voxel_mm3(pair) / 1000
    return {
        "Dice": dice(pair, if_absent=1),  # as with MedPy 0.5.2; 0.4.0 gives 0
        "Volume": pair.prediction.count * voxel_ml,
        "Err(ml)": (pair.prediction.count - pair.reference.count) * voxel_ml,
    }


CHALLENGES = (
    Challenge(
        "acdc",
        "ACDC",
        score=_score,
        # A signed error has no worst value, and that of an empty prediction could cancel a method's bias.
        worst=lambda pair: {"Dice": 0, "Volume": nan, "Err(ml)": nan},
        ranking=Ranking({"Dice": "higher"}),
        labels={"LV": "3", "RV": "1", "MYO": "2"},
        settings={"metrics": ["dice", "volume_error_ml"]},
    ),
)
