"""WMH 2017: white matter hyperintensities, with a surface that is found within each slice.

The scores are Dice, H95, AVD, lesion recall and F1, against all predicted labels. What is predicted on the reference's
label 2 becomes background, if the lesion is label 1. A soft prediction is cut at 0.5. H95 is between the voxels that a
3 × 3 erosion removes within the slices of the third array axis. F1 is the harmonic mean of the two masks' shares of
lesions that touch the other.

An empty prediction has a Dice of 0 and no H95. With an empty reference the official code fails, so the values are
undefined. It also misreads a reference that is stored as integers, which segscore does not copy.
"""

from itertools import product
from math import inf, nan

import numpy as np

from segscore.challenges.challenge import Caveat, Challenge, Ranking, Values
from segscore.challenges.measuring import dice, in_millimetres, pieces_of_both, third_axis, with_masks
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.measures.pair import Pair
from segscore.surfaces.lattice_points import LatticePoints

LESION, OTHER_PATHOLOGY = 1, 2


def _without_other_pathology(pair: Pair) -> Pair:
    """What is predicted there becomes background, so that a surface forms. Another numbering has no such label."""
    if pair.match.label != LESION:
        return pair
    other = Mask.union(structure.mask for structure in pair.scene.drawn if structure.label == OTHER_PATHOLOGY)
    return with_masks(pair, pair.reference, pair.prediction - other)


def _edge_within_slices(mask: Mask, grid: Grid) -> Mask:
    """The voxels that have background among their eight neighbours in the slice. The image's border is none."""
    background = (mask.dilated(grid.ndim, 26) & Mask.filling(grid.box)) - mask
    steps = [step for step in product((-1, 0, 1), repeat=3) if not step[third_axis(grid)]]
    return mask & Mask.union(background.shifted(step) for step in steps)


def _hd95(pair: Pair) -> float:
    grid = in_millimetres(pair).grid
    ours, theirs = (_edge_within_slices(mask, grid).keys() for mask in (pair.reference, pair.prediction))
    if not (len(ours) and len(theirs)):
        return nan
    return max(
        float(np.percentile(LatticePoints(targets, grid.spacing).distances_from(starts), 95))
        for starts, targets in ((ours, theirs), (theirs, ours))
    )


def _score(pair: Pair) -> Values:
    pair = _without_other_pathology(pair)
    recall, precision = (own.met / own.total if own.total else 1.0 for own in pieces_of_both(pair, 26))
    reference_count = pair.reference.count
    return {
        "DSC": dice(pair, if_absent=nan),
        "H95": _hd95(pair),
        "AVD": 100 * abs(pair.prediction.count - reference_count) / reference_count if reference_count else nan,
        "recall": recall,
        "F1": 2 * precision * recall / (precision + recall) if precision + recall else 0.0,
    }


def _worst(pair: Pair) -> Values:
    """Without a lesion in the reference, no prediction has a distance or a relative volume."""
    if not pair.reference:
        return {"DSC": 0, "F1": 0}
    return {"DSC": 0, "H95": pair.scene.image_grid.diagonal, "AVD": inf, "F1": 0}


def _distance_of_a_miss(pair: Pair) -> Values:
    return {"H95": _worst(pair)["H95"]} if _without_other_pathology(pair).status == "missed" else {}


CHALLENGES = (
    Challenge(
        "wmh2017",
        "WMH 2017",
        score=_score,
        worst=_worst,
        ranking=Ranking({"DSC": "higher", "H95": "lower", "AVD": "lower", "recall": "higher", "F1": "higher"}),
        labels={"lesion": f"{LESION}:*"},
        has_ignore_label=True,
        settings={"metrics": ["dice", "hd95", "ravd"], "lesions": {"matching": "any"}, "reading": {"threshold": 0.5}},
        caveats=(
            Caveat("official-missed", "an empty prediction has no H95, and so leaves its mean,", _distance_of_a_miss),
        ),
    ),
)
