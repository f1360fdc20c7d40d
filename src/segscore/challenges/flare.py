"""FLARE: Dice and surface Dice of 13 abdominal organs.

NSD is between surfels, at each organ's own tolerance of 2 to 7 mm. Values have four decimals. A missed or spurious
organ scores 0, and an absent one 1. For Aorta, IVC and Esophagus, both masks are cut along the third array axis to the
reference's slices, without its last. An aorta of a single slice, on which the official code fails, is scored on that
slice.

`flare24` is for tasks 2 and 3, and gives an NSD of 0 where Dice is below 0.2. Running time and memory are not scored.
"""

from functools import partial

from segscore.challenges.challenge import Challenge, Ranking, Values
from segscore.challenges.measuring import dice, surface_dice, third_axis, with_masks
from segscore.masks.grid import as_index
from segscore.masks.mask import Mask
from segscore.measures.pair import Pair

# In the order of their labels.
TOLERANCES_MM = {
    **{"Liver": 5, "RK": 3, "Spleen": 3, "Pancreas": 5, "Aorta": 2, "IVC": 2, "RAG": 2, "LAG": 2},
    **{"Gallbladder": 2, "Esophagus": 3, "Stomach": 5, "Duodenum": 7, "LK": 3},
}
CUT_ORGANS = ("Aorta", "IVC", "Esophagus")


def _cut(pair: Pair) -> Pair:
    """To the reference's slices but for its last, which the official code loses. It fails on a single one."""
    axis, (first, stop) = third_axis(pair.grid), pair.reference.box
    low, high = map(list, (pair.reference | pair.prediction).box)
    low[axis], high[axis] = first[axis], max(stop[axis] - 1, first[axis] + 1)
    kept = Mask.filling((as_index(low), as_index(high)))
    return with_masks(pair, pair.reference & kept, pair.prediction & kept)


def _score(least_dice: float, pair: Pair) -> Values:
    """Below `least_dice`, NSD is 0."""
    if pair.status == "ok" and pair.match.name in CUT_ORGANS:
        pair = _cut(pair)
    overlap = dice(pair, if_absent=1)
    nsd = surface_dice(pair, TOLERANCES_MM.get(pair.match.name, 0)) if overlap >= least_dice else 0.0
    return {"DSC": round(overlap, 4), "NSD": round(nsd, 4)}


CHALLENGES = tuple(
    Challenge(
        name,
        name.upper(),
        score=partial(_score, least_dice),
        worst=lambda pair: {"DSC": 0, "NSD": 0},
        ranking=Ranking({"DSC": "higher", "NSD": "higher"}),
        labels={organ: str(label) for label, organ in enumerate(TOLERANCES_MM, 1)},
        settings={"metrics": ["dice", "nsd"], "convention": "deepmind", "tolerances": TOLERANCES_MM},
    )
    for name, least_dice in (("flare22", 0.0), ("flare24", 0.2))
)
