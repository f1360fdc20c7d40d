"""HECKTOR 2022: the Dice of all cases' volumes together.

`AggregatedDsc` is twice the summed `TP_mm3` over the summed `vol_sum_mm3`, so a missed or spurious structure adds only
its volume. The prediction is resampled onto the reference. The official code rejects one with another spacing, while
segscore scores it with a warning.
"""

from math import inf

import numpy as np

from segscore.base.types import Floats
from segscore.challenges.challenge import Challenge, Mean, Ranking, Series, Values
from segscore.challenges.measuring import voxel_mm3
from segscore.masks.mask import Mask
from segscore.measures.pair import Pair


def _score(pair: Pair) -> Values:
    """What is predicted outside the reference's image is lost when it is resampled."""
    prediction = pair.prediction & Mask.filling(pair.scene.view) if pair.scene.view else pair.prediction
    size_mm3 = voxel_mm3(pair)
    return {"TP_mm3": pair.shared_count * size_mm3, "vol_sum_mm3": (pair.reference.count + prediction.count) * size_mm3}


@np.errstate(invalid="ignore")
def _aggregated_dice(series: Series, mean: Mean) -> dict[str, Floats]:
    return {"AggregatedDsc": 2 * mean(series["TP_mm3"]) / mean(series["vol_sum_mm3"])}


CHALLENGES = (
    Challenge(
        "hecktor2022",
        "HECKTOR 2022",
        score=_score,
        worst=lambda pair: {"TP_mm3": 0, "vol_sum_mm3": inf},
        ranking=Ranking({"AggregatedDsc": "higher"}, is_official=True),
        labels={"GTVp": "1", "GTVn": "2"},
        resamples=True,
        settings={"metrics": ["dice"], "reading": {"resample": True}},
        over_cases=_aggregated_dice,
    ),
)
